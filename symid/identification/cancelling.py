"""Rewrites arithmetic so that the terms which are not identifiable cancel, if they can."""

from collections.abc import Callable, Iterator
from itertools import permutations

import sympy
from sympy import Dummy, Expr, Mul

from symid.calculus import Step
from symid.calculus.places import powers
from symid.calculus.probability import summed_out
from symid.errors import InvalidDerivation
from symid.formula.nodes import Expectation, Probability, Summation, Term
from symid.graph import Graph
from symid.identification.expressions import is_blocked, terms_of
from symid.identification.proof import derive
from symid.identification.stages import Stage, after, reduction

Move = Callable[[Graph, Expr], Stage]


def cancellation(graph: Graph, query: Expr) -> list[Stage] | None:
    """Checked stages that leave only identifiable terms, or None if none are found."""
    for stages in _attempts(graph, query):
        try:
            derive(graph, query, stages).check(graph, partial=True)
        except InvalidDerivation:
            continue
        return stages
    return None


def _attempts(graph: Graph, query: Expr) -> Iterator[list[Stage]]:
    plans: list[list[Move]] = [
        [_as_joints, _as_conditionals],
        [_as_joints, reduction, _sum_out, _as_conditionals],
        [reduction, _as_joints, reduction, _sum_out, _as_conditionals],
        [_as_joints, _as_chains, reduction, _sum_out],
    ]
    for plan in plans:
        stages, expr = [], query
        for move in plan:
            stage = move(graph, expr)
            if (rewritten := after(graph, expr, stage)) == expr:
                continue
            stages.append(stage)
            expr = rewritten
            if not _blocked(graph, expr):
                yield stages
                break


def _blocked(graph: Graph, expr: Expr) -> list[Term]:
    return [term for term in terms_of(expr) if is_blocked(graph, term)]


def _as_joints(graph: Graph, expr: Expr) -> Step:
    """P(a | b) becomes P(a, b) / P(b), and a mean becomes a sum."""

    def ratio(term: Term) -> Expr:
        given, done = term.conditions, term.interventions
        if isinstance(term, Expectation):
            state = {term.variable: Dummy()}
            top = Summation(state[term.variable] * Probability(state | given, (), done), state)
        else:
            top = Probability(term.outcomes | given, (), done)
        return top / Probability(given, (), done) if given else top

    return Step("conditioning", expr, expr.xreplace({t: ratio(t) for t in _blocked(graph, expr)}))


def _as_chains(graph: Graph, expr: Expr) -> Step:
    """A joint becomes a factor for each outcome, given the earlier ones."""

    def chain(term: Term) -> Expr:
        values, given, done = term.outcomes, list(term.conditions.items()), term.interventions
        pairs = [(name, values[name]) for name in graph.bits.names(graph.bits.mask(values))]
        return Mul(*[type(term)([pair], given + pairs[:i], done) for i, pair in enumerate(pairs)])

    return Step("chain rule", expr, expr.xreplace({t: chain(t) for t in _blocked(graph, expr)}))


def _as_conditionals(graph: Graph, expr: Expr) -> Step:
    """P(a, c) / P(b, c) becomes P(a | c) / P(b | c), if those are identifiable."""

    def merged(product: Expr) -> Expr:
        exponents = powers(product)
        terms = [t for t in _blocked(graph, product) if type(t) is Probability and t in exponents]
        for top, bottom in permutations(terms, 2):
            shared = dict(top.outcomes.items() & bottom.outcomes.items())
            opposed = exponents[top].is_positive and exponents[bottom].is_negative
            if opposed and shared and top.parts[1:] == bottom.parts[1:]:
                ratio = _given(top, shared) / _given(bottom, shared)
                if not _blocked(graph, ratio):
                    power = sympy.Min(exponents[top], -exponents[bottom])
                    return merged(product * (ratio * bottom / top) ** power)
        return product

    return Step("conditioning", expr, expr.replace(lambda part: part.is_Mul, merged))


def _given(term: Term, shared: dict[str, Expr]) -> Expr:
    rest = {name: value for name, value in term.outcomes.items() if name not in shared}
    return Probability(rest, term.conditions | shared, term.interventions) if rest else sympy.S.One


def _sum_out(graph: Graph, expr: Expr) -> Step:
    return Step("sum out", expr, summed_out(expr))
