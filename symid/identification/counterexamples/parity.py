"""Two systems of parity equations that agree on what is observed and disagree on an effect.

Take a hedge F around S. Each edge of a tree of hidden causes that spans S, and then F, is a fair
coin. Each node of F is the parity of its coins and of the nodes of F minus S that chose it as
their one child. In the second system, S ignores all that lies outside it. In both, every coin and
every node outside S enters the total twice, so all that can be seen is that the nodes of S have
even parity. An action on F breaks that balance in the first system alone.

A forest that avoids the treatments carries the parity of S to the outcomes. Where it crosses F
minus S, a node needs a second bit. A little noise on the way makes every observation possible.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from symid._kernel import BitGraph
from symid.graph import Graph
from symid.graph.fields import ordered_pair
from symid.identification.interventional.algorithm import districts
from symid.identification.interventional.tree import singletons
from symid.identification.obstructions import Hedge
from symid.models.mechanisms import cause_names
from symid.models.parity import COIN, Bit, Equation, Equations

Pair = tuple[Equations, Equations]


class _Route(NamedTuple):
    """The edges that carry parity to the outcomes, and the hidden causes that join in."""

    edges: list[tuple[int, int]]
    causes: list[tuple[int, int]]


def parity_systems(graph: Graph, hedge: Hedge, asked: int) -> Iterator[Pair]:
    """Pairs of systems with one observed distribution; the hedge's effect differs within each.

    `asked` holds those of the hedge's outcomes that are not conditions of the query.
    """
    plan = _Plan(graph, hedge, asked)
    for route in plan.routes():
        # With a treatment in the parity, a contrast between its states differs as well.
        variants = [plan.with_treatment(route, node) for node in plan.treatments()] + [route]
        for variant in sorted(variants, key=lambda v: (plan.carriers(v) & plan.rest).bit_count()):
            yield Wiring(graph).systems(plan, variant)


def bare_hedge(graph: Graph, hedge: Hedge) -> tuple[Pair, list[str]]:
    """The two systems of a hedge with nothing to carry its parity, and the nodes of S."""
    plan = _Plan(graph, hedge, 0)
    return Wiring(graph).systems(plan, _Route([], [])), graph.bits.names(plan.inner)


def with_signal(graph: Graph, pair: Pair, sources: int, outcome: int, avoided: int) -> Pair:
    """Give an outcome one more bit: the parity of the sources that reach it past no `avoided` node.

    The first system of a pair has no effects at all, which leaves some queries undefined, and is
    too even to tell others apart. The new bits are the same function of what is observed in both
    systems, so the two still agree on that.
    """
    bits = graph.bits
    links = links_to(bits.parents, outcome, bits.everything & ~avoided)
    area = sum(links) | outcome
    starts = {node: bits.children(node) & area for node in singletons(sources)}
    starts = {node: children & -children for node, children in starts.items() if children}
    edges = follow(links, sum(set(starts.values())))
    widths = Counter(bit.variable for bit in pair[0])
    names = {node: bits.order[node.bit_length() - 1] for node in (*starts, *edges, outcome)}
    signal = {
        node: Bit(name, 0 if node in starts else widths[name]) for node, name in names.items()
    }
    inputs: dict[int, list[Bit]] = {node: [] for node in (*edges, outcome)}
    for node, child in (starts | edges).items():
        inputs[child].append(signal[node])
    flip = Fraction(1, max(5, 4 * len(inputs)))
    added = {signal[node]: Equation((), COIN) for node in starts if signal[node] not in pair[0]}
    added |= {signal[node]: Equation(tuple(sorted(inputs[node])), flip) for node in inputs}
    return pair[0] | added, pair[1] | added


def links_to(step: Callable[[int], int], roots: int, *areas: int) -> dict[int, int]:
    """Link each node that steps reach to the one that reached it; use up each area in turn."""
    links, reached = {}, roots
    for area in areas:
        frontier = reached
        while frontier:
            before = reached
            for node in singletons(frontier):
                found = step(node) & area & ~reached
                links.update(dict.fromkeys(singletons(found), node))
                reached |= found
            frontier = reached ^ before
    return links


def follow(links: dict[int, int], starts: int) -> dict[int, int]:
    """The links on the way from some nodes to the roots."""
    used: dict[int, int] = {}
    for node in singletons(starts):
        while node in links and node not in used:
            used[node] = links[node]
            node = links[node]
    return used


def _minimal_hedge(graph: BitGraph, forest: int, inner: int, do: int) -> tuple[int, int]:
    """Drop nodes while a hedge remains, since each costs a factor of two in some table."""
    for node in singletons(forest):
        for smaller in districts(graph, inner & ~node) if node & forest else ():
            outer, last = forest ^ node, 0
            while outer != last and outer & do:
                outer, last = graph.district(smaller, graph.ancestors(smaller, outer)), outer
            if outer & do:
                forest, inner = outer, smaller
                break
    return forest, inner


class _Plan:
    """The choice of edges, in the latent projection."""

    def __init__(self, graph: Graph, hedge: Hedge, asked: int) -> None:
        mask = graph.bits.mask
        self.do, self.outcomes, self.asked = mask(hedge.treatments), mask(hedge.outcomes), asked
        self.bits = bits = graph.bits.project(
            graph.hidden_mask, graph.bits.ancestors(self.outcomes)
        )
        self.forest, self.inner = _minimal_hedge(
            bits, mask(hedge.forest), mask(hedge.subforest), self.do
        )
        self.rest = self.forest ^ self.inner
        self.tree = links_to(bits.siblings, self.inner & -self.inner, self.inner, self.forest)
        self.inward = links_to(bits.parents, self.inner, self.forest)
        free = bits.everything & ~self.do & ~self.outcomes
        self.onward = links_to(bits.parents, self.outcomes, free & ~self.rest, free)
        self.onward |= links_to(bits.parents, asked, free & ~self.rest, free)

    def treatments(self) -> list[int]:
        """The treatments that affect an outcome, those of the hedge first."""
        active = self.do & self.bits.parents(sum(self.onward) | self.outcomes)
        return [*singletons(active & self.forest), *singletons(active & ~self.forest)]

    def carriers(self, route: _Route) -> int:
        ends = {node for edge in route.edges + route.causes for node in edge}
        return sum(ends) & ~self.do & ~self.inner

    def with_treatment(self, route: _Route, treatment: int) -> _Route:
        taken = self.carriers(route) | self.inner
        children = self.bits.children(treatment) & (sum(self.onward) | self.outcomes)
        near = children & taken or children & ~self.rest or children
        child = near & -near
        extra = follow({u: v for u, v in self.onward.items() if not u & taken}, child)
        return _Route([*route.edges, (treatment, child), *extra.items()], route.causes)

    def routes(self) -> Iterator[_Route]:
        direct = follow(self.onward, self.inner)
        reached = self.inner | sum(set(direct.values()))
        if reached & self.asked:
            yield _Route(list(direct.items()), [])
        # A condition stays one only if an open path leads into it from an outcome.
        conditions = self.outcomes & ~self.asked
        for end in singletons(reached & conditions):
            given = conditions ^ end | self.do
            for start in singletons(self.asked):
                if path := self.bits.open_path(start, end, given, None, self.do, end):
                    yield self._joined([1 << node for node in path[0]], path[1], reached)

    def _joined(self, nodes: list[int], arrows: list[str], reached: int) -> _Route:
        """Add an open path, as far as it is new: its sources are coins, its colliders parities."""
        edges, causes, heads = [], [], 0
        for (u, v), arrow in zip(pairwise(nodes), arrows, strict=True):
            if u & reached:
                break
            if arrow == "<->":
                causes.append((u, v))
                heads |= u | v
            else:
                edges.append((u, v) if arrow == "->" else (v, u))
                heads |= edges[-1][1]
        tails = {u for u, _ in edges}
        links = {u: v for u, v in self.onward.items() if u not in tails}
        return _Route([*edges, *follow(links, self.inner | heads).items()], causes)


class Wiring:
    """Writes a plan as equations of the graph itself, in which hidden nodes relay bits."""

    def __init__(self, graph: Graph) -> None:
        self.bits, self.hidden = graph.bits, graph.hidden_mask
        self.causes = cause_names(graph)
        self.inputs: dict[Bit, set[Bit]] = {}
        self.flips: dict[Bit, Fraction] = {}
        self.widths: dict[str, int] = {}
        self.relays: dict[tuple[int, Bit], Bit] = {}
        self.upstream: dict[int, dict[int, int]] = {}

    def systems(self, plan: _Plan, route: _Route) -> Pair:
        carriers = plan.carriers(route)
        carry = {node: self.new_bit(self.name(node)) for node in singletons(carriers)}
        main = {node: self.new_bit(self.name(node)) for node in singletons(plan.forest)}
        for node in {u for u, _ in route.edges if u & plan.do & ~plan.forest}:
            main[node] = self.new_bit(self.name(node), COIN)
        channel = main | carry
        for u, v in route.edges:
            self.inputs[channel[v]] ^= {self.deliver(channel[u], u, v)}
        for u, v in route.causes:
            for node, bit in self.confound(u, v):
                self.inputs[channel[node]] ^= {bit}

        noisy = [bit for bit in carry.values() if self.inputs[bit]]
        self.flips |= {bit: COIN for bit in carry.values() if not self.inputs[bit]}
        noisy.append(main[1 << plan.inner.bit_length() - 1])
        # The flips add up to a quarter at most, so the gap stays wide however long the route.
        self.flips |= dict.fromkeys(noisy, Fraction(1, max(10, 4 * len(noisy))))

        ignored: dict[Bit, set[Bit]] = {main[node]: set() for node in singletons(plan.inner)}
        feeds = [(v, self.deliver(main[u], u, v), True) for u, v in plan.inward.items()]
        for u, v in plan.tree.items():
            feeds += [(node, bit, bool(u & plan.rest)) for node, bit in self.confound(u, v)]
        for node, bit, outside in feeds:
            self.inputs[main[node]] ^= {bit}
            if outside and node & plan.inner:
                ignored[main[node]] ^= {bit}
        return self.equations({}), self.equations(ignored)

    def equations(self, ignored: dict[Bit, set[Bit]]) -> Equations:
        return {
            bit: Equation(
                tuple(sorted(inputs ^ ignored.get(bit, set()))), self.flips.get(bit, Fraction(0))
            )
            for bit, inputs in self.inputs.items()
        }

    def name(self, node: int) -> str:
        return self.bits.order[node.bit_length() - 1]

    def new_bit(self, variable: str, flip: Fraction = Fraction(0)) -> Bit:
        bit = Bit(variable, self.widths.get(variable, 0))
        self.widths[variable] = bit.place + 1
        self.inputs[bit], self.flips[bit] = set(), flip
        return bit

    def paths_into(self, target: int) -> dict[int, int]:
        """The next node on a shortest path to the target whose inner nodes are all hidden."""

        def step(node: int) -> int:
            return self.bits.parents(node) if node & (self.hidden | target) else 0

        if target not in self.upstream:
            self.upstream[target] = links_to(step, target, self.bits.everything)
        return self.upstream[target]

    def deliver(self, source: Bit, start: int, target: int) -> Bit:
        """A copy of a bit of the node `start`, in a parent of the target."""
        return self.relay(source, self.paths_into(target)[start], target)

    def relay(self, source: Bit, node: int, target: int) -> Bit:
        """The same for a bit that `node` can read."""
        bit = source
        while node != target:
            if (node, source) not in self.relays:
                self.relays[node, source] = copy = self.new_bit(self.name(node))
                self.inputs[copy].add(bit)
            bit, node = self.relays[node, source], self.paths_into(target)[node]
        return bit

    def confound(self, u: int, v: int) -> list[tuple[int, Bit]]:
        """Toss a hidden coin; return each of the two nodes with the copy that it can read."""
        left, right = (
            [end, *(node for node in self.paths_into(end) if node & self.hidden)] for end in (u, v)
        )
        far = sum(right)
        for a in left:
            if joined := self.bits.siblings(a) & far:
                b = next(node for node in right if node & joined)
                coin = self.new_bit(self.causes[ordered_pair(self.name(a), self.name(b))], COIN)
                return [(u, self.relay(coin, a, u)), (v, self.relay(coin, b, v))]
            if a & far:
                coin = self.new_bit(self.name(a), COIN)
                return [(end, self.deliver(coin, a, end)) for end in (u, v)]
        raise AssertionError("an edge of the projection has no path behind it")
