"""Compiled order statistics and moments of a sliding window.

SciPy's median filter gives no distances from the median, and takes neither blanks nor groups.
"""

import numpy as np
from numba import njit

from farout.core.arrays import Floats, Ints

_NARROW = 640  # up to this width, rewriting a whole window in vector registers beats searching it
_ONE = np.uint64(1)


@njit(cache=True, nogil=True, inline="always")
def _rewrite(window: Floats, spare: Floats, old: float, new: float) -> None:
    """Write to `spare` the sorted `window` with `new` in place of `old`, without a branch."""
    for i in range(_ONE, np.uint64(len(window) - 1)):
        left, here, right = window[i - _ONE], window[i], window[i + _ONE]
        before, after = left if left < old else here, here if here < old else right
        before = before if before > new else new
        spare[i] = before if before < after else after


@njit(cache=True, nogil=True, inline="always")
def _shift(window: Floats, old: float, new: float) -> None:
    """The same in place, moving only the values between the two."""
    hole = place = np.uint64(0)
    length = np.uint64(len(window))
    while length > _ONE:  # the last of the values below each
        half = length >> _ONE
        hole += half * np.uint64(window[hole + half] < old)
        place += half * np.uint64(window[place + half] < new)
        length -= half
    if place > hole:
        moved = window[hole + _ONE : place + _ONE]
        for i in range(len(moved) - 1):
            moved[i] = moved[i + 1]
        window[place] = new
    else:
        for i in range(hole - place):
            window[hole - np.uint64(i) + _ONE] = window[hole - np.uint64(i)]
        window[place + _ONE] = new


@njit(cache=True, nogil=True, inline="always")
def _distance(window: Floats, size: int, centre: float, rank: int, first: int) -> tuple[float, int]:
    """The distance of this rank. The nearest values are a run, which moves little from `first`."""
    first, span = max(min(first, size - rank), 1), np.uint64(rank)
    while True:
        at = np.uint64(first)
        lower, upper = centre - window[at], window[at + span] - centre
        step = (window[at + span + _ONE] - centre < lower) - (centre - window[at - _ONE] < upper)
        if not step:
            return max(lower, upper), first
        first += step


def sliding_order(values: Floats, starts: Ints, ends: Ints, ranks: Ints | None) -> Floats:
    """The values at each window's `ranks` or, without any, its median and the MAD about that."""
    found = np.full((len(starts), 2 if ranks is None else ranks.shape[1]), np.nan)
    # The values in order from place 1. Infinities stand before them, and in every empty place.
    window = np.full(((ends - starts).max() + 15) // 16 * 16 + 2, np.inf)
    window[0] = -np.inf
    _slide(values, starts, ends, ranks, window, window.copy(), found)
    return found


# It allocates nothing, and counting references to its arrays would take most of its time.
@njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
def _slide(
    values: Floats,
    starts: Ints,
    ends: Ints,
    ranks: Ints | None,
    window: Floats,
    spare: Floats,
    found: Floats,
) -> None:
    size = left = right = run = 0
    for entry in range(len(starts)):
        while left < starts[entry] or right < ends[entry]:
            old = new = np.inf
            if left < min(starts[entry], right):
                old, left = values[left], left + 1
            if right < ends[entry] or left == right < starts[entry]:
                new, right = values[right], right + 1
            old, new = np.inf if np.isnan(old) else old, np.inf if np.isnan(new) else new
            size += (new < np.inf) - (old < np.inf)
            if len(window) > _NARROW:
                _shift(window, old, new)
            else:
                _rewrite(window, spare, old, new)
                window, spare = spare, window
        if size and ranks is not None:
            for j in range(ranks.shape[1]):
                found[entry, j] = window[max(min(ranks[entry, j], size - 1), 0) + 1]
        elif size:
            lower, upper = window[(size + 1) // 2], window[size // 2 + 1]
            found[entry, 0] = median = lower + 0.5 * (upper - lower)
            lower, run = _distance(window, size, median, (size - 1) // 2, run)
            upper = lower if size % 2 else _distance(window, size, median, size // 2, run)[0]
            found[entry, 1] = lower + 0.5 * (upper - lower)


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
