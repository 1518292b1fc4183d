"""An analysis as strict JSON."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from farout.engine.analysis import Analysis
from farout.engine.columns import ColumnAnalysis
from farout.engine.findings import Findings
from farout.render.records import borderline_table, findings_chunks, notes


def strict(value: Any) -> Any:
    """Plain values for JSON, which has no NaN or infinity: they become null, "inf" and "-inf"."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return strict(value.tolist())
    return value if value is None or isinstance(value, str | int) else str(value)


def _keys(analysis: Analysis, fits: np.ndarray) -> list[dict[str, Any]]:
    keys = analysis.keys(fits)
    return [{}] * len(fits) if keys is None else strict(keys.to_pylist())


def fit_records(analysis: Analysis) -> list[dict[str, Any]]:
    records = []
    for fit, key in enumerate(_keys(analysis, np.arange(len(analysis.checked)))):
        record = {
            "columns": analysis.columns(fit),
            "group": key,
            "checked": analysis.checked[fit],
            "unchecked": analysis.unchecked[fit],
            "flagged": analysis.flagged[fit],
            "expected": float(f"{analysis.expected[fit]:.6g}"),
            "stats": analysis.stats(fit),
            "notes": analysis.remarks(fit),
        }
        if isinstance(analysis, ColumnAnalysis):
            record["shape"] = analysis.shape(fit) or None
        records.append(strict(record))
    return records


def finding_records(analysis: Analysis, found: Findings, table: pa.Table) -> list[dict[str, Any]]:
    located = analysis.table.locate(found.position[:0])
    absent = ["position", *({"line", "file"} - located.keys())]
    columns = table.drop_columns(absent).to_pydict() | {"group": _keys(analysis, found.fit)}
    columns["id"] = strict(columns["id"]) if analysis.roles.id else columns["id"]
    if not np.isfinite(found.score).all():
        columns |= {name: strict(columns[name]) for name in ("value", "score")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def head_record(analysis: Analysis) -> dict[str, Any]:
    """Everything but the findings."""
    method, table = analysis.method, analysis.table
    record = {
        "method": {"name": method.name} | method.settings,
        "rows": analysis.rows,
        "fits": fit_records(analysis),
        "skipped": [{"column": c, "reason": why} for c, why in analysis.roles.skipped.items()],
        "stray": [
            {"row": stray.position + 1, "column": stray.column, "text": stray.text}
            for stray in table.strays
            if stray.column in analysis.roles.columns
        ],
        "notes": notes(analysis),
    }
    if analysis.borderline is not None:
        borderline = borderline_table(analysis)
        record["borderline"] = finding_records(analysis, analysis.borderline, borderline)
    return record


def json_text(analysis: Analysis, **more: Any) -> Iterator[str]:
    """The document in pieces, so that millions of findings are never all worded at once."""
    head = json.dumps(more | head_record(analysis), allow_nan=False)
    yield head[:-1] + ', "findings": ['
    for number, chunk in enumerate(findings_chunks(analysis)):
        yield (
            ", " * bool(number)
            + json.dumps(finding_records(analysis, *chunk), allow_nan=False)[1:-1]
        )
    yield "]}\n"
