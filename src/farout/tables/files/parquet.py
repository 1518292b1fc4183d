"""Parquet files, read by row group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import pyarrow as pa

from farout.core.threads import CORES
from farout.tables.cells import is_wordy
from farout.tables.columns import distinct, is_text, joined
from farout.tables.files.source import Source, Span, without_columns

BLOCK_BYTES = (64 << 20) // max(CORES, 2)
"""About how much a block takes in memory. A larger row group is read in several."""


class Parquet(Source):
    """A span is a first row and a count. A block is a span, or rows that are already read."""

    typed = True

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.metadata: Any = None
        with self._opened() as file:
            self.metadata, self.stored = file.metadata, file.schema_arrow
            self.check_width(len(self.stored))
            self.names = distinct([n or f"column {i}" for i, n in enumerate(self.stored.names, 1)])
            fields = map(pa.Field.with_name, self.stored, self.names)
            self.schema = pa.schema(fields, self.stored.metadata)
            text = [field.name for field in self.schema if is_text(field.type)]
            tops = file.iter_batches(1024, columns=self._stored_names(text)) if text else []
            top = self.parse(pa.table(next(iter(tops), self.stored.empty_table())))
            top.validate(full=True)
        self.doubtful = [n for n in text if not is_wordy(joined(top[n].cast(pa.string())))]
        # The stored size says little of repeated text, which is stored once.
        row_bytes = 8 * self.metadata.num_columns + top.nbytes // max(top.num_rows, 1)
        groups = [self.metadata.row_group(index) for index in range(self.metadata.num_row_groups)]
        sizes = [max(group.total_byte_size, group.num_rows * row_bytes) for group in groups]
        self.size = sum(sizes)
        codec = groups[0].column(0).compression if groups and self.names else ""
        if codec in ("GZIP", "ZSTD", "BROTLI", "LZ4"):
            self.compression = codec
        self.groups: dict[Span, list[int]] = {}
        self.divided: set[int] = set()
        self._plan([group.num_rows for group in groups], sizes)

    def _plan(self, counts: list[int], sizes: list[int]) -> None:
        """Join small row groups into one block, and divide large ones."""
        start = held = 0
        for index, (rows, size) in enumerate(zip(counts, sizes, strict=True)):
            if size > 2 * BLOCK_BYTES:
                step = max(rows * BLOCK_BYTES // size, 1)
                for first in range(0, rows, step):
                    self.groups[start + first, min(step, rows - first)] = [index]
                self.divided.add(index)
                held = 0
            elif rows and held and held + size <= BLOCK_BYTES // 4:
                (first, count), members = self.groups.popitem()
                self.groups[first, count + rows] = [*members, index]
                held += size
            elif rows:
                self.groups[start, rows], held = [index], size
            start += rows
        self.groups = self.groups or {(0, 0): []}

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(
                self.path,
                metadata=self.metadata,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            ) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self.fault("is a damaged or cut-short Parquet file; copy it again") from error

    def _stored_names(self, columns: Sequence[str] | None) -> list[str] | None:
        return None if columns is None or self.names != self.stored.names else list(columns)

    def scan(self) -> Iterator[tuple[Span, Any]]:
        spans = list(self.groups)
        for span, block in zip(spans, self.fetch(spans, self.doubtful), strict=True):
            self.scanned = sum(span) / max(self.metadata.num_rows, 1)
            yield span, block

    def fetch(self, spans: Sequence[Span], columns: Sequence[str] | None) -> Iterator[Any]:
        for members, wanted in groupby(spans, self.groups.__getitem__):
            if self.divided.isdisjoint(members) or (columns is not None and not columns):
                yield from wanted
            else:
                yield from self._slices(members, list(wanted), columns)

    def _slices(
        self, members: list[int], wanted: list[Span], columns: Sequence[str] | None
    ) -> Iterator[pa.Table]:
        spans = [span for span, groups in self.groups.items() if groups == members]
        with self._opened() as file:
            batches = file.iter_batches(spans[0][1], members, self._stored_names(columns))
            held: list[pa.RecordBatch] = []
            for span in spans[: spans.index(wanted[-1]) + 1]:
                while sum(map(len, held)) < span[1]:
                    held.append(next(batches))
                    held[-1].validate(full=True)
                rows = pa.Table.from_batches(held)
                held = [batch for batch in rows.slice(span[1]).to_batches() if len(batch)]
                if span in wanted:
                    yield rows.slice(0, span[1])

    def stands_alone(self, span: Span) -> bool:
        return self.divided.isdisjoint(self.groups[span])

    def parse(
        self, block: Any, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        if not isinstance(block, pa.Table):
            if columns is not None and not columns:
                return without_columns(block[1])
            with self._opened() as file:
                groups, names = self.groups[block], self._stored_names(columns)
                block = file.read_row_groups(groups, names, use_threads=len(self.groups) == 1)
                block.validate(full=True)
        return block if self.names == self.stored.names else block.rename_columns(self.names)
