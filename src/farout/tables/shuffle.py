"""Bringing together rows that lie all over a table, as piles of bytes that each fit in memory."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from farout.core.errors import FaroutError
from farout.tables.table import Batch, Table

T = TypeVar("T")

CARDS = pa.schema([("pile", pa.int64()), ("bytes", pa.large_binary())])
Deal = Callable[[Batch], pa.Table]
"""Turns a batch into `CARDS`: some bytes for each of some piles."""
Gather = Callable[[bytes], T]
"""Takes all of one pile's bytes, joined in any order."""


def through_disk(
    table: Table, deal: Deal, gather: Gather[T], columns: Sequence[str], size: int
) -> Iterator[T]:
    """Deal each batch into private scratch files, `size` bytes in all, and gather each pile."""
    with tempfile.TemporaryDirectory(prefix="farout-") as folder:
        if size > shutil.disk_usage(folder).free:
            raise FaroutError(
                f"so many groups need {size / 1e9:,.1f} GB of scratch space in "
                f"{Path(folder).parent}; set TMPDIR to a larger disk, or check fewer columns"
            )
        for cards in table.map(deal, columns):
            for pile, data in zip(cards["pile"].to_pylist(), cards["bytes"], strict=True):
                with Path(folder, str(pile)).open("ab") as file:
                    file.write(data.as_buffer())
        for path in Path(folder).iterdir():
            yield gather(path.read_bytes())
