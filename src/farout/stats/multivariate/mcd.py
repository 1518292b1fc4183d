"""The minimum covariance determinant: the half of the rows that lies closest together.

All the starts take their concentration steps at once, which measures more than twenty times as
fast as scikit-learn's `MinCovDet`.

Rousseeuw and Van Driessen, "A Fast Algorithm for the Minimum Covariance Determinant Estimator"
(1999).
"""

import numpy as np
from scipy.special import betaincinv, chdtr, chdtri

from farout.core.arrays import Bools, Floats, Ints
from farout.stats.multivariate.ellipse import FLAT, Ellipse, moments

_TRIM = 0.005
_WORK = 6e6  # rows × columns² × starts
_SETTLED = 1e-4  # a fall in the log determinant that is not worth another step


def half(count: int, width: int) -> int:
    """The subset size that withstands the most outliers."""
    return (count + width + 1) // 2


def tightest_half(points: Floats, rng: np.random.Generator) -> Bools:
    """Which rows have the covariance of least determinant, as far as FastMCD finds."""
    count, width = points.shape
    shuffled = points[rng.choice(count, min(count, max(1500, 20 * width)), replace=False)]
    shuffled = shuffled.clip(-1e8, 1e8)
    few = shuffled[: max(300, 5 * width)]
    starts = int(np.clip(_WORK / (len(few) * width**2), 5, 500))
    subsets = rng.random((starts, len(few))).argpartition(width, axis=1)[:, : width + 1]
    fits = _fits(few[subsets])
    # In many columns few random starts are free of outliers, so one starts at the medians.
    fits[0][0], fits[1][0] = 0, np.eye(width)
    fits = _concentrate(few, *fits, steps=3, keep=10)
    centres, roots = _concentrate(shuffled, *fits, steps=30 if count <= 1500 else 3, keep=1)
    ellipse = Ellipse.of(centres[0], roots[0] @ roots[0].T)
    size, last = half(count, width), np.inf
    while True:
        squares = ellipse.squares(points)
        chosen = np.zeros(count, bool)
        chosen[squares.argpartition(size - 1)[:size]] = True
        centre, covariance = moments(points, chosen)
        ellipse = Ellipse.of(centre, _ridged(covariance))
        volume = np.linalg.slogdet(ellipse.covariance)[1]
        if not volume < last - _SETTLED:
            return chosen
        last = volume


def _ridged(covariances: Floats) -> Floats:
    """Just enough on the diagonal that rows on a plane have a covariance with an inverse."""
    return covariances + FLAT / 100 * np.eye(covariances.shape[-1]) * (1 + covariances)


def _fits(subsets: Floats) -> tuple[Floats, Floats]:
    """Each subset's centre, and the Cholesky factor of its covariance."""
    centres = np.ones(subsets.shape[1]) @ subsets / subsets.shape[1]
    subsets -= centres[:, None]
    roots = np.linalg.cholesky(_ridged(subsets.mT @ subsets / subsets.shape[1]))
    return centres, np.asarray(roots, np.float64)


def _concentrate(
    points: Floats, centres: Floats, roots: Floats, steps: int, keep: int
) -> tuple[Floats, Floats]:
    """Refit each ellipse to the half nearest to it, over and over, and `keep` the smallest."""
    size, columns = half(*points.shape), np.ascontiguousarray(points.T)
    volumes = np.full(len(centres), np.inf)
    for _ in range(steps):
        white = np.linalg.inv(roots) @ (columns - centres[:, :, None])
        nearest = np.einsum("sji,sji->si", white, white).argpartition(size - 1, axis=1)[:, :size]
        centres, roots = _fits(points.take(nearest, axis=0))
        last, volumes = volumes, 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        if (volumes > last - _SETTLED).all():
            break
    best = volumes.argsort()[:keep]
    return centres[best], roots[best]


def consistency(share: float, width: int) -> float:
    """What the covariance of the central `share` of normal data must be multiplied by.

    Croux and Haesbroeck, "Influence Function and Efficiency of the Minimum Covariance Determinant
    Scatter Matrix Estimator" (1999).
    """
    return share / chdtr(width + 2, chdtri(width, 1 - share))


def outside_quantile(kept: int, count: int, width: int, tail: float) -> float:
    """The squared distance that this `tail` of normal rows exceed, if left out of the fit.

    Cerioli, "Multivariate Outlier Detection With High-Breakdown Estimators" (2010). The more of
    the `count` rows were left out, the more the ellipse of those `kept` may have shrunk.
    """
    shrinkage = max(consistency(kept / count, width) / consistency(1 - _TRIM, width), 1)
    beta = betaincinv((kept - width) / 2, width / 2, tail)  # the F quantile, exact in far tails
    return shrinkage * (kept**2 - 1) / kept * (1 - beta) / beta


def reweighted(points: Floats, tightest: Bools) -> tuple[Ellipse, int, Ints]:
    """The ellipse of all rows that are not far from the `tightest` half, and their number.

    In a small table one round leaves out too many, so rows rejoin until none is within reach.
    Also returns the columns of any exact relation that held within the half.
    """
    count, width = points.shape
    near = tightest.copy()
    ellipse, flat = _ellipse(points, near)
    while True:
        kept = int(near.sum())
        near |= ellipse.squares(points) <= outside_quantile(kept, count, width, _TRIM)
        if near.sum() - kept <= count // 1000:
            return ellipse, kept, flat
        ellipse, _ = _ellipse(points, near)


def _ellipse(points: Floats, chosen: Bools) -> tuple[Ellipse, Ints]:
    """Where the `chosen` rows have no spread, as with a column mostly of zeros, that of all rows
    stands in. Otherwise every other row would be infinitely far away."""
    centre, covariance = moments(points, chosen)
    covariance *= consistency(1 - _TRIM, len(centre))
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1))
    variances, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
    flat = axes[:, variances < FLAT]
    if flat.size:
        across = ((points - centre) / sd @ flat).clip(-1e3, 1e3)
        covariance += flat @ moments(across)[1] @ flat.T * np.outer(sd, sd)
    return Ellipse.of(centre, covariance), np.flatnonzero((flat**2).sum(axis=1) > 1e-4)
