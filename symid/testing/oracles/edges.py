"""Walks on plain lists of edges, from which the graph oracles are built."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

from symid.arguments import instance_of, one_of
from symid.graph import Graph
from symid.names import Names, sort_names
from symid.testing.oracles.arguments import check_steps, items, node_sets, pairs_of

Edges = Collection[tuple[str, str]]
Path = tuple[list[str], list[str]]
"""The nodes of a path, and the arrows between them: "->", "<-" or "<->"."""


def edges_of(
    graph: Graph, cut_incoming: Names = (), cut_outgoing: Names = (), within: Names | None = None
) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The directed and the bidirected edges that surgery leaves.

    Examples
    --------
    >>> edges_of(Graph("X -> Y; X <-> Y"), cut_incoming="X")
    ([('X', 'Y')], [])
    """
    heads, tails = node_sets(graph, cut_incoming, cut_outgoing)
    (kept,) = node_sets(graph, graph.nodes if within is None else within)
    directed = [
        (u, v) for u, v in inside(graph.directed, kept) if u not in tails and v not in heads
    ]
    return directed, [edge for edge in inside(graph.bidirected, kept) if heads.isdisjoint(edge)]


def inside(pairs: Edges, nodes: Collection[str]) -> list[tuple[str, str]]:
    """The edges with both ends among the nodes."""
    return [(u, v) for u, v in pairs if u in nodes and v in nodes]


def both_ways(pairs: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Each pair and its reverse."""
    return [pair for u, v in pairs for pair in ((u, v), (v, u))]


def closure(start: Iterable[Any], pairs: Collection[tuple[Any, Any]]) -> set[Any]:
    """The start, and all that it reaches along the pairs: with directed edges, its descendants.

    Examples
    --------
    >>> sorted(closure("B", [("A", "B"), ("B", "C")]))
    ['B', 'C']
    """
    reached, pairs = set(items("the start", start)), pairs_of("the edges", pairs)
    while fresh := {v for u, v in pairs if u in reached} - reached:
        reached |= fresh
    return reached


def ancestors(nodes: Iterable[Any], directed: Collection[tuple[Any, Any]]) -> set[Any]:
    """The nodes and all their causes.

    Examples
    --------
    >>> sorted(ancestors("B", [("A", "B"), ("B", "C")]))
    ['A', 'B']
    """
    return closure(nodes, [(v, u) for u, v in pairs_of("directed", directed)])


def subsets(nodes: Iterable[str]) -> list[frozenset[str]]:
    """Every subset of up to 16 nodes, smallest first.

    Examples
    --------
    >>> [sorted(subset) for subset in subsets(["B", "A"])]
    [[], ['A'], ['B'], ['A', 'B']]
    """
    names = sort_names(instance_of("a node", node, str, "text") for node in items("nodes", nodes))
    check_steps(len(names), "nodes when it lists subsets", 16)
    return [frozenset(s) for size in range(len(names) + 1) for s in combinations(names, size)]


def paths(directed: Edges, bidirected: Edges, start: str, ends: Names) -> Iterator[Path]:
    """Every path from the start to one of the ends, as (nodes, arrows).

    Examples
    --------
    >>> list(paths([("B", "A")], [("B", "C")], "A", "C"))
    [(['A', 'B', 'C'], ['<-', '<->'])]
    """
    directed, bidirected = pairs_of("directed", directed), pairs_of("bidirected", bidirected)
    items("the start", [start])
    steps = [(u, "->", v) for u, v in directed] + [(v, "<-", u) for u, v in directed]
    return follow(steps + [(u, "<->", v) for u, v in both_ways(bidirected)], start, ends)


def follow(steps: Iterable[tuple[str, str, str]], start: str, ends: Names) -> Iterator[Path]:
    """Every way to an end, by (node, arrow, node) steps, that meets no node twice."""
    goals, leaving = set(items("ends", ends)), defaultdict(list)
    for u, arrow, v in steps:
        leaving[u].append((arrow, v))
    pending: list[Path] = [([start], [])]
    tried = 0
    while pending:
        check_steps(tried := tried + 1, "partial paths", 200_000)
        nodes, arrows = pending.pop()
        if nodes[-1] in goals:
            yield nodes, arrows
        pending += [([*nodes, v], [*arrows, a]) for a, v in leaving[nodes[-1]] if v not in nodes]


def is_open(nodes: Sequence[str], arrows: Sequence[str], given: Names, directed: Edges) -> bool:
    """Whether each collider on a path has a given descendant, and no other inner node is given.

    Examples
    --------
    >>> is_open(["A", "C", "B"], ["->", "<-"], "D", [("A", "C"), ("B", "C"), ("C", "D")])
    True
    """
    seen, nodes = set(items("given", given)), items("nodes", nodes)
    arrows = [one_of("an arrow", arrow, ("->", "<-", "<->")) for arrow in items("arrows", arrows)]
    for node, before, after in zip(nodes[1:], arrows, arrows[1:], strict=False):
        if before.endswith(">") and after.startswith("<"):
            if not closure([node], directed) & seen:
                return False
        elif node in seen:
            return False
    return True
