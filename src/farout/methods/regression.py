"""Least squares, with every diagnostic in closed form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints
from farout.core.errors import CannotFit
from farout.core.steps import Step
from farout.core.wording import counted, number, sentences
from farout.methods import linear
from farout.methods.linear import Design, Digest, Plane, defined, spelled
from farout.methods.method import setting
from farout.methods.row import MergingMethod, Model, Rows, Verdict
from farout.stats.multivariate.triangle import ROUNDING, inverted, joined

_LOST = 1e-12
"""A smaller share, left over from a subtraction, is rounding error."""


@dataclass(frozen=True)
class Regression(MergingMethod):
    """Least squares: flag rows whose externally studentized residual is beyond `k`.

    The QR factorisation runs in blocks that stay in the cache, which is over twice as fast as
    one call to LAPACK and lets batches merge.
    """

    name = "regression"
    source = "Belsley, Kuh and Welsch, Regression Diagnostics (1980), chapter 2"
    predicts = True
    reads_text = True

    k: float = setting(2.5, "how many standard errors a row may lie from the fit", above=0)

    def digest(self, rows: Rows) -> Digest:
        return Digest.of(rows)

    def merge(self, first: Digest, second: Digest) -> Digest:
        return first + second

    def model(self, digest: Digest) -> "LeastSquares":
        return LeastSquares(digest.present(), self.k)

    def save(self, model: "LeastSquares") -> dict[str, Any]:
        digest, design = model.digest, model.digest.design
        return {
            "equation": linear.equation(design.names[-1], model.stats["coefficients"]),
            "columns": list(design.names),
            "categories": {name: list(words) for name, words in design.levels.items()},
            "rows": digest.count,
            "origin": design.origin.tolist(),
            "triangle": digest.factor.astype(float).tolist(),
        }

    def load(self, saved: dict[str, Any]) -> "LeastSquares":
        names = tuple(map(str, saved["columns"]))
        levels = {name: tuple(map(str, words)) for name, words in dict(saved["categories"]).items()}
        design = Design(names, levels, np.array(saved["origin"], float))
        factor, size = np.array(saved["triangle"], float), len(design.variables)
        whole = design.origin.shape == (size,) and factor.shape == (size, size) and len(names) > 1
        if not (whole and np.isfinite([design.origin, *factor]).all()):
            raise ValueError("the regression's figures do not match its columns")
        if not np.isclose(abs(factor[0, 0]), np.sqrt(abs(float(saved["rows"]))), rtol=1e-9):
            raise ValueError("the regression's figures do not match its number of rows")
        return self.model(Digest(design, int(saved["rows"]), factor))


class LeastSquares(Model):
    def __init__(self, digest: Digest, limit: float) -> None:
        from scipy.special import stdtr

        self.digest, self.limit = digest, limit
        if not (digest.sizes < 1e300).all():
            raise CannotFit("values near 1e300 overflow least squares; -m auto finds them")
        kept, notes = digest.terms()
        factor = joined(digest.factor[:, [*kept, -1]])
        inverse = inverted(factor[:-1, :-1])
        self.plane = Plane(digest.design, kept, inverse @ factor[:-1, -1], inverse)
        self.df = digest.count - len(kept)
        self.explained = float(np.hypot.reduce(factor[1:-1, -1], initial=0))
        self.unexplained = float(abs(factor[-1, -1]))
        sizes = digest.sizes[-1] + float(np.abs(self.plane.slopes[1:]) @ digest.sizes[kept[1:]])
        noise = ROUNDING * (sizes or 1) + 1e-13 * self.explained
        self.resolution = noise / np.sqrt(digest.count)
        """How large a residual rounding alone could leave."""
        if self.unexplained <= noise:
            self.unexplained = 0
            self.explained *= self.explained > noise
            cause = "The fit is exact" if self.explained else "The target is constant"
            notes.append(f"{cause}, so no row stands out.")
        self.sigma = self.unexplained / np.sqrt(self.df)
        self.notes = notes
        self.expected = float(2 * digest.count * stdtr(self.df - 1, -limit))

    def judge(self, rows: Rows, new: bool = False) -> Verdict:
        return self.plane.judge(rows, self._predicted if new else self._deleted)

    def _deleted(self, residual: Floats, leverage: Floats) -> dict[str, Floats]:
        """Each row against the fit without it."""
        free = 1 - leverage
        free[free < _LOST] = np.nan
        sigma = self.sigma or np.inf
        rstandard = residual / (sigma * np.sqrt(free))
        squared, odds = rstandard**2, leverage / free
        # The variance without the row, over that with it. The floor keeps the score finite for
        # a row whose removal makes the fit exact.
        floor = max(_LOST, (self.resolution / sigma) ** 2)
        rstudent = rstandard / np.sqrt(np.maximum((self.df - squared) / (self.df - 1), floor))
        return {
            "score": np.abs(rstudent),
            "leverage": np.minimum(leverage, 1),
            "rstandard": rstandard,
            "rstudent": rstudent,
            "cooks": squared * odds / len(self.plane.kept),
            "dffits": rstudent * np.sqrt(odds),
        }

    def _predicted(self, residual: Floats, leverage: Floats) -> dict[str, Floats]:
        """The prediction t, which is the studentized residual that a row would get if added."""
        t = residual / (max(self.sigma, self.resolution) * np.sqrt(1 + leverage))
        return {"score": np.abs(t), "leverage": leverage, "rstudent": t}

    def reasons(self, rows: Rows, verdict: Verdict) -> tuple[Ints, pa.Array]:
        import pyarrow.compute as pc
        from scipy.special import stdtr

        t, fitted = verdict.quantities["rstudent"], "cooks" in verdict.quantities
        tests, df = (self.digest.count, self.df - 1) if fitted else (1, self.df)
        p = np.minimum(2 * tests * stdtr(df, -np.abs(t)), 1)
        label = "Bonferroni p" if fitted else "p"
        evidence = sentences(
            "t = {t:.2f}, {label} {p}",
            t=t,
            label=label,
            p=pc.if_else(p < 1e-300, "< 1e-300", sentences("= {p:.2g}", p=p)),
        )
        exact = np.abs(t) > 0.99 / np.sqrt(_LOST)
        evidence = pc.if_else(exact, "beside it, the other rows fit exactly", evidence)
        return linear.seen_and_expected(rows, verdict, evidence)

    @cached_property
    def stats(self) -> dict[str, Any]:
        from scipy.special import fdtrc

        slopes = len(self.plane.kept) - 1
        with np.errstate(all="ignore"):
            odds = (np.float64(self.explained) / self.unexplained) ** 2
            f = odds * self.df / slopes
            r_squared = 1 / (1 + 1 / odds)
        return {
            "coefficients": self.plane.coefficients(self.sigma, self.df),
            "sigma": float(self.sigma),
            "df": self.df,
            "r_squared": defined(r_squared),
            "adj_r_squared": defined(1 - (self.digest.count - 1) / self.df / (1 + odds)),
            "f": defined(f),
            "f_p": defined(fdtrc(slopes, self.df, f)),
        }

    def steps(self, rows: Rows, verdict: Verdict, numbers: Ints, left_out: int) -> list[Step]:
        stats, found = self.stats, verdict.quantities
        quality = [
            f"Residual standard error: {number(self.sigma, 4)} on {self.df:,} degrees of freedom",
            *[f"({counted(left_out, 'row')} left out as incomplete)"] * (left_out > 0),
            f"R²: {spelled(stats['r_squared'], '.4f')}, "
            f"adjusted R²: {spelled(stats['adj_r_squared'], '.4f')}",
            f"F: {spelled(stats['f'], '.4g')} on {len(self.plane.kept) - 1} and {self.df:,} "
            f"degrees of freedom, p: {linear.chance(stats['f_p'])}",
        ]
        extra = {"leverage": found["leverage"], "t": found["rstudent"]}
        rule = [
            "t = residual / (s × √(1 - leverage)), where s is the residual standard error "
            f"without that row. A row is flagged if t is beyond ±{number(self.limit)}.",
        ]
        if np.isnan(verdict.score).any():
            rule.append("A row of leverage 1 decides its own fit, so it is unchecked.")
        return [
            *linear.summary(self.digest.design, stats, found["residual"]),
            Step("How well it fits", quality),
            Step("Residuals in order", [*rule, linear.ordered(rows, verdict, numbers, extra)]),
        ]
