"""How far beyond its last value a tail can plausibly reach.

The tail is a generalised Pareto of unknown scale and shape (Pickands, 1975). With the right shape
it can be stretched into an exponential one, whose rises between ranks are independent multiples
of one scale (Rényi, 1953). So four values at set depths tell how likely each shape is, and what
chance a further gap has under it.
"""

import numpy as np

from farout.core.arrays import Bools, Floats, Ints

USUAL = 0.05
"""The alpha at which the rule is calibrated."""

LONGEST = 400
"""The most values that count as the tail."""

# From a normal's tail through the exponential's (0, nudged off the pole) to past the Cauchy's (1).
_SHAPES = np.array([-0.13, 0.001, 0.15, 0.33, 0.6, 1.1])[:, None]
_PRIOR = -np.abs(_SHAPES)
_BLOCK = 1 << 12  # tails whose temporaries stay in a core's cache

# For each length of tail: four depths, crowded toward the end, where the shape shows.
_LENGTHS = np.arange(LONGEST + 1)
_DEPTHS = np.minimum(
    np.maximum(np.outer([0, 0.05, 0.3, 1], _LENGTHS).round().astype(int), np.arange(4)[:, None]),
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
    length = np.minimum(np.maximum(0.6 * count, 6), np.minimum(10 * np.sqrt(count), LONGEST))
    # The far extreme may be wild too, so it is left out if it can be spared.
    return np.minimum(np.rint(length).astype(np.int64), count - 1 - (count > 4))


def tail_depths(count: Ints) -> Ints:
    """The (4, tails) depths whose values describe each tail; the first is 0."""
    return _DEPTHS.take(tail_length(count), axis=1)


def damped(alpha: Floats | float) -> Floats:
    """The alpha to work with. Above the usual one, false alarms would grow faster than alpha."""
    return np.minimum(alpha, USUAL * (alpha / USUAL) ** 0.6)


def reach(tail: Floats, count: Ints, step: Floats, alpha: Floats, tests: Floats) -> Floats:
    """The widest gap after each `tail`'s first value that some likely shape explains.

    `step` is the resolution of the data. An exponential tail leaves a wider gap less than `alpha`
    of the time, over that many `tests`.
    """
    result = np.empty(len(count))
    for start in range(0, len(count), _BLOCK):
        part = np.s_[start : start + _BLOCK]
        length = tail_length(count[part])
        rises, mean, weights, floored = _rises(tail[:, part], length, step[part])
        evidence = weights.sum(axis=0)
        likelihood, total, bend = _fit_shapes(rises, mean, weights)
        level = USUAL * _leniency(evidence, length / count[part]) / np.where(floored, 3, 1)
        # A stricter alpha would hand the verdict to heavy shapes that the data barely allows.
        # Each of the `tests` counts in full.
        trust = np.where(_SHAPES > 0.25, np.minimum(4 * np.exp(likelihood), 1), 1)
        strictness = trust * np.log(USUAL / alpha[part]) + np.log(tests[part])
        # Under one shape, a stretched gap g has the chance (1 + g / total) ** -evidence.
        odds = np.maximum(likelihood - np.log(level) + strictness, 0)
        stretched = total * np.expm1(odds / evidence) * np.sign(_SHAPES)
        gap = np.expm1(np.minimum(stretched, 50)) * (1 + 1 / bend)
        result[part] = step[part] * (1 + rises.sum(axis=0) * gap.max(axis=0))
    return result


def _leniency(evidence: Floats, share: Floats) -> Floats:
    """The share of alpha that a gap's chance must fall under, set by `benchmarks.quiet`.

    With little `evidence`, doubt about the shape is margin enough, until a value or two is all
    there is. With much, the danger is a tail that is heavier at its end than further in, which
    fades as the tail becomes a small `share` of the column.
    """
    doubt = np.minimum(0.12 * evidence, 1 / (0.86 * evidence**0.635 + (evidence / 35) ** 3))
    return np.maximum(doubt, np.minimum(0.0048 / share, 0.05))


def _rises(tail: Floats, length: Ints, step: Floats) -> tuple[Floats, Floats, Floats, Bools]:
    """Each rise in steps, an exponential's in its place, and how many values' evidence it is.

    Also whether the tail runs into a floor, which leaves its true length in doubt.
    """
    rises = (tail[:-1] - tail[1:]) / step
    mean, noise = _MEAN.take(length, axis=1), _NOISE.take(length, axis=1)
    # Ties at the inner end are a floor, such as the zeros of rainfall, and no part of the tail.
    tied = rises < 0.5
    floor = np.logical_and.accumulate(tied[::-1])[::-1] & ~tied.all(axis=0)
    unused = floor | (mean == 0)
    # The rise that meets the floor does so at an unknown depth, and may rest on one value.
    noise[:-1] = np.maximum(noise[:-1], floor[1:])
    mean[:-1] = np.where(floor[1:], np.minimum(mean[:-1], 1), mean[:-1])
    rises = np.maximum(rises, 0.5)
    weights = 1 / (noise + 1 / (6 * rises**2))  # rounding both ends adds a variance of 2/12
    return rises * ~unused, mean * ~unused, weights * ~unused, floor[-1] & (length > 2)


def _fit_shapes(rises: Floats, mean: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each shape: its log chance given the rises, their stretched total, and its `bend`.

    A value a share e of the way up the tail is stretched to log(1 + bend × e). The shape is likely
    if that makes the three rises equal multiples of an exponential's.
    """
    span = rises.sum(axis=0)
    top = _SHAPES * mean.sum(axis=0)
    bend = np.expm1(top)
    middle, inner = (np.log1p(bend * (rises[first:].sum(axis=0) / span)) for first in (1, 2))
    total, fit = np.zeros_like(top), _PRIOR
    stretched = (top - middle, middle - inner, inner)
    for rise, usual, weight in zip(stretched, mean, weights, strict=True):
        scale = np.abs(rise) / np.maximum(usual, 1e-9) + 1e-300
        total += weight * scale
        fit = fit + weight * np.log(scale)
    fit -= weights.sum(axis=0) * np.log(total)
    fit -= fit.max(axis=0)
    return fit - np.log(np.exp(fit).sum(axis=0)), total, bend
