"""From surveyed files to one table, whose columns mean the same in all of them."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from urllib.parse import unquote

import pyarrow as pa

from farout.core import progress
from farout.core.errors import FaroutError
from farout.core.threads import threaded
from farout.core.wording import listed
from farout.tables.cells import MOST_STRAYS, Reading, Tally, decide, tally
from farout.tables.files.stored import FileTable, LoadedTable, Piece
from farout.tables.files.survey import Survey, added

MEMORY_BYTES = 300 << 20
"""A table that takes more memory than this is read again on each pass instead of being held."""

_TOGETHER = "give a glob of the files that belong together"


def assemble(surveys: Sequence[Survey], several: bool, name: str) -> FileTable:
    fits = _survey(surveys, name)
    surveys = [survey for survey in surveys if any(survey.parts)] or surveys[:1]
    _check_alike(surveys)
    first, names = surveys[0], _columns(surveys[0])
    if not names:
        raise first.source.fault("has no columns; check that it was saved in full")
    keys = [{k: v for k, v in _keys(s.source.name).items() if k not in names} for s in surveys]
    tallies = reduce(added, (survey.tallies for survey in surveys))
    for key in keys[0]:
        tallies[key] = tally(pa.array([own[key] for own in keys], pa.string()), label=True)
    readings, notes = decide(tallies, first.decimal, first.source.separator)
    schema, readings = _schema(surveys, [*names, *keys[0]], readings)
    pieces, start = [], 0
    for survey, own in zip(surveys, keys, strict=True):
        survey.settle(readings)
        pieces.append(Piece(survey.source, survey.parts, start, schema, readings, own))
        start += sum(map(len, survey.parts))
    table = FileTable(pieces, several, name)
    if fits:
        table = LoadedTable(table, _load(table, surveys))
    untidy = {n: tallies[n].strays(r.mark) for n, r in readings.items() if r.numeric}
    table.strays = table.find_strays([column for column, count in untidy.items() if count])
    notes += [
        f'"{column}" has {count:,} cells that are not numbers; the first {MOST_STRAYS:,} are named.'
        for column, count in untidy.items()
        if count > MOST_STRAYS
    ]
    table.notes, table.index = _file_notes(surveys, several) + notes, _index(schema)
    return table


def _keys(name: str) -> dict[str, str | None]:
    """The columns that folders such as year=2024 stand for."""
    pairs = (map(unquote, part.split("=", 1)) for part in name.split("/")[:-1] if "=" in part[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _survey(surveys: Sequence[Survey], name: str) -> bool:
    """Go through the files once, and say whether their rows fit in memory."""
    size = sum(survey.source.size for survey in surveys)
    for done, survey in enumerate(surveys):
        for block in survey.run():
            size += block
            if size > MEMORY_BYTES and survey.cells is not None:
                for other in surveys:
                    other.cells = None
            progress.report(f"Reading {name}", (done + survey.source.scanned) / len(surveys))
    return size <= MEMORY_BYTES


def _columns(survey: Survey) -> list[str]:
    """A file's columns, but for those with neither a name nor a cell."""
    source = survey.source
    if source.typed:
        return list(source.names)
    return [n for n, t in survey.tallies.items() if n not in source.unnamed or t != Tally()]


def _check_alike(surveys: Sequence[Survey]) -> None:
    first = surveys[0].source
    names = {*_columns(surveys[0]), *_keys(first.name)}
    marks: dict[str, tuple[str, str]] = {}
    for survey in surveys:
        source, own = survey.source, _columns(survey)
        pair = f"{first.name} and {source.name}"
        if differ := names ^ {*own, *_keys(source.name)} or set(own) ^ set(_columns(surveys[0])):
            odd = listed(f'"{name}"' for name in sorted(differ))
            raise FaroutError(f"{pair} have different columns: only one has {odd}; {_TOGETHER}")
        if source.typed != first.typed:
            raise FaroutError(f"{pair} are in different formats; {_TOGETHER}")
        for name, found in survey.tallies.items():
            if found.numeric and (mark := found.majority):
                earlier, other = marks.setdefault(name, (mark, source.name))
                if mark != earlier:
                    raise FaroutError(
                        f'{other} and {source.name} have different decimal marks in "{name}"; '
                        + _TOGETHER
                    )


def _schema(
    surveys: Sequence[Survey], names: Sequence[str], readings: Mapping[str, Reading]
) -> tuple[pa.Schema, dict[str, Reading]]:
    """The table's columns, and the readings that they need. Declared types widen to agree."""
    first = surveys[0].source
    declared = first.schema if first.typed else pa.schema([])
    for source in (survey.source for survey in surveys[1:] if first.typed):
        try:
            declared = pa.unify_schemas([declared, source.schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise FaroutError(
                f"{first.name} and {source.name} have different columns ({error}); {_TOGETHER}"
            ) from error
    needed = {
        name: reading
        for name, reading in readings.items()
        if declared.get_field_index(name) < 0
        or (reading.numeric and all(name in survey.tallies for survey in surveys))
    }
    fields = [(n, needed[n].type) if n in needed else declared.field(n) for n in names]
    return pa.schema(fields, declared.metadata), needed


def _index(schema: pa.Schema) -> list[str]:
    """The columns in which pandas saved a frame's index."""
    try:
        saved = json.loads((schema.metadata or {})[b"pandas"])["index_columns"]
    except (KeyError, TypeError, ValueError):
        return []
    return [name for name in saved if name in schema.names]


def _load(table: FileTable, surveys: Sequence[Survey]) -> pa.Table:
    names = table.schema.names
    if any(survey.source.typed or survey.cells is None for survey in surveys):
        return pa.concat_tables(table.map(lambda batch: batch.data, names))
    # Each block's text is let go as soon as it is converted.
    held = (
        (file, part, survey.cells.pop(0))
        for file, survey in zip(table.files, surveys, strict=True)
        for part in file.parts
        if survey.cells
    )
    return pa.concat_tables(threaded(lambda item: item[0].batch(*item[1:], names).data, held))


def _file_notes(surveys: Sequence[Survey], several: bool) -> list[str]:
    """Each note once, with the files that it is about."""
    files: dict[str, list[str]] = {}
    for survey in surveys:
        for note in survey.notes:
            files.setdefault(note, []).append(survey.source.name)
    return [f"{listed(names, 2)}: {note}" if several else note for note, names in files.items()]
