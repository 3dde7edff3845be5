"""What evaluation asks of a distribution, and the answer of a dense array."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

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
