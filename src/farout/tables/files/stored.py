"""Tables that live in files: held in memory if they fit, else read again on each pass."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from farout.core import progress
from farout.core.arrays import Ints, taken, to_arrow
from farout.core.threads import threaded
from farout.tables import output
from farout.tables.cells import (
    MIXED,
    MOST_STRAYS,
    Reading,
    as_text,
    is_text,
    joined,
    mixed,
    stray_text,
    strays,
)
from farout.tables.files.source import Edit, Source
from farout.tables.files.survey import Part
from farout.tables.table import Batch, Change, Changer, MemoryTable, Stray, Table

T = TypeVar("T")


@dataclass(frozen=True)
class Piece:
    """A run of rows from one file that can be pickled, and read without any other piece."""

    source: Source
    parts: Sequence[Part]
    start: int
    """The position in the table of the file's first row."""
    schema: pa.Schema
    readings: Mapping[str, Reading]
    keys: Mapping[str, str | None]
    """The values that the names of its folders give."""

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        for part, block in self.blocks(columns):
            yield self.batch(part, self.cells(part, block, columns), columns)

    def split(self) -> Iterator["Piece"]:
        for alone, run in groupby(self.parts, lambda part: self.source.stands_alone(part.span)):
            parts = list(run)
            for some in [[part] for part in parts] if alone else [parts]:
                yield replace(self, parts=some)

    def blocks(self, columns: Sequence[str] | None) -> Iterator[tuple[Part, Any]]:
        self.source.check_unchanged()
        spans = [part.span for part in self.parts]
        return zip(self.parts, self.source.fetch(spans, self._stored(columns)), strict=True)

    def _stored(self, columns: Sequence[str] | None) -> list[str] | None:
        return (
            None if columns is None else [c for c in dict.fromkeys(columns) if c not in self.keys]
        )

    def cells(
        self, part: Part, block: Any, columns: Sequence[str], verbatim: bool = False
    ) -> pa.Table:
        """A block's rows as the file has them."""
        return part.records.pick(self.source.parse(block, self._stored(columns), verbatim))

    def column(self, cells: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
        if name in self.keys:
            return pa.repeat(pa.scalar(self.keys[name], pa.string()), cells.num_rows)
        if cells.schema.get_field_index(name) < 0:
            return pa.nulls(cells.num_rows, pa.string())
        return cells[name]

    def batch(self, part: Part, cells: pa.Table, columns: Sequence[str]) -> Batch:
        """A block's rows as the table has them."""

        def read(name: str) -> pa.Array | pa.ChunkedArray:
            column, kind = self.column(cells, name), self.schema.field(name).type
            if name in self.readings:
                return self.readings[name].convert(joined(column))
            return column if column.type == kind else column.cast(kind, safe=False)

        schema = pa.schema(map(self.schema.field, columns), self.schema.metadata)
        data = pa.Table.from_arrays(list(map(read, columns)), schema=schema)
        return Batch(data if columns else cells.select([]), self.start + part.start)

    def applied(self, data: pa.Table, change: Change) -> pa.Table:
        """Rows after a change. Whole numbers that no type declares as such may take a fraction."""
        for name, (_, values) in change.cells.items():
            if name in self.readings and data[name].type == pa.int64() and (values % 1 > 0).any():
                widened = data[name].cast(pa.float64(), safe=False)
                data = data.set_column(data.column_names.index(name), name, widened)
        return output.applied(Batch(data), change, self.marks)

    @property
    def marks(self) -> dict[str, str]:
        return {name: reading.mark for name, reading in self.readings.items() if reading.numeric}


class FileTable(Table):
    """One or more files with the same columns. `files` has one piece for each."""

    file: Any = None
    """The `File` that was opened."""
    spool: Any = None
    """Keeps a copy of standard input for as long as the table lives."""

    def __init__(self, files: Sequence[Piece], several: bool, name: str) -> None:
        self.files, self.several, self.name = files, several, name
        self.schema = files[0].schema
        self.rows = sum(len(part) for file in files for part in file.parts)
        self.typed = files[0].source.typed

    @property
    def pieces(self) -> list[Piece]:
        """The smallest pieces that can be read on their own, in row order."""
        return [piece for file in self.files for piece in file.split()]

    def _each(
        self,
        work: Callable[[Piece, Part, Any], T],
        columns: Sequence[str],
        files: Iterable[Piece] | None = None,
    ) -> Iterator[T]:
        """Do some work on every block, on all cores."""

        def run(item: tuple[Piece, Part, Any]) -> tuple[int, T]:
            file, part, _ = item
            return file.start + part.start + len(part), work(*item)

        files = self.files if files is None else files
        blocks = ((file, *block) for file in files for block in file.blocks(columns))
        for done, result in threaded(run, blocks):
            progress.report(f"Reading {self.name}", done / max(self.rows, 1))
            yield result

    def _batch(self, file: Piece, part: Part, block: Any, columns: Sequence[str]) -> Batch:
        if self.whole is None:
            return file.batch(part, file.cells(part, block, columns), columns)
        start = file.start + part.start
        return Batch(self.whole.select(columns).slice(start, len(part)), start)

    def map(self, function: Callable[[Batch], T], columns: Sequence[str]) -> Iterator[T]:
        def work(file: Piece, part: Part, block: Any) -> T:
            return function(self._batch(file, part, block, columns))

        return self._each(work, columns)

    def head(self, rows: int) -> pa.Table:
        pieces = self._holding(lambda file, part: len(part) > 0) or self.files
        first = replace(pieces[0], parts=pieces[0].parts[:1])
        return next(first.batches(self.schema.names)).data.slice(0, rows)

    def _holding(self, wanted: Callable[[Piece, Part], bool]) -> list[Piece]:
        files = (replace(f, parts=[p for p in f.parts if wanted(f, p)]) for f in self.files)
        return [file for file in files if file.parts]

    def take(self, positions: Ints, columns: Sequence[str]) -> pa.Table:
        """Block by block, since Arrow would first join all the blocks of a text column."""
        wanted, back = np.unique(positions, return_inverse=True)

        def inside(file: Piece, part: Part) -> Ints:
            start = file.start + part.start
            return wanted[slice(*np.searchsorted(wanted, [start, start + len(part)]))] - start

        def pick(file: Piece, part: Part, block: Any) -> pa.Table:
            return taken(self._batch(file, part, block, columns).data, inside(file, part))

        files = self._holding(lambda file, part: len(inside(file, part)) > 0)
        if self.whole is None:
            picked = list(self._each(pick, columns, files))
        else:
            picked = [pick(file, part, None) for file in files for part in file.parts]
        empty = self.schema.empty_table().select(columns)
        return pa.concat_tables(picked or [empty]).take(to_arrow(back))

    def locate(self, positions: Ints) -> dict[str, pa.Array]:
        found = {}
        parts = [(number, f, part) for number, f in enumerate(self.files) for part in f.parts]
        starts = np.array([file.start + part.start for _, file, part in parts])
        owner = np.searchsorted(starts, positions, "right") - 1
        if self.several:
            numbers = np.array([number for number, *_ in parts])[owner]
            names = pa.array([file.source.name for file in self.files], pa.string())
            found["file"] = names.take(to_arrow(numbers))
            firsts = np.array([file.start for file in self.files])
            found["file_row"] = to_arrow(positions - firsts[numbers] + 1)
        if all(file.source.first_line is not None for file in self.files):
            within = positions - starts[owner]
            order = np.argsort(owner, kind="stable")
            bounds = np.searchsorted(owner[order], np.arange(len(parts) + 1))
            for index, (*_, part) in enumerate(parts):
                if part.lines.bits is not None and len(rows := order[slice(*bounds[index:][:2])]):
                    within[rows] = part.lines.numbers[within[rows]]
            firsts = np.array([part.first_line for *_, part in parts])
            found["line"] = to_arrow(within + firsts[owner])
        return found

    def find_strays(self, names: Sequence[str]) -> list[Stray]:
        """The first stray cells of these columns, from the blocks that have any."""

        def look(file: Piece, part: Part, block: Any) -> list[Stray]:
            cells = file.cells(part, block, columns)
            batch = file.batch(part, cells, columns)
            return [
                stray
                for name in columns
                for stray in strays(
                    name, joined(file.column(cells, name)), joined(batch.data[name]), batch.start
                )
            ]

        columns = list(names)
        found: dict[str, list[Stray]] = {name: [] for name in names}
        files = self._holding(lambda file, part: not part.suspect.isdisjoint(names))
        for some in self._each(look, columns, files):
            for stray in some:
                if len(found[stray.column]) < MOST_STRAYS:
                    found[stray.column].append(stray)
            if all(len(cells) == MOST_STRAYS for cells in found.values()):
                break
        return [stray for cells in found.values() for stray in cells]

    def _converted(self, change: Changer, as_written: bool = False) -> Iterator[pa.Table]:
        """The changed table for another format. Stray text stays, beside the numbers.

        `as_written` keeps the spelling of numbers too, for a format that is text anyway.
        """
        untidy = {stray.column for stray in self.strays}

        def work(file: Piece, part: Part, block: Any) -> pa.Table:
            cells = file.cells(part, block, self.schema.names, verbatim=True)
            batch = file.batch(part, cells, self.schema.names)
            data = batch.data
            for index, field in enumerate(self.schema):
                if reading := file.readings.get(field.name):
                    old, new = joined(file.column(cells, field.name)), joined(data[index])
                    spelled = as_written and is_text(old.type) and reading.mark == "."
                    if spelled or (file.source.typed and field.name not in file.keys):
                        new = old
                    elif is_text(new.type):
                        new = _untrimmed(old, new)
                    elif field.name in untidy:
                        new = mixed(new, stray_text(old, new))
                    data = data.set_column(index, field.with_type(new.type), new)
            return file.applied(data, change(batch))

        return self._each(work, self.schema.names)

    def changed(self, change: Changer) -> Any:
        import pandas as pd

        table = pa.concat_tables(self._converted(change), promote_options="permissive")
        untidy = {field.name: table[field.name] for field in table.schema if field.type == MIXED}
        for name in untidy:
            table = table.set_column(table.column_names.index(name), name, pa.nulls(len(table)))
        frame = table.to_pandas()
        for name, column in untidy.items():
            frame[name] = pd.Series(output.python_cells(column), frame.index, object)
        return frame

    def write(self, path: Path, change: Changer) -> list[str]:
        source = self.files[0].source
        if len(self.files) == 1 and not self.files[0].keys and source.keeps(path):

            def edit(file: Piece, part: Part, block: Any) -> Any:
                new = change(self._batch(file, part, block, self.schema.names))
                return source.edit(block, Edit(new, part.records.numbers, file.marks))

            with output.atomic(path, self.paths) as draft, output.opened(draft) as sink:
                return source.rewrite(sink, self._each(edit, self.schema.names))
        output.check_format(path)
        if output.extension(path) == ".parquet":
            self._write_parquet(path, change)
        else:
            as_written = output.extension(path) in (".csv", ".tsv")
            output.write_batches(path, self._converted(change, as_written), self.paths)
        if not source.grid:
            return []
        return [f"{path.name} has the table's names and cells, without titles, totals or formats."]

    def _write_parquet(self, path: Path, change: Changer) -> None:
        compression = self.files[0].source.compression
        with output.atomic(path, self.paths) as draft, output.opened(draft) as sink:
            tables = self._converted(change)
            # A later batch may put a fraction among whole numbers, or a blank where none may be.
            if any(
                not field.nullable
                or (field.type == pa.int64() and field.name in self.files[0].marks)
                for field in self.schema
            ):
                schemas = [table.schema for table in self._converted(change)]
                schema = pa.unify_schemas(schemas, promote_options="permissive")
                tables = (table.cast(schema, safe=False) for table in tables)
            output.write_parquet(sink, tables, compression=compression)


def _untrimmed(old: pa.Array, trimmed: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    return pc.if_else(trimmed.is_valid(), as_text(old), None)


class LoadedTable(MemoryTable, FileTable):
    """Files whose rows all fit in memory."""

    def __init__(self, table: FileTable, data: pa.Table) -> None:
        FileTable.__init__(self, table.files, table.several, table.name)
        MemoryTable.__init__(self, data)

    def changed(self, change: Changer) -> Any:
        if self.strays:  # only the files have all their text
            return super().changed(change)
        return self.files[0].applied(self.data, change(Batch(self.data))).to_pandas()
