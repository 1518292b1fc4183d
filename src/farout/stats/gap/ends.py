"""Both ends of every entry, turned to face the same way, so that a rule is written once."""

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.summary import Summary


class Ends:
    """With E entries, ends 0 to E - 1 are the low ones, negated, and the next E the high ones.

    Further out is then always larger. A *depth* counts inward from 0, the most extreme value.
    Arrays have one column for each end.

    >>> from farout.stats.matrix import MatrixSummary
    >>> Ends(MatrixSummary(np.array([[1.0, 2, 3, 9]]))).every(np.array([[0, 0], [1, 1]])).tolist()
    [[-1.0, 9.0], [-2.0, 3.0]]
    """

    def __init__(self, column: Summary) -> None:
        self._column = column
        self._entries = len(column.count)
        self.count = np.tile(column.count, 2)

    def every(self, depths: Ints) -> Floats:
        """The values at these depths of every end."""
        low, high = np.hsplit(depths, 2)
        values = self._column.order(np.vstack([low, self._column.count - 1 - high]).T).T
        return np.hstack([-values[: len(depths)], values[len(depths) :]])

    def at(self, ends: Ints, depths: Ints) -> Floats:
        """The values at these depths of some ends, which may repeat."""
        high = ends >= self._entries
        ranks = np.where(high, self.count[ends] - 1 - depths, depths)
        return self._ask("order", ends, ranks) * np.where(high, 1, -1)

    def reaching(self, ends: Ints, limits: Floats) -> Ints:
        """How many values of some ends lie at or beyond these limits."""
        high = ends >= self._entries
        below = self._ask("below", ends, np.where(high, limits, np.nextafter(-limits, np.inf)))
        return np.where(high, self.count[ends] - below, below)

    def _ask(self, question: str, ends: Ints, asked: np.ndarray) -> np.ndarray:
        """Put all the questions in one call, padded to as many for each entry as the busiest."""
        if not len(ends):
            return asked
        entries = ends % self._entries
        order = np.argsort(entries, kind="stable")
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order)) - np.searchsorted(entries[order], entries[order])
        padded = np.zeros((self._entries, slots.max() + 1, len(asked)), asked.dtype)
        padded[entries, slots] = asked.T
        answers = getattr(self._column, question)(padded.reshape(self._entries, -1))
        return answers.reshape(padded.shape)[entries, slots].T


def opposite(values: np.ndarray) -> np.ndarray:
    """For each end, what belongs to the other end of its entry."""
    return np.roll(values, values.shape[-1] // 2, axis=-1)
