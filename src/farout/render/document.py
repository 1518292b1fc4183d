"""An analysis as strict JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.plain import strict
from farout.engine.analysis import Analysis
from farout.engine.columns import ColumnAnalysis
from farout.engine.findings import Findings
from farout.render.records import as_saved, borderline_table, findings_chunks, notes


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
    columns = as_saved(analysis, table).to_pydict() | {"group": _keys(analysis, found.fit)}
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


def json_pieces(head: dict[str, Any], key: str, parts: Iterable[list[Any]]) -> Iterator[str]:
    """An object that ends in a long list, which is never all in memory at once."""
    yield json.dumps(head, allow_nan=False)[:-1] + f', "{key}": ['
    for number, part in enumerate(parts):
        yield ", " * bool(number) + json.dumps(part, allow_nan=False)[1:-1]
    yield "]}\n"


def json_text(analysis: Analysis, **more: Any) -> Iterator[str]:
    findings = (finding_records(analysis, *chunk) for chunk in findings_chunks(analysis))
    return json_pieces(head_record(analysis) | more, "findings", findings)
