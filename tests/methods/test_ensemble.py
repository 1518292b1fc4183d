import numpy as np
import pytest
from reference import shared
from sklearn.metrics import roc_auc_score

from farout.methods.ensemble import Ensemble
from farout.methods.row import Rows


def fit(values):
    return Ensemble().fit(Rows(values, tuple(map(str, range(values.shape[1])))), len(values))


def flagged(values):
    model, verdict = fit(values)
    return np.flatnonzero(verdict.score > model.limit).tolist()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_one_wild_cell_in_a_large_table_is_found(rng):
    values = rng.normal(size=(30_000, 30))
    values[12_345, 3] = 10
    assert flagged(values) == [12_345]


def test_long_tails_in_other_columns_do_not_hide_a_wild_cell(rng):
    values = np.c_[rng.normal(size=3000), rng.lognormal(size=(3000, 8))]
    values[5, 0] = -12
    assert 5 in flagged(values)


def test_usual_values_in_an_unusual_pairing_are_found(rng):
    values = rng.normal(size=(500, 1)) + rng.normal(0, 0.1, (500, 2))
    values[0] = 1.5, -1.5
    assert flagged(values) == [0]


def test_a_rare_yes_is_no_outlier(rng):
    assert flagged(np.c_[rng.normal(size=(3000, 5)), np.arange(3000) % 33 == 0]) == []


def test_rows_left_out_of_an_ellipse_do_not_stand_apart_for_that(rng):
    assert sum(bool(flagged(rng.normal(size=(150, 40)))) for _ in range(40)) <= 2


@pytest.mark.parametrize(("name", "iforest"), [("45_wine", 0.77), ("29_Pima", 0.66)])
def test_ranks_labelled_outliers_better_than_pyods_forest(name, iforest):
    with np.load(shared(f"data/adbench/{name}.npz")) as table:
        assert roc_auc_score(table["y"], fit(table["X"].astype(float))[1].score) > iforest + 0.02
