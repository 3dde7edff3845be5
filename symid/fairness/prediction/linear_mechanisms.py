"""Linear equations, whose counterfactuals have a closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from symid.extras import needs_extra
from symid.fairness.inputs import Input
from symid.fairness.prediction.normal_scores import GroupNoise

with needs_extra("fairness"):
    from scipy.stats import ks_2samp
    from sklearn.linear_model import LinearRegression

    from symid.estimation.learners import penalised_logistic

_ABSENT_LOGIT = -10.0
_UNLIKE = 0.01


@dataclass(frozen=True)
class Line:
    """inputs @ weights + biases: a mean or, for classes, their logits."""

    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def least_squares(cls, inputs: np.ndarray, values: np.ndarray) -> "Line":
        model = LinearRegression().fit(inputs, values)
        return cls(model.coef_.T, model.intercept_)

    @classmethod
    def logistic(cls, inputs: np.ndarray, codes: np.ndarray, count: int, penalty: float) -> "Line":
        weights, biases = np.zeros((inputs.shape[1], count)), np.full(count, _ABSENT_LOGIT)
        present = np.unique(codes)
        biases[present] = 0.0
        if len(present) > 1:
            model = penalised_logistic(penalty, max_iter=5000).fit(inputs, codes)
            fitted = present[-len(model.coef_) :]
            weights[:, fitted], biases[fitted] = model.coef_.T, model.intercept_
        return cls(weights, biases)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.biases


class LinearMechanism:
    """A line plus the person's own residual.

    The line assumes that all groups have one distribution of residuals. Where the data reject that,
    a continuous column's residual keeps its rank in the group instead of its size.
    """

    def __init__(
        self,
        columns: Sequence[Input],
        inputs: np.ndarray,
        values: np.ndarray,
        groups: np.ndarray | None,
    ) -> None:
        self._line, self._ranks = Line.least_squares(inputs, values), None
        starts = np.cumsum([0, *(column.width for column in columns)])
        self._continuous = [starts[i] for i, column in enumerate(columns) if not column.state_count]
        residuals = (values - self._line(inputs))[:, self._continuous]
        if groups is not None and self._continuous and _differ(residuals, groups):
            self._ranks = GroupNoise(residuals[None], groups)

    def abduct(
        self, inputs: np.ndarray, values: np.ndarray, groups: np.ndarray
    ) -> list[np.ndarray]:
        noise = (values - self._line(inputs))[None]
        if self._ranks:
            noise[..., self._continuous] = self._ranks.to_noise(
                noise[..., self._continuous], groups
            )
        return [noise]

    def generate(
        self, inputs: np.ndarray, noise: list[np.ndarray], groups: np.ndarray
    ) -> np.ndarray:
        means = self._line(inputs)
        values = means + noise[0]
        if self._ranks:
            residuals = self._ranks.from_noise(noise[0][..., self._continuous], groups)
            values[..., self._continuous] = means[..., self._continuous] + residuals
        return values

    def summary(self, noise: list[np.ndarray]) -> np.ndarray:
        spread = noise[0].std(axis=(0, 1))
        return noise[0] / np.where(spread > 1e-9, spread, 1.0)


def _differ(residuals: np.ndarray, groups: np.ndarray) -> bool:
    """Whether some group differs from the rest in a residual, or in the product of two."""
    columns = list(residuals.round(9).T)
    columns += [first * second for first, second in combinations(columns, 2)]
    members = (groups.T == 1)[int(groups.shape[1] == 2) :]
    chances = [ks_2samp(c[m], c[~m], method="asymp").pvalue for c in columns for m in members]
    return bool(min(chances) * len(chances) < _UNLIKE)
