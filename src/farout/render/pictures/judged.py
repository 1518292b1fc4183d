"""The rows of one fit under a row method, ready to plot by any two of their figures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from farout.core.arrays import Bools, Floats, Ints
from farout.engine.rows import RowAnalysis
from farout.methods.row import Model, Rows
from farout.render.pictures.axis import frame
from farout.render.pictures.marks import Sheet
from farout.render.pictures.scene import Scene
from farout.render.pictures.style import FLAGGED


@dataclass(frozen=True)
class Judged:
    """`flagged` indexes the rows, strangest first. Each passed row stands for `weight` rows."""

    model: Model
    position: Ints
    rows: Rows
    quantities: dict[str, Any]
    flagged: Ints
    passed: Bools
    weight: float
    title: str
    note: str

    @classmethod
    def of(cls, scene: Scene, fit: int) -> Self:
        analysis = scene.analysis
        assert isinstance(analysis, RowAnalysis)
        model = analysis.judge.models[fit]
        assert model is not None
        position, rows, verdict = analysis.judged(fit)
        note = scene.sample_note(len(position), int(analysis.checked[fit]))
        found, quantities = scene.ranked, verdict.quantities
        found = found.take((found.fit == fit) & np.isfinite(found.score))
        if len(more := found.take(~np.isin(found.position, position))):
            position = np.append(position, more.position)
            rows = analysis.layout.rows(np.vstack([rows.values, more.value]))
            quantities = {n: np.append(q, more.quantities[n]) for n, q in quantities.items()}
        order = np.argsort(position, kind="stable")
        flagged = order[np.searchsorted(position, found.position, sorter=order)]
        passed = np.ones(len(position), bool)
        passed[flagged] = False
        weight = (analysis.checked[fit] - analysis.flagged[fit]) / max(passed.sum(), 1)
        title = scene.group_title(fit)
        return cls(model, position, rows, quantities, flagged, passed, weight, title, note)

    def frame(self, sheet: Sheet, x: Floats, y: Floats, x_also: Any = (), y_also: Any = ()) -> None:
        for name, values, also in (("x", x, x_also), ("y", y, y_also)):
            frame(sheet.ax, name, values[self.passed], np.append(values[self.flagged], also))

    def mark(self, sheet: Sheet, x: Floats, y: Floats, size: Floats | None = None) -> None:
        own = self.flagged
        sheet.marks(
            self.position[own], x[own], y[own], FLAGGED, None if size is None else size[own]
        )


def fitted_groups(scene: Scene, most: int) -> list[int]:
    return [group for group in scene.chosen_groups(most) if scene.analysis.checked[group]]


def entries_of(scene: Scene, groups: list[int]) -> list[int]:
    return [c * len(scene.groups) + group for c in range(len(scene.columns)) for group in groups]
