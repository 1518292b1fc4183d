"""Axes that stay readable when a few values dwarf the rest.

An axis is linear over the bulk of the values. If others lie so far out that the bulk would
shrink to a sliver, they get a shaded margin in which distance is logarithmic.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from farout.core.arrays import Floats
from farout.core.wording import number
from farout.render.pictures.style import WASH

FARTHEST = 1e300  # Matplotlib overflows on an axis that goes further
_FAR = 2.5  # widths of the bulk, beyond which a margin opens
_MARGIN = 0.3  # its width, in widths of the rest


def bulk(values: Floats) -> tuple[float, float]:
    """The extremes of the values that lie within two widths of their middle 80%."""
    values = _finite(values)
    if not len(values):
        return np.nan, np.nan
    ordered = np.sort(values[:: 1 + len(values) // 20_000])
    tail = -(-len(ordered) // 10) if len(ordered) > 3 else 0
    low, high = ordered[[tail, -1 - tail]]
    if low < high:
        values = values[(values >= 3 * low - 2 * high) & (values <= 3 * high - 2 * low)]
    return values.min(), values.max()


def frame(
    ax: Axes,
    name: str,
    values: Floats,
    marked: ArrayLike = (),
    limits: ArrayLike = (),
    core: Sequence[float] | None = None,
) -> tuple[float, float]:
    """Fit axis "x" or "y" to `values`, `marked` values and any `limits` near enough to matter.

    Returns the linear range, which holds the `core`: by default, the bulk of the values.
    """
    values, marked, limits = _finite(values), _finite(marked), _finite(limits)
    ends = _finite(
        [end(some) for some in (values, marked) if len(some) for end in (np.min, np.max)]
    )
    core = _finite(bulk(values) if core is None else core)
    low, high = (core if len(core) else ends if len(ends) else np.zeros(1))[[0, -1]]
    least, most = ends.min(initial=low), ends.max(initial=high)
    if high - low <= 1e-13 * abs(high):
        low, high = least, most
    width = high - low
    near = limits[(limits >= low - width) & (limits <= high + width)]
    low = near.min(initial=least if low - least <= _FAR * width else low)
    high = near.max(initial=most if most - high <= _FAR * width else high)
    pad = 0.06 * (high - low) if high - low > 1e-13 * abs(high) else abs(high) / 10 or 1
    low, high = low - pad, high + pad
    axis: Any = getattr(ax, f"{name}axis")
    longest = max(len(_tick(x, pad)) for x in MaxNLocator(6).tick_values(low, high))
    locator = MaxNLocator(min(6, 36 // (longest + 1)) if name == "x" else 6, steps=[1, 2, 5, 10])
    if least < low or most > high:
        ticks = [x for x in locator.tick_values(low, high) if low <= x <= high]
        _squeeze(ax, name, low, high, least, most)
        axis.set_major_locator(
            FixedLocator([least] * int(least < low) + ticks + [most] * int(most > high))
        )
        axis.set_minor_locator(NullLocator())
    else:
        ax.set(**{f"{name}lim": (low, high)})
        axis.set_major_locator(locator)
    axis.set_major_formatter(
        FuncFormatter(lambda x, _: _tick(x, pad if low <= x <= high else np.inf))
    )
    return low, high


def _squeeze(ax: Axes, name: str, low: float, high: float, least: float, most: float) -> None:
    width = high - low

    def margin(distance: float) -> Floats:
        """Distances from the linear range, above where they fall in widths of that range."""
        if distance <= 0:
            return np.array([[0, width], [0, 1]])
        steps = np.geomspace(width / 4, distance + width / 4, 24) - width / 4
        places = np.linspace(0, 0.8 * _MARGIN, len(steps))
        return np.array([[*steps, 2 * distance, 4 * distance], [*places, _MARGIN, 1]])

    below, above = margin(low - least), margin(most - high)
    knots = np.append(low - below[0, ::-1], high + above[0])
    places = np.append(-below[1, ::-1], 1 + above[1])
    functions = partial(np.interp, xp=knots, fp=places), partial(np.interp, xp=places, fp=knots)
    getattr(ax, f"set_{name}scale")("function", functions=functions)
    ax.set(**{f"{name}lim": knots[[1, -2]]})
    shade = ax.axvspan if name == "x" else ax.axhspan
    for first, last in ((knots[1], low), (high, knots[-2])):
        if first < last:
            shade(first, last, color=WASH, lw=0, zorder=0, label="axis squeezed")


def _finite(values: ArrayLike) -> Floats:
    values = np.asarray(values, float).ravel()
    if len(values) and not -FARTHEST <= values.min() <= values.max() <= FARTHEST:
        return values[np.isfinite(values)].clip(-FARTHEST, FARTHEST)
    return values


def _tick(value: float, apart: float) -> str:
    value = 0 if abs(value) < 1e-9 * apart < np.inf else value
    plain, short = number(value, apart=apart), f"{value:.3g}"
    close = abs(float(short) - value) < apart / 100
    return (short if len(plain) > 9 and close else plain).replace("-", "−")
