"""From whatever the user has to a table."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from farout.core.errors import missing_extra
from farout.tables.table import Table


def open_table(data: Any, labels: Sequence[str] = ()) -> Table:
    """`labels` name the columns that identify or group rows, which are read as they are typed."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        from farout.tables.files import read

        data = read(data)
    if _comes_from(data, "farout.tables.files"):
        return _scheduled(data, labels) if data.scheduler else data.open(labels)
    if _comes_from(data, "dask.dataframe"):
        from farout.tables.clusters.dask import DaskFrame

        return DaskFrame(data, labels)
    if _comes_from(data, "pyspark.sql") and hasattr(data, "mapInArrow"):
        from farout.tables.clusters.spark import SparkFrame

        return SparkFrame(data, labels)
    from farout.tables.frames import from_python

    return from_python(data, labels)


def _comes_from(data: Any, package: str) -> bool:
    """Told by name, since importing an engine to ask would take seconds."""
    return any(kind.__module__.startswith(package) for kind in type(data).__mro__)


def _scheduled(file: Any, labels: Sequence[str]) -> Table:
    if find_spec("distributed") is None:
        raise missing_extra("dask")
    from farout.tables.clusters.scheduled import ScheduledFiles

    return ScheduledFiles(file, labels)
