import numpy as np
import pandas as pd
import pytest
from reference import ROOT

import farout as fo

STUDENTS = ROOT / "examples" / "students.csv"


def test_auto_caps_at_the_last_value_that_passed_and_blanks_what_was_never_measured():
    values = np.random.default_rng(0).normal(50, 5, 200).round(1)
    dirty = np.r_[values, 400, -999, -999, np.inf, np.nan]
    cleaned = fo.find(dirty).clean("cap")
    np.testing.assert_array_equal(cleaned, np.r_[values, values.max(), [np.nan] * 4])


def test_borderline_and_unchecked_values_are_never_touched():
    table = pd.read_csv(STUDENTS)
    result = fo.find(table)
    assert len(result.borderline) and result.findings["row"].tolist() == [27]
    pd.testing.assert_frame_equal(result.clean("drop"), table.drop(26))
    pd.testing.assert_frame_equal(result.clean("blank").drop(26), table.drop(26))


def test_row_methods_drop_or_blank_their_target_only():
    table = pd.read_csv(STUDENTS)[["midterm", "final"]]
    blanked = fo.find(table, "regression").clean("blank")
    assert blanked["midterm"].notna().all()
    assert np.flatnonzero(blanked["final"].isna()).tolist() == [11, 33]
    for method, action in (("regression", "cap"), ("kmeans", "blank"), ("iqr", "delete")):
        with pytest.raises(fo.FaroutError, match="drop"):
            fo.find(table, method).clean(action)


@pytest.mark.parametrize("action", ["blank", "cap", "drop"])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_report_tells_what_was_written(command, tmp_path, action, ending):
    before, source, out = (
        pd.read_csv(STUDENTS),
        tmp_path / f"in.{ending}",
        tmp_path / f"out.{ending}",
    )
    getattr(before, f"to_{ending}")(source, index=False)
    report = command(
        "clean", source, "-m", "iqr", "--action", action, "-o", out, "--format", "json"
    ).json
    after = getattr(pd, f"read_{ending}")(out)
    for column in report["columns"]:
        for when, table in (("before", before), ("after", after)):
            values = table[column["column"]]
            expected = {"count": values.count(), "mean": values.mean(), "sd": values.std()}
            assert column[when] == pytest.approx(expected | {"median": values.median()})
    assert len(report["changes"]) == 7
    if action == "cap":
        for change in report["changes"]:
            assert after[change["column"]][change["row"] - 1] == change["new"]
    assert "Tukey (1977)" in report["paragraph"] and "k = 1.5" in report["paragraph"]


def test_a_capped_value_has_no_binary_dust():
    assert fo.find([0.2, 0.3, 0.5, 0.7, 9], "iqr").clean("cap")[-1] == 1.3
