"""A formula of the graph in which some nodes are held still, as a formula of the whole graph."""

from functools import cache

from symid.identification.interventional.trace import Lemma, Record
from symid.identification.interventional.tree import Named, Sum, Term, Tree


class Lifting:
    """Adds the same actions, and conditions that have no causes, to each term of a proof.

    Such nodes block every path through them, so each separation holds once they are given.
    `plain` is the mask of the bits that stand for any value.
    """

    def __init__(self, given: int, do: int, plain: int) -> None:
        self.given, self.do, self.plain = given, do, plain
        self.lemma = cache(self._lemma)

    def term(self, term: Term) -> Term:
        return Term(term.outcomes, term.given | self.given, term.do | self.do)

    def tree(self, tree: Tree) -> Tree:
        if isinstance(tree, Term):
            return self.term(tree)
        if isinstance(tree, Named):
            return Named(self.lemma(tree.lemma), (tree.free | self.given | self.do) & self.plain)
        return Sum(tree.over, map(self.tree, tree.factors), map(self.tree, tree.divisors))

    def record(self, record: Record) -> Record:
        if said := record.statement:
            given = said.given | self.given | self.do
            said = said._replace(given=given, cut_incoming=said.cut_incoming | self.do)
        lemmas = tuple(map(self.lemma, record.lemmas))
        return Record(record.rule, said, self.tree(record.after), lemmas)

    def _lemma(self, lemma: Lemma) -> Lemma:
        def records() -> list[Record]:
            return list(map(self.record, lemma.records()))

        return Lemma(self.term(lemma.term), self.tree(lemma.tree), records)
