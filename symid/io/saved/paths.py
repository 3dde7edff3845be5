"""A selection of paths as plain data: the copies of nodes that its nested outcome needs."""

from typing import Any

from symid.criteria.selection import Level, PathSelection, read_backward, select_paths
from symid.errors import ParseError
from symid.graph import Graph
from symid.io.saved.fields import row, typed

_LEVELS = {Level.ACTIVE: "active", Level.REFERENCE: "reference"}


def copies_of(selection: PathSelection) -> list[list[Any]]:
    """Each copy with its inputs: the places of other copies, and the treatment's level."""
    names: dict[Any, Any] = _LEVELS | {copy: place for place, copy in enumerate(selection.copies)}
    number = selection.graph.bits.number
    return [
        [copy.variable, {parent: names[copy.do[parent]] for parent in sorted(copy.do, key=number)}]
        for copy in selection.copies
    ]


def read_selection(graph: Graph, treatment: Any, outcome: Any, copies: Any) -> PathSelection:
    """Read what `copies_of` wrote. It must fit the graph's edges."""
    select_paths(graph, treatment, outcome, [])
    if not typed(copies, list, "the copies of nodes"):
        raise ParseError("a selection of paths needs a copy of its outcome")

    def source(index: Any, node: str, parent: str) -> Any:
        name, inputs = row(copies[index], 2, "a copy of a node")
        found = typed(inputs, dict, "a copy's inputs").get(parent) if name == node else None
        if parent == treatment and found in _LEVELS.values():
            return found
        if parent != treatment and type(found) is int and 0 <= found < index:
            return found
        raise ParseError(f"copy {index} does not fit the edge from {parent!r} to {node!r}")

    return read_backward((graph, treatment, outcome), len(copies) - 1, source, "active".__eq__)
