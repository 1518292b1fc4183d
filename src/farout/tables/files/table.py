"""Tables that live in files: held in memory if they fit, else read again on each pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farout.core import progress
from farout.core.arrays import Ints, taken, to_arrow
from farout.core.threads import threaded
from farout.tables import output
from farout.tables.cells import MOST_STRAYS, stray_text, strays
from farout.tables.columns import MIXED, as_text, is_text, joined, mixed
from farout.tables.edits import applied
from farout.tables.files.pieces import Part, Piece
from farout.tables.files.source import Edit
from farout.tables.table import Batch, Change, Changer, MemoryTable, Stray, Table

T = TypeVar("T")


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
        self.marks = {
            n: reading.mark for n, reading in files[0].readings.items() if reading.numeric
        }

    @property
    def pieces(self) -> list[Piece]:
        """The smallest pieces that can be read on their own, in row order."""
        return [
            replace(file, parts=parts)
            for file in self.files
            for alone, run in groupby(file.parts, lambda p: file.source.stands_alone(p.span))  # noqa: B023
            for parts in ([[part] for part in run] if alone else [list(run)])
        ]

    def _each(
        self,
        work: Callable[[Piece, Part, Any], T],
        columns: Sequence[str],
        wanted: Callable[[Piece, Part], Any] = lambda file, part: True,
    ) -> Iterator[T]:
        """Do some work on every block that is wanted, on all cores."""

        def run(item: tuple[Piece, Part, Any]) -> tuple[int, T]:
            file, part, _ = item
            return file.start + part.start + len(part), work(*item)

        files = (replace(f, parts=[p for p in f.parts if wanted(f, p)]) for f in self.files)
        blocks = ((file, *block) for file in files if file.parts for block in file.blocks(columns))
        for done, result in threaded(run, blocks):
            progress.report(f"Reading {self.name}", done / max(self.rows, 1))
            yield result

    def _batch(self, file: Piece, part: Part, block: Any, columns: Sequence[str]) -> Batch:
        if self.whole is None:
            return file.batch(part, file.cells(part, block, columns), columns)
        start = file.start + part.start
        return Batch(self.whole.select(columns).slice(start, len(part)), start)

    def map(self, function: Callable[[Batch], T], columns: Sequence[str]) -> Iterator[T]:
        return self._each(lambda f, p, block: function(self._batch(f, p, block, columns)), columns)

    def head(self, rows: int) -> pa.Table:
        firsts = (replace(file, parts=[part]) for file in self.files for part in file.parts if part)
        return next(next(firsts, self.files[0]).batches(self.schema.names)).data.slice(0, rows)

    def take(self, positions: Ints, columns: Sequence[str]) -> pa.Table:
        """Block by block, since Arrow would first join all the blocks of a text column."""
        wanted, back = np.unique(positions, return_inverse=True)

        def pick(file: Piece, part: Part, block: Any = None) -> pa.Table:
            return taken(self._batch(file, part, block, columns).data, _inside(wanted, file, part))

        if self.whole is None:
            picked = list(self._each(pick, columns, lambda *at: len(_inside(wanted, *at))))
        else:
            picked = [pick(file, part) for file, part, _ in self._holding(wanted)]
        empty = self.schema.empty_table().select(columns)
        return pa.concat_tables(picked or [empty]).take(to_arrow(back))

    def _holding(self, wanted: Ints) -> Iterator[tuple[Piece, Part, Ints]]:
        found = ((f, part, _inside(wanted, f, part)) for f in self.files for part in f.parts)
        return (each for each in found if len(each[2]))

    def locate(self, positions: Ints) -> dict[str, pa.Array]:
        found = {}
        if self.several:
            starts = np.array([file.start for file in self.files])
            owners = np.searchsorted(starts, positions, "right") - 1
            names = pa.array([file.source.name for file in self.files], pa.string())
            found["file"] = names.take(to_arrow(owners))
            found["file_row"] = to_arrow(positions - starts[owners] + 1)
        if not self.typed:
            wanted, back = np.unique(positions, return_inverse=True)
            lines = (p.first_line + p.lines.at(places) for _, p, places in self._holding(wanted))
            found["line"] = to_arrow(np.concatenate([back[:0], *lines])[back])
        return found

    def find_strays(self, names: Sequence[str]) -> list[Stray]:
        """The first stray cells of these columns, from the blocks that have any."""

        def look(file: Piece, part: Part, block: Any) -> list[list[Stray]]:
            cells, start = file.cells(part, block, names), file.start + part.start
            columns = ((name, file.column(cells, name)) for name in names)
            return [strays(n, old, file.readings[n].convert(old), start) for n, old in columns]

        found: list[list[Stray]] = [[] for _ in names]
        for more in self._each(look, names, lambda _, part: part.suspect.intersection(names)):
            found = [(old + new)[:MOST_STRAYS] for old, new in zip(found, more, strict=True)]
            if min(map(len, found)) == MOST_STRAYS:
                break
        return [stray for column in found for stray in column]

    def _applied(self, data: pa.Table, change: Change) -> pa.Table:
        """Rows after a change. Whole numbers that no type declares as such may take a fraction."""
        for name, (_, values) in change.cells.items():
            if name in self.marks and data[name].type == pa.int64() and (values % 1 > 0).any():
                widened = data[name].cast(pa.float64(), safe=False)
                data = data.set_column(data.column_names.index(name), name, widened)
        return applied(Batch(data), change, self.marks)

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
                if field.name in file.readings and field.name not in file.keys:
                    old, new = file.column(cells, field.name), joined(data[index])
                    spelled = as_written and is_text(old.type) and self.marks.get(field.name) == "."
                    if spelled or self.typed:
                        new = old
                    elif is_text(new.type):
                        new = pc.if_else(new.is_valid(), as_text(old), None)
                    elif field.name in untidy:
                        new = mixed(new, stray_text(old, new))
                    data = data.set_column(index, field.with_type(new.type), new)
            return self._applied(data, change(batch))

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

    def losses(self, path: Path) -> list[str]:
        return list(
            dict.fromkeys(s for f in self.files for s in f.source.losses(self._keeps(path)))
        )

    def _keeps(self, path: Path) -> bool:
        return len(self.files) == 1 and not self.files[0].keys and self.files[0].source.keeps(path)

    def write(self, path: Path, change: Changer) -> list[str]:
        source, kind, names = self.files[0].source, output.extension(path), self.schema.names

        def edit(file: Piece, part: Part, block: Any) -> Any:
            new = change(self._batch(file, part, block, names))
            return source.edit(block, Edit(new, part.records.numbers, self.marks))

        if self._keeps(path):
            with output.opened(path, self.paths) as sink:
                return source.rewrite(sink, self._each(edit, names))
        tables = self._converted(change, as_written=kind in (".csv", ".tsv"))
        # A later batch may put a fraction among whole numbers, or a blank where none may be.
        loose = (
            not f.nullable or (f.type == pa.int64() and f.name in self.marks) for f in self.schema
        )
        if kind == ".parquet" and any(loose):
            schemas = [table.schema for table in self._converted(change)]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            tables = (table.cast(schema, safe=False) for table in tables)
        output.write_batches(path, tables, self.paths, compression=source.compression)
        return []


def _inside(positions: Ints, file: Piece, part: Part) -> Ints:
    """The places in a part of those ascending positions that it holds."""
    start = file.start + part.start
    return positions[slice(*np.searchsorted(positions, [start, start + len(part)]))] - start


class LoadedTable(MemoryTable, FileTable):
    """Files whose rows all fit in memory."""

    def __init__(self, table: FileTable, data: pa.Table) -> None:
        FileTable.__init__(self, table.files, table.several, table.name)
        MemoryTable.__init__(self, data)

    def changed(self, change: Changer) -> Any:
        if self.strays:  # only the files have all their text
            return super().changed(change)
        return self._applied(self.data, change(Batch(self.data))).to_pandas()
