"""What the methods share that rank rows by a distance or a depth on scaled columns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.errors import CannotFit
from farout.core.steps import Step
from farout.core.wording import counted, listed, number, sentences
from farout.methods.method import setting
from farout.methods.row import Model, RowMethod, Rows, Verdict
from farout.methods.scaling import Scaling
from farout.stats.multivariate.cutoff import FEW, cut_off, slenderness

LEAST = 5


class Ranker(Model):
    """A model on scaled columns. A subclass supplies the score and its share in each column."""

    measure: ClassVar[str]
    """What the score is called."""
    peers: ClassVar[str] = ""
    """Who the values that `_shares` expects belong to."""

    def __init__(self, rows: Rows, total: int, alpha: float) -> None:
        if len(rows) < LEAST:
            raise CannotFit(f"only {counted(len(rows), 'complete row')}; this method needs {LEAST}")
        self.scaling = Scaling.of(rows)
        self.notes: list[str] = self.scaling.notes
        self.total, self.alpha = total, alpha
        # Rows that the fit does not see have their own chances to leave a gap.
        self.level = alpha * min(len(rows) / total, 1)

    @abstractmethod
    def _score(self, points: Floats, new: bool) -> Floats:
        """The scores of scaled rows."""

    @abstractmethod
    def _shares(self, points: Floats) -> tuple[Floats, Floats | None]:
        """How much each column adds to each score, and what value would have been expected."""

    @abstractmethod
    def _working(self) -> list[Step]:
        """The steps between the scaling and the cut-off."""

    @abstractmethod
    def _cut_off(self, scores: Floats, most: int | None = None) -> float:
        """The limit, given the scores of the fitted rows; see `cut_off` for `most`."""

    def _why_that_limit(self) -> str:
        return (
            "Sort the scores. Rows are flagged only above a gap so wide, beside the spread of the "
            f"scores below it, that under {100 * self.alpha:.3g}% of normal tables would have one."
        )

    def calibrate(self, scores: Floats) -> Verdict:
        """Set the limit from the scores of the fitted rows."""
        self.limit = float(self._cut_off(scores))
        self.typical = float(np.median(scores))
        some = scores[:: len(scores) // 20_000 + 1]
        apart = (some > self._cut_off(some, most=len(some))).mean()
        if apart > 0.05 + (some > self.limit).mean():
            self.notes.append(
                f"{apart:.0%} of the rows score well above the rest. That many are taken for a "
                "second group, not for outliers; split the table by group, or list them with top=N."
            )
        return Verdict(scores)

    def judge(self, rows: Rows, new: bool = False) -> Verdict:
        return Verdict(self._score(self.scaling.apply(rows.values), new))

    def reasons(self, rows: Rows, verdict: Verdict) -> tuple[Ints, pa.Array]:
        shares, expected = self._shares(self.scaling.apply(rows.values))
        columns, blamed = self.scaling.blame(rows.values, shares, self.peers, expected)
        return columns, sentences(
            "{blamed}: {measure} {score}, against a limit of {limit}",
            np.abs(verdict.score - self.limit) * 5,
            blamed=blamed,
            measure=self.measure,
            score=verdict.score,
            limit=np.full(len(rows), self.limit),
        )

    @property
    def stats(self) -> dict[str, Any]:
        return {"limit": self.limit, "median_score": self.typical}

    def steps(self, rows: Rows, verdict: Verdict, numbers: Ints, left_out: int) -> list[Step]:
        highest = np.argsort(-verdict.score, kind="stable")[:5]
        figures = (
            f"The median {self.measure} is {number(self.typical)}. The highest are "
            f"{listed(f'{number(verdict.score[i])} (row {numbers[i]:,})' for i in highest)}."
        )
        limit = f"That puts the limit at {number(self.limit)}."
        cut = Step("Set the cut-off", [figures, self._why_that_limit(), limit])
        return [self.scaling.step(), *self._working(), cut]


class Backstop:
    """A limit on the distance from the origin, behind a score that levels off for far rows."""

    def __init__(self, points: Floats, alpha: float) -> None:
        self.limit = cut_off(_lengths(points), alpha, 1, slenderness(points), grain=1, most=2 * FEW)

    def excess(self, points: Floats) -> Floats:
        """Each row's distance as a multiple of the limit."""
        return _lengths(points) / self.limit


def _lengths(points: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", points, points))


@dataclass(frozen=True, kw_only=True)
class RankingMethod(RowMethod):
    """The settings of a method whose cut-off comes from the data."""

    alpha: float = setting(0.05, "the most often that a clean table gets any flag", 0, 1)
    top: int | None = setting(None, "flag this many of the strangest rows instead", 0)
    seed: int = setting(0, "the seed for random choices", -1)
