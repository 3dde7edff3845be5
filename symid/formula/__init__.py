"""Formulas as sympy expressions: their nodes, their text and LaTeX, and their values on tables."""

import lazy_loader

# Algebra needs neither numpy nor lark.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
