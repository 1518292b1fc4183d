"""The contract of a column method: from a column's summary to fences."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.steps import Step
from farout.methods.method import Method
from farout.stats.summary import Summary

Stats = dict[str, Any]
"""Named numeric arrays, with one item for each entry or for each finding."""


@dataclass(frozen=True)
class Fences:
    """Values outside `low` and `high` are flagged. Each array has one item for each entry.

    A value's score is its distance beyond `origin`, in `unit`s. Both are (lower, upper) pairs,
    for the two sides. `stats` are the figures behind the fences, which users see.
    """

    low: Floats
    high: Floats
    origin: tuple[Floats, Floats]
    unit: tuple[Floats, Floats]
    stats: Stats


@dataclass(frozen=True)
class Found:
    """Finite values to be worded, each with its own fit's `stats`, `low` and `high` included."""

    value: Floats
    score: Floats
    stats: Stats

    @property
    def above(self) -> Any:
        """Whether each lies on the high side."""
        return self.value > self.stats["low"] / 2 + self.stats["high"] / 2

    def side(self, lower: str, upper: str) -> Floats:
        """For each value, the statistic on its own side."""
        return np.where(self.above, self.stats[upper], self.stats[lower])


@dataclass(frozen=True)
class ColumnMethod(Method, ABC):
    """Judges each value against its own column. Groups, windows and engines come for free."""

    least: ClassVar[int] = 3
    """An entry with fewer values is unchecked."""
    windowed: ClassVar[bool] = False
    """Whether the method makes sense in a moving window."""
    signed: ClassVar[bool] = False
    """Whether the score is the size of a z-score, which `annotate` adds with its sign."""

    @abstractmethod
    def fit(self, column: Summary) -> Fences:
        """Fences for every entry. Entries under `least` may get anything; warnings are off."""

    @abstractmethod
    def reasons(self, found: Found) -> pa.Array:
        """Why each value is flagged, in the data's units; see `wording.sentences`."""

    @abstractmethod
    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        """The working for a summary of one entry, up to the fences. The check is added to it."""

    def expected(self, count: Ints) -> Floats:
        """How many flags clean normal data of each size would get; NaN if that has no meaning."""
        return np.full(len(count), np.nan)

    def remarks(self, count: int, stats: dict[str, float]) -> list[str]:
        """What a reader must know to trust one fit, such as a spread of zero."""
        return []

    def for_batch(self, stats: Stats, count: Ints, new: Ints, tests: int) -> tuple[Floats, Floats]:
        """The fences for `new` fresh values, given the `stats` of a fit on `count` values.

        `tests` is how many entries the whole batch is checked in.
        """
        return stats["low"], stats["high"]
