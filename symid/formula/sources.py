"""What evaluation asks of a distribution, and the answers of a dense array and of rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from symid.data import Column, Dataset
from symid.data.column import strata_of
from symid.data.entries import as_exact, check_size
from symid.data.states import States
from symid.errors import DataError, unknown_name

Score = tuple[str, np.ndarray]
"""A variable, and a number for each of its states."""


class Source(Protocol):
    """A distribution that gives its marginals on demand, not necessarily normalised."""

    variables: tuple[str, ...]
    exact: bool
    """Whether the entries are Fractions or sympy expressions."""

    def states(self, name: str) -> States:
        """Return the states of a variable, or raise an error that names it."""

    def mass(
        self,
        free: Sequence[str],
        fixed: Mapping[str, int],
        score: Score | None = None,
        exact: bool = False,
    ) -> np.ndarray:
        """Return the total weight at each state of `free`, where `fixed` holds.

        `fixed` gives positions of states. With a `score`, whose variable is neither free nor
        fixed, each weight is first multiplied by it. With `exact`, nothing is rounded.
        """


class ArraySource:
    """Weights held in one array, with an axis for each variable."""

    def __init__(self, array: np.ndarray, states: Mapping[str, States]) -> None:
        self.array = array
        self.variables = tuple(states)
        self.exact = array.dtype == object
        self._states = dict(states)

    def states(self, name: str) -> States:
        if name not in self._states:
            raise DataError("in the table, " + unknown_name(name, self.variables, "variable"))
        return self._states[name]

    def mass(
        self,
        free: Sequence[str],
        fixed: Mapping[str, int],
        score: Score | None = None,
        exact: bool = False,
    ) -> np.ndarray:
        left = [name for name in self.variables if name not in fixed]
        array = self.array[(*(fixed.get(name, slice(None)) for name in self.variables), ...)]
        if exact and array.dtype == float:
            check_size(left, array.shape, exact)
            array = as_exact(array)
        kept = [*free, score[0]] if score else free
        summed = tuple(i for i, name in enumerate(left) if name not in kept)
        total = np.asarray(array.sum(axis=summed), dtype=array.dtype)
        order = [name for name in left if name in kept]
        total = total.transpose([order.index(name) for name in kept])
        return np.asarray(total @ score[1], dtype=score[1].dtype) if score else total


class RowSource:
    """Weighted rows. A column is read, and checked, when a marginal first needs it."""

    def __init__(self, data: Dataset, coded: Mapping[str, Column] | None = None) -> None:
        self.data = data
        self.variables = tuple(data.names)
        self.exact = data.weights.dtype == object
        self._columns = dict(coded or {})

    def states(self, name: str) -> States:
        return self._column(name).states

    def codes(self, name: str) -> np.ndarray:
        """Return the position of each row's state."""
        return self._column(name).codes

    def strata(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each combination of states that occurs, and that of each row."""
        return strata_of(map(self.codes, names), len(self.data))

    def joined(self, name: str, names: Sequence[str]) -> "RowSource":
        """Return the same rows with one more variable, whose states are the strata of others."""
        firsts, codes = self.strata(names)
        column = Column(name, np.arange(len(firsts)), codes)
        return RowSource(self.data, self._columns | {name: column})

    def mass(
        self,
        free: Sequence[str],
        fixed: Mapping[str, int],
        score: Score | None = None,
        exact: bool = False,
    ) -> np.ndarray:
        shape = [len(self.states(name)) for name in free]
        check_size(free, shape, exact or self.exact)
        rows: np.ndarray | slice = slice(None)
        if fixed:
            rows = np.all([self.codes(name) == code for name, code in fixed.items()], axis=0)
        weights = self.data.weights[rows]
        if exact and weights.dtype == float:
            weights = as_exact(weights)
        if score:
            weights = weights * score[1][self.codes(score[0])[rows]]
        cells = np.zeros(len(weights), np.intp)
        for name, size in zip(free, shape, strict=True):
            cells *= size
            cells += self.codes(name)[rows]
        total = np.zeros(math.prod(shape), weights.dtype)
        np.add.at(total, cells, weights)
        return total.reshape(shape)

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            self.data.refuse_gaps([name])
            self._columns[name] = self.data.column(name)
        return self._columns[name]
