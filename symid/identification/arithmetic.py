"""Queries with a term that is not identifiable, which need not settle the whole.

Such terms may cancel, or give way to others by the complement. If they do not, the query is not
identifiable only if it is shown to change with one of them.
"""

from collections.abc import Callable, Iterator
from itertools import permutations

import sympy
from sympy import Dummy, Expr, Mul

from symid.calculus.checker import check, core_data
from symid.calculus.conversion import Converter
from symid.calculus.places import powers
from symid.calculus.probability import summed_out
from symid.errors import InvalidDerivation
from symid.formula.nodes import Expectation, Probability, Summation, Term
from symid.identification.answers import Line
from symid.identification.interventional.writing import terms_of
from symid.identification.obstructions import Conflict, Doubt, Hedge, Obstruction
from symid.identification.route import Route, Stage
from symid.identification.terms import Solver

Move = Callable[[Solver, Expr], Stage]

_MOST_COMPLEMENTS = 16


def way_around(solver: Solver, route: Route) -> Route | None:
    """A longer route that the core accepts and that leaves no blocked term, if one is found."""
    for attempt in _attempts(solver, route):
        try:
            check(attempt.derivation(), solver.problem, partial=True)
        except InvalidDerivation:
            continue
        return attempt
    return None


def verdict(solver: Solver, expr: Expr) -> Obstruction | Doubt:
    """Why an expression with blocked terms has no formula, or why that is not established."""
    first, *others = solver.blocked(expr)
    obstruction = solver.obstruction(first)
    if isinstance(obstruction, Conflict) and _has_complement(solver, obstruction):
        return Doubt(
            f"{obstruction} With two states the complement may help, but no way was found."
        )
    if obstruction is not None and not others and changes_with(expr, first):
        return obstruction
    if (found := _shown_by_models(solver, expr)) is not None:
        return found
    shown = first if first.is_counterfactual else type(first)(*first.names)
    return Doubt(
        f"The term {shown} is not identifiable, but that does not settle the whole: no formula was "
        "found for it, nor two models that disagree on it."
    )


def check_refusal(solver: Solver, route: Route, obstruction: Obstruction) -> None:
    """Raise `InvalidDerivation` unless the obstruction shows that the route's query has no formula.

    The core checks the route, and that the obstruction bars a term that is left.
    """
    problem, converter = solver.problem, Converter(solver.graph)
    check(route.derivation(), problem, partial=True)
    if not (blocked := solver.blocked(route.end)):
        raise InvalidDerivation(f"{problem.query} is identifiable in this graph")
    data, faults = core_data(problem, converter), []
    for term in blocked:
        try:
            obstruction.check(converter.diagram, data, converter.value(term))
        except InvalidDerivation as error:
            faults.append(error)
    if len(faults) == len(blocked):
        kind = "form a hedge in this graph" if isinstance(obstruction, Hedge) else "bar the query"
        raise InvalidDerivation(f"the sets do not {kind}: {faults[0]}")
    if way_around(solver, route) is not None:
        raise InvalidDerivation(f"{problem.query} is identifiable in this graph")
    if isinstance(doubt := verdict(solver, route.end), Doubt):
        raise InvalidDerivation(
            f"it is not established that {problem.query} is not identifiable. {doubt}"
        )


def changes_with(expr: Expr, term: Term) -> bool:
    """Whether the expression is one-to-one in the term, for the others as they are in any model.

    It is, if it is a multiple of the term or of its inverse, plus a part without it; and the
    multiple is a product of numbers and of probabilities that are positive.
    """
    if expr == term:
        return True
    inside = [part for part in sympy.Add.make_args(expr) if term in part.atoms(Term)]
    exponents = powers(inside[0])
    if len(inside) > 1 or exponents.pop(term, 0) not in (1, -1):
        return False
    return all(
        exponent.is_Number
        and (
            base.is_Number
            or (type(base) is Probability and (base.is_comparison or not base.is_counterfactual))
        )
        for base, exponent in exponents.items()
    )


def _shown_by_models(solver: Solver, expr: Expr) -> Obstruction | None:
    from symid.identification.counterexamples.search import proven_hedge

    if any(term.is_counterfactual for term in terms_of(expr)):
        return None
    return proven_hedge(solver.graph, expr)


def _has_complement(solver: Solver, conflict: Conflict) -> bool:
    states = solver.problem.states.get(conflict.variable, ())
    return len(states) == 2 and conflict.variable in conflict.district


def _by_complements(solver: Solver, route: Route) -> Route:
    from symid.identification.counterfactual.events import by_complement

    for _ in range(_MOST_COMPLEMENTS):
        term = next(iter(solver.blocked(route.end)), None)
        conflict = None if term is None else solver.obstruction(term)
        if (
            term is None
            or not isinstance(conflict, Conflict)
            or not _has_complement(solver, conflict)
        ):
            break
        node = conflict.variable
        steps = by_complement(solver.graph, term, node, solver.problem.states[node])
        route = solver.simplified(route.rewriting(term, steps))
    return route


def _attempts(solver: Solver, start: Route) -> Iterator[Route]:
    if solver.problem.states and not solver.blocked((route := _by_complements(solver, start)).end):
        yield route
    if isinstance(start.end, Term):
        return
    reduction = Solver.reduction
    plans: list[list[Move]] = [
        [_as_joints, _as_conditionals],
        [_as_joints, reduction, _sum_out, _as_conditionals],
        [reduction, _as_joints, reduction, _sum_out, _as_conditionals],
        [_as_joints, _as_chains, reduction, _sum_out],
    ]
    for plan in plans:
        route = start
        for move in plan:
            if (longer := route.then(move(solver, route.end))).end == route.end:
                continue
            route = solver.simplified(longer)
            if not solver.blocked(route.end):
                yield route
                break


def _blocked(solver: Solver, expr: Expr) -> list[Term]:
    return [
        term for term in terms_of(expr) if not term.is_counterfactual and solver.is_blocked(term)
    ]


def _as_joints(solver: Solver, expr: Expr) -> Line:
    """P(a | b) becomes P(a, b) / P(b), and a mean becomes a sum."""

    def ratio(term: Term) -> Expr:
        given, done = term.conditions, term.interventions
        if isinstance(term, Expectation):
            state = {term.variable: Dummy()}
            top = Summation(state[term.variable] * Probability(state | given, (), done), state)
        else:
            top = Probability(term.outcomes | given, (), done)
        return top / Probability(given, (), done) if given else top

    return Line("conditioning", expr.xreplace({t: ratio(t) for t in _blocked(solver, expr)}))


def _as_chains(solver: Solver, expr: Expr) -> Line:
    """A joint becomes a factor for each outcome, given the earlier ones."""
    bits = solver.graph.bits

    def chain(term: Term) -> Expr:
        values, given, done = term.outcomes, list(term.conditions.items()), term.interventions
        pairs = [(name, values[name]) for name in bits.names(bits.mask(values))]
        return Mul(*[type(term)([pair], given + pairs[:i], done) for i, pair in enumerate(pairs)])

    return Line("chain rule", expr.xreplace({t: chain(t) for t in _blocked(solver, expr)}))


def _as_conditionals(solver: Solver, expr: Expr) -> Line:
    """P(a, c) / P(b, c) becomes P(a | c) / P(b | c), if those are identifiable."""

    def merged(product: Expr) -> Expr:
        exponents = powers(product)
        terms = [t for t in _blocked(solver, product) if type(t) is Probability and t in exponents]
        for top, bottom in permutations(terms, 2):
            shared = dict(top.outcomes.items() & bottom.outcomes.items())
            opposed = exponents[top].is_positive and exponents[bottom].is_negative
            if opposed and shared and top.parts[1:] == bottom.parts[1:]:
                ratio = _given(top, shared) / _given(bottom, shared)
                if not _blocked(solver, ratio):
                    power = sympy.Min(exponents[top], -exponents[bottom])
                    return merged(product * (ratio * bottom / top) ** power)
        return product

    return Line("conditioning", expr.replace(lambda part: part.is_Mul, merged))


def _given(term: Term, shared: dict[str, Expr]) -> Expr:
    rest = {name: value for name, value in term.outcomes.items() if name not in shared}
    return Probability(rest, term.conditions | shared, term.interventions) if rest else sympy.S.One


def _sum_out(solver: Solver, expr: Expr) -> Line:
    return Line("sum out", summed_out(expr))
