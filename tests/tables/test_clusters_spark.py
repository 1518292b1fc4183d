import datetime
import os
import shutil
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from agreement import NUMBERS, ROWS, assert_same, awkward, mislead

import farout as fo
from farout.engine import piles

pyspark = pytest.importorskip("pyspark.sql")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java", allow_module_level=True)

pytestmark = pytest.mark.xdist_group("spark")

FRAME = awkward()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with (
            pyspark.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as s
        ):
            yield s


@pytest.fixture(scope="module")
def files(spark, tmp_path_factory):
    """Spark reads the largest file first, and packs several into a partition."""
    folder = tmp_path_factory.mktemp("files")
    table = pa.Table.from_pandas(FRAME)
    for name, first, last in (("a 1", 0, 3), ("b", 3, 3), ("c", 3, 900), ("d", 900, ROWS)):
        pq.write_table(table.slice(first, last - first), folder / f"{name}.parquet")
    return spark.read.parquet(str(folder))


@pytest.mark.parametrize(("method", "by"), [("auto", None), ("mad", "site"), ("regression", None)])
def test_files_give_the_answer_in_memory_in_name_order(files, method, by):
    options = {"columns": NUMBERS, "by": by}
    assert_same(fo.find(files, method, **options), fo.find(FRAME, method, **options))


def test_a_finding_names_its_file_and_its_place_there(files):
    found = fo.find(files, "zscore:k=9", columns="drifting").findings.sort_values("row")
    assert found["file"].to_list() == ["a 1.parquet", "d.parquet", "d.parquet"]
    assert found["file_row"].to_list() == [1, 2101, 5100]
    filtered = fo.find(files.where("tied != 0"), "zscore:k=9", columns="tied").findings
    assert "file_row" not in filtered and set(filtered["file"]) == {"c.parquet", "d.parquet"}


def test_a_missed_bracket_costs_a_pass_and_not_the_answer(files, monkeypatch):
    expected, plans = fo.find(FRAME, "iqr", columns="drifting"), mislead(monkeypatch)
    result = fo.find(files, "iqr", columns="drifting")
    assert len(plans) > 1
    assert_same(result, expected)


def test_many_groups_are_shuffled(files, monkeypatch):
    monkeypatch.setattr(piles, "PILE_CELLS", 8000)
    options = {"columns": NUMBERS, "by": "shop"}
    assert_same(fo.find(files, "iqr", **options), fo.find(FRAME, "iqr", **options))


def test_a_sorted_frame_keeps_its_order_through_a_tree_of_merges(files, monkeypatch):
    monkeypatch.setattr("farout.tables.clusters.spark.FAN_IN", 2)
    ordered = files.repartitionByRange(5, "name").sortWithinPartitions("name")
    result = fo.find(ordered, "zscore", columns="tied")
    expected = fo.find(FRAME.sort_values("name"), "zscore", columns="tied")
    assert_same(result, expected)
    np.testing.assert_allclose(result.scores, expected.scores)


def test_the_top_rows_are_the_ones_annotated_however_the_result_is_used(files):
    options = {"columns": ["sorted", "tied"]}
    result, expected = (fo.find(data, "forest:top=4", **options) for data in (files, FRAME))
    flagged = result.annotate().coalesce(1).where("outlier").select("name").collect()
    assert {row.name for row in flagged} == set(expected.findings["id"])


def test_changed_frames_keep_decimals_times_and_odd_names(spark):
    day = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
    prices = [None, *(Decimal(row % 7) / 4 for row in range(58)), Decimal("99.25")]
    table = pa.table(
        {
            "day": [day + datetime.timedelta(row % 2) if row % 9 else None for row in range(60)],
            "price.net": pa.array(prices, pa.decimal128(9, 2)),
            "`n`": pa.array([*range(59), 900], pa.int32()),
            "text": ["1,5", "2", "<0.5", None, *(f"{row % 5},25" for row in range(55)), "700,5"],
            "tags": [[row] for row in range(60)],
        }
    )
    frame = spark.createDataFrame(table)
    result, expected = fo.find(frame, "iqr", by="day"), fo.find(table, "iqr", by="day")
    assert result.mask.tolist() == expected.mask.tolist()
    assert result.to_dict()["stray"] == expected.to_dict()["stray"] != []
    for change in (lambda r: r.annotate(), lambda r: r.clean("cap"), lambda r: r.clean("drop")):
        lazy = change(result)
        assert lazy.schema.fields[:5] == frame.schema.fields
        ours, theirs = (own.drop_columns("text") for own in (lazy.toArrow(), change(expected)))
        assert ours.to_pylist() == theirs.to_pylist()
    assert result.clean("cap").toArrow()["text"].to_pylist()[-2:] == ["4,25", "6,25"]


def test_a_column_that_had_no_blanks_may_gain_one(spark):
    frame = spark.range(50).selectExpr("if(id = 9, 5000, id) as x")
    cleaned = fo.find(frame, "iqr").clean("blank").toPandas()
    assert np.flatnonzero(pd.isna(cleaned["x"])).tolist() == [9]


def test_check_gives_the_verdict_in_memory(files):
    limits = fo.find(FRAME.iloc[10:2900], columns=NUMBERS).limits
    assert fo.check(files, limits).failures == fo.check(FRAME, limits).failures != []


def test_an_empty_frame_has_no_rows(files):
    with pytest.raises(fo.FaroutError, match="no rows"):
        fo.find(files.where("tied > 9999"))
