"""From trees on masks to sympy, and from a sympy query to masks."""

from collections.abc import Mapping

import sympy

from symid.errors import QueryError
from symid.formula import Expectation, Probability, Summation
from symid.formula.base import Pairs, free_in, order_of, own_symbol, quotient
from symid.formula.nodes import Term as SympyTerm
from symid.graph import Graph
from symid.identification.search import Solution
from symid.identification.tree import Sum, Term, Tree

Values = Mapping[str, sympy.Basic]


def terms_of(expr: sympy.Expr) -> list[SympyTerm]:
    """The probabilities and expectations in an expression, in a fixed order."""
    if isinstance(expr, SympyTerm):
        return [expr]
    return sorted(expr.atoms(SympyTerm), key=sympy.default_sort_key)


def write_all(graph: Graph, solutions: Mapping[SympyTerm, Solution]) -> dict[SympyTerm, sympy.Expr]:
    return {term: Writer(graph, term).write(found.tree) for term, found in solutions.items()}


def read_term(graph: Graph, term: SympyTerm) -> Term:
    """The masks of a probability or expectation, whose variables must be observed nodes."""
    masks = Term(*map(graph.bits.mask, (term.outcomes, term.conditions, term.interventions)))
    if hidden := masks.free & graph.hidden_mask:
        raise QueryError(f"{graph.bits.names(hidden)[0]!r} is hidden, so a query cannot mention it")
    return masks


def is_blocked(graph: Graph, term: SympyTerm) -> bool:
    """Whether a term is not identifiable by itself."""
    y, given, x = read_term(graph, term)
    return graph.bits.identification_depth(x, y, given, graph.hidden_mask) < 0


class Writer:
    """Writes trees for one term of a query, with the values that the term gives its variables."""

    def __init__(self, graph: Graph, term: SympyTerm) -> None:
        self.names, self.mask = graph.bits.names, graph.bits.mask
        self.values = term.outcomes | term.conditions | term.interventions
        self.reserved = free_in(term)
        self.variables, self.outside = self.mask(self.values), 0
        self.averaged = graph.bits.mask(term.variable) if isinstance(term, Expectation) else 0

    def write(self, tree: Tree) -> sympy.Expr:
        self.outside = self.variables & ~tree.free
        if not self.averaged:
            return self._part(tree, self.values, 0)
        if _is_linear(tree, self.averaged):
            return self._part(tree, self.values, self.averaged)
        (name,) = self.names(self.averaged)
        state = sympy.Dummy()
        return Summation(state * self._part(tree, {**self.values, name: state}, 0), [(name, state)])

    def _pairs(self, mask: int, values: Values) -> Pairs:
        if not mask:
            return ()
        names = sorted(self.names(mask), key=order_of)
        return tuple([(n, values[n] if n in values else own_symbol(n)) for n in names])

    def _part(self, tree: Tree, values: Values, averaged: int) -> sympy.Expr:
        if isinstance(tree, Term):
            return self._term(tree, values, averaged & tree.outcomes)
        bound = self._bound(tree)
        inner, averaged = {**values, **bound}, averaged & ~tree.over
        product = quotient(
            [self._part(part, inner, averaged) for part in tree.factors],
            [self._part(part, inner, 0) for part in tree.divisors],
        )
        return Summation._from_numbered(product, tuple(bound.items()))

    def _term(self, term: Term, values: Values, averaged: int) -> sympy.Expr:
        do, others = self._pairs(term.do, values), term.outcomes ^ averaged
        result = sympy.S.One
        if others:
            result = Probability._from_parts(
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
        for name in sorted(self.names(tree.over), key=order_of):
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
    mentions = [part for part in tree.factors if part.free & node]
    return (
        len(mentions) == 1
        and not any(part.free & node for part in tree.divisors)
        and _is_linear(mentions[0], node)
    )
