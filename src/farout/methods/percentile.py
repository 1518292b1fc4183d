"""Fixed percentiles."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.errors import FaroutError
from farout.core.steps import Step
from farout.core.wording import choose, sentences
from farout.methods.column import ColumnMethod, Fences, Found
from farout.methods.method import setting
from farout.methods.working import Working
from farout.stats.quantiles import places
from farout.stats.summary import Summary


@dataclass(frozen=True)
class Percentile(ColumnMethod):
    """Flag values below the `low` or above the `high` percentile: a fixed share, wrong or not.

    >>> import farout as fo
    >>> fo.find(range(1, 101), Percentile(low=0, high=98)).findings["value"].to_list()
    [100.0, 99.0]
    """

    name = "percentile"
    source = "Hyndman and Fan (1996), Sample Quantiles in Statistical Packages, type 7"

    low: float = setting(1, "the lower percentile; 0 flags nothing low")
    high: float = setting(99, "the upper percentile; 100 flags nothing high")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.low < self.high <= 100:
            raise FaroutError("percentile: low and high must rise from 0 to 100, as in 1 and 99")

    def fit(self, column: Summary) -> Fences:
        low, median, high = column.quantiles((self.low / 100, 0.5, self.high / 100))
        middle = np.clip(median, low, high)
        unit = (middle - low, high - middle)
        if (unit[0] * unit[1] == 0).any():
            unit = (
                np.where(unit[0], unit[0], column.sd()),
                np.where(unit[1], unit[1], column.sd()),
            )
        # The score is 1 on a limit, whatever the unit.
        return Fences(low, high, (low + unit[0], high - unit[1]), unit, {"median": median})

    def reasons(self, found: Found) -> pa.Array:
        limit = found.side("low", "high")
        return sentences(
            "{value} is {where}, {limit}",
            apart=np.abs(found.value - limit),
            value=found.value,
            where=choose(
                found.above, f"below percentile {self.low:g}", f"above percentile {self.high:g}"
            ),
            limit=limit,
        )

    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        show = Working(stats)
        place = places(column.count, (self.low / 100, self.high / 100), "r7")[0]
        lines = [
            show.at(f"Percentile {percent:g}", column, spot)
            for percent, spot in zip((self.low, self.high), place, strict=True)
        ]
        rule = "Percentile p lies at place 1 + (n - 1) × p / 100."
        return [
            Step("Order the values", [show.ordered(column)]),
            Step("Find the percentiles", [rule, *lines]),
        ]

    def expected(self, count: Ints) -> Floats:
        low, high = places(count, (self.low / 100, self.high / 100), "r7").T
        return np.ceil(low) - 1 + count - np.floor(high)
