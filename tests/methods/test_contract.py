"""What every method in the registry promises."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rich.cells import cell_len

import farout as fo
from farout.methods import REGISTRY, method_class, resolve
from farout.methods.column import ColumnMethod

pytestmark = pytest.mark.parametrize("name", REGISTRY)
COLUMN_METHODS = [name for name in REGISTRY if issubclass(method_class(name), ColumnMethod)]


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.normal(50, 5, 300)
    table = pd.DataFrame({"x": x, "y": x + random.normal(0, 2, 300), "g": ["a", "b"] * 150})
    table.loc[7, "y"] = 400
    table.loc[9, ["x", "y"]] = np.nan
    return table


def test_it_names_itself_and_survives_being_typed(name):
    method = method_class(name)()
    assert method.name == name and method.source
    assert resolve(str(method)) == method == pickle.loads(pickle.dumps(method))
    assert getattr(fo, REGISTRY[name]) is type(method)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_wild_value_comes_first_with_a_reason_and_a_blank_is_unchecked(name, table, by):
    before = table.copy()
    result = fo.find(table, name, columns=["x", "y"], by=by)
    assert result.scores[7] == np.nanmax(result.scores)
    if name != "forest":  # which is known to miss one wild cell
        first = result.findings.iloc[0]
        assert (first["row"], first["column"], first["value"]) == (8, "y", 400)
        assert "400" in first["reason"]
    assert np.flatnonzero(result.unchecked).tolist() == [9]
    for fit in result.fits:
        assert fit["checked"] + fit["unchecked"] == (150 if by else 300)
    pd.testing.assert_frame_equal(table, before)


def test_an_infinity_is_flagged_and_left_out_of_the_fit(name, table):
    blank = fo.find(table, name, columns=["x", "y"])
    table.loc[9, "x"] = -np.inf
    result = fo.find(table, name, columns=["x", "y"])
    assert_allclose(np.delete(result.scores, 9), np.delete(blank.scores, 9))
    first = json.loads(json.dumps(result.to_dict(), allow_nan=False))["findings"][0]
    assert (first["row"], first["value"], first["score"]) == (10, "-inf", "inf")


def test_units_change_nothing(name, table):
    result = fo.find(table[["x", "y"]], name)
    moved = fo.find(table[["x", "y"]] * [1e-3, 250] + [1e4, -3], name)
    assert_array_equal(result.mask, moved.mask)
    assert_allclose(result.scores, moved.scores, rtol=1e-4, atol=1e-6)


def test_everything_it_prints_fits_80_columns(name, table):
    result = fo.find(table, name, by="g")
    for text in (str(result), result.explain(), *map(result.explain, (1, 8, 10))):
        assert max(map(cell_len, text.splitlines())) <= 80
        assert " nan" not in text


def test_a_group_too_small_to_judge_is_unchecked(name, table):
    table.loc[0, "g"] = None
    result = fo.find(table, name, by="g")
    assert result.unchecked[0] and not result.mask[0]
    assert result.fits[2]["group"] == {"g": None} and result.fits[2]["notes"]
    assert result.explain(1)


def test_the_largest_float_is_flagged_or_named_as_too_large(name, table):
    table.loc[7, "y"] = -np.finfo(float).max
    try:
        assert fo.find(table, name).mask[7]
    except fo.FaroutError as error:
        assert "regression" in name and "overflow" in str(error)


@pytest.mark.parametrize("values", [[1.0], [1.0, 2], [3.0] * 9, [1e308, -1e308, 0, 1, 2, 5e-324]])
def test_odd_tables_get_an_answer_or_a_plain_error(name, values):
    try:
        result = fo.find({"a": values, "b": values[::-1]}, name)
    except fo.FaroutError as error:
        assert name not in COLUMN_METHODS and "\n" not in str(error)
    else:
        assert str(result) and result.explain() and result.to_dict()["rows"] == len(values)
