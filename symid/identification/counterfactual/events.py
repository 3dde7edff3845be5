"""What can be said of a counterfactual term before any of it is identified.

Events that repeat or contradict each other go; a term that needs one world becomes an
interventional one; and conditions that share no cause with the outcomes are dropped.
"""

from typing import Any

from sympy import Basic, Dummy, Expr, Integer, Mul, S
from sympy.core.symbol import Str

from symid.errors import QueryError
from symid.formula.base import Bound, Pairs
from symid.formula.nodes import Expectation, Probability, Term
from symid.graph import Graph
from symid.graph.potentials import Potential, node_of
from symid.graph.worlds import Worlds

Rewrites = list[tuple[str, Expr]]
"""Rules, each with what the term has become after it."""

MEAN = Dummy("mean")
"""The value of the variable whose mean is taken."""


def value_order(value: Any) -> tuple[int, str]:
    """Of two values that an event says are equal, the core lets the first stand for both."""
    if not value.free_symbols:
        return 0, str(value)
    return 3 if value == MEAN else 2 if isinstance(value, Bound) else 1, str(value)


class Events:
    """The conditions of a term and then its outcomes, with their copies.

    Attributes
    ----------
    given, whole : Worlds
        The copies when the conditions are known to hold, and when the outcomes are too.
    """

    def __init__(self, graph: Graph, term: Term) -> None:
        # A path may run through a hidden node, which is then set to a potential value of its own.
        stated = {name for name, _ in term.assignments}.union(*term.names)
        graph.bits.mask(term.nodes)
        if hidden := graph.latent & stated:
            raise QueryError(f"{min(hidden)!r} is hidden, so a query cannot mention it")
        self.graph, self.term = graph, term
        outcomes, conditions, actions = term.with_values(_whole_number).parts
        if isinstance(term, Expectation):
            outcomes = ((outcomes[0][0], MEAN),)
        self.count = len(conditions)
        self.pairs = [
            (Potential(v, dict(actions)) if actions else v, x) for v, x in conditions + outcomes
        ]
        self.whole = self.worlds(len(self.pairs))
        self.given = self.worlds(self.count) if conditions else self.whole

    def worlds(self, pinned: int) -> Worlds:
        return Worlds(self.graph, self.pairs, pinned, value_order)

    def rebuilt(self, pairs: list[Any], kept: list[int], actions: Pairs = ()) -> Expr:
        """A term of the same kind, of those `pairs` whose places are `kept`."""
        outcomes = tuple(pairs[place] for place in kept if place >= self.count)
        conditions = tuple(pairs[place] for place in kept if place < self.count)
        if isinstance(self.term, Expectation):
            outcomes = ((outcomes[0][0], Str(self.term.variable)),)
        return type(self.term).of_events(outcomes, conditions, actions) if outcomes else S.One


def simplified(graph: Graph, term: Term) -> Rewrites:
    """The next steps that make a term simpler, if there are any."""
    if term.is_comparison:
        (_, asked), (_, given) = term.parts[0] + term.parts[1]
        is_known = asked == given or _are_distinct(asked, given)
        if isinstance(term, Expectation) or not is_known:
            return []
    events = Events(graph, term)
    return _without_repeats(events) or _in_one_world(events) or _without_unrelated(events)


def _whole_number(_: str, value: Basic) -> Basic:
    return Integer(value) if value.is_Float and (value % 1).is_zero else value


def _are_distinct(first: Basic, second: Basic) -> bool:
    is_constant = not (first.free_symbols or second.free_symbols)
    return is_constant and isinstance(first, Str) == isinstance(second, Str) and first != second


def _without_repeats(events: Events) -> Rewrites:
    """Drop each event whose variable another event, or its own settings, already give a value."""
    term, factors = events.term, {}
    kept: list[int] = []
    holders: set[Potential] = set()
    for place, (variable, value) in enumerate(events.pairs):
        worlds = events.given if place < events.count else events.whole
        found, node = worlds.found[place], node_of(variable)
        other = worlds.pins[found] if isinstance(found, Potential) else found
        if place < events.count and _are_distinct(value, other):
            raise QueryError(f"{term} is undefined: its conditions contradict each other")
        if place == events.count:
            holders = {events.whole.found[own] for own in kept}
        if isinstance(found, Potential) and value == other and found not in holders:
            holders.add(found)
            kept.append(place)
        elif value == MEAN:
            return [("consistency", Expectation.of_events(((node, Str(node)),), ((node, other),)))]
        elif place >= events.count and value != other:
            first, second = sorted((value, other), key=value_order)
            comparison = Probability.of_events(((node, second),), ((node, first),))
            factors[found if isinstance(found, Potential) else place, value] = comparison
    clashes = [
        (value, events.whole.pins[found] if isinstance(found, Potential) else found, place)
        for place, ((_, value), found) in enumerate(
            zip(events.pairs, events.whole.found, strict=True)
        )
    ]
    if any(_are_distinct(value, other) for value, other, _ in clashes):
        return [("consistency", S.Zero)]
    overruled = [p for value, other, p in clashes if value != other and p in kept]
    if overruled and isinstance(term, Probability):
        # An outcome gives a condition's copy another value, so the two sides need their own events.
        whole, given = (Probability.of_events(tuple(p)) for p in (events.pairs, term.parts[1]))
        return [("conditioning", whole / given)]
    for found, (_, value) in zip(events.whole.found, events.pairs[: events.count], strict=False):
        factors.pop((found, value), None)  # The conditions already say as much.
    if len(kept) == len(events.pairs):
        return []
    return [("consistency", Mul(*factors.values()) * events.rebuilt(events.pairs, kept))]


def _in_one_world(events: Events) -> Rewrites:
    nodes = [(node_of(variable), value) for variable, value in events.pairs]
    settings = {pair for copy in events.whole.found for pair in copy.settings()}
    actions = {node: value for node, value in settings if node not in dict(nodes)}
    if len(dict(nodes)) < len(nodes) or len(settings - set(nodes)) > len(actions):
        return []
    plain = [(Potential(node, actions), value) for node, value in nodes]

    def agree(worlds: Worlds, pinned: int, places: slice) -> bool:
        return (
            Worlds(events.graph, plain, pinned, value_order).found[places] == worlds.found[places]
        )

    every, given = slice(None), slice(events.count)
    if not (agree(events.whole, len(plain), every) and agree(events.given, events.count, given)):
        return []
    rule = "exclusion" if agree(events.worlds(0), 0, every) else "consistency"
    return [(rule, events.rebuilt(nodes, list(range(len(nodes))), tuple(actions.items())))]


def _without_unrelated(events: Events) -> Rewrites:
    worlds, places = events.given, range(len(events.pairs))
    if not events.count:
        return []
    kept, reach = list(places[events.count :]), 0
    for place in kept:  # The list grows while it is read.
        reach |= (behind := worlds.behind(worlds.found[place])) | worlds.bits.siblings(behind)
        kept += [p for p in places if p not in kept and worlds.behind(worlds.found[p]) & reach]
    if len(kept) == len(places):
        return []
    pairs = [
        (worlds.plainest(c), value)
        for c, (_, value) in zip(worlds.found, events.pairs, strict=True)
    ]
    return [
        ("consistency", events.rebuilt(pairs, list(places))),
        ("independence", events.rebuilt(pairs, kept)),
    ]


def by_complement(graph: Graph, term: Term, node: str, states: tuple[Basic, ...]) -> Rewrites:
    """For a node with two states: P(a, X=0) is P(a) - P(a, X=1), if the term has such an event."""
    events = Events(graph, term)
    pairs, places = events.pairs, list(range(len(events.pairs)))
    own = [
        p
        for p, (variable, value) in enumerate(pairs)
        if node_of(variable) == node and value in states
    ]
    if len(own) != 1:
        return []
    (place,), rest = own, [p for p in places if p not in own]
    variable, value = pairs[place]
    flipped = [*pairs[:place], (variable, states[value == states[0]]), *pairs[place + 1 :]]
    without, opposite = events.rebuilt(pairs, rest), events.rebuilt(flipped, places)
    if place >= events.count:
        return [("complement", without - opposite)]
    given = tuple(pairs[p] for p in rest if p < events.count)
    chance, other = (Probability.of_events((own[place],), given) for own in (pairs, flipped))
    return [("complement", (without - opposite * other) / chance)]
