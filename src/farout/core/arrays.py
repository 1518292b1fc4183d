"""Names for the array types, and copy-free moves between NumPy and Arrow."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def to_arrow(values: np.ndarray) -> pa.Array:
    """Wrap a numeric array. `pa.array` would import pandas, which costs a quarter second."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def to_floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """A numeric column as read-only float64 with NaN for blanks, copied only if it must be."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_decimal(column.type):
        # Arrow's direct cast can be an ulp off the number that the digits spell.
        column = column.cast(pa.string())
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    if not len(column):
        return np.empty(0)
    valid, data = column.buffers()
    values = np.frombuffer(data, np.float64, len(column), 8 * column.offset)
    if column.null_count:
        end = column.offset + len(column)
        bits = np.unpackbits(
            np.frombuffer(valid, np.uint8)[column.offset // 8 : end // 8 + 1], bitorder="little"
        )
        values = np.where(bits[column.offset % 8 :][: len(column)].view(bool), values, np.nan)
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
