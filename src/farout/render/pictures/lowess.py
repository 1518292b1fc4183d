"""The smoother of R's diagnostic plots, which neither NumPy nor SciPy has."""

import numpy as np

from farout.core.arrays import Floats

_POINTS = 2_000
_ANCHORS = 100


@np.errstate(all="ignore")
def lowess(x: Floats, y: Floats, span: float = 2 / 3, rounds: int = 3) -> tuple[Floats, Floats]:
    """Robust local lines through the points, or through a sample of very many.

    Cleveland, "Robust locally weighted regression and smoothing scatterplots" (1979).
    """
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) > _POINTS:
        known = np.random.default_rng(0).choice(known, _POINTS, replace=False)
    x, y = x[known], y[known]
    anchors = np.unique(x)
    anchors = anchors[
        np.linspace(0, len(anchors) - 1, min(len(anchors), _ANCHORS)).round().astype(int)
    ]
    away = (x - anchors[:, None]) / (np.ptp(x) or 1)
    nearest = min(max(int(span * len(x) + 1e-7), 2), len(x)) - 1
    radius = np.partition(np.abs(away), nearest, axis=1)[:, [nearest]]
    near = np.where(away == 0, 1, (1 - np.fmin(np.abs(away) / radius, 1) ** 3) ** 3)
    trust, smooth = np.ones(len(x)), np.full(len(anchors), np.median(y))
    for _ in range(rounds + 1):
        weights = near * trust
        weights /= weights.sum(axis=1, keepdims=True)
        centre = np.vecdot(weights, away)
        centred = away - centre[:, None]
        spread = np.vecdot(weights, centred**2)
        slope = np.where(spread > 1e-6 * radius[:, 0] ** 2, (weights * centred) @ y / spread, 0)
        line = weights @ y - slope * centre
        smooth = np.where(np.isfinite(line), line, smooth)
        errors = np.abs(y - np.interp(x, anchors, smooth))
        if not (scale := 6 * np.median(errors)):
            break
        trust = (1 - np.minimum(errors / scale, 1) ** 2) ** 2
    return anchors, smooth
