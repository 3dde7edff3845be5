"""Mechanisms with explicit noise: read from equations, drawn, or fitted to a table."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import sympy

from symid.data.entries import as_exact, check_size
from symid.data.states import States, as_states, find_state, format_stratum, plain, sort_states
from symid.errors import DataError, QueryError, unknown_name
from symid.formula.table import Table
from symid.models.mechanisms import check_rows

Equation = Callable[[Mapping[str, Any], Any], Any] | Mapping[Any, Any]
"""A function of the parents' states and the noise, or a lookup table."""


class Mechanism(NamedTuple):
    """How a node follows from its parents and its own noise."""

    noise: Table
    """The distribution of the noise, on an axis named after the node."""
    responses: np.ndarray
    """The position of the node's state, over (*parents, noise)."""

    def table(self, family: Mapping[str, States]) -> Table:
        """Sum the noise out; `family` has the states of the parents, and last of the node."""
        chances = self.noise.to_numpy()
        shape = [len(states) for states in family.values()]
        check_size(list(family), shape, exact=True)
        # In fractions, so that 0.1 and 0.2 make 0.3.
        sums = np.full((math.prod(shape[:-1]), shape[-1]), Fraction(0))
        rows = np.arange(len(sums))[:, None]
        np.add.at(sums, (rows, self.responses.reshape(len(sums), -1)), as_exact(chances))
        return Table.computed(sums.reshape(shape).astype(chances.dtype), family)


def read_noise(name: str, given: Any) -> Table:
    """Read a distribution: probabilities by state, a list of them, or a table of one variable."""
    if isinstance(given, Table):
        if len(given.variables) != 1:
            raise DataError(f"the noise of {name!r} must be a table of one variable")
        given = dict(zip(given.states[given.variables[0]], given.to_numpy(), strict=True))
    try:
        if isinstance(given, Mapping):
            table = Table(list(given.values()), name, [list(given)])
        else:
            table = Table(given, name)
        check_rows(name, table)
    except DataError as error:
        raise DataError(f"the noise of {name!r} is not a distribution: {error}") from None
    array = table.to_numpy()
    return table if array.dtype == object else Table.computed(array.astype(float), table.states)


def read_equation(
    name: str,
    equation: Equation,
    parents: Mapping[str, States],
    noise: States | None,
    listed: Iterable[Hashable] | None,
) -> tuple[States, np.ndarray]:
    """Tabulate an equation; return the node's states and its responses."""
    if not isinstance(equation, Mapping) and not callable(equation):
        raise DataError(f"the equation of {name!r} must be a function or a dict, not {equation!r}")
    axes = [*parents.values(), noise or (None,)]
    shape = [len(states) for states in axes]
    check_size([*parents, f"the noise of {name}"], shape, exact=True)

    def place(row: Mapping[str, Any], chance: Any) -> str:
        parts = [format_stratum(row), f"noise {chance!r}" if noise else ""]
        return f"the equation of {name!r} at {', '.join(filter(None, parts)) or 'its only row'}"

    values = []
    for *inputs, chance in itertools.product(*axes):
        row = MappingProxyType(dict(zip(parents, inputs, strict=True)))
        try:
            if isinstance(equation, Mapping):
                key = (*inputs, chance) if noise else tuple(inputs)
                value = equation[key[0] if len(key) == 1 and key not in equation else key]
            else:
                value = equation(row, chance)
        except Exception as error:
            raise DataError(f"{place(row, chance)} fails with {error!r}") from error
        value = plain(value)
        if not isinstance(value, Hashable) or value is None or value != value:
            raise DataError(f"{place(row, chance)} gives {value!r}, which cannot be a state")
        values.append(value)
    found = dict.fromkeys(values)
    states = sort_states(found) if listed is None else as_states(name, listed)
    positions = {value: find_state(name, states, value) for value in found}
    return states, np.array([positions[value] for value in values]).reshape(shape)


def random_mechanism(
    name: str, shape: tuple[int, ...], size: int, rng: np.random.Generator, exact: bool
) -> Mechanism:
    """Draw uneven noise, and for each row of a table of this shape a map onto all the states."""
    *rows, states = shape
    if size < states:
        raise DataError(f"{name!r} has {states} states, so it needs that many noise states or more")
    check_size([*(["a parent"] * len(rows)), f"the noise of {name}"], [*rows, size], exact=True)
    responses = rng.integers(states, size=(*rows, size))
    responses[..., :states] = np.arange(states)
    parts = 1 + rng.multinomial(99 * size, rng.dirichlet(np.full(size, 2.0)))
    chances = np.array([Fraction(int(part), 100 * size) for part in parts])
    noise = Table(chances if exact else chances.astype(float), name)
    return Mechanism(noise, rng.permuted(responses, axis=-1))


def coupled(table: Table, coupling: str) -> Mechanism:
    """Return the mechanism that has this table, under the named coupling of its rows."""
    if not isinstance(coupling, str) or coupling not in _COUPLINGS:
        raise QueryError(unknown_name(coupling, _COUPLINGS, "coupling"))
    name, array = table.variables[-1], table.to_numpy()
    check_size(table.variables, array.shape, exact=True)
    chances, responses = _COUPLINGS[coupling](name, as_exact(array).reshape(-1, array.shape[-1]))
    noise = Table.computed(chances.astype(array.dtype), {name: tuple(range(len(chances)))})
    return Mechanism(noise, responses.reshape(*array.shape[:-1], -1))


def _monotone(name: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One uniform number goes through each row's inverse distribution function."""
    if any(isinstance(entry, sympy.Basic) and not entry.is_Rational for entry in rows.flat):
        raise DataError(
            f"the monotone coupling needs numbers, but the table of {name!r} has symbols"
        )
    bounds = np.frompyfunc(Fraction, 1, 1)(rows).cumsum(axis=-1)
    bounds = bounds / bounds[:, -1:]
    cuts = sorted({Fraction(0), *bounds.flat})
    check_size([f"the parents of {name}", f"the noise of {name}"], [len(rows), len(cuts) - 1])
    rank = {cut: i for i, cut in enumerate(cuts)}
    intervals = np.arange(1, len(cuts))
    responses = [np.searchsorted([rank[bound] for bound in row], intervals) for row in bounds]
    return np.diff(np.array(cuts)), np.array(responses)


def _independent(name: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row has a draw of its own."""
    possible = [np.flatnonzero(row != 0) for row in rows]
    shape = [len(rows), math.prod(map(len, possible))]
    if shape[1] > _MOST_INDEPENDENT_STATES:
        raise DataError(
            f"independent draws for the {len(rows):,} rows of {name!r} need more than "
            f"{_MOST_INDEPENDENT_STATES:,} states of noise"
        )
    check_size([f"the parents of {name}", f"the noise of {name}"], shape)
    chances = np.array([Fraction(1)])
    for row, states in zip(rows, possible, strict=True):
        chances = np.outer(chances, row[states]).ravel()
    return chances, np.array(list(itertools.product(*possible))).T


_MOST_INDEPENDENT_STATES = 2**16
_COUPLINGS = {"monotone": _monotone, "independent": _independent}
