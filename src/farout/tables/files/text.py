"""Text files as blocks of whole records in UTF-8, and the splicing that leaves the rest alone."""

import codecs
import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from farout.core.arrays import Ints, to_arrow
from farout.core.errors import FaroutError
from farout.tables.files.source import Source, Span, unpacked
from farout.tables.output import contents

BLOCK_BYTES = 4 << 20
MOST_RECORD_BYTES = 32 << 20

_NAMES = {"cp1252": "Windows-1252", "utf-16-le": "UTF-16", "utf-16-be": "UTF-16"}


class TextSource(Source):
    """A file that is read as `above`, then blocks of records, then `below`."""

    above = below = b""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        super().__init__(path, name)
        self.encoding = encoding and _codec(encoding)
        self.detected = not encoding
        self.packed = False

    @abstractmethod
    def cut(self, data: bytes) -> int:
        """Where the last record that is certainly complete ends."""

    def decoded(self, size: int) -> Iterator[bytes]:
        """The whole file as UTF-8, with its byte-order mark if it has one."""
        decoder = None
        with unpacked(self.path, self.name) as (stream, file):
            self.packed = stream is not file
            while data := stream.read(size if self.packed else _to_line_end(file, size)):
                self.check_expansion(file.tell(), stream.tell())
                self.scanned = file.tell() / max(os.fstat(file.fileno()).st_size, 1)
                # ASCII reads the same in UTF-8 and Windows-1252, so the first accent decides.
                wide = stream.tell() == len(data) and _is_wide(data)
                if not self.encoding and (wide or not data.isascii()):
                    self.encoding = self._detect(data if len(data) < size else _clipped(data), wide)
                if self.encoding in ("utf-16", "utf-32"):
                    self.encoding += "-be" if data.startswith((b"\xfe", b"\0")) else "-le"
                if self.encoding and self.encoding != "utf-8":
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    try:
                        data = decoder.decode(data, len(data) < size).encode()
                    except UnicodeError as error:
                        raise self.fault(self.undecodable()) from error
                yield data

    def _detect(self, sample: bytes, wide: bool) -> str:
        from charset_normalizer import from_bytes

        choices = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252"]
        found = from_bytes(sample, cp_isolation=choices, threshold=10, preemptive_behaviour=False)
        if not found:
            raise self.fault("is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding")
        # Bytes are almost never valid UTF-8 by chance, however odd the text that they spell.
        return _codec(min(found, key=lambda match: match.encoding != "utf_8").encoding)

    def undecodable(self) -> str:
        name = _NAMES.get(self.encoding or "", (self.encoding or "utf-8").upper())
        return f"has bytes that are not {name} text; give its --encoding, such as cp1252"

    def encoding_notes(self) -> list[str]:
        if not self.detected or self.encoding in (None, "utf-8"):
            return []
        return [f"The text was read as {_NAMES[str(self.encoding)]}; --encoding changes that."]

    def top(self, size: int) -> tuple[bytes, bool]:
        """At least this much of the start of the file, and whether that is all of it."""
        chunks = self.decoded(max(size, 256))
        data, more = next(chunks, b""), next(chunks, None)
        return (data, True) if more is None else (data + more, False)

    def blocks(self, spare: int = 0) -> Iterator[tuple[int, bytes, bool]]:
        """Each block after `above`, with its offset and whether it is the last.

        The last holds about `spare` bytes or more, if the file does.
        """
        offset = skip = len(self.above)
        pending, enough = b"", min(spare, BLOCK_BYTES // 2)
        for chunk in self.decoded(BLOCK_BYTES):
            chunk, skip = chunk[skip:], max(skip - len(chunk), 0)
            if len(chunk) >= enough and (end := self.cut(pending)):
                yield offset, pending[:end], False
                offset, pending = offset + end, pending[end:]
            if len(pending) > MOST_RECORD_BYTES:
                raise self.too_long()
            pending += chunk
        yield offset, pending, True

    def too_long(self) -> FaroutError:
        return self.fault(
            f"has a row of more than {MOST_RECORD_BYTES >> 20} MB, the limit; look for a quote "
            "that is never closed"
        )

    def fetch(self, spans: Sequence[Span], columns: Sequence[str] | None) -> Iterator[Any]:
        if not self.stands_alone(spans[0]):
            yield from super().fetch(spans, columns)
            return
        with unpacked(self.path, self.name) as (_, file):
            for offset, size in spans:
                file.seek(offset)
                yield file.read(size)

    def stands_alone(self, span: Span) -> bool:
        return not self.packed and self.encoding in (None, "utf-8")

    def write_text(self, sink: BinaryIO, above: bytes, body: Iterable[Any], below: bytes) -> None:
        """Write UTF-8 pieces in the file's own encoding."""
        for piece in chain([above], body, [below]):
            if self.encoding not in (None, "utf-8"):
                piece = bytes(piece).decode().encode(str(self.encoding), "replace")
            sink.write(piece)


def _to_line_end(file: BinaryIO, size: int) -> int:
    """A little more than `size`, so that a block most likely needs no cutting and no copying."""
    start = file.tell()
    file.seek(start + size)
    rest = len(file.readline(1 << 12))
    file.seek(start)
    return size + rest


def _is_wide(top: bytes) -> bool:
    return top[:2] in (b"\xff\xfe", b"\xfe\xff") or top[:256].count(0) > len(top[:256]) // 8


def _clipped(data: bytes) -> bytes:
    """Data that does not end inside a character, whether it is UTF-8 or UTF-16."""
    end = len(data) - len(data) % 2
    while end > 2 and not data[end - 2 : end].isascii():
        end -= 2
    return data[:end]


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError) as error:
        raise FaroutError(
            f'no encoding "{name}"; --encoding takes names such as utf-8, utf-16 and cp1252'
        ) from error
    return codecs.lookup(name).name.removesuffix("-sig")


def last_line_end(data: bytes, stop: int) -> int:
    """The end of the last line before `stop`. A final CR may be half of a CRLF, and is not one."""
    feed = data.rfind(b"\n", 0, stop)
    return max(feed, data.rfind(b"\r", feed + 1, min(stop, len(data) - 1))) + 1


def line_spans(data: bytes) -> tuple[Ints, Ints]:
    """Where each line starts, and then the data ends; and where each line's text stops."""
    codes = np.frombuffer(data, np.uint8)
    stops = ends = np.flatnonzero(codes == ord("\n"))
    if b"\r" in data:
        returns = np.flatnonzero(codes == ord("\r"))
        bare = returns[codes[np.minimum(returns + 1, len(codes) - 1)] != ord("\n")]
        ends = np.sort(np.concatenate([ends, bare])) if len(bare) else ends
        pairs = (codes[ends] == ord("\n")) & (codes[np.maximum(ends - 1, 0)] == ord("\r"))
        stops = ends - pairs
    if data and not data.endswith((b"\n", b"\r")):
        ends, stops = np.append(ends, len(data) - 1), np.append(stops, len(data))
    return np.append(0, ends + 1), stops


def splice(
    data: bytes,
    spans: tuple[Ints, Ints],
    replaced: Mapping[int, bytes],
    dropped: Ints,
    suffixes: pa.Array | None = None,
) -> pa.Buffer:
    """A block with some records replaced or dropped, and a suffix put before each line end."""
    starts, stops = spans
    count = len(stops)
    offsets = np.append(np.column_stack([starts[:-1], stops]), starts[-1]).astype(np.int32)
    halves = pa.Array.from_buffers(
        pa.binary(), 2 * count, [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    )
    pool = [halves, pa.array(list(replaced.values()), pa.binary())]
    order = np.arange(2 * count).reshape(count, 2)
    order[list(replaced), 0] = 2 * count + np.arange(len(replaced))
    if suffixes is not None:
        pool.append(suffixes.cast(pa.binary()))
        order = np.insert(order, 1, 2 * count + len(replaced) + np.arange(count), axis=1)
    order = np.delete(order, dropped, axis=0)
    return contents(pa.concat_arrays(pool).take(to_arrow(order.ravel())))


def spread(cells: pa.Array, records: Ints, count: int) -> pa.Array:
    """One cell for each of `count` records, from those of the rows; empty for the rest."""
    order = np.full(count, len(cells))
    order[records] = np.arange(len(cells))
    return pa.concat_arrays([cells, pa.array([""], cells.type)]).take(to_arrow(order))
