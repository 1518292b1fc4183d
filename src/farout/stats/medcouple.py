"""The medcouple of Brys, Hubert and Struyf (2004), exactly, in O(n log n) time and O(n) memory.

It is the median of (u - d) / (u + d) over all pairs of a distance u above the median and a distance
d below it. That rises with u / d, so bisection on the ratio can count the pairs below any value
without forming them. statsmodels forms all n² / 4.
"""

import numpy as np

from farout.core.arrays import Floats


def medcouple(ordered: Floats) -> float:
    """The skewness, from -1 to 1, of values in ascending order.

    >>> medcouple(np.array([1.0, 2, 3, 5, 10]))
    0.3333333333333333
    """
    n = len(ordered)
    if not n:
        return np.nan
    distance = ordered - (ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2)
    up, down = distance[distance > 0], -distance[distance < 0][::-1]
    ties = n - len(up) - len(down)
    # Pairs with the median itself: the paper gives them -1, 0 or 1.
    lowest = ties * len(down) + ties * (ties - 1) // 2
    pairs = (len(up) + ties) * (len(down) + ties)
    middle = np.array([(pairs - 1) // 2, pairs // 2]) - lowest
    proper = len(up) * len(down)

    def kernel(ranks: np.ndarray) -> Floats:
        found = np.where(ranks < 0, -1.0, 1.0)
        if (inside := (ranks >= 0) & (ranks < proper)).any():
            found[inside] = _ranked(up, down, ranks[inside])
        return found

    if not ties:
        return float(kernel(middle).mean())
    # The `ties` zeros take their place among the other pairs.
    before, after = kernel(np.concatenate([middle - ties, middle])).reshape(2, 2)
    return float(np.clip(0, before, after).mean())


def _ranked(up: Floats, down: Floats, ranks: np.ndarray) -> Floats:
    """The kernel's values at a few ranks that lie close together."""
    if len(up) * len(down) <= 1 << 12:
        return np.sort((up[:, None] - down) / (up[:, None] + down), axis=None)[ranks]
    (up, up_weight), (down, down_weight) = _distinct(up), _distinct(down)
    farther = np.append(np.cumsum(down_weight[::-1])[::-1], 0)

    def cut(log_ratio: float) -> tuple[np.ndarray, int]:
        """For each u, the first d that makes the ratio smaller; and how many pairs do."""
        first = np.searchsorted(logs[1], logs[0] - log_ratio, "right")
        return first, int(up_weight @ farther[first])

    logs = np.log(up), np.log(down)
    found: dict[int, float] = {}
    for rank in ranks.tolist():
        if rank in found:
            continue
        low, high = logs[0][0] - logs[1][-1] - 1, logs[0][-1] - logs[1][0] + 1
        (stop, passed), (start, _) = cut(low), cut(high)
        while (stop - start).sum() > len(up) + len(down) and low < (low + high) / 2 < high:
            first, count = cut(middle := (low + high) / 2)
            if count <= rank:
                low, stop, passed = middle, first, count
            else:
                high, start = middle, first
        row = np.repeat(np.arange(len(up)), stop - start)
        place = np.arange(len(row)) + (stop - np.cumsum(stop - start))[row]
        values = (up[row] - down[place]) / (up[row] + down[place])
        order = np.argsort(values)
        reached = passed + np.cumsum((up_weight[row] * down_weight[place])[order])
        for near in ranks[(ranks >= passed) & (ranks < reached[-1])].tolist():
            found[near] = values[order[np.searchsorted(reached, near, "right")]]
    return np.array([found[rank] for rank in ranks.tolist()])


def _distinct(ordered: Floats) -> tuple[Floats, np.ndarray]:
    starts = np.flatnonzero(np.diff(ordered, prepend=0))
    return ordered[starts], np.diff(starts, append=len(ordered))
