"""Paths, and why each is open or closed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from symid._kernel import BitGraph
from symid.errors import QueryError
from symid.latex_names import name_to_latex
from symid.names import quote

_LATEX_ARROWS = {"->": r"\rightarrow", "<-": r"\leftarrow", "<->": r"\leftrightarrow"}


@dataclass(frozen=True, repr=False)
class Path:
    """A path, judged against a set of given nodes.

    Attributes
    ----------
    nodes : tuple of str
    arrows : tuple of str
        ``"->"``, ``"<-"`` or ``"<->"``, between each node and the next.
    blocked_by : tuple of str
        Each given non-collider, and each collider that is not given and has no given descendant.
    opened_by : tuple of (str, str)
        Each open collider, with the given node that opens it: itself or a descendant.

    Examples
    --------
    >>> import symid
    >>> from symid.criteria.separation import open_path
    >>> path = open_path(symid.Graph("X -> C <- Y; C -> D"), "X", "Y", given="D")
    >>> print(path)
    X -> C <- Y
    >>> path.reason
    'the collider C has the given descendant D'
    """

    nodes: tuple[str, ...]
    arrows: tuple[str, ...]
    blocked_by: tuple[str, ...] = ()
    opened_by: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        try:
            fits = len(self.nodes) == len(self.arrows) + 1 and _LATEX_ARROWS.keys() >= {
                *self.arrows
            }
            fits &= all(isinstance(name, str) for name in (*self.nodes, *self.blocked_by))
            fits &= isinstance(self.blocked_by, tuple | list)
        except TypeError:
            fits = False
        if not fits:
            raise QueryError("a path has names of nodes, and ->, <- or <-> between each two")

    @property
    def is_open(self) -> bool:
        """Whether no node blocks the path."""
        return not self.blocked_by

    @property
    def colliders(self) -> tuple[str, ...]:
        """The nodes at which two arrowheads meet."""
        inner = zip(self.nodes[1:-1], _collisions(self.arrows), strict=True)
        return tuple(node for node, collides in inner if collides)

    @property
    def reason(self) -> str:
        """Why the path is open or closed, as a clause."""
        if self.blocked_by:
            colliders = set(self.colliders)
            return "; ".join(
                f"neither the collider {quote(node)} nor a descendant of it is given"
                if node in colliders
                else f"the non-collider {quote(node)} is given"
                for node in self.blocked_by
            )
        if self.opened_by:
            return "; ".join(
                f"the collider {quote(node)} "
                + ("is given" if node == opener else f"has the given descendant {quote(opener)}")
                for node, opener in self.opened_by
            )
        if len(self.arrows) == 1:
            return "it is a single edge"
        return "it has no collider and no given node"

    def latex(self) -> str:
        """The path for LaTeX's math mode."""
        arrows = [_LATEX_ARROWS[arrow] for arrow in self.arrows]
        return _interleaved([name_to_latex(node) for node in self.nodes], arrows)

    def __str__(self) -> str:
        return _interleaved([quote(node) for node in self.nodes], self.arrows)

    def __repr__(self) -> str:
        return f"<{'open' if self.is_open else 'closed'} path {self}>"


def witness(
    bits: BitGraph,
    x: int,
    y: int,
    given: int = 0,
    within: int | None = None,
    cut_incoming: int = 0,
    cut_outgoing: int = 0,
) -> Path | None:
    """A shortest open path from x to y, or None if they are separated. Arguments are masks."""
    found = bits.open_path(x, y, given, within, cut_incoming, cut_outgoing)
    if found is None:
        return None
    nodes, arrows = found
    collides = any(_collisions(arrows))
    opener = openers(bits, given, within, cut_incoming, cut_outgoing) if collides else {}
    return judged_path(bits, nodes, arrows, (), opener)


def openers(
    bits: BitGraph,
    given: int,
    within: int | None = None,
    cut_incoming: int = 0,
    cut_outgoing: int = 0,
) -> dict[int, int]:
    """For each node that would be open as a collider, a given node that opens it."""
    opener = {node: node for node in bits.members(given)}
    above = set(bits.members(bits.ancestors(given, within, cut_incoming, cut_outgoing) & ~given))
    if above:
        cut = set(bits.members(cut_incoming if within is None else cut_incoming | given & ~within))
        # In reverse topological order, a child is settled before its parents.
        for parent, child in reversed(bits.directed_pairs()):
            if parent in above and child in opener and child not in cut:
                opener[parent] = opener[child]
    return opener


def judged_path(
    bits: BitGraph,
    nodes: Sequence[int],
    arrows: Sequence[str],
    given: Collection[int],
    opener: Mapping[int, int],
) -> Path:
    """Name a path's nodes, and note which of them block or open it."""
    order, blocked_by, opened_by = bits.order, [], []
    for node, collides in zip(nodes[1:-1], _collisions(arrows), strict=True):
        if collides and node in opener:
            opened_by.append((order[node], order[opener[node]]))
        elif collides or node in given:
            blocked_by.append(order[node])
    names = tuple(order[node] for node in nodes)
    return Path(names, tuple(arrows), tuple(blocked_by), tuple(opened_by))


def _collisions(arrows: Sequence[str]) -> list[bool]:
    return [before != "<-" and after != "->" for before, after in pairwise(arrows)]


def _interleaved(nodes: Sequence[str], arrows: Sequence[str]) -> str:
    steps = (f" {arrow} {node}" for arrow, node in zip(arrows, nodes[1:], strict=True))
    return nodes[0] + "".join(steps)
