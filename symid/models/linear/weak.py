"""Tests that hold however weak the instruments are, and the intervals that they give.

At the true coefficients, the instruments are uncorrelated with the outcome less the instrumented
regressors' terms. The Anderson-Rubin statistic (AR) tests all of that. Kleibergen's (K) is its
part along the first stage, and the rest tests the instruments against each other. AR wastes power
on strong instruments and K on weak ones, so they are averaged by a weight that follows the
instruments' strength, as the conditional likelihood ratio does (I. Andrews 2016). With no spare
instrument the two are the same. Other instrumented coefficients are set by limited-information
maximum likelihood.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from symid.models.linear.distributions import f_quantile, f_tail

_REJECTED_BELOW = 0.05
# Keeps a covariance invertible where a column is fitted exactly, as with full compliance.
_RIDGE = 1e-12
# Distances from the estimate, in standard errors; the last stands for infinity.
_GRID = np.concatenate([[0], np.geomspace(0.5, 1e3, 60), np.geomspace(2e3, 1e12, 20)])


class Overidentification(NamedTuple):
    """Hansen's test that all instruments give the same coefficients.

    Attributes
    ----------
    statistic : float
    degrees_of_freedom : int
        The number of spare instruments.
    p_value : float
    """

    statistic: float
    degrees_of_freedom: int
    p_value: float

    @property
    def rejected(self) -> bool:
        """Whether the instruments disagree at the 5% level, so that one of them seems invalid."""
        return self.p_value < _REJECTED_BELOW

    def __str__(self) -> str:
        verdict = "the instruments disagree, " * self.rejected
        return f"{verdict}over-identification p = {self.p_value:.2g}"


class InstrumentTest:
    """Tests values of one instrumented coefficient.

    The arrays describe regressions on orthonormal instruments of these columns: the residual at
    the estimates, the coefficient's own regressor, and any other instrumented regressors.

    Parameters
    ----------
    slopes : array (column, instrument)
    covariance : array (column, column, instrument, instrument)
        That of the slopes, robust to heteroskedasticity.
    noise : array (column, column)
        The covariance of these regressions' residuals, over the number of rows.
    error, freedom : float
        The coefficient's standard error, and the degrees of freedom of `covariance`.

    Attributes
    ----------
    strength : float
        The effective first-stage F, net of what the instruments give the other regressors.
    overidentification : Overidentification or None
    """

    def __init__(
        self,
        slopes: np.ndarray,
        covariance: np.ndarray,
        noise: np.ndarray,
        error: float,
        freedom: float,
    ) -> None:
        columns, count = slopes.shape
        scale = np.sqrt(np.diag(noise) + _RIDGE * (slopes**2).sum(axis=1))
        scale[scale == 0] = 1
        self._slopes, pairs = slopes / scale[:, None], np.outer(scale, scale)
        self._noise = noise / pairs + _RIDGE * np.eye(columns)
        ridge = _RIDGE * np.multiply.outer(np.eye(columns), np.eye(count))
        self._covariance = covariance / pairs[:, :, None, None] + ridge
        self._error, self._step, self._freedom = error, error * scale[1] / scale[0], freedom
        self._free = count - columns + 2
        self._margins: dict[float, tuple[float, float]] = {}

        shared = np.linalg.lstsq(self._slopes[2:].T, self._slopes[1], rcond=None)[0]
        net = np.concatenate([[0, 1], -shared])
        spread = np.einsum("p,q,pqkk", net, net, self._covariance) * self._free / count
        self.strength = float(np.sum((net @ self._slopes) ** 2) / spread)
        self.overidentification = None
        if spare := self._free - 1:
            whole, along, _ = self._statistics(np.eye(columns)[None], np.empty((1, 0, columns)))
            statistic = max(float(whole[0] - along[0]), 0.0) if error else 0.0
            p_value = f_tail(statistic / spare, spare, freedom)
            self.overidentification = Overidentification(statistic, spare, p_value)

    def margins(self, level: float) -> tuple[float, float]:
        """How far below and above the estimate the farthest values lie that are not rejected."""
        if level not in self._margins:
            self._margins[level] = self._reach(-1, level), self._reach(1, level)
        return self._margins[level]

    def _reach(self, side: int, level: float) -> float:
        grid = _GRID
        for _ in range(4):
            excess = self._excess(side * grid, level)
            last = max(np.flatnonzero(excess <= 0), default=0)
            if last == len(grid) - 1:
                return inf if grid is _GRID else float(grid[last] * self._error)
            grid = np.linspace(grid[last], grid[last + 1], 13)
        return float(grid.mean() * self._error)

    def _excess(self, distances: np.ndarray, level: float) -> np.ndarray:
        """By how much the statistic passes its critical value, at distances from the estimate."""
        angles, columns = np.arctan(distances * self._step), len(self._slopes)
        turned = np.tile(np.eye(columns), (len(angles), 1, 1))
        turned[:, 0, 0] = turned[:, 1, 1] = np.cos(angles)
        turned[:, 0, 1], turned[:, 1, 0] = -np.sin(angles), np.sin(angles)
        whole, along, strength = self._statistics(np.delete(turned, 1, axis=1), turned[:, 1:2])
        for_along = f_quantile(level, 1, self._freedom)
        for_whole = self._free * f_quantile(level, self._free, self._freedom)
        weight = for_whole / (for_whole + strength)
        return weight * (whole - for_whole) + (1 - weight) * (along - for_along)

    def _statistics(self, free: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, ...]:
        """AR, K and the instruments' strength, for a stack of hypotheses.

        Each says that some combination of the `free` combinations of columns is uncorrelated with
        the instruments. The `rest` are the other combinations.
        """
        slopes, noise = self._slopes, self._noise
        free = np.linalg.solve(np.linalg.cholesky(free @ noise @ _swap(free)), free)
        fitted = free @ slopes
        free = _swap(np.linalg.eigh(fitted @ _swap(fitted))[1]) @ free
        null, others = free[:, 0], np.concatenate([free[:, 1:], rest], axis=1)

        # First stages are made independent of the moments, so that tests can condition on them.
        crossed = np.einsum("gq,pqkl->gpkl", null, self._covariance)
        root = np.linalg.cholesky(np.einsum("gp,gpkl->gkl", null, crossed))
        moments = np.linalg.solve(root, (null @ slopes)[..., None])
        shift = np.einsum("gpkl,gl->gpk", crossed, np.linalg.solve(_swap(root), moments)[..., 0])
        axes = np.linalg.qr(np.linalg.solve(root, _swap(others @ (slopes - shift))))[0]
        parts = (_swap(axes) @ moments)[..., 0] ** 2
        whole = (moments**2).sum(axis=(1, 2)) - parts[:, :-1].sum(axis=1)

        basis = np.concatenate([free, rest], axis=1)
        fitted = (np.linalg.solve(np.linalg.cholesky(basis @ noise @ _swap(basis)), basis))[:, 1:]
        strength = np.linalg.svd(fitted @ slopes, compute_uv=False)[:, -1] ** 2
        return whole, parts[:, -1], strength


def _swap(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)
