"""Turns the trace of identification into a derivation that the checker can verify."""

from collections.abc import Iterable, Iterator

import sympy

from symid.calculus import Derivation, Separation, Step
from symid.calculus.checker import Checker
from symid.errors import InvalidDerivation, QueryError
from symid.formula.nodes import Term as SympyTerm
from symid.graph import Graph
from symid.identification.expressions import Writer
from symid.identification.stages import Solutions, Stage
from symid.identification.trace import Record, Recorder


def derive(graph: Graph, query: sympy.Expr, stages: Iterable[Stage]) -> Derivation:
    """The steps from the query to its formula; each stage rewrites what the last one left."""
    steps: list[Step] = []
    visited = [query]
    for stage in stages:
        for step in [stage] if isinstance(stage, Step) else _rewrites(graph, visited[-1], stage):
            # Cut out any detour that comes back to where the proof has been.
            if step.after in visited:
                del visited[visited.index(step.after) + 1 :], steps[len(visited) - 1 :]
                continue
            steps.append(step)
            visited.append(step.after)
    return Derivation(query, visited[-1], tuple(steps))


def checked(graph: Graph, derivation: Derivation) -> Derivation:
    """One of our own proofs, once the checker has accepted it."""
    query = derivation.query
    try:
        Checker(graph).step(Step("algebra", query, query))
    except InvalidDerivation as error:
        raise QueryError(f"a proof of this query cannot be checked: {error}") from None
    try:
        derivation.check(graph)
    except InvalidDerivation as error:
        # Not the user's input, so it must not end as a SymidError does.
        raise RuntimeError(f"the checker rejects the proof: {error}") from error
    return derivation


def _rewrites(graph: Graph, start: sympy.Expr, solutions: Solutions) -> Iterator[Step]:
    """Terms that differ only in value move together."""
    written: dict[SympyTerm, sympy.Expr] = {}
    before = start
    for solution in dict.fromkeys(solutions.values()):
        writers = {term: Writer(graph, term) for term in solutions if solutions[term] == solution}
        records: list[Record] = []
        solution.method.derive(graph.bits, solution.query, Recorder(graph.bits, records))
        records.append(Record("algebra", None, solution.tree))
        for record, following in zip(records, [*records[1:], None], strict=True):
            if following is None or not record.rule == following.rule == "algebra":
                written |= {term: writer.write(record.after) for term, writer in writers.items()}
                said = record.statement and Separation(*map(graph.named, record.statement))
                yield Step(record.rule, before, before := start.xreplace(written), said)
