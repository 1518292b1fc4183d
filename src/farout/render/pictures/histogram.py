"""Histograms, with the limits."""

from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator

from farout.core.arrays import Floats
from farout.core.wording import number
from farout.render.pictures.axis import bulk, frame, linear_range
from farout.render.pictures.marks import Plot, Sheet
from farout.render.pictures.scene import Scene
from farout.render.pictures.style import BLUE, BORDERLINE, FLAGGED, MUTED, PALE_BLUE, PASSED
from farout.render.text import clipped

MOST = 9


def plots(scene: Scene, most: int = MOST) -> tuple[list[Plot], list[int]]:
    entries = scene.chosen_entries(most)
    return [plot(scene, entry) for entry in entries], entries


def plot(scene: Scene, entry: int) -> Plot:
    about = f"Histogram of {scene.column(entry)}"
    return Plot(partial(_paint, entry), about, scene.sample_note(), 2.4)


def _paint(entry: int, sheet: Sheet) -> None:
    scene, ax = sheet.scene, sheet.ax
    rest, near, flagged = scene.split(entry)
    values, limits = scene.cells(entry).value, scene.limits(entry)
    passed = np.append(rest.value, near.value)
    low, high = linear_range(passed, flagged.value, limits, bulk(passed))
    edges = _edges(values[(values >= low) & (values <= high)], low, high)
    counts = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))[0]
    frame(
        ax, "x", passed, flagged.value, limits, edges[[0, -1]] if len(counts) > 1 else [low, high]
    )
    sampled = " in the sample" if scene.sample_note() else ""
    sheet.dress(scene.group_title(entry), clipped(scene.column(entry), 48), f"rows{sampled}")
    top = 1.15 * max(counts.max(), 1)
    ax.set_ylim(0, top)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    # One outline with walls between its bars is drawn much faster than a patch for each.
    ax.stairs(counts, edges, fill=True, fc=PALE_BLUE, ec=BLUE, lw=0.9)
    ax.vlines(edges[1:-1], 0, np.minimum(counts[:-1], counts[1:]), color="white", lw=0.7)
    for share in np.linspace(0.1, 1, 6):
        sheet.labels.avoid(edges[:-1] + np.diff(edges) / 2, share * counts)
    sheet.limits("x", limits)

    def on_bars(x: Floats) -> Floats:
        return np.r_[0, counts, 0][np.searchsorted(edges, x, "right")] + 0.04 * top

    far = rest.value[(rest.value < edges[0]) | (rest.value > edges[-1])]
    sheet.dots(far, 0.04 * top, PASSED)
    sheet.marks(flagged.position, flagged.value, on_bars(flagged.value), FLAGGED)
    for limit in sheet.visible("x", limits):
        sheet.labels.add(number(limit, apart=high - low), limit, 0.97 * top, MUTED)
    sheet.marks(near.position, near.value, on_bars(near.value), BORDERLINE)


def _edges(values: Floats, low: float, high: float) -> Floats:
    """Bins of a round width. Rounded data gets a whole number of its steps in each bin."""
    distinct = np.unique(values[:: 1 + len(values) // 5000])
    if len(distinct) < 2:
        centre = values[0] if len(values) else low / 2 + high / 2
        return centre + (high - low) * np.array([-0.03, 0.03])
    least, most, step = values.min(), values.max(), np.diff(distinct).min()
    bins = int(np.clip(3 * len(values) ** (1 / 3), 6, 60))
    width = np.diff(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(least, most))[0]
    first = np.floor(least / width) * width
    if step > width / 8:
        ratio = width / step
        if ratio < 1.5 or abs(ratio - round(ratio)) > 1e-6:
            width, first = step * max(round(ratio), 1), least - step / 2
    first -= 1e-6 * width  # a value on an edge belongs to the right, whatever its rounding
    return first + width * np.arange(int((most - first) / width) + 2)
