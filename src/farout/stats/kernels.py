"""Compiled forms of primitives, each tested equal to its NumPy form. See `compiled.pays`."""

import numpy as np
from numba import njit

from farout.core.arrays import Floats, Ints

_BLOCK = 1024  # values that stay in the fastest cache between loops


@njit(cache=True, nogil=True)
def scatter(values: Floats, codes: Ints, offsets: Ints, out: Floats) -> None:
    slots = offsets.astype(np.uint64)
    for i in range(len(values)):
        group = np.uint64(codes[i])
        out[slots[group]] = values[i]
        slots[group] += np.uint64(1)


@njit(cache=True, nogil=True)
def sieve(values: Floats, lows: Floats, highs: Floats) -> tuple[Ints, Floats]:
    below, kept, size = np.zeros(len(lows), np.int64), np.empty(len(values) + 1), np.uint64(0)
    inside = np.empty(_BLOCK, np.uint8)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        inside[:] = 0
        for span in range(len(lows)):
            low, high, count = lows[span], highs[span], 0
            for i in range(len(block)):
                count += block[i] < low
                inside[i] |= np.uint8((block[i] >= low) & (block[i] <= high))
            below[span] += count
        for i in range(len(block)):  # always writing is faster than a branch that is hard to guess
            kept[size] = block[i]
            size += np.uint64(inside[i])
    return below, kept[:size].copy()


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def sums(values: Floats, origin: float) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(values)):
        deviation = values[i] - origin
        total += deviation
        squares += deviation * deviation
    return total, squares


@njit(cache=True, nogil=True)
def outside(values: Floats, lows: Floats, highs: Floats, codes: Ints | None) -> Ints:
    places, size = np.empty(len(values) + 1, np.int64), np.uint64(0)
    beyond = np.zeros(_BLOCK, np.uint8)
    words, low, high = beyond.view(np.uint64), lows[0], highs[0]
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        beyond[len(block) :] = 0
        for i in range(len(block)):
            if codes is not None:
                group = np.uint64(codes[np.uint64(start + i)])
                low, high = lows[group], highs[group]
            beyond[i] = (block[i] < low) | (block[i] > high)
        for word in range(len(words)):
            if words[word]:
                for i in range(8 * word, 8 * word + 8):
                    places[size] = start + i
                    size += np.uint64(beyond[i])
    return places[:size].copy()
