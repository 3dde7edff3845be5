"""Confidence sequences for the variance of scores: intervals that hold at all looks at once."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from symid.arguments import real_number, whole_number
from symid.errors import DataError
from symid.estimation.bandit.influence import FOLDS

_LARGEST_EXPONENT = 100


@dataclass(frozen=True)
class AsymptoticSequence:
    """Normal intervals for the mean of the squared centred scores.

    The level is reached only as the rows grow, and the scores need a finite fourth moment.

    Examples
    --------
    >>> scores = np.random.default_rng(0).normal(size=10_000)
    >>> lower, upper = AsymptoticSequence().interval(scores, look=1, delta=0.05)
    >>> 0.95 < lower < 1 < upper < 1.05
    True
    """

    label: ClassVar[str] = "asymptotic"

    def interval(
        self, scores: np.ndarray, look: int, delta: float, fitting_error: float | None = None
    ) -> tuple[float, float]:
        """Bound the variance at the given look (1, 2, ...); all looks share the error `delta`.

        For fitted scores, `fitting_error` is the standard error that fitting gives log(variance).
        """
        level = _level(look, delta)
        scores = _as_scores(scores)
        squares = (scores - scores.mean()) ** 2
        variance = float(scores.var(ddof=1))
        if not variance:
            return 0.0, 0.0
        # The second term is the exact share of centring, and all there is for two-point scores.
        rows = len(scores)
        error = math.sqrt(float((squares / variance).var()) / rows + 2 / (rows * (rows - 1)))
        if fitting_error is not None:
            # Its estimate may be small by chance. Fitted weights add about as much as scoring does.
            error = math.hypot(error, max(error, fitting_error))
        radius = -NormalDist().inv_cdf(level / 2) * error
        # Squares are skewed to the right, so the upper end is taken on the log scale.
        return variance * max(1 - radius, 0.0), variance * math.exp(min(radius, _LARGEST_EXPONENT))


@dataclass(frozen=True)
class FiniteSampleSequence:
    """Intervals that hold at every sample size, assuming that scores lie within ``±bound``.

    They rest on the concentration of the sample standard deviation of bounded, independent
    variables (Maurer and Pontil, 2009). A score beyond the bound raises `DataError`.

    Examples
    --------
    >>> scores = np.random.default_rng(0).uniform(-1, 1, size=10_000)
    >>> lower, upper = FiniteSampleSequence(bound=1).interval(scores, look=1, delta=0.05)
    >>> 0.25 < lower < 1 / 3 < upper < 0.42
    True
    """

    bound: float
    label: ClassVar[str] = "finite-sample"

    def __post_init__(self) -> None:
        real_number("bound", self.bound, above=0)

    def interval(
        self, scores: np.ndarray, look: int, delta: float, fitting_error: float | None = None
    ) -> tuple[float, float]:
        """Bound the variance at the given look (1, 2, ...); all looks share the error `delta`.

        For fitted scores, `fitting_error` is the standard error that fitting gives log(variance).
        """
        level = _level(look, delta)
        scores = _as_scores(scores)
        if (largest := float(np.abs(scores).max())) > self.bound:
            raise DataError(
                f"a score of size {largest:.4g} breaks the bound of {self.bound:g} that the "
                "finite-sample sequence assumes"
            )
        deviation = float(scores.std(ddof=1))
        # Cross-fitted scores are independent only within a fold, so each is bounded apart.
        folds = 1 if fitting_error is None else FOLDS
        freedom = max(len(scores) // folds - 1, 1)
        radius = 2 * self.bound * math.sqrt(2 * math.log(2 * folds / level) / freedom)
        slack = math.exp(fitting_error or 0)
        return max(deviation - radius, 0.0) ** 2 / slack, (deviation + radius) ** 2 * slack


ConfidenceSequence = AsymptoticSequence | FiniteSampleSequence


def _level(look: int, delta: float) -> float:
    """The share of `delta` that a look spends; over all looks the shares add up to it."""
    delta = real_number("delta", delta, above=0, below=1)
    return delta * 6 / (math.pi * whole_number("look", look, 1)) ** 2


def _as_scores(scores: np.ndarray) -> np.ndarray:
    values = np.asarray(scores, float)
    if values.ndim != 1 or len(values) < 2 or not np.isfinite(values).all():
        raise DataError("a variance needs a row of at least two scores, all finite")
    return values
