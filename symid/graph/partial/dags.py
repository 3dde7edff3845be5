"""Classes of DAGs: Meek's rules, a member, and every member."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from symid.errors import GraphError
from symid.graph.fields import Edge
from symid.graph.graph import Graph
from symid.graph.partial.marks import ARROW, TAIL, Marks
from symid.names import format_set


def complete(marks: Marks, near: Iterable[str]) -> None:
    """Apply Meek's rules in place, starting with the edges at the nodes `near`."""
    pending = dict.fromkeys(near)
    while pending:
        node, _ = pending.popitem()
        for other in marks.neighbours(node, TAIL, TAIL):
            for u, v in ((node, other), (other, node)):
                if _is_forced(marks, u, v):
                    marks.join(u, v, TAIL, ARROW)
                    pending.update(dict.fromkeys([v, *marks[v]]))
                    break


def _is_forced(marks: Marks, u: str, v: str) -> bool:
    """Whether v -> u would lead to a new collider or to a cycle: Meek's four rules, in order."""
    if any(w not in marks[v] for w in marks.parents(u)):
        return True
    parents = [w for w in marks.parents(v) if w in marks[u]]
    if any(marks.points(u, w) for w in parents):
        return True
    undecided = [w for w in parents if marks.ends(u, w) == (TAIL, TAIL)]
    if any(a not in marks[b] for a, b in combinations(undecided, 2)):
        return True
    return any(z in marks[u] and z not in marks[v] for w in parents for z in marks.parents(w))


def oriented(marks: Marks, edges: Iterable[Edge]) -> Marks:
    """A copy in which each edge, if it is still undirected in its turn, points as it is given."""
    marks = marks.copy()
    for u, v in edges:
        if v in marks[u] and marks.ends(u, v) == (TAIL, TAIL):
            marks.join(u, v, TAIL, ARROW)
            complete(marks, [v, *marks[v]])
    return marks


def extension(marks: Marks) -> list[Edge]:
    """The edges of one DAG that has these arrows and no new collider (Dor and Tarsi 1992)."""
    left, pending, edges = marks.copy(), dict.fromkeys(marks), []
    while pending:
        node, _ = pending.popitem()
        own = left[node]
        if ARROW not in own.values() and all(
            other == v or other in left[v]
            for v in left.neighbours(node, TAIL, TAIL)
            for other in own
        ):
            for other in left.pop(node):
                edges.append((other, node))
                del left[other][node]
                pending[other] = None
    if left:
        Graph(directed=left.pairs("->"))  # It names a cycle, if that is the cause.
        stuck = format_set(node for node in left if left.neighbours(node, TAIL, TAIL))
        raise GraphError(
            f"every way to direct the edges among {stuck} makes a cycle or a new collider"
        )
    return edges


def members(marks: Marks) -> Iterator[list[Edge]]:
    """The edges of each DAG of a completed graph. Either way to direct an edge leads to one."""
    yield (edges := extension(marks))
    pending = [(marks, edges)]  # Parts of the class, each with the one DAG of it that was listed.
    while pending:
        marks, edges = pending.pop()
        if edge := next((edge for edge in edges if not marks.points(*edge)), None):
            other = oriented(marks, [edge[::-1]])
            yield (own := extension(other))
            pending += [(oriented(marks, [edge]), edges), (other, own)]


def cpdag_of(nodes: Iterable[str], directed: Iterable[Edge]) -> Marks:
    """The skeleton and the unshielded colliders of a DAG, with all that follows from them."""
    dag = Marks.of(nodes, [(u, "->", v) for u, v in directed])
    marks = dag.copy()
    for node in dag:
        parents = dag.parents(node)
        for u in parents:
            if all(other == u or other in dag[u] for other in parents):
                marks.join(u, node, TAIL, TAIL)
    complete(marks, marks)
    return marks
