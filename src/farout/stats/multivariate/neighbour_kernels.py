"""The compiled loops of `neighbours` and `manhattan`. Inner loops run over points, as vectors."""

import numpy as np
from numba import njit

from farout.core.arrays import Floats, Ints
from farout.stats.multivariate.neighbours import LEAF

_SLACK = 1 - 1e-12  # rounding must not prune a box whose nearest point is a tie


@njit(cache=True, nogil=True)
def home_leaves(queries: Floats, right: Ints, column: Ints, cut: Floats) -> Ints:
    """The node of the leaf that each query falls in."""
    homes = np.empty(len(queries), np.int64)
    for i in range(len(queries)):
        node = 0
        while right[node]:
            node = node + 1 if queries[i, column[node]] < cut[node] else right[node]
        homes[i] = node
    return homes


@njit(cache=True, nogil=True, fastmath={"contract"})
def search(
    queries: Floats,
    k: int,
    right: Ints,
    column: Ints,
    cut: Floats,
    low: Floats,
    high: Floats,
    leaves: Floats,
    members: Ints,
) -> tuple[Floats, Ints]:
    """The `k` nearest to each query. Runs of nearby queries walk the tree together."""
    best = np.full((len(queries), k), np.inf)
    index = np.zeros((len(queries), k), np.int64)
    bounds, squares, worst = np.empty(LEAF), np.empty(LEAF), np.empty(LEAF)
    run = np.zeros((queries.shape[1], LEAF))
    stack = np.empty(64, np.int64)
    for first in range(0, len(queries), LEAF):
        count = min(LEAF, len(queries) - first)
        worst[:] = -1
        for i in range(count):
            worst[i] = np.inf
            for j in range(len(run)):
                run[j, i] = queries[first + i, j]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _reaches_box(run, low, high, node, worst, bounds):
                continue
            if right[node]:
                leftwards = 0
                for i in range(count):
                    leftwards += run[column[node], i] < cut[node]
                near = node + 1 if 2 * leftwards > count else right[node]
                stack[depth], stack[depth + 1] = node + 1 + right[node] - near, near
                depth += 2
                continue
            leaf = column[node]
            for i in range(count):
                q = first + i
                if bounds[i] <= worst[i] and _scan(queries, q, leaves, leaf, worst[i], squares):
                    for m in range(LEAF):
                        if squares[m] <= worst[i]:
                            _insert(best, index, q, squares[m], members[leaf, m])
                            worst[i] = best[q, k - 1]
    return np.sqrt(best), index


@njit(inline="always")
def _reaches_box(
    run: Floats, low: Floats, high: Floats, node: int, worst: Floats, bounds: Floats
) -> int:
    """Put each query's squared distance from the box in `bounds`; count those within `worst`."""
    for i in range(LEAF):
        bounds[i] = 0
    for j in range(len(run)):
        below, above = low[node, j], high[node, j]
        for i in range(LEAF):
            gap = run[j, i] - min(max(run[j, i], below), above)
            bounds[i] += gap * gap
    within = 0
    for i in range(LEAF):
        bounds[i] *= _SLACK
        within += bounds[i] <= worst[i]
    return within


@njit(inline="always")
def _scan(queries: Floats, q: int, leaves: Floats, leaf: int, worst: float, squares: Floats) -> int:
    """Put the squared distances to a leaf's points in `squares`; count those within `worst`."""
    width = leaves.shape[1]
    for m in range(LEAF):
        squares[m] = 0
    for j in range(0, width - 3, 4):  # four columns a pass spare most loads and stores of the sums
        x0, x1, x2, x3 = queries[q, j], queries[q, j + 1], queries[q, j + 2], queries[q, j + 3]
        for m in range(LEAF):
            a, b = leaves[leaf, j, m] - x0, leaves[leaf, j + 1, m] - x1
            c, d = leaves[leaf, j + 2, m] - x2, leaves[leaf, j + 3, m] - x3
            squares[m] = squares[m] + a * a + b * b + c * c + d * d
    for j in range(width - width % 4, width):
        x0 = queries[q, j]
        for m in range(LEAF):
            a = leaves[leaf, j, m] - x0
            squares[m] += a * a
    within = 0
    for m in range(LEAF):
        within += squares[m] <= worst
    return within


@njit(inline="always")
def _insert(best: Floats, index: Ints, q: int, square: float, member: int) -> None:
    """Keep a query's list in order of distance, then of index."""
    place = best.shape[1] - 1
    if square == best[q, place] and member > index[q, place]:
        return
    while place and (
        square < best[q, place - 1]
        or (square == best[q, place - 1] and member < index[q, place - 1])
    ):
        best[q, place], index[q, place] = best[q, place - 1], index[q, place - 1]
        place -= 1
    best[q, place], index[q, place] = square, member


@njit(cache=True, nogil=True)
def city_blocks(queries: Floats, columns: Floats) -> Floats:
    """The compiled form of `manhattan.distances`."""
    table = np.zeros((len(queries), columns.shape[1]))
    for q in range(len(queries)):
        for j in range(len(columns)):
            x = queries[q, j]
            for m in range(columns.shape[1]):
                table[q, m] += abs(x - columns[j, m])
    return table
