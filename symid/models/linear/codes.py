"""Decides which controls of whole numbers enter a regression as indicators.

Whole numbers may measure something, as years do, or be the codes of categories, as those of regions
are. A straight line through codes controls for nothing, while indicators are valid for both kinds.
So a column is taken as a number, which gives the usual regression, until the data object. The
choice is made for each coefficient, and never concerns its own column.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from symid.graph import Graph
from symid.graph.fields import Edge
from symid.models.linear.distributions import f_tail
from symid.models.linear.estimates import Linearised, Sample
from symid.models.linear.plans import Regression
from symid.models.linear.regression import Solution, solve

_TREND_BELOW = 0.05
_MISFIT_BELOW = 0.01
_SHIFT_BELOW = 0.005
# Changes, in standard errors, that are too small to matter: of an interval's end, and of a value.
_SLIGHT_CHANGE = 0.25
_SLIGHT_SHIFT = 0.75


class Levels:
    """The rows of a sample, grouped by the values of one column."""

    def __init__(self, sample: Sample, name: str) -> None:
        self._sample = sample
        self._values, self.codes = np.unique(sample.columns[name], return_inverse=True)
        # Two values are an indicator already, and too many leave nothing to compare within them.
        self.may_be_codes = 2 < len(self._values) <= 0.75 * sample.size

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.bincount(self.codes, self._sample.shares)

    def _means(self, column: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, self._sample.shares * column) / self._shares

    def has_trend(self, others: list[str]) -> bool:
        """Whether some other column's means follow the values more than they could follow codes."""
        shares, values, spare = self._shares, self._values, len(self._values) - 2
        for name in others:
            means = self._means(self._sample.columns[name])
            line = (shares @ (means * values)) ** 2 / (shares @ values**2)
            rest = shares @ means**2 - line
            if line and f_tail(line * spare / max(rest, 1e-12 * line), 1, spare) < (
                _TREND_BELOW / len(others)
            ):
                return True
        return False

    def objections(self, solution: Solution, target: str) -> tuple[bool, bool]:
        """Whether a line misfits the levels, and whether that plainly moves the coefficient.

        Both show in the level means of the coefficient's weights and of the residuals, since the
        bias is the covariance of the two.
        """
        sample, extra = self._sample, len(self._values) - 2
        pair = solution.weights[target], solution.residual
        sizes = [sqrt(sample.shares @ column**2) for column in pair]
        error = sqrt(sample.variance(solution.coefficients[target].influence))
        spare = solution.spare - extra
        if spare < 2 or error <= 1e-12 * abs(solution.coefficients[target].value):
            return False, False
        means = np.array([self._means(c) / size for c, size in zip(pair, sizes, strict=True)])
        (of_weights, shared), (_, of_residuals) = (means * self._shares) @ means.T
        if not 1e-12 < of_weights < 1 - 1e-9:
            return False, False
        # Wilks' lambda for two columns, whose root has an exact F distribution.
        root = sqrt(max((1 - of_weights) * (1 - of_residuals) - shared**2, 1e-24))
        misfit = f_tail((1 / root - 1) * spare / extra, 2 * extra, 2 * spare)
        # The t test of adding one regressor: the level means of the weights.
        explained = shared**2 / (of_weights * (1 - of_weights))
        statistic = explained / max(1 - explained, 1e-12) * (solution.spare - 1)
        is_real = f_tail(statistic, 1, solution.spare - 1) < _SHIFT_BELOW
        shift = abs(shared) * sizes[0] * sizes[1] / (1 - of_weights) / error
        change = shift + 2 * abs(sqrt(max(1 - of_residuals, 0) / (1 - of_weights)) - 1)
        return misfit < _MISFIT_BELOW and change > _SLIGHT_CHANGE, is_real and shift > _SLIGHT_SHIFT


class Result(NamedTuple):
    """A coefficient, the regression that gave it, and the columns that entered as indicators."""

    coefficient: Linearised
    regression: Regression
    indicators: frozenset[str]


class Regressions:
    """Runs regressions on one sample, with indicators where they are declared or needed."""

    def __init__(self, graph: Graph, sample: Sample) -> None:
        self._graph, self._sample = graph, sample
        self._levels = {name: Levels(sample, name) for name in sample.whole}

    def run(self, regression: Regression, known: Mapping[Edge, Linearised]) -> dict[str, Result]:
        """The result for each target, unless categories determine it."""
        outcome, known = regression.outcome, dict(known)
        solved = cache(lambda regression, codes: self._solve(regression, known, codes))
        has_trend = cache(partial(self._has_trend, regression))
        results: dict[str, Result] = {}
        for target in reversed(regression.targets):
            # What was estimated with indicators for this column would be biased without them.
            below = self._graph.descendants(target)
            done = [n for n in results if n in below and target in results[n].indicators]
            own = _subtracting(regression, done)
            if target not in solved(own, frozenset()).coefficients:
                continue
            candidates = [n for n in own.controls if n not in below and self._may_be_codes(n)]
            codes: frozenset[str] = frozenset()
            while more := self._objected(solved(own, codes), target, candidates, has_trend):
                candidates = [name for name in candidates if name not in more]
                if target in solved(own, codes | more).coefficients:
                    codes |= more
            coefficient = known[target, outcome] = solved(own, codes).coefficients[target]
            declared = self._sample.categories.keys() & {*own.controls, *own.instruments}
            results[target] = Result(coefficient, own, codes | declared)
        return results

    def _may_be_codes(self, name: str) -> bool:
        return name in self._levels and self._levels[name].may_be_codes

    def _has_trend(self, regression: Regression, name: str) -> bool:
        others = {regression.outcome, *regression.controls, *regression.instrumented} - {name}
        return self._levels[name].has_trend(list(others & self._sample.columns.keys()))

    def _objected(
        self,
        solution: Solution,
        target: str,
        names: Iterable[str],
        has_trend: Callable[[str], bool],
    ) -> set[str]:
        """A measure that curves a little stays a number; codes show no trend to excuse them."""
        found = {name: self._levels[name].objections(solution, target) for name in names}
        return {n for n, (misfit, moves) in found.items() if moves or (misfit and not has_trend(n))}

    def _solve(
        self, regression: Regression, known: Mapping[Edge, Linearised], names: frozenset[str]
    ) -> Solution:
        codes = self._sample.categories | {name: self._levels[name].codes for name in names}
        targets = tuple(name for name in regression.targets if name not in names)
        return solve(self._sample, regression._replace(targets=targets), known, codes)


def _subtracting(regression: Regression, names: list[str]) -> Regression:
    """The regression for the other targets, once the terms of these are subtracted."""
    if not names:
        return regression
    outcome = regression.outcome
    targets, controls, instrumented = (
        tuple(name for name in part if name not in names) for part in regression[1:4]
    )
    instruments = regression.instruments if instrumented else ()
    subtracted = [edge for edge in regression.subtracted if edge[1] in (outcome, *instruments)]
    subtracted += [(name, outcome) for name in names]
    return Regression(outcome, targets, controls, instrumented, instruments, tuple(subtracted))
