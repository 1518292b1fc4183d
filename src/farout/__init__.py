"""Find the outliers in a table, and say why each is one.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

from farout.core.errors import FaroutError
from farout.methods import REGISTRY, method_class

_HOMES = {
    "find": "api.find",
    "Result": "api.result",
    "compare": "api.compare",
    "check": "api.check",
    "read": "tables.files",
}
_METHODS = {class_name: name for name, class_name in REGISTRY.items()}

__all__ = ["FaroutError"]
__all__ += [*_HOMES, *_METHODS]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _METHODS:
        return method_class(_METHODS[name])
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
