"""Answers a query: any arithmetic of probabilities and expectations under interventions."""

import sympy

from symid.errors import QueryError
from symid.formula import Expectation, Probability, Summation, parse
from symid.formula.nodes import Term
from symid.graph import Graph, require_graph
from symid.identification.expressions import is_blocked, read_term, terms_of
from symid.identification.hedge import find_hedge
from symid.identification.result import Doubt, Identification
from symid.identification.search import shortest
from symid.identification.stages import Stage, after, reduction


def identify(graph: Graph, query: str | sympy.Expr | None = None) -> Identification:
    """Express a causal query by the distribution of the observed variables, or say why not.

    Parameters
    ----------
    graph : Graph
    query : str or sympy.Expr, optional
        Such as ``"P(Y1, Y2 | do(X1, X2), Z)"`` or ``"E[Y | do(X=1)] - E[Y | do(X=0)]"``. The
        default is the effect of the graph's exposures on its outcomes.

    Examples
    --------
    >>> identify(Graph("X -> M -> Y; X <-> Y"), "P(Y | do(X))")
    P(Y | do(X)) = Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')
    """
    expr = read_query(graph, query)
    stages, blocked = _reduced(graph, expr)
    if blocked and expr.has(Summation):
        from symid.calculus.probability import summed_out

        # A marginal may be identifiable though its joint is not.
        expr = summed_out(expr)
        stages, blocked = _reduced(graph, expr)
    if not blocked:
        return _solved(graph, expr, stages)
    if expr == blocked:
        return Identification(graph, expr, obstacle=find_hedge(graph, read_term(graph, expr)))
    return _as_a_whole(graph, expr, blocked)


def _reduced(graph: Graph, expr: sympy.Expr) -> tuple[list[Stage], Term | None]:
    """The stages before terms are identified, and the first term left that cannot be."""
    stages: list[Stage] = []
    if len(terms := terms_of(expr)) > 1:
        # The halves of a contrast cancel if the treatment drops out, identifiable or not.
        shorter = reduction(graph, expr)
        if len(left := terms_of(after(graph, expr, shorter))) < len(terms):
            stages, terms = [shorter], left
    # Every term is read, so that one with a hidden node is refused.
    return stages, next(iter([term for term in terms if is_blocked(graph, term)]), None)


def _solved(graph: Graph, expr: sympy.Expr, stages: list[Stage]) -> Identification:
    terms = {term: read_term(graph, term) for term in terms_of(after(graph, expr, *stages))}
    found = {masks: shortest(graph.bits, graph.hidden_mask, masks) for masks in set(terms.values())}
    return Identification(graph, expr, stages, {t: found[masks] for t, masks in terms.items()})


def _as_a_whole(graph: Graph, expr: sympy.Expr, blocked: Term) -> Identification:
    """Arithmetic may be identifiable though a term is not, so a hedge alone settles nothing."""
    from symid.identification.cancelling import cancellation
    from symid.identification.counterexample import proven_hedge

    if (stages := cancellation(graph, expr)) is not None:
        return _solved(graph, expr, stages)
    doubt = Doubt(
        f"The term {type(blocked)(*blocked.names)} is not identifiable, but that does not settle "
        "the whole: no formula was found for it, nor two models that disagree on it."
    )
    return Identification(graph, expr, obstacle=proven_hedge(graph, expr) or doubt)


def average_treatment_effect(
    graph: Graph, treatment: str, outcome: str, active: object = 1, reference: object = 0
) -> Identification:
    """Identify E[outcome | do(treatment = active)] - E[outcome | do(treatment = reference)].

    Examples
    --------
    >>> average_treatment_effect(Graph("X -> Y"), "X", "Y").formula
    E[Y | X=1] - E[Y | X=0]
    """
    means = [Expectation(outcome, (), [(treatment, value)]) for value in (active, reference)]
    if means[0] == means[1]:
        raise QueryError(f"the active and reference values are both {active!r}")
    return identify(graph, means[0] - means[1])


def read_query(graph: Graph, query: str | sympy.Expr | None) -> sympy.Expr:
    require_graph(graph)
    graph.refuse_selection()
    if query is None:
        for mark, nodes in (("exposure", graph.exposures), ("outcome", graph.outcomes)):
            if not nodes:
                raise QueryError(
                    f"no node is marked [{mark}]; mark one, or give a query such as 'P(Y | do(X))'"
                )
        return Probability(graph.outcomes, (), graph.exposures)
    expr = parse(query, graph) if isinstance(query, str) else query
    if not isinstance(expr, sympy.Expr) or not terms_of(expr):
        raise QueryError(
            f"a query needs a probability or an expectation, such as 'P(Y | do(X))'; got {query!r}"
        )
    return expr
