"""The passes over many values that everything else is built from."""

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.compiled import primitive

BLOCK = 1 << 18  # values that stay in the cache between comparisons


@primitive(saving=0.8e-9)
def sieve(values: Floats, lows: Floats, highs: Floats) -> tuple[Ints, Floats]:
    """How many values lie below each closed span, and those in any span. Spans do not touch."""
    below = np.zeros(len(lows), np.int64)
    kept = [values[:0]]
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        inside = np.zeros(len(block), bool)
        for span, (low, high) in enumerate(zip(lows, highs, strict=True)):
            under = block < low
            below[span] += np.count_nonzero(under)
            inside ^= under
            inside ^= block <= high
        kept.append(block.take(np.flatnonzero(inside)))
    return below, np.concatenate(kept)


@primitive(saving=0.3e-9)
def sums(values: Floats, origin: float) -> tuple[float, float]:
    """The sum of the deviations from `origin`, and of their squares."""
    deviations = values - origin if origin else values
    return np.einsum("i->", deviations), np.einsum("i,i", deviations, deviations)


@primitive(saving=0.3e-9)
def outside(values: Floats, lows: Floats, highs: Floats, codes: Ints | None) -> Ints:
    """The places of the values beyond their group's limits, or beyond the only ones."""
    beyond = values < (lows[0] if codes is None else lows.take(codes))
    beyond |= values > (highs[0] if codes is None else highs.take(codes))
    return np.flatnonzero(beyond)
