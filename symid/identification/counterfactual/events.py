"""What can be said of a counterfactual term before any of it is identified.

Events that repeat or contradict each other go; a term that needs one world becomes an
interventional one; and conditions that share no cause with the outcomes are dropped.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

from sympy import Add, Basic, Dummy, Expr, Mul, S
from sympy.core.symbol import Str

from symid.errors import QueryError
from symid.formula.nodes import Expectation, Probability, Summation, Term
from symid.formula.nodes.base import Pairs, is_constant
from symid.graph import Graph
from symid.graph.potentials import Potential, node_of
from symid.graph.worlds import Worlds
from symid.identification.counterfactual.states import (
    MEAN,
    are_distinct,
    is_comparable,
    meaning,
    spelled_alike,
    value_order,
)
from symid.names import sort_names

Rewrites = list[tuple[str, Expr]]
"""Rules, each with what the term has become after it."""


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
        outcomes, conditions, actions = spelled_alike(term).parts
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

    def law(self, pairs: Sequence[Any]) -> str:
        """The rule by which these events say the same as the term's."""
        return law_between(self.graph, self.pairs, pairs)

    def clashes(self, worlds: Worlds) -> Iterator[tuple[int, Basic, Basic]]:
        """The place of each event whose variable has another value, with both values in order."""
        pinned = self.pairs if worlds is self.whole else self.pairs[: self.count]
        for place, (_, value) in enumerate(pinned):
            if (other := worlds.value(worlds.found[place])) != value:
                yield place, min(value, other, key=value_order), max(other, value, key=value_order)

    def equal(self) -> list[tuple[Basic, Basic]]:
        """Pairs of values that may be equal, and must be if the events are to be possible."""
        clashes = [*self.clashes(self.given), *self.clashes(self.whole)]
        return [(a, b) for _, a, b in clashes if b != MEAN and not are_distinct(a, b)]

    def rebuilt(self, pairs: list[Any], kept: list[int], actions: Pairs = ()) -> Expr:
        """A term of the same kind, of those `pairs` whose places are `kept`."""
        outcomes = tuple(pairs[place] for place in kept if place >= self.count)
        conditions = tuple(pairs[place] for place in kept if place < self.count)
        if isinstance(self.term, Expectation):
            outcomes = ((outcomes[0][0], Str(self.term.variable)),)
        return type(self.term).of_events(outcomes, conditions, actions) if outcomes else S.One


def law_between(graph: Graph, *sides: Sequence[Any]) -> str:
    """Exclusion if two lists of events have the same copies whatever holds; else consistency."""
    first, second = (
        {(copy, value) for copy, (_, value) in zip(Worlds(graph, own).found, own, strict=True)}
        for own in sides
    )
    return "exclusion" if first == second else "consistency"


def simplified(graph: Graph, term: Term) -> Rewrites:
    """The next steps that make a term simpler, if there are any."""
    if term.is_comparison:
        (_, asked), (_, given) = term.parts[0] + term.parts[1]
        is_known = meaning(asked) == meaning(given) or are_distinct(asked, given)
        if isinstance(term, Expectation):
            return [("sum out", given)] if given.is_Rational or given.is_Float else []
        if not is_known:
            return []
    events = Events(graph, term)
    return _without_repeats(events) or _in_one_world(events) or _without_unrelated(events)


def _without_repeats(events: Events) -> Rewrites:
    """Drop each event whose variable another event, or its own settings, already give a value."""
    term, count, whole = events.term, events.count, events.whole
    given, clashes = (list(events.clashes(worlds)) for worlds in (events.given, whole))
    if count and any(are_distinct(*values) for _, *values in given):
        raise QueryError(f"{term} is undefined: its conditions contradict each other")
    if any(are_distinct(*values) for _, *values in clashes):
        return [("consistency", S.Zero)]
    for place, first, second in [*given, *clashes]:
        node = node_of(events.pairs[place][0])
        if not is_comparable(node, first, second):
            raise QueryError(
                f"{term} gives one variable two values that cannot be compared",
                "use a state or a symbol for one of them",
            )
        if second == MEAN:
            return [("consistency", Expectation.of_events(((node, Str(node)),), ((node, first),)))]
    kept: list[int] = []
    holders: set[Potential] = set()
    for place, (_, value) in enumerate(events.pairs):
        worlds = events.given if place < count else whole
        found = worlds.found[place]
        if place == count:
            holders = {whole.found[own] for own in kept}
        if isinstance(found, Potential) and value == worlds.value(found) and found not in holders:
            holders.add(found)
            kept.append(place)
    if any(place in kept for place, *_ in clashes):
        # An outcome gives a condition's copy another value, so the two sides need their own events.
        above, below = (Probability.of_events(tuple(events.pairs[:end])) for end in (None, count))
        return [("conditioning", above / below)]
    if len(kept) == len(events.pairs):
        return []
    chance = _comparisons(events, whole) / (_comparisons(events, events.given) if count else 1)
    return [("consistency", chance * events.rebuilt(events.pairs, kept))]


def _comparisons(events: Events, worlds: Worlds) -> Expr:
    """1 where the events agree on the value of each copy, and else 0."""
    factors = {}
    for place, first, second in events.clashes(worlds):
        (variable, value), found = events.pairs[place], worlds.found[place]
        node, about = node_of(variable), found if isinstance(found, Potential) else variable
        factors[about, value] = Probability.of_events(((node, second),), ((node, first),))
    return Mul(*factors.values())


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
    rule = events.law(plain)
    return [(rule, events.rebuilt(nodes, list(range(len(nodes))), tuple(actions.items())))]


def _without_unrelated(events: Events) -> Rewrites:
    """Drop the conditions that share no cause with an outcome, once all the events are known."""
    worlds, places = events.whole, range(len(events.pairs))
    if not events.count:
        return []
    copies = events.given.found[: events.count] + worlds.found[events.count :]
    kept, reach = list(places[events.count :]), 0
    for place in kept:  # The list grows while it is read.
        reach |= (behind := worlds.behind(copies[place])) | worlds.bits.siblings(behind)
        kept += [p for p in places if p not in kept and worlds.behind(copies[p]) & reach]
    if len(kept) == len(places):
        return []
    pairs = [(worlds.plainest(copies[place]), events.pairs[place][1]) for place in places]
    return [
        (events.law(pairs), events.rebuilt(pairs, list(places))),
        ("independence", events.rebuilt(pairs, kept)),
    ]


def as_copies(graph: Graph, term: Term) -> Rewrites:
    """Write each variable in its one plainest way, so that terms which are equal look alike."""
    events = Events(graph, term)
    copies = events.given.found[: events.count] + events.whole.found[events.count :]
    pairs = [
        (events.whole.plainest(copy), value)
        for copy, (_, value) in zip(copies, events.pairs, strict=True)
    ]
    return [(events.law(pairs), events.rebuilt(pairs, list(range(len(pairs)))))]


def by_cases(
    graph: Graph, term: Term, states: Mapping[str, tuple[Basic, ...]]
) -> Iterator[Rewrites]:
    """For nodes with two states: P(a) is P(a, X=0) + P(a, X=1), for each free copy that a reads."""
    events = Events(graph, term)
    whole, pairs = events.whole, events.pairs
    if isinstance(term, Expectation):
        state = Dummy()
        chance = Probability.of_events(((pairs[-1][0], state),), tuple(pairs[:-1]))
        yield [("marginalise", Summation(state * chance, {term.variable: state}))]
        return
    ends = [copy for copy in whole.found if isinstance(copy, Potential)]
    behind = graph.named(reduce(or_, map(whole.behind, ends)))
    actual = [Potential(node) for node, _ in term.settings if node in states and node in behind]
    sources = (
        own.do.get(parent, Potential(parent))
        for own in dict.fromkeys(inner for end in ends for inner in end.nested())
        for parent in sort_names(graph.parents(own.variable).intersection(states))
    )
    for copy in dict.fromkeys(own for own in [*actual, *sources] if isinstance(own, Potential)):
        if copy in whole.pins and is_constant(whole.pins[copy]):
            continue
        cases = ([*pairs, (whole.plainest(copy), state)] for state in states[copy.variable])
        yield [("complement", Add(*[events.rebuilt(own, [*range(len(own))]) for own in cases]))]


def by_complement(graph: Graph, term: Term, node: str, states: tuple[Basic, ...]) -> Rewrites:
    """For a node with two states: P(a, X=0) is P(a) - P(a, X=1), if just one event has X=0."""
    events, (first, second) = Events(graph, term), states
    opposites = {meaning(first): second, meaning(second): first}
    pairs = events.pairs
    groups = ([p for p in pairs if (node_of(p[0]), meaning(p[1])) == (node, s)] for s in opposites)
    if not (event := next((own[0] for own in groups if len(own) == 1), None)):
        return []
    opposite, place = (event[0], opposites[meaning(event[1])]), pairs.index(event)
    rest = [p for p in range(len(pairs)) if p != place]
    without, given = events.rebuilt(pairs, rest), tuple(pairs[p] for p in rest if p < events.count)
    if isinstance(term, Probability):
        other = events.rebuilt([*pairs, opposite], [*rest, len(pairs)])
    else:
        mean = events.rebuilt(
            [opposite if pair == event else pair for pair in pairs], [place, *rest]
        )
        other = mean * Probability.of_events((opposite,), given)
    chance = Probability.of_events((event,), given) if place < events.count else S.One
    return [("complement", (without - other) / chance)]
