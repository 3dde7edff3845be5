"""Letters as values: ``X=x`` holds a symbol, unless the data have a state called x."""

import re
from collections.abc import Callable, Collection
from typing import Any

from sympy import Basic, Expr, Symbol
from sympy.core.symbol import Str

from symid.formula.nodes import Term

LETTER = re.compile(r"([^\W\d_][\u0300-\u036f]*)(_?[0-9]+|_[^\W\d_])?(['*]*)")
"""One letter of either case, its subscript, and its primes and stars."""

StatesOf = Callable[[str], Collection[Any]]
"""Gives the states of a variable."""


def is_small_letter(word: str) -> bool:
    """Whether the word is one such as x, x1, x_0, x' or x*, which usually stands for any value."""
    return word[:1].islower() and LETTER.fullmatch(word) is not None


def is_state(symbol: str, variable: str, states_of: StatesOf) -> bool:
    """Whether a symbol of this name, as the value of a variable, means one of its states."""
    # A capital is the value of some variable, as the M that subs(X, M) leaves.
    capital = symbol[:1].isupper() and LETTER.fullmatch(symbol)
    return symbol != variable and not capital and symbol in states_of(variable)


def with_states(expr: Expr, states_of: StatesOf) -> Expr:
    """Take each symbol whose name is a state of its variable as that state.

    Examples
    --------
    >>> from symid import parse
    >>> with_states(parse("P(Y=y | Sex=f)"), {"Y": [0, 1], "Sex": ["f", "m"]}.__getitem__)
    P(Y=y | Sex="f")
    """

    def named(variable: str, value: Basic) -> bool:
        return type(value) is Symbol and is_state(value.name, variable, states_of)

    def stated(term: Term) -> Term:
        return term.with_values(lambda name, v: Str(v.name) if named(name, v) else v)

    terms = [expr] if isinstance(expr, Term) else expr.atoms(Term)
    return expr.xreplace(
        {t: stated(t) for t in terms if any(named(*pair) for pair in t.assignments)}
    )
