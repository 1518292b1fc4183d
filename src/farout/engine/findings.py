"""Findings as columns, and the pass over a table that collects them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints, to_arrow
from farout.engine.groups import Groups
from farout.engine.survey import needed
from farout.tables.table import Batch, Table


@dataclass(frozen=True)
class Findings:
    """`value` is the cell under a column method, and the row of the matrix under a row method.

    `ids` are carried along only where the table is not in memory to look them up.
    """

    position: Ints
    fit: Ints
    score: Floats
    value: Floats
    quantities: dict[str, Any] = field(default_factory=dict)
    ids: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.position)

    def take(self, index: Any) -> "Findings":
        return Findings(
            self.position[index],
            self.fit[index],
            self.score[index],
            self.value[index],
            {name: values[index] for name, values in self.quantities.items()},
            None if self.ids is None else self.ids.take(to_arrow(np.arange(len(self))[index])),
        )

    def ranking(self) -> Ints:
        """Strangest first; equal scores in row order, then column order."""
        order = np.argsort(-self.score)
        ordered = self.score[order]
        if (ordered[1:] == ordered[:-1]).any():
            return np.lexsort((self.fit, self.position, -self.score))
        return order

    def strangest(self, most: int) -> "Findings":
        """The first few of the ranking, without sorting the rest."""
        few = self
        if len(self) > most > 0:
            few = self.take(self.score >= np.partition(self.score, -most)[-most])
        return few.take(few.ranking()[:most])


def joined(parts: Sequence[Findings]) -> Findings:
    if len(parts) == 1:
        return parts[0]
    parts = [part for part in parts if len(part)] or parts[:1]
    arrays = [
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("position", "fit", "score", "value")
    ]
    quantities = {n: np.concatenate([p.quantities[n] for p in parts]) for n in parts[0].quantities}
    ids = None if parts[0].ids is None else pa.concat_arrays([part.ids for part in parts])
    return Findings(*arrays, quantities, ids)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Haul:
    """What a sweep brings back: findings by kind, and counts by kind for each fit or group."""

    findings: dict[str, Findings]
    counts: dict[str, Ints]


_Swept = tuple[dict[int, tuple[int, dict[str, Findings]]], dict[str, Ints]]
"""Each batch's length and findings by its start, and the counts of them all."""


def sweep(
    table: Table,
    columns: Sequence[str],
    groups: Groups,
    identity: str | None,
    examine: Callable[[Batch], Haul],
) -> Haul:
    """Examine each batch, which numbers rows from 0. Adds the count of "rows" in each group."""
    identity = identity if table.whole is None else None

    def visit(batch: Batch) -> _Swept:
        haul, codes = examine(batch), groups.codes(batch)
        if identity is not None:
            ids = batch.data.column(identity).combine_chunks()
            ids = ids.dictionary_decode() if pa.types.is_dictionary(ids.type) else ids
            for kind, found in haul.findings.items():
                haul.findings[kind] = replace(found, ids=ids.take(to_arrow(found.position)))
        sizes = [len(batch)] if codes is None else np.bincount(codes, minlength=len(groups))
        counts = haul.counts | {"rows": np.asarray(sizes)}
        return {batch.start: (len(batch), haul.findings)}, counts

    batches, counts = table.reduce(visit, _both, needed(columns, groups.by, [identity]))
    start = 0
    parts: dict[str, list[Findings]] = {}
    for length, findings in map(batches.pop, sorted(batches)):
        for kind, found in findings.items():
            parts.setdefault(kind, []).append(replace(found, position=found.position + start))
        start += length
    return Haul({kind: joined(found) for kind, found in parts.items()}, counts)


def _both(first: _Swept, second: _Swept) -> _Swept:
    return first[0] | second[0], {kind: n + second[1][kind] for kind, n in first[1].items()}
