"""Fences applied to the cells of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from farout.core.arrays import Bools, Floats, Ints
from farout.core.threads import threaded
from farout.engine.analysis import Marks
from farout.engine.findings import Findings, Haul, joined
from farout.engine.groups import Groups
from farout.methods.column import LARGEST, ColumnMethod, Fences
from farout.methods.iqr import IQR
from farout.stats.codes import is_code
from farout.stats.passes import outside
from farout.tables.table import Batch

BORDERLINE_KEPT = 10


@dataclass(frozen=True)
class CellJudge:
    """`fences` have an entry for each column and group or, given `windows`, each column and row.

    An entry that could not be fitted has NaN fences. `precision` has one item for each column.
    """

    method: ColumnMethod
    columns: Sequence[str]
    groups: Groups
    fences: Fences
    precision: Floats
    windows: int | None = None
    """How many rows the table has, if each has its own window."""

    @cached_property
    def box(self) -> Fences | None:
        """The box plot's fences, beyond which a value that passes is borderline."""
        if not self.method.discerning:
            return None
        q1, q3 = self.fences.stats["q1"], self.fences.stats["q3"]
        reach = IQR.k * (q3 - q1)
        return Fences(q1 - reach, q3 + reach, (q1, q3), (q3 - q1, q3 - q1), {})

    @cached_property
    def _coarse(self) -> tuple[Floats, Floats]:
        """Limits that let no flagged or borderline value through; few need the exact test."""
        low, high = self.fences.low, self.fences.high
        if self.method.closed:
            return self.fences.edges(True, self.precision.max())
        if self.box is not None:
            low, high = np.fmax(low, self.box.low), np.fmin(high, self.box.high)
        return np.fmax(low, -LARGEST), np.fmin(high, LARGEST)

    def entries(self, fit: Ints, position: Ints) -> Ints:
        return fit if self.windows is None else fit // len(self.groups) * self.windows + position

    def _columns(self, batch: Batch) -> list[tuple[int, Ints | None]]:
        codes = self.groups.codes(batch)
        return [(place, codes) for place in range(len(self.columns))]

    def _own(self, batch: Batch, place: int, codes: Ints | None) -> Any:
        """An index of the entry of each row of one column."""
        if self.windows is not None:
            first = place * self.windows + batch.start
            return slice(first, first + len(batch))
        return place if codes is None else codes + place * len(self.groups)

    def _examine(self, batch: Batch, place: int, codes: Ints | None) -> list[Findings]:
        """One column's flagged cells, then its borderline ones if the method has any."""
        values = batch.numbers(self.columns[place])
        low, high = self._coarse
        if self.windows is not None:
            entries = self._own(batch, place, codes)
            rows = np.flatnonzero((values < low[entries]) | (values > high[entries]))
        else:
            first = place * len(self.groups)
            rows = outside(values, low[first:], high[first:], codes)
        values = values[rows]
        fit = np.full(len(rows), place) if codes is None else codes[rows] + place * len(self.groups)
        own = (
            place
            if codes is None and self.windows is None
            else self.entries(fit, rows + batch.start)
        )
        fences = self.fences.take(own)
        found = Findings(rows, fit, fences.score(values), values)
        low, high = fences.edges(self.method.closed, self.precision[place])
        flagged = (values < low) | (values > high)
        if self.box is None:
            return [found if flagged.all() else found.take(flagged)]
        low, high = self.box.take(own).edges(False, self.precision[place])
        return [found.take(flagged), found.take(~flagged & ((values < low) | (values > high)))]

    def examine(self, batch: Batch) -> Haul:
        work = self._columns(batch)
        run = threaded if len(batch) > 1 << 15 and len(self.columns) > 1 else map
        parts = list(run(lambda column: self._examine(batch, *column), work))
        findings = {"flagged": joined([part[0] for part in parts])}
        if self.box is None:
            return Haul(findings, {})
        findings["borderline"] = joined([part[1].strangest(BORDERLINE_KEPT) for part in parts])
        fits = np.concatenate([part[1].fit for part in parts])
        return Haul(findings, {"borderline": np.bincount(fits, minlength=len(self.fences.low))})

    def flags(self, batch: Batch) -> Bools:
        flagged = np.zeros(len(batch), bool)
        for column in self._columns(batch):
            flagged[self._examine(batch, *column)[0].position] = True
        return flagged

    def marks(self, batch: Batch) -> Marks:
        top = np.full(len(batch), np.nan)
        quantities = {}
        for place, codes in self._columns(batch):
            entries = self._own(batch, place, codes)
            values, fences = batch.numbers(self.columns[place]), self.fences.take(entries)
            score = fences.score(values)
            score[np.isnan(values) | (np.isnan(fences.low) & np.isfinite(values))] = np.nan
            np.fmax(top, score, out=top)
            if self.method.signed:
                signed = np.where((values < fences.origin[0]) | (values == -np.inf), -score, score)
                quantities[f"{self.columns[place]}_z"] = signed
        return Marks(top, self.flags(batch), quantities)

    def cells(self, batch: Batch) -> dict[str, tuple[Ints, Floats]]:
        cells = {}
        for column in self._columns(batch):
            found = self._examine(batch, *column)[0]
            if len(found):
                caps = self.caps(found, batch.start)
                cells[self.columns[column[0]]] = found.position, caps
        return cells

    def caps(self, found: Findings, start: int = 0) -> Floats:
        """The limit, or the last value that passed; NaN for what was never a measurement."""
        entries, stats = self.entries(found.fit, found.position + start), self.fences.stats
        low = stats.get("last_low", self.fences.low)[entries]
        high = stats.get("last_high", self.fences.high)[entries]
        invented = np.isinf(found.value)
        if "code_low" in stats:
            code = np.where(
                found.value < low, stats["code_low"][entries], stats["code_high"][entries]
            )
            invented |= is_code(found.value, code)
        caps = np.clip(found.value, low, high)
        if "last_low" not in stats:  # 13.175, not the 13.175000000000002 that binary made of it
            distinct, where = np.unique(caps, return_inverse=True)
            short = np.array([float(f"{cap:.14g}") for cap in distinct.tolist()])[where]
            edges = self.fences.take(entries).edges(False)
            caps = np.where((edges[0] <= short) & (short <= edges[1]), short, caps)
        return np.where(invented, np.nan, caps)
