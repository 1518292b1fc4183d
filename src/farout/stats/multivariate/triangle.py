"""Least squares through the triangle R of a QR factorisation, which merges across blocks.

A matrix is held with one row for each variable, so that each variable is contiguous.

Demmel, Grigori, Hoemmen and Langou, "Communication-optimal parallel and sequential QR and LU
factorizations" (2012).
"""

from typing import Any

import numpy as np

from farout.core.arrays import Floats

ROUNDING = 4e-15
"""The typical relative error of a number that was saved with 15 digits."""
_TILE = 6000  # cells: fits the fastest cache, and BLAS starts no threads for it


def precision(variables: int, count: int) -> type[np.floating[Any]]:
    """Extended precision where it costs under a millisecond. It is worth three digits."""
    return np.longdouble if variables**2 * count <= 100_000 else np.float64


def as_typed(values: Floats) -> Floats:
    """The decimals that each column spells, in extended precision, if 15 digits hold them all."""
    with np.errstate(all="ignore"):
        places = 14 - np.floor(np.log10(np.abs(values).max(axis=0)))
    scale = np.longdouble(10) ** np.where(np.abs(places) < 25, places, 0)
    decimals = np.rint(values * scale) / scale
    return np.where((decimals.astype(float) == values).all(axis=0), decimals, values)


def triangle(matrix: Floats) -> Floats:
    """The square R with R'R = matrix matrix'. Leading axes of doubles are a batch."""
    *batch, variables, count = matrix.shape
    if matrix.dtype != np.float64:
        return _gram_schmidt(matrix)
    tile = max(_TILE // variables, 8 * variables)
    if count < variables:
        padding = np.zeros((*batch, variables, variables - count))
        matrix = np.concatenate([matrix, padding], axis=-1)
    elif count >= 2 * tile:
        whole = count - count % tile
        tiles = matrix[..., :whole].reshape(*batch, variables, -1, tile)
        stacked = triangle(np.moveaxis(tiles, -2, -3)).reshape(*batch, -1, variables)
        return triangle(np.concatenate([stacked.mT, matrix[..., whole:]], axis=-1))
    return np.asarray(np.linalg.qr(matrix.mT, "r"))


def _gram_schmidt(matrix: Floats) -> Floats:
    """LAPACK has no extended precision. The modified process gives as good an R (Björck, 1967)."""
    rest = matrix.copy()
    factor = np.zeros((len(rest), len(rest)), rest.dtype)
    for i, variable in enumerate(rest):
        if length := np.hypot.reduce(variable):
            direction = variable / length
            factor[i, i:] = rest[i:] @ direction
            rest[i + 1 :] -= factor[i, i + 1 :, None] * direction
    return factor


def joined(*factors: Floats) -> Floats:
    """The triangle of all the rows behind these triangles, or behind some of their columns."""
    matrix = np.concatenate(factors).T
    return triangle(matrix.astype(precision(*matrix.shape)))


def inverted(factor: Floats) -> Floats:
    """The inverse of a triangle, in its own precision."""
    inverse = np.eye(len(factor), dtype=factor.dtype)
    for i in reversed(range(len(factor))):
        inverse[i] = (inverse[i] - factor[i, i + 1 :] @ inverse[i + 1 :]) / factor[i, i]
    return inverse


def independent(factor: Floats, sizes: Floats) -> list[int]:
    """The variables that those before them do not determine, as far as rounding lets one tell.

    The first is the constant. `sizes` are the variables' norms before they were centred.
    """
    spreads = np.hypot.reduce(factor[1:], axis=0, initial=0)
    # Below the triangle rides each variable's rounding error, which it passes to those it explains.
    rest = np.concatenate([factor, np.diag(ROUNDING * sizes + 1e-13 * spreads)]).astype(float)
    top, kept = len(factor), []
    for i, variable in enumerate(rest.T):
        length = np.hypot.reduce(variable[:top])
        if length > np.hypot.reduce(variable[top:]):
            kept.append(i)
            direction = variable / length
            rest[:, i + 1 :] -= np.outer(direction, direction[:top] @ rest[:top, i + 1 :])
    return kept
