"""The symbols of a linear model, and the values that users give in their place."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from sympy import Expr, Float, Rational, S, Symbol, sympify
from sympy.printing.pretty.stringpict import prettyForm

from symid.arguments import mapping
from symid.errors import QueryError, SymidError
from symid.graph.graph import Graph
from symid.graph.potentials import Potential, Variable
from symid.latex_names import name_to_latex, text_to_latex
from symid.names import printable, quote

Value: TypeAlias = Expr | float | str
"""A number, a sympy expression, or text that is a number or the name of a symbol."""

MAX_DECORATED = 500
"""With more nodes or edges than this, symbols print as identifiers.

lambdify rewrites the whole expression once for each argument that does not.
"""

_LETTER = re.compile(r"[A-Za-z][0-9]*")
_EXACT = re.compile(r"[+-]?[0-9]+(/0*[1-9][0-9]*)?")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


class ModelSymbol(Symbol):
    """A symbol that prints as mathematics, and whose name is an identifier for generated code.

    If the text is an identifier it must be the name too, since lambdify uses both.
    """

    __slots__ = ("tex", "text")
    text: str
    tex: str

    def __new__(cls, name: str, text: str, tex: str) -> "ModelSymbol":
        symbol = Symbol.__xnew__(cls, name)
        symbol.text, symbol.tex = text, tex
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[str, str, str], dict[str, Any]]:
        return (self.name, self.text, self.tex), {}

    def _hashable_content(self) -> tuple[str, ...]:
        return self.name, self.text, self.tex

    def _sympystr(self, printer: Any) -> str:
        return self.text

    def _sympyrepr(self, printer: Any) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.text!r}, {self.tex!r})"

    def _pretty(self, printer: Any) -> prettyForm:
        return prettyForm(self.text)

    def _latex(self, printer: Any) -> str:
        return self.tex


class Notation:
    """Makes the symbols for one set of nodes. Letters go into lower case unless two would meet."""

    def __init__(self, nodes: Iterable[str]) -> None:
        lower = {node: node.lower() if _LETTER.fullmatch(node) else node for node in nodes}
        uses = Counter(lower.values())
        self._labels = {node: text if uses[text] == 1 else node for node, text in lower.items()}
        self._tex_uses = Counter(map(name_to_latex, self._labels.values()))

    def symbol(
        self,
        word: str,
        letter: str,
        above: Iterable[str] = (),
        below: Iterable[str] = (),
        *,
        plain: bool = False,
    ) -> ModelSymbol:
        """A Greek letter, given as a word and as a character, with nodes for its indices."""
        name, text, tex = word, letter, "\\" + word
        for mark, nodes in (("^", above), ("_", below)):
            if labels := [self._labels[node] for node in nodes]:
                name += "".join("__" + _identifier(label) for label in labels)
                index = ",".join(map(quote, labels))
                text += mark + (index if len(index) == 1 and index.isascii() else f"{{{index}}}")
                tex += f"{mark}{{{','.join(map(self._tex, labels))}}}"
        if plain or len(self._labels) > MAX_DECORATED:
            text = name
        return ModelSymbol(text if text.isidentifier() else name, text, tex)

    def _tex(self, label: str) -> str:
        tex = name_to_latex(label)
        return tex if self._tex_uses[tex] == 1 else text_to_latex(label)


def _identifier(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", lambda match: f"_{ord(match[0]):x}x", label)


def as_value(value: object, what: str) -> Expr:
    """Turn a user's value into a finite real expression. Text is never evaluated."""
    if isinstance(value, str) and (text := value.strip().replace("−", "-")):
        if _EXACT.fullmatch(text):
            return Rational(*map(int, text.split("/")))
        if not _DECIMAL.fullmatch(text):
            return Symbol(printable(value.strip()))
        value = float(text)
    if isinstance(value, bool | np.bool_):
        value = int(value)
    if isinstance(value, float | np.floating | Decimal):
        value = Float(float(value))
    elif isinstance(value, Real):
        value = sympify(value, strict=True)
    if not isinstance(value, Expr) or not value.is_commutative:
        raise SymidError(f"{what} must be a number or a sympy expression, not {value!r}")
    if not value.is_Symbol and (
        value.has(S.NaN, S.Infinity, S.NegativeInfinity, S.ComplexInfinity)
        or (value.is_number and value.is_real is False)
    ):
        raise SymidError(f"{what} must be finite and real, not {value}")
    return value


def as_float(value: Expr, what: str) -> float:
    """The number that an expression is, or an error that names the symbols left in it."""
    if value.is_number:
        return float(value)
    left = sorted(map(str, value.free_symbols))
    listed = ", ".join(left[:6]) + (", ..." if len(left) > 6 else "")
    raise SymidError(f"{what} must be a number, but has {listed} in it; give values with subs()")


def known_node(graph: Graph, node: object) -> str:
    """Check that this is the name of one node."""
    if not isinstance(node, str):
        raise QueryError(f"expected the name of one node, not {node!r}")
    graph.bits.mask(node)
    return node


def known_variable(graph: Graph, variable: object) -> Variable:
    """Check a name or a potential outcome. One that sets nothing becomes its name."""
    if not isinstance(variable, Potential):
        return known_node(graph, variable)
    graph.bits.mask([name for own in variable.nested() for name in (own.variable, *own.do)])
    if not variable.do:
        return variable.variable
    return variable.with_states(lambda node, value: as_value(value, f"the value of {node!r}"))


def node_values(graph: Graph, given: object, what: str) -> dict[str, Expr]:
    """Check a mapping from nodes to values."""
    return {
        known_node(graph, node): as_value(value, f"in {what}, the value of {node!r}")
        for node, value in mapping(what, given).items()
    }
