"""The assertion that a function decides d-separation."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, combinations, product
from random import Random
from typing import Any, NamedTuple

import numpy as np

from symid.arguments import flag, whole_number
from symid.errors import GraphError, SymidError
from symid.graph import Graph
from symid.names import format_set, sort_names
from symid.testing.enumeration import check_size, shapes
from symid.testing.oracles import closure, separated_by_moralising

Decider = Callable[[Graph, Any, Any, Any], Any]

_MOST_LABELLED = 3
_QUERIES_PER_GRAPH = 10


class _Case(NamedTuple):
    graph: Graph
    x: frozenset[str]
    y: frozenset[str]
    given: frozenset[str]


def on_networkx(function: Callable[[Any, Any, Any, Any], Any]) -> Decider:
    """Adapt a function that takes a networkx DAG. A bidirected edge becomes a hidden parent.

    Examples
    --------
    >>> import networkx as nx
    >>> on_networkx(nx.is_d_separator)(Graph("X <-> Y"), {"X"}, {"Y"}, set())
    False
    """
    _require_function(function)
    return lambda graph, x, y, given: function(graph.to_networkx(), x, y, given)


def assert_agrees_with_d_separation(
    function: Decider,
    *,
    mixed: bool = False,
    sets: bool = True,
    exhaustive: int | None = None,
    max_nodes: int = 10,
    examples: int = 2000,
    seed: int = 0,
) -> None:
    """Assert that ``function(graph, x, y, given)`` is true just when x and y are d-separated.

    The truth is by moralisation. A wrong answer or an exception is reported on a graph with the
    fewest nodes, and then edges, if the exhaustive part finds it; otherwise on one from which no
    node or edge can be removed.

    Parameters
    ----------
    function : callable
        It gets a `Graph` and three disjoint sets of names. See also `on_networkx`.
    mixed : bool
        Use bidirected edges too.
    sets : bool
        If false, x and y are single names, not sets.
    exhaustive : int, optional
        Ask every query on every graph of up to so many nodes: by default 4, or 3 if `mixed`.
        Past 3 nodes, graphs that differ only in their names count as one.
    max_nodes, examples, seed : int
        Then ask so many random queries, on larger graphs of up to `max_nodes` nodes.

    Examples
    --------
    >>> assert_agrees_with_d_separation(Graph.d_separated, examples=100)
    """
    __tracebackhide__ = True
    _require_function(function)
    small = (3 if mixed else 4) if exhaustive is None else exhaustive
    check_size(small, "exhaustive", mixed=mixed, least=2)
    max_nodes, examples = (
        whole_number("max_nodes", max_nodes, 2, 10_000),
        whole_number("examples", examples, 0, 10**8),
    )
    sets = flag("sets", sets)
    rng = Random(whole_number("seed", seed, 0))
    sizes = range(small + 1, max_nodes + 1)

    def fault(case: _Case) -> tuple[str, Exception | None] | None:
        x, y = (set(side) if sets else min(side) for side in (case.x, case.y))
        try:
            answer = function(case.graph, x, y, set(case.given))
        except Exception as error:
            return f"raised {error!r}", error
        if isinstance(answer, bool | np.bool_) and answer == separated_by_moralising(*case):
            return None
        return f"returned {answer!r}", None

    cases = chain(
        _every_case(min(small, max_nodes), mixed, sets),
        _random_cases(rng, sizes, examples if sizes else 0, mixed, sets),
    )
    for case in cases:
        if found := fault(case):
            while step := next(((c, f) for c in _smaller(case) if (f := fault(c))), None):
                case, found = step
            x, y, given = map(format_set, case[1:])
            truth = "separated" if separated_by_moralising(*case) else "connected"
            raise AssertionError(
                f"in {case.graph!r}, {x} and {y} are d-{truth} given {given}, "
                f"but the function {found[0]}\nDeclared order: {list(case.graph.nodes)}"
            ) from found[1]


def _require_function(function: object) -> None:
    if not callable(function):
        raise SymidError(f"expected a function of (graph, x, y, given), not {function!r}")


def _every_case(most: int, mixed: bool, sets: bool) -> Iterator[_Case]:
    for n in range(2, most + 1):
        queries = None
        for shape in shapes(n, mixed=mixed, labelled=n <= _MOST_LABELLED):
            graph = shape.graph()
            queries = queries or _every_query(shape.nodes, sets)
            yield from (_Case(graph, *query) for query in queries)


def _every_query(nodes: tuple[str, ...], sets: bool) -> list[list[frozenset[str]]]:
    queries = (
        [frozenset(v for v, r in zip(nodes, roles, strict=True) if r == role) for role in range(3)]
        for roles in product(range(4), repeat=len(nodes))
    )
    kept = [[x, y, z] for x, y, z in queries if x and y and (sets or len(x | y) == 2)]
    return sorted(kept, key=lambda query: sum(map(len, query)))


def _random_cases(
    rng: Random, sizes: range, count: int, mixed: bool, sets: bool
) -> Iterator[_Case]:
    for turn in range(count):
        if turn % _QUERIES_PER_GRAPH == 0:
            names = [f"V{i + 1}" for i in range(rng.choice(sizes))]
            graph = _random_graph(rng, names, mixed)
        pool = rng.sample(names, len(names))
        x, y, share = {pool.pop()}, {pool.pop()}, rng.uniform(0, 0.6)
        for side in (x, y):
            while sets and pool and rng.random() < 0.2:
                side.add(pool.pop())
        given = frozenset(name for name in pool if rng.random() < share)
        # Blind queries seldom hinge on one distant descendant of a collider.
        forks = [pair for pair in combinations(graph.directed, 2) if pair[0][1] == pair[1][1]]
        if forks and rng.random() < 0.3:
            (u, collider), (v, _) = rng.choice(forks)
            below = sort_names(closure(collider, graph.directed))
            x, y, given = {u}, {v}, given - {u, v, *below} | {rng.choice(below)}
        yield _Case(graph, frozenset(x), frozenset(y), given)


def _random_graph(rng: Random, names: list[str], mixed: bool) -> Graph:
    """A sparse graph or a deep tree, since short paths decide most queries in dense graphs."""
    order = rng.sample(names, len(names))
    if rng.random() < 0.5:
        pairs = list(combinations(order, 2))
        total = min(rng.randint(len(names) - 2, 3 * len(names) // 2), len(pairs))
        links = rng.randint(0, total // 2) if mixed else 0
        directed, bidirected = rng.sample(pairs, total - links), rng.sample(pairs, links)
    else:
        directed, bidirected, tip = [], [], order[0]
        for place, name in enumerate(order[1:], 1):
            other = tip if rng.random() < 0.8 else rng.choice(order[:place])
            edge = (other, name) if rng.random() < 0.7 else (name, other)
            (bidirected if mixed and rng.random() < 0.2 else directed).append(edge)
            tip = edge[1] if rng.random() < 0.7 else name
    return Graph(nodes=names, directed=directed, bidirected=bidirected)


def _smaller(case: _Case) -> Iterator[_Case]:
    """The case less one node, edge or member of a set; a node's paths may stay as edges."""
    graph, x, y, given = case
    for node in graph.nodes:
        if x - {node} and y - {node}:
            rest = x - {node}, y - {node}, given - {node}
            without = graph.subgraph([other for other in graph.nodes if other != node])
            yield _Case(without, *rest)
            for heir in sort_names(graph.parents(node) | graph.children(node)):
                with suppress(GraphError):  # The merger may close a cycle.
                    yield _Case(_merged(graph, node, heir), *rest)
            if node in x | y | given:
                yield _Case(graph, *rest)
    for kind in ("directed", "bidirected"):
        for edge in (edges := getattr(graph, kind)):
            yield _Case(graph.replace(**{kind: [e for e in edges if e != edge]}), x, y, given)


def _merged(graph: Graph, node: str, heir: str) -> Graph:
    def moved(edges: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
        renamed = [(heir if u == node else u, heir if v == node else v) for u, v in edges]
        return [(u, v) for u, v in dict.fromkeys(renamed) if u != v]

    nodes = [other for other in graph.nodes if other != node]
    return Graph(nodes=nodes, directed=moved(graph.directed), bidirected=moved(graph.bidirected))
