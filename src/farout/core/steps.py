"""A worked explanation as data, which the terminal and the page both render."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """A small table of worded cells. The first column holds labels, the rest mostly numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Step:
    """One step of the working: a title, then lines of text and tables in order."""

    title: str
    body: Sequence[str | Grid]
