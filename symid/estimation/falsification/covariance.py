"""The default test, after the generalised covariance measure of Shah and Peters (2020).

If X and Y are independent given Z, then any function of X and any of Y have residuals on Z whose
product has mean 0, even when it is weighted by a function of Z (Scheidegger et al. 2022). The
regressions' errors bias that mean only through their product. Several groups of such products are
each tested by χ², and the groups share the level by Bonferroni's rule.
"""

from collections.abc import Iterator
from math import isqrt, sqrt, tanh

import numpy as np

from symid.data import Dataset
from symid.estimation.falsification.findings import (
    NORMAL_QUANTILE,
    Finding,
    Untestable,
    association,
)
from symid.estimation.falsification.residuals import Conditions, Residuals

_ROWS_PER_PRODUCT = 10
_MOST_PRODUCTS = 400
_BATCH = 20_000
_MAIN_SHARE = 0.6

Product = tuple[int, int, int]
"""The positions of a function of x, a function of y, and a weight."""


class ResidualCovariance:
    """Tests given one set of conditions, which share their regressions."""

    def __init__(self, data: Dataset, given: frozenset[str]) -> None:
        self._conditions = conditions = Conditions(data, given)
        self._most = min(max(len(data) // _ROWS_PER_PRODUCT, 1), _MOST_PRODUCTS)
        self._has_conditions = bool(given)
        # Fitted residuals are smaller than the errors, and their products twice so.
        spare = max(len(data) - len(conditions.sizes), 1)
        sizes = conditions.sizes[conditions.strata]
        self._inflation = sizes / np.maximum(sizes - 1, 1) * (1 + 2 * conditions.inputs / spare)

    def test(self, x: str, y: str) -> Finding:
        left, right = map(self._conditions.residuals, (x, y))
        self._conditions.require_rows(left.varies & right.varies)
        weights = np.ones((1, len(self._inflation)))
        if self._has_conditions:
            weights = np.vstack([weights, self._conditions.modifiers[: self._most]])
        factors = np.vstack(left[:3]), np.vstack(right[:3]), weights
        groups = [
            self._score(factors, products)
            for products in _groups(left, right, len(weights), self._most)
        ]
        if not groups[0][1]:
            raise Untestable("in no stratum do both vary")
        found = [association(*group, len(self._inflation)) for group in groups if group[1]]
        others = len(found) - 1
        shares = [_MAIN_SHARE, *[(1 - _MAIN_SHARE) / others] * others] if others else [1.0]
        each = [own.raw_p_value / share for own, share in zip(found, shares, strict=True)]
        p_value = min(*each, 1.0)
        shown = found[int(np.argmin(each))]
        if p_value > 0.01 or shown.effect < sqrt(2) * found[0].effect:
            shown = found[0]  # The main products are the easiest to read, unless they miss most.
        if shown is found[0] and len(left.trend) and len(right.trend):
            effect, interval = self._correlation(left.trend[0], right.trend[0])
            shown = shown._replace(effect=effect, interval=interval, measure="correlation")
        return shown._replace(raw_p_value=p_value, note=self._conditions.note)

    def _score(self, factors: tuple[np.ndarray, ...], products: list[Product]) -> tuple[float, int]:
        """The χ² statistic of the products' sums, and its degrees of freedom.

        The products' own variance allows for unequal noise, but is too small where a rare pair of
        states happens not to occur. The variance of independent factors errs the other way round.
        So the statistic is the lesser of the two.
        """
        places, size = np.array(products).T, len(self._inflation)
        sums, robust = np.zeros(len(products)), np.zeros((len(products), len(products)))
        for start in range(0, size, _BATCH):
            rows = slice(start, start + _BATCH)
            x, y, weight = (own[at, rows] for own, at in zip(factors, places, strict=True))
            terms = x * y * weight
            sums += terms.sum(1)
            robust += (terms * self._inflation[rows]) @ terms.T
        x, y, weight = (
            (own @ own.T / size)[np.ix_(at, at)] for own, at in zip(factors, places, strict=True)
        )
        pooled = x * y * weight * self._inflation.sum()
        (first, freedom), (second, _) = _quadratic(sums, robust), _quadratic(sums, pooled)
        return min(first, second), freedom

    def _correlation(self, x: np.ndarray, y: np.ndarray) -> tuple[float, tuple[float, float]]:
        """Of two residuals with variance 1, with an interval that allows for unequal noise."""
        value = float(np.clip(np.mean(x * y), -1 + 1e-12, 1 - 1e-12))
        influence = x * y - value * (x * x + y * y) / 2
        robust = self._inflation @ influence**2 / (1 - value**2) ** 2
        margin = NORMAL_QUANTILE * sqrt(max(robust, self._inflation.sum())) / len(x)
        return value, (tanh(np.arctanh(value) - margin), tanh(np.arctanh(value) + margin))


def _groups(left: Residuals, right: Residuals, weights: int, most: int) -> Iterator[list[Product]]:
    """The main products, then any with bends, with levels of numbers, and with weights."""
    (x_main, x_bends, x_codes), (y_main, y_bends, y_codes) = _places(left), _places(right)

    def crossed(xs: range, ys: range) -> list[Product]:
        side = isqrt(most)
        xs, ys = xs[: max(side, most // max(len(ys), 1))], ys[: max(side, most // max(len(xs), 1))]
        return [(i, j, 0) for i in xs for j in ys]

    yield (main := crossed(x_main, y_main))
    bent = crossed(x_bends, y_main) + crossed(x_main, y_bends) + crossed(x_bends[:1], y_bends[:1])
    if bent:
        yield main + bent
    if x_codes or y_codes:
        yield crossed(x_codes or x_main, y_codes or y_main)
    # Few states are spanned by their trend and bends together.
    varied = main + bent if len(main + bent) <= 4 else main
    if weights > 1 and len(varied) * (weights - 1) <= most:
        yield [(i, j, k) for i, j, _ in varied for k in range(1, weights)]


def _places(found: Residuals) -> tuple[range, range, range]:
    """The rows of the main functions, of the bends, and of the levels that are not main."""
    trend, bends, levels = np.cumsum([len(part) for part in found[:3]])
    if trend:
        return range(trend), range(trend, bends), range(bends, levels)
    return range(bends, levels), range(0), range(0)


def _quadratic(sums: np.ndarray, variance: np.ndarray) -> tuple[float, int]:
    sizes, directions = np.linalg.eigh(variance)
    kept = sizes > max(1e-8 * sizes[-1], 1e-12)
    return float(((sums @ directions[:, kept]) ** 2 / sizes[kept]).sum()), int(kept.sum())
