"""Where each quantile convention falls among sorted values.

Hyndman and Fan, "Sample Quantiles in Statistical Packages" (1996), number R's nine types.
"""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from farout.core.arrays import Floats, Ints

Convention = Literal["hinges", "halves", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9"]
CONVENTIONS: tuple[Convention, ...] = get_args(Convention)

# Types 4 to 9 interpolate at p (n + 1 - a - b) + a.
_PLOTTING = {
    "r4": (0, 1),
    "r5": (1 / 2, 1 / 2),
    "r6": (0, 0),
    "r7": (1, 1),
    "r8": (1 / 3, 1 / 3),
    "r9": (3 / 8, 3 / 8),
}


def places(count: Ints, shares: Sequence[float], convention: Convention) -> Floats:
    """The place of each quantile, counted from 1, as (entries, shares). 2.5 is halfway to 3.

    `hinges` and `halves` define the quartiles only: the median of each half of the values, with
    and without the middle one.
    """
    n, p = count[:, None], np.asarray(shares)
    if convention in ("hinges", "halves"):
        depth = ((n + (convention == "hinges")) // 2 + 1) / 2
        place = np.where(p < 0.5, depth, np.where(p > 0.5, n + 1 - depth, (n + 1) / 2))
    elif convention == "r1":
        place = np.ceil(n * p)
    elif convention == "r2":
        place = (np.ceil(n * p) + np.floor(n * p + 1)) / 2
    elif convention == "r3":
        place = np.round(n * p)  # halves go to the even neighbour, as the type requires
    else:
        a, b = _PLOTTING[convention]
        place = n * p + (p * (1 - a - b) + a)
        whole = np.round(place)
        place = np.where(np.abs(place - whole) < 1e-15 * whole, whole, place)
    return np.maximum(np.minimum(place, n), 1)
