"""The formula that an adjustment set or a front-door set gives."""

import sympy

from symid.criteria import adjustment, front_door
from symid.criteria.roles import effect_masks
from symid.errors import QueryError
from symid.formula import Probability, Summation
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.names import Names, format_set


def adjustment_formula(
    graph: Graph | PartialGraph,
    treatments: Names,
    outcomes: Names,
    covariates: Names,
    external: Names = (),
) -> sympy.Expr:
    """P(outcomes | do(treatments)) by adjustment; an invalid set raises `QueryError`.

    Examples
    --------
    >>> adjustment_formula(Graph("C -> A -> Y; C -> Y"), "A", "Y", "C")
    Σ_C P(Y | A, C) P(C)
    """
    problem = adjustment.AdjustmentProblem(graph, treatments, outcomes, external=external)
    graph, nodes = problem.graph, problem.covariates(covariates)
    x, y, z = map(graph.bits.names, (problem.x, problem.y, nodes))
    if reason := problem.why_invalid(nodes):
        raise QueryError(f"{format_set(z)} is not an adjustment set: {reason}")
    if graph.selected:
        part = problem.recovery.external_part(nodes) or 0
        outside, inside = graph.bits.names(part), graph.bits.names(nodes & ~part)
        sample = list(dict.fromkeys(graph.selected, 1).items())
        body = Probability(y, [*x, *z, *sample]) * (Probability(outside) if outside else 1)
        body *= Probability(inside, [*outside, *sample]) if inside else 1
        return Summation(body, z) if z else body
    return _adjusted(x, y, z) if z else Probability(y, x)


def front_door_formula(
    graph: Graph, treatments: Names, outcomes: Names, mediators: Names
) -> sympy.Expr:
    """P(outcomes | do(treatments)) by the front door; an invalid set raises `QueryError`.

    Examples
    --------
    >>> front_door_formula(Graph("X -> M -> Y; X <-> Y"), "X", "Y", "M")
    Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')
    """
    masks = effect_masks(
        graph, treatments, outcomes, {"a mediator": mediators}, task="the front door"
    )
    x, y, m = map(graph.bits.names, masks)
    if reason := front_door.why_invalid(graph, x, y, m):
        raise QueryError(f"{format_set(m)} is not a front-door set: {reason}")
    return Summation(Probability(m, x) * _adjusted(m, y, x), m) if m else Probability(y)


def _adjusted(causes: list[str], effects: list[str], covariates: list[str]) -> sympy.Expr:
    return Summation(
        Probability(effects, causes + covariates) * Probability(covariates), covariates
    )
