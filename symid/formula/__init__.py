"""Formulas as sympy expressions: their nodes, their text and LaTeX, and their values on tables."""

from typing import TYPE_CHECKING

from symid.latex_names import name_to_latex
from symid.lazy import lazy_exports

if TYPE_CHECKING:
    from symid.formula.evaluation import evaluate
    from symid.formula.latex import equation_latex, to_latex
    from symid.formula.layout import broken_lines, fitted_latex
    from symid.formula.levels import treatment_symbols
    from symid.formula.naming import NamedParts, named_parts
    from symid.formula.nodes import E, Expectation, P, Probability, Summation
    from symid.formula.parser import parse
    from symid.formula.rewriting import derivative, replace_term
    from symid.formula.table import Table
    from symid.formula.text import to_text

__all__ = [
    "E",
    "Expectation",
    "NamedParts",
    "P",
    "Probability",
    "Summation",
    "Table",
    "broken_lines",
    "derivative",
    "equation_latex",
    "evaluate",
    "fitted_latex",
    "name_to_latex",
    "named_parts",
    "parse",
    "replace_term",
    "to_latex",
    "to_text",
    "treatment_symbols",
]

# Algebra needs neither numpy nor lark.
__getattr__ = lazy_exports(
    globals(),
    {
        "evaluation": ["evaluate"],
        "latex": ["equation_latex", "to_latex"],
        "layout": ["broken_lines", "fitted_latex"],
        "levels": ["treatment_symbols"],
        "naming": ["NamedParts", "named_parts"],
        "nodes": ["E", "Expectation", "P", "Probability", "Summation"],
        "parser": ["parse"],
        "rewriting": ["derivative", "replace_term"],
        "table": ["Table"],
        "text": ["to_text"],
    },
)
