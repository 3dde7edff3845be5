"""The asymptotic variance of an arm's estimator, with an interval."""

import math
from typing import Any, NamedTuple

import numpy as np

from symid.data import Column
from symid.errors import DataError, PositivityError
from symid.estimation.bandit.arms import Arm
from symid.estimation.bandit.confidence import ConfidenceSequence
from symid.estimation.bandit.influence import Sample, influence
from symid.estimation.learners import Learners

_LEAST_EVENTS = 10
# For the lower end, the largest 0.15 √n of n scores are clipped.
_CLIPPED = 0.15
# Keeps the powers of a weight finite; the interval is then far too wide to decide anything.
_LEAST_CHANCE = 1e-9
_LARGEST_ERROR = 20.0


class TooFewRows(PositivityError):
    """Something that the estimate needs is rare, which more rows will mend."""


class VarianceEstimate(NamedTuple):
    """A variance, and an interval from a confidence sequence."""

    value: float
    lower: float
    upper: float


def split_sample_variance(
    arm: Arm,
    rows: Sample,
    learners: Learners,
    sequence: ConfidenceSequence,
    look: int,
    delta: float,
) -> VarianceEstimate:
    """Take the variance of an arm's cross-fitted scores, on all rows and on each half of them.

    The gap between the halves gives the noise of fitting, and their drift from the whole gives its
    bias. The interval allows for both, and its upper end for heavy weights that have not yet shown.
    """
    complete = ~rows.data.gaps(rows.data.names).any(axis=1)
    rows = rows.take(complete)
    halves = [np.arange(start, len(rows.data), 2) for start in (0, 1)]
    for half in halves:
        _check_events(rows.take(half))
    scores, propensities = influence(arm, rows, learners)
    try:
        parts = [influence(arm, rows.take(half), learners).scores for half in halves]
    except PositivityError:
        raise TooFewRows("overlap is too weak for so few rows") from None

    def interval(reach: float, least_error: float) -> tuple[float, float]:
        ends = scores.mean() - reach, scores.mean() + reach
        own = scores.clip(*ends)
        alone, within = [p.clip(*ends).var() for p in parts], [own[h].var() for h in halves]
        if not min(*alone, *within) > 0:
            return 0.0, sequence.interval(own, look, delta)[1] + max(alone)
        first, second = np.log(np.divide(alone, within))
        noise, bias = abs(first - second) / 2, math.exp(abs(first + second) / 2)
        lower, upper = sequence.interval(own, look, delta, max(noise, least_error))
        return lower / bias, upper * bias

    upper = interval(math.inf, _tail_error(propensities))[1]
    # Clipping can only lower a variance, and keeps a few huge scores from dragging the bound down.
    lower = interval(
        np.quantile(abs(scores - scores.mean()), 1 - _CLIPPED / len(scores) ** 0.5), 0
    )[0]
    # A row with a gap is paid for, and tells nothing.
    share = complete.mean()
    return VarianceEstimate(*(float(v / share) for v in (scores.var(ddof=1), lower, upper)))


def _check_events(rows: Sample) -> None:
    """Before a rare value has shown up, scores look nearly constant and the interval narrow."""
    x, y = rows.data.column(rows.treatment), rows.data.column(rows.outcome)

    def count(column: Column, value: Any) -> int:
        try:
            return int((column.codes == column.position(value)).sum())
        except DataError:
            return 0

    if min((count(x, value) for value in rows.values), default=0) < _LEAST_EVENTS:
        raise TooFewRows("a value of the treatment is in too few rows")
    alike = np.bincount(y.codes).max() if rows.state is None else count(y, rows.state)
    if len(y) - alike < _LEAST_EVENTS or (rows.state is not None and alike < _LEAST_EVENTS):
        raise TooFewRows("the outcome varies in too few rows")


def _tail_error(propensities: list[np.ndarray]) -> float:
    """The relative error of the variance that the fitted weights imply, whether seen or not.

    The heaviest weights go with the rarest treatments, so a sample that lacks them looks both
    small and precise. Here each row counts under every treatment, by its fitted chances.
    """
    if not propensities:
        return 0.0
    weights = 1 / np.maximum(propensities, _LEAST_CHANCE)
    # 3 is the kurtosis of a normal residual.
    spread = 3 * (weights**3).sum(0).mean() / weights.sum(0).mean() ** 2 - 1
    return min(math.sqrt(max(spread, 0) / weights.shape[1]), _LARGEST_ERROR)
