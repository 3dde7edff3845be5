"""Symbolic causal identification: short formulas, with proofs."""

import lazy_loader

__version__ = "0.2.0"

# sympy and numpy take half a second to import, which work on graphs alone does not need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# So that ``from symid import *`` works without the extras.
__all__ = [name for name in __all__ if name not in {"estimation", "fairness", "testing"}]
