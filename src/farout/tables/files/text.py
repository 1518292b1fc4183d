"""Text files as blocks of whole records in UTF-8."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.tables.files.source import Source, Span, unpacked

BLOCK_BYTES = 4 << 20
MOST_RECORD_BYTES = 32 << 20

_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_NAMES = {"cp1252": "Windows-1252", "utf-16-le": "UTF-16", "utf-16-be": "UTF-16"}


class TextSource(Source):
    """A file that is read as `above`, then blocks of records, then `below`."""

    above = below = b""
    packed = False

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.encoding = _codec(self.options.encoding) if self.options.encoding else None

    def cut(self, data: bytes) -> int:
        """Where the last record that is certainly complete ends."""
        return last_line_end(data, len(data))

    def decoded(self, size: int) -> Iterator[bytes]:
        """The whole file as UTF-8, with its byte-order mark if it has one."""
        decoder = None
        with unpacked(self.path, self.name) as (stream, file):
            self.packed = stream is not file
            while data := stream.read(size if self.packed else _to_line_end(file, size)):
                self.check_expansion(file.tell(), stream.tell())
                self.scanned = file.tell() / max(os.fstat(file.fileno()).st_size, 1)
                # ASCII reads the same in UTF-8 and Windows-1252, so the first accent decides.
                if not self.encoding and (not data.isascii() or _is_wide(data)):
                    self.encoding = self._detect(data if len(data) < size else _clipped(data))
                if self.encoding in ("utf-16", "utf-32"):
                    self.encoding += "-be" if data.startswith((b"\xfe", b"\0")) else "-le"
                if self.encoding and self.encoding != "utf-8":
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    try:
                        data = decoder.decode(data, len(data) < size).encode()
                    except UnicodeError as error:
                        raise self.fault(self.undecodable()) from error
                yield data

    def _detect(self, sample: bytes) -> str:
        from charset_normalizer import from_bytes

        # Only UTF-16 is judged by what it spells: bytes are not valid UTF-8 by chance.
        choices, judged = (_WIDE, 512) if _is_wide(sample) else (["utf_8", "cp1252"], 1)
        found = from_bytes(
            sample, 1, judged, threshold=10, cp_isolation=choices, preemptive_behaviour=False
        ).best()
        if found is None:
            raise self.fault("is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding")
        return _codec(found.encoding)

    def undecodable(self) -> str:
        name = _NAMES.get(self.encoding or "", (self.encoding or "utf-8").upper())
        return f"has bytes that are not {name} text; give its --encoding, such as cp1252"

    def closing_notes(self, line: int) -> list[str]:
        name = not self.options.encoding and _NAMES.get(self.encoding or "")
        return [f"The text was read as {name}; --encoding changes that."] if name else []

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
