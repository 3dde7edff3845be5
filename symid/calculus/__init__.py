"""The do-calculus: its rules, proofs made of them, and in `core` the checker of proofs."""

import lazy_loader

# So that the core can be imported without sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
