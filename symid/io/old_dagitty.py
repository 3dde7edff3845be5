"""dagitty's first syntax: a line for each node, an empty line, and each node's children."""

import re
from urllib.parse import unquote

from symid.errors import ParseError, SymidError, unknown_name
from symid.graph import Graph
from symid.io.builder import GraphBuilder
from symid.io.lines import on_line, plain_text, shown

_NODE = re.compile(r'([^\s{}\[\]<>~,;"#]++)[ \t]++([0-9]++|[EOAU]++)(?:[ \t]++@(\S++))?')
_MARKS = {"E": "exposure", "O": "outcome", "A": "adjusted", "U": "latent"}


def recognises(text: str) -> bool:
    """Whether the text begins with nodes that have a position, or an exposure and an outcome."""
    first, *rest = re.split(r"\n[ \t]*+\n", plain_text(text[:100_000]).strip(), maxsplit=1)
    nodes = [_NODE.fullmatch(line.strip()) for line in first.split("\n")]
    found = [node for node in nodes if node]
    if len(found) < len(nodes):
        return False
    names, marks = {node[1] for node in found}, {node[2] for node in found}
    has_edges = bool(rest) and names.issuperset(rest[0].split())
    return any(node[3] for node in found) or (has_edges and {"E", "O"} <= marks)


def parse(text: str) -> Graph:
    """Read the old syntax, in which arrows both ways are a bidirected edge."""
    builder = GraphBuilder()
    edges: dict[tuple[str, str], None] = {}
    in_edges = False
    for number, line in enumerate(plain_text(text).split("\n"), 1):
        try:
            if not line.strip():
                in_edges = bool(builder.nodes)
            elif in_edges:
                # A position after a child bends the arrow.
                names = [unquote(word) for word in line.split() if word[0] != "@"]
                for name in names:
                    if name not in builder.nodes:
                        raise ParseError(str(unknown_name(name, builder.nodes)))
                edges.update(dict.fromkeys((names[0], child) for child in names[1:]))
            else:
                _declare(builder, line.strip())
        except SymidError as error:
            raise on_line(number, error) from None
    for u, v in edges:
        builder.connect([u], "<->" if u != v and (v, u) in edges else "->", [v], [])
    return builder.build()


def _declare(builder: GraphBuilder, line: str) -> None:
    node = _NODE.fullmatch(line)
    if node is None:
        raise ParseError(f"expected a node such as 'X E @0,1', found {shown(line)}")
    if (name := unquote(node[1])) in builder.nodes:
        raise ParseError(f"{shown(name)} is listed twice; an empty line goes before the edges")
    builder.nodes[name] = None
    marks = [(_MARKS[letter], "") for letter in node[2] if letter in _MARKS]
    builder.describe([name], marks + [("pos", node[3])] * bool(node[3]))
