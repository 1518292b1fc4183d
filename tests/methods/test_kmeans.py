import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import shared
from sklearn import cluster

import farout as fo
from farout.core.errors import CannotFit
from farout.methods.kmeans import KMeans
from farout.methods.row import Rows


def table(values):
    values = np.asarray(values, float).reshape(len(values), -1)
    return Rows(values, tuple("abcdefghij"[: values.shape[1]]))


def fit(values, **settings):
    return KMeans(**settings).fit(table(values), len(values))


def flagged(values, **settings):
    model, verdict = fit(values, **settings)
    return np.flatnonzero(verdict.score > model.limit).tolist()


def blobs(count, number, columns=2, seed=0):
    """Unit normal blobs, at least 15 apart."""
    rng = np.random.default_rng(seed)
    centres = 15.0 * np.column_stack([rng.permutation(number) for _ in range(columns)])
    return centres[np.arange(count) % number] + rng.normal(size=(count, columns))


@pytest.mark.parametrize("scale", [True, False])
def test_the_three_low_exams_are_flagged_for_every_seed(scale):
    exams = pd.read_csv(shared("data/exams.csv")).iloc[:, 1:].dropna()
    for seed in range(25):
        model, verdict = fit(exams, scale=scale, seed=seed)
        assert (exams.index[verdict.score > model.limit] + 1).tolist() == [4, 23, 30]
        assert scale or model.stats["inertia"] == pytest.approx(2147.461, abs=1e-3)


def test_the_explanation_says_why_a_cluster_is_outlying():
    result = fo.find(shared("data/exams.csv"), "kmeans")
    text = " ".join(str(result.explain()).split())
    assert "Cluster 5 (rows 4, 23 and 30) lies" in text
    assert "so it is outlying" in text
    assert set(result.findings["column"]) == {"Exam 2"}


@given(st.integers(0, 2**32 - 1), st.integers(1, 6), st.integers(7, 40), st.booleans())
def test_the_stats_describe_the_rows_of_each_cluster(seed, k, count, scale):
    values = np.random.default_rng(seed).uniform(size=(count, 3)) * [1, 50, 0] + [1e6, 0, 7]
    model, verdict = fit(values, k=k, scale=scale)
    label, centres = verdict.quantities["cluster"], np.array(model.stats["centers"])
    assert np.bincount(label)[1:].tolist() == model.stats["sizes"]
    np.testing.assert_allclose(centres, pd.DataFrame(values).groupby(label).mean(), rtol=1e-12)
    offsets = (values - centres[label - 1])[:, :2] / (values.std(axis=0)[:2] if scale else 1)
    distance = np.linalg.norm(offsets, axis=1)
    np.testing.assert_allclose(verdict.quantities["distance"], distance, atol=1e-7)
    assert model.stats["inertia"] == pytest.approx(distance @ distance)
    again = pickle.loads(pickle.dumps(model)).judge(table(values[:3]))
    np.testing.assert_allclose(again.score, verdict.score[:3])


@pytest.mark.parametrize(("count", "number"), [(500, 1), (500, 9), (100_000, 7)])
def test_inertia_is_as_low_as_scikit_learn_gets_with_ten_starts(count, number):
    values = blobs(count, number, 4)
    theirs = cluster.KMeans(5, n_init=10, random_state=0).fit(values).inertia_
    assert fit(values, scale=False)[0].stats["inertia"] <= 1.001 * theirs


@pytest.mark.parametrize("columns", [1, 2, 10])
@pytest.mark.parametrize(("number", "k"), [(1, 5), (3, 1), (3, 3), (3, 5), (3, 12), (8, 3)])
def test_clean_blobs_give_nothing_whatever_k_is(number, k, columns):
    assert flagged(blobs(300, number, columns), k=k) == []


@pytest.mark.parametrize("columns", [1, 2])
def test_the_long_tail_of_a_large_blob_gives_nothing(columns):
    assert flagged(blobs(200_000, 1, columns)) == []


@pytest.mark.parametrize("k", [3, 4, 8])
@pytest.mark.parametrize("count", [300, 50_000])
def test_a_far_row_and_a_tight_cluster_are_found(count, k):
    values = blobs(count, 3)
    values[0] = [-12, -12]
    values[1:6] = 50 + values[1:6] / 100
    assert flagged(values, k=k) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("wild", [60, 1e12, 1e200])
@pytest.mark.parametrize("scale", [True, False])
def test_a_row_alone_in_its_cluster_is_the_outlier(wild, scale):
    values = np.append(blobs(20, 2) / 5, [[wild, wild]], axis=0)
    model, verdict = fit(values, k=3, scale=scale)
    assert model.stats["sizes"] == [10, 10, 1]
    assert verdict.quantities["distance"][20] == 0
    assert np.flatnonzero(verdict.score > model.limit).tolist() == [20]


def test_a_rare_rating_is_no_outlier_but_one_value_among_equals_is():
    assert flagged(np.repeat([1, 2, 3, 4, 5], [300, 300, 200, 190, 10])) == []
    assert flagged([7] * 30 + [900]) == [30]
    assert "only 2 distinct clusters" in fit([7] * 30 + [900])[0].notes[0]


def test_the_settings_say_how_small_and_how_far():
    values = np.append(blobs(400, 2), 60 + blobs(40, 1), axis=0)
    assert flagged(values, k=3) == []
    assert flagged(values, k=3, small=0.1) == list(range(400, 440))
    assert flagged(values, k=3, small=0.1, far=100) == []


def test_too_few_rows_is_a_clear_error():
    with pytest.raises(CannotFit, match="at least 6 complete rows, not 5"):
        fit(blobs(5, 1))
