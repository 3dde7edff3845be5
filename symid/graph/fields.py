"""Checks the arguments of `Graph` and puts them in the form that it keeps."""

from array import array
from collections.abc import Iterable, Mapping, Sized
from math import isfinite
from typing import Any

from symid._kernel import MAX_EDGES, MAX_NODES
from symid.arguments import mapping
from symid.errors import GraphError, unknown_name
from symid.names import Names, name_key, quote

Edge = tuple[str, str]
EdgeKey = tuple[str, str, str]
"""An edge with its arrow, such as ``("X", "<->", "Y")``."""


def ordered_pair(u: str, v: str) -> Edge:
    """The one way in which a bidirected edge is written."""
    return (u, v) if name_key(u) <= name_key(v) else (v, u)


def _items(values: Any, what: str, limit: int) -> Iterable[Any]:
    if not isinstance(values, Iterable) or getattr(values, "ndim", None) == 0:
        raise GraphError(f"{what} must be an iterable, not {type(values).__name__}")
    if isinstance(values, Sized) and len(values) > limit:
        raise GraphError(f"a graph can have at most {limit:,} {what}")
    # The order of a set changes from one run to the next.
    return sorted(values, key=repr) if isinstance(values, set | frozenset) else values


def _not_text(pair: Any) -> Any:
    """Two characters would unpack like a pair."""
    return () if isinstance(pair, str) else pair


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise GraphError(
            f"nodes are named by text, not by {type(name).__name__}: got {name!r}. "
            "Graph.from_networkx names other objects"
        )
    if not name.strip():
        raise GraphError("a node's name cannot be blank")
    return name if type(name) is str else str.__str__(name)


class Positions(dict[str, int]):
    """The place of each name in the declared order; a new name goes last."""

    def __missing__(self, name: str) -> int:
        if len(self) == MAX_NODES:
            raise GraphError(f"a graph can have at most {MAX_NODES:,} nodes")
        position = self[_name(name)] = len(self)
        return position

    def declare(self, names: Names) -> None:
        for name in [names] if isinstance(names, str) else _items(names, "nodes", MAX_NODES):
            self[_name(name)]

    def flatten(self, edges: Iterable[Edge], arrow: str) -> "array[int]":
        """The edges as flat pairs of positions."""
        flat = array("i")
        for edge in _items(edges, "edges", MAX_EDGES):
            try:
                u, v = _not_text(edge)
                flat.extend((self[u], self[v]))
            except GraphError:
                raise
            except (TypeError, ValueError):
                raise GraphError(f"an edge must be a pair of names, not {edge!r}") from None
            if u == v:
                raise GraphError(f"the graph has a cycle: {quote(u)} {arrow} {quote(u)}")
            if len(flat) > 2 * MAX_EDGES:
                raise GraphError(f"a graph can have at most {MAX_EDGES:,} edges")
        return flat

    def known(self, name: object, what: str) -> str:
        checked = _name(name)
        if checked not in self:
            raise GraphError(f"in {what}: {unknown_name(checked, self)}")
        return checked

    def marked(self, names: Names, what: str) -> frozenset[str]:
        listed = [names] if isinstance(names, str) else _items(names, what, MAX_NODES)
        return frozenset(self.known(name, what) for name in listed)

    def coordinates(self, positions: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
        checked = {}
        for name, position in positions.items():
            try:
                x, y = map(float, _not_text(position))
            except (TypeError, ValueError, OverflowError):
                x = y = float("nan")
            if not (isfinite(x) and isfinite(y)):
                raise GraphError(f"the position of {name!r} must be two numbers, not {position!r}")
            checked[self.known(name, "positions")] = (x, y)
        return checked


def text_attributes(owner: object, attributes: object) -> dict[str, str]:
    if not isinstance(attributes, dict):
        attributes = mapping(f"the attributes of {owner!r}", attributes, error=GraphError)
    return {str(key): str(value) for key, value in attributes.items()}


def constructor_arguments(graph: Any, names: Iterable[str]) -> dict[str, Any]:
    """The named fields of a graph, with plain copies of its positions and attributes."""
    arguments = {name: getattr(graph, name) for name in names}
    arguments["positions"] = dict(graph.positions)
    for name in ("node_attributes", "edge_attributes"):
        arguments[name] = {key: dict(value) for key, value in getattr(graph, name).items()}
    return arguments
