"""The skew-adjusted box plot."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from farout.core.steps import Step
from farout.core.wording import choose, sentences
from farout.methods.column import ColumnMethod, Fences, Found
from farout.methods.iqr import box_unit, quartile_step
from farout.methods.method import setting
from farout.methods.working import Working
from farout.stats.medcouple import medcouple
from farout.stats.summary import Summary


@dataclass(frozen=True)
class Adjusted(ColumnMethod):
    """Tukey's fences, stretched towards the long tail by the medcouple, a robust skewness.

    >>> import farout as fo
    >>> len(fo.find([1, 1, 2, 2, 3, 4, 6, 9, 14, 25], Adjusted()).findings)
    0
    """

    name = "adjusted"
    source = "Hubert and Vandervieren (2008), An Adjusted Boxplot for Skewed Distributions"

    k: float = setting(1.5, "how many IQRs the fences lie beyond the quartiles, unskewed", above=0)

    def fit(self, column: Summary) -> Fences:
        skew = np.array([medcouple(values) for values in column.sorted_values()])
        q1, median, q3 = column.quartiles()
        iqr = q3 - q1
        lower, upper = np.exp(np.array(_powers(skew)) * skew)
        unit = box_unit(column, iqr)
        stats = {"q1": q1, "median": median, "q3": q3, "iqr": iqr, "medcouple": skew}
        low, high = q1 - self.k * lower * iqr, q3 + self.k * upper * iqr
        return Fences(low, high, (q1, q3), (lower * unit, upper * unit), stats)

    def reasons(self, found: Found) -> pa.Array:
        fence = found.side("low", "high")
        return sentences(
            "{value} is {where} fence {fence}, which allows for skew (medcouple {skew:.2f})",
            apart=np.abs(found.value - fence),
            value=found.value,
            where=choose(found.above, "below the lower", "above the upper"),
            fence=fence,
            skew=found.stats["medcouple"],
        )

    def steps(self, column: Summary, stats: dict[str, float]) -> list[Step]:
        show = Working(stats)
        lower, upper = _powers(np.array(stats["medcouple"]))
        reach = "{k} × exp({power} × {medcouple:()}) × {iqr}"
        return [
            quartile_step(column, show, "hinges"),
            Step("Find the IQR", [show("IQR = Q3 - Q1 = {q3} - {q1:()} = {iqr}")]),
            Step(
                "Measure the skew",
                [
                    "Take each pair of a distance u above the median and a distance d below it.",
                    show("Medcouple = the median of (u - d) / (u + d) = {medcouple}"),
                ],
            ),
            Step(
                "Find the fences",
                [
                    show("Lower fence = {q1} - " + reach + " = {low}", k=self.k, power=lower),
                    show("Upper fence = {q3} + " + reach + " = {high}", k=self.k, power=upper),
                ],
            ),
        ]


def _powers(skew: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.where(skew >= 0, -4, -3), np.where(skew >= 0, 3, 4)
