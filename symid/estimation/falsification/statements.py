"""Which independencies to test. Each is about one pair of nodes."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

from symid.criteria.implications import (
    Independence,
    implied_independencies,
    local_independencies,
    one_for_each_pair,
)
from symid.errors import QueryError
from symid.graph import Graph
from symid.names import sort_names

MOST_WITHOUT_BASIS = 200
MOST_TESTS = 20_000


class Statement(NamedTuple):
    x: str
    y: str
    given: frozenset[str]

    @property
    def independence(self) -> Independence:
        return Independence(frozenset([self.x]), frozenset([self.y]), self.given)


def implied_statements(graph: Graph, basis: bool | None) -> tuple[list[Statement], bool]:
    """The statements to test, and whether they come from a basis."""
    if basis is None:
        listed = list(islice(implied_independencies(graph), MOST_WITHOUT_BASIS + 1))
        if len(listed) <= MOST_WITHOUT_BASIS:
            return in_pairs(listed), False
    elif not basis:
        return in_pairs(implied_independencies(graph)), False
    return in_pairs((one_for_each_pair if graph.selected else local_independencies)(graph)), True


def in_pairs(independencies: Iterable[Independence]) -> list[Statement]:
    """What the independencies say of each pair of nodes, once each."""
    found: dict[Statement, None] = {}
    for count, statement in enumerate(_pairs(independencies)):
        found[statement] = None
        if count == MOST_TESTS:
            raise QueryError(
                f"the graph implies more than {MOST_TESTS:,} independencies to test",
                "leave out some columns, whose nodes are then taken as hidden",
            )
    return list(found)


def _pairs(independencies: Iterable[Independence]) -> Iterator[Statement]:
    for x, y, given in independencies:
        for pair in product(sort_names(x), sort_names(y)):
            first, second = sort_names(pair)
            yield Statement(first, second, given)
