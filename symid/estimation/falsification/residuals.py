"""What is left of a variable, and of some functions of it, once the conditions are known."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from symid.data import MOST_STATES, Column, Dataset, Design, Feature
from symid.data.column import strata_of
from symid.estimation.falsification.findings import LEAST_ROWS, Untestable
from symid.estimation.learners.basis import Inputs, column, tamed
from symid.estimation.learners.regression import regress
from symid.names import quote

_BENDS = 3
_MOST_LEVELS = 50
_LEAST_IN_LEVEL = 5
_ROWS_PER_INPUT = 5
_LEAST_UNEXPLAINED = 1e-3
_LONGEST_SCORE = 2.5
_NOTABLE_SHARE = 0.05


class Residuals(NamedTuple):
    """Each array has a row for each function of the variable, and may have none.

    Attributes
    ----------
    trend : array
        A function that rises with the variable, if its values have an order.
    bends : array
        Functions that rise and fall, ever more often.
    levels : array
        The indicators of its states, from the commonest down, if they may be categories.
    varies : array of bool
        For each stratum, whether the variable varies in it.
    """

    trend: np.ndarray
    bends: np.ndarray
    levels: np.ndarray
    varies: np.ndarray


class Conditions:
    """Removes the conditions from any variable.

    Discrete conditions are removed exactly, by the means of their strata, while those have two rows
    on average. Otherwise a regression comes first. Its shrinkage would leave the same trace of a
    condition with many levels in both variables, so the strata's means are still taken out.

    Attributes
    ----------
    strata, sizes : array of int
        The stratum of each row, and the number of rows in each stratum.
    inputs : int
        How many slopes a regression needs at the least; 0 if the strata are exact.
    note : str
        What thin strata leave untested, if anything.
    """

    def __init__(self, data: Dataset, given: frozenset[str]) -> None:
        self._data, self._columns, size = data, data.columns(given), len(data)
        self._known: dict[str, Residuals] = {}
        discrete = [own for own in self._columns if _is_discrete(own)]
        self.strata = strata_of((own.codes for own in discrete), size)[1]
        is_exact = len(discrete) == len(self._columns) and self.strata.max() < size / 2
        if not is_exact and self.strata.max() >= size / 5:
            fitting = [own for own in discrete if len(own.distinct) <= size / 3]
            discrete = sorted(fitting, key=lambda c: (len(c.distinct), c.codes.tobytes()))[-1:]
            self.strata = strata_of((own.codes for own in discrete), size)[1]
        self.sizes = np.bincount(self.strata)
        others = [own for own in self._columns if own not in discrete]
        self.inputs = sum(len(own.distinct) - 1 if own.is_categorical else 1 for own in others)
        self.note = ""
        if others and all(map(_is_discrete, others)):
            self.note = "the strata are thin, so a regression on the conditions stands in for them"
        elif (alone := int((self.sizes == 1).sum())) >= _NOTABLE_SHARE * size:
            self.note = f"{alone:,} rows lie in thin strata, which are untested"

    def require_rows(self, strata: np.ndarray) -> None:
        """Raise `Untestable` unless these strata hold enough rows."""
        if (self.sizes[strata] - 1).sum() < max(LEAST_ROWS, _ROWS_PER_INPUT * self.inputs):
            is_thin = len(self.sizes) > 1 or any(own.is_categorical for own in self._columns)
            raise Untestable("the strata are too thin" if is_thin else "there are too few rows")

    @cached_property
    def _design(self) -> Design:
        return Design.of(self._columns, len(self._data))

    @cached_property
    def modifiers(self) -> np.ndarray:
        """Functions of the conditions, with which a dependence might change its sign."""
        size = len(self._data)
        if not self.inputs and len(self.sizes) <= min(_MOST_LEVELS, size / LEAST_ROWS):
            return self.strata == np.flatnonzero(self.sizes >= _LEAST_IN_LEVEL)[:, None]
        rows = [np.ones((1, size))]
        for own in self._columns:
            if own.is_categorical or len(own.distinct) <= 2:
                rows.append(_indicators(own))
            else:
                rows.append(_waves(own.codes, 1, 2))
        return np.vstack(rows)

    def residuals(self, node: str) -> Residuals:
        """Those of a node. One with several columns has no trend, and their functions as levels."""
        if node not in self._known:
            self.require_rows(self.sizes > 0)
            parts = [self._of_column(own) for own in self._data.columns([node])]
            trend, bends, levels = parts[0]
            if parts[1:]:
                levels = np.vstack([part[kind] for kind in (0, 2, 1) for part in parts])
                trend = bends = levels[:0]
            codes = self._data.column(node).codes
            firsts = strata_of([self.strata, codes], len(codes))[0]
            self._known[node] = Residuals(
                trend, bends, levels, np.bincount(self.strata[firsts]) > 1
            )
        found = self._known[node]
        if not len(found.trend) + len(found.levels):
            fixed = " once the conditions are fixed" * bool(self._columns)
            raise Untestable(f"{quote(node)} hardly varies{fixed}")
        return found

    def _of_column(self, own: Column) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count, nothing = len(own.distinct), np.empty((0, len(own)))
        if count <= 2:
            return self._left(_indicators(own, first=1)), nothing, nothing
        if own.is_categorical:
            return nothing, nothing, self._left(_indicators(own))
        values = own.numbers()
        may_be_codes = Feature.learn(own).may_be_codes and count <= _MOST_LEVELS
        is_filled = len(own) >= LEAST_ROWS * count and count > _BENDS + 2
        levels = self._left(_indicators(own)) if may_be_codes and is_filled else nothing
        if count > MOST_STATES and np.bincount(own.codes).max() < len(own) / 5:
            # Ranks of the residual are far easier to regress than ranks of the variable.
            rows = Inputs(values[:, None])
            left = self._left(rows[tamed(column(0), rows)[0]])
            if not len(left):
                return nothing, nothing, nothing
            values = left[0].round(10)
        scores = np.clip(ndtri(_shares(values)), -_LONGEST_SCORE, _LONGEST_SCORE)
        bends = _waves(values, 2, min(_BENDS + 1, count - 1))
        return self._left(scores[None]), self._left(bends), levels

    def _left(self, functions: np.ndarray) -> np.ndarray:
        """The residuals of the functions, without any that the conditions determine."""
        kept = [np.empty((0, len(self._data)))]
        for values in functions:
            left = values = values.astype(float)
            if self.inputs and np.ptp(values):
                is_binary = functions.dtype == bool
                left = values - regress(self._design, values, logistic=is_binary)(self._design)
            left = left - (np.bincount(self.strata, left) / self.sizes)[self.strata]
            least = _LEAST_UNEXPLAINED if self.inputs else 1e-18
            if np.ptp(values) and left.var() > least * values.var():
                kept.append(left[None] / left.std())
        return np.vstack(kept)


def _is_discrete(own: Column) -> bool:
    return own.is_categorical or len(own.distinct) == 1 or bool(Feature.learn(own).levels)


def _indicators(own: Column, first: int | None = None) -> np.ndarray:
    """Of the commonest states that have enough rows in them and out of them, or from `first` on."""
    counts = np.bincount(own.codes)
    states = np.argsort(-counts, kind="stable")[:-1] if first is None else np.arange(len(counts))
    states = states[first:_MOST_LEVELS]
    is_filled = np.minimum(counts[states], len(own) - counts[states]) >= _LEAST_IN_LEVEL
    return own.codes == states[is_filled, None]


def _shares(values: np.ndarray) -> np.ndarray:
    return (rankdata(values) - 0.5) / len(values)


def _waves(values: np.ndarray, first: int, last: int) -> np.ndarray:
    return np.cos(np.pi * np.arange(first, last + 1)[:, None] * _shares(values))
