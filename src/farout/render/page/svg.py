"""A plot as SVG that can share a page with others."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from xml.etree import ElementTree

from markupsafe import Markup

from farout.render.pictures.figure import compose, write_picture
from farout.render.pictures.marks import Plot
from farout.render.pictures.scene import Scene
from farout.render.text import clipped

_REFERENCE = re.compile(r"^(url\()?#")


@dataclass(frozen=True)
class Drawing:
    svg: Markup
    about: str

    @classmethod
    def of(cls, scene: Scene, plots: Sequence[Plot], number: int, caption: str) -> Self:
        """`number` keeps its ids apart from other drawings'. It does not repeat its `caption`."""
        file, figure = io.BytesIO(), compose(scene, plots)
        ax = figure.axes[0]
        if ax.get_title("left") == caption:
            ax.set_title("", loc="left")
        if ax.get_xlabel() == caption:
            ax.set_xlabel("")
        write_picture(figure, file, "svg")
        root, about = (
            ElementTree.fromstring(file.getvalue()),
            clipped("; ".join(plot.about for plot in plots), 300),
        )
        for element in root.iter():
            _adapt(element, f"p{number}-")
        root.attrib = {"viewBox": root.attrib["viewBox"], "xmlns": "http://www.w3.org/2000/svg"}
        root.attrib |= {"role": "img", "aria-label": about, "stroke-linejoin": "round"}
        return cls(Markup(ElementTree.tostring(root, "unicode")), about)

    @property
    def address(self) -> str:
        """The drawing as an image's source, which nothing around it can affect."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


def _adapt(element: ElementTree.Element, prefix: str) -> None:
    """Drop namespaces and the style sheet, prefix ids, and turn a mark's link into its row."""
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    given = {name.rpartition("}")[2]: " ".join(value.split()) for name, value in element.items()}
    if element.tag == "a":
        element.tag, given = "g", {"data-row": given["href"].removeprefix("#")}
    if element.tag == "g":
        element.text = None
        given.pop("id", None)
    element.attrib = {
        name: prefix + value if name == "id" else _REFERENCE.sub(rf"\g<0>{prefix}", value)
        for name, value in given.items()
    }
