"""The sympy nodes that formulas are made of."""

from symid.formula.base import Bound
from symid.formula.parts import Part
from symid.formula.summation import Summation
from symid.formula.terms import E, Expectation, P, Probability, Term

__all__ = ["Bound", "E", "Expectation", "P", "Part", "Probability", "Summation", "Term"]
