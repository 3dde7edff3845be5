"""Whether a query is identifiable, without its formula."""

from symid.graph import Graph, require_graph
from symid.graph.partial import PartialGraph
from symid.names import Names


def is_identifiable(
    graph: Graph | PartialGraph, treatments: Names, outcomes: Names, given: Names = ()
) -> bool:
    """Whether P(outcomes | do(treatments), given) is determined by the observed distribution.

    Examples
    --------
    >>> is_identifiable(Graph("X -> M -> Y; X <-> Y"), "X", "Y")
    True
    >>> is_identifiable(Graph("X -> Y; X <-> Y"), "X", "Y")
    False
    """
    if type(graph) is not Graph or graph.selected:
        if isinstance(graph, PartialGraph):
            return _in_class(graph, treatments, outcomes, given)
        require_graph(graph)
        graph.refuse_selection("is_identifiable", "use identify")
    return graph.bits.identifiable(treatments, outcomes, given, graph.hidden_mask)


def _in_class(graph: PartialGraph, treatments: Names, outcomes: Names, given: Names) -> bool:
    from symid.criteria.roles import disjoint_masks
    from symid.formula import Probability
    from symid.identification.engine import identify

    roles = {"an outcome": outcomes, "given": given, "a treatment": treatments}
    result = identify(
        graph, Probability(*map(graph.member.named, disjoint_masks(graph.member, roles)))
    )
    if result.identifiable is None:
        result.require_formula()
    return bool(result.identifiable)
