"""What `annotate` and `clean` do to each batch."""

from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from farout.core.errors import FaroutError
from farout.engine.analysis import Analysis
from farout.engine.rows import RowAnalysis
from farout.tables.table import Batch, Change, Changer

Action = Literal["blank", "cap", "drop"]


def annotation(analysis: Analysis) -> Changer:
    judge, taken = analysis.judge, set(analysis.table.schema.names)
    kinds = analysis.judge.quantities if isinstance(analysis, RowAnalysis) else {}

    def free(name: str) -> str:
        """A table that has such a column already keeps it."""
        return free(f"farout_{name}") if name in taken else name

    def change(batch: Batch) -> Change:
        marks = judge.marks(batch)
        added = {"outlier": pa.array(marks.flagged, mask=np.isnan(marks.score))}
        for name, values in {"score": marks.score, **marks.quantities}.items():
            column = pa.array(values, from_pandas=True)
            added[name] = (
                column.cast(pa.int64()) if name in kinds and kinds[name].kind == "i" else column
            )
        return Change(added={free(name): column for name, column in added.items()})

    return change


def cleaning(analysis: Analysis, action: Action) -> Changer:
    if action not in get_args(Action):
        raise FaroutError(f"the action must be blank, cap or drop, not {action!r}")
    if isinstance(analysis, RowAnalysis):
        allowed = ("blank", "drop") if analysis.method.blames_cell else ("drop",)
        if action not in allowed:
            raise FaroutError(
                f"{analysis.method.name} judges whole rows, so it cannot {action} a value; "
                f"use {' or '.join(allowed)}"
            )
    judge = analysis.judge

    def change(batch: Batch) -> Change:
        if action == "drop":
            return Change(dropped=judge.flags(batch))
        cells = judge.cells(batch)
        if action == "blank":
            cells = {name: (rows, np.full(len(rows), np.nan)) for name, (rows, _) in cells.items()}
        return Change(cells=cells)

    return change
