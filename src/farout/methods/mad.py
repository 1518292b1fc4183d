"""The robust z-score."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.steps import Step
from farout.methods.column import ColumnMethod, Fences, Found
from farout.methods.method import setting
from farout.methods.working import Working
from farout.methods.zscore import z_reasons, z_steps
from farout.stats.summary import Summary

# What makes the median and the mean absolute deviation estimate a normal's standard deviation.
MEDIAN_FACTOR = 1.4826
MEAN_FACTOR = 1.2533


@dataclass(frozen=True)
class MAD(ColumnMethod):
    """Flag values more than `k` scaled median absolute deviations from the median.

    Where over half the values tie and the MAD is 0, the mean absolute deviation stands in.

    >>> import farout as fo
    >>> fo.find([7, 7, 7, 7, 7, 7, 8, 6, 7, 900], MAD()).findings["value"].to_list()
    [900.0]
    """

    name = "mad"
    source = "Iglewicz and Hoaglin (1993), How to Detect and Handle Outliers"
    windowed = True
    signed = True

    k: float = setting(3.5, "the largest robust z-score that passes", above=0)

    def fit(self, column: Summary) -> Fences:
        median = column.median
        distances = column.distances(median)
        scale = mad = MEDIAN_FACTOR * distances.median
        if (mad == 0).any():
            scale = np.where(mad == 0, MEAN_FACTOR * distances.mean, mad)
        reach = self.k * scale
        stats = {"median": median, "mad": mad, "scale": scale}
        return Fences(median - reach, median + reach, (median, median), (scale, scale), stats)

    def reasons(self, found: Found) -> pa.Array:
        return z_reasons(found, "robust deviations", "median", "scale")

    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        show = Working(stats)
        middle = (column.count[0] + 1) / 2
        distances = column.distances(column.median)
        scale = show(
            "scale = {factor} × {raw} = {mad}, which estimates a standard deviation",
            factor=MEDIAN_FACTOR,
            raw=stats["mad"] / MEDIAN_FACTOR,
        )
        if not stats["mad"]:
            scale = show(
                "The MAD is 0, so the mean distance stands in: scale = {factor} × {raw} = {scale}",
                factor=MEAN_FACTOR,
                raw=stats["scale"] / MEAN_FACTOR,
            )
        return [
            Step(
                "Order the values, and find the median",
                [show.ordered(column), show.at("Median", column, middle)],
            ),
            Step(
                "Order the distances from the median, and find their median",
                [show.ordered(distances), show.at("MAD", distances, middle), scale],
            ),
            *z_steps(column, show, self.k, "median", "scale"),
        ]

    def remarks(self, count: int, stats: dict[str, float]) -> list[str]:
        if stats["mad"] == 0 < stats["scale"]:
            return ["Most values tie and the MAD is 0, so the mean absolute deviation stands in."]
        return []

    def expected(self, count: Ints) -> Floats:
        """The robust z is close to Student's t; the MAD's 37% efficiency sets the degrees."""
        from scipy.special import stdtr

        return 2 * count * stdtr(0.3675 * count + 0.8, -self.k * (1 + 0.35 / count))
