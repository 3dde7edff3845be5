"""Pictures of graphs: SVG, PNG and PDF through Graphviz, and TikZ."""

from symid.render.drawing.picture import MAX_EDGES, MAX_NODES, Drawing, draw

__all__ = ["MAX_EDGES", "MAX_NODES", "Drawing", "draw"]
