"""A normal form for plain probability: expressions that share one are equal in every model.

It knows no graph, and rests on these laws alone:

1. Summing a joint probability over one of its outcomes leaves the joint of the others.
2. Arithmetic: equal factors cancel, products distribute over sums, and the name of a summed
   symbol does not matter.

A form is a number times powers of factors. A factor is a `Joint`, a `Sum`, a `Call`, or a tuple
such as ``("symbol", name)``. Cancelling is sound because `proofs` sees that no divisor is zero.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

from symid.calculus.core.syntax import Rejected, Variable, node_of, settings_in, with_values

MOST_TERMS = 20_000
_MOST_COPIED = 16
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
    actions: frozenset[tuple[str, Any]]

    @cached_property
    def values(self) -> list[Any]:
        inner = [pair for variable, _ in self.events for pair in settings_in(variable)]
        return [value for _, value in (*self.events, *self.actions, *inner)]

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(self.values)

    @cached_property
    def is_single_world(self) -> bool:
        plain = {variable for variable, _ in self.events if isinstance(variable, str)}
        return len(plain) == len(self.events)

    def with_values(self, change: Callable[[str, Any], Any]) -> "Joint":
        events = ((with_values(v, change), change(node_of(v), x)) for v, x in self.events)
        return Joint(frozenset(events), frozenset((n, change(n, x)) for n, x in self.actions))


@dataclass(frozen=True)
class Sum:
    """A sum that cannot be split. It binds labels, which `_labelled` alone makes."""

    scope: frozenset[tuple[Any, str]]
    body: Form

    @cached_property
    def free(self) -> frozenset[Any]:
        return _free_in(factor for factor, _ in self.body.powers).difference(dict(self.scope))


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


def joint(events: Iterable[tuple[Variable, Any]], actions: Iterable[Any] = ()) -> Form:
    """A probability. Potential outcomes that all have the same settings become actions."""
    events = frozenset(events)
    rows = [variable[0] for variable, _ in events if isinstance(variable, tuple)]
    if rows and all(
        isinstance(v, tuple) and len(v) == 1 and v[0][1] == rows[0][1] for v, _ in events
    ):
        nodes = {node for node, _ in rows}
        if len(nodes) == len(events) and nodes.isdisjoint(dict(rows[0][1])):
            actions = rows[0][1]
            events = frozenset((node_of(variable), value) for variable, value in events)
    return atom(Joint(events, frozenset(actions))) if events else ONE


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


def _terms(form: Form) -> list[Form]:
    """The terms of a multiple of one bracket; or else the form itself."""
    match list(form.powers):
        case [(factor, 1)] if _is_bracket(factor):
            return [
                term for own in factor.arguments for term in _terms(times(Form(form.number), own))
            ]
    return [form]


def plus(forms: Iterable[Form]) -> Form:
    """The total of the forms, with like terms collected."""
    terms = _collected(term for form in forms for term in _terms(form))
    if len(terms) > 1:
        return atom(Call("+", terms, all(map(is_positive, terms))))
    return next(iter(terms), ZERO)


def _collected(terms: Iterable[Form]) -> frozenset[Form]:
    weights = Counter[Any]()
    for number, powers in terms:
        weights[powers] += number
    return frozenset(Form(number, powers) for powers, number in weights.items() if number)


def expanded(forms: Iterable[Form], scope: Scope | None = None) -> list[Form]:
    """The distributive law: terms with no bracket above the line, or none that `scope` reaches."""
    done, pending, size = [], list(forms), 0
    while pending:
        term = pending.pop()
        brackets = {
            factor: int(exponent)
            for factor, exponent in term.powers
            if _is_bracket(factor) and exponent >= 1
            if scope is None or not factor.free.isdisjoint(scope)
        }
        if not brackets:
            done.append(term)
            continue
        size += prod(max(len(f.arguments), 2) ** min(n, 64) for f, n in brackets.items())
        if size > MOST_TERMS:
            raise Rejected(f"multiplying out its brackets takes over {MOST_TERMS:,} terms")
        rest = times(term, power(Form(1, frozenset(brackets.items())), -1))
        choices = [factor.arguments for factor, n in brackets.items() for _ in range(n)]
        pending += [times(rest, *chosen) for chosen in product(*choices)]
    return done


def are_equal(first: Form, second: Form) -> bool:
    """Whether the difference is zero, with its denominators cleared and its brackets opened."""
    if first == second:
        return True
    shared = power(Form(1, first.powers & second.powers), -1)
    terms = [times(first, shared), times(second, shared, Form(-1))]
    while (total := plus(expanded(terms))) != ZERO:
        terms, below = _terms(total), Counter[Any]()
        for term in terms:
            below |= Counter({f: -exponent for f, exponent in term.powers if _is_bracket(f)})
        if not below:
            return False
        terms = [times(term, Form(1, frozenset(below.items()))) for term in terms]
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
    if (terms := expanded([body], scope)) != [body]:
        return plus(summed(scope, term) for term in terms)
    return _split(scope, body)


def _flattened(scope: dict[Any, str], body: Form) -> Form:
    """Open the inner sums that depend on `scope`, which gains their symbols, made fresh."""
    factors = [body]
    for factor, exponent in body.powers:
        opens = isinstance(factor, Sum) and not factor.free.isdisjoint(scope)
        is_small = opens and (exponent == 1 or exponent * len(factor.scope) <= _MOST_COPIED)
        for _ in range(int(exponent) if is_small else 0):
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
    while len(uses := Counter(colours.values())) < len(scope):
        tied = {symbol for symbol in scope if uses[colours[symbol]] > 1}
        seen, refined = {**outer, **colours}, dict(colours)
        for factor, exponent in body.powers:
            for symbol in _free(factor) & tied:
                place = _shape(factor, seen | {symbol: "here"})
                refined[symbol] += hash((place, str(exponent), colours[symbol]))
        if len(set(refined.values())) <= len(uses):
            refined = {**colours, min(tied, key=colours.__getitem__): max(uses) + 1}
        colours = refined
    return sorted(scope, key=colours.__getitem__)


def _shape(part: Any, seen: Mapping[Any, Any]) -> int:
    """A hash in which each symbol is replaced as `seen` says, and each label by its variable."""

    match part:
        case Form(number, powers):
            return hash((str(number), sum(hash((_shape(f, seen), str(n))) for f, n in powers)))
        case Joint():
            return hash(part.with_values(lambda _, value: _shape(value, seen)))
        case Sum(scope, body):
            return _shape(body, {**seen, **dict(scope)})
        case Call(function, arguments):
            order = tuple if isinstance(arguments, tuple) else sum
            return hash((function, order(_shape(form, seen) for form in arguments)))
    return hash(repr(seen.get(part, part)))


def _renamed_form(form: Form, names: Mapping[Any, Any]) -> Form:
    pairs = ((_renamed(factor, names), exponent) for factor, exponent in form.powers)
    return times(Form(form.number), *(Form(1, frozenset({pair})) for pair in pairs))


def _renamed(factor: Any, names: Mapping[Any, Any]) -> Any:
    if isinstance(factor, tuple):
        return names.get(factor, factor)
    if factor.free.isdisjoint(names):
        return factor
    if isinstance(factor, Joint):
        return factor.with_values(lambda _, value: _renamed(value, names))
    if isinstance(factor, Sum):
        return _labelled(dict(factor.scope), factor.body, names)
    forms = [_renamed_form(form, names) for form in factor.arguments]
    # Renaming may show that two terms of a bracket are one, and a set would then lose one.
    gather: Any = _collected if _is_bracket(factor) else type(factor.arguments)
    return Call(factor.function, gather(forms), factor.positive)
