import numpy as np
import pytest

from farout.stats.multivariate.products import crossed, mapped


@pytest.mark.parametrize("length", [0, 1, 5_000, 12_345])
@pytest.mark.parametrize("rows", [5, 200])
def test_tiled_products_equal_plain_ones(length, rows):
    rng = np.random.default_rng(0)
    weights, matrix = rng.normal(size=(2, rows, 10)), rng.normal(size=(10, length))
    product = weights @ matrix
    np.testing.assert_allclose(mapped(weights, matrix), product, atol=1e-12)
    np.testing.assert_allclose(crossed(product, matrix), product @ matrix.T, atol=1e-8)
