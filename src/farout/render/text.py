"""Plain text laid out for a terminal, with users' text made harmless."""

import re
import textwrap
from collections.abc import Collection, Sequence

from rich.cells import cell_len, set_cell_size

from farout.core.steps import Grid, Step

WIDTH = 80

# Control characters, line and paragraph separators, and those that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+<]? ?[\d.,]+(e[-+]?\d+)?%?|-?inf|\.\.\.|-|")


class Heading(str):
    """A line that a terminal may show in bold."""


def harmless(text: object) -> str:
    r"""Text with its control characters spelled out.

    >>> print(harmless("a\x1b[2Jb\n"))
    a\x1b[2Jb\n
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def clipped(text: object, width: int) -> str:
    text = harmless(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def paragraph(
    text: str, indent: str = "", hanging: str | None = None, width: int = WIDTH
) -> list[str]:
    text = harmless(text)
    if cell_len(indent + text) <= width:
        return [indent + text]
    for room in range(width, 9, -2):  # wide characters take two columns each
        lines = textwrap.wrap(
            text,
            room,
            initial_indent=indent,
            subsequent_indent=indent if hanging is None else hanging,
            break_on_hyphens=False,
        )
        if all(cell_len(line) <= width for line in lines):
            break
    return lines


def heading(text: str) -> list[str]:
    return [Heading(line) for line in paragraph(text)]


def columns(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    indent: str = "",
    left: Collection[int] = (),
    whole: Collection[int] = (),
) -> list[str]:
    """Aligned columns, numbers to the right. The widest text gives way, and wraps, to fit.

    The columns numbered in `left` align left, and those in `whole` never wrap.
    """
    cells = [[harmless(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    right = [
        place not in left and all(_NUMERIC.fullmatch(cell) for cell in column[1:])
        for place, column in enumerate(zip(*cells, strict=True))
    ]
    while len(indent) + sum(widths) + 2 * (len(widths) - 1) > WIDTH:
        # The last column is usually a sentence, and deserves twice the room of the others.
        claims = [
            0
            if width <= 10 or right[place] or place in whole
            else width / (1 + 1.5 * (place == len(widths) - 1))
            for place, width in enumerate(widths)
        ]
        if not any(claims):
            break
        widths[claims.index(max(claims))] -= 1
    lines: list[str] = []
    for row in cells:
        wrapped = [paragraph(cell, width=width) for cell, width in zip(row, widths, strict=True)]
        for depth in range(max(map(len, wrapped))):
            parts = []
            for texts, width, numeric in zip(wrapped, widths, right, strict=True):
                text = texts[depth] if depth < len(texts) else ""
                padding = " " * (width - cell_len(text))
                parts.append(padding + text if numeric else text + padding)
            line = (indent + "  ".join(parts)).rstrip()
            lines.append(Heading(line) if row is cells[0] else line)
    return lines if any(header) else lines[1:]


def worked(parts: Sequence[tuple[str, Sequence[Step]]]) -> list[str]:
    """Titled runs of numbered steps."""
    lines: list[str] = []
    for title, steps in parts:
        lines += [*heading(title), ""]
        for number, step in enumerate(steps, 1):
            lines += paragraph(f"Step {number}. {step.title}" if len(steps) > 1 else step.title)
            for item in step.body:
                if isinstance(item, Grid):
                    lines += columns(item.header, item.rows, "  ")
                else:
                    lines += paragraph(item, "  ", "    " if " = " in item else "  ")
            lines.append("")
    return lines[:-1]
