"""Solves moment equations on data, keeping each row's influence on each estimate.

Influences add and multiply by the rules of derivatives, so any function of estimates gets its
delta-method error from their joint sandwich covariance, which is never stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from symid.criteria.coefficients import Moments
from symid.errors import DataError, QueryError
from symid.graph.fields import Edge
from symid.names import format_set

WEAK_BELOW = 10.0
_SINGULAR = 1e-7


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number from data.

    Attributes
    ----------
    value, standard_error : float
    method : str
    first_stage_f : float or None
        The least robust F statistic among the instruments that the value rests on.
    """

    value: float
    standard_error: float
    method: str
    first_stage_f: float | None = None

    @property
    def weak(self) -> bool:
        """Whether an instrument is weak (F below 10), so that the interval is not to be trusted."""
        return self.first_stage_f is not None and self.first_stage_f < WEAK_BELOW

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        return self.interval_at(0.95)

    def interval_at(self, level: float) -> tuple[float, float]:
        """The confidence interval at another level."""
        if not 0 < level < 1:
            raise QueryError(f"the level must lie between 0 and 1, such as 0.95, not {level!r}")
        margin = NormalDist().inv_cdf((1 + level) / 2) * self.standard_error
        return self.value - margin, self.value + margin

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        low, high = self.interval
        text = f"{self.value:.5g} (s.e. {self.standard_error:.3g}; 95% {low:.4g} to {high:.4g})"
        return text + (f"; weak instrument, F = {self.first_stage_f:.3g}" if self.weak else "")


@dataclass(frozen=True, eq=False)
class Linearised:
    """A value, each row's influence on it, and the F of the weakest instrument behind it."""

    value: float
    influence: Any = 0.0
    strength: float = np.inf

    def __mul__(self, other: "Linearised") -> "Linearised":
        influence = self.value * other.influence + other.value * self.influence
        return Linearised(self.value * other.value, influence, min(self.strength, other.strength))

    def __sub__(self, other: "Linearised") -> "Linearised":
        return add(self, other * Linearised(-1.0))


def add(*terms: Linearised) -> Linearised:
    return Linearised(
        sum(term.value for term in terms),
        sum(term.influence for term in terms),
        min((term.strength for term in terms), default=np.inf),
    )


class Sample:
    """Centred columns, whose rows may each stand for several observations."""

    def __init__(self, columns: Mapping[str, np.ndarray], counts: np.ndarray | None = None) -> None:
        if counts is None:
            counts = np.ones(max(map(len, columns.values()), default=0))
        self.size = int(counts.sum())
        if self.size < 3:
            raise DataError(f"too few rows: a fit needs at least 3, and there are {self.size}")
        self.shares = counts / self.size
        for name, column in columns.items():
            if not np.isfinite(column).all():
                raise DataError(f"the column {name!r} has infinite values")
        self.means = {name: float(self.shares @ column) for name, column in columns.items()}
        self.columns = {name: column - self.means[name] for name, column in columns.items()}

    def estimate(self, result: Linearised, method: str) -> Estimate:
        error = float(np.sqrt(np.sum(self.shares * result.influence**2) / self.size))
        strength = None if result.strength == np.inf else float(result.strength)
        return Estimate(float(result.value), error, method, strength)

    def less(
        self, node: str, parents: Sequence[str], known: Mapping[Edge, Linearised]
    ) -> np.ndarray:
        """A column less the terms of some of its parents."""
        return self.columns[node] - sum(known[p, node].value * self.columns[p] for p in parents)

    def solve(self, step: Moments, known: Mapping[Edge, Linearised]) -> list[Linearised]:
        """The causal coefficients of one system of equations."""
        count, shares = len(step.regressors), self.shares
        if self.size < count + 2:
            raise DataError(
                f"too few rows: the equation of {step.outcome!r} needs at least {count + 2}, "
                f"and there are {self.size}"
            )
        sources = list(zip(step.instruments, step.subtracted, strict=True))
        x, scale, x_basis = self._scaled(
            [self.columns[r] for r in step.regressors], step.regressors
        )
        instrumented = step.instruments != step.regressors or any(step.subtracted)
        z, z_scale, basis = x, scale, x_basis
        if instrumented:
            z, z_scale, basis = self._scaled(
                [self.less(*source, known) for source in sources], step.instruments
            )
            if np.linalg.svd((basis.T * shares) @ x_basis, compute_uv=False)[-1] < _SINGULAR:
                raise DataError(
                    f"in these data {format_set(step.instruments)} cannot serve as instruments "
                    f"for {format_set(step.regressors)}: their covariance matrix is singular"
                )
        # An orthonormal basis of the instruments keeps the condition number from being squared.
        first_stage = (basis.T * shares) @ x
        weights = np.linalg.solve(first_stage, basis.T)
        y = self.less(step.outcome, step.known, known)
        values = weights @ (shares * y)
        residual = y - x @ values
        freedom = self.size / (self.size - count - 1)
        influence = weights * (residual * np.sqrt(freedom))
        for parent in step.known:
            slope = weights @ (shares * self.columns[parent])
            influence -= np.outer(slope, known[parent, step.outcome].influence)
        for row, (node, parents) in enumerate(sources):
            for parent in parents:
                slope = np.linalg.inv((z.T * shares) @ x)[:, row] / z_scale[row]
                slope *= shares @ (self.columns[parent] * residual)
                influence -= np.outer(slope, known[parent, node].influence)
        inherited = min((known[edge].strength for edge in step.needs()), default=np.inf)
        results = []
        for i in range(step.solved):
            own = np.inf
            if instrumented:
                own = self._strength(weights[i], weights, x) / freedom
            results.append(
                Linearised(values[i] / scale[i], influence[i] / scale[i], min(own, inherited))
            )
        return results

    def _strength(self, instrument: np.ndarray, weights: np.ndarray, x: np.ndarray) -> float:
        """The robust first-stage F of one regressor, net of what the instruments give the rest."""
        # The combination of the regressors whose first-stage prediction is this instrument.
        noise = x @ (weights @ (self.shares * instrument)) - instrument
        spread = self.shares @ (instrument * noise) ** 2
        return self.size * (self.shares @ instrument**2) ** 2 / spread if spread else np.inf

    def _scaled(
        self, columns: list[np.ndarray], names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns at unit variance, their scales, and an orthonormal basis of them."""
        matrix = np.column_stack(columns)
        scale = np.sqrt(self.shares @ matrix**2)
        for name, spread in zip(names, scale, strict=True):
            if spread <= 1e-13 * abs(self.means[name]):
                raise DataError(f"the column {name!r} is constant, or fixed by its parents")
        matrix /= scale
        _, sizes, axes = np.linalg.svd(matrix * np.sqrt(self.shares)[:, None], full_matrices=False)
        if sizes[-1] < _SINGULAR:
            involved = [
                name for name, part in zip(names, axes[-1], strict=True) if abs(part) > 1e-4
            ]
            raise DataError(f"the columns {format_set(involved)} are collinear")
        return matrix, scale, matrix @ axes.T / sizes
