"""From whatever the user has to a table."""

import os
from collections.abc import Sequence
from typing import Any

from farout.tables.table import Table


def open_table(data: Any, labels: Sequence[str] = ()) -> Table:
    """`labels` name the columns that identify or group rows, which are read as they are typed."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        from farout.tables.files import read

        data = read(data)
    if type(data).__module__.startswith("farout.tables.files"):
        return data.open(labels)
    from farout.tables.frames import from_python

    return from_python(data, labels)
