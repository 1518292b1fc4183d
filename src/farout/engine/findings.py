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


def sweep(
    table: Table,
    columns: Sequence[str],
    groups: Groups,
    identity: str | None,
    examine: Callable[[Batch], Haul],
) -> Haul:
    """Examine each batch, which numbers rows from 0. Adds the count of "rows" in each group."""
    identity = identity if table.whole is None else None

    def visit(batch: Batch) -> tuple[Haul, Ints]:
        haul, codes = examine(batch), groups.codes(batch)
        if identity is not None:
            ids = batch.data.column(identity).combine_chunks()
            ids = ids.dictionary_decode() if pa.types.is_dictionary(ids.type) else ids
            for kind, found in haul.findings.items():
                haul.findings[kind] = replace(found, ids=ids.take(to_arrow(found.position)))
        if codes is None:
            return haul, np.array([len(batch)])
        return haul, np.bincount(codes, minlength=len(groups))

    start = 0
    parts: dict[str, list[Findings]] = {}
    counts: dict[str, Any] = {}
    for haul, sizes in table.map(visit, needed(columns, groups.by, [identity])):
        for kind, found in haul.findings.items():
            found.position[:] += start
            parts.setdefault(kind, []).append(found)
        for kind, count in (haul.counts | {"rows": sizes}).items():
            counts[kind] = counts.get(kind, 0) + count
        start += int(sizes.sum())
    return Haul({kind: joined(found) for kind, found in parts.items()}, counts)
