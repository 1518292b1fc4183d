"""Count each method's passes over a Dask frame, and the bytes that they bring to the driver.

python -m benchmarks.traffic [ROWS]
"""

import pickle
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd

import farout as fo
from farout.tables.clusters.dask import DaskCluster

PARTITION_ROWS = 1_000_000
CASES = [
    *((method, {"columns": "x"}) for method in ("zscore", "iqr", "mad", "percentile", "auto")),
    ("iqr", {"columns": "x", "by": "site"}),
    ("iqr", {"columns": "x", "by": "shop"}),
    *((method, {"columns": ["x", "y"]}) for method in ("regression", "mahalanobis")),
]


def partition(number):
    random = np.random.default_rng(number)
    x, y = random.standard_normal((2, PARTITION_ROWS))
    shop = random.integers(10_000, size=PARTITION_ROWS)
    return pd.DataFrame({"x": x, "y": x + y, "site": shop % 10, "shop": shop})


def main(rows="1e7"):
    frame = dd.from_map(partition, range(int(float(rows)) // PARTITION_ROWS))
    compute, sizes = DaskCluster.compute, []

    def counted(table, tasks):
        results = compute(table, tasks)
        sizes.append(len(pickle.dumps(results)))
        return results

    DaskCluster.compute = counted
    print("| Method | By | Passes | MB | Findings |")
    for method, options in CASES:
        sizes.clear()
        found = len(fo.find(frame, method, **options).analysis.found)
        passes = sizes[1:]  # the first call fetches the head
        cells = method, options.get("by", ""), len(passes), f"{sum(passes) / 1e6:.1f}", f"{found:,}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
