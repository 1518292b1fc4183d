"""Lines of a worked answer, with enough figures that a reader's own arithmetic comes out."""

import math
from typing import Any

import numpy as np

from farout.core.wording import number
from farout.stats.summary import Summary

MOST_LISTED = 60


class Working:
    """Fills templates from one fit's `stats`. `{x:()}` puts a negative number in brackets.

    >>> Working({"q1": -2.5, "q3": 1000})("{q3} - {q1:()}")
    '1,000 - (-2.5)'
    """

    def __init__(self, stats: dict[str, float]) -> None:
        self.stats = stats
        self._apart = (stats.get("high", np.inf) - stats.get("low", 0)) / 1000

    def number(self, value: float) -> str:
        return number(value, 6, self._apart)

    def __call__(self, template: str, **more: Any) -> str:
        fields = self.stats | more
        return template.format_map(
            {k: v if isinstance(v, str) else _Signed(self.number(v)) for k, v in fields.items()}
        )

    def ordered(self, column: Summary) -> str:
        """The values in order, or the ends of many."""
        n = int(column.count[0])
        ranks = np.arange(n) if n <= MOST_LISTED else np.r_[:5, n - 5 : n]
        words = [self.number(value) for value in column.order(ranks[None])[0]]
        if n > MOST_LISTED:
            words.insert(5, "...")
        separator = "; " if any("," in word for word in words) else ", "
        return f"The {n:,} values: {separator.join(words)}"

    def at(self, label: str, column: Summary, place: float) -> str:
        """How the value at a place among the ordered values is found."""
        lower, share = math.floor(place), place % 1
        a, b = column.order(np.array([[lower - 1, lower]]))[0]
        if not share:
            return self(f"{label} = value number {lower:,} = {{a}}", a=a)
        between = "({a} + {b:()}) / 2" if share == 0.5 else "{a} + {share} × ({b} - {a:()})"
        template = f"{label} = {between} = {{x}}, from values number {lower:,} and {lower + 1:,}"
        return self(template, a=a, b=b, share=share, x=a + share * (b - a))


class _Signed(str):
    def __format__(self, spec: str) -> str:
        return f"({self!s})" if spec and self.startswith("-") else str(self)
