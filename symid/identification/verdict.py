"""Whether a query is identifiable, without its formula."""

from symid.graph import Graph, require_graph
from symid.names import Names


def is_identifiable(graph: Graph, treatments: Names, outcomes: Names, given: Names = ()) -> bool:
    """Whether P(outcomes | do(treatments), given) is determined by the observed distribution.

    Examples
    --------
    >>> is_identifiable(Graph("X -> M -> Y; X <-> Y"), "X", "Y")
    True
    >>> is_identifiable(Graph("X -> Y; X <-> Y"), "X", "Y")
    False
    """
    if type(graph) is not Graph or graph.selected:
        require_graph(graph)
        graph.refuse_selection("is_identifiable", "use identify")
    return graph.bits.identifiable(treatments, outcomes, given, graph.hidden_mask)
