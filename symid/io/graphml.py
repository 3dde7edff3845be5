"""GraphML, as networkx, igraph and yEd write it. networkx does the parsing."""

import re
import warnings
from xml.etree import ElementTree

from symid.errors import ParseError
from symid.graph import Graph
from symid.io.attributes import unsupported_class
from symid.io.gml import check_ends, node_names

_HEADER = re.compile(r"(?>(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*+>)*)<graphml\b", re.DOTALL)


def recognises(text: str) -> bool:
    """Whether the text begins as GraphML does."""
    return bool(_HEADER.match(text))


def parse(text: str) -> Graph:
    """Read GraphML. A node is named by its label, or else by its name or its id."""
    import networkx as nx

    from symid.graph.exchange import from_networkx

    if "<!ENTITY" in text:
        raise ParseError("XML entities are not expanded; write their text out")
    try:
        root = ElementTree.fromstring(text := text.lstrip())
        if len(root.findall(".//{*}graph")) != 1:
            raise nx.NetworkXError("expected one graph, with no other graph or group inside it")
        with warnings.catch_warnings(action="ignore"):  # Of ports, and keys without a type.
            source = nx.parse_graphml(text, force_multigraph=True)
    except (ElementTree.ParseError, nx.NetworkXError, LookupError, TypeError, ValueError) as error:
        raise ParseError(f"in the GraphML: {str(error)[:200]}") from None
    if not source.is_directed():
        raise unsupported_class('without edgedefault="directed", a GraphML graph is undirected')
    if len(source) != len(root.findall(".//{*}node")):
        raise ParseError("each node needs its own id, and each edge a source and target among them")
    # networkx keeps the defaults apart, and does not read yEd's arrowheads.
    for *_, own in source.nodes(data=True):
        own.update(source.graph.get("node_default", {}) | own)
    for *_, own in source.edges(data=True):
        own.update(source.graph.get("edge_default", {}) | own)
    names = node_names(source.nodes)
    for edge in root.iterfind(".//{*}edge"):
        for arrows in edge.iterfind(".//{*}Arrows"):
            ends = {f"{end}Arrow": shape for end, shape in arrows.items()}
            check_ends(ends, names[edge.get("source")], names[edge.get("target")])
    return from_networkx(source, names)
