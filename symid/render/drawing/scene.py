"""Turn a graph and a highlight into shapes on a page."""

from contextlib import suppress
from dataclasses import replace

from symid.errors import ParseError
from symid.graph import Graph
from symid.graph.fields import EdgeKey
from symid.graph.networks import WorldGraph, unused_name
from symid.graph.partial import PartialGraph
from symid.io.attributes import read_position
from symid.names import sort_names
from symid.render.drawing import shapes, worlds
from symid.render.drawing.highlights import Highlight, edge_keys
from symid.render.drawing.placement import Centres, Transform, place
from symid.render.drawing.routing import route
from symid.render.drawing.shapes import ACCENT, INK, MUTED, WHITE, Edge, Measure, Node, Scene

_SQUARE = 4.5
"""Half the side of a population's marker."""
_CAPTION = 6
"""Half the height of a line of its name."""


def label_of(graph: Graph, name: str) -> str:
    """What a node shows. Of the user's attributes, only labels and positions are ever used."""
    return graph.node_attributes.get(name, {}).get("label") or name


def compose(graph: Graph, highlight: Highlight, measure: Measure) -> Scene:
    """Lay the picture out for text of the given widths."""
    nodes = {name: _node(graph, name, highlight, measure) for name in sort_names(graph.nodes)}
    if isinstance(graph, WorldGraph):
        graph, nodes, centres, splits = worlds.place_worlds(graph, nodes, measure)
        transform = None
    else:
        captions = {name: _caption(nodes[name], measure) for name in sort_names(graph.populations)}
        nodes |= {
            name: replace(own, half=own.half + 1j * (own.half.imag + _SQUARE))
            for name, own in captions.items()
        }
        (centres, transform), splits = place(graph, nodes), []
        for name, caption in captions.items():
            nodes[name] = Node(
                (), complex(_SQUARE, _SQUARE), True, False, False, False, "000000", INK
            )
            # The name goes on the side that the edges do not take.
            rise = sum(
                (centres[child] - centres[name]).imag for child in sort_names(graph.children(name))
            )
            offset = (_SQUARE + caption.half.imag + 1) * (-1j if rise > 1 else 1j)
            spare = unused_name(name, set(nodes))
            nodes[spare], centres[spare] = caption, centres[name] + offset
    controls = _controls(graph, centres, transform) if transform else {}
    edges = []
    for key, curve in route(edge_keys(graph), nodes, centres, controls).items():
        bold, cut = key in highlight.bold, key in highlight.cut
        colour = ACCENT if bold or cut else MUTED if highlight.bold else INK
        label = shapes.printable(graph.edge_attributes.get(key, {}).get("label", ""))
        side = 1j * curve.velocity(0.5) / (abs(curve.velocity(0.5)) or 1)
        side *= 1 if side.imag >= 0 else -1
        spot = curve.at(0.5) + side * (8 + abs(side.real) * measure(label) / 2)
        edges.append(Edge(key, curve, colour, bold, cut, label, spot))
    return Scene(nodes, centres, sorted(edges, key=lambda edge: edge.bold), splits)


def skeleton(graph: PartialGraph) -> Graph:
    """A diagram with an edge in the place of each of the graph's, by which to lay it out."""
    member, marks = graph.member, graph.marks
    rank = {node: place for place, node in enumerate(member.topological_order)}
    keys = {}
    for u, arrow, v in graph.edges:
        first, second = sorted((u, v), key=rank.__getitem__)
        keys[u, arrow, v] = (u, arrow, v) if arrow == "<->" else (first, "->", second)
    return member.subgraph(marks).replace(
        directed=[(u, v) for u, arrow, v in keys.values() if arrow == "->"],
        edge_attributes={keys[edge]: own for edge, own in graph.edge_attributes.items()},
    )


def with_marks(scene: Scene, graph: PartialGraph) -> Scene:
    """The scene of the `skeleton`, with the graph's own marks at the ends of the edges."""
    marks = graph.marks
    edges = [replace(edge, ends=marks.ends(edge.key[0], edge.key[2])) for edge in scene.edges]
    return scene._replace(edges=edges)


def _node(graph: Graph, name: str, highlight: Highlight, measure: Measure) -> Node:
    lines = shapes.label_lines(label_of(graph, name))
    selected, hidden = name in graph.selected, name in graph.latent
    fills = (
        (graph.selected, "404040"),
        (highlight.dark, "f29a5c"),
        (highlight.shaded, "fddfc2"),
        (highlight.exposures, "eef8ee"),
        (highlight.outcomes, "edf4fc"),
    )
    return Node(
        lines,
        shapes.half_size(lines, measure),
        boxed=selected or name in highlight.boxed,
        hidden=hidden,
        thick=name in highlight.exposures,
        double=name in highlight.outcomes,
        fill=next((fill for names, fill in fills if name in names), WHITE),
        text_colour=WHITE if selected else "595959" if hidden else INK,
    )


def _caption(node: Node, measure: Measure) -> Node:
    half = complex(max(map(measure, node.lines)) / 2 + 2, _CAPTION * len(node.lines))
    return Node(node.lines, half, True, False, False, False, WHITE, INK, outlined=False)


def _controls(graph: Graph, centres: Centres, transform: Transform) -> dict[EdgeKey, complex]:
    """dagitty's control points. Any other `pos`, such as a Graphviz spline, is passed over."""
    controls = {}
    for key, attributes in graph.edge_attributes.items():
        u, _, v = key
        with suppress(ParseError, OverflowError):
            point = transform(*read_position(attributes.get("pos", "")))
            if abs(point - centres[u]) < 4 * abs(centres[v] - centres[u]):
                controls[key] = point
    return controls
