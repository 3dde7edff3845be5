"""Ancestral graphs: from a diagram to its MAG, from a MAG to its PAG, and back to a member.

The definitions are those of Richardson and Spirtes (2002), and the rules those of Zhang (2008).
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

from symid.errors import GraphError
from symid.graph.fields import Edge, EdgeKey
from symid.graph.graph import Graph
from symid.graph.partial.dags import extension, oriented
from symid.graph.partial.marks import ARROW, ARROW_OF, CIRCLE, TAIL, Marks
from symid.names import quote


def mag_of(graph: Graph) -> Marks:
    """Join the observed nodes that nothing separates, with a tail at each ancestor."""
    graph = graph.project()
    bits = graph.bits
    selected = bits.mask(graph.selected)
    candidates = {*bits.directed_pairs()}
    # Any other inducing path has its inner nodes in one district.
    for district in bits.district_members():
        mask = sum(1 << node for node in district)
        if len(district) > 1 or mask & bits.ancestors(selected):
            candidates.update(combinations(bits.members(mask | bits.parents(mask)), 2))
    above = [bits.ancestors(1 << node | selected) for node in range(len(graph.nodes))]
    edges: list[EdgeKey] = []
    for u, v in candidates:
        ends = 1 << u | 1 << v
        if not ends & selected and not bits.separated(
            1 << u, 1 << v, (above[u] | above[v]) & ~ends
        ):
            at_u, at_v = (TAIL if above[b] >> a & 1 else ARROW for a, b in ((u, v), (v, u)))
            edges.append((bits.order[u], ARROW_OF[at_u, at_v], bits.order[v]))
    return Marks.of(set(graph.nodes) - graph.selected, edges)


def diagram_of(mag: Marks, nodes: Sequence[str]) -> Graph:
    """A diagram that has this MAG. An undirected edge becomes a selected child of its ends."""
    directed, selected = mag.pairs("->"), []
    for u, v in mag.pairs("--"):
        for end in (u, v):
            if into := [other for other in mag[end] if mag[other][end] == ARROW]:
                raise GraphError(f"{mag.text(into[0], end)} points into the edge {mag.text(u, v)}")
        name = mag.text(u, v)
        while name in mag:
            name += "'"
        selected.append(name)
        directed += [(u, name), (v, name)]
    graph = Graph(nodes=nodes, directed=directed, bidirected=mag.pairs("<->"), selected=selected)
    for u, v in graph.bidirected:
        for cause, effect in ((u, v), (v, u)):
            if graph.bits.ancestors(graph.bits.mask(effect)) & graph.bits.mask(cause):
                raise GraphError(
                    f"{mag.text(u, v)}, but {quote(cause)} is an ancestor of {quote(effect)}"
                )
    for u, _, v in mag_of(graph).edges():
        if v not in mag[u]:
            raise GraphError(f"no set separates {quote(u)} from {quote(v)}, but no edge joins them")
    return graph


def mag_in(pag: Marks, preferred: Iterable[Edge] = ()) -> Marks:
    """A MAG of the PAG with no needless bidirected edge (Zhang 2008, theorem 2).

    Edges with two circles point as is `preferred`, so far as they can.
    """
    mag = pag.copy()
    for u, v in pag.pairs("@->") + [(v, u) for u, v in pag.pairs("@--")]:
        mag.join(u, v, TAIL, ARROW)
    circles = Marks.of(pag, [(u, "--", v) for u, v in pag.pairs("@-@")])
    for u, v in extension(oriented(circles, preferred)):
        mag.join(u, v, TAIL, ARROW)
    return mag


def pag_of(mag: Marks) -> Marks:
    """Start with circles, and copy each mark of the MAG that a rule shows all members to share."""
    pag = Marks({node: dict.fromkeys(own, CIRCLE) for node, own in mag.items()})
    for node in mag:
        into = [u for u in mag[node] if mag[u][node] == ARROW]
        for u in into:
            if any(other != u and other not in mag[u] for other in into):
                pag[u][node] = ARROW
    _apply_local_rules(pag, mag)
    for u, v in [edge for edge in mag.pairs("--") if _is_on_cycle_of_circles(pag, *edge)]:
        pag.join(u, v, TAIL, TAIL)
    while True:
        _apply_local_rules(pag, mag)
        tails = [edge for node in pag for edge in _tails_by_paths(pag, mag, node)]
        if not tails:
            return pag
        for u, v in tails:
            pag[v][u] = TAIL


def _apply_local_rules(pag: Marks, mag: Marks) -> None:
    """Rules 1 to 4 and 6 to 8, each of which settles the circle at b on an edge between b and c."""
    changed = True
    while changed:
        changed = False
        for b, c in [(b, c) for c, own in pag.items() for b in own if own[b] == CIRCLE]:
            for a in pag[b]:
                if a != c and pag[c][b] == CIRCLE and (ends := _settled(pag, mag, a, b, c)):
                    for u, v in ends:
                        pag[u][v] = mag[u][v]
                    changed = True


def _settled(pag: Marks, mag: Marks, a: str, b: str, c: str) -> list[Edge]:
    """The marks that follow from the edge between a and b, as indices of `Marks`."""
    at_a, at_b = pag.ends(a, b)
    if at_a == at_b == TAIL:  # Rule 6.
        return [(c, b)]
    if a not in pag[c]:
        if at_b == ARROW:  # Rule 1.
            return [(c, b), (b, c)]
        return [(c, b)] if (at_a, at_b) == (TAIL, CIRCLE) else []  # Rule 7.
    if at_b == pag[c][a] == ARROW and TAIL in (at_a, pag[a][c]):  # Rule 2.
        return [(c, b)]
    if at_b == ARROW and pag[a][c] == CIRCLE:  # Rule 3.
        others = (d for d in pag[b] if d != a and d not in pag[a] and pag[d][b] == ARROW)
        if any(pag[d].get(c) == CIRCLE for d in others):
            return [(c, b)]
    if pag.points(a, c):
        if at_a == ARROW and pag.is_visible(a, c):  # Rule 4: a path discriminates b.
            return [(c, b), (b, c), *[(a, b)] * (mag[c][b] == ARROW)]
        if at_b == TAIL and pag[b][c] == ARROW:  # Rule 8.
            return [(c, b)]
    return []


def _is_on_cycle_of_circles(pag: Marks, u: str, v: str) -> bool:
    """Rule 5. An arrowhead on such a cycle would have to go all the way round."""

    def has_circles(a: str, b: str) -> bool:
        return pag.ends(a, b) == (CIRCLE, CIRCLE)

    steps = pag.unshielded_walks([(u, v)], has_circles) if has_circles(u, v) else {}
    return any(b == u and a != v and a not in pag[v] for a, b in steps)


def _tails_by_paths(pag: Marks, mag: Marks, node: str) -> list[Edge]:
    """Rules 9 and 10. The node is no collider between two neighbours that are not adjacent, so it
    causes one of them. If each leads on to c, then the node is an ancestor of c."""
    undecided = [c for c in pag.neighbours(node, CIRCLE, ARROW) if mag[c][node] == TAIL]
    reached = {
        first: {v for _, v in pag.unshielded_walks([(node, first)], pag.may_point)}
        for first in (pag[node] if undecided else ())
        if pag.may_point(node, first)
    }
    tails = []
    for c in undecided:
        goals = {c, *pag.parents(c)}
        leading = [first for first, own in reached.items() if not goals.isdisjoint(own)]
        if any(a not in pag[b] for a, b in combinations(leading, 2)):
            tails.append((node, c))
    return tails
