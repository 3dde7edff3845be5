"""The conditional tables of a discrete model: drawing them, and checking those given."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import sympy

from symid.arguments import flag, whole_number
from symid.data.entries import as_exact, check_size, each
from symid.data.states import States, as_states, format_stratum, list_states
from symid.errors import DataError, GraphError, QueryError, SymidError, unknown_name
from symid.formula.table import Table
from symid.graph import Graph, require_graph
from symid.names import format_set, sort_names

StateSpec = int | Iterable[Hashable]
"""A number of states, or the states themselves."""

MAX_SAMPLED = 500_000_000
"""The most values in a sample, hidden variables included: 4 GB."""

_TOLERANCE = 1e-9


def check_graph(graph: Graph, model: str) -> None:
    """Refuse what is not a graph that a model can follow."""
    require_graph(graph, model)
    if graph.selected:
        raise GraphError(
            f"selection is not supported, and {format_set(graph.selected)} is selected"
        )


def random_generator(seed: Any) -> np.random.Generator:
    """Return numpy's generator for a seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise SymidError(f"a seed is a whole number from 0 up, not {seed!r}") from None


def sample_size(n: object, variables: int) -> int:
    """Read the number of rows to draw from a model of so many variables."""
    rows = whole_number("the number of rows", n)
    if rows > (most := MAX_SAMPLED // max(variables, 1)):
        raise SymidError(
            f"a sample holds at most {MAX_SAMPLED:,} values, which is {most:,} rows of this model",
            "draw it in parts, passing one numpy generator as the seed of each",
        )
    return rows


def cause_names(graph: Graph) -> dict[tuple[str, str], str]:
    """A name for the hidden cause of each bidirected edge."""
    names, taken = {}, set(graph.nodes)
    for ends in graph.bidirected:
        name = "U[{},{}]".format(*ends)
        while name in taken:
            name += "'"
        taken.add(name)
        names[ends] = name
    return names


def random_tables(
    graph: Graph,
    seed: Any,
    states: StateSpec | Mapping[str, StateSpec],
    hidden_states: int,
    exact: bool,
) -> dict[str, Table]:
    """Draw a table for each node and for a hidden cause of each bidirected edge, parents first."""
    exact = flag("exact", exact)
    parents = {name: sort_names(graph.parents(name)) for name in graph.topological_order}
    if not isinstance(states, Mapping):
        states = dict.fromkeys(parents, _read_states("each variable", states))
    for name in states:
        if name not in parents:
            raise QueryError(unknown_name(name, parents))
    known = {name: _read_states(name, states.get(name, 2)) for name in parents}

    hidden = []
    for ends, cause in cause_names(graph).items():
        known[cause] = _read_states(cause, hidden_states)
        hidden.append(cause)
        for end in ends:
            parents[end].append(cause)

    families = {cause: [cause] for cause in hidden} | {v: [*parents[v], v] for v in parents}
    shapes = {name: [len(known[member]) for member in family] for name, family in families.items()}
    for name, family in families.items():
        check_size(family, shapes[name], exact)
    rng = random_generator(seed)
    return {
        name: Table.computed(_random_rows(rng, shapes[name], exact), {v: known[v] for v in family})
        for name, family in families.items()
    }


def _read_states(name: str, given: StateSpec) -> States:
    if isinstance(given, Integral):
        if int(given) < 1:
            raise DataError(f"the number of states of {name} must be at least 1, not {given}")
        check_size([name], [int(given)])
        return tuple(range(int(given)))
    return as_states(name, given)  # type: ignore[arg-type]


def _random_rows(rng: np.random.Generator, shape: list[int], exact: bool) -> np.ndarray:
    """Draw rows that are lopsided but positive, in whole parts so that fractions stay short."""
    size = shape[-1]
    # A root that is nearly constant would confound nothing, so it gets a higher floor.
    total, floor = 1000 * size, 100 if len(shape) > 1 else 400
    shares = rng.dirichlet(np.full(size, 0.5), shape[:-1]).cumsum(axis=-1)
    parts = np.rint(shares * (total - floor * size))
    parts[..., 1:] -= parts[..., :-1].copy()
    parts += floor
    return each(lambda part: Fraction(int(part), total), parts) if exact else parts / total


def checked_tables(graph: Graph, given: Mapping[str, Table]) -> dict[str, Table]:
    """Check tables against a graph; return them parents first, each over (*parents, variable)."""
    if not isinstance(given, Mapping):
        raise DataError("tables must map each variable to its Table")
    for name, table in given.items():
        if not isinstance(table, Table):
            raise DataError(f"the table of {name!r} must be a Table, not {type(table).__name__}")
        if name not in table.variables:
            raise DataError(f"the table of {name!r} has no axis {name!r}")
        for member in table.variables:
            if member not in given:
                raise DataError(f"{member!r}, a parent of {name!r}, has no table")
    if missing := set(graph.nodes).difference(given):
        raise DataError(f"there is no table for {format_set(missing)}")
    outside = set(given).difference(graph.nodes)
    hidden = sort_names(outside)
    _check_hidden_causes(graph, given, hidden)

    tables = {}
    for name in [*hidden, *graph.topological_order]:
        table = given[name].as_weights()
        causes = sort_names(outside.intersection(table.variables) - {name})
        found = set(table.variables) - {name, *causes}
        expected = frozenset() if name in outside else graph.parents(name)
        if found != expected:
            raise DataError(
                f"the table of {name!r} is conditional on {format_set(found)}, "
                f"but its parents in the graph are {format_set(expected)}"
            )
        family = [*sort_names(found), *causes, name]
        for parent in family[:-1]:
            if table.states[parent] != given[parent].states[parent]:
                raise DataError(
                    f"{parent!r} has the states {list_states(table.states[parent])} in the table "
                    f"of {name!r}, but {list_states(given[parent].states[parent])} in its own"
                )
        tables[name] = table.marginal(family)
        check_rows(name, tables[name])
    return _in_one_kind(tables)


def _check_hidden_causes(graph: Graph, given: Mapping[str, Table], hidden: list[str]) -> None:
    edges = {frozenset(ends) for ends in graph.bidirected}
    explained = set()
    effects = defaultdict(list)
    for node in graph.nodes:
        for member in given[node].variables:
            effects[member].append(node)
    for cause in hidden:
        children = sort_names(effects[cause])
        if not children or len(given[cause].variables) > 1:
            raise DataError(
                f"{cause!r} is not in the graph, so it must be a hidden cause: "
                "a parent of some node, with no parents of its own"
            )
        for u, v in combinations(children, 2):
            if frozenset((u, v)) not in edges:
                raise DataError(f"{cause!r} confounds {u!r} and {v!r}, but no <-> edge joins them")
            explained.add(frozenset((u, v)))
    for u, v in graph.bidirected:
        if frozenset((u, v)) not in explained:
            raise DataError(f"the edge {u} <-> {v} needs a hidden parent in both their tables")


def check_rows(name: str, table: Table) -> None:
    """Refuse a table that does not sum to 1 along its last axis."""
    for stratum, total in table.marginal(table.variables[:-1]).items():
        if isinstance(total, sympy.Basic):
            total = sympy.simplify(total)
        rounded = isinstance(total, float | sympy.Float)
        if not (abs(total - 1) <= _TOLERANCE if rounded else total == 1):
            where = f" at {format_stratum(stratum)}" if stratum else ""
            raise DataError(f"the probabilities of {name!r}{where} sum to {total}, not 1")


def _in_one_kind(tables: dict[str, Table]) -> dict[str, Table]:
    """Make every table exact if any is, and otherwise floating."""
    arrays = {name: table.to_numpy() for name, table in tables.items()}
    exact = any(array.dtype == object for array in arrays.values())
    return {
        name: Table.computed(as_exact(array) if exact else array.astype(float), tables[name].states)
        for name, array in arrays.items()
    }
