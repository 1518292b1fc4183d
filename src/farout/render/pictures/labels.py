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
        self._texts: list[tuple[Annotation, float]] = []
        self._marks, self._ink = [np.empty((0, 2))], [np.empty((0, 2))]
        self._leaders = LineCollection([], colors=MUTED, lw=0.5, transform=IdentityTransform())
        self.set_in_layout(False)
        ax.add_artist(self)
        ax.add_collection(self._leaders, autolim=False).set_in_layout(False)

    def add(self, text: str, x: float, y: float, color: str = INK, area: float = 30) -> None:
        """`area` is that of the point's mark, in square points."""
        label = self._ax.annotate(
            text, (x, y), (0, 0), textcoords="offset points", **lettering(text, 8, color)
        )
        label.set(ha="center", va="center", zorder=6, in_layout=False, annotation_clip=False)
        label.set_bbox({"boxstyle": "round,pad=0.1", "fc": "white", "alpha": 0.7, "lw": 0})
        self._texts.append((label, max(np.sqrt(area / 2) - _RADIUS, 0)))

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
        space, leaders = _Space(ax.bbox.get_points() / point + [[1, 1], [0, 2]], marks, ink), []
        if key := ax.get_legend():
            space.taken = key.get_window_extent(renderer).get_points()[None] / point
        for text, bulge in self._texts:
            text.set_visible(True)
            half = text.get_window_extent(renderer).size / point / 2 + 1
            anchor = ax.transData.transform(text.xy) / point
            way, centre = space.claim(anchor, half, bulge)
            text.set_visible(way is not None)
            text.xyann = tuple(centre - anchor)
            if way is not None and way >= len(_SIDES):
                leaders.append(np.array([anchor, anchor + _OFFSETS[way]]) * point)
        self._leaders.set_segments(leaders)


class _Space:
    """What is where on an axes, in points. Boxes are (low corner, high corner)."""

    def __init__(self, room: Floats, marks: Floats, ink: Floats) -> None:
        self.room, self.marks, self.ink = room, marks, ink
        self.taken, self.leaders = np.empty((0, 2, 2)), np.empty((0, 2))

    def claim(self, anchor: Floats, half: Floats, bulge: float) -> tuple[int | None, Floats]:
        """The best free one of the ways to set a box beside `anchor`, and the box's centre."""
        room, centres = self.room, anchor + _OFFSETS + _WAYS * (half + bulge)
        upright = _WAYS[:, 0] == 0  # these may slide to stay inside
        centres[upright, 0] = centres[upright, 0].clip(room[0, 0] + half[0], room[1, 0] - half[0])
        boxes = np.stack([centres - half, centres + half], axis=1)
        paths = anchor + _OFFSETS[:, None] * np.linspace(0.2, 1, 8)[:, None]

        def crossed(obstacles: Floats, margin: float) -> Bools:
            hits = _within(paths.reshape(-1, 2), obstacles, margin).any(axis=0)
            return np.asarray(hits.reshape(len(paths), -1).any(axis=1))

        free = ((boxes[:, 0] >= room[0] - 0.01) & (boxes[:, 1] <= room[1] + 0.01)).all(axis=1)
        free &= ~_within(self.marks, boxes, _RADIUS).any(axis=1)
        free &= ~_within(self.leaders, boxes, 1).any(axis=1)
        free &= ~_within(centres, self.taken, half).any(axis=0) & ~crossed(self.taken, 0)
        if not free.any():
            return None, anchor
        # A label beside another mark, or a leader through one, would seem to belong to it.
        others = self.marks[np.hypot(*(self.marks - anchor).T) > 2 * _RADIUS]
        cost = np.arange(len(boxes))
        cost += np.where(cost < len(_SIDES), 100, 15) * _within(others, boxes, 9).any(axis=1)
        cost += 150 * crossed(np.stack([others, others], axis=1), _RADIUS)
        cost += 9 * np.minimum(_within(self.ink, boxes, 1).sum(axis=1), 3)
        best = int(np.where(free, cost, np.inf).argmin())
        self.taken = np.append(self.taken, boxes[[best]], axis=0)
        self.leaders = np.vstack([self.leaders, paths[best]])
        return best, centres[best]


def _within(points: Floats, boxes: Floats, margin: Any) -> Bools:
    """For each box, which points lie within `margin` of it."""
    return ((points > boxes[:, :1] - margin) & (points < boxes[:, 1:] + margin)).all(axis=2)
