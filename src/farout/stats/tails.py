"""How far beyond its last value a tail can plausibly reach.

The tail is a generalised Pareto of unknown scale and shape (Pickands, 1975). With the right shape
it can be stretched into an exponential one, whose rises between ranks are independent multiples
of one scale (Rényi, 1953). So four values at set depths tell how likely each shape is, and what
chance a further gap has under it.
"""

import numpy as np

from farout.core.arrays import Floats, Ints

LONGEST = 300
"""The most values that count as the tail."""

# From a normal's tail through the exponential's (0, nudged off the pole) to past the Cauchy's (1).
_SHAPES = np.array([-0.15, 0.001, 0.2, 0.45, 0.75, 1.2])[:, None]
_PRIOR = -np.abs(_SHAPES)
_BLOCK = 1 << 12  # tails whose temporaries stay in a core's cache

# For each length of tail: four depths, crowded toward the end, where the shape shows.
_LENGTHS = np.arange(LONGEST + 1)
_DEPTHS = np.minimum(
    np.maximum(np.outer([0, 0.08, 0.4, 1], _LENGTHS).round().astype(int), np.arange(4)[:, None]),
    _LENGTHS,
)
# The mean and variance of a unit exponential's rise between those depths.
_MEAN, _VARIANCE = (
    np.diff(np.r_[0, np.cumsum(1.0 / _LENGTHS[1:] ** power)][_DEPTHS], axis=0) for power in (1, 2)
)
_NOISE = np.divide(_VARIANCE, _MEAN**2, out=np.full(_MEAN.shape, np.inf), where=_MEAN > 0)


def tail_length(count: Ints) -> Ints:
    """How many of `count` values make the tail: nearly all of a few, and a sliver of many."""
    count = np.maximum(count, 1)
    length = np.minimum(np.maximum(0.6 * count, 6), np.minimum(7 * np.sqrt(count), LONGEST))
    return np.minimum(np.rint(length).astype(np.int64), count - 1)


def tail_depths(count: Ints) -> Ints:
    """The (4, tails) depths whose values describe each tail; the first is 0."""
    return _DEPTHS.take(tail_length(count), axis=1)


def reach(tail: Floats, count: Ints, step: Floats, alpha: Floats) -> Floats:
    """The widest gap after each `tail`'s first value that some likely shape explains.

    `step` is the resolution of the data. An exponential tail leaves a wider gap less than `alpha`
    of the time.
    """
    result = np.empty(len(count))
    for start in range(0, len(count), _BLOCK):
        part = np.s_[start : start + _BLOCK]
        rises = _rises(tail[:, part], tail_length(count[part]), step[part])
        result[part] = step[part] * (1 + _widest(*rises, alpha[part]))
    return result


def _rises(tail: Floats, length: Ints, step: Floats) -> tuple[Floats, Floats, Floats]:
    """Each rise in steps, an exponential's in its place, and how many values' evidence it is."""
    rises = (tail[:-1] - tail[1:]) / step
    mean, noise = _MEAN.take(length, axis=1), _NOISE.take(length, axis=1)
    # Ties at the inner end are a floor, such as the zeros of rainfall, and no part of the tail.
    tied = rises < 0.5
    floor = np.logical_and.accumulate(tied[::-1])[::-1] & ~tied.all(axis=0)
    unused = floor | (mean == 0)
    # The rise that meets the floor does so at an unknown depth, and may rest on one value.
    noise[:-1] = np.maximum(noise[:-1], floor[1:])
    rises = np.maximum(rises, 0.5)
    weights = 1 / (noise + 1 / (6 * rises**2))  # rounding both ends adds a variance of 2/12
    return rises * ~unused, mean * ~unused, weights * ~unused


def _widest(rises: Floats, mean: Floats, weights: Floats, alpha: Floats) -> Floats:
    span, evidence = rises.sum(axis=0), weights.sum(axis=0)
    top = _SHAPES * mean.sum(axis=0)
    bend = np.expm1(top)
    middle, inner = (np.log1p(bend * (rises[first:].sum(axis=0) / span)) for first in (1, 2))
    # A shape is likely if it stretches the three rises into equal multiples of an exponential's.
    total, fit = np.zeros_like(top), _PRIOR
    stretched = (top - middle, middle - inner, inner)
    for rise, usual, weight in zip(stretched, mean, weights, strict=True):
        scale = np.abs(rise) / np.maximum(usual, 1e-9) + 1e-300
        total += weight * scale
        fit = fit + weight * np.log(scale)
    fit -= evidence * np.log(total)
    fit -= fit.max(axis=0)
    # Doubt about the shape is itself a margin, so the less evidence, the higher the level can be.
    level = alpha * (0.015 + 2.5 / (evidence + 1))
    odds = fit - np.log(level * np.exp(fit).sum(axis=0))
    # Under one shape, a stretched gap g has the chance (1 + g / total) ** -evidence.
    gap = total * np.expm1(np.maximum(odds, 0) / evidence) * np.sign(_SHAPES)
    return span * (np.expm1(np.minimum(gap, 50)) * (1 + 1 / bend)).max(axis=0)
