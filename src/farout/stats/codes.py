"""Missing-value codes: numbers such as 999 and -1 that stand for a blank."""

import numpy as np

from farout.core.arrays import Bools, Floats, Ints
from farout.stats.ends import Ends, opposite

_WHOLE = 10.0 ** np.arange(1, 13) - 1
_DECIMAL = np.array([99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 99999.9, 99999.99])
_SIZES = np.unique(np.r_[1, _WHOLE, _DECIMAL, _DECIMAL.astype(np.float32)])


def _code_like(outward: Floats, low: Bools) -> Bools:
    """Whether each value is all nines, or is -1. Values at a `low` end come negated."""
    known = _SIZES.take(np.searchsorted(_SIZES, outward), mode="clip") == outward
    return known & (low | (outward > 1))


def _plain(outward: Floats, low: Bools) -> Bools:
    """Whether a flagged value reads as a code even alone, which a 9 does not."""
    return _code_like(outward, low) & (low | (outward != 9))


def is_code(values: Floats, code: Floats) -> Bools:
    """Whether each flagged value is a code, given the `code` found on its side, or NaN.

    Surveys put other kinds of blank just under the nines, so 997 and 998 go with 999.

    >>> is_code(np.array([998, 9999, 1200, 9]), np.array([999, 999, 999, np.nan])).tolist()
    [True, True, False, False]
    """
    size, low = np.abs(values), values < 0
    family = _code_like(size + np.arange(3)[:, None], low).any(axis=0) & (size >= np.abs(code) - 2)
    return family | _plain(size, low)


def piled_codes(
    ends: Ends, rungs: Floats, median: Floats, step: Floats, alpha: float
) -> tuple[Floats, Ints]:
    """For each end, its innermost code (or NaN) and how many values lie at or beyond that.

    Codes are looked for among `rungs`, whose first row has the extremes. Ordinary values thin out
    toward an end, so the chance that each skips a gap to land on the code is at most a step in
    the gap's length. That holds for any share of the rows short of half.
    """
    low = np.arange(len(median)) < len(median) // 2
    seen = _plain(rungs, low)
    seen[0] |= rungs[0] == 9
    seen[1:] &= rungs[1:] < rungs[:-1]
    seen &= rungs > median
    rung, end = np.nonzero(seen)
    code, low, step = rungs[rung, end], low[end], step[end]
    depth, pile, width = _pile(ends, end, code)
    edge, further = ends.at(end, np.array([depth, depth + 4]))
    gap, far_end = code - edge, -opposite(rungs[0])[end]

    apart = gap - width >= (edge - median[end]) / 4
    # A scale that stops at 9 or 99 piles up there too, but after an ordinary spacing.
    apart &= (code > 100) | (
        gap - width > np.maximum(edge - further, 2 * step) * np.log(alpha) / -2
    )
    negative = low & (edge <= 0)  # among values that never are
    two_valued = (code == 1) & (edge == far_end)
    priced = ~low & (step >= 5) & (gap.round(4) % 5 == 0)  # 799, 899, 999
    # Honest data often holds a 9 or a 99, so the first of them is no evidence.
    evidence = pile - (~negative & (code < 100))
    chance = (np.minimum(step, 1) * (width + 1) / gap) ** evidence
    # Next to zeros -1 skips nothing, but a wide column that really went negative would go on.
    heap = negative & (code == rungs[0, end]) & (far_end <= -10) & (pile >= 0.03 * ends.count[end])
    chance = np.where(heap, np.minimum(chance, 0.8**pile), chance)
    found = (chance < 3 * alpha) & (apart | negative) & ~two_valued & ~priced
    found &= (2 * depth < ends.count[end]) & ((2 * pile >= depth) | negative)

    codes, depths = np.full(len(median), np.nan), np.zeros(len(median), np.int64)
    np.fmin.at(codes, end[found], code[found])
    np.maximum.at(depths, end[found], depth[found])
    return codes, depths


def _pile(ends: Ends, end: Ints, code: Floats) -> tuple[Ints, Ints, Ints]:
    """The depth past each code and its siblings, their count, and how far in the siblings go."""
    family = code - np.arange(3)[:, None]
    reached, passed = np.vsplit(ends.reaching(end, np.r_[family, np.nextafter(family, np.inf)]), 2)
    counts = reached - passed
    joined = (reached[2] - passed[0] == counts.sum(axis=0)) & (code > 1)
    width = np.where(joined, np.where(counts[2] > 0, 2, counts[1] > 0), 0)
    depth = np.where(joined, reached[2], reached[0])
    return depth, depth - passed[0], width


def lone_codes(outward: Floats) -> Floats:
    """For one flagged value at each end, that value if it reads as a code, or else NaN."""
    low = np.arange(len(outward)) < len(outward) // 2
    return np.where(_plain(outward, low), outward, np.nan)
