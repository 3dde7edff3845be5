"""Bayesian regression in which each block of columns may be absent, or present at any size.

A column is the product of a column from each of three factors. The blocks' sizes are drawn by Gibbs
sampling with the coefficients integrated out, so the covariance includes the doubt about which
blocks belong. Blocks that the residuals give no reason to try are left out, to bound the cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from symid.extras import needs_extra

with needs_extra("fairness"):
    from scipy.special import logsumexp

_MOST_OPTIONAL_COLUMNS = 320
_SCREENINGS = 3
_SCREENING_SWEEPS = 8
_BURN_IN = 4
_CHUNK = 8192
# Sizes are root mean squares, for an outcome whose own is 1.
_WIDEST = 3.0
_LEAST_NOISE = 0.003
_SIZE_RATIO = 2.5
_USUAL_SIZES = 6


@dataclass(frozen=True, eq=False)
class Factor:
    """Columns, in blocks that start at `edges`."""

    values: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, blocks: Sequence[np.ndarray]) -> "Factor":
        return cls(np.hstack(blocks), np.cumsum([0, *(block.shape[1] for block in blocks)]))

    def __getitem__(self, rows: np.ndarray) -> "Factor":
        return Factor(self.values[rows], self.edges)


@dataclass(frozen=True, eq=False)
class Posterior:
    """`coefficients` has an axis for each factor. `covariance` is of those at `places`.

    `presence` is each block's probability of being in the model.
    """

    coefficients: np.ndarray
    places: tuple[np.ndarray, ...]
    covariance: np.ndarray
    presence: np.ndarray

    def variance(self, weights: np.ndarray) -> float:
        """The variance of a weighted sum of the coefficients."""
        return float(weights[self.places] @ self.covariance @ weights[self.places])

    def predict(self, factors: Sequence[Factor]) -> np.ndarray:
        first, second, third = (factor.values for factor in factors)
        each = zip(first.T, self.coefficients, strict=True)
        return np.sum([own * (second @ matrix * third).sum(axis=1) for own, matrix in each], axis=0)


def fit_sparse(
    factors: Sequence[Factor],
    chances: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    sweeps: int,
    rng: np.random.Generator,
) -> Posterior:
    """Regress a standardised `y`, whose noise has a variance in proportion to 1 / `weights`.

    `chances` holds each block's prior probability, with an axis for each factor; a block with 1 is
    always present, at any size. All blocks of the second factor's first are always tried.
    """
    residuals, presence, noise = y, np.zeros(chances.shape), 1.0
    widths = np.einsum("i,j,k", *(np.diff(factor.edges) for factor in factors))
    for count in [_SCREENING_SWEEPS] * _SCREENINGS + [sweeps]:
        odds = _log_odds(factors, chances, residuals, weights / noise**2, _sizes(noise))
        odds[presence > 0.2] = np.inf
        is_sure = chances == 1
        is_sure[:, 0] = chances[:, 0] > 0
        order = np.argsort(-odds, axis=None, kind="stable")
        optional = order[~is_sure.flat[order] & (chances.flat[order] > 0)]
        fitting = optional[widths.flat[optional].cumsum() <= _MOST_OPTIONAL_COLUMNS]
        blocks = np.r_[np.flatnonzero(is_sure), fitting]
        places = _places(factors, np.transpose(np.unravel_index(blocks, chances.shape)))
        gram, moments = _moments(factors, places, y, weights / noise**2)
        edges = np.cumsum([0, *widths.flat[blocks]])
        chain = _Chain(gram, moments, edges, chances.flat[blocks], noise, len(y))
        chain.warm(presence.flat[blocks] > 0.5)
        mean, covariance, present = chain.run(count, rng)
        coefficients = np.zeros([factor.edges[-1] for factor in factors])
        coefficients[places], presence = mean, np.zeros(chances.shape)
        presence.flat[blocks] = present
        posterior = Posterior(coefficients, places, covariance, presence)
        residuals = y - posterior.predict(factors)
        squares = weights @ residuals**2 + noise**2 * (gram * covariance).sum()
        noise = max(np.sqrt(squares / len(y)), _LEAST_NOISE)
    return posterior


def _sizes(noise: float) -> np.ndarray:
    """The sizes that a present block may have."""
    count = np.log(100 * _WIDEST / noise) // np.log(_SIZE_RATIO) + 1
    return noise / 100 * _SIZE_RATIO ** np.arange(count)


def _log_odds(
    factors: Sequence[Factor],
    chances: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """Each block's odds of explaining the residuals, were all columns orthogonal."""
    first, second, third = (factor.values for factor in factors)
    pulls = np.array([second.T @ (third * (own * weights * residuals)[:, None]) for own in first.T])
    norms = np.array([(second**2).T @ (third**2 * (own**2 * weights)[:, None]) for own in first.T])
    spreads = sizes[:, None, None, None] ** 2
    evidence = (spreads * pulls**2 / (1 + spreads * norms) - np.log1p(spreads * norms)) / 2
    for axis, factor in enumerate(factors, 1):
        evidence = np.add.reduceat(evidence, factor.edges[:-1], axis)
    return logsumexp(evidence, axis=0) + np.log(chances + 1e-300)


def _places(factors: Sequence[Factor], blocks: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each factor, its column in each column of these blocks."""
    grids = [
        np.mgrid[tuple(slice(*f.edges[i : i + 2]) for f, i in zip(factors, block, strict=True))]
        for block in blocks
    ]
    return tuple(np.hstack([grid.reshape(len(factors), -1) for grid in grids]))


def _moments(
    factors: Sequence[Factor], places: tuple[np.ndarray, ...], y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    gram, moments = np.zeros((len(places[0]),) * 2), np.zeros(len(places[0]))
    for start in range(0, len(y), _CHUNK):
        rows = slice(start, start + _CHUNK)
        design = roots = np.sqrt(weights[rows, None])
        for factor, columns in zip(factors, places, strict=True):
            design = design * factor.values[rows].take(columns, axis=1)
        gram += design.T @ design
        moments += design.T @ (roots[:, 0] * y[rows])
    return gram, moments


class _Chain:
    """The state is each block's prior precision. An absent block has one too great to matter."""

    def __init__(
        self,
        gram: np.ndarray,
        moments: np.ndarray,
        edges: np.ndarray,
        chances: np.ndarray,
        noise: float,
        rows: int,
    ) -> None:
        self._gram, self._moments, self._widths = gram, moments, np.diff(edges)
        self._blocks, self._chances = [slice(*pair) for pair in pairwise(edges)], chances
        self._choices = np.r_[1e4 * rows / noise**2, _sizes(noise) ** -2]
        self._precisions = np.where(chances == 1, _WIDEST**-2, self._choices[0])

    def warm(self, present: np.ndarray) -> None:
        self._precisions[present] = _WIDEST**-2

    def run(self, sweeps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The mean and covariance of the coefficients, and how often each block was present."""
        means, covariances, presence = [], np.zeros_like(self._gram), np.zeros(len(self._blocks))
        covariance = self._covariance()
        for sweep in range(-_BURN_IN, sweeps):
            self._sweep(covariance, rng)
            covariance = self._covariance()
            if sweep >= 0:
                means.append(covariance @ self._moments)
                covariances += covariance
                presence += self._precisions < self._choices[0]
        mean = np.mean(means, axis=0)
        return mean, (covariances + (means - mean).T @ (means - mean)) / sweeps, presence / sweeps

    def _covariance(self) -> np.ndarray:
        precision = self._gram + np.diag(self._precisions.repeat(self._widths))
        scales = np.outer(*[precision.diagonal() ** -0.5] * 2)
        return np.linalg.inv(precision * scales) * scales

    def _sweep(self, covariance: np.ndarray, rng: np.random.Generator) -> None:
        mean, choices = covariance @ self._moments, self._choices[:, None]
        luck = rng.gumbel(size=(len(self._blocks), len(choices)))
        for index in np.flatnonzero(self._chances < 1):
            block, now, chance = self._blocks[index], self._precisions[index], self._chances[index]
            # What the data and the other blocks say of this one, without its own prior.
            variances, axes = np.linalg.eigh(covariance[block, block])
            strengths, pulls = np.maximum(1 / variances - now, 0), mean[block] @ axes / variances
            logs = (pulls**2 / (choices + strengths) - np.log1p(strengths / choices)).sum(1) / 2
            logs[1:] += np.log(chance / (1 - chance) / _USUAL_SIZES)
            drawn = self._choices[np.argmax(logs + luck[index])]
            if drawn != now:
                columns = covariance[:, block] @ axes
                gains = columns * ((drawn - now) / variances / (strengths + drawn))
                mean -= gains @ (mean[block] @ axes)
                covariance -= gains @ columns.T
                self._precisions[index] = drawn
