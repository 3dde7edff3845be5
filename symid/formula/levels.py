"""The symbols for a treatment's two values."""

from sympy import Symbol

from symid.criteria.unfolding import level_names
from symid.graph import Graph, require_graph


def treatment_symbols(graph: Graph) -> tuple[Symbol, Symbol]:
    """The active and the reference value: ā and a, numbered if a node has either name.

    Examples
    --------
    >>> treatment_symbols(Graph("A -> Y")), treatment_symbols(Graph("a -> y"))
    ((ā, a), (ā1, a1))
    """
    require_graph(graph, "treatment_symbols")
    active, reference = level_names(graph)
    return Symbol(active), Symbol(reference)
