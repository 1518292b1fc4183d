"""Compiled forms of primitives, each tested equal to its NumPy form. See `compiled.pays`."""

from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

from farout.core.arrays import Floats, Ints

trailing_zeros: Any = numbers.trailing_zeros  # its stub is that of the code generator

# Testing 64 values into the bits of a word runs in vector registers, with no branch for each.
_WORD, _ONE = np.uint64(64), np.uint64(1)
_GATHER = np.uint64(0x0102040810204080)  # moves the low bits of eight bytes into the top byte
_BLOCK = 2048  # values that stay in the fastest cache from one span to the next


@njit(cache=True, nogil=True)
def scatter(values: Floats, codes: Ints, offsets: Ints, out: Floats) -> None:
    slots = offsets.astype(np.uint64)
    for i in range(len(values)):
        group = np.uint64(codes[i])
        out[slots[group]] = values[i]
        slots[group] += np.uint64(1)


@njit(cache=True, nogil=True)
def sieve(values: Floats, lows: Floats, highs: Floats) -> tuple[Ints, Floats]:
    below, kept, size = np.zeros(len(lows), np.int64), np.empty(len(values)), np.uint64(0)
    inside = np.empty(_BLOCK, np.uint8)
    words = inside.view(np.uint64)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        inside[:] = 0
        for span in range(len(lows)):
            low, high, count = lows[span], highs[span], 0
            for i in range(len(block)):
                count += block[i] < low
                inside[i] |= np.uint8((block[i] >= low) & (block[i] <= high))
            below[span] += count
        for first in range(0, _BLOCK, 64):
            bits = np.uint64(0)
            for i in range(8):
                bits |= (words[first // 8 + i] * _GATHER) >> np.uint64(56) << np.uint64(8 * i)
            while bits:
                kept[size] = block[np.uint64(first) + trailing_zeros(bits)]
                size, bits = size + _ONE, bits & (bits - _ONE)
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
    places, size, low, high = np.empty(len(values), np.int64), np.uint64(0), lows[0], highs[0]
    for start in range(np.uint64(0), np.uint64(len(values)), _WORD):
        beyond = np.uint64(0)
        for i in range(min(_WORD, np.uint64(len(values)) - start)):
            if codes is not None:
                group = np.uint64(codes[start + i])
                low, high = lows[group], highs[group]
            beyond |= np.uint64((values[start + i] < low) | (values[start + i] > high)) << i
        while beyond:
            places[size] = start + trailing_zeros(beyond)
            size, beyond = size + _ONE, beyond & (beyond - _ONE)
    return places[:size].copy()
