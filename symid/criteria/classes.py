"""Which effects all the members of a class of graphs agree on.

A graph is *amenable* for an effect if every proper path from a treatment to an outcome that may be
causal starts with a visible edge. In a PDAG the effect is then the same in every member, and
otherwise it is not (Perković 2020). In any class, a set adjusts in every member exactly if the
graph is amenable, the set is forbidden in no member, and it adjusts in any one of them (Perković,
Textor, Kalisch and Maathuis 2018).
"""

from collections.abc import Collection

from symid.graph.partial import PartialGraph
from symid.names import quote, sort_names

Walk = tuple[str, ...]


class CausalPaths:
    """The proper paths from x to y that are causal in some member, one for each first edge.

    Attributes
    ----------
    paths : list of tuple of str
        The shortest come first.
    undecided : list of tuple of str
        Those whose first edge is not visible.
    """

    def __init__(self, graph: PartialGraph, x: Collection[str], y: Collection[str]) -> None:
        self.graph, self.marks = graph, graph.marks
        firsts = [
            (u, v)
            for u in sort_names(x)
            for v in self.marks[u]
            if v not in x and self.marks.may_point(u, v, graph.kind == "pdag")
        ]
        self.paths = sorted(filter(None, (self._path(u, v, x, y) for u, v in firsts)), key=len)
        visible = set(graph.visible_edges)
        self.undecided = [path for path in self.paths if path[:2] not in visible]

    def _path(self, u: str, v: str, x: Collection[str], y: Collection[str]) -> Walk | None:
        if v in y:
            return u, v
        # A path through a parent of u would close a cycle.
        avoided = {*x, *self.marks.parents(u)}
        before = self.marks.possible_paths([v], self.graph.kind == "pdag", avoided)
        step, backward = next((step for step in before if step[1] in y), None), []
        while step:
            backward.append(step[1])
            step = before[step]
        return (u, v, *reversed(backward)) if backward else None

    @property
    def forbidden(self) -> frozenset[str]:
        """The nodes that in some member lie on a proper causal path, or descend from one."""
        return self.graph.possible_descendants({path[1] for path in self.paths})

    @property
    def why_not_amenable(self) -> str | None:
        if not self.undecided:
            return None
        u, v, *_ = path = self.undecided[0]
        edge = self.marks.text(u, v)
        fault = "may point either way"
        if self.graph.kind != "pdag":
            fault = f"is not visible, so {quote(u)} and {quote(v)} may have a hidden common cause"
        if len(path) == 2:
            return f"the edge {edge} {fault}"
        return f"the path {self.marks.text(*path)} may be causal, but its first edge {fault}"
