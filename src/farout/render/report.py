"""The terminal report: the strangest findings, then a line for each column."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from farout.core.wording import counted, listed, number
from farout.engine.analysis import Analysis
from farout.engine.columns import ColumnAnalysis
from farout.engine.findings import Findings
from farout.render.records import findings_table, group_column, notes
from farout.render.text import clipped, columns, heading, paragraph, with_sentences
from farout.stats.shape import TOO_FEW, whiskers

FINDINGS_SHOWN = 20
BORDERLINE_SHOWN = 8
FITS_SHOWN = 24
BOX = 21  # characters


def report(analysis: Analysis, show: int = FINDINGS_SHOWN) -> list[str]:
    sections = [
        heading(headline(analysis)),
        findings_section(analysis, show),
        _borderline_section(analysis),
        _fits_section(analysis),
        [line for note in closing_notes(analysis) for line in paragraph(note, "", "  ")],
    ]
    return [line for section in sections if section for line in [*section, ""]][:-1]


def headline(analysis: Analysis) -> str:
    found = counted(len(analysis.found), "outlier") if len(analysis.found) else "No outliers"
    if not analysis.checked.any():
        found = "Nothing could be checked"
    where = f" of {analysis.table.name}" if analysis.table.name else ""
    how = f"by {analysis.method}"
    if window := analysis.roles.window:
        how += f" in a {'trailing ' * analysis.roles.trailing}window of {window:,}"
    return f"{found} in {counted(analysis.rows, 'row')}{where}, {how}"


def repeats(found: Findings, most: int) -> tuple[Findings, list[np.ndarray]]:
    """The strangest findings, taking a value that repeats in one fit once; and the rows of each."""
    reach = 100 * most
    while True:
        # Equal values have equal scores, so cutting at a score keeps every repeat.
        few = found.take(found.score >= np.sort(found.score)[-reach:][:1].min(initial=np.inf))
        few = few.take(few.ranking())
        value = few.value if few.value.ndim == 1 else few.position
        order = np.lexsort((few.score, value, few.fit))
        keys = np.column_stack([few.score, value, few.fit])[order]
        starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1))[: len(few)])
        if len(starts) >= most or len(few) == len(found):
            break
        reach = 2 * len(few)
    ends = np.append(starts[1:], len(few))
    lines = np.argsort(order[starts])[:most]
    rows = [few.position[order[starts[line] : ends[line]]] + 1 for line in lines]
    return few.take(order[starts[lines]]), rows


def finding_lines(
    analysis: Analysis, found: Findings, most: int, borderline: bool = False
) -> tuple[list[str], int]:
    """A table of findings, and how many it covers."""
    found, rows = repeats(found, most)
    if not len(found):
        return [], 0
    table = findings_table(analysis, found, borderline).to_pydict()
    cells = [["row", *map(str, table["row"])]]
    pairs = zip(table["line"], table["row"], strict=True)
    if any(table["file"]):
        cells.append(_labels("file", table["file"], 40))
    elif any(line not in (None, row + 1, row) for line, row in pairs):
        cells.append(_labels("line", table["line"]))
    cells += [_labels("id", table["id"])] * bool(analysis.roles.id)
    cells += _group_labels(analysis, found.fit)
    cells += [_labels("column", table["column"])] * (len(analysis.roles.columns) > 1)
    cells.append(["value", *map(spelled, table["value"])])
    header, *body = zip(*cells, strict=True)
    reasons = [
        reason if len(own) == 1 else f"{reason}; in {_rows(own, borderline)}"
        for reason, own in zip(table["reason"], rows, strict=True)
    ]
    return with_sentences(header, body, "reason", reasons), sum(map(len, rows))


def _labels(title: str, values: Iterable[Any], width: int = 24, blank: str = "") -> list[str]:
    return [clipped(blank if text is None else text, width) for text in (title, *values)]


def _group_labels(analysis: Analysis, fits: np.ndarray) -> list[list[str]]:
    if not (by := analysis.groups.by):
        return []
    return [_labels(", ".join(by), group_column(analysis, fits).to_pylist(), blank="(blank)")]


def spelled(value: float | None) -> str:
    """As the file has it, unless it has more digits than anyone types."""
    if value is None:
        return ""
    typed = f"{value:,.15g}"
    return typed if len(typed.lstrip("-0.")) <= 14 else number(value, 6)


def _rows(rows: np.ndarray, some: bool) -> str:
    """`some` if there may be more, as only the strangest borderline values are kept."""
    few = listed(rows.tolist()) if len(rows) <= 6 else ", ".join(map(str, rows[:4])) + ", ..."
    return f"rows {few}" if some else f"{len(rows):,} rows: {few}"


def findings_section(analysis: Analysis, show: int) -> list[str]:
    lines, shown = finding_lines(analysis, analysis.found, show) if show else ([], 0)
    if hidden := len(analysis.found) - shown:
        lines += paragraph(
            f"{hidden:,} more not shown. For all of them: -o findings.csv, or result.findings."
        )
    return lines


def borderline_sentence(analysis: Analysis) -> str:
    """How many values are the textbook's outliers only, and why they pass."""
    assert isinstance(analysis, ColumnAnalysis) and analysis.borderline_counts is not None
    counts = analysis.borderline_counts
    shapes = Counter(analysis.shape(fit) for fit in np.flatnonzero(counts)[:1000])
    words = {
        word: None for shape, _ in shapes.most_common() for word in shape.split(" and ") if word
    }
    total = int(counts.sum())
    why = (
        "there are too few values to tell"
        if set(shapes) == {TOO_FEW}
        else ("within reach of the column's own tail" + (f" ({', '.join(words)})" if words else ""))
    )
    return (
        f"Borderline: {counted(total, 'value')} beyond the box plot's fences, but {why}. "
        f"-m iqr flags {'it' if total == 1 else 'them'}."
    )


def _borderline_section(analysis: Analysis) -> list[str]:
    if not analysis.borderline:
        return []
    assert isinstance(analysis, ColumnAnalysis) and analysis.borderline_counts is not None
    total = analysis.borderline_counts.sum()
    most = BORDERLINE_SHOWN if total <= BORDERLINE_SHOWN else BORDERLINE_SHOWN // 2
    lines, shown = finding_lines(analysis, analysis.borderline, most, borderline=True)
    lines += [f"{total - shown:,} more not shown."] * bool(total > shown)
    return paragraph(borderline_sentence(analysis)) + lines


def _shown_fits(analysis: Analysis) -> list[int]:
    return analysis.notable(FITS_SHOWN if len(analysis.checked) <= FITS_SHOWN else FITS_SHOWN // 2)


def _fits_section(analysis: Analysis) -> list[str]:
    fits = _shown_fits(analysis)
    cells = _group_labels(analysis, np.array(fits))
    counts = {"flagged": analysis.flagged, "unchecked": analysis.unchecked}
    if isinstance(analysis, ColumnAnalysis):
        if len(analysis.roles.columns) > 1 or not cells:
            cells.insert(0, _labels("column", (analysis.columns(fit)[0] for fit in fits), 40))
        cells.append(["box plot", *_boxes(analysis, fits)])
        if analysis.borderline_counts is not None:
            counts["borderline"] = analysis.borderline_counts
    elif not cells:
        cells.append(_labels("fit", map(analysis.title, fits), 120))
    text = range(len(cells))
    cells += [[name, *(f"{values[fit]:,}" for fit in fits)] for name, values in counts.items()]
    if expected := not np.isnan(analysis.expected[fits]).all():
        cells.append(["expected", *map(expected_text, analysis.expected[fits])])
    header, *body = zip(*cells, strict=True)
    lines = columns(header, body, left=text, whole=[p for p in text if header[p] == "box plot"])
    if hidden := len(analysis.checked) - len(fits):
        flagged = len(analysis.found) - analysis.flagged[fits].sum()
        unchecked = analysis.unchecked.sum() - analysis.unchecked[fits].sum()
        lines += paragraph(
            f"{hidden:,} more not shown, with {flagged:,} flagged and {unchecked:,} unchecked. "
            "For all of them: --format json, or result.summary."
        )
    if expected:
        lines.append("(expected: the flags that clean normal data would get by chance)")
    return lines


def expected_text(expected: float) -> str:
    return (
        "-"
        if np.isnan(expected)
        else f"{expected:,.{2 if 0 < expected < 0.095 else 1 if expected < 100 else 0}f}"
    )


@np.errstate(all="ignore")
def _boxes(analysis: ColumnAnalysis, fits: Iterable[int]) -> list[str]:
    """Each fit on its own scale: * is flagged, and o is beyond the whiskers but passed."""
    figures = analysis.profile
    reach = 1.5 * (figures["q3"] - figures["q1"])
    low, high = figures["q1"] - reach, figures["q3"] + reach
    if analysis.windows is None:
        inner = analysis.judge.box or analysis.fences
        low, high = (
            np.fmax(inner.low, analysis.fences.low),
            np.fmin(inner.high, analysis.fences.high),
        )
    ends = np.clip([low, high], figures["min"], figures["max"])
    if analysis.rows * len(analysis.roles.columns) < 1 << 17 and analysis.table.whole is not None:
        # Among few values, the last one inside a fence can be far from it.
        ends = np.array(
            [
                [*whiskers(analysis.survey.one(fit), ends[0, [fit]], ends[1, [fit]])[:, 0]]
                for fit in fits
            ]
        ).T
    else:
        ends = ends[:, list(fits)]
    boxes = []
    for fit, (first, last) in zip(fits, ends.T, strict=True):
        least, q1, median, q3, most = (
            figures[n][fit] for n in ("min", "q1", "median", "q3", "max")
        )
        line = np.full(BOX, " ")
        if analysis.checked[fit] and least <= most:

            def spot(values: Any, least: float = least, most: float = most) -> Any:
                share = (np.clip(values, least, most) / 2 - least / 2) / (most / 2 - least / 2 or 1)
                return np.rint(np.nan_to_num(share) * (BOX - 1)).astype(int)

            line[spot([least, most])] = "o"
            for found, mark in ((analysis.borderline, "o"), (analysis.found, "*")):
                if found is not None:
                    line[spot(found.value[found.fit == fit])] = mark
            line[spot(first) : spot(last) + 1] = "-"
            line[spot(q1) : spot(q3) + 1] = "="
            line[spot([q1, q3, median])] = ["[", "]", "|"]
        boxes.append("".join(line))
    return boxes


def stray_notes(analysis: Analysis) -> list[str]:
    strays = [stray for stray in analysis.table.strays if stray.column in analysis.roles.columns]
    cells = (f'"{clipped(s.text, 30)}" in row {s.position + 1} of {s.column}' for s in strays)
    return [f"Text among numbers, unchecked and probably wrong: {listed(cells, 5)}."] * bool(strays)


def closing_notes(analysis: Analysis) -> list[str]:
    """Remarks on the fits shown, stray text, columns left out, and what reading assumed."""
    remarked: dict[str, list[str]] = {}
    for fit in _shown_fits(analysis):
        for remark in analysis.remarks(fit):
            remarked.setdefault(remark, []).append(clipped(analysis.title(fit), 40))
    alone = len(analysis.checked) == 1
    lines = [
        remark if alone else f"{listed(titles, 3)}: {remark}" for remark, titles in remarked.items()
    ]
    lines += stray_notes(analysis)
    roles = {analysis.roles.id, analysis.roles.order, *analysis.roles.by}
    skipped: dict[str, list[str]] = {}
    for name, why in analysis.roles.skipped.items():
        if name not in roles:
            skipped.setdefault(why, []).append(clipped(name, 30))
    if skipped:
        reasons = (
            f"{listed(names, 6)} ({why.removeprefix('holds ')})" for why, names in skipped.items()
        )
        lines.append(f"Skipped: {'; '.join(reasons)}.")
    return lines + notes(analysis)
