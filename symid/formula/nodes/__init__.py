"""The sympy nodes that formulas are made of."""

from symid.formula.nodes.base import Bound
from symid.formula.nodes.parts import Part
from symid.formula.nodes.policies import Choice, Policy
from symid.formula.nodes.summation import Summation
from symid.formula.nodes.terms import E, Expectation, P, Probability, Term

__all__ = [
    "Bound",
    "Choice",
    "E",
    "Expectation",
    "P",
    "Part",
    "Policy",
    "Probability",
    "Summation",
    "Term",
]
