"""Compiled order statistics and moments of a sliding window.

SciPy's median filter gives no distances from the median, and takes neither blanks nor groups.
"""

import numpy as np
from numba import njit

from farout.core.arrays import Floats, Ints


@njit(cache=True, nogil=True, inline="always")
def _place(window: Floats, size: int, value: float) -> np.uint64:
    """How many of the first `size` sorted values are smaller, without a branch to mispredict."""
    base, length = np.uint64(0), np.uint64(size)
    while length > np.uint64(128):
        half = length >> np.uint64(1)
        base += half * np.uint64(window[base + half - np.uint64(1)] < value)
        length -= half
    smaller = np.uint64(0)
    for i in range(length):
        smaller += np.uint64(window[base + np.uint64(i)] < value)
    return base + smaller


@njit(cache=True, nogil=True, inline="always")
def _swap(window: Floats, hole: np.uint64, place: np.uint64, value: float) -> None:
    """Insert a value that belongs before `place`, closing up the `hole`."""
    one = np.uint64(1)
    if place > hole:
        for i in range(hole, place - one):
            window[np.uint64(i)] = window[np.uint64(i) + one]
        window[place - one] = value
    else:
        for i in range(hole - place):
            window[hole - np.uint64(i)] = window[hole - np.uint64(i) - one]
        window[place] = value


@njit(cache=True, nogil=True, inline="always")
def _distance(window: Floats, size: int, centre: float, rank: int, first: int) -> tuple[float, int]:
    """The distance of this rank. The nearest values are a run, which moves little from `first`."""
    first = max(min(first, size - rank - 1), 0)
    while first > 0 and centre - window[first - 1] <= window[first + rank] - centre:
        first -= 1
    while first + rank + 1 < size and centre - window[first] >= window[first + rank + 1] - centre:
        first += 1
    return max(centre - window[first], window[first + rank] - centre), first


@njit(cache=True, nogil=True)
def sliding_order(
    values: Floats, starts: Ints, ends: Ints, centre: Floats | None, ranks: Ints
) -> Floats:
    found = np.empty(ranks.shape)
    window = np.empty((ends - starts).max() + 1)
    runs = np.zeros(ranks.shape[1], np.int64)
    size = left = right = 0
    for entry in range(len(starts)):
        if starts[entry] >= right:
            size, left, right = 0, starts[entry], starts[entry]
        while left < starts[entry] or right < ends[entry]:
            old = new = np.nan
            if left < starts[entry]:
                old, left = values[left], left + 1
            if right < ends[entry]:
                new, right = values[right], right + 1
            hole = np.uint64(size) if np.isnan(old) else _place(window, size, old)
            if not np.isnan(new):
                _swap(window, hole, _place(window, size, new), new)
                size += np.isnan(old)
            elif not np.isnan(old):
                _swap(window, hole, np.uint64(size), np.nan)
                size -= 1
        for j in range(ranks.shape[1]):
            rank = max(min(ranks[entry, j], size - 1), 0)
            if not size:
                found[entry, j] = np.nan
            elif j and ranks[entry, j] == ranks[entry, j - 1]:
                found[entry, j] = found[entry, j - 1]
            elif centre is None:
                found[entry, j] = window[rank]
            else:
                found[entry, j], runs[j] = _distance(window, size, centre[entry], rank, runs[j])
    return found


@njit(cache=True, nogil=True)
def sliding_moments(
    values: Floats, starts: Ints, ends: Ints, centre: Floats | None
) -> tuple[Floats, Floats]:
    """Running sums about a value of the window, begun afresh whenever they have lost digits."""
    mean, root = np.full(len(starts), np.nan), np.full(len(starts), np.nan)
    left = right = size = 0
    origin = total = squares = churn = 0.0
    for entry in range(len(starts)):
        fresh = starts[entry] >= right
        if centre is not None:
            fresh = fresh or centre[entry] != centre[entry - 1]
        while True:
            if fresh:
                left = right = starts[entry]
                size, origin, total, squares, churn = 0, np.nan, 0.0, 0.0, 0.0
            for first, last, sign in ((right, ends[entry], 1), (left, starts[entry], -1)):
                for i in range(first, last):
                    x = values[i] if centre is None else abs(values[i] - centre[entry])
                    if np.isnan(x):
                        continue
                    origin = x if np.isnan(origin) else origin
                    size += sign
                    total += sign * (x - origin)
                    squares += sign * (x - origin) ** 2
                    churn += (x - origin) ** 2
            left, right = starts[entry], ends[entry]
            spread = squares - total * total / max(size, 1)
            if fresh or spread >= 1e-3 * churn:
                break
            fresh = True
        if size:
            mean[entry], root[entry] = origin + total / size, np.sqrt(max(spread, 0))
    return mean, root
