"""A graph as plain data."""

from typing import Any

from symid.errors import ParseError
from symid.graph import Graph
from symid.graph.graph import MARKS
from symid.graph.partial import PartialGraph
from symid.graph.partial.marks import ARROW, ARROW_OF, CIRCLE, ENDS, TAIL
from symid.io.saved.fields import names, record, row, typed, word
from symid.names import sort_names

_EXTRAS = ("positions", "node_attributes", "edge_attributes")


def graph_fields(graph: Graph | PartialGraph) -> dict[str, Any]:
    """Write a graph as plain data. What is empty is left out."""
    edges: dict[str, Any]
    if isinstance(graph, PartialGraph):
        edges = {"class": graph.kind, "edges": [[u, *ENDS[a], v] for u, a, v in graph.edges]}
    else:
        edges = {key: list(map(list, getattr(graph, key))) for key in ("directed", "bidirected")}
    optional = {
        **edges,
        **{mark: sort_names(getattr(graph, mark)) for mark in MARKS},
        "positions": {name: list(graph.positions[name]) for name in sort_names(graph.positions)},
        "node_attributes": {
            name: dict(sorted(graph.node_attributes[name].items()))
            for name in sort_names(graph.node_attributes)
        },
        "edge_attributes": [
            [*edge, dict(sorted(attributes.items()))]
            for edge, attributes in sorted(graph.edge_attributes.items())
        ],
    }
    return {"nodes": list(graph.nodes)} | {key: value for key, value in optional.items() if value}


def read_diagram(fields: Any) -> Graph:
    """Read what `graph_fields` wrote of a `Graph`."""
    if isinstance(graph := read_graph(fields), PartialGraph):
        raise ParseError("a member of a class must be a causal diagram")
    return graph


def read_graph(fields: Any) -> Graph | PartialGraph:
    """Read what `graph_fields` wrote."""
    is_partial = "class" in typed(fields, dict, "the graph")
    kinds = ["class", "edges"] if is_partial else ["directed", "bidirected"]
    marks = ["exposures", "outcomes", "adjusted"] if is_partial else list(MARKS)
    record(fields, "the graph", ["nodes"], [*kinds, *marks, *_EXTRAS])
    arguments: dict[str, Any] = {key: names(fields.get(key, []), key) for key in ("nodes", *marks)}
    if is_partial:
        arguments["kind"] = word(fields["class"], ["pdag", "mag", "pag"], "the graph's class")
        arguments["edges"] = list(map(_marked_edge, typed(fields.get("edges", []), list, "edges")))
    for key in () if is_partial else kinds:
        edges = typed(fields.get(key, []), list, key)
        arguments[key] = [tuple(names(row(edge, 2, "an edge"), "an edge")) for edge in edges]
    positions = typed(fields.get("positions", {}), dict, "positions")
    described = typed(fields.get("node_attributes", {}), dict, "node_attributes")
    edges = typed(fields.get("edge_attributes", []), list, "edge_attributes")
    graph = (PartialGraph if is_partial else Graph)(
        **arguments,
        positions={name: _position(pair) for name, pair in positions.items()},
        node_attributes={name: _attributes(value) for name, value in described.items()},
        edge_attributes=dict(map(_described_edge, edges)),
    )
    if list(graph.nodes) != arguments["nodes"]:
        raise ParseError("the graph's nodes must list every node, each once")
    return graph


def _marked_edge(item: Any) -> tuple[str, str, str]:
    u, *ends, v = names(row(item, 4, "an edge"), "an edge")
    at_u, at_v = (word(mark, [TAIL, ARROW, CIRCLE], "a mark") for mark in ends)
    return u, ARROW_OF[at_u, at_v], v


def _position(pair: Any) -> tuple[float, float]:
    x, y = row(pair, 2, "a position")
    if not all(type(n) is float or (type(n) is int and n.bit_length() < 1000) for n in pair):
        raise ParseError("a position must be two numbers")
    return x, y


def _attributes(value: Any) -> dict[str, str]:
    pairs = typed(value, dict, "a set of attributes").items()
    return {key: typed(text, str, "an attribute's value") for key, text in pairs}


def _described_edge(item: Any) -> tuple[tuple[str, str, str], dict[str, str]]:
    u, arrow, v = names(row(item, 4, "an item of edge_attributes")[:3], "edge_attributes")
    return (u, arrow, v), _attributes(item[3])
