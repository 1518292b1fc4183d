"""Names beside points, placed as the picture is drawn so that none overlaps at any size."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from farout.core.arrays import Bools, Floats
from farout.render.pictures.style import INK, MUTED, lettering

# In order of preference: above, below, right, left, then the diagonals.
_SIDES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]])
_GAPS = (7, 18, 30, 42)  # points; all but the first get a leader line
_WAYS = np.tile(_SIDES, (len(_GAPS), 1))
_OFFSETS = np.repeat(_GAPS, len(_SIDES))[:, None] * _WAYS / np.hypot(*_WAYS.T)[:, None]
_RADIUS = 4  # points to keep clear around a mark


class Labels(Artist):
    """The labels of one axes. Earlier ones choose first, and one with no room is left out."""

    zorder = -1  # drawn before the texts that it moves

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._texts: list[Annotation] = []
        self._marks, self._ink = [np.empty((0, 2))], [np.empty((0, 2))]
        self._leaders = LineCollection([], colors=MUTED, lw=0.5, transform=IdentityTransform())
        self.set_in_layout(False)
        ax.add_artist(self)
        ax.add_collection(self._leaders, autolim=False).set_in_layout(False)

    def add(self, text: str, x: float, y: float, color: str = INK) -> None:
        label = self._ax.annotate(
            text, (x, y), (0, 0), textcoords="offset points", **lettering(text, 8, color)
        )
        label.set(ha="center", va="center", zorder=6, in_layout=False, annotation_clip=False)
        label.set_bbox({"boxstyle": "round,pad=0.1", "fc": "white", "alpha": 0.7, "lw": 0})
        self._texts.append(label)

    def avoid(self, x: Any, y: Any, strictly: bool = False) -> None:
        """Keep labels off these points: always if `strictly`, else where there is a choice."""
        points = np.column_stack(np.broadcast_arrays(x, y))
        (self._marks if strictly else self._ink).append(points[:: 1 + len(points) // 1000])

    def draw(self, renderer: Any) -> None:
        if not self._texts:
            return
        point, ax = renderer.points_to_pixels(1), self._ax
        marks, ink = (
            ax.transData.transform(np.vstack(p)) / point for p in (self._marks, self._ink)
        )
        room = ax.bbox.get_points() / point + [[1, 1], [0, 2]]
        taken, leaders = np.empty((0, 2, 2)), []
        if key := ax.get_legend():
            taken = key.get_window_extent(renderer).get_points()[None] / point
        for text in self._texts:
            text.set_visible(True)
            half = text.get_window_extent(renderer).size / point / 2 + 1
            anchor = ax.transData.transform(text.xy) / point
            centres = anchor + _OFFSETS + _WAYS * half
            centres[:, 0] = np.where(
                _WAYS[:, 0], centres[:, 0], centres[:, 0].clip(*(room[:, 0] + [half[0], -half[0]]))
            )
            boxes = np.stack([centres - half, centres + half], axis=1)
            paths = anchor + _OFFSETS[:, None] * np.linspace(0.2, 1, 8)[:, None]
            free = ((boxes[:, 0] >= room[0] - 0.01) & (boxes[:, 1] <= room[1] + 0.01)).all(axis=1)
            free &= ~_within(marks, boxes, _RADIUS).any(axis=1)
            free &= ~_within(centres, taken, half).any(axis=0)
            crossing = _within(paths.reshape(-1, 2), taken, 0).any(axis=0)
            free &= ~crossing.reshape(len(paths), -1).any(axis=1)
            cost = np.arange(len(boxes)) + 9 * np.minimum(_within(ink, boxes, 2).sum(axis=1), 4)
            others = marks[np.hypot(*(marks - anchor).T) > 2 * _RADIUS]
            cost += 6 * _within(others, boxes, 3 * _RADIUS).any(axis=1)  # whose label would it be?
            best = np.where(free, cost, np.inf).argmin()
            text.set_visible(bool(free[best]))
            if free[best]:
                text.xyann = tuple(centres[best] - anchor)
                taken = np.append(taken, boxes[[best]], axis=0)
                if best >= len(_SIDES):
                    leaders.append(np.array([anchor, paths[best, -1]]) * point)
                    marks = np.vstack([marks, paths[best, :-1]])
        self._leaders.set_segments(leaders)


def _within(points: Floats, boxes: Floats, margin: Any) -> Bools:
    """For each (low corner, high corner) box, which points lie within `margin` of it."""
    return ((points > boxes[:, :1] - margin) & (points < boxes[:, 1:] + margin)).all(axis=2)
