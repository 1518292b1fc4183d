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
