"""Causal paths, and what stands in the way of an effect along some of them."""

from collections.abc import Iterable, Sequence

from symid.arguments import listed
from symid.errors import QueryError
from symid.graph import Graph
from symid.testing.oracles.arguments import disjoint_sets, items
from symid.testing.oracles.edges import ancestors, both_ways, closure, follow, inside

Paths = Iterable[Sequence[str]]
"""Paths as sequences of names. A `PathSelection` is one."""


def causal_paths(graph: Graph, treatment: str, outcome: str) -> list[tuple[str, ...]]:
    """Every directed path from the treatment to the outcome, sorted.

    Examples
    --------
    >>> causal_paths(Graph("A -> M -> Y; A -> Y"), "A", "Y")
    [('A', 'M', 'Y'), ('A', 'Y')]
    """
    disjoint_sets(graph, [treatment], [outcome])
    steps = [(u, "->", v) for u, v in graph.directed]
    return sorted(tuple(nodes) for nodes, _ in follow(steps, treatment, outcome))


def judged_paths(
    graph: Graph, treatment: str, outcome: str, chosen: Paths
) -> dict[tuple[str, ...], bool]:
    """Each causal path, and whether it is chosen."""
    verdicts = dict.fromkeys(causal_paths(graph, treatment, outcome), False)
    for path in listed("the paths", chosen, error=QueryError):
        if isinstance(path, str) or tuple(items("a path", path)) not in verdicts:
            raise QueryError(
                f"{path!r} is not a tuple of the nodes of a path from {treatment!r} to {outcome!r}"
            )
        verdicts[tuple(path)] = True
    return verdicts


def recanting_witnesses(graph: Graph, treatment: str, outcome: str, chosen: Paths) -> set[str]:
    """The nodes that one path from the treatment reaches, and a chosen path and another leave.

    Examples
    --------
    >>> recanting_witnesses(Graph("A -> M -> L -> Y; M -> Y"), "A", "Y", [("A", "M", "Y")])
    {'M'}
    """
    verdicts: dict[tuple[str, ...], set[bool]] = {}
    for path, is_chosen in judged_paths(graph, treatment, outcome, chosen).items():
        for end in range(2, len(path)):
            verdicts.setdefault(path[:end], set()).add(is_chosen)
    return {start[-1] for start, found in verdicts.items() if len(found) == 2}


def recanting_districts(
    graph: Graph, treatment: str, outcome: str, chosen: Paths
) -> set[frozenset[str]]:
    """The districts of the outcome's causes that both a chosen path and another enter first.

    Examples
    --------
    >>> found = recanting_districts(Graph("A -> M -> Y; A -> Y; M <-> Y"), "A", "Y", [("A", "Y")])
    >>> [sorted(district) for district in found]
    [['M', 'Y']]
    """
    verdicts = judged_paths(graph, treatment, outcome, chosen)
    causes = ancestors([outcome], [edge for edge in graph.directed if treatment not in edge])
    from_hidden = [(u, v) for u, v in graph.directed if u in graph.latent]
    links = both_ways(inside([*graph.bidirected, *from_hidden], causes))
    return {
        group - graph.latent
        for group in {frozenset(closure([node], links)) for node in causes}
        if len({is_chosen for path, is_chosen in verdicts.items() if path[1] in group}) == 2
    }
