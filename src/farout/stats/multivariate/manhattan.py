"""City-block distances to a few hundred points. The compiled form is over twice SciPy's speed."""

import numpy as np

from farout.core.arrays import Floats
from farout.core.threads import threaded
from farout.stats.compiled import pays

_RUN = 128  # rows whose distances stay in a core's cache


def kth_distance(queries: Floats, points: Floats, k: int, new: bool) -> Floats:
    """Each query's distance to its k-th nearest point, skipping itself unless it is `new`."""
    columns, measure = np.ascontiguousarray(points.T), distances
    if pays(len(queries) * points.size * 1e-9):
        from farout.stats.multivariate.neighbour_kernels import city_blocks as measure

    def run(part: Floats) -> Floats:
        found = np.empty(len(part))
        for start in range(0, len(part), _RUN):
            table = measure(part[start : start + _RUN], columns)
            table.partition(k, axis=1)
            nearer = table[:, :k]
            itself = (nearer.min(axis=1) == 0) & (not new)
            found[start : start + _RUN] = np.where(itself, table[:, k], nearer.max(axis=1))
        return found

    return np.concatenate(list(threaded(run, np.array_split(queries, len(queries) // 2048 + 1))))


def distances(queries: Floats, columns: Floats) -> Floats:
    """From each query to each point, given the points' `columns` as rows."""
    table = np.zeros((len(queries), columns.shape[1]))
    for query, column in zip(queries.T, columns, strict=True):
        table += np.abs(query[:, None] - column)
    return table
