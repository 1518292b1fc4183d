"""The page's pictures, each with its figures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from farout.core.arrays import Ints
from farout.core.wording import counted, number
from farout.engine.panel import Panel
from farout.render.page.svg import Drawing
from farout.render.pictures import box, histogram, series
from farout.render.pictures.kinds import KINDS, left_out, suitable
from farout.render.pictures.marks import Plot
from farout.render.pictures.scene import Scene
from farout.render.report import expected_text
from farout.render.text import clipped

MOST = 12
BYTES = 1_000_000  # of pictures, after which no more are drawn
_HISTOGRAM = 200  # values, from which a histogram says more than a box
_FIVE = {"min": "least", "q1": "Q1", "median": "median", "q3": "Q3", "max": "greatest"}

Figures = list[dict[str, str]]


@dataclass(frozen=True)
class Draft:
    """A card yet to be drawn, and the `entries` that it accounts for."""

    title: str
    plot: Plot
    figures: Figures = field(default_factory=list)
    entries: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Card:
    title: str
    drawing: Drawing
    figures: Figures


@dataclass(frozen=True)
class Gallery:
    cards: list[Card]
    note: str


def cards(scene: Scene, most: int = MOST) -> Gallery:
    made: list[Card] = []
    entries: set[int] = set()
    for draft in islice(_drafts(scene, most), most):
        if sum(len(card.drawing.svg) for card in made) > BYTES:
            break
        made.append(Card(draft.title, Drawing.of(scene, draft.plot, len(made)), draft.figures))
        entries.update(draft.entries)
    return Gallery(made, left_out(scene, sorted(entries)))


def method_cards(panel: Panel, positions: Ints) -> Gallery:
    """The first picture that suits each method."""
    made: list[Card] = []
    for name, analysis in panel.analyses.items():
        if sum(len(card.drawing.svg) for card in made) > BYTES:
            break
        scene = Scene(analysis, positions)
        plot, entries = _first(scene)
        title = f"{name}: {counted(len(panel.flagged[name]), 'row')} flagged"
        drawing = Drawing.of(scene, plot, len(made), left_out(scene, entries))
        made.append(Card(title, drawing, []))
    hidden = len(panel.analyses) - len(made)
    return Gallery(made, f"{counted(hidden, 'more method')} not drawn." * bool(hidden))


def _first(scene: Scene) -> tuple[Plot, list[int]]:
    kind = suitable(scene)
    if kind == "box":
        top = scene.chosen_columns(1)[0]
        entries = next(e for e in box.sets(scene) if e[-1] // len(scene.groups) >= top)
        return box.plot(scene, entries), entries
    plots, entries = KINDS[kind](scene, 1)
    return plots[0], entries


def _drafts(scene: Scene, most: int) -> Iterator[Draft]:
    if scene.by_cell is None and (kind := suitable(scene)) != "box":
        yield from _fit_drafts(scene, kind, min(most, 4))
        most = min(most, 6)
    if scene.analysis.roles.window:
        for entry in scene.chosen_entries(most):
            figures = [_figures(scene, entry)]
            yield Draft(scene.column(entry), series.plot(scene, entry), figures, [entry])
        return
    for column in scene.chosen_columns(most if not scene.groups.by else min(most, 6)):
        entries = scene.chosen_entries(box.MOST_GROUPS, column)
        many = (
            scene.by_cell and not scene.groups.by and scene.analysis.checked[column] >= _HISTOGRAM
        )
        plot = histogram.plot(scene, column) if many else box.plot(scene, entries, titled=False)
        yield Draft(scene.columns[column], plot, [_figures(scene, e) for e in entries], entries)


def _fit_drafts(scene: Scene, kind: str, most: int) -> Iterator[Draft]:
    plots, entries = KINDS[kind](scene, most)
    groups = sorted({entry % len(scene.groups) for entry in entries})
    for plot, group in zip(plots, groups, strict=True):
        own = [entry for entry in entries if entry % len(scene.groups) == group]
        yield Draft(
            scene.analysis.title(group), plot, [_counts(scene, group) | _fit(scene, group)], own
        )
    if kind == "regression" and not scene.groups.by:
        yield from (Draft("Diagnostics", plot) for plot in KINDS["diagnostics"](scene)[0])


def _counts(scene: Scene, fit: int) -> dict[str, str]:
    analysis = scene.analysis
    counts = {
        "flagged": analysis.flagged,
        "borderline": getattr(analysis, "borderline_counts", None),
    }
    counts |= {"checked": analysis.checked, "unchecked": analysis.unchecked}
    figures = {name: f"{own[fit]:,}" for name, own in counts.items() if own is not None}
    if analysis.borderline is None and not np.isnan(analysis.expected).all():
        figures["expected by chance"] = expected_text(analysis.expected[fit])
    return figures


def _fit(scene: Scene, fit: int) -> dict[str, str]:
    stats = scene.analysis.stats(fit).items()
    return {
        name.replace("r_squared", "R²").replace("_", " "): _number(value)
        for name, value in stats
        if isinstance(value, int | float) and name not in ("f", "f_p")
    }


def _figures(scene: Scene, entry: int) -> dict[str, str]:
    five = {word: scene.profile[name][entry] for name, word in _FIVE.items()}
    apart = (five["Q3"] / 2 - five["Q1"] / 2) or np.inf
    if scene.fenced:
        fences = scene.fenced.fences
        five |= {"lower limit": fences.low[entry], "upper limit": fences.high[entry]}
    figures = {word: _number(value, apart) for word, value in five.items()}
    if scene.by_cell:
        figures = _counts(scene, entry) | figures
    if scene.groups.by:
        return {"group": clipped(scene.group_title(entry), 40)} | figures
    shape = scene.by_cell and scene.by_cell.shape(entry)
    return figures | ({"shape": shape} if shape else {})


def _number(value: float, apart: float = np.inf) -> str:
    return "-" if np.isnan(value) else number(value, apart=apart)
