"""Indicators, and influence functions as text and LaTeX."""

from typing import Any

from sympy import Basic, Expr, Mul, Symbol

from symid.formula.nodes import Bound
from symid.formula.printing.latex import FormulaPrinter, LatexStyle
from symid.formula.printing.style import Style, split_product
from symid.formula.printing.text import TextPrinter, TextStyle
from symid.names import quote


class Indicator(Expr):
    """1 if the observed variable, the first argument, has the given value; otherwise 0.

    Examples
    --------
    >>> from sympy import Integer
    >>> Indicator(Symbol("X"), Integer(1))
    1[X=1]
    """

    is_commutative = True
    is_number = False
    is_Function = True  # So that it needs no brackets in a product.

    def _event(self, kind: Any, printer: Any) -> str:
        style = getattr(printer, "symid_style", None) or kind(printer, self)
        return style.assignment(self.args[0].name, self.args[1])

    def _sympystr(self, printer: Any) -> str:
        return f"1[{self._event(TextStyle, printer)}]"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"\mathbf{{1}}[{self._event(LatexStyle, printer)}]"
        return text if exp is None else f"{text}^{{{exp}}}"


class _WeightFirst(Style[str]):
    """Writes a weight as a fraction of its own, before the residual that it multiplies."""

    times: str

    def product(self, expr: Expr) -> str:
        _, above, below = split_product(expr)
        residuals = [factor for factor in above if factor.is_Add]
        if not (below and residuals):
            return super().product(expr)
        weight = Mul(*(factor for factor in Mul.make_args(expr) if factor != residuals[-1]))
        return self.product(weight) + self.times + self.bracket(self.factor(residuals[-1]))


class _Text(_WeightFirst, TextStyle):
    times = " · "

    def assignment(self, name: str, value: Basic) -> str:
        if value.is_Symbol and not isinstance(value, Bound):
            return f"{quote(name)}={quote(value.name)}"
        return super().assignment(name, value)


class _Latex(_WeightFirst, LatexStyle):
    times = " "


def _in_order(terms: list[Expr]) -> list[Expr]:
    """Weighted residuals, then regressions, then what is subtracted."""

    def place(term: Expr) -> tuple[bool, ...]:
        negative, above, below = split_product(term)
        residual = any(f.is_Add and any(a.is_Symbol for a in f.args) for f in above)
        return not below, negative, not residual, (-term).is_Symbol, not term.has(Indicator)

    return sorted(terms, key=place)


class _TextWriter(TextPrinter):
    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        return _in_order(super()._as_ordered_terms(expr, order))


class _LatexWriter(FormulaPrinter):
    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        return _in_order(super()._as_ordered_terms(expr, order))

    def _print_Mul(self, expr: Expr) -> str:
        return self.style.product(expr)

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        return self.style.name(expr.name)


def influence_text(expr: Expr) -> str:
    """Write an influence function on one line."""
    printer = _TextWriter(expr, False, None)
    printer.style = _Text.attach(printer, expr)
    return printer.doprint(expr)


def influence_latex(expr: Expr, unicode: bool = False) -> str:
    """Write an influence function for mathematics mode."""
    printer = _LatexWriter(expr, False, None, unicode)
    printer.style = _Latex.attach(printer, expr)
    return printer.write(expr)
