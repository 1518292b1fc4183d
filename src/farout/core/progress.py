"""How long work reports its progress, without knowing who listens."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


def report(task: str, share: float) -> None:
    """Say that `task` is this far done, from 0 to 1."""
    if listen := listener.get():
        listen(task, share)
