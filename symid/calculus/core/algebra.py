"""A normal form for plain probability: expressions that share one are equal in every model.

It knows no graph, and rests on these laws alone:

1. Summing a joint probability over one of its outcomes leaves the joint of the others.
2. Arithmetic: equal factors cancel, products distribute over sums, and the name of a summed
   symbol does not matter.

A form is a number times powers of factors. A factor is a `Joint`, a `Sum`, a `Call`, or a tuple
such as ``("symbol", name)``. Cancelling is sound because `proofs` sees that no divisor is zero.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from symid.calculus.core.syntax import Rejected, Variable, node_of, settings_in, with_values

MOST_TERMS = 20_000
_MOST_COPIES = 8
_MOST_BITS = 100_000
_FRESH = count()

Events = frozenset[tuple[Variable, Any]]
Scope = Mapping[Any, str]
"""Summed symbols, each with the variable over whose states it ranges."""


class Form(NamedTuple):
    number: Any
    """A whole number or a Fraction."""
    powers: frozenset[tuple[Any, Any]] = frozenset()


ZERO, ONE = Form(0), Form(1)


@dataclass(frozen=True)
class Joint:
    """The probability that variables have values, under actions that they all share."""

    events: Events
    actions: Events

    @cached_property
    def values(self) -> list[Any]:
        inner = [pair for variable, _ in self.events for pair in settings_in(variable)]
        return [value for _, value in (*self.events, *self.actions, *inner)]

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(self.values)

    @cached_property
    def shape(self) -> int:
        return hash((frozenset(node_of(v) for v, _ in self.events), frozenset(dict(self.actions))))

    @cached_property
    def is_single_world(self) -> bool:
        plain = {variable for variable, _ in self.events if isinstance(variable, str)}
        return len(plain) == len(self.events)


@dataclass(frozen=True)
class Sum:
    """A sum that cannot be split. It binds labels, which `_labelled` alone makes."""

    scope: frozenset[tuple[Any, str]]
    body: Form

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(factor for factor, _ in self.body.powers).difference(dict(self.scope))

    @cached_property
    def shape(self) -> int:
        return sum(hash((getattr(f, "shape", 0), power)) for f, power in self.body.powers)


@dataclass(frozen=True)
class Call:
    """A function of forms, which are a set if their order does not matter. Only + is understood."""

    function: str
    arguments: tuple[Form, ...] | frozenset[Form]
    positive: bool = False

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(factor for form in self.arguments for factor, _ in form.powers)


def _free(factor: Any) -> frozenset[Any]:
    if isinstance(factor, tuple):
        return frozenset([factor] if factor[0] in ("symbol", "summed", "fresh", "label") else ())
    return factor.free


def _free_in(factors: Iterable[Any]) -> frozenset[Any]:
    return frozenset().union(*map(_free, factors))


def is_positive(form: Form) -> bool:
    """Whether the form is positive in every model whose single-world probabilities are."""

    def holds(factor: Any) -> bool:
        if isinstance(factor, Joint):
            return factor.is_single_world
        if isinstance(factor, Sum):
            return is_positive(factor.body)
        return isinstance(factor, Call) and factor.positive

    return form.number > 0 and all(holds(factor) for factor, _ in form.powers)


# Arithmetic


def atom(factor: Any) -> Form:
    return Form(1, frozenset({(factor, 1)}))


def joint(events: Iterable[tuple[Variable, Any]], actions: Events = frozenset()) -> Form:
    """A probability. Potential outcomes that all have the same settings become actions."""
    events = frozenset(events)
    rows = [variable[0] for variable, _ in events if isinstance(variable, tuple)]
    if rows and all(
        isinstance(v, tuple) and len(v) == 1 and v[0][1] == rows[0][1] for v, _ in events
    ):
        nodes = {node for node, _ in rows}
        if len(nodes) == len(events) and nodes.isdisjoint(dict(rows[0][1])):
            actions = frozenset(rows[0][1])
            events = frozenset((node_of(variable), value) for variable, value in events)
    return atom(Joint(events, actions)) if events else ONE


def times(*forms: Form) -> Form:
    number: Any = 1
    powers: dict[Any, Any] = {}
    for form in forms:
        number *= form.number
        for factor, exponent in form.powers:
            powers[factor] = powers.get(factor, 0) + exponent
    return Form(number, frozenset(pair for pair in powers.items() if pair[1])) if number else ZERO


def power(form: Form, exponent: Any) -> Form:
    """A whole power; or any rational power of a positive form whose number is 1."""
    if not form.number and exponent <= 0:
        raise Rejected("it divides by zero")
    number = form.number
    if number != 1:
        if (abs(number.numerator) * number.denominator).bit_length() * abs(exponent) > _MOST_BITS:
            raise Rejected(f"it has a number of more than {_MOST_BITS:,} bits")
        number = Fraction(number) ** exponent
    return times(Form(number, frozenset((f, own * exponent) for f, own in form.powers)))


def _is_bracket(factor: Any) -> bool:
    return isinstance(factor, Call) and factor.function == "+"


def plus(forms: Iterable[Form]) -> Form:
    """The total of the forms, with like terms collected."""
    weights, pending = Counter[Any](), list(forms)
    while pending:
        number, powers = pending.pop()
        factor, exponent = next(iter(powers), (Call("", ()), 0))
        if len(powers) == exponent == 1 and _is_bracket(factor):
            pending += [times(Form(number), term) for term in factor.arguments]
        else:
            weights[powers] += number
    terms = frozenset(Form(n, powers) for powers, n in weights.items() if n)
    if len(terms) > 1:
        return atom(Call("+", terms, all(map(is_positive, terms))))
    return next(iter(terms), ZERO)


def expanded(form: Form, scope: Scope | None = None) -> list[Form]:
    """The distributive law: terms with no bracket above the line, or none that `scope` reaches."""
    done, pending = [], [form]
    for _ in range(MOST_TERMS):
        term = pending.pop()
        brackets = [f for f, exponent in term.powers if _is_bracket(f) and exponent >= 1]
        if brackets := [f for f in brackets if scope is None or not f.free.isdisjoint(scope)]:
            rest = times(term, power(atom(brackets[0]), -1))
            pending += [times(rest, part) for part in brackets[0].arguments]
        else:
            done.append(term)
        if not pending:
            return done
    raise Rejected(f"multiplying out its brackets takes over {MOST_TERMS:,} terms")


def are_equal(first: Form, second: Form) -> bool:
    """Whether the difference is zero, with its denominators cleared and its brackets opened."""
    if first == second:
        return True
    shared = power(Form(1, first.powers & second.powers), -1)
    terms = [times(first, shared), times(second, shared, Form(-1))]
    while (total := plus(part for term in terms for part in expanded(term))) != ZERO:
        terms = expanded(total)
        below = [f for term in terms for f, n in term.powers if _is_bracket(f) and n < 0]
        if not below:
            return False
        terms = [times(term, atom(below[0])) for term in terms]
    return True


# Sums


def summed(scope: Scope, body: Form) -> Form:
    """The sum of the body over all states of the symbols in `scope`."""
    scope = dict(scope)
    body = _flattened(scope, body)
    while (shorter := _sum_out(scope, body)) is not None:
        body = shorter
    for divisor, exponent in body.powers:
        # The factors that mention none of a divisor's symbols may sum to that very divisor.
        if exponent < 0 and isinstance(divisor, Sum) and not divisor.free.isdisjoint(scope):
            outer = {symbol: name for symbol, name in scope.items() if symbol in divisor.free}
            inner = _split({s: name for s, name in scope.items() if s not in outer}, body)
            if dict(inner.powers).get(divisor, 0) > exponent:
                return summed(outer, inner)
    if (terms := expanded(body, scope)) != [body]:
        return plus(summed(scope, term) for term in terms)
    return _split(scope, body)


def _flattened(scope: dict[Any, str], body: Form) -> Form:
    """Open the inner sums that depend on `scope`, which gains their symbols, made fresh."""
    factors = [body]
    for factor, exponent in body.powers:
        opens = isinstance(factor, Sum) and exponent in range(1, _MOST_COPIES + 1)
        for _ in range(int(exponent) if opens and not factor.free.isdisjoint(scope) else 0):
            fresh = {label: ("fresh", next(_FRESH)) for label, _ in factor.scope}
            scope.update({fresh[label]: name for label, name in factor.scope})
            factors += [_renamed_form(factor.body, fresh), power(atom(factor), -1)]
    return times(*factors)


def _sum_out(scope: dict[Any, str], body: Form) -> Form | None:
    """Use law 1 on one joint, and take the symbols that this removes out of `scope`."""
    mentions = Counter(symbol for factor, _ in body.powers for symbol in _free(factor))
    for factor, exponent in body.powers:
        if exponent == 1 and isinstance(factor, Joint):
            own = Counter(symbol for value in factor.values for symbol in _free(value))
            gone = {
                (variable, symbol)
                for variable, symbol in factor.events
                if scope.get(symbol) == node_of(variable) and mentions[symbol] == own[symbol] == 1
            }
            for _, symbol in gone:
                del scope[symbol]
            if gone:
                rest = joint(factor.events - gone, factor.actions)
                return times(body, power(atom(factor), -1), rest)
    return None


def _split(scope: Scope, body: Form) -> Form:
    """The sum as a product of sums that share no summed symbol, and of factors outside them."""
    groups = [frozenset([symbol]) for symbol in scope]
    for factor, _ in body.powers:
        if linked := _free(factor).intersection(scope):
            touched = [group for group in groups if group & linked]
            groups = [group for group in groups if not group & linked] + [linked.union(*touched)]
    forms = [body]
    for group in groups:
        inside = Form(1, frozenset(p for p in body.powers if _free(p[0]) & group))
        total = _labelled({symbol: scope[symbol] for symbol in group}, inside, {})
        forms += [atom(total), power(inside, -1)]
    return times(*forms)


# Names of summed symbols


def _labelled(scope: Scope, body: Form, outer: Mapping[Any, Any]) -> Sum:
    """Close a sum, and rename its free symbols by `outer`.

    A label holds the sum's height, which exceeds that of any sum inside, so none is captured.
    """
    height = 1 + max((_height(factor) for factor, _ in body.powers), default=0)
    order = _canonical_order(scope, body, outer)
    labels = {symbol: ("label", height, place) for place, symbol in enumerate(order)}
    bound = frozenset((label, scope[symbol]) for symbol, label in labels.items())
    return Sum(bound, _renamed_form(body, {**outer, **labels}))


def _height(factor: Any) -> int:
    if isinstance(factor, Sum):
        return int(next(iter(factor.scope))[0][1])
    if isinstance(factor, Call):
        return max((_height(f) for form in factor.arguments for f, _ in form.powers), default=0)
    return max(map(_height, factor.values)) if isinstance(factor, Joint) else 0


def _canonical_order(scope: Scope, body: Form, outer: Mapping[Any, Any]) -> list[Any]:
    """Order symbols by variable, and copies of one by where they stand. Any order is sound."""
    colours = {symbol: hash(name) for symbol, name in scope.items()}
    while (distinct := len(set(colours.values()))) < len(scope):
        refined = dict(colours)
        for factor, exponent in body.powers:
            free = _free(factor)
            around = frozenset(colours[s] if s in scope else outer.get(s, s) for s in free)
            for symbol in free.intersection(scope):
                refined[symbol] += hash((_role(factor, symbol), exponent, around, colours[symbol]))
        if len(set(refined.values())) <= distinct:
            uses = Counter(colours.values())
            tied = min((s for s in scope if uses[colours[s]] > 1), key=colours.__getitem__)
            refined = {**colours, tied: max(colours.values()) + 1}
        colours = refined
    return sorted(scope, key=colours.__getitem__)


def _role(factor: Any, symbol: Any) -> int:
    """A hash of a symbol's place in a factor that no renaming of summed symbols changes."""
    if not isinstance(factor, Joint):
        return getattr(factor, "shape", 0)

    def seen(value: Any) -> Any:
        return value == symbol if _free(value) else value

    pairs = [(with_values(variable, seen), seen(value)) for variable, value in factor.events]
    return hash((frozenset(pairs), frozenset((n, seen(value)) for n, value in factor.actions)))


def _renamed_form(form: Form, names: Mapping[Any, Any]) -> Form:
    pairs = ((_renamed(factor, names), exponent) for factor, exponent in form.powers)
    return times(Form(form.number), *(Form(1, frozenset({pair})) for pair in pairs))


def _renamed(factor: Any, names: Mapping[Any, Any]) -> Any:
    def value(old: Any) -> Any:
        return _renamed(old, names)

    if isinstance(factor, tuple):
        return names.get(factor, factor)
    if factor.free.isdisjoint(names):
        return factor
    if isinstance(factor, Joint):
        parts = factor.events, factor.actions
        return Joint(*(frozenset((with_values(n, value), value(v)) for n, v in p) for p in parts))
    if isinstance(factor, Sum):
        return _labelled(dict(factor.scope), factor.body, names)
    forms = [_renamed_form(form, names) for form in factor.arguments]
    if factor.function == "+":
        # Renaming may show that two sums are one, and a set would then lose a term.
        weights = Counter[Any]()
        for number, powers in forms:
            weights[powers] += number
        forms = [Form(number, powers) for powers, number in weights.items()]
    return Call(factor.function, type(factor.arguments)(forms), factor.positive)
