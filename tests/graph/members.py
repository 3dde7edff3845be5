"""Classes of graphs from their definitions, by trying every orientation of a skeleton.

A graph is a dict in which ``marks[u, v]`` is the mark at v: "-", ">" or "o".
"""

import random
from functools import cache
from itertools import chain, combinations, product

from symid import Graph, GraphError

SIGNS = {"tail": "-", "arrow": ">", "circle": "o"}


def marks_of(graph):
    if isinstance(graph, Graph):
        arrows = dict.fromkeys(graph.directed, ">") | {(v, u): "-" for u, v in graph.directed}
        return arrows | {pair: ">" for u, v in graph.bidirected for pair in ((u, v), (v, u))}
    return {(u, v): SIGNS[mark] for u, own in graph.marks.items() for v, mark in own.items()}


def subsets(items):
    items = sorted(items)
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def ancestors(marks, nodes):
    found = set(nodes)
    while (
        more := {u for (u, v), m in marks.items() if v in found and m + marks[v, u] == ">-"} - found
    ):
        found |= more
    return found


def paths(marks, start, end):
    pending = [(start,)]
    while pending:
        path = pending.pop()
        if path[-1] == end:
            yield path
        else:
            pending += [(*path, v) for u, v in marks if u == path[-1] and v not in path]


def is_open(marks, path, given, opened):
    return all(
        b in opened if marks[a, b] == marks[c, b] == ">" else b not in given
        for a, b, c in zip(path, path[1:], path[2:], strict=False)
    )


def independencies(marks, nodes, selected=()):
    found = set()
    for u, v in combinations(sorted(nodes), 2):
        if (u, v) not in marks:
            between = list(paths(marks, u, v))
            for given in subsets(set(nodes) - {u, v}):
                held = {*given, *selected}
                opened = ancestors(marks, held)
                if not any(is_open(marks, path, held, opened) for path in between):
                    found.add((u, v, given))
    return found


def is_ancestral(marks):
    for (u, v), mark in marks.items():
        if mark == ">" and v in ancestors(marks, [u]):
            return False
        if mark == marks[v, u] == "-" and any(m == ">" for (_, w), m in marks.items() if w == v):
            return False
    return True


def _colliders(marks):
    into = [pair for pair, mark in marks.items() if mark == ">"]
    return {
        (a, b, c)
        for (a, b), (c, d) in product(into, into)
        if b == d and (a, c) not in marks and a != c
    }


@cache
def equivalent(graph, ends=("->", ">-")):
    """Every ancestral graph with these kinds of edge that has the member's independencies."""
    member, marks = graph.member, marks_of(graph)
    wanted = independencies(marks_of(member), graph.nodes, member.selected)
    pairs, colliders = [(u, v) for u, v in marks if u < v], _colliders(marks)
    found = []
    for chosen in product(ends, repeat=len(pairs)):
        other = {}
        for (u, v), (at_u, at_v) in zip(pairs, chosen, strict=True):
            other[v, u], other[u, v] = at_u, at_v
        is_possible = _colliders(other) == colliders and is_ancestral(other)
        if is_possible and independencies(other, graph.nodes) == wanted:
            found.append(other)
    return found


def members(graph):
    """The DAGs of a PDAG, or the MAGs without selection of a MAG or a PAG."""
    marks = marks_of(graph)
    if graph.kind == "mag":
        return [marks]
    if graph.kind == "pag":
        mags = equivalent(graph, ("->", ">-", ">>"))
        return [mag for mag in mags if all(marks[pair] in ("o", mag[pair]) for pair in marks)]
    known = [pair for pair, mark in marks.items() if mark == ">"]
    return [dag for dag in equivalent(graph) if all(dag[pair] == ">" for pair in known)]


def diagram(marks, nodes):
    return Graph(
        nodes=nodes,
        directed=[(u, v) for (u, v), mark in marks.items() if mark + marks[v, u] == ">-"],
        bidirected=[(u, v) for (u, v), mark in marks.items() if mark == marks[v, u] == ">"],
    )


def random_dag(rng, observed, hidden=0, selected=0, density=0.45):
    names = rng.sample("ABCDEFGHIJKLMNOP"[:observed], observed)
    edges = [pair for pair in combinations(names, 2) if rng.random() < density]
    latent, chosen = [f"U{i}" for i in range(hidden)], [f"S{i}" for i in range(selected)]
    edges += [(u, v) for u in latent for v in rng.sample(names, 2)]
    edges += [(u, s) for s in chosen for u in rng.sample(names, 2)]
    return Graph(nodes=sorted(names), directed=edges, latent=latent, selected=chosen)


def random_classes(kind, count, seed, size=5, most_edges=7):
    """Pairs of a diagram and a class that holds it. Half of the PDAGs have background knowledge."""
    rng = random.Random(seed)
    while count:
        if kind == "pdag":
            dag = random_dag(rng, size, density=rng.uniform(0.3, 0.8))
            known = [edge for edge in dag.directed if count % 2 and rng.random() < 0.25]
            graph = dag.cpdag().orient(known)
        else:
            dag = random_dag(rng, size, rng.randint(0, 3), density=0.35)
            graph = dag.mag() if kind == "mag" else dag.pag()
        if kind == "pag with knowledge":
            true = {frozenset(edge[::2]): edge for edge in dag.mag().edges}
            edges = [true[frozenset(e[::2])] if rng.random() < 0.4 else e for e in graph.edges]
            try:
                graph = graph.replace(edges=edges)
            except GraphError:
                continue
        if len(graph.edges) <= most_edges:
            count -= 1
            yield dag, graph
