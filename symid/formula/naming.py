"""Names for the repeated parts of a formula, and for the halves of its wide fractions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from sympy import Basic, Expr, Function, S, Symbol
from sympy.core.function import AppliedUndef

from symid.formula.nodes import Summation
from symid.formula.nodes.base import Bound, free_in, own_symbol, quotient
from symid.formula.nodes.parts import definitions_in
from symid.formula.nodes.summation import renamed
from symid.formula.nodes.unknown import UnknownFunction
from symid.formula.printing.latex import FormulaPrinter
from symid.formula.printing.style import split_product
from symid.formula.printing.widths import DEFAULT_WIDTH, check_width, width_of
from symid.names import name_key

_WORTH_NAMING = 0.6
"""A name with its arguments must be at most this share of the width of what it stands for."""


class NamedParts(NamedTuple):
    """A formula in terms of functions, and the definition of each, outermost first."""

    short: Expr
    definitions: dict[Expr, Expr]

    def expanded(self) -> Expr:
        """Return the formula with every definition put back."""
        known: dict[type, tuple[tuple[Basic, ...], Expr]] = {}

        def expand(expr: Expr) -> Expr:
            if expr.func not in known:
                return _rebuilt(expr, expand)
            parameters, body = known[expr.func]
            changes = zip(parameters, expr.args, strict=True)
            return body.xreplace({old: new for old, new in changes if old != new})

        pending = {head.func: (head.args, body) for head, body in self.definitions.items()}

        def define_used_by(expr: Expr) -> None:
            for call in expr.atoms(AppliedUndef):
                if call.func in pending:
                    parameters, body = pending.pop(call.func)
                    define_used_by(body)
                    known[call.func] = parameters, expand(body)

        define_used_by(self.short)
        return expand(self.short)


def named_parts(
    expr: Expr, *, width: float = DEFAULT_WIDTH, beside: Basic | None = None
) -> NamedParts:
    """Name the sums that a formula repeats, and the numerators and denominators that are too wide.

    Each name is a sympy function of the part's free variables. A part keeps its place if its name
    would not be much shorter.

    Parameters
    ----------
    expr
        A formula.
    width
        The width of a line, in characters.
    beside
        An expression that will be shown with this one, whose names are avoided too.

    Examples
    --------
    >>> from symid import parse
    >>> formula = parse("(sum_W P(X, Y | W, Z) P(W)) / (sum_W P(X | W, Z) P(W))")
    >>> parts = named_parts(formula, width=30)
    >>> parts.short
    f_1(X, Y, Z)/f_2(X, Z)
    >>> parts.expanded() == formula
    True
    """
    check_width(width)
    namer = _Namer(expr, width, beside)
    short = namer.inside(expr)
    # The list grows while it is read: a definition may use further names.
    definitions = {head: namer.inside(body) for head, body in namer.queue}
    return NamedParts(short, definitions)


class _Namer:
    def __init__(self, whole: Expr, width: float, beside: Basic | None) -> None:
        self.width = width
        self.printer = FormulaPrinter(whole, False, beside, False)
        functions = {call.name for call in whole.atoms(AppliedUndef)}
        own = definitions_in(whole)[::-1]
        self.letter = unused_letter(self.printer.style.names | functions | {d.name for d in own})
        self.uses: Counter[Expr] = Counter()
        self._count(whole)
        self.functions: dict[Expr, type] = {}
        self.queue: list[tuple[Expr, Expr]] = [(d.head, d.body) for d in own]

    def _count(self, expr: Expr) -> None:
        if isinstance(expr, Summation) or expr.is_Add:
            body = _opened(expr)[0]
            self.uses[body] += 1
            if self.uses[body] > 1:
                return
        for part in _parts(expr):
            self._count(part)

    def inside(self, expr: Expr) -> Expr:
        """Return `expr` with names for its parts, though not for itself."""
        if not (expr.is_Mul or expr.is_Pow):
            return _rebuilt(expr, self._shortened)
        negative, above, below = split_product(expr)
        if not below:
            return _rebuilt(expr, self._shortened)
        sign = S.NegativeOne if negative else S.One
        return sign * self._half(above) / self._half(below)

    def _half(self, factors: list[Expr]) -> Expr:
        half = quotient(factors)
        # A sum's index is set beside its sign in a fraction, which takes more room.
        if width_of(rf"\frac{{{self.printer.style.product(half)}}}{{1}}") > 0.75 * self.width:
            return self._named(half) or self._shortened(half)
        return self._shortened(half)

    def _shortened(self, expr: Expr) -> Expr:
        repeated = (isinstance(expr, Summation) or expr.is_Add) and self.uses[_opened(expr)[0]] > 1
        return (repeated and self._named(expr)) or self.inside(expr)

    def _named(self, part: Expr) -> Expr | None:
        body, arguments = _opened(part)
        if body not in self.functions:
            listed = ", ".join(map(self.printer.write, arguments))
            if width_of(f"f_{{1}}({listed})") > _WORTH_NAMING * width_of(self.printer.write(body)):
                return None
            function = self.functions[body] = Function(f"{self.letter}_{len(self.functions) + 1}")
            self.queue.append((function(*arguments), body))
        return self.functions[body](*arguments.values())


def _variable(symbol: Symbol) -> str:
    return symbol.variable if isinstance(symbol, Bound) else symbol.name


def _opened(part: Expr) -> tuple[Expr, dict[Symbol, Symbol]]:
    """Write a part in plain symbols, and map each to the symbol that it stands for."""
    free = sorted(free_in(part), key=lambda s: (name_key(_variable(s)), s.name))
    mentions = Counter(map(_variable, free))
    # Where two copies of a variable are free, the summed one stays as it is, and prints primed.
    arguments = {
        own_symbol(s.variable) if isinstance(s, Bound) and mentions[s.variable] == 1 else s: s
        for s in free
    }
    return renamed(part, {old: new for new, old in arguments.items() if old != new}), arguments


def unused_letter(names: Iterable[str]) -> str:
    """A letter for parts, which none of these names starts with."""
    used = {re.sub(r"_?[0-9]*$", "", name).lower() for name in names}
    letters = (letter * times for times in count(1) for letter in "fghq")
    return next(letter for letter in letters if letter not in used)


def _parts(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, Summation):
        return (expr.body,)
    if isinstance(expr, UnknownFunction):
        return ()
    return expr.args if expr.is_Mul or expr.is_Add or expr.is_Pow or expr.is_Function else ()


def _rebuilt(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    parts = tuple(map(change, _parts(expr)))
    if parts == _parts(expr):
        return expr
    return Summation(parts[0], expr.bound) if isinstance(expr, Summation) else expr.func(*parts)
