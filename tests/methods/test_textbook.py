"""The column methods against textbooks, R, NIST and simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import flights_file, r_answers, shared
from scipy import stats

import farout as fo
from farout.methods import resolve
from farout.stats.matrix import MatrixSummary
from farout.stats.shape import whiskers

EIGHT = [5, 6, 12, 13, 15, 18, 22, 50]


def rows(result):
    return (np.flatnonzero(result.mask) + 1).tolist()


def figures(result):
    return result.fits[0]["stats"]


def test_the_five_step_example():
    result = fo.find(EIGHT, "iqr")
    assert figures(result) == {
        "q1": 9,
        "median": 14,
        "q3": 20,
        "iqr": 11,
        "low": -7.5,
        "high": 36.5,
    }
    assert rows(result) == [8]


def test_an_outlier_masks_itself_from_z_but_not_from_iqr():
    z = fo.find([1, 2, 3, 4, 100], "zscore")
    assert z.annotate()["value_z"].round(4).tolist() == [-0.4815, -0.4585, -0.4356, -0.4127, 1.7883]
    assert rows(z) == []
    assert rows(fo.find([1, 2, 3, 4, 100], "iqr")) == [5]


def test_the_exams():
    exams = shared("data/exams.csv")
    document = fo.find(exams, "iqr").to_dict()
    assert [(f["flagged"], f["unchecked"]) for f in document["fits"]] == [(0, 0), (3, 3)]
    assert round(document["fits"][1]["expected"], 1) == 0.6
    assert [f["row"] for f in document["findings"]] == [4, 23, 30]
    assert document["findings"][0] == {
        "row": 4,
        "line": 5,
        "id": "Student #4",
        "group": {},
        "column": "Exam 2",
        "value": 100,
        "score": pytest.approx(1.92, abs=0.005),
        "reason": "100 is below the lower fence 111 (Q1 150 - 1.5 × IQR 26)",
    }
    z = fo.find(exams, "zscore", columns="Exam 2").annotate()
    ordered = z["Exam 2_z"].dropna().sort_values().round(4).tolist()
    assert (ordered[:3], round(ordered[-1], 3)) == ([-2.6481, -2.5586, -2.2009], 1.242)
    assert not z["outlier"].any()


@pytest.mark.parametrize("name", ["hbk", "starsCYG", "stackloss", "airquality", "iris", "exams"])
def test_every_column_agrees_with_r(name):
    table = pd.read_csv(shared("data/exams.csv" if name == "exams" else f"data/classic/{name}.csv"))
    for column, r in r_answers()[name]["columns"].items():
        values = table[column].astype(float)
        for convention, quartiles in r["quartiles"].items():
            found = figures(fo.find(values, fo.IQR(quartiles=convention)))
            assert_allclose([found["q1"], found["q3"]], quartiles, atol=1e-12)
        box = fo.find(values, "iqr")
        assert rows(box) == np.atleast_1d(r["boxplot_rows"]).tolist()
        ends = whiskers(MatrixSummary(np.array([values])), *box.analysis.fences.edges(False))
        assert_allclose(ends[:, 0], r["whiskers"])
        found = {
            k: v
            for m in ("zscore", "mad", "adjusted")
            for k, v in figures(fo.find(values, m)).items()
        }
        for figure in ("mean", "sd", "median", "mad", "medcouple"):
            assert found[figure] == pytest.approx(r[figure], abs=1e-11), (column, figure)
        assert_allclose([found["low"], found["high"]], r["adjusted_fences"], atol=1e-9)


@pytest.mark.parametrize(
    "name",
    ["Lew", "Lottery", "Mavro", "Michelso", "PiDigits", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"],
)
def test_nist_means_and_deviations_to_eight_digits(name):
    lines = shared(f"data/nist/{name}.dat").read_text().splitlines()
    certified = [float(x.split(":")[1].split()[0]) for x in lines if x.startswith("Sample ")][:2]
    found = figures(fo.find([float(x) for x in lines[60:] if x.strip()], "zscore"))
    assert_allclose([found["mean"], found["sd"]], certified, rtol=1e-8)


def test_the_reference_cases(tmp_path, command):
    for case in json.loads(shared("cases/small.json").read_text()):
        (tmp_path / "case.csv").write_text(case["csv"])
        answer = command("find", tmp_path / "case.csv", *case["args"], "--format", "json").json
        assert sorted({f["row"] for f in answer["findings"]}) == case["flagged"], case["name"]
        for name, value in case.get("stats", {}).items():
            assert answer["fits"][0]["stats"][name] == pytest.approx(value, rel=1e-9)


@given(st.integers(-(10**6), 10**6), st.integers(1, 999), st.integers(0, 6), st.booleans())
def test_a_value_on_a_fence_passes_unless_inclusive_in_any_decimals(q1, half, decimals, single):
    whole = [q1 - half, q1, q1 + half, q1 + 2 * half, q1 + 5 * half]
    values = np.array([float(f"{x}e-{decimals}") for x in whole], "f4" if single else "f8")
    assert rows(fo.find(values, "iqr")) == []
    assert 5 in rows(fo.find(values, "iqr:inclusive=true"))
    if not single:
        values[-1] = float(f"{whole[-1] * 1000 + 1}e-{decimals + 3}")
        assert rows(fo.find(values, "iqr")) == [5]


@pytest.mark.parametrize("method", ["iqr:inclusive=true", "zscore:k=0.1", "mad:k=0.1", "esd"])
def test_a_constant_column_has_no_outliers(method):
    for value in (0.0, 0.1):
        result = fo.find([value] * 7, method)
        assert rows(result) == [] and result.scores.tolist() == [0] * 7


def test_an_iqr_of_zero_flags_what_r_does_with_finite_scores_and_says_so():
    result = fo.find([7, 7, 7, 7, 7, 7, 8, 6, 7, 900], "iqr")
    assert result.findings["value"].tolist() == [900, 8, 6]
    assert np.isfinite(result.scores).all() and "IQR is 0" in str(result)


def test_known_mean_and_sigma_judge_even_one_value():
    assert fo.find([131], "zscore:mean=100,sigma=10").scores.tolist() == [3.1]
    assert figures(fo.find([1, 2, 3], "zscore:mean=0"))["sd"] == 1


def test_percentiles_equal_numpy():
    values = np.random.default_rng(0).lognormal(size=333)
    low, high = np.percentile(values, [2.5, 90])
    result = fo.find(values, "percentile:low=2.5,high=90")
    assert (result.mask == ((values < low) | (values > high))).all()
    assert result.fits[0]["expected"] == result.mask.sum()


def slow_esd(values, most, alpha=0.05):
    left, removed, outliers = list(range(len(values))), [], 0
    for step in range(1, most + 1):
        x, n = values[left], len(left)
        deviates = np.abs(x - x.mean()) / x.std(ddof=1)
        t = stats.t.isf(alpha / (2 * n), n - 2)
        outliers = step if deviates.max() > (n - 1) * t / np.sqrt((n - 2 + t * t) * n) else outliers
        removed.append(left.pop(deviates.argmax()))
    return sorted(place + 1 for place in removed[:outliers])


@given(st.integers(0, 2**32), st.integers(8, 90), st.integers(1, 6), st.sampled_from([1, 1e14]))
def test_esd_equals_removing_values_one_by_one(seed, n, most, wild):
    values = np.random.default_rng(seed).standard_t(2, n)
    values[0] *= wild
    assert rows(fo.find(values, fo.ESD(max=most))) == slow_esd(values, most)


def test_grubbs_has_the_critical_value_of_the_tables():
    found = figures(fo.find(EIGHT, "grubbs"))
    assert found["critical"] == pytest.approx(2.1266, abs=1e-4)  # Grubbs and Beck, n = 8, 2.5%


@pytest.mark.parametrize("n", [8, 15, 37, 200])
@pytest.mark.parametrize(
    "name",
    ["iqr", "iqr:quartiles=r7", "iqr:quartiles=halves", "zscore:k=2", "zscore:k=2,sigma=1", "mad"],
)
def test_expected_flags_are_near_a_simulation(name, n):
    method, values = resolve(name), np.random.default_rng(0).normal(size=(1_000_000 // n, n))
    fences = method.fit(MatrixSummary(values.copy()))
    flags = ((values < fences.low[:, None]) | (values > fences.high[:, None])).sum(axis=1).mean()
    assert method.expected(np.array([n]))[0] == pytest.approx(
        flags, rel=0.05 if "z" in name else 0.2
    )


def test_the_wind_error_leads_and_flights_run_by_carrier():
    wind = fo.find(flights_file("weather"), "iqr", columns=["wind_speed", "wind_gust"]).findings
    assert round(wind["value"][0]) == 1048
    flights = pd.read_csv(flights_file("flights"), usecols=["carrier", "dep_delay"])
    assert fo.find(flights, "iqr").mask.sum() == 43_216
    delays = flights.groupby("carrier")["dep_delay"]
    q1, q3 = (delays.transform("quantile", p) for p in (0.25, 0.75))
    expected = ~flights["dep_delay"].between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    result = fo.find(flights, "iqr:quartiles=r7", by="carrier")
    assert (result.mask == (expected & flights["dep_delay"].notna())).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_adjusted_fences_equal_adjboxstats_for_either_skew(sign):
    found = figures(fo.find(sign * np.array([1, 1, 2, 2, 3, 4, 6, 9, 14, 25, 70]), "adjusted"))
    assert_allclose(
        [found["low"], found["high"]], np.sort(sign * np.array([1.00986082008, 116.79404940976]))
    )


def test_a_mad_of_zero_gives_way_to_the_mean_distance_scaled_for_the_normal():
    found = figures(fo.find([7, 7, 7, 7, 7, 7, 8, 6, 7, 900], "mad"))
    assert found["scale"] == pytest.approx(np.sqrt(np.pi / 2) * 895 / 10, rel=1e-4)


def test_a_percentile_score_is_the_distance_from_the_median_over_the_limits():
    scores = fo.find(range(101), "percentile:low=10,high=75").scores
    assert scores[[0, 10, 50, 75, 100]].tolist() == [1.25, 1, 0, 1, 2]
