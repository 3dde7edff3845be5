"""The smallest counterexample to a conjecture, by trying every small graph."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from symid.arguments import flag
from symid.errors import SymidError, unknown_name
from symid.extras import needs_extra
from symid.graph import Graph
from symid.testing.enumeration import (
    MAX_DAG_NODES,
    MAX_MIXED_NODES,
    NAMES,
    Shape,
    check_size,
    count_graphs,
    shapes,
)

ROLE_SIZES = {"node": (1, 1), "set": (0, len(NAMES)), "nonempty set": (1, len(NAMES))}
"""The fewest and the most nodes that each kind of role takes."""

Roles = dict[str, str | frozenset[str]]


@dataclass(frozen=True, repr=False)
class Counterexample:
    """A case on which a conjecture fails; ``conjecture(c.graph, **c.roles)`` repeats it.

    Attributes
    ----------
    graph : Graph
    roles : dict
        For each role, a name or a frozenset of names.
    error : AssertionError or None
        What the conjecture raised, or None if it returned False.
    """

    graph: Graph
    roles: Roles = field(hash=False)
    error: AssertionError | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"Counterexample({_as_arguments(self.graph, self.roles)})"

    def __str__(self) -> str:
        return f"{self!r}\n{self.error or ''}".rstrip()


def find_counterexample(
    conjecture: Callable[..., Any],
    *,
    roles: Mapping[str, str] | None = None,
    mixed: bool = False,
    min_nodes: int = 1,
    max_nodes: int | None = None,
    labelled: bool = False,
    progress: bool | None = None,
) -> Counterexample | None:
    """Return the smallest case on which a conjecture fails, or None if it holds on all.

    Smallest means fewest nodes, then fewest edges, then fewest bidirected edges. Within that
    graph, the roles take as few nodes as they can.

    Parameters
    ----------
    conjecture : callable
        Takes a `Graph`, and each role as a keyword. It fails by returning False or raising
        `AssertionError`, and holds by returning True or None. Any other exception ends the search,
        with a note that gives the case.
    roles : mapping of str to {"node", "set", "nonempty set"}
        The conjecture's other parameters. Every way to fill them with disjoint nodes is tried.
    mixed : bool
        Search graphs with bidirected edges too, and not only DAGs.
    min_nodes, max_nodes : int
        The sizes to search; by default up to the limit, 6 for DAGs and 5 for mixed graphs.
    labelled : bool
        Try every naming of each graph. Use it if the conjecture mentions a node by name, or tests
        code that may depend on the names or the order of the nodes.
    progress : bool, optional
        Whether to show a bar on standard error. By default it appears once a size takes a second.

    Examples
    --------
    >>> def conditioning_keeps_separation(g, x, y, z):
    ...     return g.d_separated(x, y, z) or not g.d_separated(x, y)
    >>> roles = {"x": "node", "y": "node", "z": "set"}
    >>> find_counterexample(conditioning_keeps_separation, roles=roles)
    Counterexample(Graph('A -> C; B -> C'), x='A', y='B', z={'C'})
    """
    roles = {} if roles is None else roles
    _check_roles(roles)
    _check_conjecture(conjecture, roles)
    if max_nodes is None:
        max_nodes = MAX_MIXED_NODES if mixed else MAX_DAG_NODES
    check_size(min_nodes, "min_nodes", mixed=mixed)
    check_size(max_nodes, "max_nodes", mixed=mixed, least=min_nodes)
    needed = sum(ROLE_SIZES[kind][0] for kind in roles.values())
    if needed > max_nodes:
        raise SymidError(f"the roles need {needed} nodes, but max_nodes is {max_nodes}")
    for n in range(max(min_nodes, needed), max_nodes + 1):
        fillings = _fillings(NAMES[:n], roles)
        with tracked_shapes(n, mixed=mixed, labelled=labelled, progress=progress) as tracked:
            for graph in map(Shape.graph, tracked):
                for filling in fillings:
                    if found := _try(conjecture, graph, filling):
                        return found
    return None


@contextmanager
def tracked_shapes(
    n: int, *, mixed: bool, labelled: bool, progress: bool | None
) -> Iterator[Iterator[Shape]]:
    """The graphs on `n` nodes, under a progress bar that is cleared however the search ends."""
    listed = shapes(n, mixed=mixed, labelled=labelled)
    if progress is not None and not flag("progress", progress):
        yield listed
        return
    with needs_extra("testing"):
        from tqdm import tqdm

    total = count_graphs(n, mixed=mixed, labelled=labelled)
    delay = 0 if progress else 1
    with tqdm(listed, f"{n} nodes", total, leave=False, unit=" graphs", delay=delay) as bar:
        yield iter(bar)


def _try(conjecture: Callable[..., Any], graph: Graph, roles: Roles) -> Counterexample | None:
    try:
        holds = conjecture(graph, **roles)
    except AssertionError as error:
        return Counterexample(graph, roles, error)
    except Exception as error:
        error.add_note(f"The conjecture was called with {_as_arguments(graph, roles)}")
        raise
    if holds is None or holds is True:
        return None
    # Equality lets in the booleans of numpy and sympy. An empty set or list could mean either.
    if not isinstance(holds, Hashable) or holds not in (True, False):
        raise SymidError(
            f"a conjecture must return True, False or None, but it returned {holds!r} "
            f"for {_as_arguments(graph, roles)}"
        )
    return None if holds else Counterexample(graph, roles)


def _fillings(nodes: str, roles: Mapping[str, str]) -> list[Roles]:
    """Every way to give the roles disjoint nodes, those that use fewest first."""
    found = []
    for owners in product([*roles, None], repeat=len(nodes)):
        taken = {
            role: [node for node, owner in zip(nodes, owners, strict=True) if owner == role]
            for role in roles
        }
        sizes = ((len(taken[role]), *ROLE_SIZES[kind]) for role, kind in roles.items())
        if all(least <= size <= most for size, least, most in sizes):
            found.append(taken)
    found.sort(key=lambda taken: (sum(map(len, taken.values())), list(taken.values())))
    return [
        {role: own[0] if roles[role] == "node" else frozenset(own) for role, own in taken.items()}
        for taken in found
    ]


def _check_roles(roles: object) -> None:
    if not isinstance(roles, Mapping) or not all(isinstance(role, str) for role in roles):
        raise SymidError(
            f"roles must map parameters to kinds, as in {{'x': 'node', 'z': 'set'}}, not {roles!r}"
        )
    for role, kind in roles.items():
        if not isinstance(kind, str) or kind not in ROLE_SIZES:
            raise SymidError(f"in role {role!r}: {unknown_name(kind, ROLE_SIZES, 'kind')}")


def _check_conjecture(conjecture: object, roles: Mapping[str, str]) -> None:
    if not callable(conjecture):
        raise SymidError(f"the conjecture must be a function, not {type(conjecture).__name__}")
    try:
        inspect.signature(conjecture).bind(None, **roles)
    except TypeError as error:
        raise SymidError(
            f"the conjecture must take a graph and then each of roles={dict(roles)} by keyword: "
            f"{error}"
        ) from None
    except ValueError:
        pass  # Compiled functions may have no signature.


def _as_arguments(graph: Graph, roles: Roles) -> str:
    """The case as Python arguments, the same whatever the hash seed."""

    def show(nodes: str | frozenset[str]) -> str:
        if isinstance(nodes, str):
            return repr(nodes)
        return f"{{{', '.join(map(repr, sorted(nodes)))}}}" if nodes else "set()"

    return ", ".join([repr(graph), *(f"{role}={show(nodes)}" for role, nodes in roles.items())])
