"""Box plots, drawn from the fit's own quartiles and fences."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from farout.core.wording import listed, number
from farout.render.pictures.axis import bulk, frame
from farout.render.pictures.marks import MOST_NAMED, Plot, Sheet
from farout.render.pictures.scene import Cells, Scene
from farout.render.pictures.style import (
    BLUE,
    BORDERLINE,
    FLAGGED,
    INK,
    LIMIT,
    MUTED,
    PALE_BLUE,
    PASSED,
    UNCHECKED,
    lettering,
)
from farout.render.text import clipped

MOST_COLUMNS = 12
MOST_GROUPS = 12
_WHISKER: dict[str, Any] = {"color": BLUE, "lw": 1.1, "marker": "|", "ms": 7, "markevery": [1]}
_HALF = 0.17  # of a box's thickness, where boxes are 1 apart


def plots(scene: Scene, most: int = MOST_COLUMNS) -> tuple[list[Plot], list[int]]:
    chosen = _sets(scene, most)
    return [plot(scene, entries) for entries in chosen], [e for own in chosen for e in own]


def _sets(scene: Scene, most: int) -> list[list[int]]:
    """The entries to draw on each axis."""
    if not scene.groups.by:
        return _alike(scene, scene.chosen_columns(most))
    columns = scene.chosen_columns(max(most // (3 if len(scene.groups) > 4 else 2), 1))
    groups = MOST_GROUPS * (2 if len(columns) == 1 else 1)
    return [scene.chosen_entries(groups, column) for column in columns]


def plot(scene: Scene, entries: list[int]) -> Plot:
    about = f"Box plot of {listed(dict.fromkeys(map(scene.column, entries)))}"
    height = 0.6 + len(entries) * (1.05 if len(entries) < 3 else 0.6 if len(entries) < 7 else 0.4)
    return Plot(partial(_paint, entries), about, scene.sample_note(), height, wide=True)


def _alike(scene: Scene, entries: list[int]) -> list[list[int]]:
    """Columns share an axis if each box takes a fair part of it, unless many axes remain."""
    runs: list[list[int]] = []
    for entry in entries:
        together = [*runs[-1], entry] if runs else []
        q1, q3 = scene.profile["q1"][together], scene.profile["q3"][together]
        if runs and (q3 - q1).min() > (q3.max() - q1.min()) / 3:
            runs[-1] = together
        else:
            runs.append([entry])
    return runs if len(runs) < 4 else [[entry] for entry in entries]


def _paint(entries: list[int], sheet: Sheet) -> None:
    scene, ax = sheet.scene, sheet.ax
    parts = [scene.split(entry) for entry in entries]
    ends = np.array([scene.whiskers(entry) for entry in entries])
    spans = np.array([bulk(np.append(rest.value, near.value)) for rest, near, _ in parts])
    frame(
        ax,
        "x",
        np.array([scene.profile[end][entries] for end in ("min", "max")]),
        limits=np.concatenate([scene.limits(entry) for entry in entries]),
        core=[np.fmin.reduce(spans[:, 0]), np.fmax.reduce(spans[:, 1])],
    )
    _name_rows(sheet, entries)
    named = max(MOST_NAMED // max(sum(bool(len(part[2])) for part in parts), 1), 1)
    for y, (entry, (rest, _, flagged)) in enumerate(zip(entries, parts, strict=True)):
        _box(sheet, entry, y, ends[y], rest)

        # A value that is flagged for its window or its row may lie inside the box: set it beneath.
        level = y if scene.fenced else y + 1.6 * _HALF
        sheet.marks(flagged.position, flagged.value, level, FLAGGED, named=named)
    for y, (_, near, flagged) in enumerate(parts):
        few = 6 if len(entries) < 4 and not len(flagged) else 0
        sheet.marks(near.position, near.value, y, BORDERLINE, named=few)
        for limit in sheet.visible("x", scene.limits(entries[y])):
            sheet.line([limit, limit], [y - _HALF, y + _HALF], LIMIT)
            if len(entries) < 3:
                sheet.labels.add(number(limit, apart=np.ptp(ends[y])), limit, y + _HALF, MUTED)


def title(scene: Scene, entries: list[int]) -> str:
    column = clipped(scene.column(entries[0]), 40)
    if scene.groups.by:
        return f"{column} by {clipped(listed(scene.groups.by), 24)}"
    return column if len(entries) == 1 else ""


def _name_rows(sheet: Sheet, entries: list[int]) -> None:
    scene, ax = sheet.scene, sheet.ax
    sheet.dress(title(scene, entries), "", "")
    names = [*map(scene.group_name if scene.groups.by else scene.column, entries)]
    names = names if scene.groups.by or len(names) > 1 else []
    names = [clipped(name, 20) for name in names]
    ax.set_yticks(range(len(names)), names, **lettering("".join(names), 9))
    ax.set_ylim(len(entries) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def _box(sheet: Sheet, entry: int, y: int, ends: np.ndarray, rest: Cells) -> None:
    scene, ax = sheet.scene, sheet.ax
    q1, median, q3 = (scene.profile[name][entry] for name in ("q1", "median", "q3"))
    if not np.resize(scene.analysis.checked, scene.interest.size)[entry] or np.isnan(median):
        sheet.dots(rest.value, y, UNCHECKED)
        return

    ax.add_patch(Rectangle((q1, y - _HALF), q3 - q1, 2 * _HALF, fc=PALE_BLUE, ec=BLUE, lw=1.1))
    ax.plot([median] * 2, [y - _HALF, y + _HALF], color=INK, lw=1.8, solid_capstyle="butt")
    for hinge, end in ((q1, np.fmin(ends[0], q1)), (q3, np.fmax(ends[1], q3))):
        ax.plot([hinge, end], [y, y], **_WHISKER)
        sheet.labels.avoid(np.linspace(hinge, end, 20), y)
    for edge in (y - _HALF, y, y + _HALF):
        sheet.labels.avoid(np.linspace(q1, q3, 20), edge)
    sheet.dots(rest.value[(rest.value < ends[0]) | (rest.value > ends[1])], y, PASSED)
