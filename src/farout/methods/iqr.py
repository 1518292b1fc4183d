"""Tukey's fences."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.steps import Step
from farout.core.wording import choose, counted, listed, sentences
from farout.methods.column import ColumnMethod, Fences, Found
from farout.methods.method import setting
from farout.methods.working import Working
from farout.stats import normal
from farout.stats.matrix import MatrixSummary
from farout.stats.quantiles import CONVENTIONS, Convention, places
from farout.stats.summary import Summary

FEW = 30  # up to this many values, the flags expected by chance are simulated

_HOW = {
    "hinges": "Q1 and Q3 are the medians of the lower and upper half (Tukey's hinges); when the "
    "count is odd, both halves keep the middle value.",
    "halves": "Q1 and Q3 are the medians of the lower and upper half; when the count is odd, "
    "neither half keeps the middle value.",
}
_KNOWN_AS = {
    "halves": "halves (TI calculators)",
    "r6": "r6 (Excel's QUARTILE.EXC, Minitab)",
    "r7": "r7 (R, NumPy, Excel's QUARTILE.INC)",
}


@dataclass(frozen=True)
class IQR(ColumnMethod):
    """Tukey's fences: flag values more than `k` interquartile ranges outside the box.

    >>> import farout as fo
    >>> fo.find([5, 6, 12, 13, 15, 18, 22, 50], IQR()).findings["value"].to_list()
    [50.0]
    """

    name = "iqr"
    source = "Tukey (1977), Exploratory Data Analysis, chapter 2"
    windowed = True

    k: float = setting(1.5, "how many IQRs the fences lie beyond the quartiles", above=0)
    quartiles: Convention = setting("hinges", "hinges, halves, or R's types r1 to r9")
    inclusive: bool = setting(False, "whether a value exactly on a fence is flagged")

    @property
    def closed(self) -> bool:
        return self.inclusive

    def fit(self, column: Summary) -> Fences:
        q1, median, q3 = column.quartiles(self.quartiles)
        iqr = q3 - q1
        unit = box_unit(column, iqr)
        stats = {"q1": q1, "median": median, "q3": q3, "iqr": iqr}
        return Fences(q1 - self.k * iqr, q3 + self.k * iqr, (q1, q3), (unit, unit), stats)

    def reasons(self, found: Found) -> pa.Array:
        fence = found.side("low", "high")
        on = self.inclusive & np.isclose(found.score, self.k, rtol=1e-9)
        return sentences(
            "{value} is {where} fence {fence} ({quartile} {hinge} {sign} {k} × IQR {iqr})",
            apart=np.where(on, np.inf, np.abs(found.value - fence)),
            value=found.value,
            where=choose(
                found.above + 2 * on,
                *("below the lower", "above the upper", "on the lower", "on the upper"),
            ),
            fence=fence,
            quartile=choose(found.above, "Q1", "Q3"),
            hinge=found.side("q1", "q3"),
            sign=choose(found.above, "-", "+"),
            k=f"{self.k:g}",
            iqr=found.stats["iqr"],
        )

    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        show = Working(stats)
        reach = self.k * stats["iqr"]
        return [
            quartile_step(column, show, self.quartiles),
            Step("Find the IQR", [show("IQR = Q3 - Q1 = {q3} - {q1:()} = {iqr}")]),
            Step(
                f"Multiply the IQR by {self.k:g}",
                [show("{k} × {iqr} = {reach}", k=self.k, reach=reach)],
            ),
            Step(
                "Find the fences",
                [
                    show("Lower fence = Q1 - {reach} = {q1} - {reach} = {low}", reach=reach),
                    show("Upper fence = Q3 + {reach} = {q3} + {reach} = {high}", reach=reach),
                ],
            ),
        ]

    def remarks(self, count: int, stats: dict[str, float]) -> list[str]:
        if stats["iqr"] == 0:
            return [
                "The IQR is 0, so any value off the quartiles is flagged; -m auto handles ties."
            ]
        if count < 5 and not _simulated(self, count):
            return [f"With only {count} values, none can lie beyond these fences."]
        return []

    def expected(self, count: Ints) -> Floats:
        """A value is flagged if it exceeds a fence set by the other n - 1, which is near normal."""
        others = np.maximum(count - 1, FEW)[:, None]
        place = places(others[:, 0] + 1, (0.25, 0.75), self.quartiles)
        weights, total = np.array([-self.k, 1 + self.k]), np.zeros(len(count))
        for side in (place, others + 2 - place[:, ::-1]):
            z, p = normal.quantile((side - 0.375) / (others + 0.25)), side / (others + 1)
            slope = weights / normal.density(z)
            variance = (slope**2 * p * (1 - p)).sum(1) + 2 * slope.prod(1) * p[:, 0] * (1 - p[:, 1])
            total += count * normal.cdf(-(z @ weights) / np.sqrt(1 + variance / (others[:, 0] + 2)))
        total[count <= FEW] = [_simulated(self, n) for n in count[count <= FEW].tolist()]
        return total

    def asides(self, column: Summary) -> list[str]:
        """Which other conventions would flag other values."""
        variants = {name: IQR(self.k, name, self.inclusive) for name in CONVENTIONS}
        column.at(np.hstack([places(column.count, (0.25, 0.75), name) for name in variants]))
        limits = np.concatenate(
            [np.concatenate(m.fit(column).edges(m.closed)) for m in variants.values()]
        )
        limits[1::2] = np.nextafter(limits[1::2], np.inf)
        inside = dict(
            zip(variants, column.below(limits[None]).reshape(-1, 2).tolist(), strict=True)
        )
        answers: dict[tuple[int, ...], list[str]] = {}
        for name, ranks in inside.items():
            if ranks != inside[self.quartiles]:
                answers.setdefault(tuple(ranks), []).append(_KNOWN_AS.get(name, name))
        lines = []
        for (first, end), names in answers.items():
            flags = first + int(column.count[0]) - end
            what = counted(flags, "value") if flags else "nothing"
            if 0 < flags <= 6:
                ranks = np.r_[:first, end : column.count[0]]
                what = listed(map(Working({}).number, column.order(ranks[None])[0]))
            lines.append(
                f"Another convention changes the answer: quartiles={listed(names, 11)} would "
                f"flag {what}."
            )
        return lines


@cache
def _simulated(method: IQR, count: int) -> float:
    values = np.random.default_rng(0).normal(size=(200_000 // count, count))
    fences = method.fit(MatrixSummary(values))
    return float(((fences.low > values.T) | (fences.high < values.T)).sum() / len(values))


def box_unit(column: Summary, iqr: Floats) -> Floats:
    """What scores are measured in: the IQR or, if that is 0, a normal's IQR at this deviation."""
    return np.where(iqr == 0, 1.349 * column.sd(), iqr) if (iqr == 0).any() else iqr


def quartile_step(column: Summary, show: Working, convention: Convention) -> Step:
    place = places(column.count, (0.25, 0.5, 0.75), convention)[0]
    place[1] = (column.count[0] + 1) / 2
    how = _HOW.get(convention, f"The quartiles are R's type {convention[1:]}.")
    lines = [show.ordered(column), how]
    for label, spot in zip(("Q1", "Median", "Q3"), place, strict=True):
        lines.append(show.at(label, column, spot))
    return Step("Order the values, and find Q1 and Q3", lines)
