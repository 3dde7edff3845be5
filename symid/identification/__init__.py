"""Identification: from a query and a graph to a formula, or to the reason that there is none."""

from typing import TYPE_CHECKING

from symid.identification.obstructions import Conflict, Hedge
from symid.identification.verdict import is_identifiable
from symid.lazy import lazy_exports

if TYPE_CHECKING:
    from symid.identification.effects import (
        controlled_direct_effect,
        natural_direct_effect,
        natural_indirect_effect,
        path_specific,
    )
    from symid.identification.engine import average_treatment_effect, identify
    from symid.identification.result import Identification, PathResult

__all__ = [
    "Conflict",
    "Hedge",
    "Identification",
    "PathResult",
    "average_treatment_effect",
    "controlled_direct_effect",
    "identify",
    "is_identifiable",
    "natural_direct_effect",
    "natural_indirect_effect",
    "path_specific",
]

# The verdict needs no sympy.
__getattr__ = lazy_exports(
    globals(),
    {
        "effects": [
            "controlled_direct_effect",
            "natural_direct_effect",
            "natural_indirect_effect",
            "path_specific",
        ],
        "engine": ["average_treatment_effect", "identify"],
        "result": ["Identification", "PathResult"],
    },
)
