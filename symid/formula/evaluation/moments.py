"""Sums of the form Σ_Y Y P(Y | ...) as expectations, which need no axis for the states of Y."""

from sympy import Expr, Mul, Symbol

from symid.formula.nodes import Expectation, Probability, Summation


def as_expectation(total: Summation, symbol: Symbol) -> Expr | None:
    """Rewrite a sum without one symbol that it binds, or return None if it is no mean of that."""
    factors = list(Mul.make_args(total.body))
    if symbol not in factors:
        return None
    factors.remove(symbol)
    mean = _mean(Mul(*factors), symbol)
    return None if mean is None else Summation(mean, [p for p in total.bound if p[1] != symbol])


def _mean(expr: Expr, symbol: Symbol) -> Expr | None:
    """Sum `symbol` times `expr` over `symbol`, if that occurs only as the outcome of one term."""
    if isinstance(expr, Probability):
        others = expr.outcomes
        own = others.pop(symbol.variable, None)
        given = {**others, **expr.conditions}
        if own != symbol or symbol in [*given.values(), *expr.interventions.values()]:
            return None
        mean = Expectation(symbol.variable, given, expr.interventions)
        return mean * Probability(others, expr.conditions, expr.interventions) if others else mean
    if isinstance(expr, Summation):
        inner = _mean(expr.body, symbol)
        return None if inner is None else Summation(inner, expr.bound)
    if expr.is_Mul:
        varying = [factor for factor in expr.args if symbol in factor.free_symbols]
        if len(varying) == 1 and (inner := _mean(varying[0], symbol)) is not None:
            return Mul(inner, *(factor for factor in expr.args if factor is not varying[0]))
    return None
