"""Edges with a mark at each end, and the walks along them that every class needs."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise

from symid.errors import GraphError
from symid.graph.fields import Edge, EdgeKey
from symid.names import quote, sort_names

TAIL, ARROW, CIRCLE = "tail", "arrow", "circle"

ARROWS = {
    "->": (TAIL, ARROW),
    "<->": (ARROW, ARROW),
    "--": (TAIL, TAIL),
    "@->": (CIRCLE, ARROW),
    "@-@": (CIRCLE, CIRCLE),
    "@--": (CIRCLE, TAIL),
}
"""Each kind of edge as dagitty writes it, with the marks at its left and right ends."""
ENDS = ARROWS | {"<-": (ARROW, TAIL), "<-@": (ARROW, CIRCLE), "--@": (TAIL, CIRCLE)}
ARROW_OF = {ends: arrow for arrow, ends in ENDS.items()}


class Marks(dict[str, dict[str, str]]):
    """``marks[u][v]`` is the mark at v on the edge between u and v. Both levels go by name."""

    @classmethod
    def of(cls, nodes: Iterable[str], edges: Iterable[EdgeKey]) -> "Marks":
        marks = cls({node: {} for node in sort_names(nodes)})
        for u, arrow, v in edges:
            if u == v:
                raise GraphError(f"the graph has a cycle: {quote(u)} {arrow} {quote(u)}")
            if v in marks[u] and marks.ends(u, v) != ENDS[arrow]:
                raise GraphError(
                    f"{marks.text(u, v)} and {quote(u)} {arrow} {quote(v)} join the same nodes, "
                    "and a PDAG, MAG or PAG has at most one edge for a pair"
                )
            marks.join(u, v, *ENDS[arrow])
        return cls({u: {v: own[v] for v in sort_names(own)} for u, own in marks.items()})

    def copy(self) -> "Marks":
        return Marks({node: dict(own) for node, own in self.items()})

    def join(self, u: str, v: str, at_u: str, at_v: str) -> None:
        self[v][u], self[u][v] = at_u, at_v

    def ends(self, u: str, v: str) -> tuple[str, str]:
        return self[v][u], self[u][v]

    def text(self, *path: str) -> str:
        steps = pairwise(path)
        return quote(path[0]) + "".join(
            f" {ARROW_OF[self.ends(u, v)]} {quote(v)}" for u, v in steps
        )

    def edges(self) -> Iterator[EdgeKey]:
        """Each edge once, written with one of `ARROWS`."""
        done = set()
        for u, own in self.items():
            done.add(u)
            for v, mark in own.items():
                arrow = ARROW_OF[self[v][u], mark]
                if arrow in ARROWS and not (self[v][u] == mark and v in done):
                    yield u, arrow, v

    def pairs(self, *arrows: str) -> list[Edge]:
        return [(u, v) for u, arrow, v in self.edges() if arrow in arrows]

    def neighbours(self, node: str, at_node: str, at_other: str) -> list[str]:
        return [
            v for v, mark in self[node].items() if mark == at_other and self[v][node] == at_node
        ]

    def parents(self, node: str) -> list[str]:
        return self.neighbours(node, ARROW, TAIL)

    def points(self, u: str, v: str) -> bool:
        """Whether there is an edge u -> v."""
        return self[u].get(v) == ARROW and self[v][u] == TAIL

    def unshielded_walks(
        self, starts: Iterable[Edge], allowed: Callable[[str, str], bool]
    ) -> dict[Edge, Edge | None]:
        """The steps of the walks that begin with one of `starts`, each with the step before it.

        A walk takes `allowed` steps, and never goes to a neighbour of the node that it last left.
        Nearer steps are listed first.
        """
        before: dict[Edge, Edge | None] = dict.fromkeys(starts)
        pending = deque(before)
        while pending:
            u, v = step = pending.popleft()
            for w in self[v]:
                if w != u and w not in self[u] and (v, w) not in before and allowed(v, w):
                    before[v, w] = step
                    pending.append((v, w))
        return before

    def may_point(self, u: str, v: str, undirected: bool = False) -> bool:
        """Whether the edge is u -> v in some member. In a PDAG, `undirected` edges may be."""
        return self[v][u] != ARROW and (self[u][v] != TAIL or undirected)

    def is_visible(self, u: str, v: str) -> bool:
        """Whether a node that is no neighbour of v points into u, directly or through colliders
        that are all parents of v. Then the edge u -> v of a MAG or PAG is not confounded."""
        seen, pending = {u}, [u]
        while pending:
            node = pending.pop()
            for other, mark in self[node].items():
                if self[other][node] != ARROW or other in seen or other == v:
                    continue
                if other not in self[v]:
                    return True
                if mark == ARROW and self.points(other, v):
                    seen.add(other)
                    pending.append(other)
        return False

    def possible_paths(
        self,
        sources: Collection[str],
        undirected: bool,
        avoiding: Collection[str] = (),
        backward: bool = False,
    ) -> dict[Edge, Edge | None]:
        """The steps of the paths from the sources that are directed in some member.

        If any path is, then so is an unshielded one on some of its nodes (Zhang 2008, lemma B.1;
        Perković, Kalisch and Maathuis 2017). Other paths may be directed in no member.
        """

        def allowed(u: str, v: str) -> bool:
            step = (v, u) if backward else (u, v)
            return v not in avoiding and self.may_point(*step, undirected)

        starts = [(u, v) for u in sort_names(sources) for v in self[u] if allowed(u, v)]
        return self.unshielded_walks(starts, allowed)
