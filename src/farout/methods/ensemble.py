"""A fixed recipe of three detectors that fail in different ways."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from farout.core.arrays import Floats
from farout.core.steps import Step
from farout.core.threads import threaded
from farout.core.wording import counted, number
from farout.methods.auto import Auto
from farout.methods.ranking import Backstop, Ranker, RankingMethod
from farout.methods.row import Model, Rows, Verdict
from farout.methods.scaling import blocks, sample
from farout.stats.cutoff import cut_off
from farout.stats.ellipse import Ellipse, moments
from farout.stats.manhattan import kth_distance
from farout.stats.matrix import MatrixSummary

_SEARCHED = 512
_FITTED = 10_000
_WILD = 3  # standard deviations, within which no cell is wild


@dataclass(frozen=True)
class Recipe:
    """The ensemble's constants. The benchmark tries others, leaving out one table at a time."""

    knee: float = 2
    """Values are drawn in beyond this many standard deviations, so no long tail rules alone."""
    core: float = 0.75
    """The share of rows, densest first, that can be neighbours, so that outliers are not."""
    reach: float = 0.1
    """The share of those that a row must reach."""


@dataclass(frozen=True)
class Ensemble(RankingMethod):
    """Flag rows that are far from the dense part of the table, break its correlations, or hold a
    wild cell. The best first choice for a wide table.

    The score is in standard deviations of the typical row's, so 0 is ordinary.
    """

    name: ClassVar[str] = "ensemble"
    source: ClassVar[str] = (
        "farout's recipe, an average of standardised scores as in Aggarwal and Sathe (2015), "
        "Theoretical foundations and algorithms for outlier ensembles, SIGKDD Explorations 17"
    )
    recipe: ClassVar[Recipe] = Recipe()

    def fit(self, rows: Rows, total: int) -> tuple[Model, Verdict]:
        model = EnsembleModel(rows, total, self.alpha)
        return model, model.learn(rows, self.recipe, self.seed)


class EnsembleModel(Ranker):
    measure = "ensemble score"

    def learn(self, rows: Rows, recipe: Recipe, seed: int) -> Verdict:
        self.knee = recipe.knee
        points = self.scaling.apply(rows.values)
        fitted = self._damped(sample(points, _FITTED, seed))
        self._choose_core(sample(fitted, _SEARCHED, seed), recipe)
        remoteness = kth_distance(fitted, self.core, self.k, new=False)
        self._fit_ellipse(fitted[remoteness <= np.median(remoteness)])
        members = np.array([remoteness, np.sqrt(self.ellipse.squares(fitted))])
        self.middle, self.sd = np.median(members, axis=1), members.std(axis=1) + 1e-9
        blend = self._blend(points, False) if len(fitted) < len(points) else self._average(members)
        self.calibrate(blend)
        self.backstop = Backstop(points, self.level / 3)
        self._set_fences(points)
        return Verdict(self._lifted(blend, points))

    def _damped(self, points: Floats) -> Floats:
        return self.knee * np.arcsinh(points / self.knee)

    def _choose_core(self, searched: Floats, recipe: Recipe) -> None:
        def rank(count: int) -> int:
            return max(round(recipe.reach * count), min(5, count // 2))

        remoteness = kth_distance(searched, searched, rank(len(searched)), new=False)
        self.core = searched[remoteness <= np.quantile(remoteness, recipe.core)]
        self.k, self.searched = rank(len(self.core)), len(searched)
        if self.searched < self.total:
            self.notes.append(
                f"Neighbours were sought in a random sample of {self.searched:,} of the "
                f"{self.total:,} rows."
            )

    def _fit_ellipse(self, dense: Floats) -> None:
        centre, covariance = moments(dense)
        # The ridge serves for ties, and grows as the rows become too few for the columns.
        ridge = 0.01 + len(centre) / len(dense) / 4
        self.ellipse = Ellipse.of(centre, covariance + ridge * np.eye(len(centre)))

    def _average(self, members: Floats) -> Floats:
        return ((members - self.middle[:, None]) / self.sd[:, None]).mean(axis=0)

    def _blend(self, points: Floats, new: bool) -> Floats:
        def run(block: Floats) -> Floats:
            damped = self._damped(block)
            remoteness = kth_distance(damped, self.core, self.k, new)
            return self._average(np.array([remoteness, np.sqrt(self.ellipse.squares(damped))]))

        return np.concatenate(list(threaded(run, blocks(points))))

    def _cut_off(self, scores: Floats) -> float:
        return cut_off(scores, self.level / 2, 1.3, grain=1)

    def _set_fences(self, points: Floats) -> None:
        rule = Auto(alpha=self.level / 2 / points.shape[1])
        with np.errstate(all="ignore"):
            fences = rule.fit(MatrixSummary(points.T.copy()))
        self.low, self.high = np.minimum(fences.low, -_WILD), np.maximum(fences.high, _WILD)

    def _wildness(self, points: Floats) -> Floats:
        """Each cell as a multiple of its column's fence."""
        return np.maximum(points / self.high, points / self.low)

    def _lifted(self, blend: Floats, points: Floats) -> Floats:
        """Drawing in the tails must not hide a far row, nor ordinary cells a wild one."""
        excess = self.backstop.excess(points)
        cells = np.flatnonzero((points > self.high) | (points < self.low))
        wild = np.unique(cells // points.shape[1])
        excess[wild] = np.maximum(excess[wild], self._wildness(points[wild]).max(axis=1))
        far = np.flatnonzero(excess > 1)
        blend[far] = np.maximum(blend[far], self.limit + np.log(excess[far]))
        return blend

    def _score(self, points: Floats, new: bool) -> Floats:
        return self._lifted(self._blend(points, new), points)

    def _shares(self, points: Floats) -> tuple[Floats, None]:
        damped = self._damped(points)
        wildness = self._wildness(points)
        parts = [points**2, self.ellipse.surprises(damped)[0], wildness * (wildness > 1)]
        shares = np.array(parts)
        return (shares / (shares.sum(axis=2, keepdims=True) + 1e-300)).sum(axis=0), None

    @property
    def stats(self) -> dict[str, Any]:
        return super().stats | {"k": self.k, "rows_searched": self.searched}

    def _working(self) -> list[Step]:
        damp = (
            f"Replace each scaled value z by {self.knee:g} asinh(z / {self.knee:g}). Ordinary "
            "values barely move, and one long tail no longer outweighs the other columns."
        )
        measure = [
            f"Of {counted(self.searched, 'row')}, keep the {len(self.core)} in the densest parts. "
            f"Find how far each row must go to reach {self.k} of them, adding up the columns.",
            "Fit an ellipse to the half of the rows that need go least far, and take each row's "
            "Mahalanobis distance from it.",
            "Put both distances in standard deviations above their median, and average them.",
            "Lift a row above the limit if the auto method would flag one of its cells, or if it "
            f"is over {number(self.backstop.limit)} standard deviations from the medians.",
        ]
        return [Step("Draw in the tails", [damp]), Step("Score each row", measure)]
