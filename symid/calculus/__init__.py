"""The do-calculus: its rules, proofs made of them, and in `core` the checker of proofs."""

from typing import TYPE_CHECKING

from symid.lazy import lazy_exports

if TYPE_CHECKING:
    from symid.calculus.probability import (
        chain_rule,
        combine,
        condition,
        marginalise,
        rewrite,
        sum_out,
    )
    from symid.calculus.proof import Proof
    from symid.calculus.rules import applicable_rules, apply_rule, rule_applies, why_not_rule
    from symid.calculus.steps import Derivation, Separation, Step

__all__ = [
    "Derivation",
    "Proof",
    "Separation",
    "Step",
    "applicable_rules",
    "apply_rule",
    "chain_rule",
    "combine",
    "condition",
    "marginalise",
    "rewrite",
    "rule_applies",
    "sum_out",
    "why_not_rule",
]

# So that the core can be imported without sympy.
__getattr__ = lazy_exports(
    globals(),
    {
        "probability": ["chain_rule", "combine", "condition", "marginalise", "rewrite", "sum_out"],
        "proof": ["Proof"],
        "rules": ["applicable_rules", "apply_rule", "rule_applies", "why_not_rule"],
        "steps": ["Derivation", "Separation", "Step"],
    },
)
