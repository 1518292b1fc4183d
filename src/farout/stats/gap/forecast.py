"""How far out the values of a later batch may lie, going by the ends of an earlier one."""

import numpy as np

from farout.core.arrays import Bools, Floats, Ints
from farout.stats.gap.ends import opposite
from farout.stats.gap.fences import Body, fences
from farout.stats.gap.tails import damped, tail_depths

_BLEND = np.array([0.45, 0.55])  # the last value says most about the tail, and the next is steadier


def forecast(
    tail: Floats, count: Ints, body: Body, fence: Floats, new: Ints, tests: int, alpha: float
) -> Floats:
    """Limits that `new` values in each of `tests` entries keep to, but for `alpha` of the time.

    A value whose normal score is z lies z exp(h z² / 2) scales from the median, as in Tukey's
    h-distributions (Hoaglin, 1985). h is 0 for normal data, and is read off the `tail`. A short
    sample often hides one tail of a heavy pair, so the opposite end counts for much, unless the
    column is skewed. The weights, and the margin for doubt, are fitted by simulation.
    """
    from scipy.special import ndtri

    z = -ndtri((tail_depths(count)[:3] + 0.6) / (count + 0.2))
    scale, height = np.log((tail[:3] - body.median) / z), z**2 / 2
    outer = _BLEND @ scale[:2]
    h = (outer - scale[2]) / (_BLEND @ height[:2] - height[2])
    centred = np.isfinite(h) & (z[2] > 0) & (body.median > body.far_hinge)
    skew, doubt = (scale[2] - opposite(scale[2])).clip(0, 1), 2.45 / np.sqrt(count)
    h = 0.65 * h + 1.2 * np.fmax(opposite(h), 0) + skew * (0.115 + 0.6 * (h - doubt))
    # A tail that looks light may be heavy, but seldom if no other in the table looks heavy.
    heavy = ~(np.fmax(h, opposite(h)) <= doubt)
    tries = max(tests * np.clip(3 * heavy[count > 0].sum() / np.sum(count > 0), 0.2, 1), 1)
    far = -ndtri(0.4 * alpha / (new * tries))
    rise = np.maximum((far**2 - 1) / 2 - height[0], 0)
    limit = body.median + far * np.exp(outer + np.fmax(h + doubt, 0) * rise)

    # Where most values are equal, the median is no centre to measure from, and the rule for gaps
    # serves. Elsewhere that or the old `fence` is the least limit.
    share = np.maximum(2.5 * new * tests / count, 0.1)
    gap = fences(tail, count, body, damped(alpha / np.minimum(share, 1)), tests=np.fmax(share, 1))
    limit = np.where(centred, np.maximum(limit, np.minimum(fence, gap)), gap)
    floored = ~centred & (tail[1] > body.median)
    return np.minimum(limit, _utmost(tail, count, body, floored, alpha / share))


def _utmost(tail: Floats, count: Ints, body: Body, floored: Bools, alpha: Floats) -> Floats:
    """The reach of the heaviest Pareto tail to allow for, where the values show little of a shape.

    With a few levels, as in ratings, a heavier one would have shown more of them.
    """
    last = tail[0]
    span = np.where(last > body.far_end, last - body.far_end, np.abs(last))
    levels = np.maximum(span / body.step, 1)
    graded = (levels > 1) | (body.step == 1) | (last == body.far_end)
    graded &= (span > 0) & np.isclose(levels, levels.round(), rtol=1e-9)
    heaviest = np.where(graded, np.log1p(levels) / np.log(np.maximum(count, 2)), 0.6)
    reach = np.where(last == tail[2], 1, 4) * span * (0.1 / alpha) ** heaviest
    return np.fmin(np.where(graded | floored, last + reach, np.inf), np.finfo(float).max)
