"""Tails and quantiles of the F distribution, and so of Student's t, without scipy."""

from functools import lru_cache
from math import exp, inf, lgamma, log, log1p, sqrt
from statistics import NormalDist

# Past this many degrees of freedom nothing changes, and lgamma starts to lose digits.
_MOST_FREEDOM = 1e7


def f_tail(statistic: float, above: float, below: float) -> float:
    """The chance that an F variable with these degrees of freedom exceeds the statistic.

    Examples
    --------
    >>> round(f_tail(1.0, 4, 4), 6)
    0.5
    """
    below = min(below, _MOST_FREEDOM)
    if not 0 < (odds := statistic * above / below) < inf:
        return float(odds <= 0)
    a, b = below / 2, above / 2
    front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + b * log(odds) - (a + b) * log1p(odds))
    if odds > (b + 1) / (a + 1):
        return front * _beta_fraction(1 / (1 + odds), a, b)
    return 1 - front * _beta_fraction(odds / (1 + odds), b, a)


@lru_cache(maxsize=1024)
def f_quantile(level: float, above: float, below: float) -> float:
    """The value that an F variable stays under with this chance."""
    low, high = -80.0, 80.0
    for _ in range(45):
        middle = (low + high) / 2
        if f_tail(exp(middle), above, below) > 1 - level:
            low = middle
        else:
            high = middle
    return exp((low + high) / 2)


def t_multiple(level: float, freedom: float) -> float:
    """How many standard errors a two-sided interval reaches.

    Examples
    --------
    >>> round(t_multiple(0.95, 4), 3), round(t_multiple(0.95, inf), 3)
    (2.776, 1.96)
    """
    if freedom >= _MOST_FREEDOM:
        return NormalDist().inv_cdf((1 + level) / 2)
    return sqrt(f_quantile(level, 1, freedom))


def _beta_fraction(x: float, a: float, b: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, upper, lower, index = 1.0, 1.0, 0.0, 0
    while abs(upper * lower - 1) > 1e-14:
        index += 1
        half = index // 2
        term = -(a + half) * (a + b + half) if index % 2 else half * (b - half)
        term *= x / ((a + index - 1) * (a + index))
        upper, lower = 1 + term / upper or 1e-300, 1 / (1 + term * lower or 1e-300)
        value *= upper * lower
    return 1 / (a * value)
