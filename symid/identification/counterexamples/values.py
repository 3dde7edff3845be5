"""The exact value of a query in a system of parity equations, with no tables.

Each bit is the parity of some independent coins and of the bits that are set. So an event is a set
of linear equations modulo 2. One that holds a fair coin is met half the time, whatever the others
do. Those that are left once the fair coins are eliminated have a short Fourier series.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from symid.data.states import plain
from symid.formula.nodes import Expectation, Summation, Term
from symid.graph import Graph
from symid.models.parity import COIN, Bit, Coding, Equation, Equations

States = Mapping[str, Hashable]
Point = Mapping[sympy.Basic, Hashable]
"""A state for each symbol."""

_MOST_BIASED_EQUATIONS = 10


class NoValue(Exception):
    """The query is undefined at this point, or is not of a kind that has a value here."""


class OutOfWork(Exception):
    """The search has taken all the steps that it may."""


class Budget:
    """Bounds a search by a count of steps, so that its result does not depend on the machine."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfWork


def state_of(value: sympy.Basic) -> Hashable:
    """A constant of a query as a state of a model."""
    state = plain(value)
    if isinstance(state, sympy.Expr):
        return float(state) if state.is_real else str(state)
    return state


class ParitySystem:
    """Equations, as the coins behind each bit. A named variable without any is a fair coin."""

    def __init__(self, graph: Graph, equations: Equations, named: Mapping[str, Any]) -> None:
        self.equations = equations
        every = {Bit(name, 0): Equation((), COIN) for name in named} | equations
        rank = {name: place for place, name in enumerate(graph.topological_order)}
        self._ordered = sorted(every.items(), key=lambda item: rank.get(item[0].variable, -1))
        self._widths = Counter(bit.variable for bit in every)
        self._own = {bit: 1 << place for place, (bit, _) in enumerate(self._ordered)}
        self._coins: Counter[Fraction] = Counter()
        for bit, (_, flip) in self._ordered:
            self._coins[flip] += self._own[bit]
        self._fair = self._coins.pop(COIN, 0)
        self._forms: dict[frozenset[str], dict[Bit, int]] = {}

    def size(self, name: str) -> int:
        """The number of patterns of a variable's bits."""
        return 1 << self._widths[name]

    def chance(self, event: Mapping[str, int], done: Mapping[str, int], budget: Budget) -> Fraction:
        """The probability that variables show these patterns, once others are set to theirs."""
        forms = self._under(frozenset(done))
        fixed = sum(self._own[bit] for bit, _ in self._bits(done))
        ones = sum(self._own[bit] for bit, value in self._bits(done) if value)
        pivots: dict[int, tuple[int, int]] = {}
        series = [(0, 0)]
        for bit, value in self._bits(event):
            row, value = forms[bit] & ~fixed, value ^ (forms[bit] & ones).bit_count() & 1
            while (pivot := (row & self._fair).bit_length()) in pivots:
                row, value = row ^ pivots[pivot][0], value ^ pivots[pivot][1]
            if pivot:
                pivots[pivot] = row, value
            elif len(series) == 1 << _MOST_BIASED_EQUATIONS:
                raise NoValue
            else:
                series += [(other ^ row, sign ^ value) for other, sign in series]
        budget.spend(len(series) + len(pivots))
        total = sum(
            (-1) ** sign
            * prod((1 - 2 * p) ** (row & coins).bit_count() for p, coins in self._coins.items())
            for row, sign in series
        )
        return Fraction(total, len(series) << len(pivots))

    def _bits(self, patterns: Mapping[str, int]) -> list[tuple[Bit, int]]:
        return [
            (Bit(name, place), pattern >> place & 1)
            for name, pattern in patterns.items()
            for place in range(self._widths[name])
        ]

    def _under(self, done: frozenset[str]) -> dict[Bit, int]:
        if done not in self._forms:
            forms = self._forms[done] = {}
            for bit, (inputs, flip) in self._ordered:
                forms[bit] = self._own[bit] if flip or bit.variable in done else 0
                for source in () if bit.variable in done else inputs:
                    forms[bit] ^= forms[source]
        return self._forms[done]


class ParityValues:
    """Evaluates queries in one system, given the states of each variable that they mention."""

    def __init__(self, system: ParitySystem, codings: Mapping[str, Coding], budget: Budget) -> None:
        self.system, self.codings, self.budget = system, codings, budget

    def value(self, expr: sympy.Basic, point: Point) -> sympy.Expr:
        """Raises `NoValue` unless every part is a finite real number."""
        self.budget.spend(1)
        if isinstance(expr, Term):
            return self._term(expr, point)
        if isinstance(expr, Summation):
            symbols = [symbol for _, symbol in expr.bound]
            self.budget.spend(prod(len(self.codings[name]) for name, _ in expr.bound))
            cases = product(*(self.codings[name] for name, _ in expr.bound))
            points = ({**point, **dict(zip(symbols, case, strict=True))} for case in cases)
            return sympy.Add(*[self.value(expr.body, at) for at in points])
        if expr.is_Symbol:
            return _number(point.get(expr))
        if expr.is_Float:
            return sympy.Rational(str(expr))
        arithmetic = expr.is_Atom or expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function
        if not arithmetic or isinstance(expr, AppliedUndef):
            raise NoValue
        args = [self.value(arg, point) for arg in expr.args]
        result = expr.func(*args) if args else expr
        if not (result.is_real and result.is_number):
            raise NoValue
        return result

    def _term(self, term: Term, point: Point) -> sympy.Expr:
        def states(values: Mapping[str, sympy.Basic]) -> dict[str, Hashable]:
            return {n: point.get(v) if v.is_Symbol else state_of(v) for n, v in values.items()}

        given, done = states(term.conditions), states(term.interventions)
        if isinstance(term, Expectation):
            name = term.variable
            top = sum(_number(y) * self._joint({name: y} | given, done) for y in self.codings[name])
        else:
            top = self._joint(states(term.outcomes) | given, done)
        return top / self._joint(given, done) if given else top

    def _joint(self, event: States, done: States) -> sympy.Expr:
        try:
            seen, acted = (
                {n: self.codings[n][s] for n, s in part.items()} for part in (event, done)
            )
        except KeyError:  # One symbol stands for variables whose states differ.
            raise NoValue from None
        # States that share a pattern are equally likely.
        shares = prod(list(self.codings[name].values()).count(seen[name]) for name in seen)
        return sympy.Rational(self.system.chance(seen, acted, self.budget) / shares)


def _number(state: object) -> sympy.Expr:
    if not isinstance(state, int | float):
        raise NoValue
    return sympy.Rational(str(state))
