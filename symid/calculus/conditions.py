"""The side conditions of the three rules, found on the kernel. `core.rules` states the rules."""

from symid.calculus.steps import Separation
from symid.criteria.paths import witness
from symid.graph import Graph

Nodes = frozenset[str]


def side_condition(
    graph: Graph, rule: str, outcomes: Nodes, moved: Nodes, conditions: Nodes, actions: Nodes
) -> Separation:
    """What the rule needs in order to move some nodes, beside other conditions and actions."""
    incoming = actions
    if rule == "rule 3":
        incoming |= moved - graph.ancestors(conditions, cut_incoming=actions)
    outgoing = moved if rule == "rule 2" else frozenset()
    return Separation(outcomes, moved, conditions | actions, incoming, outgoing)


def why_open(graph: Graph, separation: Separation) -> str | None:
    """Name a path that breaks the separation, or return None if it holds."""
    s, mask = separation, graph.bits.mask
    cuts = mask(s.cut_incoming), mask(s.cut_outgoing)
    path = witness(graph.bits, mask(s.x), mask(s.y), mask(s.given), None, *cuts)
    if path is None:
        return None
    return f"it needs {separation}, but the path {path} is open: {path.reason}"
