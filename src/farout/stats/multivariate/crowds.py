"""How wide k-means clusters are, and how far the tails of the crowds that they make up reach.

With a generous k, one crowd of rows is cut into several clusters. Each is narrow, so the crowd's
ordinary tail lies many radii from any centre. Only the whole crowd can tell it from an outlier.

`members` holds for each cluster some of its points, as (points, columns), less its centre.
"""

import numpy as np

from farout.core.arrays import Floats, Ints

_CLOSE = 2.7  # standard deviations
_PRIOR = 10  # rows' worth of the pooled spread in each cluster's own


def grain(members: list[Floats], centres: Floats) -> float:
    """Half the finest step between values, below which the data cannot show a spread."""
    points = np.concatenate([m[:500] + c for m, c in zip(members, centres, strict=True)])
    steps = np.diff(np.sort(points, axis=0), axis=0)
    steps = steps[steps > 1e-12 * np.abs(points).max()]
    return float(steps.min() / 2) if len(steps) else 0.0


def radii(members: list[Floats]) -> Floats:
    """Each cluster's root mean square distance, without rows beyond three times the median."""
    squares = [np.vecdot(points, points) for points in members]
    pooled = np.median(np.concatenate(squares))
    kept = [s[s <= 9 * (max(np.median(s), pooled) or np.inf)] for s in squares]
    sums, df = np.array([(s.sum(), len(s) - 1) for s in kept]).T
    return np.sqrt((sums + _PRIOR * sums.sum() / max(df.sum(), 1)) / (df + _PRIOR))


def crowds(members: list[Floats], centres: Floats, least: float) -> Ints:
    """A label for each cluster, shared by those that touch, directly or through others.

    Two touch if their centres are within about three standard deviations of each, along the line
    between them. No deviation counts as less than `least`.
    """
    apart, reach = np.empty((2, len(centres), len(centres)))
    for i, points in enumerate(members):
        lines = centres - centres[i]
        apart[i] = np.linalg.norm(lines, axis=1)
        along = points @ lines.T / np.where(apart[i] > 0, apart[i], 1)
        spread = np.sqrt(np.mean(along**2, axis=0))
        reach[i] = (3 + 20 / len(points)) * np.maximum(spread, least)
    touch, labels = apart <= reach + reach.T, np.arange(len(centres))
    while ((joined := np.where(touch, labels, len(labels)).min(axis=1)) != labels).any():
        labels = joined
    return labels


def deviations(
    core: Floats, points: Floats, lines: Floats, least: float, share: float
) -> tuple[Floats, int]:
    """How many standard deviations each point is from its crowd along its line, and their df.

    The crowd starts as `core`, a `share` of its rows, and takes in the points that prove close.
    """
    lines = lines / np.linalg.norm(lines, axis=1, keepdims=True)
    close = np.zeros(len(points), bool)
    for _ in range(5):
        crowd = np.concatenate([core, points[close][:: round(1 / share)]])
        mean, df = crowd.mean(axis=0), max(len(crowd) - 1, 1)
        root = np.linalg.qr(crowd - mean, "r") * np.sqrt((1 + 1 / len(crowd)) / df)
        spread = np.maximum(np.linalg.norm(lines @ root.T, axis=1), least)
        t = np.abs(np.vecdot(points - mean, lines)) / spread
        if not (~close & (t < _CLOSE + 8 / df)).any():
            break
        close |= t < _CLOSE + 8 / df
    return t, df


def chance(t: Floats, df: Floats, columns: int, total: int, together: Ints | int = 1) -> Floats:
    """How many of `total` normal rows lie `t` deviations out, that many `together`.

    The first may lie in any direction, and the others must follow it.
    """
    from scipy.special import fdtrc, gammainc, stdtr

    followers = gammainc(np.maximum(together - 1, 1), total * stdtr(df, -t))
    return total * fdtrc(columns, df, t**2 / columns) * np.where(together > 1, followers, 1)
