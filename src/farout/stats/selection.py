"""Exact order statistics of values that arrive in batches.

As in Floyd and Rivest's SELECT (1975), a sample brackets each wanted rank. One pass counts what
lies below the brackets and collects what lies inside; ties at their ends are counted, not kept. A
bracket that misses, or would hold too much, narrows the search for another pass. The sample
affects only the time taken, never the answer.
"""

from dataclasses import dataclass

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.passes import sieve

REACH = 3.5  # a bracket's half-width in standard errors: it misses once in 2,000
MOST_SPANS = 5


@dataclass(frozen=True)
class Tally:
    """For each bracket end, the values below it and up to it; and each one's pieces."""

    below: Ints
    upto: Ints
    inside: list[list[Floats]]

    def __add__(self, other: "Tally") -> "Tally":
        inside = [compact(a + b) for a, b in zip(self.inside, other.inside, strict=True)]
        return Tally(self.below + other.below, self.upto + other.upto, inside)


@dataclass(frozen=True)
class Plan:
    """Ascending bracket `ends` as (brackets, 2), and the `rate` at which to keep what is inside.

    Neighbouring brackets share one of a few `spans`, since each span costs two comparisons for
    every value.
    """

    ends: Floats
    spans: Floats
    rate: float

    def tally(self, values: Floats) -> Tally:
        skipped, kept = sieve(values, *self.spans.T.copy())
        kept.sort()
        span = np.searchsorted(self.spans[:, 1], self.ends)
        skipped = (skipped - np.searchsorted(kept, self.spans[:, 0]))[span]
        below, upto = np.searchsorted(kept, self.ends), np.searchsorted(kept, self.ends, "right")
        pieces = (kept[a:b] for a, b in zip(upto[:, 0], below[:, 1], strict=True))
        inside = [[thinned(piece.copy(), self.rate)] for piece in pieces]
        return Tally(below + skipped, upto + skipped, inside)


def compact(pieces: list[Floats]) -> list[Floats]:
    """Join pieces now and then, so that their number does not grow with the table."""
    return [np.concatenate(pieces)] if len(pieces) > 64 else pieces


def thinned(values: Floats, rate: float) -> Floats:
    if rate >= 1:
        return values
    return values[np.random.default_rng().random(len(values)) < rate]


class Selection:
    """What is known so far of the order of `count` finite values."""

    def __init__(self, count: int, sample: Floats, complete: bool = False) -> None:
        self.sample = np.sort(sample)
        # Landmarks: the first and last rank of each value that has been a bracket's end.
        self._ranks = np.array([-1, count])
        self._values = np.array([-np.inf, np.inf])
        self._runs = [(0, self.sample.copy())] if complete else []

    def known(self, ranks: Ints) -> Floats:
        """The value at each rank, or NaN where it will take another pass."""
        after = np.searchsorted(self._ranks, ranks)
        tied = (self._ranks[after] == ranks) | (self._values[after - 1] == self._values[after])
        values = np.where(tied, self._values[after], np.nan)
        for first, run in self._runs:
            within = (ranks >= first) & (ranks < first + len(run))
            if within.any():
                values[within] = _ranked(run, ranks[within] - first)
        return values

    def plan(self, ranks: Ints, budget: int) -> Plan:
        """Brackets for these unknown ranks, keeping about `budget` values at most."""
        after = np.searchsorted(self._ranks, np.unique(ranks))
        floor, ceiling = self._values[after - 1], self._values[after]
        between = self._ranks[after] - self._ranks[after - 1] - 1
        first = np.searchsorted(self.sample, floor, "right")
        size = np.searchsorted(self.sample, ceiling) - first
        share = (np.unique(ranks) - self._ranks[after - 1] - 0.5) / between
        reach = REACH * np.sqrt(size * share * (1 - share)) + 4
        left = np.maximum(np.floor(size * share - reach), -1).astype(np.int64)
        right = np.minimum(np.ceil(size * share + reach), size).astype(np.int64)
        padded = np.append(self.sample, np.nan)
        lows = np.where(left < 0, floor, padded[first + left])
        highs = np.where(right == size, ceiling, padded[first + right])

        # Join brackets that overlap, and estimate what each will hold.
        lows, highs = np.minimum.accumulate(lows[::-1])[::-1], np.maximum.accumulate(highs)
        starts = np.flatnonzero(np.append(True, lows[1:] >= highs[:-1]))
        ends = np.column_stack([lows[starts], np.maximum.reduceat(highs, starts)])
        lower = np.searchsorted(self.sample, ends[:, 0], "right")
        upper = np.searchsorted(self.sample, ends[:, 1])
        held = np.maximum(upper - lower + 1, 0) @ (between / (size + 1))[starts]

        apart = np.where(ends[1:, 0] > ends[:-1, 1], lower[1:] - upper[:-1] + 1, 0)
        widest = np.argsort(apart)[1 - MOST_SPANS :]
        breaks = np.sort(widest[apart[widest] > len(self.sample) / 50])
        spans = np.column_stack([ends[np.append(0, breaks + 1), 0], ends[np.append(breaks, -1), 1]])
        # What is thinned only guides the next pass, for which a part of the budget is plenty.
        return Plan(ends, spans, 1 if held <= budget else budget / held / 4)

    def learn(self, plan: Plan, tally: Tally) -> None:
        finite = np.isfinite(plan.ends)
        ranks = np.concatenate([self._ranks, tally.below[finite], tally.upto[finite] - 1])
        values = np.concatenate([self._values, plan.ends[finite], plan.ends[finite]])
        self._ranks, where = np.unique(ranks, return_index=True)
        self._values = values[where]
        runs = [np.concatenate(pieces) for pieces in tally.inside]
        if plan.rate < 1:
            self.sample = np.sort(np.concatenate([self.sample, *runs]))
        else:
            self._runs += zip(tally.upto[:, 0].tolist(), runs, strict=True)


def _ranked(values: Floats, ranks: Ints) -> Floats:
    """Sorts in place only the stretch that holds the ranks."""
    first, last = ranks.min(), ranks.max()
    values.partition(first)
    values[first:].partition(last - first)
    values[first:last].sort()
    return values[ranks]
