import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farout.stats.medcouple import medcouple


def over_all_pairs(x):
    """The paper's definition, with R's choice between the two middle pairs."""
    median = np.median(x)
    up, down = np.sort(x[x >= median] - median)[:, None], np.sort(median - x[x <= median])
    with np.errstate(invalid="ignore"):
        kernel = (up - down) / (up + down)
    ties = np.arange((down == 0).sum())
    kernel[: len(ties), : len(ties)] = np.sign(ties[:, None] - ties)
    return np.quantile(kernel, 0.5, method="lower" if len(x) > 100 else "midpoint")


@given(st.integers(0, 2**32), st.integers(3, 500), st.sampled_from([0, 1, 12]), st.booleans())
def test_equals_the_median_over_all_pairs(seed, n, decimals, mirrored):
    values = np.random.default_rng(seed).lognormal(size=n).round(decimals) * (-1) ** mirrored
    assert medcouple(np.sort(values)) == pytest.approx(over_all_pairs(values), abs=1e-12)


def test_a_constant_has_no_skew():
    assert medcouple(np.full(9, 2.5)) == 0
