"""Seconds to read a graph in each format, beside networkx or pydot where they read it too.

Run as ``python -m tests.benchmarks.reading [EDGES]``. pydot is slow, so it gets a hundredth.
"""

import random
import sys
from functools import partial

import networkx as nx
import pydot

from symid import Graph
from symid.io import to_json
from tests.benchmarks.harness import best_times, print_table


def random_edges(count):
    rng, edges = random.Random(0), set()
    while len(edges) < count:
        edges.add(tuple(sorted(rng.sample(range(count // 5), 2))))
    return [(f"v{u}", f"v{v}") for u, v in sorted(edges)]


def rows(edges, pattern):
    return "".join(pattern.format(u, v) + "\n" for u, v in edges)


def cases(count):
    """Each format's name, its number of edges, its text, and a peer's name and reader."""
    edges, few = random_edges(count), random_edges(count // 100)
    nodes = ";".join(sorted({node for edge in edges for node in edge}))
    labelled = '{} -> {} [label="a", weight=0.5];'

    def edge_list(text):
        return nx.parse_edgelist(text.splitlines()[1:], delimiter=",", create_using=nx.DiGraph)

    yield "dagitty", count, f"dag {{\n{rows(edges, '{} -> {}')}}}", None
    yield "DOT", count, f"digraph {{\n{rows(edges, '{} -> {};')}}}", None
    yield "DOT, attributes", count, f"digraph {{\n{rows(edges, labelled)}}}", None
    peer = "pydot", pydot.graph_from_dot_data
    yield "DOT, attributes", len(few), f"digraph {{\n{rows(few, labelled)}}}", peer
    yield "GML", count, "\n".join(nx.generate_gml(nx.DiGraph(edges))), ("networkx", nx.parse_gml)
    yield "edge list", count, "from,to\n" + rows(edges, "{},{}"), ("networkx", edge_list)
    yield "Tetrad", count, f"Graph Nodes:\n{nodes}\nGraph Edges:\n{rows(edges, '{} --> {}')}", None
    yield "ggdag", count, f"dagify({rows(edges, '{1} ~ {0},')})", None
    yield "JSON", count, to_json(Graph(directed=edges)), None


def main(count=100_000):
    table = []
    for name, size, text, peer in cases(count):
        assert len(Graph(text).directed) == size
        readers = dict([("symid", Graph), *[peer] * bool(peer)])
        times = best_times({key: partial(read, text) for key, read in readers.items()}, rounds=1)
        beside = [peer[0], times[peer[0]], times["symid"] / times[peer[0]]] if peer else [""] * 3
        table.append([name, f"{size:,}", times["symid"], *beside])
    print_table(["Format", "Edges", "symid (s)", "Peer", "Peer (s)", "symid / peer"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
