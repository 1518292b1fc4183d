"""What the groups of a column say, together, about how far a value of any of them may stray.

A value's *stray* is its distance from the median, in `spread`s of the values inside it. Arrays of
each group's greatest stray, and of its count, have a row for each column.
"""

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.gap.fences import Body
from farout.stats.matrix import MatrixSummary

_SIZES = (5, 7, 10, 16, 40)  # small groups stray further, so each range of sizes is pooled apart


def spread(last: Floats, body: Body) -> Floats:
    """The range up to `last` plus the box: nearly as steady as a deviation. NaN without a box."""
    box = body.hinge - body.far_hinge
    return np.where(box > 0, last - body.far_end + box, np.nan)


def pool(strays: Floats, count: Ints, alpha: float) -> tuple[Floats, Floats]:
    """For each group, a bound on its strays, and how many `tests` to allow a heavy tail without it.

    A clean column exceeds its bounds about `alpha` of the time. The tests are 1 if its typical
    group strays like normal data. They grow with the excess, and faster if there are enough groups
    for the bound to do the finding.
    """
    groups, strayed = count.shape[1], MatrixSummary(strays - 4 / count**2 - 0.53)
    excess = np.nan_to_num(strayed.order((strayed.count[:, None] - 1) // 2), nan=0.05)
    heaviness = np.clip(20 * excess, 0, 2.5)
    tests = np.maximum((groups / 7) ** heaviness, groups ** np.clip(4 * excess - 1.4, 0, 1))
    bounds = _bounds(strays, count, alpha / (1.5 + heaviness))
    return bounds.ravel(), np.repeat(np.minimum(tests, 8 * groups), groups)


def _bounds(strays: Floats, count: Ints, alpha: Floats) -> Floats:
    """Two ranks of the strays give a Pareto tail to extrapolate (Weissman, 1978).

    Ranks near the top are sharper and deeper ones are safe from more errors, so the least of
    several tries is taken. NaN where the groups are too few.
    """
    result, sizes = np.full(count.shape, np.nan), np.digitize(count, _SIZES)
    for size in np.flatnonzero(np.bincount(sizes.ravel())):
        alike = sizes == size
        peers = MatrixSummary(np.where(alike, strays, np.nan)[:, alike.any(axis=0)])
        total = peers.count[:, None]
        outer = np.maximum(total >> np.arange(3, 12), 2)
        inner = np.minimum(5 * outer, total * 3 // 4)
        high, low = np.log(peers.order(total - outer)), np.log(peers.order(total - inner))
        rise = np.log(inner / outer)
        index, evidence = np.maximum((high - low) / rise, 0.07), rise**2 / (1 / outer - 1 / inner)
        odds = outer / alpha * np.minimum(count.shape[1] / total, len(_SIZES))
        far = high + index * evidence * (odds ** (1 / evidence) - 1)
        least = np.fmin.reduce(np.where(inner > outer, far, np.nan), axis=1, keepdims=True)
        result = np.where(alike, np.exp(least), result)
    return result
