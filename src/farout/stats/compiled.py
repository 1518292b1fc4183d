"""When to switch a primitive from its NumPy form to its compiled one."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

LOADING = 0.5
"""Seconds that loading Numba and a cached kernel costs a process."""

SMALL = 1 << 14
"""Values too few for a kernel to matter."""

_forgone = 0.0


def pays(saving: float) -> bool:
    """Whether to use a kernel that would save about this many seconds.

    Rent or buy: NumPy serves until the time forgone in this process adds up to the cost of
    loading, so no run pays more than twice what hindsight would have.
    """
    global _forgone
    _forgone += saving
    return _forgone >= LOADING or ("numba" in sys.modules and _forgone >= LOADING / 10)


def primitive(saving: float) -> Callable[[F], F]:
    """Use the namesake in `kernels`, which saves about `saving` seconds a value, once it pays."""

    def decorate(plain: F) -> F:
        @wraps(plain)
        def either(values: Any, *arguments: Any) -> Any:
            if len(values) < SMALL or not pays(saving * len(values)):
                return plain(values, *arguments)
            # One layout and flag, so that Numba compiles one version.
            values = values.view() if values.flags.c_contiguous else values.copy()
            values.flags.writeable = False
            return getattr(import_module("farout.stats.kernels"), plain.__name__)(
                values, *arguments
            )

        return cast(F, either)

    return decorate
