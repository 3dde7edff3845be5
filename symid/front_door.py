"""Front-door sets: check one, find one, list them all, and write a set's formula."""

from typing import TYPE_CHECKING

from symid.criteria.front_door import (
    all_sets,
    is_valid,
    maximal,
    minimal,
    minimal_sets,
    why_invalid,
    why_none,
)
from symid.graph import Graph, require_graph
from symid.names import Names

if TYPE_CHECKING:
    import sympy

__all__ = [
    "all_sets",
    "formula",
    "is_valid",
    "maximal",
    "minimal",
    "minimal_sets",
    "why_invalid",
    "why_none",
]


def formula(graph: Graph, treatments: Names, outcomes: Names, mediators: Names) -> "sympy.Expr":
    """P(outcomes | do(treatments)) by the front door; an invalid set raises `QueryError`.

    Examples
    --------
    >>> formula(Graph("X -> M -> Y; X <-> Y"), "X", "Y", "M")
    Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')
    """
    # Work on graphs alone does not pay for importing sympy.
    from symid.identification.interventional.set_formulas import front_door_formula

    require_graph(graph, "front_door.formula")
    return front_door_formula(graph, treatments, outcomes, mediators)
