"""A row method applied to a table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints, to_arrow
from farout.core.errors import CannotFit, FaroutError
from farout.core.wording import counted
from farout.engine.analysis import Analysis, Worded
from farout.engine.findings import Findings, sweep
from farout.engine.groups import Groups, find_groups
from farout.engine.matrix import Layout, RowJudge, gathered
from farout.engine.roles import Roles, is_category
from farout.engine.survey import merge_by_key, needed
from farout.methods.row import MergingMethod, Model, RowMethod, Rows, Verdict
from farout.tables.table import Batch, Table

SAMPLE_CELLS = 1 << 22  # of a table that is not in memory, over all its groups
SAMPLE_ROWS = 200_000
LEAST_SAMPLE = 200  # rows of each group


@dataclass(frozen=True)
class Sample:
    """The rows of one group with the lowest hashed positions, out of `total`.

    It has several parts only on its way to the last `cut`.
    """

    total: int
    positions: list[Ints]
    values: list[Floats]

    def joined(self, other: "Sample", most: int) -> "Sample":
        positions, values = self.positions + other.positions, self.values + other.values
        both = Sample(self.total + other.total, positions, values)
        return both.cut(most) if len(positions) > 16 or sum(map(len, values)) > 2 * most else both

    def cut(self, most: int) -> "Sample":
        position = np.concatenate(self.positions)
        # SplitMix64 (Steele, Lea and Flood, 2014) picks the same rows however they are batched.
        key = (position.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            key = (key ^ (key >> np.uint64(shift))) * np.uint64(factor)
        kept = np.argpartition(key, min(most, len(key) - 1))[:most]
        kept = kept[np.argsort(position[kept])]
        return Sample(self.total, [position[kept]], [np.concatenate(self.values)[kept]])


def layout_of(table: Table, method: RowMethod, columns: tuple[str, ...]) -> Layout:
    levels = {}
    for name in columns:
        if method.reads_text and is_category(table.schema.field(name).type):
            groups = find_groups(table, [name])
            assert groups.keys is not None
            levels[name] = tuple(map(str, groups.keys.column(0).drop_null().to_pylist()))
    return Layout(columns, levels, method.reads_blanks)


class RowAnalysis(Analysis):
    """`judge` is given if the models come from another table."""

    method: RowMethod
    judge: RowJudge

    def __init__(
        self,
        table: Table,
        method: RowMethod,
        roles: Roles,
        groups: Groups,
        judge: RowJudge | None = None,
    ) -> None:
        self.table, self.method, self.roles, self.groups = table, method, roles, groups
        self.layout = judge.layout if judge else layout_of(table, method, roles.columns)
        self._remarks: dict[int, str] = {}
        self.saved = judge is not None
        self.judge = judge or self._fit()
        top = None if judge else getattr(method, "top", None)
        haul = sweep(table, roles.columns, groups, roles.id, partial(self.judge.examine, top=top))
        self.found, self.sizes = haul.findings["flagged"], haul.counts["rows"]
        self.checked = haul.counts["checked"]
        if top is not None:
            self.found = self.found.strangest(max(top, int(np.isinf(self.found.score).sum())))
            self.judge = replace(self.judge, chosen=self.found.position)

    @np.errstate(over="ignore", invalid="ignore")
    def _fit(self) -> RowJudge:
        method: Any = self.method
        if hasattr(method, "alpha"):  # it is for the whole table
            method = replace(method, alpha=method.alpha / len(self.groups))
        models: list[Model | None] = [None] * len(self.groups)
        verdicts = []

        @contextmanager
        def attempt(group: int) -> Iterator[None]:
            try:
                yield
            except CannotFit as error:
                self._remarks[group] = str(error)

        stored = None
        if self.table.whole is not None:
            batch = Batch(self.table.whole)
            matrix = self.layout.matrix(batch)
            usable, infinite = self.layout.usable(matrix)
            for group, index, rows in self.layout.split(batch, matrix, usable, self.groups):
                with attempt(group):
                    models[group], verdict = method.fit(rows, len(rows))
                    verdicts.append((index, verdict))
            stored = gathered(len(batch), verdicts)
            stored.score[infinite] = np.inf
        elif isinstance(method, MergingMethod):
            for group, digest in self._by_group(lambda rows, _: method.digest(rows), method.merge):
                with attempt(group):
                    models[group] = method.model(digest)
        else:
            for group, sample in self._samples.items():
                if (size := len(sample.values[0])) < sample.total:
                    some = counted(size, "row")
                    self._remarks[group] = f"fitted on a seeded sample of {some}; all are scored"
                with attempt(group):
                    models[group], _ = method.fit(self.layout.rows(sample.values[0]), sample.total)
        if (model := next(filter(None, models), None)) is None:
            raise CannotFit(self._failure())
        probe = self.layout.rows(np.zeros((1, len(self.layout.names))))
        verdict = verdicts[0][1] if verdicts else model.judge(probe, False)
        quantities = {name: array.dtype for name, array in verdict.quantities.items()}
        return RowJudge(self.layout, self.groups, models, quantities, stored=stored)

    def _failure(self) -> str:
        if not self._remarks:
            return (
                f"no row has a value in every one of the {len(self.layout.names)} columns; leave "
                "the emptiest out with --exclude"
            )
        group, why = next(iter(self._remarks.items()))
        return (
            f"no group can be fitted; {self.groups.label(group)}: {why}" if self.groups.by else why
        )

    def _by_group(
        self, digest: Callable[[Rows, Ints], Any], merge: Callable[[Any, Any], Any]
    ) -> list[tuple[int, Any]]:
        """One pass that digests each group's usable rows, given with their positions."""
        layout, groups = self.layout, self.groups

        def visit(batch: Batch) -> dict[int, Any]:
            matrix, positions = layout.matrix(batch), batch.start + np.arange(len(batch))
            parts = layout.split(batch, matrix, layout.usable(matrix)[0], groups)
            return {group: digest(rows, positions[index]) for group, index, rows in parts}

        columns = needed(layout.names, groups.by)
        return sorted(self.table.reduce(visit, partial(merge_by_key, merge), columns).items())

    @cached_property
    def _samples(self) -> dict[int, Sample]:
        total, width = self.table.rows, len(self.layout.names)  # type: ignore[attr-defined]
        room = min(SAMPLE_ROWS, SAMPLE_CELLS // width)
        most = total if total <= room else max(room // len(self.groups), LEAST_SAMPLE)
        if min(total, most * len(self.groups)) * width > 2 * SAMPLE_CELLS:
            raise FaroutError(
                f"{self.method.name} cannot hold a sample of each of {len(self.groups):,} groups "
                "of a table this large; use fewer groups or columns, or a column method"
            )
        samples = self._by_group(
            lambda rows, positions: Sample(len(rows), [positions], [rows.values]).cut(most),
            lambda first, second: first.joined(second, most),
        )
        return {group: sample.cut(most) for group, sample in samples}

    def judged(self, fit: int) -> tuple[Ints, Rows, Verdict]:
        """The positions, values and verdict of a group's rows: a sample, if not in memory."""
        model = self.judge.models[fit]
        assert model is not None
        if self.table.whole is None:
            sample = self._samples[fit]
            rows = self.layout.rows(sample.values[0])
            return sample.positions[0], rows, model.judge(rows, self.judge.new)
        batch = Batch(self.table.whole)
        marks, codes = self.judge.marks(batch), self.groups.codes(batch)
        own = (
            np.isfinite(marks.score) if codes is None else np.isfinite(marks.score) & (codes == fit)
        )
        found = self.judge.findings(batch, marks, np.flatnonzero(own))
        return found.position, *self.judge.restored(found)

    def columns(self, fit: int) -> Sequence[str]:
        return self.roles.columns

    def title(self, fit: int) -> str:
        names = self.roles.columns
        listing = ", ".join(names[: len(names) - self.method.predicts][:6])
        listing += ", ..." * (len(names) - self.method.predicts > 6)
        title = f"{names[-1]} on {listing}" if self.method.predicts else listing
        return title + (f" ({self.groups.label(fit)})" if self.groups.by else "")

    @cached_property
    def expected(self) -> Floats:
        return np.array([getattr(model, "expected", None) for model in self.judge.models], float)

    def stats(self, fit: int) -> dict[str, Any]:
        model = self.judge.models[fit]
        return {} if model is None else model.stats

    def remarks(self, fit: int) -> list[str]:
        model, own = self.judge.models[fit], self._remarks.get(fit)
        remarks = [own[0].upper() + own[1:] + "."] if own else []
        return remarks + ([] if model is None else list(model.notes))

    def word(self, found: Findings, borderline: bool = False) -> Worded:
        parts = list(self.judge.blame(found))
        if not parts:
            return Worded(found.fit, found.score, pa.array([], pa.string()))
        back = np.argsort(np.concatenate([index for index, _, _ in parts]))
        column = np.concatenate([column for _, column, _ in parts])[back]
        reason = pa.concat_arrays([reasons for _, _, reasons in parts]).take(to_arrow(back))
        text = np.array([name in self.layout.levels for name in self.layout.names])
        value = np.where(text[column], np.nan, found.value[np.arange(len(found)), column])
        return Worded(column, value, reason)
