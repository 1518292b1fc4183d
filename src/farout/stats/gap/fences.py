"""Where an end's fence lies: as far out as its tail can reach, within two bounds of good sense."""

from dataclasses import dataclass

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.gap.tails import USUAL, reach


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
    tests: Floats | float = 1,
) -> Floats:
    """How far out the value after each `tail` may lie. `judged` is that value, if there is one."""
    # Where most values are equal, those on their far side say nothing of this tail.
    tail = np.maximum(tail, np.where(body.far_hinge == body.median, body.median, -np.inf))
    last, step = tail[0], body.step.copy()
    flat = np.flatnonzero(last - tail[-1] < step / 2)
    step[flat] = _grain(last[flat], body[flat], None if judged is None else judged[flat])
    gap = reach(tail, count, step, *(np.broadcast_to(x, step.shape) for x in (alpha, tests)))
    gap = np.fmax(gap, least_gap(count, alpha / tests) * (last - body.median))
    times, span, exponent = _sure_gap(tail, count, body, step)
    gap = np.fmin(gap, times * span * (USUAL / alpha) ** exponent * tests)
    return np.minimum(last + gap, np.finfo(float).max)


def least_gap(count: Ints, alpha: Floats | float) -> Floats:
    """However sharp its edge, a column's gap must be this share of its distance from the median."""
    return np.maximum(np.log(alpha) / -2 / np.log(np.maximum(count, 2)), 0.25)


def _sure_gap(tail: Floats, count: Ints, body: Body, step: Floats) -> tuple[Floats, Floats, Floats]:
    """At the usual alpha, five times the range of all the rest is enough, whatever the tail.

    It takes more in a handful of values, or in a range that already dwarfs the box. It takes more
    again in a column that is mostly one value, where the range may rest on a single other.
    Returns the multiple, the range, and the power of 1 / alpha by which the gap must grow.
    """
    span, box = tail[0] - body.far_end, body.hinge - body.far_hinge
    times = (5 + 40 / count) * np.maximum(5 / count, 1) ** 3
    constant, varied = span < step / 2, body.median > body.far_hinge
    sparse = np.where(constant, times, np.where(tail[1] > body.median, 2 * times, 50))
    times = np.where(varied, np.maximum(times, span / box / 5), sparse)
    exponent = np.maximum(np.log(span / box) / np.log(count), 2.5 / (count - 1)).clip(1 / 3, 1)
    return times, np.where(constant, step, span), np.where(varied, exponent, 1)


def _grain(last: Floats, body: Body, judged: Floats | None) -> Floats:
    """The step of a tail that is all one value: the distance to another, further in.

    Among equal values only size is left to go by: 900 is wild among sevens, but one value among
    zeros could be a 0/1 column in any unit.
    """
    if judged is None:
        grain = np.where(last == 0, 1, np.abs(last))
    else:
        grain = np.minimum(np.abs(last), np.abs(judged))
        grain = np.where(grain > 0, grain, np.abs(judged - last))
    for inner in (body.far_end, body.far_hinge, body.median):
        grain = np.where(last - inner >= body.step / 2, last - inner, grain)
    return grain
