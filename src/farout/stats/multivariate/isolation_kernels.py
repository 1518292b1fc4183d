"""The compiled loop of `isolation`."""

import numpy as np
from numba import njit

from farout.core.arrays import Floats

_RUN = 128


@njit(cache=True, nogil=True)
def total_depth(
    values: Floats, column: np.ndarray, cut: Floats, depth: Floats, height: int
) -> Floats:
    """Each row's depth, summed over the trees.

    A run of rows takes each step together, so that no step waits for the one before. Unsigned
    indices spare the check for negative ones.
    """
    total = np.zeros(len(values))
    nodes = np.empty(_RUN, np.uint64)
    for first in range(0, len(values), _RUN):
        run = values[first : first + _RUN]
        for tree in range(len(cut)):
            columns, cuts = column[tree], cut[tree]
            for i in range(len(run)):
                nodes[i] = 2 + (run[i, columns[1]] > cuts[1])
            for _ in range(height - 1):
                for i in range(len(run)):
                    node = nodes[i]
                    nodes[i] = node + node + np.uint64(run[i, columns[node]] > cuts[node])
            for i in range(len(run)):
                total[first + i] += depth[tree, nodes[i]]
    return total
