"""A Hypothesis strategy for queries across worlds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.arguments import whole_number
from symid.graph import Graph
from symid.graph.potentials import Potential
from symid.testing.cases import Cases, GraphSource, Nodes
from symid.testing.choices import Choices, Planner, SearchStrategy
from symid.testing.queries import far_downstream, verdict

if TYPE_CHECKING:
    from symid.formula import Probability

Events = tuple[tuple[Potential, int], ...]

_MOST_NODES = 5
_MOST_DEPTH = 2
_TRIES = 20
_UNITS = 64


class CounterfactualQuery(NamedTuple):
    """P(outcomes | given) in `graph`. Each event is a potential outcome and its state, 0 or 1."""

    graph: Graph
    outcomes: Events
    given: Events

    @property
    def expression(self) -> "Probability":
        """The query as a sympy expression."""
        from symid.formula import P  # It loads sympy, which the other strategies do without.

        return P(self.outcomes, self.given)

    @property
    def text(self) -> str:
        """The query as `symid.identify` reads it."""
        return str(self.expression)


def counterfactual_queries(
    graph: GraphSource = None,
    *,
    max_events: int = 4,
    conditional: bool | None = None,
    nested: bool | None = None,
    identifiable: bool | None = None,
) -> SearchStrategy[CounterfactualQuery]:
    """Probabilities of events in several worlds, such as P(Y[X=1, M[X=0]]=1 | X=0).

    The conditions can always hold together. In a few queries the outcomes cannot.

    Parameters
    ----------
    graph : Graph or strategy, optional
        The default is ``admgs()``.
    max_events : int
        The most outcomes and conditions together; at least 2.
    conditional, nested : bool, optional
        Only queries that have, or that lack, conditions or nested settings.
    identifiable : bool, optional
        Only queries with this verdict, which is symid's.

    Examples
    --------
    >>> from symid.testing import examples
    >>> examples(counterfactual_queries(Graph("X -> Y"), conditional=True), 1)[0].text
    'P(Y[X=1]=0 | X=0, Y=1)'
    """
    most = whole_number("max_events", max_events, 2, 20)
    tests = [
        verdict("conditional", conditional, lambda query: bool(query.given)),
        verdict("nested", nested, _is_nested),
        verdict("identifiable", identifiable, _is_identifiable),
    ]

    def fits(query: CounterfactualQuery) -> bool:
        return _may_hold(query.graph, query.given) and all(test(query) for test in tests)

    def possible(graph: Graph, x: Nodes, y: Nodes, _: Nodes) -> bool:
        return identifiable is not False or y[0] in graph.descendants(x)

    limits = [(1, 1), (1, 1), (0, _MOST_NODES - 2)]
    cases = Cases(graph, limits, f"query with identifiable={identifiable}", possible, _around_paths)

    def build(choices: Choices) -> CounterfactualQuery:
        drawn, (x,), (y,), others = cases.draw(choices)
        nodes, rng = [y, x, *others], choices.rng
        tries = (_plan(rng, drawn, nodes, most, conditional, nested) for _ in range(_TRIES))
        if rng.random() < 0.9:  # A probability of 0 tests little.
            tries = (query for query in tries if _may_hold(drawn, query.outcomes + query.given))
        planned = next(filter(fits, chain(tries, _simplest(drawn, x, y))), None)
        choices.require(planned is not None)
        assert planned is not None
        outcomes = _spell_events(choices, nodes, planned.outcomes, 1, most)
        given = _spell_events(choices, nodes, planned.given, 0, most - len(outcomes))
        query = CounterfactualQuery(drawn, outcomes, given)
        choices.require(query == planned or fits(query))
        choices.note(lambda: f"Query: {query.text}")
        return query

    return Planner("counterfactual_queries", build).strategy()


def _is_nested(query: CounterfactualQuery) -> bool:
    return not all(variable.is_flat for variable, _ in query.outcomes + query.given)


def _is_identifiable(query: CounterfactualQuery) -> bool | None:
    from symid.identification import identify

    return identify(query.graph, query.expression).identifiable


def _may_hold(graph: Graph, events: Events) -> bool:
    """Whether the events hold for one of a few units, whose responses are coin tosses."""
    mentioned = {own.variable for variable, _ in events for own in variable.nested()}
    ancestors = graph.ancestors(mentioned)
    parents = {v: sorted(graph.parents(v)) for v in graph.topological_order if v in ancestors}
    responses: dict[tuple[Any, ...], int] = defaultdict(partial(Random(0).getrandbits, 1))

    def solve(variable: str, world: dict[str, int]) -> int:
        for node, causes in parents.items():
            if node not in world:
                world[node] = responses[node, *map(world.get, causes)]
        return world[variable]

    for _ in range(_UNITS):
        responses.clear()
        if all(own.fold(lambda _, value: value, solve) == state for own, state in events):
            return True
    return False


def _around_paths(rng: Random, graph: Graph, roles: list[list[str]]) -> None:
    """Take a treatment, an outcome far below it, and mostly other nodes that affect the outcome."""
    ends = roles[:2]
    far_downstream(rng, graph, ends)
    roles[:2] = ends
    causes = sorted(graph.ancestors(ends[1]) - graph.latent)
    roles[2][:0] = rng.sample(causes, min(len(causes), _MOST_NODES - 1))


def _plan(
    rng: Random,
    graph: Graph,
    nodes: list[str],
    most: int,
    conditional: bool | None,
    nested: bool | None,
) -> CounterfactualQuery:
    depth = _MOST_DEPTH if nested or (nested is None and rng.random() < 0.6) else 0

    def causes_of(node: str) -> list[str]:
        return [other for other in nodes if other != node and other in graph.ancestors(node)]

    def potential(node: str, depth: int, counts: Sequence[int]) -> Potential:
        # Now and then a setting has no effect, or is of the variable itself.
        pool = nodes if rng.random() < 0.1 else causes_of(node)
        do: dict[str, Any] = {}
        for name in rng.sample(pool, min(len(pool), rng.choice(counts))):
            nests = depth and rng.random() < (0.7 if causes_of(name) else 0.1)
            do[name] = potential(name, depth - 1, (1, 1, 2)) if nests else rng.randrange(2)
        return Potential(node, do)

    def events(count: int, counts: Sequence[int]) -> list[tuple[Potential, int]]:
        chosen = rng.choices(nodes, k=count)
        return [(potential(node, depth, counts), rng.randrange(2)) for node in chosen]

    has_given = rng.random() < 0.6 if conditional is None else conditional
    given = dict(events(rng.randint(1, most // 2) * has_given, (0, 0, 1)))
    first = potential(nodes[0], depth, (1, 1, 2, 3))
    in_one_world = first.is_flat and not given
    more = min(rng.choice([in_one_world, 1, rng.randrange(most)]), most - len(given) - 1)
    outcomes = [(first, rng.randrange(2)), *events(more, (0, 1, 1, 2))]
    return CounterfactualQuery(graph, tuple(dict.fromkeys(outcomes)), tuple(given.items()))


def _simplest(graph: Graph, x: str, y: str) -> Iterator[CounterfactualQuery]:
    """A query of each kind; those about two worlds have no formula if x causes y."""
    natural, untreated = Potential(x), (Potential(y, {x: 0}), 0)
    for level in (1, Potential(x, {x: 1})):
        yield CounterfactualQuery(graph, (treated := (Potential(y, {x: level}), 1), untreated), ())
        yield CounterfactualQuery(graph, (treated,), (untreated,))
    for actual in (Potential(y), Potential(y, {x: natural})):
        yield CounterfactualQuery(graph, ((actual, 1),), ())
        yield CounterfactualQuery(graph, ((actual, 1),), ((natural, 0),))


def _spell_events(
    choices: Choices, nodes: list[str], planned: Events, least: int, most: int
) -> Events:
    """Turn events into choices, which shrink toward fewer events, fewer settings and state 0."""

    def node(name: str) -> str:
        return nodes[choices.number(nodes.index(name), _MOST_NODES - 1) % len(nodes)]

    def potential(name: str, plan: Any, depth: int) -> Potential:
        pending = list(plan.do.items()) if isinstance(plan, Potential) else []
        do: dict[str, Any] = {}
        while choices.flag(bool(pending)):
            target, value = pending.pop() if pending else (name, 0)
            target = node(target)
            kind = choices.number(2 if isinstance(value, Potential) else value, 1 + bool(depth))
            do[target] = potential(target, value, depth - 1) if kind == 2 else kind
        return Potential(name, do)

    events: list[tuple[Potential, int]] = []
    while len(events) < least or (len(events) < most and choices.flag(len(events) < len(planned))):
        plan, state = planned[len(events)] if planned[len(events) :] else (Potential(nodes[0]), 0)
        events.append((potential(node(plan.variable), plan, _MOST_DEPTH), choices.number(state, 1)))
    return tuple(events)
