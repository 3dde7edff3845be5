"""From trees on masks to sympy, and from a sympy query to masks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy

from symid.errors import QueryError
from symid.formula import Expectation, Probability, Summation
from symid.formula.nodes import Part
from symid.formula.nodes import Term as SympyTerm
from symid.formula.nodes.base import Pairs, free_in, own_symbol, quotient
from symid.formula.nodes.parts import Definition
from symid.graph import Graph
from symid.identification.interventional.tree import Named, Sum, Term, Tree
from symid.names import name_key

Values = Mapping[str, sympy.Basic]


def terms_of(expr: sympy.Expr) -> list[SympyTerm]:
    """The probabilities and expectations in an expression, in a fixed order."""
    if isinstance(expr, SympyTerm):
        return [expr]
    return sorted(expr.atoms(SympyTerm), key=sympy.default_sort_key)


def read_term(graph: Graph, term: SympyTerm) -> Term:
    """The masks of a term in one world, whose variables must be observed nodes."""
    masks = Term(*map(graph.bits.mask, term.names))
    if hidden := masks.free & graph.hidden_mask:
        raise QueryError(f"{graph.bits.names(hidden)[0]!r} is hidden, so a query cannot mention it")
    return masks


class Scribe:
    """What the writers of one result share: its named parts, and the proofs of its lemmas.

    `layers` holds the values that the sources fix, from the second layer on.
    """

    def __init__(self, graph: Graph, layers: Sequence[Values] = ()) -> None:
        self.graph, self.layers = graph, layers
        self.definitions: dict[Any, Definition] = {}
        self.lemmas: dict[Any, Any] = {}

    def named(self, mask: int) -> frozenset[str]:
        """The nodes of a mask, in whichever layers they are."""
        bits, nodes = self.graph.bits, 0
        while mask:
            nodes, mask = nodes | mask & bits.everything, mask >> len(bits.order)
        return self.graph.named(nodes)

    def term(self, masks: Term) -> Probability:
        """The probability in which each variable has its own symbol, or the value of its layer."""
        bits = self.graph.bits

        def pairs(mask: int) -> Iterator[tuple[str, sympy.Basic]]:
            yield from ((name, own_symbol(name)) for name in bits.names(mask & bits.everything))
            for layer in self.layers:
                mask >>= len(bits.order)
                yield from ((name, layer[name]) for name in bits.names(mask & bits.everything))

        return Probability(*map(list, map(pairs, masks)))

    def writer(self, masks: Term) -> "Writer":
        """The writer for a lemma about this term."""
        return Writer(self, self.term(masks), [{}, *self.layers])

    def define(self, lemma: Any) -> Definition:
        if lemma not in self.definitions:
            body = self.writer(lemma.term).write(lemma.tree)
            bits = self.graph.bits
            names = sorted(bits.names(lemma.tree.free & bits.everything), key=name_key)
            name = f"{self._letter}_{len(self.definitions) + 1}"
            self.definitions[lemma] = Definition(name, tuple(map(own_symbol, names)), body)
        return self.definitions[lemma]

    @cached_property
    def _letter(self) -> str:
        from symid.formula.naming import unused_letter

        return unused_letter(self.graph.nodes)


class Writer:
    """Writes trees for one term of a query, with the values that the term gives its variables.

    For a term across worlds, `layers` holds those values, as `interventional.layers` numbers them.
    """

    def __init__(self, scribe: Scribe, term: SympyTerm, layers: Sequence[Values] = ()) -> None:
        bits = scribe.graph.bits
        self.scribe, self.names, self.mask, self.everything = (
            scribe,
            bits.names,
            bits.mask,
            bits.everything,
        )
        assigned = dict(term.assignments)
        self.values, *self.layers = layers or [assigned]
        self.reserved = free_in(term)
        self.variables, self.outside = self.mask([*assigned, *term.names[0]]), 0
        self.averaged = self.mask(term.variable) if isinstance(term, Expectation) else 0

    def write(self, tree: Tree, mean: bool = True) -> sympy.Expr:
        """Write a tree; or its mean if the term is one, unless `mean` is false."""
        free = self.mask(self.scribe.named(tree.free)) if self.layers else tree.free
        self.outside = self.variables & ~free
        if not (self.averaged and mean):
            return self._part(tree, self.values, 0)
        if _is_linear(tree, self.averaged):
            return self._part(tree, self.values, self.averaged)
        (name,) = self.names(self.averaged)
        state = sympy.Dummy()
        return Summation(state * self._part(tree, {**self.values, name: state}, 0), [(name, state)])

    def _pairs(self, mask: int, values: Values) -> Pairs:
        if not mask:
            return ()
        for layer in self.layers if mask > self.everything else ():
            own, mask = mask & self.everything, mask >> self.everything.bit_length()
            values = {
                **values,
                **{name: layer[name] for name in self.names(mask & self.everything)},
            }
            mask |= own
        names = sorted(self.names(mask), key=name_key)
        return tuple([(n, values[n] if n in values else own_symbol(n)) for n in names])

    def _part(self, tree: Tree, values: Values, averaged: int) -> sympy.Expr:
        if isinstance(tree, Term):
            return self._term(tree, values, averaged & tree.outcomes)
        if isinstance(tree, Named):
            return Part(
                self.scribe.define(tree.lemma), *dict(self._pairs(tree.free, values)).values()
            )
        bound = self._bound(tree)
        inner, averaged = {**values, **bound}, averaged & ~tree.over
        product = quotient(
            [self._part(part, inner, averaged) for part in tree.factors],
            [self._part(part, inner, 0) for part in tree.divisors],
        )
        return Summation.from_numbered(product, tuple(bound.items()))

    def _term(self, term: Term, values: Values, averaged: int) -> sympy.Expr:
        do, others = self._pairs(term.do, values), term.outcomes ^ averaged
        result = sympy.S.One
        if others:
            result = Probability.from_parts(
                (self._pairs(others, values), self._pairs(term.given, values), do)
            )
        if averaged:
            result *= Expectation(
                self.names(averaged), self._pairs(term.given | others, values), do
            )
        return result

    def _bound(self, tree: Sum) -> dict[str, sympy.Symbol]:
        """The symbols that `Summation` will choose, which saves it from renaming the body."""
        summed_inside, bound = _summed_inside(tree), {}
        for name in sorted(self.names(tree.over), key=name_key):
            node = self.mask(name)
            level = _nesting(tree, node) - 1 if node & summed_inside else 0
            symbol = Summation.symbol(name, level, bool(node & self.outside))
            bound[name] = sympy.Dummy() if symbol in self.reserved else symbol
        return bound


def _summed_inside(tree: Sum) -> int:
    nodes = 0
    for part in tree.factors + tree.divisors:
        if isinstance(part, Sum):
            nodes |= part.over | _summed_inside(part)
    return nodes


def _nesting(tree: Sum, node: int) -> int:
    """How deeply sums over the node nest."""
    depths = [
        _nesting(part, node) for part in tree.factors + tree.divisors if isinstance(part, Sum)
    ]
    return max(depths, default=0) + bool(tree.over & node)


def _is_linear(tree: Tree, node: int) -> bool:
    """Whether the node is free only as an outcome of one factor, which can then take its mean."""
    if isinstance(tree, Term):
        return bool(tree.outcomes & node)
    if isinstance(tree, Named):
        return False
    mentions = [part for part in tree.factors if part.free & node]
    return (
        len(mentions) == 1
        and not any(part.free & node for part in tree.divisors)
        and _is_linear(mentions[0], node)
    )
