"""The standard normal distribution for a few values, without the time it takes to import SciPy."""

from statistics import NormalDist

import numpy as np

_NORMAL = NormalDist()

cdf = np.vectorize(_NORMAL.cdf, otypes=[float])
density = np.vectorize(_NORMAL.pdf, otypes=[float])
quantile = np.vectorize(_NORMAL.inv_cdf, otypes=[float])
