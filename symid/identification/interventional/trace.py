"""Records why each rewrite holds, when a proof is asked for.

Identification is deterministic, so it runs untraced to find a formula and again, traced, to
explain it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from symid._kernel import BitGraph
from symid.identification.interventional.tree import Named, Sum, Term, Tree


class Statement(NamedTuple):
    """x is separated from y by `given`, once the edges are cut."""

    x: int
    y: int
    given: int
    cut_incoming: int
    cut_outgoing: int


class Record(NamedTuple):
    rule: str
    statement: Statement | None
    after: Tree
    lemmas: tuple["Lemma", ...] = ()


class Lemma:
    """A term, the tree that it equals, and a way to get the steps from one to the other."""

    def __init__(self, term: Term, tree: Tree, records: Callable[[], list[Record]]) -> None:
        self.term, self.tree, self.records = term, tree, records


class Trace:
    """The trace that keeps no steps. It knows the named parts, so that a second run finds them."""

    recording = False

    def __init__(self, names: dict[Any, Named] | None = None) -> None:
        self.names = {} if names is None else names

    def record(self, rule: str, part: Tree, statement: Statement | None = None) -> None:
        """Note that the part being worked on has become `part`."""

    def convert(self, old: Term, new: Term) -> None:
        """Note that the do-calculus turns one term into another with the same outcomes."""

    def inside(self, surround: Callable[[Tree], Tree]) -> "Trace":
        """The trace of a smaller part, which `surround` puts back in its place."""
        return self

    def at(self, over: int, factors: list[Tree], divisors: list[Tree], index: int) -> "Trace":
        """The trace of one part of a sum; the divisors are numbered after the factors."""
        return self


UNTRACED = Trace()


class Recorder(Trace):
    """Keeps the whole formula after each step."""

    recording = True

    def __init__(
        self,
        graph: BitGraph,
        records: list[Record],
        names: dict[Any, Named] | None = None,
        surround: Callable[[Tree], Tree] = lambda whole: whole,
    ) -> None:
        super().__init__(names)
        self.graph, self.records, self.surround = graph, records, surround

    def record(self, rule: str, part: Tree, statement: Statement | None = None) -> None:
        cited = (part.lemma,) if rule == "lemma" and isinstance(part, Named) else ()
        self.records.append(Record(rule, statement, self.surround(part), cited))

    def convert(self, old: Term, new: Term) -> None:
        moves = route(self.graph, old, new)
        assert moves is not None, f"no rules lead from {old} to {new}"
        for move in moves:
            self.record(move.rule, move.after, move.statement)

    def inside(self, surround: Callable[[Tree], Tree]) -> Trace:
        return Recorder(self.graph, self.records, self.names, lambda p: self.surround(surround(p)))

    def at(self, over: int, factors: list[Tree], divisors: list[Tree], index: int) -> Trace:
        parts, split = factors + divisors, len(factors)

        def surround(part: Tree) -> Tree:
            changed = [*parts[:index], part, *parts[index + 1 :]]
            return Sum(over, changed[:split], changed[split:])

        return self.inside(surround)


def route(graph: BitGraph, term: Term, goal: Term) -> list[Record] | None:
    """Order the (at most six) changes from one term to another so that each is licensed."""
    if term == goal:
        return []
    for rule, statement, following in _moves(graph, term, goal):
        x, y, given, *cuts = statement
        if graph.separated(x, y, given, None, *cuts):
            rest = route(graph, following, goal)
            if rest is not None:
                return [Record(rule, statement, following), *rest]
    return None


def _moves(graph: BitGraph, term: Term, goal: Term) -> Iterator[tuple[str, Statement, Term]]:
    y, given, do = term
    for moved in (do & goal.given, given & goal.do):
        if moved:
            statement = Statement(y, moved, (given | do) & ~moved, do & ~moved, moved)
            yield "rule 2", statement, Term(y, given ^ moved, do ^ moved)
    for changed in (term.free & ~goal.free, goal.free & ~term.free):
        if moved := changed & (given | goal.given):
            statement = Statement(y, moved, (given | do) & ~moved, do, 0)
            yield "rule 1", statement, Term(y, given ^ moved, do)
        if moved := changed & (do | goal.do):
            kept = do & ~moved
            cut = kept | moved & ~graph.ancestors(given, None, kept)
            yield "rule 3", Statement(y, moved, given | kept, cut, 0), Term(y, given, do ^ moved)
