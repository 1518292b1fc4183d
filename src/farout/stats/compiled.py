"""When to switch a primitive from its NumPy form to its compiled one."""

import sys

LOADING = 0.5
"""Seconds that loading Numba and a cached kernel costs a process."""

_forgone = 0.0


def pays(saving: float) -> bool:
    """Whether to use a kernel that would save about this many seconds.

    Rent or buy: NumPy serves until the time forgone in this process adds up to the cost of
    loading, so no run pays more than twice what hindsight would have.
    """
    global _forgone
    _forgone += saving
    return _forgone >= LOADING or ("numba" in sys.modules and _forgone >= LOADING / 10)
