"""The compiled kernel.

Nodes are numbered in topological order, with ties broken by name. A mask is an int whose bit i
stands for node i. Surgery is passed as masks: ``within`` restricts to a subgraph,
``cut_incoming`` drops the edges with an arrowhead at its nodes (bidirected ones too), and
``cut_outgoing`` those with a tail there.
"""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from symid.names import Names

MAX_NODES: int
MAX_EDGES: int
INSTRUCTION_SETS: tuple[str, ...]
"""Those that this processor can run a batch with, the widest first."""

@final
class BitGraph:
    @property
    def order(self) -> tuple[str, ...]:
        """The name of each node, by number."""
    @property
    def everything(self) -> int:
        """The mask of all nodes."""
    @staticmethod
    def build(names: tuple[str, ...], directed: array[int], bidirected: array[int]) -> BitGraph:
        """Edges are flat pairs of positions in ``names``. A cycle raises GraphError."""
    def number(self, name: str) -> int: ...
    def mask(self, names: Names) -> int:
        """An unknown name raises QueryError."""
    def members(self, mask: int) -> list[int]:
        """The numbers in the mask, ascending."""
    def names(self, mask: int) -> list[str]:
        """The names in the mask, in topological order."""
    def directed_pairs(self) -> list[tuple[int, int]]: ...
    def bidirected_pairs(self) -> list[tuple[int, int]]: ...
    def parents(self, nodes: int) -> int: ...
    def children(self, nodes: int) -> int: ...
    def siblings(self, nodes: int) -> int: ...
    def ancestors(
        self, nodes: int, within: int | None = None, cut_incoming: int = 0, cut_outgoing: int = 0
    ) -> int:
        """Includes the nodes themselves, as far as they are ``within``."""
    def descendants(
        self, nodes: int, within: int | None = None, cut_incoming: int = 0, cut_outgoing: int = 0
    ) -> int:
        """Includes the nodes themselves, as far as they are ``within``."""
    def district(self, nodes: int, within: int | None = None, cut_incoming: int = 0) -> int:
        """All that bidirected paths join to the nodes, themselves included."""
    def district_members(self, within: int | None = None, cut_incoming: int = 0) -> list[list[int]]:
        """Every district, in the order of their first nodes."""
    def separated(
        self,
        x: int,
        y: int,
        given: int = 0,
        within: int | None = None,
        cut_incoming: int = 0,
        cut_outgoing: int = 0,
    ) -> bool:
        """m-separation of disjoint sets."""
    def connected(
        self,
        x: int,
        given: int = 0,
        within: int | None = None,
        cut_incoming: int = 0,
        cut_outgoing: int = 0,
    ) -> int:
        """The nodes outside ``given`` that have an open path to x, x included."""
    def moral_component(
        self, x: int, given: int, within: int, cut_incoming: int = 0, cut_outgoing: int = 0
    ) -> int:
        """What x reaches in the moral graph of the subgraph, stopping at the given nodes.

        The given nodes at which it stops are included. Two nodes are adjacent in the moral graph
        if a path of colliders joins them.
        """
    def open_path(
        self,
        x: int,
        y: int,
        given: int = 0,
        within: int | None = None,
        cut_incoming: int = 0,
        cut_outgoing: int = 0,
    ) -> tuple[list[int], list[str]] | None:
        """A shortest open path from x to y: its nodes, and the arrows between them."""
    def identification_depth(self, x: int, y: int, given: int = 0, hidden: int = 0) -> int:
        """How deep ID recurses on P(y | do(x), given), or -1 if it is not identifiable.

        At 0 the formula is one sum of products, and at 2 it has inner sums. Ratios start at 3.
        """
    def hide_unneeded(self, query: Term, hidden: int) -> int:
        """Hide more of the query's ancestors, from the roots on, and return all that are hidden.

        A node stays if without it ID would fail or recurse further, which lengthens the formula.
        """
    def ways_to_hide(self, query: Term, hidden: int) -> list[int]:
        """`hidden`, and what `hide_unneeded` gives from either end, with or without recursing."""
    def identifiable(self, x: Names, y: Names, given: Names, hidden: int) -> bool:
        """The verdict by name; unknown, hidden and repeated variables raise QueryError."""
    def project(self, hidden: int, within: int | None = None) -> BitGraph:
        """The latent projection of the subgraph. Other nodes keep their numbers, edgeless."""
    def without_edges(self, sources: int, targets: int) -> BitGraph:
        """The graph less the directed edges from sources to targets, numbered alike."""
    def separated_many(
        self,
        x: NDArray[np.int64],
        y: NDArray[np.int64],
        given: NDArray[np.int64],
        answers: NDArray[np.uint8],
        instruction_set: str = ...,
    ) -> int:
        """Fill in ``answers``; return the first malformed query, or -1. Releases the GIL."""

class GraphBase:
    def __init__(self, bits: BitGraph) -> None: ...
    @property
    def bits(self) -> BitGraph: ...
    def d_separated(
        self,
        x: Names,
        y: Names,
        given: Names = (),
        *,
        cut_incoming: Names = (),
        cut_outgoing: Names = (),
        within: Names | None = None,
    ) -> bool: ...

@final
class Term:
    """P(outcomes | do(do), given), on masks. It unpacks to those three."""

    def __init__(self, outcomes: int, given: int = 0, do: int = 0) -> None: ...
    def __iter__(self) -> Iterator[int]: ...
    @property
    def outcomes(self) -> int: ...
    @property
    def given(self) -> int: ...
    @property
    def do(self) -> int: ...
    @property
    def free(self) -> int: ...
    @property
    def length(self) -> int:
        """The number of variable mentions."""

@final
class Sum:
    """The sum, over some variables or none, of a product divided by another.

    Each part has `free` and `length`. The order of the parts does not count for equality.
    """

    def __init__(self, over: int, factors: Iterable[Any], divisors: Iterable[Any] = ()) -> None: ...
    @property
    def over(self) -> int: ...
    @property
    def factors(self) -> tuple[Any, ...]: ...
    @property
    def divisors(self) -> tuple[Any, ...]: ...
    @property
    def free(self) -> int: ...
    @property
    def length(self) -> int: ...

def free_in(parts: Iterable[Any]) -> int:
    """The variables that are free in any of the parts."""

def singletons(mask: int) -> Iterator[int]:
    """Each node of the mask as a mask of its own, in topological order."""

def chain_around(parts: list[Any], node: int) -> list[Term] | None:
    """The terms that mention the node, with any that stand between them, causes first.

    None if they have no such order, or if the node is no outcome among them.
    """

def joint_of(graph: BitGraph, chain: list[Term]) -> Term | None:
    """The product of the terms as one, if each ignores all that the chain rule adds to it."""
