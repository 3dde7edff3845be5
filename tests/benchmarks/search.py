"""The search beside dosearch: python -m tests.benchmarks.search

It needs Rscript on the path, with the package dosearch. The problems have no formula that the rules
give, so both programs must try everything. Times are processor times, and leave out starting R.
"""

import json
import resource
import subprocess
from itertools import islice
from statistics import median
from time import process_time

from symid import Graph, P, identify
from symid.formula.problem import read_problem
from symid.identification.sources.finder import Finder
from symid.identification.sources.search import Space
from tests.benchmarks.harness import best_times, print_table
from tests.identification.sources.problems import random_problems


def unsolved(size, seed):
    """Problems with a selected sample, in which no node can be left out of the search."""
    for graph, query, arguments in random_problems(seed, "selection", [size - 1]):
        supply = Finder(read_problem(graph, query, **arguments)).supply
        is_whole = len(Space(supply, supply.masks(query)).slots) == size
        if is_whole and identify(graph, query, **arguments).identifiable is None:
            yield graph, P(*query.names), arguments["data"]


def dosearch_seconds(graph, query, data):
    edges = [f"{a} -> {b}" for a, b in graph.directed] + [
        f"{a} <-> {b}" for a, b in graph.bidirected
    ]
    # To dosearch, a selected sample is one that is conditioned on its selection node.
    texts = ["\n".join(str(P(*own.names)) for own in data), str(query), "\n".join(edges)]
    call = f"dosearch({', '.join(map(json.dumps, texts))}, selection_bias = 'S')"
    script = f"library(dosearch); t <- system.time(r <- {call}); cat(r$identifiable, t[1] + t[2])"
    ran = subprocess.run(["Rscript", "-"], input=script, text=True, capture_output=True, check=True)
    verdict, seconds = ran.stdout.split()
    assert verdict == "FALSE", (graph, query, data)
    return float(seconds)


def compared(graph, query, data):
    def search():
        finder = Finder(read_problem(graph, query, data))
        return finder.searcher.find(finder.supply.masks(query))

    jobs = {"the search": search, "all of identify": lambda: identify(graph, query, data=data)}
    return best_times(jobs, rounds=5) | {"dosearch": dosearch_seconds(graph, query, data)}


def main():
    found = [compared(*problem) for problem in islice(unsolved(8, seed=0), 9)]
    rows = []
    for name in ("the search", "all of identify"):
        ratios = [own["dosearch"] / own[name] for own in found]
        rows.append([name, 1000 * median(own[name] for own in found), median(ratios), min(ratios)])
    print_table(["At 8 nodes", "Median, ms", "Median speed-up", "Least speed-up"], rows)

    nodes = [f"V{i}" for i in range(11)]
    graph, start = Graph(" -> ".join([*nodes, "S"]) + "; V1 <-> V3"), process_time()
    result = identify(graph, "P(V10 | do(V9))", data=[P(nodes, {"S": 1}), P(nodes[:-1])])
    assert "give no formula" in result.reason
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print_table(
        ["Nodes", "Seconds", "Peak of the process, MB"], [[12, process_time() - start, peak]]
    )


if __name__ == "__main__":
    main()
