"""The missing edges that would best explain some failed tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING

from symid.graph import Graph
from symid.names import quote

if TYPE_CHECKING:
    from symid.estimation.falsification.result import IndependenceTest

_MOST_EDGES = 10
_MOST_PAIRS = 30


@dataclass(frozen=True, repr=False)
class MissingEdge:
    """An edge with which the graph would no longer imply some of the rejected independencies.

    Attributes
    ----------
    x, y : str
    arrows : tuple of str
        Those of ``"->"``, ``"<-"`` and ``"<->"`` that would do, between x and y. The first gives
        up the fewest of the independencies that passed. For a class of graphs, none is named.
    explains : tuple of IndependenceTest
    """

    x: str
    y: str
    arrows: tuple[str, ...]
    explains: tuple["IndependenceTest", ...]

    def __repr__(self) -> str:
        if not self.arrows:
            return f"between {quote(self.x)} and {quote(self.y)}"
        return " or ".join(f"{quote(self.x)} {arrow} {quote(self.y)}" for arrow in self.arrows)


def missing_edges(graph: Graph, tests: Sequence["IndependenceTest"]) -> Iterator[MissingEdge]:
    """Add edges one at a time, each the one whose failures hold the most evidence."""
    failed = sorted((test for test in tests if test.rejected), key=lambda test: -_evidence(test))
    passed = [test for test in tests if test.testable and not test.rejected]
    for _ in range(_MOST_EDGES):
        pairs = list(dict.fromkeys((test.x, test.y) for test in failed))[:_MOST_PAIRS]
        options = {
            (pair, arrow): (wider, _lost(wider, failed))
            for pair in pairs
            for arrow, wider in with_edge(graph, *pair)
        }
        if not options:
            return
        pair, arrow = max(options, key=lambda key: sum(map(_evidence, options[key][1])))
        explained = options[pair, arrow][1]
        alike = {a: g for (p, a), (g, lost) in options.items() if p == pair and lost == explained}
        arrows = sorted(alike, key=lambda own: len(_lost(alike[own], passed)))
        yield MissingEdge(*pair, tuple(arrows), explained)
        graph, gone = alike[arrows[0]], set(explained)
        failed = [test for test in failed if test not in gone]


def _evidence(test: "IndependenceTest") -> float:
    """Minus the log of the p-value, which far in the tail is about half the statistic."""
    return -log(test.raw_p_value) if test.raw_p_value else max(test.statistic / 2, 745)


def with_edge(graph: Graph, x: str, y: str) -> Iterator[tuple[str, Graph]]:
    """Each arrow that can join the nodes without a cycle, and the graph with it."""
    for arrow, (cause, effect) in (("->", (x, y)), ("<-", (y, x))):
        if effect not in graph.ancestors(cause):
            yield arrow, graph.replace(directed=[*graph.directed, (cause, effect)])
    yield "<->", graph.replace(bidirected=[*graph.bidirected, (x, y)])


def _lost(graph: Graph, tests: Sequence["IndependenceTest"]) -> tuple["IndependenceTest", ...]:
    return tuple(test for test in tests if not graph.d_separated(test.x, test.y, test.given))
