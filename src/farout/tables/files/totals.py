"""Rows that are sums of other rows: subtotals, and totals that have no usual name."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, to_floats
from farout.tables.cells import is_numeric, is_text, joined
from farout.tables.files.layout import MENTIONS_TOTAL


def find_totals(rows: pa.Table, earlier: Callable[[], Floats] | None) -> list[int]:
    """The places of such rows among the last of a table.

    `earlier` sums the number columns over the rows before these, if there are any. Then only the
    very last row is looked at.
    """
    numbers = [to_floats(column) for column in rows.columns if is_numeric(column.type)]
    text = [joined(column) for column in rows.columns if is_text(column.type)]
    if not numbers or rows.num_rows < 3:
        return []
    values = np.column_stack(numbers)
    values[~(np.abs(values) < 1e290)] = 0
    found = [] if earlier else _subtotals(values, _named(text))
    last, rest = values[-1], np.delete(values, [*found, -1], axis=0)
    sums = rest.sum(0)
    if len(rest) < 3 or len(values) - 1 in found:
        return found
    if earlier:
        if not (np.abs(last) > np.maximum(np.abs(rest).max(0), np.abs(sums))).any():
            return found  # not worth a pass over the file
        sums += earlier()
    matches = _matches(last, sums, 1e-9)
    unnamed = any(column.null_count == 1 and not column[-1].is_valid for column in text)
    # 10 after 1, 2, 3, 4 may well be chance, but agreement in four figures is not.
    figures = sum(len(f"{abs(x):.9e}"[:11].replace(".", "").rstrip("0")) for x in matches)
    if len(matches) and (figures >= 4 or unnamed or _named([column[-1:] for column in text])):
        found.append(len(values) - 1)
    return found


def _named(text: list[pa.Array]) -> list[int]:
    import pyarrow.compute as pc

    hits = (pc.indices_nonzero(pc.match_substring_regex(c, MENTIONS_TOTAL)) for c in text[:3])
    return sorted({index for found in hits for index in found.to_pylist()})


def _subtotals(values: Floats, named: list[int]) -> list[int]:
    """Of the rows that mention a total, those that sum the run above them or all the plain rows."""
    if not named:
        return []
    plain = np.delete(values, named, axis=0)
    whole, found = plain.sum(0), []
    for start, index in zip([-1, *named], named, strict=False):
        run = values[start + 1 : index]
        sums = [run.sum(0)] * (len(run) > 1) + [whole] * (len(plain) > 1)
        if any(len(_matches(values[index], each, 1e-3)) for each in sums):
            found.append(index)
    return found


def _matches(row: Floats, sums: Floats, tolerance: float) -> Floats:
    """The sums that a row holds, if they are at least half of its numbers."""
    matches = row[np.isclose(row, sums, rtol=tolerance, atol=0) & (row != 0)]
    return matches if 2 * len(matches) >= np.count_nonzero(row) else matches[:0]
