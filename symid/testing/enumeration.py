"""Every small graph, in a fixed order.

Any DAG can be renamed so that its edges run forward in the alphabet. The first such edge set of
each isomorphism class stands for the class, and its renamings are the labelled DAGs. A class of
mixed graphs is such a DAG with a set of bidirected edges, up to the DAG's own symmetries.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, permutations
from math import comb, factorial
from typing import NamedTuple

from symid.arguments import flag, whole_number
from symid.errors import SymidError
from symid.graph import Graph
from symid.graph.fields import Edge

NAMES = "ABCDEF"
MAX_DAG_NODES = 6
MAX_MIXED_NODES = 5

Edges = tuple[Edge, ...]


class Shape(NamedTuple):
    """A graph as plain tuples, which the kernel has not touched."""

    nodes: tuple[str, ...]
    directed: Edges
    bidirected: Edges

    def graph(self) -> Graph:
        return Graph(nodes=self.nodes, directed=self.directed, bidirected=self.bidirected)


def all_dags(n: int, *, labelled: bool = False) -> Iterator[Graph]:
    """Every DAG on exactly `n` nodes, lazily, with fewest edges first.

    Parameters
    ----------
    n : int
        From 1 to 6. The nodes are A, B, C, ..., always declared in that order.
    labelled : bool
        Give every way to name the nodes. The default is one graph for each isomorphism class,
        with edges that run forward in the alphabet.

    Examples
    --------
    >>> list(all_dags(2))
    [Graph('A; B'), Graph('A -> B')]
    >>> list(all_dags(2, labelled=True))
    [Graph('A; B'), Graph('A -> B'), Graph('B -> A')]
    """
    check_size(n, "n", mixed=False)
    return map(Shape.graph, shapes(n, mixed=False, labelled=labelled))


def all_admgs(n: int, *, labelled: bool = False) -> Iterator[Graph]:
    """Every acyclic mixed graph on exactly `n` nodes, lazily, with fewest edges first.

    Among graphs with as many edges, those with fewer bidirected edges come first.

    Parameters
    ----------
    n : int
        From 1 to 5.
    labelled : bool
        As for `all_dags`.

    Examples
    --------
    >>> list(all_admgs(2))
    [Graph('A; B'), Graph('A -> B'), Graph('A <-> B'), Graph('A -> B; A <-> B')]
    """
    check_size(n, "n", mixed=True)
    return map(Shape.graph, shapes(n, mixed=True, labelled=labelled))


def count_graphs(n: int, *, mixed: bool = False, labelled: bool = False) -> int:
    """How many graphs `all_dags` gives, or with `mixed` `all_admgs`, without making them.

    Examples
    --------
    >>> count_graphs(4), count_graphs(4, labelled=True), count_graphs(4, mixed=True)
    (31, 543, 1567)
    """
    check_size(n, "n", mixed=mixed)
    pairs = comb(n, 2)
    groups = [group for size in range(pairs + 1) for _, group in _dag_classes(n, size)]
    if flag("labelled", labelled):
        return sum(factorial(n) // len(group) for group in groups) << (pairs if mixed else 0)
    if not mixed:
        return len(groups)
    return sum(len(_links(n, size, group)) for group in groups for size in range(pairs + 1))


def check_size(n: object, name: str, *, mixed: bool, least: int = 1) -> None:
    """Raise `SymidError` unless `n` is a number of nodes that can be searched."""
    n = whole_number(name, n, least)
    mixed = flag("mixed", mixed)
    limit, kind = (MAX_MIXED_NODES, "mixed graphs") if mixed else (MAX_DAG_NODES, "DAGs")
    if n > limit:
        raise SymidError(
            f"{name} is {n}, but {kind} can be listed only up to {limit} nodes; "
            f"sample larger ones with symid.testing.{'admgs' if mixed else 'dags'}"
        )


def shapes(n: int, *, mixed: bool, labelled: bool) -> Iterator[Shape]:
    """The graphs on `n` nodes, by number of edges and then of bidirected edges."""
    nodes, pairs = tuple(NAMES[:n]), comb(n, 2)
    most_links, labelled = pairs if mixed else 0, flag("labelled", labelled)
    for total in range(pairs + most_links + 1):
        for links in range(max(0, total - pairs), min(total, most_links) + 1):
            for dag, symmetries in _dag_classes(n, total - links):
                choices = _links(n, links, (0,) if labelled else symmetries)
                for directed in _namings(n, dag) if labelled else [dag]:
                    for bidirected in choices:
                        yield Shape(nodes, directed, bidirected)


@cache
def _renamings(n: int) -> list[dict[str, str]]:
    """Each permutation of the names, the identity first."""
    return [dict(zip(NAMES, names, strict=False)) for names in permutations(NAMES[:n])]


@cache
def _images(n: int, symmetric: bool) -> dict[Edge, list[int]]:
    """For each forward edge, the bit of the edge that each renaming turns it into."""
    forward = list(combinations(NAMES[:n], 2))
    bits = {edge: 1 << place for place, edge in enumerate(forward)}
    bits |= {(v, u): bits[u, v] << (0 if symmetric else len(forward)) for u, v in forward}
    return {(u, v): [bits[new[u], new[v]] for new in _renamings(n)] for u, v in forward}


@cache
def _dag_classes(n: int, size: int) -> list[tuple[Edges, tuple[int, ...]]]:
    """One DAG of each class with `size` edges, and which renamings leave it as it is."""
    images = _images(n, symmetric=False)
    seen: set[int] = set()
    backward = 1 << len(images)
    classes = []
    for edges in combinations(images, size):
        own = sum(images[edge][0] for edge in edges)
        if own not in seen:
            columns = [images[edge] for edge in edges] or [[0] * factorial(n)]
            orbit = list(map(sum, zip(*columns, strict=True)))
            seen.update(image for image in orbit if image < backward)
            classes.append((edges, tuple(i for i, image in enumerate(orbit) if image == own)))
    return classes


def _namings(n: int, dag: Edges) -> list[Edges]:
    return sorted({tuple(sorted((new[u], new[v]) for u, v in dag)) for new in _renamings(n)})


@cache
def _links(n: int, size: int, symmetries: tuple[int, ...]) -> list[Edges]:
    """The sets of `size` bidirected edges, but for those that a symmetry makes of an earlier."""
    images = _images(n, symmetric=True)
    seen: set[int] = set()
    kept = []
    for edges in combinations(images, size):
        if sum(images[edge][0] for edge in edges) not in seen:
            seen.update(sum(images[edge][i] for edge in edges) for i in symmetries)
            kept.append(edges)
    return kept
