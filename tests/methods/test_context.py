import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flights_file

import farout as fo
from farout.core.errors import CannotFit
from farout.methods.context import Context
from farout.methods.row import Rows


def findings(data, method="context"):
    return fo.find(pd.DataFrame(data), method).findings


def normal(count, columns, correlation, rng):
    shared = rng.normal(size=(count, 1)) * np.sqrt(correlation)
    return shared + rng.normal(size=(count, columns)) * np.sqrt(1 - correlation)


def animals(count=300):
    rng, kind = np.random.default_rng(0), np.arange(count) % 3
    return {
        "noise": rng.normal(size=count),
        "kind": np.array(["cat", "dog", "pony"])[kind],
        "kg": (np.array([4, 30, 200])[kind] * rng.normal(1, 0.08, count)).round(1),
    }


def test_both_errors_in_the_weather_come_early_among_few_findings():
    found = fo.find(flights_file("weather"), "context").findings
    first = found["reason"][:20].tolist()
    assert len(found) <= 100
    assert any(reason.startswith("wind_speed 1,048,") for reason in first)
    assert "temp 13.1, where rows with month 5 run from 42.98 to 93.02" in first


def test_a_value_is_judged_among_rows_of_its_category():
    data = animals()
    data["kg"][0] = 30
    cats = data["kg"][3::3]
    found = findings(data)
    assert found[["row", "column"]].to_numpy().tolist() == [[1, "kg"]]
    usual = f"rows with kind cat run from {cats.min():g} to {cats.max():g}"
    assert found["reason"][0] == f"kg 30, where {usual}"


def test_a_value_is_judged_among_rows_that_share_two_columns():
    rng, place = np.random.default_rng(1), np.arange(1200)
    south, month = place % 2, place // 2 % 12
    temp = 15 + 5 * south + 12 * np.cos(np.pi * (month / 6 + south)) * (1 - 0.4 * south)
    temp += rng.normal(size=1200) / 2
    temp[0] = temp[1]
    found = findings({"city": np.array(["Oslo", "Perth"])[south], "month": month, "temp": temp})
    assert found[["row", "column"]].to_numpy().tolist() == [[1, "temp"]]
    assert "city Oslo" in found["reason"][0]
    assert "month 0" in found["reason"][0]


def test_a_total_that_does_not_add_up_is_found():
    parts = np.random.default_rng(2).uniform(10, 100, (200, 3)).round(2)
    total = parts.sum(axis=1)
    total[17] += 9
    found = findings(dict(zip("abc", parts.T, strict=True)) | {"total": total})
    assert found["row"].tolist() == [18]
    assert found["column"][0] == "total"
    assert f"{parts[17].sum():g} is expected from a" in found["reason"][0]


def test_a_wild_cell_is_blamed_and_not_the_cells_that_it_predicts():
    values = normal(300, 3, 0.95, np.random.default_rng(3))
    values[5, 1] = 40
    assert findings(values)[["row", "column"]].to_numpy().tolist() == [[6, "1"]]


def test_a_tight_cluster_of_five_does_not_mask_itself():
    values = normal(300, 4, 0, np.random.default_rng(4))
    values[:5] = 10 + values[:5] / 10
    assert sorted(findings(values)["row"]) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("correlation", [0, 0.6, 0.98])
def test_clean_normal_tables_are_quiet(correlation):
    rng = np.random.default_rng(5)
    tables = [normal(count, 3, correlation, rng) for count in [30, 100, 400, 1500] * 5]
    assert sum(fo.find(values, "context").mask.any() for values in tables) <= 1


def test_skewed_and_mostly_zero_columns_cause_no_flood():
    rng = np.random.default_rng(6)
    values = np.exp(normal(5000, 4, 0.7, rng))
    values[:, 0] *= rng.random(5000) < 0.1
    values[:, 1] = rng.poisson(values[:, 1] / 3)
    assert len(findings(values)) <= 5


def test_units_and_offsets_change_nothing():
    data = animals()
    data["kg"][0] = 30
    moved = data | {"kg": data["kg"] * 1e3 + 1.7e9, "noise": data["noise"] * 1e-9}
    before, after = (fo.find(pd.DataFrame(d), "context").scores for d in (data, moved))
    np.testing.assert_allclose(after, before, rtol=1e-4, atol=1e-6)


def test_a_row_with_blanks_is_judged_on_its_other_cells():
    data = animals()
    data["kg"][:2] = 30, np.nan
    data["noise"][:2] = np.nan
    result = fo.find(pd.DataFrame(data), "context")
    assert np.flatnonzero(result.mask).tolist() == [0]
    assert np.flatnonzero(result.unchecked).tolist() == [1]


def test_top_ranks_rows_that_are_not_beyond_the_fence():
    found = findings(animals(), "context:top=4")
    assert len(found) == 4
    assert found["reason"].str.contains("where").all()


@given(st.integers(0, 2**32 - 1), st.integers(1, 120), st.integers(1, 6))
def test_awkward_tables_give_an_answer_or_a_reason(seed, count, columns):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=count)
    kinds = [base, base.round(), base > 1, 0 * base, np.exp(9 * base), base * 1e150, base + 1e9]
    values = np.array([kinds[i] for i in rng.integers(len(kinds), size=columns)], float).T
    values[rng.random(values.shape) < rng.choice([0, 0.1, 0.8])] = np.nan
    values = np.column_stack([values, rng.integers(0, 3, count)])
    rows = Rows(values, (*"abcdef"[:columns], "kind"), {"kind": ("p", "q", "r", "absent")})
    try:
        model, verdict = Context().fit(rows, count)
    except CannotFit:
        known = [column[~np.isnan(column)] for column in values.T[:-1]]
        assert all(len(column) < 5 or len(set(column)) == 1 for column in known)
        return
    judged = ~np.isnan(verdict.score)
    assert np.isfinite(verdict.score[judged]).all()
    again = pickle.loads(pickle.dumps(model)).judge(rows.take(slice(3)))
    np.testing.assert_allclose(again.score, verdict.score[:3], atol=1e-3)
    blamed, reasons = model.reasons(rows.take(judged), verdict)
    assert not np.isnan(values[judged, blamed]).any()
    assert not any("nan" in reason for reason in reasons.to_pylist())
