import numpy as np
import pandas as pd
import pytest
from reference import r_answers, shared
from scipy.spatial.distance import cdist
from sklearn.covariance import MinCovDet

import farout as fo
from farout.core.errors import CannotFit
from farout.methods.mahalanobis import Mahalanobis
from farout.methods.row import Rows
from farout.stats.multivariate import mcd


def fit(values, **settings):
    return Mahalanobis(**settings).fit(
        Rows(values, tuple("abcdefghij")[: values.shape[1]]), len(values)
    )


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("name", ["hbk", "starsCYG"])
def test_finds_the_rows_that_robustbase_finds(name):
    answer = r_answers()[name]["mcd"]
    table = pd.read_csv(shared(f"data/classic/{name}.csv"))
    result = fo.find(table, "mahalanobis", columns=answer["columns"])
    assert sorted(result.findings["row"]) == answer["rows_beyond_chi2_999"]


def test_the_classical_form_is_the_textbook_distance():
    values = normal(40, 3) @ normal(3, 3) + 100
    model, verdict = fit(values, robust=False)
    inverse = np.linalg.inv(np.cov(values.T))
    assert verdict.score == pytest.approx(
        cdist(values, [values.mean(0)], "mahalanobis", VI=inverse)[:, 0]
    )
    assert model.stats["center"] == pytest.approx(values.mean(axis=0))
    assert model.stats["covariance"] == pytest.approx(np.cov(values.T))


def test_in_one_column_the_classical_limit_is_that_of_grubbs():
    assert fit(normal(20, 1), robust=False)[0].limit == pytest.approx(2.708, abs=1e-3)


def test_a_third_of_the_rows_cannot_mask_themselves():
    values = normal(900, 4)
    values[:300] += 8
    model, verdict = fit(values)
    assert np.flatnonzero(verdict.score > model.limit).tolist() == list(range(300))
    model, verdict = fit(values, robust=False)
    assert verdict.score.max() < model.limit


def test_the_tightest_half_is_as_tight_as_scikit_learns():
    values = normal(120, 4) ** 3
    halves = (
        mcd.tightest_half(values, np.random.default_rng(0)),
        MinCovDet(random_state=0).fit(values).raw_support_,
    )
    ours, theirs = (np.linalg.slogdet(np.cov(values[half].T))[1] for half in halves)
    assert halves[0].sum() == 62
    assert ours <= theirs + 0.01


def test_clean_small_wide_tables_give_nothing():
    fits = [fit(normal(50, 10, seed=seed)) for seed in range(40)]
    assert sum(verdict.score.max() > model.limit for model, verdict in fits) <= 2


def test_says_when_the_data_is_not_an_ellipse():
    assert "not one ellipse" in fit(np.exp(normal(300, 3)))[0].notes[0]
    values = normal(300, 3)
    values[:5] = 10
    assert fit(values)[0].notes == []


def test_a_column_mostly_of_zeros_does_not_make_the_others_outliers():
    model, verdict = fit(np.c_[normal(300, 2), np.arange(300) % 4 == 0])
    assert verdict.score.max() < model.limit
    assert 'relation in "c"' in model.notes[0]


def test_the_one_row_that_breaks_a_sum_is_found():
    values = normal(200, 3)
    values[1:, 2] = values[1:, 0] + values[1:, 1]
    model, verdict = fit(values)
    assert np.flatnonzero(verdict.score > model.limit).tolist() == [0]


def test_too_few_rows_for_the_columns():
    assert "fitted to all rows" in fit(normal(30, 10))[0].notes[0]
    with pytest.raises(CannotFit, match="10 columns needs 12 complete rows"):
        fit(normal(8, 10))
