"""Where an end's fence lies: as far out as its tail can reach, within two bounds of good sense."""

from dataclasses import dataclass

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.tails import reach


@dataclass(frozen=True)
class Body:
    """What is known of each end's entry. As in `Ends`, further out is larger."""

    hinge: Floats
    median: Floats
    far_hinge: Floats
    far_end: Floats
    step: Floats
    """The smallest difference seen between two values; infinite if there is none."""

    def __getitem__(self, ends: Ints) -> "Body":
        return Body(*(values[ends] for values in vars(self).values()))


def fences(
    tail: Floats,
    count: Ints,
    body: Body,
    alpha: Floats | float,
    judged: Floats | None = None,
    drift: Floats | None = None,
) -> Floats:
    """How far out the value after each `tail` may lie. `judged` is that value, if there is one."""
    # Where most values are equal, those on their far side say nothing of this tail.
    tail = np.maximum(tail, np.where(body.far_hinge == body.median, body.median, -np.inf))
    last, step = tail[0], body.step.copy()
    flat = np.flatnonzero((last - tail[-1] < step / 2) & (last - body.median < step / 2))
    step[flat] = _grain(last[flat], body[flat], None if judged is None else judged[flat])
    gap = reach(tail, count, step, np.broadcast_to(alpha, step.shape), drift)
    gap = np.fmax(gap, least_gap(count, alpha) * (last - body.median))
    gap = np.fmin(gap, _sure_gap(last, count, body, step) * (0.05 / alpha))
    return np.minimum(last + gap, np.finfo(float).max)


def fresh_fences(tail: Floats, count: Ints, body: Body, alpha: Floats) -> Floats:
    """`fences` for values yet to come, which asks far more of a tail than one gap does."""
    last = tail[0]
    # A bell's tail looks lighter than it is while the peak is near. A one-sided shape's does not.
    drift = np.fmin(2 * (body.median - body.far_end) / (last - body.median), 1)
    # A few levels, as in ratings, show little of a tail's shape, but a heavy one would have more.
    span = np.where(last > body.far_end, last - body.far_end, np.abs(last))
    levels = np.maximum(span / body.step, 1)
    graded = (levels > 1) | (body.step == 1) | (last == body.far_end)
    graded &= (span > 0) & np.isclose(levels, levels.round(), rtol=1e-9)
    heaviest = np.log1p(levels) / np.log(np.maximum(count, 2))
    bound = np.where(graded, last + 4 * span * (0.1 / alpha) ** heaviest, np.inf)
    return np.minimum(fences(tail, count, body, alpha, drift=drift), bound)


def least_gap(count: Ints, alpha: Floats | float) -> Floats:
    """However sharp its edge, a column's gap must be this share of its distance from the median."""
    return np.maximum(np.log(alpha) / -2 / np.log(np.maximum(count, 2)), 0.25)


def _sure_gap(last: Floats, count: Ints, body: Body, step: Floats) -> Floats:
    """At the usual alpha, five times the range of all the rest is enough, whatever the tail.

    It takes more in a handful of values, or in a range that already dwarfs the box. A column that
    is mostly one value leaves so little to go by that it takes as much as a Cauchy tail would.
    """
    span, box = last - body.far_end, body.hinge - body.far_hinge
    times = (5 + 40 / count) * np.maximum(5 / count, 1) ** 3
    varied = np.where(body.median > body.far_hinge, np.maximum(times, span / box / 5), 50)
    return np.where(span < step / 2, times * step, varied * span)


def _grain(last: Floats, body: Body, judged: Floats | None) -> Floats:
    """The step of a column that is one value from its middle to this end: the distance to another.

    Among equal values only size is left to go by: 900 is wild among sevens, but one value among
    zeros could be a 0/1 column in any unit.
    """
    if judged is None:
        grain = np.where(last == 0, 1, np.abs(last))
    else:
        grain = np.minimum(np.abs(last), np.abs(judged))
        grain = np.where(grain > 0, grain, np.abs(judged - last))
    for inner in (body.far_end, body.far_hinge):
        grain = np.where(last - inner >= body.step / 2, last - inner, grain)
    return grain
