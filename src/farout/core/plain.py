"""Values as strict JSON can hold them."""

import math
from typing import Any

import numpy as np


def strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null, "inf" and "-inf". Dates become text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return strict(value.tolist())
    return value if value is None or isinstance(value, str | int) else str(value)
