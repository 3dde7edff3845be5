"""Two systems that disagree on events across worlds: a seed, and what makes the query feel it.

A forest of copies carries the seed's parity to the events. If it ends in a condition, common causes
tie that to an outcome. Copies of one node that the events tell apart get a coin that parts them.
Paths from the settings give the treatments effects, which a contrast may need. All these are paths,
so the systems stay small on any graph.

Two paths can cancel where their copies are of the same nodes, so every choice is drawn at random,
and the caller evaluates the query.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, count, product
from typing import NamedTuple

from symid.formula.nodes import Term
from symid.formula.problem import Problem
from symid.graph import Graph
from symid.graph.fields import ordered_pair
from symid.graph.potentials import Potential
from symid.identification.counterexamples.copies import Copies, Onward
from symid.identification.counterexamples.parity import Pair
from symid.identification.counterexamples.seeds import Seed, makers
from symid.identification.counterfactual.events import Events
from symid.identification.obstructions import Hedge
from symid.models.mechanisms import cause_names
from symid.models.parity import COIN, Bit, Equation, Equations, Gated
from symid.names import sort_names

_ZERO = Equation((), Fraction(0))
_THIRD, _QUARTER = Fraction(1, 3), Fraction(1, 4)


class _Views(NamedTuple):
    """The copies of a term when all its events are known to hold, and when its conditions are."""

    whole: Copies
    given: Copies


def systems_across_worlds(
    problem: Problem, blocked: Sequence[Term], terms: Sequence[Term], room: Callable[[str], float]
) -> Iterator[tuple[Hedge | None, Pair]]:
    """Endless pairs that agree on the data, the plainest first; each with its hedge, if any.

    `blocked` are the terms to disagree on, and `terms` those of the query as it was asked.
    """
    graph, views = problem.graph, {}
    values = defaultdict(set)
    for term in dict.fromkeys([*terms, *blocked]):
        events = Events(graph, term)
        whole = Copies(graph, events.whole, events.count)
        given = Copies(graph, events.given, events.count) if events.count else whole
        views[term] = _Views(whole, given)
        for node, value in term.assignments:
            values[node].add(value)
    # A denominator can have a hedge of its own, around a district that the outcomes enlarge.
    below = {
        term: [Copies(graph, views[term].given.worlds, size, size)] if size else []
        for term, size in ((term, len(term.parts[1])) for term in blocked)
    }
    starts = [
        (views[term], copies, maker)
        for term in blocked
        for copies in dict.fromkeys([*views[term], *below[term]])
        for maker in makers(problem, copies, room)
    ]
    for attempt in count() if starts else ():
        rng, (own, copies, maker) = random.Random(attempt), starts[attempt % len(starts)]
        draft = _Draft(graph, seed := maker(rng), rng, attempt // len(starts))
        for end in draft.carry(copies, seed.signal):
            if end in copies.conditions:
                draft.tie(own.given, own.given.conditions[copies.conditions.index(end)])
        for other in views.values():
            draft.add_effects(other.whole)
            draft.add_dependence(other.given)
        draft.part([view for other in views.values() for view in dict.fromkeys(other)], copies)
        yield (
            seed.hedge,
            _Writer(draft, room, {node: len(own) for node, own in values.items()}).systems(),
        )


class _Draft:
    """The edges that both systems get. The later the `stage`, the more is left to chance."""

    def __init__(self, graph: Graph, seed: Seed, rng: random.Random, stage: int) -> None:
        self.graph, self.seed, self.rng, self.stage = graph, seed, rng, stage
        self.edges: dict[tuple[str, str], None] = {}
        self.links: dict[tuple[str, str], None] = {}
        self.gates: dict[tuple[str, str], None] = {}
        self.nodes = {copy.variable for copy in seed.signal}
        self.witness: tuple[str, ...] = ()
        """The edge into a witness along which its two copies differ."""

    def perhaps(self, stage: int, chance: float = 0.5) -> bool:
        return self.stage >= stage and self.rng.random() < chance

    def follow(self, onward: Onward, copy: Potential) -> Potential:
        self.nodes.add(copy.variable)
        while after := onward[copy]:
            self.edges[copy.variable, after.variable] = None
            copy = after
        return copy

    def carry(self, copies: Copies, signal: Iterable[Potential]) -> list[Potential]:
        """Lead each copy of the signal to an event. Returns the ends to tie to an outcome."""
        groups = [copies.outcomes, copies.conditions]
        if self.perhaps(1):
            groups = [copies.outcomes + copies.conditions]
        elif self.perhaps(1):
            groups.reverse()
        onward = copies.onward(self.rng, *groups)
        ends = [self.follow(onward, copy) for copy in signal]
        is_seen = any(end not in copies.conditions for end in ends)
        if is_seen and not self.perhaps(1):
            return []
        return ends if self.perhaps(2) else [self.rng.choice(ends)]

    def tie(self, copies: Copies, start: Potential) -> None:
        """Join a condition to an outcome, by common causes of one event and the next."""
        bits, behind = self.graph.bits, copies.worlds.behind
        others = [own for own in dict.fromkeys(copies.conditions) if own is not start]
        self.rng.shuffle(others)
        before: dict[Potential, Potential] = {}
        reached = [start]
        for event in reached:  # The list grows while it is read.
            near = behind(event) | bits.siblings(behind(event))
            if outcomes := [own for own in copies.outcomes if behind(own) & near]:
                self.share_cause(copies, self.rng.choice(outcomes), event)
                while event in before:
                    self.share_cause(copies, event, event := before[event])
                return
            found = [own for own in others if own not in before and behind(own) & near]
            before |= dict.fromkeys(found, event)
            reached += found

    def share_cause(self, copies: Copies, *events: Potential) -> None:
        one, two = (copies.onward(self.rng, [event]) for event in events)
        nearest = {copy.variable: copy for copy in reversed(two)}
        pairs = [
            (copy, nearest[node])
            for copy in one
            for node in [copy.variable, *sort_names(self.graph.siblings(copy.variable))]
            if node in nearest
        ]
        first, second = self.rng.choice(pairs) if self.perhaps(1) else pairs[0]
        if first.variable != second.variable:
            self.links[ordered_pair(first.variable, second.variable)] = None
        self.follow(one, first)
        self.follow(two, second)

    def add_effects(self, copies: Copies) -> None:
        """Lead some of the values that copies read to the events."""
        if not self.perhaps(1, 0.7):
            return
        onward = copies.onward(self.rng, copies.outcomes, copies.conditions)
        for node, readings in copies.readings.items():
            for copy, _ in self.rng.sample(readings, min(len(readings), self.rng.randint(0, 2))):
                self.edges[node, copy.variable] = None
                self.follow(onward, copy)

    def add_dependence(self, copies: Copies) -> None:
        """Let a condition bear on the outcomes, and a copy or two on the events."""
        if copies.conditions and self.perhaps(2, 0.4):
            self.tie(copies, self.rng.choice(copies.conditions))
        while copies.inputs and self.perhaps(3, 0.4):
            onward = copies.onward(self.rng, copies.outcomes + copies.conditions)
            self.follow(onward, self.rng.choice(list(onward)))

    def part(self, views: Iterable[Copies], own: Copies) -> None:
        """Let the copies of the witness, and any two of a node that events name, differ."""
        if self.seed.is_witness:
            self.witness = self.difference(own, *self.seed.signal)
        for copies in views:
            for first, second in combinations(
                dict.fromkeys(copies.conditions + copies.outcomes), 2
            ):
                if first.variable != second.variable:
                    continue
                # The witness's own coins part its copies, but in one system only.
                is_witness = self.seed.is_witness and {first, second} == set(self.seed.signal)
                if not is_witness or copies.conditions or self.perhaps(1):
                    self.gates[self.difference(copies, first, second)] = None

    def difference(self, copies: Copies, first: Potential, second: Potential) -> tuple[str, str]:
        """An edge into two copies of a node, whose tail is given reason to differ in them."""
        edges = []
        while isinstance(first, Potential) and isinstance(second, Potential):
            parent = self.rng.choice(copies.differing(first, second))
            edges.append((parent, first.variable))
            first, second = copies.inputs[first][parent], copies.inputs[second][parent]
        self.edges |= dict.fromkeys(edges[1:])
        return edges[0]


class _Writer:
    """Writes a draft as equations. A node's *ports* are its bits that may be added to."""

    def __init__(
        self, draft: _Draft, room: Callable[[str], float], values: Mapping[str, int]
    ) -> None:
        self.draft, self.seed, self.perhaps, self.rng = draft, draft.seed, draft.perhaps, draft.rng
        first, second = self.seed.pair
        self.widths = Counter(bit.variable for bit in first)
        self.added: Equations = {}
        self.ports: dict[str, list[Bit]] = {}
        self.thirds: list[Bit] = []
        """Second bits that are 0 where the first is 1, so that their node has three states."""
        self.arrows = [*draft.edges, *draft.gates]
        written = {v for _, v in self.arrows}.union(*draft.links, draft.witness[1:])
        read = {bit.variable for own in second.values() for bit in own.reads if bit not in second}
        for node in sort_names(draft.nodes.union(*self.arrows, *draft.links, draft.witness, read)):
            if node in self.seed.open:
                self.ports[node] = [Bit(node, 0)]
            elif node in draft.graph.latent or not self.widths[node]:
                self.ports[node] = [self.new_bit(node)]
            else:  # The outer part of a hedge has a bit that nothing may change.
                is_wider = node in written and room(node) > 2 and not self.perhaps(1, 0.3)
                self.ports[node] = [self.new_bit(node, room(node))] if is_wider else []
            # A node's natural value may have to differ from all those that the query names.
            wanted: float = values.get(node, 1) + self.perhaps(2, 0.7) + self.perhaps(4, 0.3)
            wanted = (
                min(wanted, room(node))
                if self.perhaps(2, 0.6) and node not in self.seed.shown
                else 0
            )
            while (size := 1 << self.widths[node]) < wanted and (
                size == 2 or 2 * size <= room(node)
            ):
                self.ports[node].append(self.new_bit(node, room(node)))
        self.fresh = list(self.added)

    def new_bit(self, name: str, room: float = math.inf) -> Bit:
        self.added[bit := Bit(name, self.widths[name])] = _ZERO
        self.widths[name] += 1
        self.thirds += [bit] if room == 3 else []
        return bit

    def main(self, node: str) -> Bit:
        """The bit that paths read."""
        if node in self.seed.shown and not self.perhaps(1, 0.3):
            return self.seed.shown[node]
        return (self.ports[node] or [Bit(node, 0)])[0]

    def any_bit(self, node: str) -> Bit:
        return self.rng.choice([self.main(node), *self.ports[node][1:]])

    def add(self, bits: Iterable[Bit], term: Gated) -> None:
        for bit in bits:
            self.added[bit] = _plus(self.added.get(bit, _ZERO), term)

    def beside(self, parent: str, node: str) -> tuple[tuple[Bit, int], ...]:
        """Sometimes a gate by another parent, so that the two interact."""
        others = [u for u, v in self.arrows if v == node and u != parent]
        if others and self.perhaps(2, 0.3):
            return ((self.any_bit(self.rng.choice(others)), self.rng.randrange(2)),)
        return ()

    def systems(self) -> Pair:
        draft, ports, added = self.draft, self.ports, self.added
        for u, v in draft.edges:
            self.add(ports[v][:1], Gated(self.beside(u, v), (self.main(u),), Fraction(0)))
            if len(ports[u]) > 1 or len(ports[v]) > 1:
                self.add(ports[v][-1:], Gated(((self.any_bit(u), 1),), (), _QUARTER))
        for link in draft.links:
            coin = self.new_bit(cause_names(draft.graph)[link])
            added[coin] = Equation((), _THIRD if self.perhaps(1) else COIN)
            self.add(
                (bit for end in link for bit in ports[end][:1]), Gated((), (coin,), Fraction(0))
            )
        for u, v in draft.gates:
            for gate in [self.main(u), *ports[u][1:]]:
                self.add(
                    ports[v],
                    Gated(((gate, self.rng.randrange(2)), *self.beside(u, v)), (), _QUARTER),
                )
        # The flips add up to a quarter at most, so the gap stays wide however long the paths.
        noise = Fraction(1, max(10, 4 * len(self.fresh)))
        for bit in self.fresh:
            source = _THIRD if self.perhaps(1, 0.7) else COIN
            added[bit] = _plus(added[bit], Gated((), (), noise if added[bit].reads else source))
        first, second = (
            own | {bit: _plus(own.get(bit, _ZERO), *extra.terms) for bit, extra in added.items()}
            for own in self.seed.pair
        )
        if draft.witness:
            parent, node = draft.witness
            bit, gate, also = self.any_bit(node), self.any_bit(parent), self.beside(parent, node)
            flip = _QUARTER if self.perhaps(1, 0.7) else COIN
            base = Equation(
                added[bit].inputs, noise if draft.stage else Fraction(0), added[bit].gated
            )
            first[bit] = _plus(base, *(Gated(((gate, own), *also), (), flip) for own in (0, 1)))
            second[bit] = _plus(base, Gated(also, (), flip))
        for system, bit in product((first, second), self.thirds):
            shut, terms = (Bit(bit.variable, 0), 0), system[bit].terms
            system[bit] = _plus(_ZERO, *(Gated((shut, *t.gate), t.inputs, t.flip) for t in terms))
        return first, second


def _plus(equation: Equation, *terms: Gated) -> Equation:
    inputs, flip, gated = equation
    for term in terms:
        if term.gate and (term.inputs or term.flip):
            gated += (term,)
        else:
            inputs = tuple(sorted(set(inputs) ^ set(term.inputs)))
            flip += term.flip - 2 * flip * term.flip
    return Equation(inputs, flip, gated)
