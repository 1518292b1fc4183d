"""The default rule: flag what stands apart from the column's own tail."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.steps import Grid, Step
from farout.core.wording import choose, counted, sentences
from farout.methods.column import ColumnMethod, Fences, Found, Stats
from farout.methods.method import setting
from farout.methods.working import Working
from farout.stats.apart import Body, fences, split
from farout.stats.codes import is_code
from farout.stats.ends import opposite
from farout.stats.summary import Summary

_TAIL = ("last", "tail1", "tail2", "tail3")
_SLIPS = {
    -1: "with the sign changed",
    **{10.0**-power: f"divided by {10**power:,}" for power in (1, 2, 3)},
    **{10.0**power: f"multiplied by {10**power:,}" for power in (1, 2, 3)},
}


@dataclass(frozen=True)
class Auto(ColumnMethod):
    """Flag values beyond a gap that the column's own tail cannot explain, and missing-value codes.

    >>> import farout as fo
    >>> fo.find([1, 2, 3, 4, 100], Auto()).findings["value"].to_list()
    [100.0]
    """

    name = "auto"
    source = (
        "farout's gap rule, after Pickands (1975), Statistical inference using extreme order "
        "statistics, Annals of Statistics 3, 119-131"
    )
    discerning = True

    alpha: float = setting(
        0.05, "the most often that a clean column of everyday shape gets any flag", above=0, below=1
    )
    per: Literal["column", "group"] = setting(
        "column", "whether a column's groups share alpha, or each group has its own"
    )

    def fit(self, column: Summary) -> Fences:
        ends = split(column, self.alpha / (column.groups if self.per == "column" else 1))
        (q1, q3), (low, high) = _sides(ends.hinge), _sides(ends.fence)
        median, step = _sides(ends.body.median)[1], _sides(ends.body.step)[1]
        stats = {"q1": q1, "median": median, "q3": q3, "step": np.where(step < np.inf, step, 0)}
        named = {"next": ends.beyond, "code": ends.code, **dict(zip(_TAIL, ends.tail, strict=True))}
        for name, values in named.items():
            stats[f"{name}_low"], stats[f"{name}_high"] = _sides(values)
        # A score of 1 is the fence on either side, however skewed the column.
        return Fences(low, high, (median, median), (median - low, high - median), stats)

    def for_batch(self, stats: Stats, count: Ints, new: Ints, tests: int) -> tuple[Floats, Floats]:
        """About `new / count` fresh values pass the old extreme, and each may leave a gap."""
        tail = np.array([_ends(stats[f"{name}_low"], stats[f"{name}_high"]) for name in _TAIL])
        body = Body(
            median=_ends(stats["median"], stats["median"]),
            far_hinge=_ends(stats["q3"], stats["q1"]),
            far_end=-opposite(tail[0]),
            step=np.tile(np.where(stats["step"] > 0, stats["step"], np.inf), 2),
        )
        alpha = np.minimum(self.alpha * count / (np.maximum(new, 1) * tests), self.alpha)
        return _sides(fences(tail, np.tile(count, 2), body, np.tile(alpha, 2)))

    def reasons(self, found: Found) -> pa.Array:
        value, above = found.value, found.above
        last = found.side("last_low", "last_high")
        code = is_code(value, found.side("code_low", "code_high"))
        code &= above == (value > 0)
        first = value == found.side("next_low", "next_high")
        slip, mended = _slips(value, found.stats)
        slip[code] = 0
        hints = sentences(
            "; {how} it would be an ordinary {x}", how=choose(slip, "", *_SLIPS.values()), x=mended
        )
        import pyarrow.compute as pc

        return sentences(
            "{value} {verdict} {last}{hint}",
            apart=np.abs(value - last),
            value=value,
            verdict=choose(
                above + 2 * np.where(code, 2, first),
                "is far below the rest, which go down to",
                "is far above the rest, which go up to",
                "is far below the next smallest,",
                "is far above the next largest,",
                "looks like a missing-value code; the rest go down to",
                "looks like a missing-value code; the rest go up to",
            ),
            last=last,
            hint=pc.if_else(pa.array(slip > 0), hints, ""),
        )

    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        show = Working(stats)
        return [Step("Order the values", [show.ordered(column)])]

    def expected(self, count: Ints) -> Floats:
        return np.full(len(count), np.nan)


def _sides(ends: Floats) -> tuple[Floats, Floats]:
    low, high = np.split(ends, 2)
    return 0 - low, high


def _ends(low: Floats, high: Floats) -> Floats:
    return np.r_[-low, high]


def _slips(value: Floats, stats: Stats) -> tuple[Ints, Floats]:
    """Which of `_SLIPS`, from 1, best puts each value in mid-column (0 if none does), and where."""
    q1, median, q3 = stats["q1"], stats["median"], stats["q3"]
    margin = (q3 - q1) / 2 + 1e-9 * np.abs(median)
    # A box that spans a power of ten would otherwise catch every value.
    low, high = q1 - np.minimum(margin, np.abs(q1) / 2), q3 + np.minimum(margin, np.abs(q3) / 2)
    slip, mended = np.zeros(len(value), np.int64), np.full(len(value), np.inf)
    for index, factor in enumerate(_SLIPS, 1):
        x = value * factor
        better = (low <= x) & (x <= high) & (np.abs(x - median) < np.abs(mended - median))
        slip[better], mended[better] = index, x[better]
    return slip, mended
