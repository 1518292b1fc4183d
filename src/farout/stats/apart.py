"""Which values stand apart from the rest of their column: codes first, then whatever lies beyond
the innermost gap that the tail inside it cannot reach across."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats import gaps
from farout.stats.codes import lone_codes, piled_codes
from farout.stats.ends import Ends, opposite
from farout.stats.quantiles import places
from farout.stats.summary import Summary
from farout.stats.tails import LONGEST, reach, tail_depths

_HEAD = 1 << 16  # ranks asked for ahead of need, over all ends


@dataclass(frozen=True)
class Body:
    """What is known of each end's entry, facing outward as in `Ends`."""

    median: Floats
    far_hinge: Floats
    far_end: Floats
    step: Floats
    """The smallest difference seen between two values; infinite if there is none."""

    def __getitem__(self, ends: Ints) -> "Body":
        return Body(self.median[ends], self.far_hinge[ends], self.far_end[ends], self.step[ends])


@dataclass(frozen=True)
class Split:
    """Where each end's ordinary values stop, facing outward as in `Ends`."""

    hinge: Floats
    body: Body
    tail: Floats
    """The last ordinary value, then three more at the `tail_depths` inside it."""
    fence: Floats
    beyond: Floats
    """The first value that is not ordinary, or NaN."""
    code: Floats


def split(column: Summary, alpha: float) -> Split:
    """Split each entry so that one of everyday shape loses a value at most `alpha` of the time."""
    ends = Ends(column)
    count = ends.count
    depths = gaps.ladder(count)
    rungs, tail, hinge, body = _survey(ends, depths)
    outermost = rungs[0]
    code, start = piled_codes(ends, rungs[[0, 1, -1]], body.median, body.step, alpha)
    beyond = np.full(len(count), np.nan)
    if start.any():
        count = count - start - opposite(start)
        depths = start + gaps.ladder(count)
        values = ends.every(np.vstack([start - 1, start + tail_depths(count), depths]))
        beyond, tail, rungs = np.where(start > 0, values[0], np.nan), values[1:5], values[5:]
        body = Body(body.median, body.far_hinge, -opposite(rungs[0]), body.step)
    fence = np.fmin(fences(tail, count, body, alpha), tail[0] / 2 + beyond / 2)

    least = _least_gap(count, alpha)
    end, depth = gaps.wide_gaps(ends, depths, rungs, body.median, least, body.step)
    skipped = depth - start[end]
    left = count[end] - skipped
    values = ends.at(end, np.vstack([depth - 1, depth + tail_depths(left)]))
    # Several values of a small sample may well be a second peak, so they need a wider gap.
    share = np.minimum(np.maximum(gaps.SHARE * count[end], 1) / skipped, 1) ** 2
    limit = fences(values[1:], left, body[end], alpha * share, values[0])
    won = _innermost(end, depth, values[0] > limit)
    end = end[won]
    fence[end], beyond[end], tail[:, end] = limit[won], values[0, won], values[1:, won]
    if len(end):
        lone = np.fmin(lone_codes(beyond), lone_codes(np.where(beyond > fence, outermost, np.nan)))
        code = np.where(np.isnan(code), lone, code)
    return Split(hinge, body, tail, fence, beyond, code)


def fences(
    tail: Floats, count: Ints, body: Body, alpha: Floats | float, judged: Floats | None = None
) -> Floats:
    """How far out the value after each `tail` may lie. `judged` is that value, if there is one."""
    last, step = tail[0], body.step.copy()
    flat = np.flatnonzero(last - tail[-1] < step / 2)
    step[flat] = _grain(last[flat], body[flat], None if judged is None else judged[flat])
    gap = reach(tail, count, step, np.broadcast_to(alpha, step.shape))
    gap = np.fmax(gap, _least_gap(count, alpha) * (last - body.median))
    return np.minimum(last + gap, np.finfo(float).max)


def _least_gap(count: Ints, alpha: Floats | float) -> Floats:
    """However sharp its edge, a column's gap must be this share of its distance from the median."""
    return np.maximum(np.log(alpha) / -2 / np.log(np.maximum(count, 2)), 0.25)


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


def _survey(ends: Ends, depths: Ints) -> tuple[Floats, Floats, Floats, Body]:
    """In one question: the values at `depths`, the tails, the hinges and the rest of the body."""
    count = ends.count
    place = places(count, (0.25,), "hinges")[:, 0] - 1
    asked = [np.floor(place), np.ceil(place), (count - 1) // 2, *tail_depths(count)[1:], *depths]
    known = len(asked)
    # A streamed column remembers these, which saves a pass when its last gap needs a second look.
    if len(count) * 2 * LONGEST <= _HEAD:
        asked += list(np.broadcast_to(np.arange(2 * LONGEST)[:, None], (2 * LONGEST, len(count))))
    values = ends.every(np.array(asked, np.int64))
    hinge, median = values[0] / 2 + values[1] / 2, values[2] / 2 - opposite(values[2]) / 2
    rungs, tail = values[6:known], values[[6, 3, 4, 5]]
    # Differences this small are the rounding of arithmetic, not of measurement.
    noise = 1e-9 * (hinge + opposite(hinge)) + 1e-14 * np.abs(median)
    step = np.full(len(count), np.inf)
    for outer, inner in (*pairwise(rungs), *pairwise(tail), (tail[-1], -opposite(tail[-1]))):
        rise = np.abs(outer - inner)
        np.minimum(step, rise, out=step, where=rise > noise)
    step = np.minimum(step, opposite(step))
    return rungs, tail, hinge, Body(median, -opposite(hinge), -opposite(rungs[0]), step)


def _innermost(end: Ints, depth: Ints, passed: np.ndarray) -> Ints:
    """The index of each end's deepest gap among those that `passed`."""
    index = np.flatnonzero(passed)
    index = index[np.argsort(-depth[index], kind="stable")]
    return index[np.unique(end[index], return_index=True)[1]]
