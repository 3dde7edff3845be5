"""Formulas as numbers, with each term an arbitrary smooth function of its values."""

import itertools
import random
from functools import cache

import mpmath
import sympy

from symid import E, Expectation, P, Probability, Summation

NAMES = ("M", "X", "Y")
M, X, Y, c = sympy.symbols("M X Y c")
POINT = {M: 0.3, X: 0.7, Y: 0.45, c: 1.3}
mp = mpmath.mp.clone()
mp.dps = 90
_STEP = mp.mpf(10) ** -15


@cache
def _weights(term_kind, count):
    rng = random.Random(term_kind)
    return [mp.mpf(rng.randint(1, 9)) / 10 for _ in range(count + 2)]


def number(expr, at=POINT):
    """An integral is the two-point Gauss rule, so only its bounds and its integrand matter."""
    if isinstance(expr, Probability | Expectation):
        parts = [expr.conditions, expr.interventions]
        parts += [expr.outcomes] * isinstance(expr, Probability)
        values = [number(value, at) for part in parts for _, value in sorted(part.items())]
        kind = repr((type(expr).__name__, list(expr.outcomes), [sorted(part) for part in parts]))
        base, bend, *slopes = _weights(kind, len(values))
        return base + bend * (1 + sum(s * v for s, v in zip(slopes, values, strict=True))) ** 2
    if isinstance(expr, Summation):
        symbols = [symbol for _, symbol in expr.bound]
        cases = itertools.product((0, 1), repeat=len(symbols))
        return sum(number(expr.body, at | dict(zip(symbols, s, strict=True))) for s in cases)
    if isinstance(expr, sympy.Derivative):
        *others, by = expr.variables
        inner = sympy.Derivative(expr.expr, *others) if others else expr.expr
        above, below = (number(inner, at | {by: mp.mpf(at[by]) + h}) for h in (_STEP, -_STEP))
        return (above - below) / (2 * _STEP)
    if isinstance(expr, sympy.Subs):
        values = [number(value, at) for value in expr.point]
        return number(expr.expr, at | dict(zip(expr.variables, values, strict=True)))
    if isinstance(expr, sympy.Sum | sympy.Integral):
        *others, (by, low, high) = expr.limits
        inner = expr.func(expr.function, *others) if others else expr.function
        if isinstance(expr, sympy.Sum):
            return sum(number(inner, at | {by: k}) for k in range(low, high + 1))
        middle, half = number((low + high) / 2, at), number((high - low) / 2, at)
        return half * sum(number(inner, at | {by: middle + s * half / mp.sqrt(3)}) for s in (1, -1))
    if expr.is_Symbol:
        return mp.mpf(at[expr])
    if expr.is_number and not expr.args:
        return mp.mpf(str(expr.evalf(mp.dps)))
    args = [number(arg, at) for arg in expr.args]
    if expr.is_Add or expr.is_Mul:
        return (mp.fsum if expr.is_Add else mp.fprod)(args)
    return (mp.power if expr.is_Pow else getattr(mp, type(expr).__name__))(*args)


def agree(first, second, tolerance=1e-9):
    return abs(first - second) <= tolerance * (1 + abs(first))


def random_term(rng):
    first, *others = rng.sample(NAMES, rng.randint(2, 3))
    pairs = [(name, rng.choice([0, 1, X, c])) if rng.random() < 0.2 else name for name in others]
    return rng.choice([E, P])(first, pairs)


def _total(expr, symbol):
    # Under a symbol that is also free outside it, sympy simplifies even a Sum of f(X) wrongly.
    index = sympy.Symbol(f"k{len(expr.atoms(sympy.Sum))}")
    return sympy.Sum(expr.subs(symbol, index), (index, 0, 2))


def random_formula(rng, depth, calculus=True):
    """Positive wherever it divides or takes a logarithm."""

    def part():
        return random_formula(rng, depth - 1, calculus)

    def positive():
        term = random_term(rng)
        return rng.choice([term, Summation(term * P("M"), "M")])

    if not depth:
        return positive()
    symbol = rng.choice([M, X, X])
    match rng.randrange(10 if calculus else 5):
        case 0:
            return part() + rng.choice([2, c, sympy.Float(0.5), symbol]) * part()
        case 1:
            return part() / positive()
        case 2:
            return part() * sympy.log(1 + positive())
        case 3 | 4:
            return Summation(part() * random_term(rng), rng.choice(NAMES))
        case 5:
            return sympy.Derivative(part(), symbol)
        case 6:
            return _total(part(), symbol)
        case 7:
            return sympy.Integral(part(), (symbol, 0, 1))
    # An inner sum both inside and outside something that binds or differentiates.
    inner = positive()
    around = rng.choice(
        [
            sympy.Derivative(inner, symbol) / inner,
            _total(inner, symbol) * inner,
            sympy.Integral(inner, (symbol, 0, 1)) - inner,
        ]
    )
    return Summation(around * part(), rng.choice(NAMES))
