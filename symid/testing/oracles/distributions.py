"""The distributions of a discrete model, by a loop over every state of every variable."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

from symid.errors import DataError, PositivityError, QueryError
from symid.names import Names
from symid.testing.oracles.arguments import check_steps, items, known

if TYPE_CHECKING:
    from symid.models import DiscreteSCM

World = Mapping[str, Any]
"""A state for each of some variables."""
Distribution = dict[tuple[Any, ...], Any]


def states_of(model: "DiscreteSCM") -> dict[str, tuple[Any, ...]]:
    """The states of each variable, hidden ones too."""
    if not hasattr(model, "tables"):
        raise DataError(f"expected a DiscreteSCM, not {type(model).__name__}")
    return {name: table.states[name] for name, table in model.tables.items()}


def checked(states: Mapping[str, tuple[Any, ...]], values: World | None) -> World:
    """Refuse an unknown variable or state."""
    if values is not None and not isinstance(values, Mapping):
        raise QueryError(f"expected a mapping from variables to states, not {values!r}")
    for name, state in (values or {}).items():
        known([name], states)
        if not isinstance(state, Hashable) or state not in set(states[name]):
            raise DataError(f"{name!r} has no state {state!r}; its states are {states[name]}")
    return values or {}


def normalised(
    ranges: Iterable[Iterable[Any]], weighted: Iterable[tuple[Hashable, Any]]
) -> Distribution:
    """Add up the weights of each combination of states, and divide by their total."""
    sums: dict[Any, Any] = dict.fromkeys(product(*ranges), 0)
    for key, weight in weighted:
        sums[key] += weight
    if (total := sum(sums.values())) == 0:
        raise PositivityError("the condition has probability 0")
    return {key: weight / total for key, weight in sums.items()}


def worlds(model: "DiscreteSCM", do: World | None = None) -> Iterator[tuple[World, Any]]:
    """Each assignment of all variables, with its probability by the truncated product.

    Examples
    --------
    >>> from symid import DiscreteSCM, Graph
    >>> list(worlds(DiscreteSCM.random(Graph("X")), do={"X": 1}))
    [({'X': 1}, 1)]
    """
    states = states_of(model)
    acted = checked(states, do)
    ranges = [[acted[name]] if name in acted else states[name] for name in states]
    check_steps(math.prod(map(len, ranges)), "assignments")
    tables = [
        (table.variables, {tuple(key.values()): entry for key, entry in table.items()})
        for name, table in model.tables.items()
        if name not in acted
    ]
    return (
        (world, math.prod(entries[tuple(world[v] for v in family)] for family, entries in tables))
        for world in (dict(zip(states, row, strict=True)) for row in product(*ranges))
    )


def _matching(model: "DiscreteSCM", given: World | None, do: World | None) -> Iterator[Any]:
    facts = checked(states_of(model), given).items()
    return ((world, p) for world, p in worlds(model, do) if facts <= world.items())


def distribution(
    model: "DiscreteSCM", variables: Names, given: World | None = None, do: World | None = None
) -> Distribution:
    """P(variables | do, given), keyed by tuples of states; in fractions if the model is.

    Examples
    --------
    >>> from symid import DiscreteSCM, Graph
    >>> distribution(DiscreteSCM.random(Graph("X -> Y"), exact=True), "X", do={"X": 1})
    {(0,): Fraction(0, 1), (1,): Fraction(1, 1)}
    """
    states, names = states_of(model), items("variables", variables)
    known(names, states)
    rows = ((tuple(world[v] for v in names), p) for world, p in _matching(model, given, do))
    check_steps(math.prod(len(states[v]) for v in names), "assignments")
    return normalised([states[v] for v in names], rows)


def mean(
    model: "DiscreteSCM",
    function: str | Callable[[World], Any],
    given: World | None = None,
    do: World | None = None,
) -> Any:
    """The expectation of a variable, or of a function of the world.

    Examples
    --------
    >>> from symid import DiscreteSCM, Graph
    >>> mean(DiscreteSCM.random(Graph("X -> Y"), exact=True), lambda w: 3 * w["X"], do={"X": 1})
    Fraction(3, 1)
    """
    if not callable(function):
        known([function], states_of(model))
    weighted = total = 0
    for world, p in _matching(model, given, do):
        weighted += (function(world) if callable(function) else world[function]) * p
        total += p
    if total == 0:
        raise PositivityError("the condition has probability 0")
    return weighted / total


def probability(
    model: "DiscreteSCM", event: World, given: World | None = None, do: World | None = None
) -> Any:
    """P(event | do, given).

    Examples
    --------
    >>> from symid import DiscreteSCM, Graph
    >>> model = DiscreteSCM.random(Graph("X -> Y"), exact=True)
    >>> probability(model, {"Y": 1}, do={"X": 0}) == model.tables["Y"][{"X": 0, "Y": 1}]
    True
    """
    facts = checked(states_of(model), event).items()
    return mean(model, lambda world: facts <= world.items(), given, do)
