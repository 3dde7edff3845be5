"""Property-based testing of graph criteria: strategies, oracles, assertions, exhaustive search."""

import lazy_loader

from symid.testing.registration import register

# Only the strategies need Hypothesis.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register()
