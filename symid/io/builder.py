"""Collect the nodes and edges that a reader finds, in any format, into a graph."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product
from typing import Any

from symid.errors import GraphError, ParseError
from symid.graph import Graph
from symid.io.attributes import Attributes, read_edge, read_mark, read_position

MAX_EXPANSION = 1_000_000
"""How many edges and attributes groups and defaults may stand for, in all."""


class GraphBuilder:
    """A graph under construction. Its errors give no place: the reader adds that."""

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self._edges: dict[str, list[tuple[str, str]]] = {"->": [], "<->": []}
        self._marks: dict[str, dict[str, bool]] = defaultdict(dict)
        self._positions: dict[str, tuple[float, float]] = {}
        self._node_attributes: dict[str, dict[str, str]] = defaultdict(dict)
        self._edge_attributes: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
        self._expansion = 0

    def describe(self, names: Collection[str], attributes: Attributes) -> None:
        """Give the attributes to each of the nodes."""
        self._expand(len(names), len(attributes))
        for key, value in attributes:
            if key == "pos":
                self._positions.update(dict.fromkeys(names, read_position(value)))
            elif mark := read_mark(key, value):
                field, holds = mark
                for name in names:
                    if self._marks[field].setdefault(name, holds) != holds:
                        raise ParseError(f"{key!r} contradicts an earlier mark of {name!r}")
            else:
                for name in names:
                    self._node_attributes[name][key] = value

    def connect(
        self, left: Collection[str], arrow: str, right: Collection[str], attributes: Attributes
    ) -> None:
        """Join each node on the left to each on the right by ``->``, ``<-`` or ``<->``."""
        self._expand(len(left) * len(right), 1 + len(attributes))
        arrow, kept = read_edge(arrow, attributes) if attributes else (arrow, {})
        if arrow == "<-":
            left, arrow, right = right, "->", left
        self._edges[arrow].extend(product(left, right))
        if kept:
            for u, v in product(left, right):
                key = (v, arrow, u) if arrow == "<->" and v < u else (u, arrow, v)
                self._edge_attributes[key].update(kept)

    def build(self) -> Graph:
        """Return the graph, or raise `GraphError` if it has a cycle."""
        marks: dict[str, Any] = {
            field: [name for name, holds in names.items() if holds]
            for field, names in self._marks.items()
        }
        return Graph(
            nodes=list(self.nodes),
            directed=self._edges["->"],
            bidirected=self._edges["<->"],
            positions=self._positions,
            node_attributes=dict(self._node_attributes),
            edge_attributes=dict(self._edge_attributes),
            **marks,
        )

    def spend(self, amount: int, cause: str = "groups and defaults") -> None:
        """Count edges and attributes that the text implies without writing them out."""
        self._expansion += max(amount, 0)
        if self._expansion > MAX_EXPANSION:
            raise GraphError(f"{cause} stand for more than {MAX_EXPANSION:,} edges and attributes")

    def _expand(self, copies: int, size: int) -> None:
        if copies > 1:
            self.spend(copies * size)
