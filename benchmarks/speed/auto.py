"""The default rule beside plain box-plot fences, which do far less."""

import numpy as np
import pyarrow as pa

import farout as fo
from benchmarks.speed.race import Race

PLANTED = np.arange(0, 5000, 1000)


def column(count):
    values = np.random.default_rng(0).normal(size=count)
    values[PLANTED] = 1e5
    return values


def only_planted(ours, theirs):
    """The box plot flags the planted values among many; auto flags them alone."""
    return np.array_equal(np.flatnonzero(ours), PLANTED) and np.asarray(theirs)[PLANTED].all()


def long_column():
    import polars as pl

    values = column(10_000_000)
    series = pl.Series(values)

    def polars():
        q1, q3 = series.quantile([0.25, 0.75], "linear")
        return (series < q1 - 1.5 * (q3 - q1)) | (series > q3 + 1.5 * (q3 - q1))

    return Race(lambda: fo.find(values).mask, {"Polars IQR": polars}, only_planted, target=1)


def many_groups():
    keys = np.random.default_rng(1).integers(100_000, size=5_000_000)
    table = pa.table({"key": keys, "x": column(len(keys))})
    return Race(
        lambda: fo.find(table, by=["key"]).mask,
        {"farout iqr": lambda: fo.find(table, "iqr", by=["key"]).mask},
        only_planted,
        target=1 / 3,
    )


JOBS = {"auto, 1e7 values": long_column, "auto, 1e5 groups": many_groups}
