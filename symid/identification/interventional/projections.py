"""Chooses variables that a formula can do without, so that they can be projected out."""

from collections.abc import Callable

from symid._kernel import BitGraph
from symid.identification.interventional.tree import Term, singletons


def hide_unneeded(
    graph: BitGraph, query: Term, hidden: int, *, near_first: bool = False, deepen: bool = False
) -> int:
    """Hide as many more of the query's ancestors as leave it identifiable; return all hidden.

    Parameters
    ----------
    near_first
        Try the latest nodes first, where the default starts from the roots.
    deepen
        Also hide a node if ID must then recurse further, which often lengthens the formula.
    """
    outcomes, given, do = query
    limit = graph.identification_depth(do, outcomes, given, hidden)
    # Hiding a parent of both a treatment and its child on a causal path leaves a hedge.
    needed, causes = 0, graph.ancestors(outcomes, ~(do | given) & graph.everything)
    for x in singletons(do):
        needed |= graph.parents(x) & graph.parents(graph.children(x) & causes)

    def allows(wider: int) -> bool:
        nonlocal limit
        if wider & needed:
            return False
        depth = graph.identification_depth(do, outcomes, given, wider)
        if depth < 0 or (depth > limit and not deepen):
            return False
        limit = depth
        return True

    spare = graph.ancestors(query.free) & ~query.free & ~hidden
    return hide_while(allows, spare, hidden, near_first)


def hide_while(allows: Callable[[int], bool], spare: int, hidden: int, near_first: bool) -> int:
    """Add spare nodes to the hidden ones, greedily, as far as the test allows."""
    # Whole blocks are tried before their halves, so the cost follows the nodes that must stay.
    blocks = [spare]
    while blocks:
        block = blocks.pop()
        if allows(hidden | block):
            hidden |= block
        elif block & (block - 1):
            middle = ((block & -block).bit_length() + block.bit_length()) // 2
            early = block & ((1 << middle) - 1)
            blocks += [early, block ^ early] if near_first else [block ^ early, early]
    return hidden
