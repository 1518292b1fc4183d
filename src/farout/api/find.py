"""The main job."""

from collections.abc import Sequence
from typing import Any

from farout.api.result import Result
from farout.engine.roles import Options
from farout.engine.run import analyse
from farout.methods import resolve
from farout.methods.method import Method
from farout.stats import compiled
from farout.tables.open import open_table

Names = str | Sequence[str] | None


def find(
    data: Any,
    method: str | Method = "auto",
    *,
    columns: Names = None,
    exclude: Names = None,
    by: Names = None,
    id: str | None = None,
    target: str | None = None,
    order: str | None = None,
    window: int | None = None,
    trailing: bool = False,
) -> Result:
    """Find the outliers in a table, and say why each is one.

    Parameters
    ----------
    data
        A list, NumPy array, pandas or Polars frame or series, Arrow table, Dask or Spark frame,
        path, or `farout.read(path, ...)`. It is never modified.
    method
        A name with any settings, such as ``"iqr:k=3"``, or an instance, such as ``fo.IQR(k=3)``.
    columns, exclude
        The columns to check, or to leave out. By default, every numeric one is checked.
    by
        Columns whose groups are judged separately.
    id
        The column that names the rows. By default, a leading column of distinct text.
    target
        What a regression predicts from `columns`. By default, the last numeric column.
    order, window, trailing
        Judge each value against `window` rows around it, or before it if `trailing`, in the
        order of a column or else of the table.

    Raises
    ------
    FaroutError
        For bad input or settings, with the cause and the way out.

    Examples
    --------
    >>> find([5, 6, 12, 13, 15, 18, 22, 50], "iqr").findings["reason"].to_list()
    ['50 is above the upper fence 36.5 (Q3 20 + 1.5 × IQR 11)']
    """
    compiled.new_job()
    rule = resolve(method)
    options = Options(columns, exclude, by, id, target, order, window, trailing)
    return Result(analyse(open_table(data, options.labels), rule, options))
