"""Exact quartiles and flags from Parquet that is too large to hold, alone and on clusters.

Each job counts the values beyond Tukey's fences in one column of a drifting table.
"""

import atexit
import os
import sys
from functools import partial
from pathlib import Path
from threading import Timer

import numpy as np

from benchmarks.speed.race import Race, SelfTimed, command, script

METHOD = "iqr:quartiles=r7"
FILE_ROWS = 2_500_000
PATIENCE = 50  # seconds given to a peer that may take minutes; the ratio is then a lower bound

DUCKDB = """
import duckdb
duckdb.sql("set enable_progress_bar = false")
print(duckdb.sql('''
    with box as (select quantile_cont(x, [0.25, 0.75]) as q from 'table/*.parquet')
    select count(*) from 'table/*.parquet', box
    where x < q[1] - 1.5 * (q[2] - q[1]) or x > q[2] + 1.5 * (q[2] - q[1])
''').fetchall()[0][0])
"""


def write_table(rows):
    """Four columns, so that even 1e7 rows are streamed rather than held."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    Path("table").mkdir()
    for start in range(0, rows, FILE_ROWS):
        order = np.arange(start, start + FILE_ROWS)
        x = random.standard_normal(FILE_ROWS) + 3 * order / rows
        table = pa.table({"x": x, "order": order, "day": order // 10_000, "shop": order % 97})
        pq.write_table(table, f"table/{start:010}.parquet", use_dictionary=["day", "shop"])


def flagged(data):
    import farout as fo

    return int(fo.find(data, METHOD, columns="x").analysis.flagged.sum())


def beyond(x, q1, q3):
    return (x < q1 - 1.5 * (q3 - q1)) | (x > q3 + 1.5 * (q3 - q1))


def by_numpy():
    import pyarrow.parquet as pq

    x = pq.read_table("table", columns=["x"])["x"].to_numpy()
    return int(beyond(x, *np.quantile(x, [0.25, 0.75])).sum())


def one_machine(rows):
    def ours():
        headline = command("find", "table", "-m", METHOD, "-c", "x").split()[0]
        return int(headline.replace(",", ""))

    write_table(rows)
    return Race(ours, {"DuckDB": lambda: int(script(DUCKDB))}, lambda a, b: a == b)


def on_dask(rows):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    def approximate():
        frame = dd.read_parquet("table")
        q1, q3 = frame["x"].quantile([0.25, 0.75]).compute()
        return len(frame[beyond(frame["x"], q1, q3)]["x"].compute())

    write_table(rows)
    exact = by_numpy()
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **local)
    atexit.register(cluster.close)
    atexit.register(Client(cluster).close)
    # Dask's own count is not the right one, so ours is held to NumPy's.
    peers = {"Dask (approximate)": approximate}
    return Race(lambda: flagged(dd.read_parquet("table")), peers, lambda a, _: a == exact, 1)


def on_spark(rows):
    from py4j.protocol import Py4JJavaError
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as sql

    def percentile():
        frame = spark.read.parquet("table")
        timer = Timer(PATIENCE, spark.sparkContext.cancelAllJobs)
        timer.start()
        try:
            q1, q3 = frame.select(sql.percentile("x", [0.25, 0.75])).first()[0]
            return frame.where(beyond(frame["x"], q1, q3)).count()
        except Py4JJavaError as error:
            if "cancelled" not in str(error):
                raise
            return SelfTimed(None, PATIENCE)
        finally:
            timer.cancel()

    write_table(rows)
    exact = by_numpy()
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.memory": "4g",
        "spark.driver.maxResultSize": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    return Race(
        lambda: flagged(spark.read.parquet("table")),
        {f"Spark percentile (stopped at {PATIENCE} s)": percentile},
        lambda ours, theirs: ours == exact and theirs in (exact, None),
    )


JOBS = {
    "IQR from Parquet, 1e7 rows, whole process": partial(one_machine, 10**7),
    "IQR from Parquet, 1e8 rows, whole process": partial(one_machine, 10**8),
    "IQR on Dask, 1e7 rows": partial(on_dask, 10**7),
    "IQR on Dask, 1e8 rows": partial(on_dask, 10**8),
    "IQR on Spark, 1e7 rows": partial(on_spark, 10**7),
}
