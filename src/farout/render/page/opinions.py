"""What other methods make of the rows that a page lists."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.engine.analysis import Analysis
from farout.engine.panel import Panel, convene
from farout.methods import resolve
from farout.render import comparison
from farout.render.disagreement import disagreements
from farout.render.page.listings import verdicts
from farout.render.pictures.scene import Scene

CELLS = 300_000  # in a table that is worth judging again, unasked
_OTHERS = ("auto", "zscore", "iqr", "mad")


def second_opinions(analysis: Analysis, positions: Ints) -> dict[str, Any] | None:
    """The verdicts of the everyday column methods, if they come cheaply."""
    columns = Scene(analysis).columns
    if analysis.saved or not len(positions) or analysis.rows * len(columns) > CELLS:
        return None
    options = replace(analysis.roles.given, columns=columns, target=None, id=analysis.roles.id)
    methods = [resolve(name) for name in _OTHERS if name != analysis.method.name]
    try:
        others = convene(analysis.table, methods, options).analyses
    except FaroutError:
        return None
    panel = Panel(analysis.table, {str(analysis.method): analysis} | others, {})
    both = panel.positions[np.isin(panel.positions, positions)]
    shown = both[: comparison.ROWS_SHOWN]
    return {
        "verdicts": verdicts(panel, shown, len(both)),
        "disputes": dict(islice(disputes(panel, shown).items(), 3)),
        "elsewhere": len(panel.positions) - len(both),
    }


def disputes(panel: Panel, positions: Ints) -> dict[int, list[str]]:
    """By row, among those at `positions`: why each method flags or passes it."""
    found = disagreements(panel, comparison.EXPLAINED)
    return {
        one.position + 1: comparison.sentences(one) for one in found if one.position in positions
    }
