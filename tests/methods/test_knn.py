"""knn and lof, which share their search for neighbours."""

import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler

from farout.core.errors import CannotFit
from farout.methods import knn
from farout.methods.knn import KNN
from farout.methods.lof import LOF
from farout.methods.row import Rows


def rows(values):
    return Rows(values, tuple(f"c{j}" for j in range(values.shape[1])))


@pytest.fixture(params=[(300, 3), (4500, 10)], ids=["small", "compiled"])
def tables(request):
    """A table and new rows, one of them a copy of an old one; then both after scaling."""
    rng = np.random.default_rng(0)
    old = rng.normal(size=request.param) * rng.uniform(1, 100, request.param[1])
    new = np.r_[old[:1], old[1:50] * 1.5]
    scaler = StandardScaler().fit(old)
    return rows(old), rows(new), scaler.transform(old), scaler.transform(new)


def test_knn_scores_are_scikit_learns_distances(tables):
    old, new, scaled_old, scaled_new = tables
    model, verdict = KNN(k=7).fit(old, len(old))
    theirs = NearestNeighbors(n_neighbors=7).fit(scaled_old)
    assert verdict.score == pytest.approx(theirs.kneighbors()[0][:, -1])
    assert model.judge(new, new=True).score == pytest.approx(
        theirs.kneighbors(scaled_new)[0][:, -1]
    )


def test_lof_scores_are_scikit_learns_factors(tables):
    old, new, scaled_old, scaled_new = tables
    model, verdict = LOF().fit(old, len(old))
    theirs = LocalOutlierFactor(novelty=True).fit(scaled_old)
    assert verdict.score == pytest.approx(-theirs.negative_outlier_factor_)
    assert model.judge(new, new=True).score == pytest.approx(-theirs.score_samples(scaled_new))


def test_lof_finds_a_row_that_is_far_only_for_its_own_group():
    rng = np.random.default_rng(0)
    values = np.r_[[[2, 2]], rng.normal(0, 0.2, (100, 2)), rng.normal(15, 3, (400, 2))]
    model, verdict = LOF().fit(rows(values), len(values))
    assert np.flatnonzero(verdict.score > model.limit).tolist() == [0]


def test_many_copies_do_not_make_their_neighbours_outliers():
    values = np.r_[np.random.default_rng(0).normal(size=(200, 3)), np.zeros((800, 3))]
    model, verdict = LOF().fit(rows(values), len(values))
    assert verdict.score.max() < min(model.limit, 10)


@pytest.mark.parametrize("method", [KNN, LOF])
def test_a_long_table_is_searched_in_a_sample_and_says_so(method, monkeypatch):
    monkeypatch.setattr(knn, "EXACT", 1000)
    monkeypatch.setattr(knn, "SAMPLE", 500)
    values = np.random.default_rng(0).normal(size=(3000, 3))
    values[:5] = 9
    model, verdict = method().fit(rows(values), len(values))
    assert np.flatnonzero(verdict.score > model.limit).tolist() == [0, 1, 2, 3, 4]
    assert "sample of 500 of the 3,000 rows" in model.notes[0]


def test_too_few_rows_get_a_reason():
    with pytest.raises(CannotFit, match="k=9 is too many neighbours for 9 rows"):
        KNN(k=9).fit(rows(np.eye(9)), 9)
    with pytest.raises(CannotFit, match="too few different rows"):
        LOF().fit(rows(np.c_[[7.0] * 99 + [900]]), 100)
