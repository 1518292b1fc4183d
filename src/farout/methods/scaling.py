"""Columns on a common scale, and the words for the columns that make a row strange."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.errors import CannotFit
from farout.core.steps import Grid, Step
from farout.core.threads import threaded
from farout.core.wording import choose, listed, number, sentences
from farout.methods.row import Rows

WILD = 8
"""A value is wild beyond this many times the upper quartile of deviations: 9.2 normal sds."""
FARTHEST = 1e100
"""Scaled values stop here, so that sums of their squares stay finite."""
_SAMPLE = 20_000
_NAMED = 3


def sample(values: Floats, most: int, seed: int = 0) -> Floats:
    """All the rows, or `most` of them drawn at random and kept in order."""
    if len(values) <= most:
        return values
    return values[np.sort(np.random.default_rng(seed).choice(len(values), most, replace=False))]


def blocks(values: Floats, cells: int = 1 << 17) -> list[Floats]:
    """Runs of rows small enough for the cache; at least one, even of no rows."""
    size = max(cells // max(values.shape[1], 1), 1)
    return [values[start : start + size] for start in range(0, max(len(values), 1), size)]


@dataclass(frozen=True)
class Scaling:
    """Each column less its median, over its standard deviation (divisor n) without wild values.

    One wild value would otherwise flatten its column and hide every other outlier in it. With
    none, distances are those after scikit-learn's `StandardScaler`. The arrays have an item for
    every column; a constant one has a `spread` of 0 and is not `kept`.
    """

    names: tuple[str, ...]
    centre: Floats
    spread: Floats
    low: Floats
    high: Floats
    """A column's usual values, its middle 90% or those inside the box plot's fences if fewer."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """The scaling of one or more rows without blanks, or `CannotFit` if all are the same."""
        ordered = np.sort(sample(rows.values, _SAMPLE).T, axis=1)
        last = ordered.shape[1] - 1
        centre = ordered[:, last // 2] / 2 + ordered[:, (last + 1) // 2] / 2
        spread = _spread(rows.values, centre, _typical_deviation(ordered, centre))
        if not spread.any():
            raise CannotFit("every row has the same values, so none can stand out")
        return cls(rows.names, centre, spread, -_usual_end(-ordered[:, ::-1]), _usual_end(ordered))

    @property
    def kept(self) -> Ints:
        """The columns that vary."""
        return np.flatnonzero(self.spread)

    def apply(self, values: Floats) -> Floats:
        """The `kept` columns, scaled, as a new matrix in row order."""
        kept = slice(None) if self.spread.all() else self.kept
        with np.errstate(over="ignore"):
            scaled = np.subtract(values[:, kept], self.centre[kept], order="C")
            scaled /= self.spread[kept]
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)

    def restore(self, scaled: Floats) -> Floats:
        """The inverse of `apply`, for the `kept` columns."""
        with np.errstate(over="ignore"):
            return scaled * self.spread[self.kept] + self.centre[self.kept]

    @property
    def notes(self) -> list[str]:
        constant = [f'"{self.names[j]}"' for j in np.flatnonzero(self.spread == 0)]
        return [f"Left out for having one value only: {listed(constant)}."] if constant else []

    def step(self) -> Step:
        figures = zip(self.names, self.centre, self.spread, self.low, self.high, strict=True)
        lines = [
            [name, *(number(x, apart=spread) for x in (centre, spread, low, high))]
            for name, centre, spread, low, high in figures
        ]
        how = (
            "So that units do not matter, take each column's median from its values and divide by "
            "its standard deviation, worked out without any wild values. The findings call "
            "a column's middle 90% usual, short of any values beyond its box plot's fences."
        )
        header = ["Column", "Median", "Standard deviation", "Usually from", "to"]
        return Step("Put the columns on one scale", [how, Grid(header, lines)])

    def blame(
        self, values: Floats, shares: Floats, peers: str = "", expected: Floats | None = None
    ) -> tuple[Ints, pa.Array]:
        """Each row's column with the largest share, and a phrase for the few that matter.

        `shares` is (rows, kept columns), such as each one's part of a squared distance. If given,
        `expected` holds in the same shape and in scaled units what the `peers` would have.

        >>> rows = Rows(np.array([[1.0, 20], [2, 10], [3, 30]]), ("a", "b"))
        >>> odd, shares = np.array([[2.0, 95]]), np.array([[0.0, 1]])
        >>> Scaling.of(rows).blame(odd, shares, "its cluster has", np.zeros((1, 2)))[1][0].as_py()
        'b is 95 (usually 10 to 30; its cluster has 20)'
        """
        import pyarrow.compute as pc

        each = np.arange(len(values))
        ranked = np.argsort(-shares, axis=1, kind="stable")[:, :_NAMED].T
        template = "{name} is {value} (usually {low} to {high}"
        template += ")" if expected is None else "; {peers} {expected})"
        restored = np.zeros(shares.shape) if expected is None else self.restore(expected)
        phrases = []
        for place, among_kept in enumerate(ranked):
            column = self.kept[among_kept]
            phrase = sentences(
                template,
                self.spread[column],
                name=choose(column, *self.names),
                value=values[each, column],
                low=self.low[column],
                high=self.high[column],
                peers=peers,
                expected=restored[each, among_kept],
            )
            matters = shares[each, among_kept] > shares[each, ranked[0]] / 4
            phrases.append(pc.if_else(pa.array(matters | (place == 0)), phrase, None))
        joined = pc.binary_join_element_wise(*phrases, ", ", null_handling="skip")
        return self.kept[ranked[0]], joined


def _usual_end(ordered: Floats) -> Floats:
    """Each sorted column's 95th percentile, or its upper whisker if that is nearer."""
    last = ordered.shape[1] - 1
    q1, q3 = ordered[:, (last + 1) // 4], ordered[:, last - (last + 1) // 4]
    with np.errstate(over="ignore"):
        fence = np.where(q3 > q1, q3 + 1.5 * (q3 - q1), np.inf)
    whisker = (ordered <= fence[:, None]).sum(axis=1) - 1
    return ordered[np.arange(len(ordered)), np.minimum(whisker, last - round(0.05 * last))]


def _typical_deviation(columns: Floats, centre: Floats) -> Floats:
    """The upper quartile of each column's deviations, not counting values at the median."""
    with np.errstate(over="ignore"):
        deviations = np.sort(np.abs(columns - centre[:, None]), axis=1)
    ties = (deviations <= _rounding(centre)[:, None]).sum(axis=1)
    last = columns.shape[1] - 1
    return deviations[np.arange(len(columns)), np.minimum(ties + (last - ties) * 3 // 4, last)]


def _rounding(centre: Floats) -> Floats:
    """Differences this small are arithmetic's, as between 0.1 + 0.2 and 0.3."""
    return 2 * np.spacing(np.abs(centre))


def _spread(values: Floats, centre: Floats, typical: Floats) -> Floats:
    """Standard deviations without wild values, summed in `typical` units against overflow."""
    unit = typical.copy()
    with np.errstate(over="ignore"):
        for j in np.flatnonzero(typical <= _rounding(centre)):  # constant, at least in the sample
            unit[j] = np.abs(values[:, j] - centre[j]).max()
    varies = unit > _rounding(centre)
    unit = np.where(varies, np.minimum(unit, 1e307), 1)

    def sums(block: Floats) -> Floats:
        with np.errstate(over="ignore"):
            deviations = np.subtract(block.T, centre[:, None], order="C")
            deviations /= unit[:, None]
        wild = np.abs(deviations) > WILD
        deviations[wild] = 0
        count = len(block) - np.count_nonzero(wild, axis=1)
        squares = np.einsum("ij,ij->i", deviations, deviations)
        return np.array([count, deviations.sum(axis=1), squares])

    count, total, squares = np.sum(list(threaded(sums, blocks(values))), axis=0)
    return np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0)) * unit * varies
