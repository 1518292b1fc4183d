import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest

from farout.methods.forest import Forest
from farout.methods.row import Rows
from farout.stats.multivariate import isolation


def scores(values, **settings):
    rows = Rows(values, tuple("abcdef")[: values.shape[1]])
    return Forest(**settings).fit(rows, len(values))[1].score


@pytest.mark.parametrize("count", [60, 600])
def test_scores_are_scikit_learns_but_for_chance(count):
    rng = np.random.default_rng(0)
    values = np.c_[rng.normal(size=(count, 2)), rng.poisson(1, count), rng.random(count) < 0.2]
    theirs = -IsolationForest(n_estimators=500, random_state=0).fit(values).score_samples(values)
    ours = scores(values, trees=500)
    assert spearmanr(ours, theirs).statistic > 0.98
    assert np.abs(ours - theirs).mean() < 0.01


def test_the_seed_decides_the_trees():
    values = np.random.default_rng(0).normal(size=(50, 2))
    assert (scores(values) == scores(values)).all()
    assert (scores(values) != scores(values, seed=1)).any()


@pytest.mark.parametrize("count", [5, 1000])
def test_the_compiled_walk_gives_the_same_scores(count, monkeypatch):
    values = np.random.default_rng(0).normal(size=(count, 6))
    monkeypatch.setattr(isolation, "pays", lambda saving: False)
    plain = scores(values)
    monkeypatch.setattr(isolation, "pays", lambda saving: True)
    assert (scores(values) == plain).all()
