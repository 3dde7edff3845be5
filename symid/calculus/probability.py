"""Steps of plain probability. Each takes and chooses terms as `apply_rule` does."""

from collections.abc import Callable
from itertools import permutations

from sympy import Basic, Dummy, Expr, Mul, S

from symid.calculus.places import (
    Formula,
    choose,
    fits,
    is_single_world,
    places,
    powers,
    read,
    read_term,
    replaced,
    values_of,
)
from symid.calculus.rules import read_nodes
from symid.calculus.steps import Derivation, Step
from symid.errors import InvalidDerivation, QueryError
from symid.formula.nodes import Probability, Summation, Term
from symid.formula.nodes.base import free_in
from symid.graph import Graph, require_graph
from symid.names import Names, format_set

Values = dict[str, Basic]


def marginalise(
    graph: Graph,
    expr: Formula,
    nodes: Names,
    term: Formula | None = None,
    *,
    occurrence: int | None = None,
) -> Step:
    """Split a probability or an expectation by the states of nodes that it lacks.

    Examples
    --------
    >>> marginalise(Graph("C -> X -> Y"), "E[Y | do(X)]", "C").after
    Σ_C E[Y | do(X), C] P(C | do(X))
    """
    names = _names(graph, nodes)

    def split(old: Term) -> Expr:
        states = {name: Dummy() for name in names}
        given, done = old.conditions, old.interventions
        within = type(old)(old.outcomes, given | states, done)
        return Summation(within * Probability(states, given, done), states)

    def suits(old: Term) -> bool:
        return names.isdisjoint(values_of(old))

    need = f"a term that does not mention {format_set(names)}"
    return _rewrite("marginalise", graph, expr, term, occurrence, suits, need, split)


def chain_rule(
    graph: Graph,
    expr: Formula,
    nodes: Names,
    term: Formula | None = None,
    *,
    occurrence: int | None = None,
) -> Step:
    """Give some outcomes of a joint a factor of their own. `combine` undoes it.

    Examples
    --------
    >>> chain_rule(Graph("X -> M -> Y"), "P(Y, M | X)", "M").after
    P(Y | M, X)*P(M | X)
    """
    names = _names(graph, nodes)

    def split(old: Term) -> Expr:
        first, rest = _divided(old.outcomes, names)
        given, done = old.conditions, old.interventions
        return Probability(rest, given | first, done) * Probability(first, given, done)

    def suits(old: Term) -> bool:
        return names < old.outcomes.keys()

    need = f"a probability with {format_set(names)} and more among its outcomes"
    return _rewrite("chain rule", graph, expr, term, occurrence, suits, need, split)


def condition(
    graph: Graph,
    expr: Formula,
    nodes: Names,
    term: Formula | None = None,
    *,
    occurrence: int | None = None,
) -> Step:
    """Write conditioning on some nodes as a ratio. `combine` undoes it.

    Examples
    --------
    >>> condition(Graph("X -> M -> Y"), "P(Y | do(X), M)", "M").after
    P(M, Y | do(X))/P(M | do(X))
    """
    names = _names(graph, nodes)

    def ratio(old: Term) -> Expr:
        moved, given = _divided(old.conditions, names)
        done = old.interventions
        divisor = Probability(moved, given, done)
        if isinstance(old, Probability):
            return Probability(old.outcomes | moved, given, done) / divisor
        state = {old.variable: Dummy()}
        joint = Probability(state | moved, given, done)
        return Summation(state[old.variable] * joint, state) / divisor

    def suits(old: Term) -> bool:
        return names <= old.conditions.keys()

    need = f"a term that observes {format_set(names)}"
    return _rewrite("conditioning", graph, expr, term, occurrence, suits, need, ratio)


def combine(graph: Graph, expr: Formula, first: Formula, second: Formula) -> Step:
    """Make one term of two: P(a | b) P(b) by the chain rule, or P(a, b) / P(b) by conditioning.

    Examples
    --------
    >>> combine(Graph("X -> Y"), "sum_X P(Y | X) P(X)", "P(Y | X)", "P(X)").after
    Σ_X P(X, Y)
    """
    before, patterns = read(graph, expr), [read_term(graph, term) for term in (first, second)]
    for product, route, _ in places(before):
        factors = powers(product) if product.is_Mul else {}
        terms = [f for f in factors if isinstance(f, Probability) and factors[f].is_Integer]
        for a, b in permutations(terms, 2):
            chosen = any(fits(a, p) and fits(b, q) for p, q in permutations(patterns))
            if not chosen or a.interventions != b.interventions:
                continue
            given, side = b.conditions | b.outcomes, S.One if factors[a] > 0 else S.NegativeOne
            if factors[b] * side > 0 and a.conditions == given:
                joint = Probability(a.outcomes | b.outcomes, b.conditions, a.interventions)
                rule, ratio = "chain rule", joint / (a * b)
            elif (
                factors[b] * side < 0
                and a.conditions == b.conditions
                and b.outcomes.items() < a.outcomes.items()
            ):
                rest = _divided(a.outcomes, frozenset(b.outcomes))[1]
                rule, ratio = "conditioning", Probability(rest, given, a.interventions) * b / a
            else:
                continue
            return Step(rule, before, replaced(before, {route: product * ratio**side}))
    raise QueryError(
        f"no product in {before} holds {patterns[0]} and {patterns[1]} "
        "as P(a | b, c) P(b | c) or as P(a, b | c) / P(b | c)"
    )


def sum_out(graph: Graph, expr: Formula, nodes: Names) -> Step:
    """Carry out each sum over the nodes that the laws of probability can.

    Examples
    --------
    >>> sum_out(Graph("X -> M -> Y"), "sum_M P(Y | M, X) P(M | X)", "M").after
    P(Y | X)
    """
    before = after = read(graph, expr)
    pending = set(_names(graph, nodes))
    while pending:
        for name in sorted(pending):
            if (shorter := _summed_out(after, name)) != after:
                after = shorter
                pending.remove(name)
                break
        else:
            raise QueryError(
                f"{min(pending)!r} cannot be summed out of {after}: it must be summed over, and "
                "occur only as the outcome of one probability, or in a pair P(a | b, c) P(b | c)"
            )
    return Step("sum out", before, after)


def summed_out(expr: Expr) -> Expr:
    """Carry out every sum that `sum_out` can."""
    for name in sorted({name for total in expr.atoms(Summation) for name, _ in total.bound}):
        if (shorter := _summed_out(expr, name)) != expr:
            return summed_out(shorter)
    return expr


def _summed_out(expr: Expr, name: str) -> Expr:
    for total, route, _ in places(expr):
        if not isinstance(total, Summation) or name not in dict(total.bound):
            continue
        symbol = dict(total.bound)[name]
        factors = [factor for factor in Mul.make_args(total.body) if symbol in free_in(factor)]
        if (marginal := _marginal(factors, name, symbol)) is not None:
            rest = [pair for pair in total.bound if pair[1] != symbol]
            shorter = Summation(total.body / Mul(*factors) * marginal, rest)
            return _summed_out(replaced(expr, {route: shorter}), name)
    return expr


def _marginal(factors: list[Expr], name: str, symbol: Basic) -> Expr | None:
    """The sum of the factors over a symbol, if they are one joint or the halves of one."""
    if not 1 <= len(factors) <= 2 or not all(is_single_world(factor) for factor in factors):
        return None
    *others, base = sorted(factors, key=lambda factor: -len(factor.conditions))
    if not isinstance(base, Probability) or base.outcomes.get(name) != symbol:
        return None
    given, done = base.conditions, base.interventions
    rest = _divided(base.outcomes, frozenset([name]))[1]
    result = Probability(rest, given, done) if rest else S.One
    for other in others:
        if other.conditions != given | base.outcomes or other.interventions != done:
            return None
        result *= type(other)(other.outcomes, given | rest, done)
    return None if symbol in free_in(result) else result


def rewrite(graph: Graph, expr: Formula, result: Formula, rule: str = "algebra") -> Step:
    """Go to any expression that the checker finds equal by plain probability.

    Examples
    --------
    >>> rewrite(Graph("X -> Y"), "P(X | Y)", "P(Y | X) P(X) / P(Y)", "conditioning").rule
    'conditioning'
    """
    step = Step(rule, read(graph, expr), read(graph, result))
    try:
        Derivation(step.before, step.after, (step,)).check(graph, partial=True)
    except InvalidDerivation as error:
        raise error.at(f"cannot rewrite {step.before} as {step.after}") from None
    return step


def _names(graph: Graph, nodes: Names) -> frozenset[str]:
    require_graph(graph, "a proof")
    values = read_nodes(graph, nodes)
    if any(value is not None for value in values.values()):
        raise QueryError("this step takes names of nodes, without values")
    return frozenset(values)


def _divided(values: Values, names: frozenset[str]) -> tuple[Values, Values]:
    chosen = {name: value for name, value in values.items() if name in names}
    return chosen, {name: value for name, value in values.items() if name not in names}


def _rewrite(
    rule: str,
    graph: Graph,
    expr: Formula,
    term: Formula | None,
    occurrence: int | None,
    suits: Callable[[Term], bool],
    need: str,
    change: Callable[[Term], Expr],
) -> Step:
    before = read(graph, expr)
    found = choose(graph, before, term, occurrence, suits)
    if not suits(found[0].part):
        raise QueryError(f"this step needs {need}, not {found[0].part}")
    return Step(rule, before, replaced(before, {p.route: change(p.part) for p in found}))
