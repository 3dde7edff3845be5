"""What makes sympy treat a term or a sum as it treats an unknown function ``f(X)``.

sympy takes any other compound object for a constant in some places, such as `solve` and `limit`.
It expects each argument of a function to be an expression, so names and text go in as constants.
"""

from typing import Any, Self

from sympy import AtomicExpr, Basic, Dummy, Expr, Function, Order, PoleError, S, Symbol, factorial
from sympy.core.symbol import Str

_NOT_FINITE = (S.Infinity, S.NegativeInfinity, S.ComplexInfinity, S.NaN)


class Label(AtomicExpr):
    """An argument that tells which function is meant, such as the names of a term's variables."""

    __slots__ = ("content",)
    content: Any

    is_real = True

    def __new__(cls, content: Any) -> Self:
        label = AtomicExpr.__new__(cls)
        label.content = content
        return label

    def __getnewargs__(self) -> tuple[Any]:
        return (self.content,)

    def _hashable_content(self) -> tuple:
        return (repr(self.content),)

    def _sympystr(self, printer: Any) -> str:
        return repr(self.content)


class Text(Str, AtomicExpr):
    """A text state as an argument. It equals the ``Str`` that stands for the state elsewhere."""

    __slots__ = ()

    is_real = True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Str) and other.name == self.name

    def __hash__(self) -> int:
        return hash(Str(self.name))

    def _eval_subs(self, old: Basic, new: Basic) -> Basic:
        return new if self == old else self


def as_argument(value: Basic) -> Expr:
    """A value as it stands among the arguments of a function."""
    return Text(value.name) if type(value) is Str else value


class UnknownFunction(Function):
    """A smooth function of its free symbols, of which nothing else is known."""

    __slots__ = ()

    is_commutative = True
    is_number = False

    def _eval_evalf(self, prec: int) -> None:
        return None

    def _eval_is_finite(self) -> bool | None:
        # A limit may leave a mean at an infinite value, where it may be infinite too.
        return None if self.has(*_NOT_FINITE) else True

    def _eval_conjugate(self) -> Expr | None:
        return self if self.is_extended_real else None

    def _eval_derivative(self, by: Expr) -> Expr | None:
        return None if by in self.free_symbols else S.Zero

    def _eval_subs(self, old: Basic, new: Basic) -> Expr | None:
        # sympy looks for a period or a range by putting a symbol in place of the first argument.
        if old == self.args[0] and isinstance(old, Label):
            raise NotImplementedError(f"nothing is known of how {self} varies")
        return None

    def _eval_is_meromorphic(self, x: Symbol, point: Expr) -> bool | None:
        return None if x in self.free_symbols else True

    def _eval_rewrite_as_tractable(self, *args: Expr, limitvar: Any = None, **hints: Any) -> None:
        # The algorithm for limits would assume that this grows more slowly than an exponential.
        if limitvar in self.free_symbols:
            raise PoleError(f"nothing is known of how {self} grows")

    def _eval_as_leading_term(self, x: Symbol, logx: Expr | None, cdir: int) -> Expr:
        return _at_zero(self, x)

    def _eval_nseries(self, x: Symbol, n: int, logx: Expr | None, cdir: int = 0) -> Expr:
        # No coefficient may mention x, even as the variable of a derivative.
        xi = Dummy("xi")
        slopes = [_at_zero(self.subs(x, xi).diff(xi, k), xi) for k in range(max(n, 1))]
        terms = [slope * x**k / factorial(k) for k, slope in enumerate(slopes)]
        return sum(terms) + Order(x ** len(terms), x)


def _at_zero(expr: Expr, x: Symbol) -> Expr:
    # A term refuses nan as a value, with a QueryError.
    try:
        value = expr.subs(x, 0)
    except ValueError:
        value = S.NaN
    if value.has(*_NOT_FINITE):
        raise PoleError(f"cannot expand {expr} around {x} = 0")
    return value
