"""P* and P^{name}, which are ways to print the conditions that say which population is meant.

The marker of a population is a node that is 1 there and 0 in every other. So the target is where
all the markers are 0.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sympy import S

from symid.formula.nodes.base import Pairs
from symid.graph import Graph
from symid.graph.partial import PartialGraph

TARGET = ""
"""The name of the target population, which no node can have."""

_markers: ContextVar[frozenset[str]] = ContextVar("markers", default=frozenset())


@contextmanager
def naming_populations(graph: Graph | PartialGraph | None) -> Iterator[None]:
    """Within this block, a term about one of the graph's populations prints with its name."""
    token = _markers.set(_markers.get() if graph is None else graph.populations)
    try:
        yield
    finally:
        _markers.reset(token)


def population_of(conditions: Pairs) -> tuple[str | None, Pairs]:
    """The population that the conditions single out, if they do, and the conditions left."""
    if not (markers := _markers.get()):
        return None, conditions
    own = [pair for pair in conditions if pair[0] in markers]
    raised = [pair for pair in own if pair[1] is not S.Zero]
    if len(dict(own)) < len(markers) or raised[1:] or (raised and raised[0][1] is not S.One):
        return None, conditions
    return str(raised[0][0]) if raised else TARGET, tuple(p for p in conditions if p not in own)
