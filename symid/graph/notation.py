"""The states and the names of the copies in a graph of worlds, which does without sympy."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import isfinite
from numbers import Rational, Real
from typing import Any

from symid.arguments import brief
from symid.errors import QueryError
from symid.graph.potentials import MOST_MENTIONS, Potential, Variable
from symid.latex_names import name_to_latex, text_to_latex
from symid.names import quote

_CAPITAL = re.compile(r"[A-Z]_?[0-9]*")
_LETTER = re.compile(r"[^\W\d_]_?\d*")


@dataclass(frozen=True)
class AnyState:
    """A symbol, such as x or x', that stands for any one state."""

    name: str

    @classmethod
    def of(cls, node: str) -> "AnyState":
        """The state of a node that is set without a value: x for X, and else the node's name."""
        return cls(node.lower() if _CAPITAL.fullmatch(node) else node)


def read_state(node: str, value: Any) -> Any:
    """A number, text or `AnyState`, such that equal states are of one type. sympy's are read."""
    if isinstance(value, AnyState):
        return value
    if isinstance(value, str):
        return str(value)
    if getattr(value, "is_Symbol", False) is True:
        return AnyState.of(node) if value.name == node else AnyState(value.name)
    if type(value).__name__ == "Str":
        return value.name
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, Rational):
        exact = Fraction(int(number.numerator), int(number.denominator))
        if abs(exact.numerator) + exact.denominator < 10**100:
            return exact.numerator if exact.denominator == 1 else exact
    elif isinstance(number, Real) and isfinite(number):
        return int(real) if (real := float(number)).is_integer() else real
    raise QueryError(f"a state of {node!r} is a number, text or a symbol, not {brief(value)}")


def state_text(state: Any) -> str:
    """Write a state as a query would have it."""
    if isinstance(state, str):
        # Without quotes, a letter would be read as a symbol.
        return f'"{state}"' if _LETTER.fullmatch(state) else quote(state)
    return state.name if isinstance(state, AnyState) else str(state)


def state_latex(state: Any) -> str:
    """The same for LaTeX's math mode."""
    if isinstance(state, AnyState):
        stem = state.name.rstrip("'")
        return name_to_latex(stem) + state.name[len(stem) :]
    return text_to_latex(state) if isinstance(state, str) else str(state)


def setting_text(node: str, state: Any, short: bool = False) -> str:
    """Write ``X=1``. A `short` setting, for a picture, has no quotes, and has x for ``X=x``."""
    if short and isinstance(state, AnyState) and _is_own_letter(node, state):
        return state.name
    value = state if short and isinstance(state, str) else state_text(state)
    return (node if short else quote(node)) + f"={value}" * (state != AnyState(node))


def setting_latex(node: str, state: Any, short: bool = False) -> str:
    """The same for LaTeX's math mode."""
    if short and isinstance(state, AnyState) and _is_own_letter(node, state):
        return state_latex(state)
    value = ("{=}" if short else " = ") + state_latex(state)
    return name_to_latex(node) + value * (state != AnyState(node))


def _is_own_letter(node: str, state: AnyState) -> bool:
    return state.name.rstrip("'") == AnyState.of(node).name != node


def variable_text(variable: Variable, short: bool = False) -> str:
    """Write ``Y[X=1, M[X=0]]``."""

    def written(node: str, settings: str) -> str:
        return (node if short else quote(node)) + f"[{settings}]" * bool(settings)

    return _written(variable, partial(setting_text, short=short), written, "…")


def variable_latex(variable: Variable, short: bool = False) -> str:
    """The same for LaTeX's math mode, with the settings as subscripts."""
    return _written(variable, partial(setting_latex, short=short), subscripted, r"\ldots")


def subscripted(name: str, subscript: str) -> str:
    """A name for LaTeX's math mode, with a subscript that is already written."""
    stem = name_to_latex(name)
    if not subscript:
        return stem
    return f"{stem if stem.isalpha() else f'{{{stem}}}'}_{{{subscript}}}"


def _written(
    variable: Variable,
    setting: Callable[[str, Any], str],
    written: Callable[[str, str], str],
    dots: str,
) -> str:
    potential = Potential(variable) if isinstance(variable, str) else variable
    if potential.mentions > MOST_MENTIONS:
        return written(potential.variable, dots)
    return potential.fold(setting, lambda node, do: written(node, ", ".join(do.values())))
