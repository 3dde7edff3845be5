"""Separation in a PAG, beside ciflypy.

Run ``python -m tests.benchmarks.classes``. A tenth of each network's nodes are hidden. ciflypy
walks one MAG of the PAG, which it is given ready made, and its answers are checked against symid's.
"""

import random
from statistics import geometric_mean
from time import process_time

import ciflypy
import numpy as np

from tests.benchmarks.harness import best_times, network, print_machine, print_table

RULES = ciflypy.Ruletable(
    """
EDGES --> <--, <->
SETS X, Z
START <-- AT X
OUTPUT ...

-->, <-> | <--, <-> | current in Z
... | ... | current not in Z
""",
    table_as_string=True,
)


def row(name):
    rng, dag = random.Random(0), network(name)
    start = process_time()
    pag = dag.replace(latent=rng.sample(dag.nodes, len(dag.nodes) // 10)).pag()
    built = process_time() - start
    nodes, place = pag.nodes, {node: number for number, node in enumerate(pag.nodes)}
    edges = {"-->": pag.member.directed, "<->": pag.member.bidirected}
    parsed = ciflypy.Graph(
        {arrow: [(place[u], place[v]) for u, v in own] for arrow, own in edges.items()}, RULES
    )
    drawn = (rng.sample(range(len(nodes)), 7) for _ in range(2000))
    queries = [(x, y, given) for x, y, *given in drawn]
    named = [(nodes[x], nodes[y], [nodes[z] for z in given]) for x, y, given in queries]
    arrays = [np.array(column) for column in zip(*queries, strict=True)]
    jobs = {
        "single": lambda: [pag.d_separated(x, y, given) for x, y, given in named],
        "batch": lambda: pag.d_separated_many(*arrays),
        "ciflypy": lambda: [
            y not in ciflypy.reach(parsed, {"X": x, "Z": given}, RULES) for x, y, given in queries
        ],
    }
    assert jobs["single"]() == list(jobs["batch"]()) == jobs["ciflypy"]()
    single, batch, peer = (1e6 * time / len(queries) for time in best_times(jobs).values())
    return [f"{name} ({len(nodes):,})", built, single, batch, peer, peer / single, peer / batch]


def main():
    print_machine()
    rows = list(map(row, ["alarm", "hepar2", "andes", "pigs", "link", "munin"]))
    means = ["geometric mean", *map(geometric_mean, list(zip(*rows, strict=True))[1:])]
    times = ["DAG to PAG, s", "single, µs", "batch, µs", "ciflypy, µs"]
    print_table(["Network (nodes)", *times, "ciflypy / single", "ciflypy / batch"], [*rows, means])


if __name__ == "__main__":
    main()
