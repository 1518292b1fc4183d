"""What `clean` changed, for the analyst and for their paper."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from farout.core.plain import strict
from farout.core.wording import counted, listed, number
from farout.engine.analysis import Analysis
from farout.engine.changes import Action, before_and_after, replacements
from farout.engine.columns import ColumnAnalysis
from farout.engine.findings import Findings
from farout.render.catalogue import summary
from farout.render.document import json_pieces
from farout.render.records import findings_chunks, findings_table
from farout.render.report import FINDINGS_SHOWN, closing_notes, spelled
from farout.render.text import clipped, columns, heading, paragraph

_KEPT = ["row", "id", "column", "value"]


def _changes(analysis: Analysis, action: Action, found: Findings, table: pa.Table) -> pa.Table:
    new = replacements(analysis, found, action)
    done = np.where(np.isnan(new) & (action == "cap"), "blank", action)
    added = {"action": pa.array(done, pa.string()), "new": pa.array(new, from_pandas=True)}
    return pa.table({name: table[name] for name in _KEPT} | added | {"reason": table["reason"]})


def change_tables(analysis: Analysis, action: Action) -> Iterator[pa.Table]:
    return (_changes(analysis, action, *chunk) for chunk in findings_chunks(analysis))


def _outcome(analysis: Analysis, action: Action) -> str:
    """What was done, as it follows "were" in a sentence."""
    found = analysis.found
    if action == "drop":
        rows = counted(analysis.mask.sum(), "row")
        return f"{rows} of {analysis.rows:,} dropped"
    blanks = int(np.isnan(replacements(analysis, found, action)).sum())
    limit = "limit"
    if isinstance(analysis, ColumnAnalysis) and analysis.method.discerning:
        limit = "nearest value that passed"
    done = [f"{counted(len(found) - blanks, 'value')} capped at the {limit}"] * (action == "cap")
    return listed(done + [f"{counted(blanks, 'value')} made blank"] * (blanks > 0 or not done))


def methods_paragraph(analysis: Analysis, action: Action) -> str:
    import farout

    method, roles = analysis.method, analysis.roles
    settings = ", ".join(f"{k} = {v}".lower() for k, v in method.settings.items() if v is not None)
    scope = f" within each {listed(roles.by)}" if roles.by else ""
    if roles.window:
        scope += f", in a {'trailing' if roles.trailing else 'centred'} window of {roles.window}"
    unit = "value" if isinstance(analysis, ColumnAnalysis) else "row"
    checked, flagged = int(analysis.checked.sum()), len(analysis.found)
    return (
        f"We screened {listed(roles.columns, 12)} for outliers{scope}, using the {method.name} "
        f"method of farout {farout.__version__} ({settings}). {summary(type(method))} Of "
        f"{counted(checked, unit)} checked, {flagged:,} ({flagged / max(checked, 1):.1%}) "
        f"{'was' if flagged == 1 else 'were'} flagged; {analysis.unchecked.sum():,} more could "
        f"not be checked and stayed as they were. Treatment: {_outcome(analysis, action)}. "
        f"Reference: {method.source}."
    )


def cleaning_report(analysis: Analysis, action: Action) -> list[str]:
    figures = before_and_after(analysis, action)
    lines = [*heading(f"{_outcome(analysis, action)}, by {analysis.method}"), ""]
    if len(found := analysis.found.strangest(FINDINGS_SHOWN)):
        rows = [
            [
                str(change["row"]),
                *([clipped(change["id"] or "", 24)] if analysis.roles.id else []),
                clipped(change["column"], 24),
                spelled(change["value"]),
                spelled(change["new"]) or {"drop": "dropped", "blank": "blank"}[change["action"]],
            ]
            for change in _changes(
                analysis, action, found, findings_table(analysis, found)
            ).to_pylist()
        ]
        lines += columns(["row", *["id"] * bool(analysis.roles.id), "column", "was", "now"], rows)
        if hidden := len(analysis.found) - len(found):
            lines.append(f"{hidden:,} more not shown. For every change: --format csv.")
        lines.append("")
    changed = {n: f for n, f in figures.items() if any(a != b for a, b in f.values())} or figures
    rows = [
        [clipped(name, 24) * (1 - when), ("before", "after")[when]]
        + [number(values[when], 5, own["sd"][1] / 10) for values in own.values()]
        for name, own in list(changed.items())[:FINDINGS_SHOWN]
        for when in (0, 1)
    ]
    lines += columns(["column", "", "count", "mean", "sd", "median"], rows)
    if (hidden := len(changed) - FINDINGS_SHOWN) > 0:
        lines.append(f"{hidden:,} more columns changed. For all of them: --format json.")
    lines += [
        "",
        *heading("For a methods section"),
        *paragraph(methods_paragraph(analysis, action)),
    ]
    notes = [line for note in closing_notes(analysis) for line in paragraph(note, "", "  ")]
    return lines + [""] * bool(notes) + notes


def json_text(analysis: Analysis, action: Action) -> Iterator[str]:
    head = {
        "method": {"name": analysis.method.name} | analysis.method.settings,
        "action": action,
        "rows": analysis.rows,
        "columns": [
            {"column": name}
            | {
                when: {label: values[index] for label, values in own.items()}
                for index, when in enumerate(("before", "after"))
            }
            for name, own in before_and_after(analysis, action).items()
        ],
        "paragraph": methods_paragraph(analysis, action),
        "notes": closing_notes(analysis),
    }
    changes = (strict(table.to_pylist()) for table in change_tables(analysis, action))
    return json_pieces(strict(head), "changes", changes)
