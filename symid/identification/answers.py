"""The formula for one term of a query, with the lines of its proof."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, S

from symid.calculus.core.rules import PLAIN_RULES
from symid.formula.nodes import Term as SympyTerm
from symid.identification.interventional.search import Solution
from symid.identification.interventional.totals import has_ratio, total
from symid.identification.interventional.trace import Lemma, Record, Statement
from symid.identification.interventional.tree import Tree, has_names
from symid.identification.interventional.writing import Scribe, Writer

if TYPE_CHECKING:
    from symid.calculus import Derivation


_JOINED = (*PLAIN_RULES, "consistency", "exclusion")
"""The rules of which a run is one step."""


class Line(NamedTuple):
    """A rule, what a term has become after it, and what the rule cites."""

    rule: str
    after: Expr
    statement: Statement | None = None
    lemmas: tuple[Lemma, ...] = ()


class Answer:
    """A tree, and the writer that gives its variables the values that the term has.

    A new kind of query extends this class, and says in `lines` how the term becomes the tree.
    """

    description: str
    solution: Solution | None = None
    """Answers with the same solution differ only in values, and are proved together."""

    def __init__(self, writer: Writer, tree: Tree, outcomes: int) -> None:
        self.writer, self.tree, self.outcomes = writer, tree, outcomes
        if has_names(tree):  # Named parts are numbered as they are first written.
            self.formula = writer.write(tree)

    @cached_property
    def formula(self) -> Expr:
        return self.writer.write(self.tree)

    @property
    def sums_to_one(self) -> bool:
        """Whether the formula is a distribution even on a sample that the graph does not fit."""
        return not has_ratio(self.tree)

    @cached_property
    def total(self) -> Expr:
        """The formula's sum over its outcomes, which is 1 in every model of the graph."""
        if self.sums_to_one or not self.outcomes:
            return S.One
        return self.writer.write(total(self.tree, self.outcomes), mean=False)

    def lines(self) -> Iterator[Line]:
        raise NotImplementedError

    def written(self, records: Iterable[Record]) -> Iterator[Line]:
        for rule, statement, after, lemmas in records:
            yield Line(rule, self.writer.write(after), statement, lemmas)


class InterventionalAnswer(Answer):
    """The formula of a term in one world."""

    solution: Solution

    def __init__(self, term: SympyTerm, solution: Solution, scribe: Scribe) -> None:
        query, layers = solution.query, []
        if scribe.layers:
            pinned = scribe.named(query.free & ~scribe.graph.bits.everything)
            layers = [{n: v for n, v in term.assignments if n not in pinned}, *scribe.layers]
        # An outcome that a source fixes cannot be summed over.
        outcomes = 0 if query.outcomes > scribe.graph.bits.everything else query.outcomes
        super().__init__(Writer(scribe, term, layers), solution.tree, outcomes)
        self.term, self.solution = term, solution

    @property
    def description(self) -> str:  # type: ignore[override]
        return self.solution.method.describe(self.solution.graph)

    def lines(self) -> Iterator[Line]:
        records = self.solution.records()
        # A lemma is cited at the variables' own symbols, so other values are put in at the end.
        cites = has_names(self.tree) or any(record.lemmas for record in records)
        if cites and self.term != self.writer.scribe.term(self.solution.query):
            records = [Record("lemma", None, self.tree, (self.solution.lemma,))]
        return self.written(records)


def derivation_of(query: Expr, lines: Iterable[Line], scribe: Scribe) -> "Derivation":
    """Make steps of lines that each hold the whole expression."""
    from symid.calculus import Derivation, Separation, Step

    steps: list[Step] = []
    visited = {query: 0}
    for rule, after, statement, lemmas in lines:
        if steps and steps[-1].rule == rule and rule in _JOINED and after not in visited:
            del visited[steps.pop().after]
        # Cut out any detour that comes back to where the proof has been.
        if after in visited:
            del steps[visited[after] :]
            visited = {expr: place for expr, place in visited.items() if place <= len(steps)}
            continue
        said = statement and Separation(*map(scribe.named, statement))
        cited = tuple(_proved(lemma, scribe) for lemma in lemmas)
        steps.append(Step(rule, steps[-1].after if steps else query, after, said, cited))
        visited[after] = len(steps)
    return Derivation(query, steps[-1].after if steps else query, tuple(steps))


def _proved(lemma: Lemma, scribe: Scribe) -> "Derivation":
    if lemma not in scribe.lemmas:
        writer, term = scribe.writer(lemma.term), scribe.term(lemma.term)
        lines = (
            Line(r.rule, writer.write(r.after), r.statement, r.lemmas) for r in lemma.records()
        )
        scribe.lemmas[lemma] = derivation_of(term, lines, scribe)
    return scribe.lemmas[lemma]
