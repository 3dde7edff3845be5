"""Walks in an acyclic graph with directed and bidirected edges."""

from collections.abc import Callable, Iterable, Mapping
from graphlib import TopologicalSorter
from typing import Any

from symid.calculus.core.syntax import Expression, Nodes, Rejected, Separation

Edges = Iterable[tuple[Any, Any]]


def closure(start: Iterable[Any], neighbours: Callable[[Any], Iterable[Any]]) -> Nodes:
    """All that can be reached from `start`, which is included."""
    seen = set(start)
    pending = list(seen)
    while pending:
        new = set(neighbours(pending.pop())) - seen
        seen |= new
        pending += new
    return frozenset(seen)


class Diagram:
    """A causal diagram. A bidirected edge is a hidden cause of its two ends.

    `states` lists the constants that are all the states of a node, where those are known.
    `indicators` gives, for a node that can be missing, the node that is 1 where it is recorded.
    """

    def __init__(
        self,
        nodes: Iterable[Any],
        directed: Edges,
        bidirected: Edges,
        hidden: Iterable[Any] = (),
        states: Mapping[str, tuple[Expression, ...]] | None = None,
        indicators: Mapping[str, str] | None = None,
    ) -> None:
        self.hidden, self.states = frozenset(hidden), states or {}
        self.indicators = indicators or {}
        self.parents: dict[Any, set[Any]] = {node: set() for node in nodes}
        self.children: dict[Any, set[Any]] = {node: set() for node in self.parents}
        self.siblings: dict[Any, set[Any]] = {node: set() for node in self.parents}
        for cause, effect in directed:
            self.parents[effect].add(cause)
            self.children[cause].add(effect)
        for first, second in bidirected:
            self.siblings[first].add(second)
            self.siblings[second].add(first)
        order = TopologicalSorter(self.parents).static_order()
        self.rank = {node: place for place, node in enumerate(order)}

    def require(self, nodes: Iterable[Any]) -> None:
        if unknown := [node for node in nodes if node not in self.parents]:
            raise Rejected(f"there is no node {min(unknown, key=str)!r}")

    def ancestors(self, nodes: Iterable[Any], cut_incoming: Nodes = frozenset()) -> Nodes:
        return closure(nodes, lambda node: () if node in cut_incoming else self.parents[node])

    def related(self, nodes: Iterable[Any], others: Iterable[Any]) -> Nodes:
        """Those of the others that a chain of shared ancestors links with the nodes."""
        area = self.ancestors(others := frozenset(others))
        return closure(nodes, lambda n: (self.parents[n] | self.children[n]) & area) & others

    def ancestors_within(self, nodes: Nodes, within: Nodes) -> Nodes:
        """The ancestors by paths whose observed nodes are all `within`, hidden ones left out."""
        area = within | self.hidden
        return closure(nodes, lambda node: self.parents[node] & area) - self.hidden

    def district(self, nodes: Nodes, within: Nodes) -> Nodes:
        """The observed nodes that hidden common causes link with these, inside `within`."""
        area = closure(within, lambda node: self.parents[node] & self.hidden)

        def linked(node: Any) -> set[Any]:
            below = self.children[node] if node in self.hidden else set()
            return (self.siblings[node] | self.parents[node] & self.hidden | below) & area

        return closure(nodes, linked) - self.hidden

    def separated(self, statement: Separation) -> bool:
        """d-separation: no walk from x to y has all its colliders given, and nothing else."""
        x, y, given, cut_incoming, cut_outgoing = statement
        # The nodes that an open walk reaches by a tail, and by an arrowhead.
        reached = {False: set(x), True: set()}
        pending = [(node, False) for node in x]
        while pending:
            node, by_head = pending.pop()
            onward: dict[bool, set[Any]] = {False: set(), True: set()}
            if by_head == (node in given) and node not in cut_incoming:
                onward = {False: self.parents[node] - cut_outgoing, True: self.siblings[node]}
            if node not in given and node not in cut_outgoing:
                onward[True] = onward[True] | self.children[node]
            onward[True] = onward[True] - cut_incoming
            for head, nodes in onward.items():
                pending += [(new, head) for new in nodes - reached[head]]
                reached[head] |= nodes
        return y.isdisjoint(reached[False] | reached[True])
