"""A normal form for plain probability: expressions that share one are equal in every model.

It knows no graph, and rests on these laws alone:

1. P(a | do(x), b) is P(a, b | do(x)) / P(b | do(x)), and E[Y | c] is the sum of Y P(Y | c).
2. Summing a joint over one of its outcomes leaves the joint of the others.
3. Arithmetic: equal factors cancel, sums are linear, and a bound symbol's name does not matter.

A product maps factors to integer powers. A factor is a number, a symbol, or a class below.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from sympy import Abs, Add, Basic, Expr, Float, Number, Pow, Rational, S, Symbol, exp, log

from symid.errors import InvalidDerivation
from symid.formula.nodes import Bound, Expectation, Summation, Term

Product = frozenset[tuple[Any, int]]
Scope = Mapping[Any, str]
"""Bound symbols, each with the variable over whose states it ranges."""

ONE: Product = frozenset()
_ZERO: Product = frozenset({(S.Zero, 1)})
_MOST_COPIES = 8


class _Fresh:
    """A symbol that nothing else mentions."""


@dataclass(frozen=True)
class Joint:
    """P(outcomes | do(actions)), as (variable, value) pairs."""

    outcomes: frozenset[tuple[str, Any]]
    actions: frozenset[tuple[str, Any]]

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(value for _, value in self.outcomes | self.actions)

    @cached_property
    def shape(self) -> int:
        return hash(tuple(frozenset(dict(part)) for part in (self.outcomes, self.actions)))


@dataclass(frozen=True)
class Sum:
    """A sum that cannot be split. It binds labels: strings that `_labelled` alone makes."""

    scope: frozenset[tuple[str, str]]
    body: Product

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(factor for factor, _ in self.body).difference(dict(self.scope))

    @cached_property
    def shape(self) -> int:
        return sum(hash((_shape(factor), power)) for factor, power in self.body)


@dataclass(frozen=True)
class Call:
    """A function of products. `Add` and `Abs` are understood; any other is a black box."""

    function: Any
    arguments: tuple[Product, ...]

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(factor for argument in self.arguments for factor, _ in argument)


def _free(factor: Any) -> frozenset[Any]:
    if isinstance(factor, Joint | Sum | Call):
        return factor.free
    return frozenset([factor] if isinstance(factor, Symbol | _Fresh | str) else ())


def _free_in(factors: Iterable[Any]) -> frozenset[Any]:
    return frozenset().union(*map(_free, factors))


def _shape(factor: Any) -> int:
    """A hash that no renaming of symbols changes."""
    return getattr(factor, "shape", 0)


def _is_positive(factor: Any) -> bool:
    """Whether the factor is positive in every model in which all probabilities are."""
    if isinstance(factor, Sum):
        return all(_is_positive(inner) for inner, _ in factor.body)
    if isinstance(factor, Call):
        return factor.function is Add and all(
            _is_positive(f) for a in factor.arguments for f, _ in a
        )
    return isinstance(factor, Joint) or (isinstance(factor, Number) and bool(factor > 0))


# From sympy


def normal_form(expr: Basic, parts: Iterable[Product]) -> Product:
    """The normal form of `expr`, from those of its `operands`."""
    forms = list(parts)
    if isinstance(expr, Term):
        return _term(expr, forms)
    if isinstance(expr, Summation):
        return _summed({symbol: name for name, symbol in expr.bound}, forms[0])
    if expr.is_Mul:
        return _multiplied(pair for form in forms for pair in form)
    if expr.is_Add:
        return added(forms)
    if expr.is_Pow and forms[0] == _ZERO and not all(_is_positive(f) for f, _ in forms[1]):
        raise InvalidDerivation(
            f"it divides by zero, or raises zero to no positive power, in {expr}"
        )
    if expr.is_Pow and expr.exp.is_Integer:
        return _multiplied((factor, power * int(expr.exp)) for factor, power in forms[0])
    if expr.is_Pow or expr.is_Function:
        numbers, rests = zip(*map(_split_number, forms), strict=True)
        if not any(rests):
            if (value := expr.func(*numbers)).is_Rational:
                return _multiplied([(value, 1)])
            if value.is_real is False or value is S.NaN:
                raise InvalidDerivation(f"{expr} has no finite real value")
        if expr.func is Abs:
            # Both signs, in no order, since sympy may choose either.
            forms = sorted(
                (added([_multiplied([(S(n), 1), *forms[0]])]) for n in (1, -1)), key=hash
            )
        return frozenset({(Call(expr.func, tuple(forms)), 1)})
    if expr.is_Float:
        return _multiplied([(_exact(expr), 1)])
    if expr.is_Symbol or (expr.is_Atom and expr.is_finite):
        return _multiplied([(expr, 1)])
    raise InvalidDerivation(f"{expr} is not finite arithmetic on probabilities")


def doubts(expr: Basic, parts: list[Product]) -> set[tuple[str, Any]]:
    """What a power or a function needs: factors that are not zero, or else itself to be defined."""
    unsure = {factor for part in parts[:1] for factor, _ in part if not _is_positive(factor)}
    if expr.is_Pow and expr.exp.is_Integer:
        need, unsure = "nonzero", set() if expr.exp > 0 else unsure
    elif expr.func in (exp, Abs) or (expr.func in (Pow, log) and not unsure):
        return set()
    else:
        need, unsure = "defined", {factor for factor, _ in normal_form(expr, parts)}
    # A summed symbol takes every state, whatever its number among the nested sums.
    names, ranks = {}, Counter[str]()
    for copy in sorted(
        (s for s in _free_in(unsure) if isinstance(s, Bound)), key=lambda s: s.level
    ):
        names[copy] = Summation.symbol(copy.variable, ranks[copy.variable])
        ranks[copy.variable] += 1
    return {(need, _renamed(factor, names)) for factor in unsure if not isinstance(factor, Number)}


def _exact(number: Float) -> Rational:
    """The fraction that a float stands for. Rounding would let 1e20 p + p - 1e20 p be 0."""
    decimal = Fraction(str(number))
    simple = decimal.limit_denominator(1000)
    return Rational(simple if abs(simple - decimal) * 10**14 < abs(decimal) else decimal)


def operands(expr: Basic) -> list[Expr]:
    """The expressions directly inside `expr`; in a term, the values such as ``a + 1``."""
    if isinstance(expr, Term):
        return [value for pairs in expr.parts for _, value in pairs if not value.is_Atom]
    return [expr.body] if isinstance(expr, Summation) else list(expr.args)


def _term(term: Term, compound_values: list[Product]) -> Product:
    values = (Call(None, (form,)) for form in compound_values)
    outcomes, given, actions = (
        frozenset([(name, value if value.is_Atom else next(values)) for name, value in pairs])
        for pairs in term.parts
    )
    divisor = [(Joint(given, actions), -1)] if given else []
    if not isinstance(term, Expectation):
        return frozenset([(Joint(outcomes | given, actions), 1), *divisor])
    state = _Fresh()
    joint = Joint(given | {(term.variable, state)}, actions)
    return _summed({state: term.variable}, frozenset([(state, 1), (joint, 1), *divisor]))


# Arithmetic


def _multiplied(factors: Iterable[tuple[Any, int]]) -> Product:
    number, powers = S.One, Counter[Any]()
    for factor, power in factors:
        if not isinstance(factor, Number):
            powers[factor] += power
        elif factor.is_zero and power < 0:
            raise InvalidDerivation("it divides by zero")
        else:
            number *= factor**power
    if number.is_zero:
        return _ZERO
    powers[number] = int(number is not S.One)
    return frozenset(pair for pair in powers.items() if pair[1])


def _split_number(product: Product) -> tuple[Number, Product]:
    for factor, power in product:
        if isinstance(factor, Number):
            return factor, product - {(factor, power)}
    return S.One, product


def _is_addition(factor: Any, power: int) -> bool:
    return power == 1 and isinstance(factor, Call) and factor.function is Add


def added(products: Iterable[Product]) -> Product:
    """The total of the products, with like terms collected."""
    weights, pending = Counter[Any](), list(products)
    while pending:
        number, rest = _split_number(pending.pop())
        if len(rest) == 1 and _is_addition(*(only := next(iter(rest)))):
            pending += [_multiplied([(number, 1), *term]) for term in only[0].arguments]
        else:
            weights[rest] += number
    terms = [_multiplied([(S(n), 1), *rest]) for rest, n in weights.items() if not S(n).is_zero]
    if len(terms) > 1:
        return frozenset({(Call(Add, tuple(sorted(terms, key=hash))), 1)})
    return terms[0] if terms else _ZERO


# Sums


def _summed(scope: Scope, body: Product) -> Product:
    scope = dict(scope)
    body = _flattened(scope, body)
    while (shorter := _sum_out(scope, body)) is not None:
        body = shorter
    for divisor, power in body:
        # The factors that mention none of a divisor's symbols may sum to that very divisor.
        if power < 0 and isinstance(divisor, Sum) and not divisor.free.isdisjoint(scope):
            outer = {symbol: name for symbol, name in scope.items() if symbol in divisor.free}
            inner = _split({s: name for s, name in scope.items() if s not in outer}, body)
            if dict(inner).get(divisor, 0) > power:
                return _summed(outer, inner)
    additions = [pair for pair in body if _is_addition(*pair) and pair[0].free & scope.keys()]
    if len(additions) == 1:
        rest = body.difference(additions)
        terms = additions[0][0].arguments
        return added(_summed(scope, _multiplied([*rest, *term])) for term in terms)
    return _split(scope, body)


def _flattened(scope: dict[Any, str], body: Product) -> Product:
    """Open the inner sums that depend on `scope`, which gains their symbols, made fresh."""
    factors: list[tuple[Any, int]] = []
    for factor, power in body:
        if isinstance(factor, Sum) and 0 < power <= _MOST_COPIES and factor.free & scope.keys():
            for _ in range(power):
                fresh = {label: _Fresh() for label, _ in factor.scope}
                scope.update({fresh[label]: name for label, name in factor.scope})
                factors += _renamed_product(factor.body, fresh)
        else:
            factors.append((factor, power))
    return _multiplied(factors)


def _sum_out(scope: dict[Any, str], body: Product) -> Product | None:
    """Use law 2 on one joint, and take the symbols that this removes out of `scope`."""
    mentions = Counter(symbol for factor, _ in body for symbol in _free(factor))
    for joint, power in body:
        if power != 1 or not isinstance(joint, Joint):
            continue
        for name, symbol in joint.outcomes:
            if scope.get(symbol) == name and mentions[symbol] == 1:
                rest = Joint(joint.outcomes - {(name, symbol)}, joint.actions)
                if symbol not in rest.free:
                    del scope[symbol]
                    return _multiplied([*body, (joint, -1), (rest, int(bool(rest.outcomes)))])
    return None


def _split(scope: Scope, body: Product) -> Product:
    """The sum as a product of sums that share no bound symbol, and of factors outside them."""
    groups = [frozenset([symbol]) for symbol in scope]
    factors = []
    for factor, power in body:
        if linked := _free(factor).intersection(scope):
            touched = [group for group in groups if group & linked]
            groups = [group for group in groups if not group & linked] + [linked.union(*touched)]
        else:
            factors.append((factor, power))
    for group in groups:
        inside = frozenset(pair for pair in body if _free(pair[0]) & group)
        factors.append((_labelled({symbol: scope[symbol] for symbol in group}, inside, {}), 1))
    return _multiplied(factors)


# Names of bound symbols


def _labelled(scope: Scope, body: Product, outer: Mapping[Any, Any]) -> Sum:
    """Close a sum, and rename its free symbols by `outer`.

    A label holds the sum's height, which exceeds that of any sum inside, so none is captured.
    """
    height = 1 + max((_height(factor) for factor, _ in body), default=0)
    order = _canonical_order(scope, body, outer)
    labels = {symbol: f"{height}.{place}" for place, symbol in enumerate(order)}
    bound = frozenset((label, scope[symbol]) for symbol, label in labels.items())
    return Sum(bound, _renamed_product(body, {**outer, **labels}))


def _height(factor: Any) -> int:
    if isinstance(factor, Sum):
        return int(next(iter(factor.scope))[0].partition(".")[0])
    if isinstance(factor, Call):
        return max((_height(f) for argument in factor.arguments for f, _ in argument), default=0)
    if isinstance(factor, Joint):
        return max(_height(value) for _, value in factor.outcomes | factor.actions)
    return 0


def _canonical_order(scope: Scope, body: Product, outer: Mapping[Any, Any]) -> list[Any]:
    """Order symbols by variable, and copies of one by where they stand. Any order is sound."""
    colours = {symbol: hash(name) for symbol, name in scope.items()}
    while (count := len(set(colours.values()))) < len(scope):
        refined = dict(colours)
        for factor, power in body:
            free = _free(factor)
            around = frozenset(colours[s] if s in scope else outer.get(s, s) for s in free)
            for symbol in free.intersection(scope):
                refined[symbol] += hash((_shape(factor), power, around, colours[symbol]))
        if len(set(refined.values())) <= count:
            uses = Counter(colours.values())
            tied = min((s for s in scope if uses[colours[s]] > 1), key=colours.__getitem__)
            refined = {**colours, tied: max(colours.values()) + 1}
        colours = refined
    return sorted(scope, key=colours.__getitem__)


def _renamed_product(product: Product, names: Mapping[Any, Any]) -> Product:
    return _multiplied((_renamed(factor, names), power) for factor, power in product)


def _renamed(factor: Any, names: Mapping[Any, Any]) -> Any:
    if not isinstance(factor, Joint | Sum | Call):
        return names.get(factor, factor)
    if factor.free.isdisjoint(names):
        return factor
    if isinstance(factor, Joint):
        parts = factor.outcomes, factor.actions
        return Joint(*(frozenset((n, _renamed(v, names)) for n, v in part) for part in parts))
    if isinstance(factor, Sum):
        return _labelled(dict(factor.scope), factor.body, names)
    arguments = [_renamed_product(argument, names) for argument in factor.arguments]
    if factor.function in (Add, Abs):
        arguments.sort(key=hash)
    return Call(factor.function, tuple(arguments))
