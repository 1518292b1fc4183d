"""Matrix products for work that is already on the thread pool.

BLAS starts threads of its own for a large product, and they fight the pool's for the cores. So a
long, thin product is taken in tiles that BLAS keeps on one thread.
"""

import numpy as np

from farout.core.arrays import Floats

_SERIAL = 250_000  # multiplications


def _tiles(length: int, width: int) -> list[slice]:
    step = _SERIAL // width if width < _SERIAL // 200 else max(length, 1)
    return [slice(at, at + step) for at in range(0, max(length, 1), step)]


def mapped(weights: Floats, matrix: Floats) -> Floats:
    """`weights @ matrix`, for a long matrix."""
    result = np.empty((*weights.shape[:-1], matrix.shape[-1]))
    for tile in _tiles(matrix.shape[-1], weights.shape[-2] * weights.shape[-1]):
        np.matmul(weights, matrix[:, tile], out=result[..., tile])
    return result


def crossed(left: Floats, right: Floats) -> Floats:
    """`left @ right.mT`, for two long matrices."""
    tiles = _tiles(left.shape[-1], left.shape[-2] * right.shape[-2])
    return np.sum([left[..., tile] @ right[..., tile].mT for tile in tiles], axis=0)
