"""The stages by which a query becomes a formula."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import sympy

from symid.errors import QueryError
from symid.formula.nodes import Term
from symid.graph import Graph
from symid.identification.expressions import read_term, terms_of, write_all
from symid.identification.methods import Reduction
from symid.identification.search import Solution, solve

if TYPE_CHECKING:
    from symid.calculus import Step

Solutions = Mapping[Term, Solution]
Stage: TypeAlias = "Solutions | Step"
"""What replaces each term, or one step of plain probability on the whole."""


def reduction(graph: Graph, expr: sympy.Expr) -> Solutions:
    """Each term without the actions and conditions that do not matter."""
    return {term: solve(graph.bits, read_term(graph, term), Reduction()) for term in terms_of(expr)}


def after(graph: Graph, expr: sympy.Expr, *stages: Stage) -> sympy.Expr:
    """What the stages make of an expression."""
    result = expr
    for stage in stages:
        if isinstance(stage, Mapping):
            result = result.xreplace(write_all(graph, stage))
        else:
            result = stage.after
    if stages and result.has(sympy.zoo, sympy.nan):
        raise QueryError(f"{expr} is undefined in this graph: terms cancel and leave a zero")
    return result
