"""The summary of entries that are too large to sort, or are not in memory at all."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.core.errors import FaroutError
from farout.core.threads import threaded
from farout.stats.matrix import moments
from farout.stats.passes import sums
from farout.stats.selection import Plan, Selection, Tally, compact, thinned
from farout.stats.summary import Summary

Visit = Callable[[int, Floats], Any]
Merge = Callable[[Any, Any], Any]
Feed = Callable[[Visit, Merge], dict[int, Any]]
"""One pass: visit each entry's values in each batch, and merge each entry's results.

The values may hold NaN and infinities. A visit that returns None adds nothing. Visits may run on
other machines, so they close over small data only.
"""

SAMPLE = 1 << 21  # values sampled, over all entries
BUDGET = 1 << 23  # values collected in one pass, over all entries
MOST_PASSES = 40  # each narrows the search many times over; a still table needs one to three
GATHER = 1 << 25  # values gathered for a method that needs them all, if they are not in memory


@dataclass(frozen=True)
class _Census:
    count: int
    infinite: bool
    rate: float
    sample: list[Floats]


class StreamSummary(Summary):
    """Answers each question with a pass or two. `rows` is given for a table in memory."""

    def __init__(self, feed: Feed, entries: int, groups: int = 1, rows: int | None = None) -> None:
        self._feed, self._entries, self._rows, self.groups = feed, entries, rows, groups

    @cached_property
    def _census(self) -> list[_Census]:
        size = min(max(SAMPLE // self._entries, 512), 1 << 16)
        rate = min(1, 1.5 * self._rows ** (-1 / 3), size / self._rows) if self._rows else None
        found = self._feed(partial(_census, rate, size), partial(_pooled, size))
        nothing = _Census(0, False, 1, [np.empty(0)])
        return [found.get(entry, nothing) for entry in range(self._entries)]

    @cached_property
    def count(self) -> Ints:  # type: ignore[override]
        return np.array([census.count for census in self._census], np.int64)

    @cached_property
    def _selections(self) -> list[Selection]:
        return [Selection(c.count, np.concatenate(c.sample), c.rate == 1) for c in self._census]

    def _pass(self, visit: Visit, merge: Merge = operator.add) -> dict[int, Any]:
        infinite = [census.infinite for census in self._census]
        return self._feed(partial(_finite, infinite, visit), merge)

    def order(self, ranks: Ints) -> Floats:
        ranks = np.maximum(np.minimum(ranks, self.count[:, None] - 1), 0)
        values = np.full(ranks.shape, np.nan)
        pending = np.flatnonzero(self.count).tolist()
        for done in range(MOST_PASSES):
            for entry in pending:
                values[entry] = self._selections[entry].known(ranks[entry])
            pending = [entry for entry in pending if np.isnan(values[entry]).any()]
            if not pending:
                return values
            # The wanted ranks alone may outnumber the budget, so it grows if the search drags.
            budget = max(BUDGET // len(pending), 512) << max(done - 2, 0)
            plans = {
                entry: self._selections[entry].plan(ranks[entry, np.isnan(values[entry])], budget)
                for entry in pending
            }
            self._learn(plans, self._pass(partial(_tally, plans)))
        raise FaroutError("the table changed while it was being read; run again on a still copy")

    def _learn(self, plans: dict[int, Plan], tallies: dict[int, Tally]) -> None:
        list(threaded(lambda e: self._selections[e].learn(plans[e], tallies.pop(e)), plans))

    def below(self, limits: Floats) -> Ints:
        counts = np.zeros(limits.shape, np.int64)
        for entry, found in self._pass(partial(_below, limits)).items():
            counts[entry] = found
        return counts

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        found = self._feed(_moments, _combined)
        nothing = _Moments(0, np.nan, np.nan, np.nan)
        size, origin, shift, root = np.array(
            [found.get(e, nothing) for e in range(self._entries)]
        ).T
        self.count = size.astype(np.int64)
        return origin + shift, root

    def mapped(self, function: Callable[..., Floats], *arguments: Floats) -> Summary:
        def feed(visit: Visit, merge: Merge) -> dict[int, Any]:
            return self._pass(lambda e, x: visit(e, function(x, *(a[e] for a in arguments))), merge)

        summary = StreamSummary(feed, self._entries, self.groups, self._rows)
        summary._census = []
        for census, *own in zip(self._census, *arguments, strict=True):
            sample = function(np.concatenate(census.sample), *own)
            summary._census.append(_Census(census.count, False, census.rate, [sample]))
        return summary

    def sorted_values(self) -> Iterator[Floats]:
        if self._rows is None and self.count.sum() > GATHER:
            raise FaroutError(
                f"this method needs all {self.count.sum():,} values in memory at once, and the "
                f"limit is {GATHER:,}; check fewer columns, or use auto, zscore, iqr or mad"
            )
        found = self._pass(lambda _, values: [values[~np.isnan(values)]])
        for entry in range(self._entries):
            yield np.sort(np.concatenate(found.pop(entry, [np.empty(0)])))


def _census(rate: float | None, size: int, entry: int, values: Floats) -> _Census:
    count = int(np.count_nonzero(np.isfinite(values)))
    infinite = count < len(values) and bool(np.isinf(values).any())
    rate = rate or min(1, size / max(len(values), 1))
    if rate < 1:
        random = np.random.default_rng()
        values = values.take(random.integers(len(values), size=random.binomial(len(values), rate)))
    return _Census(count, infinite, rate, [values[np.isfinite(values)]])


def _pooled(size: int, a: _Census, b: _Census) -> _Census:
    count = a.count + b.count
    rate = min(a.rate, b.rate)
    while count * rate > 1.5 * size:
        rate /= 2
    sample = []
    for part in (a, b):
        same = part.rate == rate
        sample += part.sample if same else [thinned(np.concatenate(part.sample), rate / part.rate)]
    return _Census(count, a.infinite or b.infinite, rate, compact(sample))


def _finite(infinite: list[bool], visit: Visit, entry: int, values: Floats) -> Any:
    return visit(entry, values[np.isfinite(values)] if infinite[entry] else values)


def _tally(plans: dict[int, Plan], entry: int, values: Floats) -> Tally | None:
    return plans[entry].tally(values) if entry in plans else None


def _below(limits: Floats, entry: int, values: Floats) -> Ints:
    return np.array([np.count_nonzero(values < limit) for limit in limits[entry]])


class _Moments(NamedTuple):
    """The mean is `origin + shift`, kept apart so that a large offset rounds nothing away."""

    size: int
    origin: float
    shift: float
    root: float


@np.errstate(all="ignore")
def _moments(entry: int, values: Floats) -> _Moments | None:
    if len(values) > 1000:
        # One pass does if the origin is near the mean, which shows in the digits that survive.
        first = values[:64]
        origin = 0.0 if abs(first.mean()) < 10 * first.std() else float(first[0])
        total, squares = sums(values, origin)
        if 1e-3 * squares < (spread := squares - total * total / len(values)) < np.inf:
            return _Moments(len(values), origin, total / len(values), np.sqrt(spread))
    if not (finite := np.isfinite(values)).all():
        return _moments(entry, values[finite])
    if not len(values):
        return None
    origin = values[0] if abs(values[0]) < 1e290 else 0.0
    shift, root = moments((values - origin)[None], np.array([len(values)]))
    return _Moments(len(values), origin, shift[0], root[0])


def _combined(a: _Moments, b: _Moments) -> _Moments:
    """Chan, Golub and LeVeque's (1983) update."""
    size, step = a.size + b.size, (b.origin - a.origin) + (b.shift - a.shift)
    root = np.hypot(np.hypot(a.root, b.root), step * np.sqrt(a.size * b.size / size))
    return _Moments(size, a.origin, a.shift + step * (b.size / size), root)
