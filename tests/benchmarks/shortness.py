"""How often a search finds a shorter formula than `identify`: python -m tests.benchmarks.shortness

The queries are all single effects in all graphs of up to five nodes, up to renaming. A node that is
no ancestor of the outcome changes nothing, so the outcome is the graph's only sink.
"""

from symid import Graph, P
from symid.formula.problem import Problem
from symid.identification.interventional.search import shortest
from symid.identification.interventional.tree import Term
from symid.identification.sources.finder import Finder, Searched, SourcedSolution, arbitrary_count
from symid.testing import all_admgs
from tests.benchmarks.harness import print_table


def comparisons(graph: Graph):
    """For each identifiable effect on the sink, our solution and any shorter one."""
    bits, sink = graph.bits, 1 << len(graph.nodes) - 1
    if bits.ancestors(sink) != bits.everything:
        return
    finder = None
    for treatment in (1 << number for number in range(len(graph.nodes) - 1)):
        if bits.identification_depth(treatment, sink) >= 0:
            finder = finder or Finder(Problem(graph, P(graph.nodes)))
            ours = shortest(bits, 0, term := Term(sink, 0, treatment))
            found = finder.searcher.shorter(term, ours.length) if ours.length > 2 else None
            yield ours, found and SourcedSolution(finder.supply, found, Searched())


def main():
    rows = []
    for size in (3, 4, 5):
        effects, shorter, noted, plain, best = 0, 0, 0, 0, 1.0
        for ours, theirs in (pair for graph in all_admgs(size) for pair in comparisons(graph)):
            effects += 1
            if theirs:
                own, found = (arbitrary_count(solution, -1) for solution in (ours, theirs))
                shorter += 1
                noted += theirs.length < ours.length + own
                plain += found <= own
                best = min(best, (theirs.length - found) / ours.length)
        shares = [f"{count / effects:.2%}" for count in (shorter, noted, plain)]
        rows.append([size, f"{effects:,}", *shares, best])
    header = "Shorter", 'Shorter with its "for any"', "Shorter with no more free variables"
    print_table(["Nodes", "Effects", *header, "Best length ratio"], rows)


if __name__ == "__main__":
    main()
