"""From a file to the answer, whole process, beside the script that an analyst would write."""

import json
from pathlib import Path

import numpy as np

from benchmarks.speed.race import Race, command, script

NUMBERS = ["price", "weight", "delay", "count"]
IQR = ["-m", "iqr:quartiles=r7,k=3"]

PANDAS = f"""
import pandas as pd
table = pd.read_csv("table.csv")
numbers = table[{NUMBERS}]
q1, q3 = numbers.quantile(0.25), numbers.quantile(0.75)
flags = (numbers < q1 - 3 * (q3 - q1)) | (numbers > q3 + 3 * (q3 - q1))
"""
POLARS = f"""
import polars as pl
table = pl.read_csv("table.csv")
x = pl.col({NUMBERS})
q1, q3 = x.quantile(0.25, "linear"), x.quantile(0.75, "linear")
flags = table.select((x < q1 - 3 * (q3 - q1)) | (x > q3 + 3 * (q3 - q1)))
"""


def write_table(rows):
    """A clean synthetic CSV of about 44 bytes a row, with one wild value in 20,000."""
    import polars as pl

    random = np.random.default_rng(0)
    wild = 1 + 9 * (random.random((3, rows)) < 5e-5)
    wild[:, rows // 2] = 10
    price, weight, delay = (random.normal(100, 10, (3, rows)) * wild).round(3)
    sites = pl.Series(["north", "south", "east", "west"]).gather(random.integers(4, size=rows))
    table = pl.DataFrame({"site": sites, "price": price, "weight": weight, "delay": delay})
    table.select(
        pl.format("order{}", pl.int_range(rows)).alias("order"),
        pl.all(),
        count=random.integers(500, size=rows),
    ).write_csv("table.csv")


def find(rows, peer):
    def ours():
        answer = json.loads(command("find", "table.csv", *IQR, "--format", "json"))
        return sum(fit["flagged"] for fit in answer["fits"])

    write_table(rows)
    sources = {
        "pandas": PANDAS + "print(flags.sum().sum())",
        "Polars": POLARS + "print(flags.sum().sum_horizontal().item())",
    }
    # Parsing is most of the work, and Polars parses as fast as Arrow does.
    target = 2 if peer == "pandas" and rows > 40 else 1
    return Race(ours, {peer: lambda: int(script(sources[peer]))}, lambda a, b: a == b, target)


def clean():
    def ours():
        command("clean", "table.csv", *IQR, "--action", "drop", "-o", "ours.csv")
        return Path("ours.csv")

    def pandas():
        script(PANDAS + 'table[~flags.any(axis=1)].to_csv("theirs.csv", index=False)')
        return Path("theirs.csv")

    write_table(4_500_000)
    return Race(ours, {"pandas": pandas}, lambda a, b: a.read_bytes() == b.read_bytes())


JOBS = {
    "200 MB CSV to findings, beside pandas": lambda: find(4_500_000, "pandas"),
    "200 MB CSV to findings, beside Polars": lambda: find(4_500_000, "Polars"),
    "40-row CSV to findings, beside pandas": lambda: find(40, "pandas"),
    "200 MB CSV cleaned": clean,
}
