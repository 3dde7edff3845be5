"""The split-sample estimator of a formula's asymptotic variance."""

import math
from typing import NamedTuple

import numpy as np

from symid.errors import PositivityError
from symid.estimation.arms import Arm
from symid.estimation.confidence import ConfidenceSequence
from symid.estimation.learners import Learners
from symid.estimation.scores import Rows, Scores, adjustment_scores, front_door_scores

_LEAST_EVENTS = 10
# Keeps the powers of a weight finite; the interval is then far too wide to decide anything.
_LEAST_CHANCE = 1e-9
_LARGEST_ERROR = 20.0


class VarianceEstimate(NamedTuple):
    """A variance, and an interval from a confidence sequence."""

    value: float
    lower: float
    upper: float


def split_sample_variance(
    arm: Arm, rows: Rows, learners: Learners, sequence: ConfidenceSequence, look: int, delta: float
) -> VarianceEstimate:
    """Fit the nuisances on the even rows, and take the variance of the scores on the odd ones.

    Fitted weights move the variance by as much as the scoring rows do, at every sample size. So
    each half of the fitting rows is also fitted alone: the gap between the two gives the noise of
    fitting, and their drift from the whole fit gives its bias. The interval allows for both,
    and its upper end for heavy weights that the scoring rows have not yet shown.
    """
    score = adjustment_scores if arm.kind == "adjustment" else front_door_scores
    held_out = rows.take(slice(1, None, 2))
    # Before a rare value has shown up, scores look nearly constant and the interval narrow.
    if np.bincount(held_out.treatment, minlength=2)[:2].min() < _LEAST_EVENTS:
        raise PositivityError("a value of the treatment is in too few rows")
    if (held_out.outcome != np.median(held_out.outcome)).sum() < _LEAST_EVENTS:
        raise PositivityError("the outcome varies in too few rows")

    def variance(active: Scores, reference: Scores) -> float:
        return float((active.one_step - reference.one_step).var(ddof=1))

    whole, *halves = (
        score(rows.take(fitting), held_out, learners)
        for fitting in (slice(0, None, 2), slice(0, None, 4), slice(2, None, 4))
    )
    scores, value = whole[0].one_step - whole[1].one_step, variance(*whole)
    parts = [variance(*half) for half in halves]
    if not min(value, *parts) > 0:
        return VarianceEstimate(value, 0.0, sequence.interval(scores, look, delta)[1] + max(parts))
    first, second = (math.log(part / value) for part in parts)
    noise, bias = abs(first - second) / 2, math.exp(abs(first + second) / 2)
    shortfall, tail_error = _unseen_weights(arm, held_out.treatment, *whole)
    lower = sequence.interval(scores, look, delta, noise)[0]
    upper = sequence.interval(scores, look, delta, max(noise, tail_error))[1]
    return VarianceEstimate(value, lower / bias, upper * bias * shortfall)


def _unseen_weights(
    arm: Arm, treatment: np.ndarray, active: Scores, reference: Scores
) -> tuple[float, float]:
    """By what factor the squared weights fall short of their mean, and their relative error.

    The heaviest weights go with the rarest treatments, so a sample that lacks them looks both
    small and precise. Here each row counts under both treatments, by its fitted chances.
    """
    seen = np.mean((active.weight - reference.weight) ** 2)
    if arm.kind == "adjustment":
        chances = np.maximum([active.propensity, reference.propensity], _LEAST_CHANCE)
        squares = chances**-2
    else:
        # The two weights are the mediators' densities under each treatment, up to a factor.
        densities = np.maximum([active.weight, reference.weight], _LEAST_CHANCE)
        chances = densities * np.bincount(treatment)[[1, 0], None]
        chances /= chances.sum(0)
        squares = ((densities[0] - densities[1]) / densities) ** 2
    expected = (chances * squares).sum(0).mean()
    if not seen or not expected:
        return 1.0, 0.0
    # 3 is the kurtosis of a normal residual.
    spread = 3 * (chances * squares**2).sum(0).mean() / expected**2 - 1
    error = math.sqrt(max(spread, 0) / len(treatment))
    return max(float(expected / seen), 1.0), min(error, _LARGEST_ERROR)
