"""Probabilities and means of nested potential outcomes, as sympy expressions."""

from typing import Any, Self

from sympy import Basic, Expr, S, Symbol
from sympy.core.symbol import Str

from symid.criteria.selection import PathSelection
from symid.criteria.unfolding import Notation
from symid.formula.base import read_pairs
from symid.formula.style import number_text
from symid.formula.unknown import Label, UnknownFunction, as_argument
from symid.latex_names import name_to_latex, text_to_latex
from symid.names import quote


class _Paths(Label):
    """Holds a selection among the arguments of an expression."""

    __slots__ = ()

    def _hashable_content(self) -> tuple[str, ...]:
        return str(self.content.graph), self.content.treatment, str(self.content)

    def _sympystr(self, printer: Any) -> str:
        return str(self.content)


class Nested(UnknownFunction):
    """Arguments: the paths, the active and the reference value, and the outcome's value.

    Without the last, this is the outcome's mean.
    """

    is_extended_real = True

    def __new__(cls, paths: PathSelection | _Paths, *values: Any) -> Self:
        held = paths if isinstance(paths, _Paths) else _Paths(paths)
        read = (read_pairs({"value": value})[0][1] for value in values)
        return Expr.__new__(cls, held, *map(as_argument, read))

    @property
    def selection(self) -> PathSelection:
        """The paths along which the treatment is active."""
        return self.args[0].content

    def sort_key(self, order: object = None) -> tuple:
        """More paths first, so that an effect prints as E[Y_ā] - E[Y_a]."""
        key = -self.selection.count(), (str(self),)
        return self.class_key(), key, S.One.sort_key(), S.One

    def _inside(self, printer: Any, latex: bool) -> str:
        def write(value: Basic) -> str:
            if isinstance(value, Str):
                return (text_to_latex if latex else quote)(value.name)
            if isinstance(value, Symbol):
                return (name_to_latex if latex else quote)(value.name)
            return number_text(value) if value.is_Float else printer._print(value)

        active, reference, *state = self.args[1:]
        text = Notation(self.selection.unfold(), write(active), write(reference), latex).brief()
        if state and state[0] != Symbol(self.selection.outcome):
            text += (" = " if latex else "=") + write(state[0])
        return text

    def _sympystr(self, printer: Any) -> str:
        return ("E[{}]" if len(self.args) == 3 else "P({})").format(self._inside(printer, False))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        inside = self._inside(printer, True)
        latex = rf"\mathrm{{E}}[{inside}]" if len(self.args) == 3 else f"P({inside})"
        return latex if exp is None else f"{latex}^{{{exp}}}"

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self)
