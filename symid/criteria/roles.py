"""Checks the sets of nodes that a question names, and turns them into masks."""

from symid.errors import QueryError
from symid.graph import Graph, require_graph
from symid.names import Names


def disjoint_masks(graph: Graph, roles: dict[str, Names], *, observed: bool = True) -> list[int]:
    """One mask for each role, such as ``{"a treatment": x, "an outcome": y}``.

    Raises `QueryError` for an unknown node, for a node in two roles and, if they must all be
    `observed`, for a hidden one.
    """
    require_graph(graph)
    masks: dict[str, int] = {}
    for role, names in roles.items():
        mask = graph.bits.mask(names)
        if observed and (hidden := mask & graph.hidden_mask):
            raise QueryError(f"{graph.bits.names(hidden)[0]!r} is hidden, so it cannot be {role}")
        for earlier, other in masks.items():
            if shared := mask & other:
                raise QueryError(f"{graph.bits.names(shared)[0]!r} is both {earlier} and {role}")
        masks[role] = mask
    return list(masks.values())


def effect_masks(
    graph: Graph,
    treatments: Names,
    outcomes: Names,
    others: dict[str, Names] | None = None,
    *,
    task: str | None = "this method",
) -> list[int]:
    """The masks of a causal question: treatments, outcomes, then each of the other roles.

    A graph with a selected node is refused in the name of the `task`, unless that is None.
    """
    roles = {"a treatment": treatments, "an outcome": outcomes, **(others or {})}
    masks = disjoint_masks(graph, roles)
    if task:
        graph.refuse_selection(task)
    elif constant := graph.named(masks[0] | masks[1]) & graph.selected:
        raise QueryError(
            f"{min(constant)!r} is selected, so it cannot be a treatment or an outcome"
        )
    if not masks[0] or not masks[1]:
        raise QueryError(f"the question needs {'an outcome' if masks[0] else 'a treatment'}")
    return masks
