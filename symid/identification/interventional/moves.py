"""What the do-calculus can do to a single term."""

from symid._kernel import BitGraph
from symid.identification.interventional.trace import Trace
from symid.identification.interventional.tree import Term, singletons


def drop_conditions(graph: BitGraph, term: Term, trace: Trace) -> Term:
    """Rule 1: keep only the conditions that the outcomes touch in the moral graph."""
    if not term.given:
        return term
    outcomes, given, do = term
    while given:
        area = graph.ancestors(outcomes | given, None, do)
        touched = given & graph.moral_component(outcomes, given | do, area, do)
        if touched == given:
            break
        given = touched
    shorter = Term(outcomes, given, do)
    trace.convert(term, shorter)
    return shorter


def effective_actions(graph: BitGraph, term: Term) -> int:
    """The actions that rule 3 cannot drop at once: those that affect an outcome or a condition."""
    return term.do & graph.ancestors(term.outcomes | term.given, None, term.do)


def observe_actions(graph: BitGraph, term: Term, kept: int, trace: Trace) -> Term | None:
    """Leave exactly the actions `kept`, by rules 3 and 2, if they allow it.

    Any of `kept` that is not yet an action must be no ancestor of the term's variables.
    """
    outcomes, given, _ = term
    observed = effective_actions(graph, term) & ~kept
    if observed and not graph.separated(outcomes, observed, given | kept, None, kept, observed):
        return None
    result = Term(outcomes, given | observed, kept)
    trace.convert(term, result)
    return drop_conditions(graph, result, trace)


def act_on_conditions(graph: BitGraph, term: Term, trace: Trace) -> Term:
    """IDC's first step: rule 2 turns each condition that it can into an action."""
    outcomes, given, do = term
    for node in singletons(given):
        if graph.separated(outcomes, node, (given | do) ^ node, None, do, node):
            given, do = given ^ node, do | node
    result = Term(outcomes, given, effective_actions(graph, Term(outcomes, given, do)))
    trace.convert(term, result)
    return result


def reduce_query(graph: BitGraph, query: Term, trace: Trace) -> Term:
    """The same query with the fewest conditions."""
    return act_on_conditions(graph, drop_conditions(graph, query, trace), trace)


def observe_some(graph: BitGraph, term: Term) -> Term:
    """Turn each action that rule 2 can into a condition, causes first."""
    outcomes, given, do = term
    for node in singletons(do):
        if graph.separated(outcomes, node, (given | do) ^ node, None, do ^ node, node):
            given, do = given | node, do ^ node
    return Term(outcomes, given, do)
