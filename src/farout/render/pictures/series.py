"""Values in order, within their window's band or their limits."""

from functools import partial

import numpy as np
import pyarrow as pa
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from farout.core.arrays import Floats, Ints, to_floats
from farout.engine.roles import is_number
from farout.render.pictures.axis import frame
from farout.render.pictures.marks import Plot, Sheet
from farout.render.pictures.scene import Scene
from farout.render.pictures.style import (
    BLUE,
    BORDERLINE,
    FLAGGED,
    MUTED,
    PALE_BLUE,
    SMALL,
    lettering,
)
from farout.render.text import clipped
from farout.tables.dates import ordering

MOST = 6
_SLICES = 600  # of the axis, in each of which a long series keeps only its extremes


def plots(scene: Scene) -> tuple[list[Plot], list[int]]:
    entries = scene.chosen_entries(MOST)
    return [plot(scene, entry) for entry in entries], entries


def plot(scene: Scene, entry: int) -> Plot:
    about = f"{scene.column(entry)} in order"
    return Plot(partial(_paint, entry), about, scene.sample_note(), 2.4, wide=True)


def _paint(entry: int, sheet: Sheet) -> None:
    scene, ax = sheet.scene, sheet.ax
    cells, (rest, near, flagged) = scene.cells(entry), scene.split(entry)
    order = scene.analysis.roles.order
    sheet.dress(
        scene.group_title(entry), clipped(order or "row", 48), clipped(scene.column(entry), 24)
    )
    along = _along(sheet, np.concatenate([cells.position, flagged.position, near.position]))
    x, flagged_x, near_x = np.split(along, np.cumsum([len(cells), len(flagged)]))
    sequence = np.argsort(x, kind="stable")[: np.isfinite(x).sum()]
    x, cells = x[sequence], cells.take(sequence)
    limits = scene.limits(entry)
    if scene.by_cell and scene.by_cell.windows:
        own = scene.by_cell.judge.entries(np.array(entry), cells.position)
        low, high = scene.by_cell.fences.low[own], scene.by_cell.fences.high[own]
        (band_x, low, _), (_, _, high) = _envelope(x, low), _envelope(x, high)
        ax.fill_between(band_x, low, high, color=PALE_BLUE, lw=0, label="the window's limits")
        limits = np.append(low, high)
    frame(ax, "y", np.append(rest.value, near.value), flagged.value, limits)
    sheet.limits("y", scene.limits(entry))
    line_x, low, high = _envelope(x, cells.value)
    if len(line_x) < len(x):
        line_x, low = np.repeat(line_x, 2), np.column_stack([low, high]).ravel()
    few = len(x) <= 120
    style = {"color": BLUE, "lw": 0.9 if few else 0.55, "marker": "o" if few else "", "ms": 2.5}
    ax.plot(line_x, low, **style, rasterized=scene.listed is not None)
    sheet.labels.avoid(line_x, low)
    sheet.marks(flagged.position, flagged_x, flagged.value, FLAGGED)
    sheet.marks(near.position, near_x, near.value, BORDERLINE, named=3)


def _envelope(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """The least and greatest `y` in each slice of an ascending `x`; of a short series, all."""
    if len(x) <= 2 * _SLICES:
        return x, y, y
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _SLICES)))
    return x[starts], np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)


def _along(sheet: Sheet, positions: Ints) -> Floats:
    """Where these rows lie on the horizontal axis, which it sets up."""
    ax, name = sheet.ax, sheet.scene.analysis.roles.order
    if name is None:
        x = positions + 1.0
    else:
        column = sheet.scene.table.take(positions, [name]).column(0)
        days = None if is_number(column.type) else _days(column)
        x = ordering(column, name) if days is None else days
    finite = x[np.isfinite(x)]
    frame(ax, "x", finite, core=[finite.min(), finite.max()] if len(finite) else None)
    if name is None:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    elif days is not None and len(finite):
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, usetex=False))
        ax.xaxis.get_offset_text().set(size=SMALL, color=MUTED)
    elif not is_number(column.type) and len(finite):
        spots = np.linspace(finite.min(), finite.max(), 4)
        ticks = sorted({int(np.nanargmin(np.abs(x - spot))) for spot in spots})
        words = [clipped(column[i].as_py(), 16) for i in ticks]
        ax.set_xticks(x[ticks], words, **lettering("".join(words), color=MUTED))
    return x


def _days(column: pa.ChunkedArray) -> Floats | None:
    """Moments as Matplotlib counts them, on the column's own clock. None for other spellings."""
    import pyarrow.compute as pc

    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            if pa.types.is_timestamp(column.type):
                column = pc.local_timestamp(column)
            column[:64].cast(kind, safe=False)  # a failing cast is slow, so let it fail early
            moments = column.cast(kind, safe=False).cast(pa.int64())
        except pa.ArrowException:
            continue
        days = to_floats(moments) / 864e8
        # Matplotlib knows the years 1 to 9999, and the axis goes a little beyond the values.
        usable = not ((days < -3e5) | (days > 2e6)).any()
        return days + dates.date2num(np.datetime64(0, "s")) if usable else None
    return None
