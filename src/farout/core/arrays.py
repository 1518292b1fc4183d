"""Names for the array types, and copy-free moves between NumPy and Arrow."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# For each byte of a validity bitmap, what to add to its eight values: faster than `np.where`.
_BLANKS = np.where(np.arange(256)[:, None] >> np.arange(8) & 1, -0.0, np.nan)


def to_arrow(values: np.ndarray) -> pa.Array:
    """Wrap a numeric array. `pa.array` would import pandas, which costs a quarter second."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def to_numpy(column: pa.Array) -> np.ndarray:
    """The inverse of `to_arrow`, blind to nulls."""
    signed = not pa.types.is_unsigned_integer(column.type)
    letter = "f" if pa.types.is_floating(column.type) else "i" if signed else "u"
    kind = np.dtype(f"{letter}{column.type.byte_width}")
    return np.frombuffer(
        column.buffers()[1] or b"", kind, len(column), column.offset * kind.itemsize
    )


def to_floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """A numeric column as read-only float64 with NaN for blanks, copied only if it must be."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_decimal(column.type):
        # Arrow's direct cast can be an ulp off the number that the digits spell.
        column = column.cast(pa.string())
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        column = column.cast(pa.float64())
    if not len(column):
        return np.empty(0)
    values = to_numpy(column)
    if column.null_count:
        first, skipped = divmod(column.offset, 8)
        valid = np.frombuffer(
            column.buffers()[0], np.uint8, (skipped + len(column) + 7) // 8, first
        )
        blanks = _BLANKS.take(valid, axis=0).ravel()[skipped : skipped + len(column)]
        with np.errstate(invalid="ignore"):  # anything may lie under a null
            values = np.add(blanks, values, out=blanks)
    values = values.astype(np.float64, copy=False)
    values.flags.writeable = False
    return values


def viewless(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Polars lends its text as views, which Arrow can hash but cannot take from or sort."""
    kind = column.type
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return column.cast(pa.dictionary(kind.index_type, pa.large_string(), kind.ordered))
    return column.cast(pa.large_string()) if kind == pa.string_view() else column


def taken(table: pa.Table, places: Ints) -> pa.Table:
    index = to_arrow(places)
    return pa.table([viewless(column).take(index) for column in table.columns], table.column_names)


def nullable(values: np.ndarray) -> pa.Array:
    """Like `to_arrow`, with a null for each NaN."""
    array, known = to_arrow(values), ~np.isnan(values)
    if known.all():
        return array
    valid = pa.py_buffer(np.packbits(known, bitorder="little"))
    return pa.Array.from_buffers(array.type, len(array), [valid, array.buffers()[1]])


def labels(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Ids or keys as Python can hold them: decoded, and as text if they need nanoseconds."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    fine = getattr(column.type, "unit", None) == "ns" and (to_numpy(column) % 1000).any()
    return column.cast(pa.string()) if fine else column
