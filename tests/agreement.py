"""Awkward tables, and what it means for another route to give the in-memory answer."""

import numpy as np
import pandas as pd
import pytest

from farout.stats import selection, stream

ROWS = 6000


def awkward(rows=ROWS):
    """One column of each kind that defeats approximate quantiles, with some wild values."""
    random = np.random.default_rng(7)
    normal = random.standard_normal((5, rows))
    frame = pd.DataFrame(
        {
            "name": [f"item {row}" for row in range(rows)],
            "site": random.choice(np.array(["north", "south", "west", None]), rows),
            "shop": random.integers(rows // 12, size=rows) * (random.random(rows) < 0.7),
            "sorted": np.sort(np.exp(normal[0])),
            "drifting": normal[1] + np.linspace(0, 9, rows) ** 2 / 9,
            "tied": np.round(2 * normal[2]).astype(np.int64),
            "gappy": np.where(random.random(rows) < 0.6, np.nan, 1e9 + normal[3]),
        }
    )
    frame.loc[[0, rows // 2, rows - 1], "drifting"] = [-80, np.inf, 90]
    frame.loc[[5, rows - 7], "tied"] = [400, -300]
    frame.loc[rows // 3 : rows // 2, "gappy"] = np.nan
    return frame


NUMBERS = ["sorted", "drifting", "tied", "gappy"]
CUTS = [0, 0, 1, 3, 3, 5000, 5020, ROWS, ROWS]
"""Where partitions begin and end: some are empty, and one holds most of the rows."""


def assert_same(result, expected):
    ours, theirs = result.findings, expected.findings
    assert len(theirs), "the case has nothing to find"
    ours, theirs = (found.sort_values(["row", "column"]) for found in (ours, theirs))
    for name in ("row", "id", "group", "column", "value", "reason"):
        assert _plain(ours[name]) == _plain(theirs[name]), name
    assert ours["score"].to_list() == pytest.approx(theirs["score"].to_list(), rel=1e-5)
    for name in ("checked", "unchecked", "flagged"):
        assert getattr(result.analysis, name).tolist() == getattr(expected.analysis, name).tolist()
    if hasattr(expected.analysis, "fences"):
        for side in ("low", "high"):
            fences = [getattr(own.analysis.fences, side) for own in (result, expected)]
            np.testing.assert_allclose(*fences, rtol=1e-12, atol=1e-12)


def mislead(monkeypatch):
    """Give each selection a sample of only its smallest values. Returns the plans tried."""
    tried = []

    class Misled(selection.Selection):
        def __init__(self, count, sample, complete=False):
            super().__init__(count, np.sort(sample)[: len(sample) // 5])

        def plan(self, ranks, budget):
            tried.append(super().plan(ranks, budget))
            return tried[-1]

    monkeypatch.setattr(stream, "Selection", Misled)
    return tried


def _plain(column):
    return [None if pd.isna(cell) else cell for cell in column]
