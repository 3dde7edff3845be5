"""Chooses the nodes whose response functions are modelled, their instruments, and the strata."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symid.calculus.core.bounds import Split
from symid.formula.nodes.base import is_constant
from symid.formula.problem import Problem
from symid.graph.potentials import Potential
from symid.identification.interventional.tree import singletons


class Mentions(NamedTuple):
    """The nodes that a question sets; asks about under settings; asks about; and is given."""

    acted: int
    changed: int
    plain: int
    given: int

    @classmethod
    def of(
        cls, problem: Problem, asked: Iterable[Potential], given: Iterable[Potential]
    ) -> "Mentions":
        mask, asked, given = problem.graph.bits.mask, list(asked), list(given)
        rows = [own for variable in asked + given for own in variable.nested()]
        return cls(
            mask({node for own in rows for node in own.do}),
            mask({own.variable for own in rows if own.do}),
            mask({own.variable for own in asked if not own.do}),
            mask({own.variable for own in given if not own.do}),
        )

    @property
    def every(self) -> int:
        return self.acted | self.changed | self.plain | self.given


def splits(problem: Problem, named: Mentions) -> Iterator[tuple[Split, bool]]:
    """Ever coarser splits, each with whether it keeps all that the graph says.

    The first has every measured ancestor. The next leave out mediators and spare instruments. The
    last two have the question's own nodes alone, and give Manski's bounds or wider ones.
    """
    graph = problem.graph
    bits, sources = graph.bits, problem.sources
    measured = bits.mask({node for source in sources for node in source.nodes})
    hidden = bits.everything & ~(measured | named.every)
    flags = bits.mask({n for s in sources for n, value in s.assignments if is_constant(value)})
    flags |= bits.mask(problem.missing.values())
    spare = bits.everything & ~(named.every | flags)
    later = bits.descendants(named.acted | named.plain) & spare
    ways = [
        (hidden, None),
        (hidden | later, 2),
        (hidden | later, 1),
        (hidden | later, 0),
        (spare, 0),
    ]
    for left_out, most in ways:
        split, is_exact = _Splitter(problem, named, left_out, flags).split(most)
        yield split, is_exact and left_out == hidden
    yield Split(graph.named(named.every), frozenset(), frozenset()), False


class _Splitter:
    def __init__(self, problem: Problem, named: Mentions, hidden: int, flags: int) -> None:
        self.problem, self.named, self.hidden, self.flags = problem, named, hidden, flags
        self.graph = problem.graph.bits.project(hidden)

    def split(self, most_instruments: int | None) -> tuple[Split, bool]:
        graph, named = self.graph, self.named
        inner, baseline, strata = self._inner()
        confounded = graph.district(inner) & ~inner
        causes = graph.parents(inner) & ~inner
        outer = (causes & ~baseline | named.plain | named.acted) & ~inner
        # A cause that misses an inner node says that the node's responses are the same in each
        # stratum. That matters unless the node has no other causes, and the data show its response.
        while partial := [
            node
            for node in singletons(causes & ~outer & ~strata)
            if (missed := inner & ~graph.children(node))
            and (missed & graph.children(inner | outer) or not self._is_shown(missed))
        ]:
            outer |= sum(partial)
        extra = (
            list(singletons(outer & baseline))[most_instruments:]
            if most_instruments is not None
            else []
        )
        outer -= sum(extra)
        is_exact = not extra and not confounded & ~strata and self._has_one_cause(inner)
        # An experiment on a stratum that misses an inner node tells more of that node's responses.
        is_exact = is_exact and all(
            not inner & ~graph.children(node)
            or (self._has_hidden_parent(inner | node) and not self.problem.has_experiments)
            for node in singletons(strata)
        )
        return Split(
            *map(self.problem.graph.named, (inner, outer, strata | causes & ~outer))
        ), is_exact

    def _inner(self) -> tuple[int, int, int]:
        """The inner nodes; those that may be strata; and those that must be."""
        graph, named, problem = self.graph, self.named, self.problem
        mask = problem.graph.bits.mask
        indicators = mask(problem.missing.values())
        affected = graph.descendants(graph.children(named.acted))
        inner, wider = 0, named.changed or named.plain
        while wider != inner:
            inner, later = wider, graph.descendants(wider)
            area = graph.ancestors(inner | named.every)
            baseline = area & ~(later | graph.descendants(named.acted | named.plain))
            confounded = graph.district(inner, area) & ~inner
            wider |= confounded & ~baseline | area & (later | affected)
            # What says which rows are seen is part of what is seen.
            wider |= self.flags & ~indicators & later
            seen = problem.graph.named(inner | graph.parents(inner) | named.every)
            wider |= mask({own for node, own in problem.missing.items() if node in seen})
            wider |= mask({node for node in problem.missing if node in seen})
        return inner, baseline, confounded | graph.parents(confounded)

    def _is_shown(self, nodes: int) -> bool:
        """Whether some source has these nodes for all its units."""
        names = self.problem.graph.named(nodes)
        return names.isdisjoint(self.problem.missing) and any(
            names <= source.outcomes.keys()
            and not source.conditions
            and not any(map(is_constant, source.outcomes.values()))
            for source in self.problem.sources
        )

    def _has_one_cause(self, nodes: int) -> bool:
        """Whether the graph lets the nodes' response functions have any joint distribution."""
        first = nodes & -nodes
        is_pair = nodes.bit_count() == 2 and self.graph.siblings(first) & nodes
        return bool(nodes == first or is_pair or self._has_hidden_parent(nodes))

    def _has_hidden_parent(self, nodes: int) -> bool:
        bits, hidden = self.problem.graph.bits, self.hidden
        return any(
            not nodes & ~bits.children(bits.descendants(cause, hidden))
            for cause in singletons(hidden & bits.ancestors(nodes))
        )
