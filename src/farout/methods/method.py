"""What every method has: a name, and settings that are checked at the door."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from farout.core.errors import FaroutError, unknown


def setting(default: Any, meaning: str, above: float = -math.inf, below: float = math.inf) -> Any:
    """A dataclass field with its help text and, for a number, the open range it must lie in."""
    return field(default=default, metadata={"meaning": meaning, "range": (above, below)})


@dataclass(frozen=True)
class Method:
    """A frozen dataclass of `setting` fields, each a bool, int, float or Literal, or None.

    The docstring's first paragraph is the method's help. Annotations must be real types, so a
    method's file does without `from __future__ import annotations`.
    """

    name: ClassVar[str]
    source: ClassVar[str]
    """The citation for a paper's methods section."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is None and option.default is None:
                continue
            if wanted := _wanted(option.type, value, *option.metadata["range"]):
                raise FaroutError(f"{self.name}: {option.name} must be {wanted}, not {value!r}")
            if hasattr(value, "item"):  # a NumPy scalar, which JSON cannot hold
                object.__setattr__(self, option.name, value.item())

    @classmethod
    def from_text(cls, settings: dict[str, str]) -> Self:
        known = [option.name for option in fields(cls)]
        for key in settings:
            if key not in known:
                raise unknown(f"{cls.name} setting", key, known)
        return cls(**{key: _literal(text) for key, text in settings.items()})

    @property
    def settings(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def __str__(self) -> str:
        """The method as it is typed after `-m`, with only the settings that were changed."""
        changed = [o.name for o in fields(self) if getattr(self, o.name) != o.default]
        pairs = ",".join(f"{name}={getattr(self, name)}".lower() for name in changed)
        return f"{self.name}:{pairs}" if pairs else self.name


def _literal(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text, text)


def _wanted(kind: Any, value: Any, above: float, below: float) -> str | None:
    """What the setting should have been, or None if it is fine."""
    if get_origin(kind) is Literal:
        return None if value in get_args(kind) else "one of " + ", ".join(get_args(kind))
    if kind is bool:
        return None if isinstance(value, bool) else "true or false"
    whole = int in (kind, *get_args(kind))
    numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if numeric and max(above, -1e300) < value < min(below, 1e300):
        return None
    bounds = [f" above {above:g}"] * (above > -math.inf) + [f" below {below:g}"] * (
        below < math.inf
    )
    return ("a whole number" if whole else "a number") + " and".join(bounds)
