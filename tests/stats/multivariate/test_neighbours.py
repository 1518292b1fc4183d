import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from farout.stats.multivariate import manhattan
from farout.stats.multivariate.neighbours import KDTree


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 80), st.integers(2, 50))
def test_the_tree_finds_the_nearest_and_the_first_of_any_ties(count, width, k, levels):
    rng = np.random.default_rng(count)
    points, queries = (rng.integers(levels, size=(n, width)).astype(float) for n in (count, 70))
    table = cdist(queries, points)
    distances, index = KDTree(points).query(queries, min(k, count))
    assert (index == table.argsort(axis=1, kind="stable")[:, :k]).all()
    assert np.allclose(distances, np.sort(table, axis=1)[:, :k])


@pytest.mark.parametrize("compiled", [False, True])
def test_the_kth_city_block_distance_skips_only_the_row_itself(compiled, monkeypatch):
    monkeypatch.setattr(manhattan, "pays", lambda saving: compiled)
    queries = np.random.default_rng(0).normal(size=(300, 5))
    table = np.sort(cdist(queries, queries[:40], "cityblock"), axis=1)
    assert manhattan.kth_distance(queries, queries[:40], 3, new=True) == pytest.approx(table[:, 2])
    assert manhattan.kth_distance(queries, queries[:40], 3, new=False) == pytest.approx(
        np.r_[table[:40, 3], table[40:, 2]]
    )
