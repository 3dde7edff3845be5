"""The sensitivity of an estimate to hidden confounding: the scale of its bias, and E-values."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sympy import Expr

from symid.arguments import real_number
from symid.errors import QueryError
from symid.formula.nodes import Term
from symid.models.linear.estimates import Estimate

if TYPE_CHECKING:
    from symid.estimation.scores import Scores


def bias_scale(query: Expr, scores: Sequence["Scores"], counts: np.ndarray) -> float | None:
    """The scale of a `Sensitivity`, if the query is a difference of two arms' adjusted means."""
    signs = query.as_coefficients_dict()
    if sorted(signs.values()) != [-1, 1] or not _are_arms(*signs):
        return None
    if [own.weights.shape for own in scores] != [(1, len(counts))] * 2:
        return None
    squares = sum((own.weight > 0) * (own.targets[0] - own.fits[0]) ** 2 for own in scores)
    weights = sum(own.weight**2 for own in scores)
    return sqrt(np.average(squares, weights=counts) * np.average(weights, weights=counts))


def _are_arms(*means: Expr) -> bool:
    """Whether they are two terms that differ only in their actions."""
    if len(means) != 2 or not all(isinstance(m, Term) and m.interventions for m in means):
        return False
    first, second = means
    is_alike = first.names == second.names and first.parts[:2] == second.parts[:2]
    return is_alike and not first.is_counterfactual


class EValue(NamedTuple):
    """The E-value of a risk ratio and, if it has an interval, that of the end nearer to 1."""

    point: float
    interval: float | None


def e_value(ratio: Any, interval: tuple[float, float] | None = None) -> EValue:
    """The risk ratio with both treatment and outcome by which a hidden cause could explain a ratio.

    Parameters
    ----------
    ratio : float or EffectEstimate
        A risk ratio; or an estimate, by adjustment, of the ratio of two arms' means for an outcome
        that is never negative.
    interval : pair of floats, optional
        The confidence interval of a number. An estimate brings its own.

    Examples
    --------
    >>> [round(value, 2) for value in e_value(3.9, (1.8, 8.7))]
    [7.26, 3.0]
    """
    if isinstance(ratio, Estimate):
        if not getattr(ratio, "is_risk_ratio", False):
            raise QueryError(
                "an E-value needs a ratio of two arms' means, estimated by adjustment, for an "
                "outcome that is never negative",
                "estimate a query such as 'P(Y=1 | do(X=1)) / P(Y=1 | do(X=0))'",
            )
        ratio, interval = ratio.value, ratio.interval if interval is None else interval
    ratio = real_number("ratio", ratio, least=0, error=QueryError)
    if interval is None:
        return EValue(_of_ratio(ratio), None)
    try:
        low, high = map(float, interval)
    except (TypeError, ValueError):
        raise QueryError(f"an interval is a pair of numbers, not {interval!r}") from None
    if not low <= ratio <= high:
        raise QueryError(f"the interval from {low:g} to {high:g} does not hold the ratio {ratio:g}")
    return EValue(_of_ratio(ratio), _of_ratio(min(max(low, 1.0), high)))


def is_ratio_of_arms(query: Expr) -> bool:
    return _are_arms(*query.as_numer_denom())


def _of_ratio(ratio: float) -> float:
    """VanderWeele and Ding (2017). A ratio below 1 has the E-value of its inverse."""
    far = max(ratio, 1 / ratio) if ratio else inf
    return far + sqrt(far) * sqrt(far - 1)
