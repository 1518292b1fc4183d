"""Two columns against each other."""

from functools import partial

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.render.pictures import series
from farout.render.pictures.axis import frame
from farout.render.pictures.marks import Plot, Sheet
from farout.render.pictures.scene import Scene
from farout.render.pictures.style import BORDERLINE, FLAGGED
from farout.render.text import clipped
from farout.tables.table import Batch

MOST_GROUPS = 6
_FETCHED = 20_000  # marked rows of a table that is not in memory


def plots(scene: Scene, most: int = MOST_GROUPS) -> tuple[list[Plot], list[int]]:
    if len(scene.columns) < 2:
        return series.plots(scene, most)
    pair, count = _pair(scene), len(scene.groups)
    about = f"Scatter plot of {scene.columns[pair[1]]} against {scene.columns[pair[0]]}"
    sets = [[column * count + g for column in pair] for g in scene.chosen_groups(most)]
    made = [Plot(partial(_paint, entries), about, scene.sample_note()) for entries in sets]
    return made, [entry for entries in sets for entry in entries]


def _pair(scene: Scene) -> list[int]:
    """The column most to blame, and the one beside which the flagged rows stand out most."""
    found = scene.ranked.take(slice(50))
    if scene.by_cell or len(scene.columns) == 2 or not len(found):
        return scene.chosen_columns(2)
    first, (positions, batch) = scene.chosen_columns(1)[0], scene.drawn
    places = np.arange(0, len(batch), 1 + len(batch) // 2000)
    some = batch.take(places[~np.isin(positions[places], scene.analysis.found.position)])
    if len(some) < 3:
        return scene.chosen_columns(2)
    usual = np.ma.masked_invalid([some.numbers(name) for name in scene.columns]).T
    odd = found.value[:, [scene.analysis.roles.columns.index(name) for name in scene.columns]]
    usual, odd = ((values - usual.mean(axis=0)) / usual.std(axis=0) for values in (usual, odd))
    r = (usual * usual[:, [first]]).mean(axis=0).clip(-0.9999, 0.9999)
    # What each column adds to a row's squared Mahalanobis distance, given the first.
    added = np.ma.masked_invalid((odd - r * odd[:, [first]]) ** 2 / (1 - r**2))
    gain = np.ma.log(1 + added).mean(axis=0).filled(-1)
    gain[first] = -2
    return sorted([first, int(gain.argmax())])


def _paint(entries: list[int], sheet: Sheet) -> None:
    scene, names = sheet.scene, [sheet.scene.column(entry) for entry in entries]
    (positions, batch), group = scene.drawn, entries[0] % len(scene.groups)
    found = scene.ranked
    flagged = _once(found.position[found.fit % len(scene.groups) == group])
    near = np.empty(0, np.int64)
    if scene.analysis.borderline is not None:
        both = [scene.split(entry)[1].position for entry in entries]
        turns = np.argsort(np.concatenate([np.arange(len(own)) for own in both]), kind="stable")
        near = _once(np.concatenate(both)[turns])
        near = near[~np.isin(near, flagged)]
    own = scene.members(group)
    x, y = (batch.numbers(name)[own] for name in names)
    rest = np.isfinite(x) & np.isfinite(y) & ~np.isin(positions[own], np.append(flagged, near))
    if scene.table.whole is None:
        flagged, near = flagged[:_FETCHED], near[:_FETCHED]
    marked = _values(scene, np.append(flagged, near), names)
    x, y = x[rest], y[rest]
    sheet.dress(scene.group_title(group), clipped(names[0], 48), clipped(names[1], 36))
    for name, values, out, entry in zip("xy", (x, y), marked, entries, strict=True):
        frame(sheet.ax, name, np.append(values, out[len(flagged) :]), out, scene.limits(entry))
    for name, entry in zip("xy", entries, strict=True):
        sheet.limits(name, scene.limits(entry))
    sheet.dots(x, y)
    sheet.marks(flagged, marked[0, : len(flagged)], marked[1, : len(flagged)], FLAGGED)
    sheet.marks(near, marked[0, len(flagged) :], marked[1, len(flagged) :], BORDERLINE)


def _once(positions: Ints) -> Ints:
    return positions[np.sort(np.unique(positions, return_index=True)[1])]


def _values(scene: Scene, positions: Ints, names: list[str]) -> Floats:
    if not len(positions):
        return np.empty((len(names), 0))
    rows = Batch(scene.table.take(positions, names))
    return np.array([rows.numbers(name) for name in names])
