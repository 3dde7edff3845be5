"""Sums over the states of variables.

A sum swaps each symbol that it binds for a `Bound` symbol, numbered by how deeply sums over the
same variable nest inside it. The number depends on the body alone, so sums that differ only in the
names of their symbols are equal, and no plain symbol is ever captured.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import lru_cache
from typing import Any

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    KroneckerDelta,
    Mul,
    PoleError,
    S,
    Symbol,
    SympifyError,
    simplify,
    sympify,
)
from sympy.printing.precedence import PRECEDENCE

from symid.errors import QueryError
from symid.formula.nodes.base import (
    Assignments,
    Bound,
    Node,
    Pairs,
    free_in,
    own_symbol,
    pairs_repr,
    read_pairs,
)
from symid.formula.nodes.parts import Part
from symid.formula.nodes.terms import Term
from symid.formula.nodes.unknown import Label


class _PrimedDummy(Dummy):
    """Stands in for a primed bound symbol, so that the sum is primed again when it is rebuilt."""

    __slots__ = ()
    primed = True


class Summation(Node):
    """The sum of `body` over all states of some variables.

    Parameters
    ----------
    body
        Any sympy expression. A bound symbol outside a term stands for the state as a number.
    variables
        A name or an iterable of names, each binding ``Symbol(name)``; or (name, symbol) pairs,
        each binding that symbol to the states of the variable.

    Examples
    --------
    >>> from symid import P
    >>> Summation(P("Y", ["A", "C"]) * P("C"), "C")
    Σ_C P(Y | A, C) P(C)
    """

    __slots__ = ("_depths", "_has_parameters", "bound")
    bound: tuple[tuple[str, Symbol], ...]
    _depths: dict[str, int]
    _has_parameters: bool

    precedence = PRECEDENCE["Add"]

    def __new__(cls, body: Expr, variables: Assignments, *symbols: Symbol) -> Expr:
        # sympy rebuilds a sum from its args: the body, a label with the names, and the symbols.
        if isinstance(variables, Label):
            variables = list(zip(variables.content, symbols, strict=True))
        elif symbols:
            raise TypeError("a sum takes a body and its variables, and no more")
        body, pairs = _read_body(body), _read_bound(variables)
        if not pairs or body is S.Zero:
            return body
        depths, has_parameters = _survey(body)
        # cse rebuilds a sum with symbols in place of parts that mention its bound symbols. Those
        # must keep their numbers, or the parts would not fit when they are put back.
        rebuilt = symbols and all(isinstance(s, Bound) for s in symbols)
        if not (rebuilt and has_parameters):
            body, pairs = _renumber(body, pairs, depths)
        return cls._from_parts(body, pairs)

    @classmethod
    def _from_parts(cls, body: Expr, pairs: Pairs) -> "Summation":
        names, symbols = zip(*pairs, strict=True)
        free = frozenset(free_in(body)).difference(symbols)
        total: Summation = cls.made_of([body, Label(names), *symbols], free)
        total.bound = pairs
        total._depths, has_parameters = _survey(body)
        total._has_parameters = has_parameters
        for name, _ in pairs:
            total._depths[name] = total._depths.get(name, 0) + 1
        return total

    @classmethod
    def from_numbered(cls, body: Expr, pairs: Pairs) -> Expr:
        """Build a sum from sorted pairs whose symbols are likely to be those it would choose."""
        if not pairs:
            return body
        total = cls._from_parts(body, pairs)
        for name, symbol in pairs:
            if not isinstance(symbol, Bound) or symbol.level + 1 != total._depths[name]:  # noqa: SLF001
                return cls(body, pairs)
        return total

    @staticmethod
    @lru_cache(maxsize=1 << 16)
    def symbol(variable: str, level: int = 0, primed: bool = False) -> Symbol:
        """Return the symbol that a sum over `variable` binds, with `level` such sums inside it."""
        return Bound(f"{variable}#{level}" + "'" * primed)

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 3, cls.__name__

    @property
    def body(self) -> Expr:
        """What is summed, written in the symbols of `bound`."""
        return self.args[0]

    def _make_key(self) -> tuple:
        # 0 is never sympy's count of args, by which it keys a power of a sum.
        # Numerators come before denominators, so that a contrast of ratios opens with its plus.
        size = len(self._free) + len(Mul.make_args(self.body))
        return 0, (-size, tuple(symbol.name for _, symbol in self.bound), self.body.sort_key())

    def _binds(self, expr: object) -> bool:
        return any(expr == symbol for _, symbol in self.bound)

    def _captures(self, expr: object) -> bool:
        """Whether something that is put into the body mentions a symbol that this sum binds."""
        if self._has_parameters:  # cse puts parts with such symbols back in place of parameters.
            return self._binds(expr)
        return isinstance(expr, Basic) and any(map(self._binds, free_in(expr)))

    def opened(self) -> tuple[Expr, Pairs]:
        """Return the body and the pairs, in fresh symbols that nothing else can mention."""
        fresh = {s: _PrimedDummy() if s.primed else Dummy() for _, s in self.bound}
        return renamed(self.body, fresh), tuple((name, fresh[s]) for name, s in self.bound)

    def _eval_subs(self, old: Basic, new: Basic) -> Expr | None:
        if self._binds(old) or (old.is_Symbol and old not in self._free):
            return self
        if old.is_Symbol and not self._has_parameters:
            # The same result as sympy's subs, which walks the whole body again at each level.
            return self.xreplace({old: new})
        # sympy hides a part behind a Dummy while it works. That is one value, not one per state.
        if old.has(Node) and (old.has(new) or not isinstance(new, Dummy)):
            return self._swapped(old, new)
        if self._captures(new):
            body, pairs = self.opened()
            return Summation(body._subs(old, new), pairs)
        return None

    def _swapped(self, old: Basic, new: Basic) -> Expr:
        """Substitute for `old` as it is, and with this sum's copies of its variables."""
        if not old.free_symbols.difference(map(own_symbol, self._depths)) <= self._free:
            return self
        opened, pairs = self.opened()
        body = opened.subs(old, new)
        if summed := {own_symbol(n): s for n, s in pairs if own_symbol(n) in old.free_symbols}:
            outside, body = body, body.subs(renamed(old, summed), renamed(new, summed))
            # With simultaneous=True, sympy passes a product of Dummies in place of the new part.
            if body != outside and new.is_Mul and all(a.is_Dummy for a in new.args):
                raise QueryError(
                    f"a simultaneous substitution cannot reach {old} in a sum over its variables",
                    "substitute one term at a time",
                )
        return self if body == opened else Summation(body, pairs)

    def _xreplace(self, rule: Mapping[Basic, Any]) -> tuple[Basic, bool]:
        if self in rule:
            return rule[self], True
        body, variables = self.body, self.args[1:]
        if any(s in rule for _, s in self.bound) or any(
            self._captures(rule[symbol]) for symbol in self._free if symbol in rule
        ):
            body, *variables = self.opened()
        body, changed = body._xreplace(rule)
        return (Summation(body, *variables), True) if changed else (self, False)

    def _eval_derivative(self, by: Expr) -> Expr:
        if by.is_Symbol and by not in self._free:
            return S.Zero
        body, pairs = self.opened()
        return _sum_out_deltas(body.diff(by), pairs)

    def _eval_simplify(self, **options: Any) -> Expr:
        # Inner sums are hidden meanwhile: sympy would simplify each again at every level above it.
        # A stand-in is a constant, so this is safe only where nothing differentiates or binds.
        parts = list(_operands(self.body))
        plain = all(part.is_Atom or isinstance(part, Node) for part in parts)
        stand_ins = {part: Dummy() for part in parts if plain and isinstance(part, Summation)}
        # sympy moves a factor into a Sum even if the Sum binds one of its symbols.
        body = self.body.xreplace(stand_ins) if plain else unbound(self.body, free_in(self.body))
        body = simplify(body, **options)
        inner_sums = {dummy: simplify(inner, **options) for inner, dummy in stand_ins.items()}
        return Summation(body.xreplace(inner_sums), *self.args[1:])

    def _eval_as_leading_term(self, x: Symbol, logx: Expr | None, cdir: int) -> Expr:
        body, pairs = self.opened()
        return _sum_by_powers(body.as_leading_term(x, logx=logx, cdir=cdir), pairs, x)

    def _eval_nseries(self, x: Symbol, n: int, logx: Expr | None, cdir: int = 0) -> Expr:
        body, pairs = self.opened()
        series = body.nseries(x, n=n, logx=logx, cdir=cdir)
        return _sum_by_powers(series.removeO(), pairs, x) + (series.getO() or S.Zero)

    def _eval_is_extended_real(self) -> bool | None:
        return self.body.is_extended_real or None

    def _eval_is_finite(self) -> bool | None:
        return self.body.is_finite or None

    def _eval_is_extended_negative(self) -> bool | None:
        return False if self.body.is_extended_nonnegative else None

    def _sympyrepr(self, printer: Any) -> str:
        return f"Summation({printer._print(self.body)}, {pairs_repr(self.bound, printer)})"


def _read_body(body: object) -> Expr:
    try:
        expr = sympify(body, strict=True)
    except SympifyError:
        expr = None
    if not isinstance(expr, Expr):
        raise QueryError(f"the body of a sum is a sympy expression, not {body!r}")
    return expr


def _read_bound(variables: Assignments) -> Pairs:
    pairs = read_pairs(variables)
    seen = set()
    for name, symbol in pairs:
        if not isinstance(symbol, Symbol):
            raise QueryError(f"a sum over {name!r} binds a symbol, not {symbol!r}")
        if symbol in seen:
            raise QueryError(f"the variable {name!r} is summed over twice in one sum")
        seen.add(symbol)
    return pairs


def _survey(body: Expr) -> tuple[dict[str, int], bool]:
    """Find how deeply sums over each variable nest, and whether a plain symbol is outside terms."""
    depths: dict[str, int] = {}
    has_parameters = False
    pending = [body]
    while pending:
        expr = pending.pop()
        if isinstance(expr, Term | Part):
            continue
        if isinstance(expr, Summation):
            has_parameters |= expr._has_parameters  # noqa: SLF001
            for name, depth in expr._depths.items():  # noqa: SLF001
                depths[name] = max(depth, depths.get(name, 0))
        elif expr.is_Symbol:
            has_parameters |= not isinstance(expr, Bound)
        else:
            pending.extend(expr.args)
    return depths, has_parameters


def _operands(expr: Expr) -> Iterator[Expr]:
    """The parts that arithmetic alone joins."""
    if expr.is_Mul or expr.is_Add or expr.is_Pow:
        for arg in expr.args:
            yield from _operands(arg)
    else:
        yield expr


def _sum_by_powers(series: Expr, pairs: Pairs, x: Symbol) -> Expr:
    """Sum a series in `x` coefficient by coefficient."""
    totals = []
    for term in Add.make_args(series.expand(deep=False)):
        coefficient, power = term.as_independent(x, as_Add=False)
        if power.has(*(symbol for _, symbol in pairs)):
            raise PoleError(f"the powers of {x} in a sum depend on what is summed over")
        number, coefficient = coefficient.as_coeff_Mul()
        totals.append(number * power * Summation(coefficient, pairs))
    return Add(*totals)


def unbound(expr: Expr, symbols: Set[Basic]) -> Expr:
    """The same expression, in which no Sum or Integral binds one of the symbols."""

    def binds(part: Basic) -> bool:
        return not symbols.isdisjoint(getattr(part, "bound_symbols", ()))

    return expr.replace(binds, lambda part: part.as_dummy())


def with_terms(expr: Basic, change: Callable[[Term], Expr]) -> Basic:
    """Change every term. The new ones may mention the symbols of the sums around them."""
    if isinstance(expr, Term):
        return change(expr)
    if isinstance(expr, Summation):
        body, pairs = expr.opened()
        changed = with_terms(body, change)
        return expr if changed == body else Summation(changed, pairs)
    args = tuple(with_terms(arg, change) for arg in expr.args)
    return expr if args == expr.args else expr.func(*args)


def _renumber(body: Expr, pairs: Pairs, depths: dict[str, int]) -> tuple[Expr, Pairs]:
    taken = set(free_in(body)).difference(symbol for _, symbol in pairs)
    chosen = {}
    for name, symbol in pairs:
        level, primed = depths.get(name, 0), getattr(symbol, "primed", False)
        while (canonical := Summation.symbol(name, level, primed)) in taken:
            level += 1
        taken.add(canonical)
        chosen[symbol] = canonical
    changes = {old: new for old, new in chosen.items() if old != new}
    return renamed(body, changes), tuple((name, chosen[symbol]) for name, symbol in pairs)


def renamed(expr: Basic, changes: Mapping[Symbol, Symbol]) -> Basic:
    """Do what xreplace does, but without entering the terms and sums that cannot change."""
    if not changes or (isinstance(expr, Node) and free_in(expr).isdisjoint(changes)):
        return expr
    if expr.is_Symbol:
        return changes.get(expr, expr)
    if isinstance(expr, Term):
        return expr.renamed(changes)
    if isinstance(expr, Summation):
        changes = {old: new for old, new in changes.items() if old in free_in(expr)}
        symbols = {symbol for _, symbol in expr.bound}
        if symbols.isdisjoint(changes.values()) and not any(isinstance(s, Bound) for s in changes):
            return Summation._from_parts(renamed(expr.body, changes), expr.bound)  # noqa: SLF001
    elif expr.is_Mul or expr.is_Add or expr.is_Pow:
        args = tuple(renamed(arg, changes) for arg in expr.args)
        return expr if args == expr.args else expr.func(*args)
    return expr.xreplace(changes)


def _sum_out_deltas(body: Expr, pairs: Pairs) -> Expr:
    """Sum `body`, using that the sum of δ(s, v) f(s) over s is f(v)."""
    for delta in sorted(body.atoms(KroneckerDelta), key=Basic.sort_key):
        for name, symbol in pairs:
            if symbol not in delta.args:
                continue
            (value,) = (arg for arg in delta.args if arg != symbol)
            if symbol in value.free_symbols or not value.free_symbols <= free_in(body):
                continue
            elsewhere = body.xreplace({delta: S.Zero})
            there = (body.xreplace({delta: S.One}) - elsewhere).subs(symbol, value)
            others = tuple(pair for pair in pairs if pair != (name, symbol))
            return _sum_out_deltas(there, others) + _sum_out_deltas(elsewhere, pairs)
    return Summation(body, pairs)
