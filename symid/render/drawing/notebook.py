"""What graphs and results show in Jupyter. An empty bundle leaves them their text."""

import base64
import html
from typing import TYPE_CHECKING

from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.render.drawing.picture import draw

if TYPE_CHECKING:
    from symid.identification.result import Identification

# Nobody asked for these pictures, so they must be quick and legible.
MAX_NODES = 50
MAX_EDGES = 120


def graph_bundle(graph: Graph | PartialGraph, highlight: object = None) -> dict[str, str]:
    """The picture, if there can be one."""
    if not 0 < len(graph.nodes) <= MAX_NODES:
        return {}
    edges = graph.edges if isinstance(graph, PartialGraph) else graph.directed + graph.bidirected
    if len(edges) > MAX_EDGES:
        return {}
    try:
        return {"image/svg+xml": draw(graph, highlight).svg()}
    except Exception:
        return {}


def failure_bundle(result: "Identification") -> dict[str, str]:
    """The reason for a failure, under a picture of its hedge or witness."""
    bundle = graph_bundle(result.graph, result)
    if bundle:
        data = base64.b64encode(bundle["image/svg+xml"].encode()).decode()
        image = f'<img alt="The graph" src="data:image/svg+xml;base64,{data}">'
        # The classes keep MathJax from reading names between dollar signs.
        lines = html.escape(str(result)).replace("\n", "<br>")
        text = f'<p class="tex2jax_ignore mathjax_ignore">{lines}</p>'
        bundle["text/html"] = image + text
    return bundle
