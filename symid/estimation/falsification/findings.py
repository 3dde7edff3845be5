"""What one test finds, before its p-value is corrected for the number of tests."""

from collections.abc import Callable
from math import nan, sqrt
from typing import Any, NamedTuple

from scipy.optimize import brentq
from scipy.special import chdtrc, chndtr, ndtri

LEAST_ROWS = 20
"""A test needs this many rows beyond those that its conditions use up."""

NORMAL_QUANTILE = float(ndtri(0.975))


class Untestable(Exception):
    """The data say too little about a statement. The message says why."""


class Finding(NamedTuple):
    """The fields are those of `Test`."""

    raw_p_value: float = nan
    effect: float = nan
    interval: tuple[float, float] = (nan, nan)
    measure: str = ""
    statistic: float = nan
    degrees_of_freedom: float = nan
    note: str = ""


def attempt(test: Callable[..., Finding], *arguments: Any) -> Finding:
    """What the test finds, or else why it cannot be made."""
    try:
        return test(*arguments)
    except Untestable as reason:
        return Finding(note=str(reason))


def association(statistic: float, freedom: float, most: float) -> Finding:
    """From a χ² statistic that cannot pass `most`, an effect between 0 and 1.

    The effect and its interval are those of the noncentrality, so chance alone gives about 0.
    """

    def noncentrality(share: float) -> float:
        if statistic > 1e4 + 10 * freedom:  # The series is slow here, and the normal law exact.
            return (sqrt(statistic - freedom) - ndtri(share)) ** 2
        if chndtr(statistic, freedom, 0) <= share:
            return 0.0
        return brentq(lambda own: chndtr(statistic, freedom, own) - share, 0, 2 * statistic + 50)

    centres = max(statistic - freedom, 0), noncentrality(0.975), noncentrality(0.025)
    effect, low, high = (min(sqrt(own / most), 1.0) for own in centres)
    p_value = float(chdtrc(freedom, statistic))
    return Finding(p_value, effect, (low, high), "association", statistic, freedom)
