"""Identification: from a query and a graph to a formula, or to the reason that there is none."""

import lazy_loader

# The verdict needs no sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
