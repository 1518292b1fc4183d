"""The methods and their settings, read from the methods themselves."""

import inspect
from dataclasses import fields

from farout.methods import REGISTRY, method_class
from farout.methods.column import ColumnMethod
from farout.methods.method import Method
from farout.render.text import columns, heading, paragraph


def summary(method: type[Method]) -> str:
    first = (inspect.getdoc(method) or "").partition("\n\n")[0]
    return " ".join(first.replace("`", "").split())


def _defaults(name: str) -> dict[str, str]:
    return {option.name: str(option.default).lower() for option in fields(method_class(name))}


def catalogue() -> list[str]:
    lines = []
    for title, cells in (("Each value against its column", True), ("Each row as a whole", False)):
        rows = []
        for name in REGISTRY:
            if issubclass(method_class(name), ColumnMethod) == cells:
                settings = ", ".join(f"{key}={value}" for key, value in _defaults(name).items())
                rows += [[name.ljust(17), summary(method_class(name))], ["", settings]]
        lines += [*heading(title), *columns(["", ""], rows, "  ", whole={0}), ""]
    return [*lines, "Use one with -m NAME[:key=value,...]. farout methods NAME says more."]


def description(name: str) -> list[str]:
    method = method_class(name)
    rows = [[o.name, _defaults(name)[o.name], o.metadata["meaning"]] for o in fields(method)]
    return [
        *heading(name),
        *paragraph(summary(method)),
        "",
        *columns(["setting", "default", "meaning"], rows, left={1}),
        "",
        *paragraph(f"Source: {method.source}."),
    ]
