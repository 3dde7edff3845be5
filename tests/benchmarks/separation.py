"""Separation queries beside ciflypy, pyAgrum and networkx.

Run ``python -m tests.benchmarks.separation``. Every library's answers are checked against symid's.
"""

import random
from functools import partial
from itertools import combinations, pairwise
from statistics import geometric_mean
from time import perf_counter

import ciflypy
import networkx as nx
import numpy as np
import pyagrum

from symid import Graph
from symid._kernel import INSTRUCTION_SETS
from symid.graph.batches import separated_many
from tests.benchmarks.harness import CIFLY_RULES, best_times, network, print_machine, print_table

NETWORKS = ["alarm", "hepar2", "andes", "pigs", "link", "munin"]
BATCH = 100_000
OWN = ["single", *INSTRUCTION_SETS]
"""Single queries, and a batch with each instruction set that this processor has."""

RULES = ciflypy.Ruletable(CIFLY_RULES, table_as_string=True)


def random_queries(graph, count=BATCH):
    """Positions of a random pair and five conditioning nodes."""
    rng = random.Random(0)
    rows = [rng.sample(range(len(graph.nodes)), 7) for _ in range(count)]
    return [(x, y, given) for x, y, *given in rows]


def seconds_per_query(graph, queries, singles, slow_peers):
    name, position = graph.nodes, {node: number for number, node in enumerate(graph.nodes)}
    edges = [(position[u], position[v]) for u, v in graph.directed]
    few, fewer = queries[:singles], queries[: singles // 10]
    named = [(name[x], name[y], [name[z] for z in given]) for x, y, given in few]
    arrays = [np.array(column) for column in zip(*queries, strict=True)]
    parsed = ciflypy.Graph({"-->": edges}, RULES)
    jobs = {
        "single": lambda: [graph.d_separated(x, y, given) for x, y, given in named],
        **{name: partial(separated_many, graph, *arrays, 1, name) for name in INSTRUCTION_SETS},
        "ciflypy": lambda: [
            y not in ciflypy.reach(parsed, {"X": x, "Z": given}, RULES) for x, y, given in few
        ],
    }
    if slow_peers:
        dag, digraph = pyagrum.DAG(), nx.DiGraph(edges)
        dag.addNodes(len(name))
        digraph.add_nodes_from(range(len(name)))
        for edge in edges:
            dag.addArc(*edge)
        jobs["pyAgrum"] = lambda: [dag.dSeparation(x, y, set(given)) for x, y, given in fewer]
        jobs["networkx"] = lambda: [nx.is_d_separator(digraph, x, y, set(z)) for x, y, z in fewer]
    answers = {job: list(run()) for job, run in jobs.items()}
    for job, found in answers.items():
        assert found == answers[INSTRUCTION_SETS[0]][: len(found)], f"{job} disagrees"
    return {job: time / len(answers[job]) for job, time in best_times(jobs).items()}


def hard_shapes():
    rng, names = random.Random(0), [f"V{number}" for number in range(10_001)]
    for size in (200, 1000):
        edges = [pair for pair in combinations(names[:size], 2) if rng.random() < 0.5]
        graph = Graph(nodes=names[:size], directed=edges)
        yield f"dense, {size:,} nodes", graph, random_queries(graph, 1024)
    for size in (1001, 10_001):
        steps = list(pairwise(names[:size]))
        chain = Graph(directed=steps)
        yield f"chain, {size:,} nodes, random queries", chain, random_queries(chain, 1024)
        yield f"chain, {size:,} nodes, end to end", chain, [(0, size - 1, [])] * 512
        turns = [step[::-1] if number % 2 else step for number, step in enumerate(steps)]
        zigzag, colliders = Graph(nodes=names[:size], directed=turns), list(range(1, size, 2))
        yield f"zigzag, {size:,} nodes, random queries", zigzag, random_queries(zigzag, 1024)
        yield (
            f"zigzag, {size:,} nodes, every collider given",
            zigzag,
            [(0, size - 1, colliders)] * 512,
        )


def speedups(times):
    return [times["ciflypy"] / times[job] for job in OWN]


def gain_from_threads():
    graph = network("munin")
    arrays = [np.array(column * 10) for column in zip(*random_queries(graph), strict=True)]
    jobs = {n: partial(graph.d_separated_many, *arrays, threads=n) for n in (1, 2)}
    times = best_times(jobs, clock=perf_counter)
    return times[1] / times[2]


def main():
    print_machine()
    rows = []
    for name in NETWORKS:
        graph = network(name)
        times = seconds_per_query(graph, random_queries(graph), 2000, slow_peers=True)
        rows.append([f"{name} ({len(graph.nodes):,})", *(1e6 * time for time in times.values())])
        rows[-1] += speedups(times)
    means = ["geometric mean", *map(geometric_mean, list(zip(*rows, strict=True))[1:])]
    ratios = [f"ciflypy / {job}" for job in OWN]
    print_table(["Network (nodes)", *(f"{job}, µs" for job in times), *ratios], [*rows, means])
    rows = [
        [name, *speedups(seconds_per_query(graph, queries, 100, slow_peers=False))]
        for name, graph, queries in hard_shapes()
    ]
    print_table(["Shape", *ratios], rows)
    print_table(["Network", "one thread / two threads"], [["munin", gain_from_threads()]])


if __name__ == "__main__":
    main()
