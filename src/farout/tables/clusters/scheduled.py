"""Files that the workers of a Dask cluster read, each piece exactly as one machine would."""

import socket
import weakref
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa
from dask.delayed import Delayed, delayed
from distributed import CancelledError, Client, KilledWorker
from distributed.comm import CommClosedError, get_address_host_port, parse_address

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.tables.clusters.cluster import PLACE_BITS, Chunks, Reader, Runs
from farout.tables.clusters.dask import DaskCluster, Opener
from farout.tables.table import Changer

PATIENCE = 5  # seconds to wait for a scheduler, and then for a worker
TASK_ROWS = 1 << 21


class ScheduledFiles(DaskCluster):
    """The driver still surveys the files, fetches single rows, and writes any output."""

    def __init__(self, file: Any, labels: Sequence[str]) -> None:
        self.client = _connect(file.scheduler)
        weakref.finalize(self, self.client.close)
        self.file, self.local = file, file.open(labels)
        for name in ("schema", "name", "paths", "notes", "strays", "typed"):
            setattr(self, name, getattr(self.local, name))
        self._check_workers(self.local.pieces[0].source.path)
        self._tasks, lengths = _tasks(self.local.pieces)
        runs = Runs.of({number << PLACE_BITS: rows for number, rows in enumerate(lengths)})
        self.reader = Reader(dict(zip(self.schema.names, self.schema.types, strict=True)), {}, runs)

    def _check_workers(self, path: Path) -> None:
        # Only the standard library's own functions are sure to load on any worker.
        if not all(self.client.run(find_spec, "farout").values()):
            raise FaroutError("a worker of the cluster lacks farout; install it on each of them")
        if not all(self.client.run(Path.exists, path).values()):
            raise FaroutError(
                f'a worker of the cluster cannot see "{path}"; put the files on a disk that all '
                "of them share"
            )

    def compute(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        try:
            return super().compute(tasks)
        except (KilledWorker, CancelledError, CommClosedError) as error:
            raise FaroutError(
                "the cluster lost its scheduler, or workers kept dying; see its logs and run again"
            ) from error

    def partitions(self, columns: Sequence[str]) -> tuple[Opener, list[Delayed]]:
        def opener(tag: int, pieces: list[Any]) -> Chunks:
            for batch in (batch for piece in pieces for batch in piece.batches(columns)):
                yield tag, batch.data
                tag += len(batch)

        return opener, [delayed(task, traverse=False, pure=False) for task in self._tasks]

    def head(self, rows: int) -> pa.Table:
        return self.local.head(rows)

    def take(self, positions: Ints, columns: Sequence[str]) -> pa.Table:
        return self.local.take(positions, columns)

    def locate(self, positions: Ints) -> dict[str, pa.Array]:
        return self.local.locate(positions)

    def changed(self, change: Changer) -> Any:
        return self.local.changed(change)

    def losses(self, path: Path) -> list[str]:
        return self.local.losses(path)

    def write(self, path: Path, change: Changer) -> list[str]:
        return self.local.write(path, change)


def _connect(address: str) -> Client:
    try:
        _greet(address)
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, OverflowError, NotImplementedError) as error:
        raise FaroutError(
            f'cannot reach a Dask scheduler at "{address}"; check that it is running, and give '
            "its address as tcp://HOST:PORT"
        ) from error
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError as error:
        client.close()
        raise FaroutError(f'the Dask scheduler at "{address}" has no workers; start one') from error
    return client


def _greet(address: str) -> None:
    """Dask's client is slow to give up on a closed port, and waits for ever on a silent one."""
    with socket.create_connection(get_address_host_port(address), PATIENCE) as connection:
        if parse_address(address)[0] == "tcp" and not connection.recv(
            1
        ):  # a scheduler speaks first
            raise ConnectionError(address)


def _tasks(pieces: Sequence[Any]) -> tuple[list[list[Any]], list[int]]:
    """Runs of pieces that are each worth a task, and their rows."""
    tasks: list[list[Any]] = []
    lengths: list[int] = []
    for piece in pieces:
        rows = sum(map(len, piece.parts))
        if not tasks or lengths[-1] + rows > TASK_ROWS:
            tasks.append([])
            lengths.append(0)
        tasks[-1].append(piece)
        lengths[-1] += rows
    return tasks, lengths
