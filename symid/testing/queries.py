"""Hypothesis strategies for questions about a graph."""

from collections.abc import Callable
from itertools import islice, pairwise
from random import Random
from typing import Any, NamedTuple

from symid.arguments import whole_number
from symid.criteria.selection import PathSelection, select_paths
from symid.errors import SymidError
from symid.graph import Graph
from symid.identification import is_identifiable
from symid.names import quote
from symid.testing.cases import Cases, GraphSource, Nodes
from symid.testing.choices import Choices, Planner, SearchStrategy
from symid.testing.sketches import MOST_NODES

_MOST_PATHS = 64


class SeparationQuery(NamedTuple):
    """Whether `x` and `y` are d-separated in `graph`, given some nodes."""

    graph: Graph
    x: Nodes
    y: Nodes
    given: Nodes


class CausalQuery(NamedTuple):
    """P(outcomes | do(treatments), given) in `graph`."""

    graph: Graph
    treatments: Nodes
    outcomes: Nodes
    given: Nodes

    @property
    def text(self) -> str:
        """The query as `symid.identify` reads it."""
        x, y, given = (", ".join(map(quote, names)) for names in self[1:])
        return f"P({y} | do({x}){', ' if given else ''}{given})"


class PathQuery(NamedTuple):
    """Some of the causal paths from `treatment` to `outcome` in `graph`."""

    graph: Graph
    treatment: str
    outcome: str
    paths: tuple[Nodes, ...]

    @property
    def selection(self) -> PathSelection:
        """The paths as a `PathSelection`."""
        return select_paths(*self)


def _sizes(what: str, least: int, most: int | None, floor: int) -> tuple[int, int | None]:
    least = whole_number(f"min_{what}", least, floor)
    if most is not None and least > whole_number(f"max_{what}", most, floor):
        raise SymidError(f"min_{what}={least} is more than max_{what}={most}")
    return least, most


def verdict(name: str, wanted: bool | None, decide: Callable[..., Any]) -> Callable[..., bool]:
    """A test that `decide` gives the answer wanted, if one is."""
    if wanted is not None and not isinstance(wanted, bool):
        raise SymidError(f"{name} must be True, False or None, not {wanted!r}")
    return lambda *query: wanted is None or decide(*query) == wanted


def node_sets(
    graph: GraphSource = None, *, count: int = 3, min_size: int = 0, max_size: int | None = None
) -> SearchStrategy[tuple[Any, ...]]:
    """Tuples of a graph and `count` disjoint sets of its observed nodes.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(node_sets(count=2, min_size=1), lambda case: True)
    (Graph('A; B'), ('A',), ('B',))
    """
    limit = _sizes("size", min_size, max_size, 0)
    return Planner(
        "node_sets", Cases(graph, [limit] * whole_number("count", count, 1, MOST_NODES)).draw
    ).strategy()


def separation_queries(
    graph: GraphSource = None,
    *,
    max_size: int | None = 2,
    max_given: int | None = None,
    separated: bool | None = None,
) -> SearchStrategy[SeparationQuery]:
    """Separation queries on disjoint sets of observed nodes.

    Parameters
    ----------
    graph : Graph or strategy, optional
        The default is ``admgs()``.
    max_size, max_given : int or None
        The most nodes in each of `x` and `y`, and in `given`.
    separated : bool, optional
        Only queries with this answer, which is symid's.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(separation_queries(), lambda query: True)
    SeparationQuery(graph=Graph('A; B'), x=('A',), y=('B',), given=())
    """
    side = _sizes("size", 1, max_size, 1)
    limits = [side, side, _sizes("given", 0, max_given, 0)]
    test = verdict("separated", separated, Graph.d_separated)
    cases = Cases(graph, limits, f"query with separated={separated}", test, _near_separation)
    return Planner(
        "separation_queries", lambda choices: SeparationQuery(*cases.draw(choices))
    ).strategy()


def _near_separation(rng: Random, graph: Graph, roles: list[list[str]]) -> None:
    """Sets taken blindly are mostly adjacent, which tests little: move them apart."""
    x, y, given = roles
    near = graph.parents(x) | graph.children(x) | graph.siblings(x) | {*x}
    if rng.random() < 0.85 and (far := sorted({*graph.observed} - near)):
        y[:] = rng.sample(far, min(len(far), max(len(y), 1)))
    if rng.random() < 0.5:
        given[:] = [v for v in sorted(graph.parents(x + y)) if rng.random() < 0.9]


def causal_queries(
    graph: GraphSource = None,
    *,
    min_treatments: int = 1,
    max_treatments: int | None = 2,
    min_outcomes: int = 1,
    max_outcomes: int | None = 2,
    min_given: int = 0,
    max_given: int | None = 2,
    identifiable: bool | None = None,
) -> SearchStrategy[CausalQuery]:
    """Queries P(outcomes | do(treatments), given), mostly with a causal path.

    Parameters
    ----------
    graph : Graph or strategy, optional
        The default is ``admgs()``.
    min_treatments, min_outcomes, min_given : int
    max_treatments, max_outcomes, max_given : int or None
    identifiable : bool, optional
        Only queries with this verdict, which is symid's.

    Examples
    --------
    >>> from hypothesis import find
    >>> query = find(causal_queries(identifiable=False), lambda query: True)
    >>> query.graph, query.text
    (Graph('A -> B; A <-> B'), 'P(B | do(A))')
    """
    limits = [
        _sizes("treatments", min_treatments, max_treatments, 1),
        _sizes("outcomes", min_outcomes, max_outcomes, 1),
        _sizes("given", min_given, max_given, 0),
    ]
    test = verdict("identifiable", identifiable, is_identifiable)
    wanted = f"query with identifiable={identifiable}"
    cases = Cases(graph, limits, wanted, test, _downstream, bow=identifiable is False)
    return Planner("causal_queries", lambda choices: CausalQuery(*cases.draw(choices))).strategy()


def _downstream(rng: Random, graph: Graph, roles: list[list[str]]) -> None:
    """Mostly, put an outcome below a treatment."""
    causes = sorted(graph.ancestors(graph.parents(graph.observed)) - graph.latent)
    if causes and rng.random() < 0.9:
        cause = rng.choice(causes)
        effect = rng.choice(sorted(graph.descendants(cause) - graph.latent - {cause}))
        roles[0][:] = [cause, *(name for name in roles[0][1:] if name != effect)]
        roles[1][:1] = [effect]
    if roles[2:] and rng.random() < 0.4:
        roles[2].clear()


def path_selections(
    graph: GraphSource = None, *, identifiable: bool | None = None
) -> SearchStrategy[PathQuery]:
    """A treatment, an outcome that it causes, and some of the first 64 paths between them.

    Half are chosen by their first edges, and half one by one, which makes recanting witnesses.
    With `identifiable`, only selections on which `symid.path_specific` gives that verdict.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(path_selections(), lambda query: bool(query.paths))
    PathQuery(graph=Graph('A -> B'), treatment='A', outcome='B', paths=(('A', 'B'),))
    """
    fits = verdict("identifiable", identifiable, _is_path_identifiable)

    def simplest(graph: Graph, x: str, y: str) -> list[Nodes] | None:
        """If any selection has the verdict, then one of a single path or of none has it."""
        singles = [] if identifiable else [[path] for path in _first_paths(graph, x, y)]
        for (path,), (other,) in pairwise(singles):
            if path[1] == other[1]:  # That node recants.
                return [path]
        if not graph.bidirected and not graph.latent:
            return None if identifiable is False else []
        return next((paths for paths in [*singles, []] if fits(graph, x, y, paths)), None)

    def possible(graph: Graph, x: Nodes, y: Nodes) -> bool:
        joined = y[0] in graph.descendants(x)
        return joined and (identifiable is None or simplest(graph, x[0], y[0]) is not None)

    wanted = "" if identifiable is None else f" with identifiable={identifiable}"
    cases = Cases(
        graph,
        [(1, 1), (1, 1)],
        f"causal path between observed nodes{wanted}",
        possible,
        far_downstream,
        lambda graph, x, y: len(graph.children(x) & graph.ancestors(y)) > 1,
        bow=identifiable is False,
    )

    def build(choices: Choices) -> PathQuery:
        drawn, (x,), (y,) = cases.draw(choices)
        paths = _first_paths(drawn, x, y)
        tries = (_some_paths(choices.rng, paths) for _ in range(8))
        planned = next((some for some in tries if fits(drawn, x, y, some)), None)
        if planned is None:
            planned = simplest(drawn, x, y) or []
        chosen = [path for path in paths if choices.flag(path in planned)]
        choices.require(chosen == planned or fits(drawn, x, y, chosen))
        return PathQuery(drawn, x, y, tuple(chosen))

    return Planner("path_selections", build).strategy()


def _is_path_identifiable(graph: Graph, x: str, y: str, paths: list[Nodes]) -> bool:
    # Imported here because it loads sympy, which the other strategies do without.
    from symid.identification import path_specific

    return bool(path_specific(graph, x, y, paths).identifiable)


def _first_paths(graph: Graph, x: str, y: str) -> list[Nodes]:
    paths = islice(select_paths(graph, x, y), _MOST_PATHS)
    return sorted(paths, key=lambda path: [*map(graph.bits.number, path)])


def _some_paths(rng: Random, paths: list[Nodes]) -> list[Nodes]:
    heads = {path[1]: rng.random() < 0.5 for path in paths}
    by_edge = rng.random() < 0.5
    chosen = [path for path in paths if (heads[path[1]] if by_edge else rng.random() < 0.5)]
    if not chosen and rng.random() < 0.7:
        return [path for path in paths if path[1] == paths[-1][1]]
    return chosen


def far_downstream(rng: Random, graph: Graph, roles: list[list[str]]) -> None:
    """Of a few pairs, take the one with the most nodes between."""
    pairs = []
    for _ in range(3):
        _downstream(rng, graph, roles)
        pairs.append([roles[0][:], roles[1][:]])
    roles[:] = max(pairs, key=lambda p: len(graph.descendants(p[0]) & graph.ancestors(p[1])))
