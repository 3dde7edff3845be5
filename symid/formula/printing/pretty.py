"""Formulas in two dimensions, for ``sympy.pprint``."""

from sympy import Basic
from sympy.core.symbol import Str
from sympy.printing.pretty.stringpict import prettyForm, stringPict

from symid.formula.nodes import Bound, Term
from symid.formula.printing.style import Style, number_text
from symid.formula.printing.text import term_text
from symid.names import quote


class PrettyStyle(Style[prettyForm]):
    """The style of ``pprint``, in Unicode or ASCII."""

    equals = " = "

    def name(self, name: str) -> str:
        return quote(name)

    def assignment(self, name: str, value: Basic) -> str:
        if isinstance(value, Bound):
            text = self._bound(value)
        elif isinstance(value, Str) or value.is_Symbol:
            text = self.name(value.name)
        else:
            text = number_text(value)
        return f"{self.name(name)} = {text}"

    def atom(self, text: str) -> prettyForm:
        return prettyForm(text)

    def term(
        self, conditions: list[str], interventions: list[str], term: Term, raised: str
    ) -> prettyForm:
        return prettyForm(term_text(self.outcomes(term), conditions, interventions, term, raised))

    def summation(self, symbols: list[str], body: prettyForm) -> prettyForm:
        sign = stringPict("∑" if self.printer._use_unicode else "sum")
        sign = stringPict(*sign.below(",".join(symbols)))
        return prettyForm(*stringPict.next(sign, " ", body), binding=prettyForm.ADD)

    def bracket(self, printed: prettyForm) -> prettyForm:
        return prettyForm(*printed.parens())

    def join(self, negative: bool, above: list[prettyForm], below: list[prettyForm]) -> prettyForm:
        picture = _row(above)
        if below:
            picture = prettyForm(*stringPict.stack(picture, stringPict.LINE, _row(below)))
        return prettyForm(*picture.left("- ")) if negative else picture


def _row(factors: list[prettyForm]) -> prettyForm:
    spaced = [piece for factor in factors for piece in (" ", factor)]
    return prettyForm(*stringPict.next(*spaced[1:]))
