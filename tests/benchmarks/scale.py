"""Time and memory on large sparse graphs, beside ciflypy, each run in a process of its own.

Run ``python -m tests.benchmarks.scale``.
"""

import random
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import process_time

from tests.benchmarks.harness import CIFLY_RULES, print_table

QUERIES = 20


def measure(library, size):
    """Each node has two parents among the thousand before it, so the graph is deep."""
    rng, names = random.Random(0), [f"V{number}" for number in range(size)]
    edges = [
        (names[rng.randrange(max(0, child - 1000), child)], names[child])
        for child in range(1, size)
        for _ in range(2)
    ]
    queries = [rng.sample(names, 7) for _ in range(QUERIES)]
    if library == "symid":
        from symid import Graph

        start = process_time()
        separated = Graph(nodes=names, directed=edges).d_separated
    else:
        import ciflypy

        start = process_time()
        rules = ciflypy.Ruletable(CIFLY_RULES, table_as_string=True)
        number = {name: position for position, name in enumerate(names)}
        parsed = ciflypy.Graph({"-->": [(number[u], number[v]) for u, v in edges]}, rules)

        def separated(x, y, given):
            sets = {"X": number[x], "Z": [number[name] for name in given]}
            return number[y] not in ciflypy.reach(parsed, sets, rules)

    built = process_time()
    for x, y, *given in queries:
        separated(x, y, given)
    per_query = (process_time() - built) / len(queries)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [built - start, 1000 * per_query, megabytes]


def main():
    rows = []
    for size in (10_000, 100_000, 1_000_000):
        for library in ("symid", "ciflypy"):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows.append([f"{size:,}", library, *pool.submit(measure, library, size).result()])
    print_table(["Nodes", "Library", "Build, s", "Query, ms", "Peak of the process, MB"], rows)


if __name__ == "__main__":
    main()
