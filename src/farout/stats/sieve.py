"""One pass of exact selection: count the values below some brackets, and keep those inside."""

import numpy as np

from farout.core.arrays import Floats, Ints

BLOCK = 1 << 17  # values that stay in a core's cache between comparisons


def sieve(values: Floats, lows: Floats, highs: Floats) -> tuple[Ints, Floats]:
    """How many values lie below each closed span, and those in any span, in no order."""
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
