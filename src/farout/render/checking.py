"""The outcome of a check, as text and JSON."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from farout.core.wording import counted
from farout.engine.check import Outcome
from farout.render import document
from farout.render.records import findings_table
from farout.render.report import FINDINGS_SHOWN, finding_lines, findings_section, stray_notes
from farout.render.save import exported
from farout.render.text import heading, paragraph


def _notes(outcome: Outcome) -> list[str]:
    strays = stray_notes(outcome.analysis) if outcome.analysis else []
    return [*outcome.notes, *strays, *outcome.table.notes]


def report(outcome: Outcome) -> list[str]:
    analysis, failures = outcome.analysis, outcome.failures
    title = f"{'FAILED' if failures else 'Passed'}: {outcome.table.name or 'the batch'}"
    if analysis is not None:
        title += f", {counted(analysis.rows, 'row')} against limits by {analysis.method}"
    sections = [heading(title)]
    sections.append([x for f in failures[:FINDINGS_SHOWN] for x in paragraph(f.reason, "- ", "  ")])
    if (hidden := len(failures) - FINDINGS_SHOWN) > 0:
        sections[-1].append(f"{hidden:,} more not shown. For all of them: --format json.")
    if outcome.guard is not None and outcome.wild:
        sections.append(finding_lines(outcome.guard, outcome.wild, FINDINGS_SHOWN)[0])
    if analysis is not None and any(failure.kind == "flags" for failure in failures):
        sections.append(
            [f"Flagged by {analysis.method}:", *findings_section(analysis, FINDINGS_SHOWN)]
        )
    elif analysis is not None and len(analysis.found) and not outcome.wild:
        flagged = counted(len(analysis.found), "flag")
        sections.append([f"{flagged}: not clearly more than when the limits were fitted."])
    sections.append([line for note in _notes(outcome) for line in paragraph(note, "", "  ")])
    return [line for section in sections if section for line in [*section, ""]][:-1]


def tables(outcome: Outcome) -> Iterator[pa.Table]:
    return exported(outcome.analysis) if outcome.analysis else iter(())


def json_text(outcome: Outcome) -> Iterator[str]:
    head: dict[str, Any] = {
        "passed": not outcome.failures,
        "failures": [{"kind": f.kind, "reason": f.reason} for f in outcome.failures],
        "wild": [],
        "notes": _notes(outcome),
    }
    if outcome.guard is not None and outcome.wild:
        wild = outcome.wild.strangest(100)
        head["wild"] = document.finding_records(
            outcome.guard, wild, findings_table(outcome.guard, wild)
        )
    if outcome.analysis is None:
        return iter([json.dumps(head | {"fits": [], "findings": []}) + "\n"])
    return document.json_text(outcome.analysis, **head)
