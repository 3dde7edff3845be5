"""How the cost of symbolic bounds grows with an instrument: python -m tests.benchmarks.bounds"""

from sympy.core.cache import clear_cache

from symid import Graph, bounds
from tests.benchmarks.harness import best_times, print_table


def derived(levels):
    clear_cache()
    graph, query = Graph("Z -> X -> Y; X <-> Y"), "E[Y | do(X=1)] - E[Y | do(X=0)]"
    found = bounds(graph, query, states={"Z": levels})
    return found.lower, found.upper


def main():
    times = best_times({n: lambda n=n: derived(n) for n in (2, 3, 4)}, rounds=3)
    rows = [[n, len(derived(n)[0].args), own, own / times[2]] for n, own in times.items()]
    print_table(["Levels", "Terms a side", "Seconds", "Against two levels"], rows)


if __name__ == "__main__":
    main()
