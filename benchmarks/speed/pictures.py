"""Pictures and the report, outlier search included, beside Matplotlib's plain scatter plots."""

from pathlib import Path

import numpy as np

import farout as fo
from benchmarks.speed.race import Race

ROWS = 1_000_000


def table():
    """Four synthetic columns, two of them related and one skewed, with 20 wild values."""
    a, b, c, d = np.random.default_rng(0).normal(size=(4, ROWS))
    b += 2 * a
    b[:: ROWS // 20] += 30
    return {"a": a, "b": b, "c": np.exp(c), "d": 100 + 15 * d}


def scatter(path, *pairs):
    from matplotlib.figure import Figure

    for x, y in pairs:
        figure = Figure()
        figure.add_subplot().scatter(x, y)
        figure.savefig(path)
    return Path(path)


def saved(data, method, path):
    fo.find(data, method).save(path)
    return Path(path)


def are_pictures(*paths):
    return all(path.read_bytes().startswith(b"\x89PNG") for path in paths)


def picture(method):
    data = {name: values for name, values in table().items() if name in "ab"}
    peers = {"Matplotlib": lambda: scatter("theirs.png", data.values())}
    return Race(lambda: saved(data, method, "ours.png"), peers, are_pictures, target=1)


def report(method):
    """The report may take twice as long as one scatter plot of each column, and 2 MB."""
    data, rows = table(), np.arange(ROWS)
    peers = {"Matplotlib": lambda: scatter("theirs.png", *((rows, y) for y in data.values()))}

    def agree(ours, theirs):
        return ours.stat().st_size < 2e6 and are_pictures(theirs)

    return Race(lambda: saved(data, method, "report.html"), peers, agree, target=0.5)


JOBS = {
    "box plots, 1e6 x 2": lambda: picture("auto"),
    "regression picture, 1e6 x 2": lambda: picture("regression"),
    "report, 1e6 x 4": lambda: report("auto"),
    "regression report, 1e6 x 4": lambda: report("regression"),
}
