"""The four plots of R's `plot(lm(...))`."""

from functools import partial
from typing import Any

import numpy as np

from farout.core.arrays import Floats
from farout.methods.regression import Regression
from farout.render.pictures.judged import Judged, entries_of, fitted_groups
from farout.render.pictures.lowess import lowess
from farout.render.pictures.marks import Plot, Sheet
from farout.render.pictures.scene import Scene
from farout.render.pictures.style import FIT, LIMIT, MUTED, RULE

EXTREMES = 3  # rows that are named even if they passed
_GUIDE: dict[str, Any] = {"color": RULE, "lw": 1, "zorder": 0.5}
_STANDARD = "standardized residual"


def plots(scene: Scene) -> tuple[list[Plot], list[int]]:
    groups = fitted_groups(scene, 1)
    fit = Judged.of(scene, groups[0])
    painters = {
        "Residuals against fitted": _residuals,
        "Normal Q-Q": _normal,
        "Scale-location": _spread,
        "Residuals against leverage": _leverage,
    }
    note = " ".join(filter(None, [fit.title and f"The fit for {fit.title}.", fit.note]))
    made = [Plot(partial(paint, fit, title), title, note, 3.2) for title, paint in painters.items()]
    return made, entries_of(scene, groups)


def _standardized(fit: Judged) -> Floats:
    if "rstandard" in fit.quantities:
        return fit.quantities["rstandard"]
    return fit.quantities["residual"] / (fit.model.stats["sigma"] or 1)


def _points(fit: Judged, sheet: Sheet, x: Floats, y: Floats, extremity: Floats) -> None:
    sheet.dots(x[fit.passed], y[fit.passed])
    fit.mark(sheet, x, y)
    extremity = np.nan_to_num(extremity)
    top = np.argpartition(-extremity, min(EXTREMES, len(x) - 1))[:EXTREMES]
    top = top[fit.passed[top] & (extremity[top] > 0)]
    sheet.name(fit.position[top], x[top], y[top], EXTREMES, MUTED)


def _smooth(sheet: Sheet, x: Floats, y: Floats) -> None:
    sheet.line(*lowess(x, y), FIT | {"label": "smoother"})


def _residuals(fit: Judged, title: str, sheet: Sheet) -> None:
    x, y = fit.quantities["fitted"], fit.quantities["residual"]
    sheet.dress(title, "fitted", "residual")
    fit.frame(sheet, x, y, y_also=0)
    sheet.ax.axhline(0, **_GUIDE)
    _smooth(sheet, x, y)
    _points(fit, sheet, x, y, np.abs(y))


def _normal(fit: Judged, title: str, sheet: Sheet) -> None:
    from scipy.special import ndtri

    y = _standardized(fit)
    order = np.argsort(y)
    weights = np.where(fit.passed, fit.weight, 1)[order]
    total, offset = weights.sum(), 3 / 8 if len(y) <= 10 else 1 / 2  # as R's ppoints
    x = np.empty(len(y))
    x[order] = ndtri((np.cumsum(weights) - weights / 2 + 0.5 - offset) / (total + 1 - 2 * offset))
    sheet.dress(title, "normal quantile", _STANDARD)
    fit.frame(sheet, x, y)
    q1, q3 = np.nanquantile(y[order], [0.25, 0.75])
    along = sheet.across("x")
    sheet.line(along, (q1 + q3) / 2 + along * (q3 - q1) / (2 * ndtri(0.75)), _GUIDE)
    _points(fit, sheet, x, y, np.abs(y))


def _spread(fit: Judged, title: str, sheet: Sheet) -> None:
    x, y = fit.quantities["fitted"], np.sqrt(np.abs(_standardized(fit)))
    sheet.dress(title, "fitted", f"√|{_STANDARD}|")
    fit.frame(sheet, x, y, y_also=0)
    _smooth(sheet, x, y)
    _points(fit, sheet, x, y, y)


def _leverage(fit: Judged, title: str, sheet: Sheet) -> None:
    """A robust fit has the leverage of its design, but no Cook's distance."""
    x, y = fit.quantities.get("leverage"), _standardized(fit)
    if x is None:
        x = Regression().fit(fit.rows, len(fit.rows))[1].quantities["leverage"]
    sheet.dress(title, "leverage", _STANDARD)
    fit.frame(sheet, x, y, x_also=0, y_also=0)
    sheet.ax.axhline(0, **_GUIDE)
    _smooth(sheet, x, y)
    _points(fit, sheet, x, y, y**2 * x / (1 - x))
    if "cooks" in fit.quantities:
        _contours(sheet, len(fit.model.stats["coefficients"]))


def _contours(sheet: Sheet, terms: int) -> None:
    along, (low, high) = sheet.across("x"), sheet.ax.get_ylim()
    along = along[(along > 0) & (along < 1)]
    for distance in (0.5, 1):
        for sign in (1, -1):
            y = sign * np.sqrt(distance * terms * (1 - along) / along)
            seen = np.flatnonzero((y > low) & (y < high))
            sheet.line(along, y, LIMIT | {"label": "Cook's distance" if len(seen) else "_"})
            if len(seen) > 1:
                sheet.labels.add(f"{distance:g}", along[seen[-2]], y[seen[-2]], MUTED)
