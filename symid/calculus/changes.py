"""The parts in which two long expressions differ."""

from collections.abc import Iterable
from itertools import count

from sympy import Add, Expr, Mul, Symbol

from symid.formula.nodes import Summation
from symid.formula.nodes.base import free_in, own_symbol

Change = tuple[Expr, Expr]
Renaming = dict[Symbol, Symbol]


def changes(before: Expr, after: Expr, outside: Iterable[Symbol] = ()) -> list[Change]:
    """Pairs of an old part and the new part that stands in its place.

    A summed variable keeps the primes that it has in print, beside the symbols `outside`.
    """
    taken = frozenset({*outside, *free_in(before), *free_in(after)})
    return list(dict.fromkeys(_changes(before, after, taken, {})))


def _changes(old: Expr, new: Expr, taken: frozenset[Symbol], shown: Renaming) -> list[Change]:
    """`shown` is applied only to the parts that differ, since most of a long formula does not."""
    if old == new:
        return []
    if isinstance(old, Summation) and _outline(old) == _outline(new):
        symbols = _copies(old, taken)
        own, other = (
            shown | {s: copy for (_, s), copy in zip(total.bound, symbols, strict=True)}
            for total in (old, new)
        )
        if own == other:
            return _changes(old.body, new.body, taken.union(symbols), own)
        return _changes(old.body.xreplace(own), new.body.xreplace(other), taken.union(symbols), {})
    if old.is_Pow and new.is_Pow and old.exp == new.exp:
        return _changes(old.base, new.base, taken, shown)
    kind = Add if old.is_Add and new.is_Add else Mul
    olds, news = kind.make_args(old), kind.make_args(new)
    shared = set(olds) & set(news)
    gone, come = ([part for part in parts if part not in shared] for parts in (olds, news))
    if not gone:
        return [(old.xreplace(shown), new.xreplace(shown))]
    # A numerator and its denominator, or the halves of a contrast, often change together.
    by_outline = {_outline(part): part for part in come}
    paired = len(gone) == len(come) and set(map(_outline, gone)) == by_outline.keys()
    if paired and len(by_outline) == len(come) and (shared or len(gone) > 1):
        pairs = [(part, by_outline[_outline(part)]) for part in gone]
        return [change for pair in pairs for change in _changes(*pair, taken, shown)]
    return [(kind(*gone).xreplace(shown), kind(*come).xreplace(shown))]


def _outline(expr: Expr) -> object:
    """What a step inside the expression leaves alone."""
    if isinstance(expr, Summation):
        return tuple(name for name, _ in expr.bound)
    if expr.is_Pow:
        return _outline(expr.base), expr.exp
    return expr.as_coeff_Mul()[0]


def _copies(total: Summation, taken: frozenset[Symbol]) -> list[Symbol]:
    """Symbols for a sum's variables, with as few primes as tell them from the free ones."""
    symbols: dict[Symbol, None] = {}
    for name, _ in total.bound:
        copies = (Summation.symbol(name, n - 1, True) if n else own_symbol(name) for n in count())
        symbols[next(s for s in copies if s not in taken and s not in symbols)] = None
    return list(symbols)
