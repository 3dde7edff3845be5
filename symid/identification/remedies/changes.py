"""Changes to a study, and the problem that they lead to."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

from symid.formula import Probability
from symid.formula.problem import Problem, in_population
from symid.graph.fields import Edge
from symid.identification.result import Identification
from symid.names import quote, sort_names

KINDS = OBSERVE, MEASURE, RULE_OUT, RANDOMISE = "observe", "measure", "rule out", "randomise"


class Change(NamedTuple):
    """One of the `KINDS`, with its node, the two ends of its edge, or nothing."""

    kind: str
    nodes: tuple[str, ...] = ()


Changes = frozenset[Change]


def nodes_of(changes: Collection[Change], kind: str) -> frozenset[str]:
    return frozenset(node for change in changes if change.kind == kind for node in change.nodes)


def edges_of(changes: Collection[Change]) -> list[Edge]:
    return [(own.nodes[0], own.nodes[1]) for own in sorted(changes) if own.kind == RULE_OUT]


def recordable(problem: Problem) -> frozenset[str]:
    """What a new study records. It has no gaps, so it has no indicators."""
    graph = problem.graph
    return frozenset(graph.observed).difference(graph.populations, problem.missing.values())


def changed(problem: Problem, changes: Collection[Change], causes: bool = False) -> Problem:
    """The problem after the changes. With `causes`, an edge gives way to a measured node."""
    graph, measured, edges = problem.graph, nodes_of(changes, MEASURE), edges_of(changes)
    if measured or edges:
        unused = (name for k in count() if (name := f"U{k or ''}") not in graph.nodes)
        added = dict(zip(unused, edges, strict=False)) if causes else {}
        gone = set(edges)
        graph = graph.replace(
            nodes=[*graph.nodes, *added],
            directed=[*graph.directed, *((u, end) for u, edge in added.items() for end in edge)],
            bidirected=[edge for edge in graph.bidirected if edge not in gone],
            latent=graph.latent - measured,
        )
        measured = measured.union(added)
    problem = problem.in_graph(graph)
    if measured and isinstance(problem.data, tuple):
        more = Probability(measured).parts[0]
        sources = (own.of_events((*own.parts[0], *more), *own.parts[1:]) for own in problem.data)
        problem = replace(problem, data=tuple(sources))
    if (acted := nodes_of(changes, RANDOMISE)) or Change(OBSERVE) in changes:
        study = in_population(graph, Probability(recordable(problem) - acted, (), acted))
        problem = replace(problem, data=(*problem.sources, study))
    return problem


@dataclass(frozen=True, repr=False)
class Remedy:
    """Changes that together give a formula, and of which none can be spared."""

    original: Identification
    changes: Changes

    @property
    def measure(self) -> frozenset[str]:
        """The hidden nodes to record, in every source."""
        return nodes_of(self.changes, MEASURE)

    @property
    def rule_out(self) -> tuple[Edge, ...]:
        """The bidirected edges that must be absent."""
        return tuple(edges_of(self.changes))

    @property
    def randomise(self) -> frozenset[str]:
        """The nodes to randomise together, in one further study that records all the others."""
        return nodes_of(self.changes, RANDOMISE)

    @property
    def observe(self) -> bool:
        """Whether it needs a further study that only observes."""
        return Change(OBSERVE) in self.changes

    @cached_property
    def result(self) -> Identification:
        """The result that would follow, with its own graph and sources."""
        problem, paths = changed(self.original.problem, self.changes), self.original.paths
        return Identification.of(problem, paths and paths.in_graph(problem.graph))

    @cached_property
    def if_measured(self) -> Identification:
        """The result if the hidden cause of each edge is measured instead, as U, U1 and so on."""
        if not self.rule_out:
            return self.result
        return Identification.of(changed(self.original.problem, self.changes, causes=True))

    def _phrases(self) -> Iterator[str]:
        if self.measure:
            yield f"measuring {_and(map(quote, sort_names(self.measure)))}"
        if self.rule_out:
            yield "ruling out " + _and(f"{quote(u)} <-> {quote(v)}" for u, v in self.rule_out)
        if self.randomise:
            yield f"randomising {_and(map(quote, sort_names(self.randomise)))}"
        if self.observe:
            where = "target" if self.original.graph.populations else "whole"
            yield f"recording all the variables in one sample of the {where} population"

    def __str__(self) -> str:
        return _and(self._phrases())

    def __repr__(self) -> str:
        return f"<Remedy: {self}>"


def _and(words: Iterator[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
