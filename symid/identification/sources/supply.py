"""The sources on masks, and the terms that they hold.

A node at a value that some source fixes has a bit in a layer of its own, as `Layers` numbers them.
So a population, a selected sample and a recorded value are all ordinary conditions.
"""

from functools import cache
from typing import NamedTuple

from sympy import Basic, S

from symid.formula.nodes import Term as SympyTerm
from symid.formula.nodes.base import is_constant
from symid.formula.problem import Problem
from symid.graph.masks import union
from symid.identification.counterfactual.states import meaning
from symid.identification.interventional.layers import Layers
from symid.identification.interventional.tree import Term, singletons
from symid.identification.interventional.writing import read_term, terms_of


class Source(NamedTuple):
    """A source as a term, and the same term with its values left out."""

    term: Term
    nodes: Term
    gaps: int
    """The nodes that it records only where their indicators are 1."""
    held: int
    """The bits of what it acts on, and of its conditions that have no causes, which is the same."""


class Supply:
    """What the sources of one problem hold."""

    def __init__(self, problem: Problem) -> None:
        self.graph, self.bits = problem.graph, problem.graph.bits
        self.values: list[dict[str, Basic]] = []
        """The values of each layer after the first."""
        self._bits: dict[tuple[str, object], int] = {}
        fixed = [pair for source in problem.sources for pair in source.assignments]
        fixed += [(indicator, S.One) for indicator in problem.missing.values()]
        names = {name for name, value in fixed if is_constant(value)}
        asked = [p for term in terms_of(problem.query) for p in term.assignments if p[0] in names]
        for name, value in fixed + asked:
            if is_constant(value) and (name, meaning(value)) not in self._bits:
                self._add(name, value)
        self.layers = Layers(self.bits, 1 + len(self.values))
        self.fold, self.spread = self.layers.fold, self.layers.spread
        self.indicators = {
            self.bits.mask(name): self.bit(own, S.One) for name, own in problem.missing.items()
        }
        self.sources = [self._source(self.masks(source)) for source in problem.sources]
        self.unmeasured = self.bits.everything & ~union(own.term.free for own in self.sources)
        """The nodes that no source has at all their values."""
        self.holds = cache(self._holds)

    def _add(self, name: str, value: Basic) -> None:
        if all(name in layer for layer in self.values):
            self.values.append({})
        number = next(k for k, layer in enumerate(self.values) if name not in layer)
        self.values[number][name] = value
        shift = (number + 1) * len(self.bits.order)
        self._bits[name, meaning(value)] = self.bits.mask(name) << shift

    def bit(self, name: str, value: Basic) -> int:
        """The bit of a node at a value."""
        return self._bits.get((name, meaning(value))) or self.bits.mask(name)

    def value(self, bit: int) -> Basic | None:
        layer, number = divmod(bit.bit_length() - 1, len(self.bits.order))
        return self.values[layer - 1][self.bits.order[number]] if layer else None

    def masks(self, term: SympyTerm) -> Term:
        """A term in one world, with each value that has a bit of its own in that bit."""
        places = {self.bits.mask(name): self.bit(name, value) for name, value in term.assignments}
        return self.layers.placed_term(read_term(self.graph, term), places)

    def folded(self, term: Term) -> Term:
        return Term(*map(self.fold, term))

    def places(self, mask: int) -> dict[int, int]:
        """For each node that the mask has at a value, its bit."""
        return {self.fold(bit): bit for bit in singletons(mask & ~self.bits.everything)}

    def _source(self, term: Term) -> Source:
        nodes, bits = self.folded(term), self.bits
        gaps = union(
            node
            for node, indicator in self.indicators.items()
            if node & nodes.free and self.fold(indicator) & nodes.free
        )
        caused = bits.children(bits.everything) | bits.siblings(bits.everything)
        return Source(term, nodes, gaps, term.do | term.given & ~self.spread(caused))

    def indicators_of(self, nodes: int) -> int:
        return union(map(self.indicators.__getitem__, singletons(nodes)))

    def _holds(self, term: Term) -> bool:
        return any(self.is_part(term, source) for source in self.sources)

    def is_part(self, term: Term, source: Source) -> bool:
        """Whether the term is a marginal or a conditional of the source."""
        own, fixed = self.folded(term), source.term.free & ~self.bits.everything
        if own.do != source.nodes.do or own.free & ~source.nodes.free:
            return False
        # What is fixed cannot be summed over: not in the term, nor in its denominator.
        kept = term.free if own.given == source.nodes.given else term.given | term.do
        return not (
            source.nodes.given & ~own.given
            or fixed & ~kept
            or self.indicators_of(source.gaps & own.outcomes) & ~term.free
            or self.indicators_of(source.gaps & (own.given | own.do)) & ~(term.given | term.do)
        )

    def nearest(self, term: Term, source: Source) -> Term | None:
        """The source's term for the same outcomes, with the same context as far as it can have."""
        context, whole = term.given | term.do, source.term
        if self.fold(term.outcomes) & ~source.nodes.outcomes:
            return None
        needed = whole.given | whole.do | whole.outcomes & ~self.bits.everything
        needed |= self.indicators_of(source.gaps & self.fold(term.free | needed))
        needed &= ~self.spread(self.fold(needed & ~self.bits.everything)) | ~self.bits.everything
        context |= needed & ~self.spread(self.fold(term.free))
        acted = context & self.spread(source.nodes.do)
        found = Term(term.outcomes, context ^ acted, acted)
        return found if self.is_part(found, source) else None
