"""Answers the terms of one problem, each by the method for its kind."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from sympy import Expr

from symid.errors import QueryError
from symid.formula.nodes import Term
from symid.formula.problem import Problem
from symid.identification.answers import Answer, InterventionalAnswer
from symid.identification.interventional import tree
from symid.identification.interventional.methods import Experiment, Method, Reduction
from symid.identification.interventional.search import Solution, shortest
from symid.identification.interventional.writing import Scribe, read_term, terms_of
from symid.identification.obstructions import Obstruction, find_hedge
from symid.identification.route import Answers, Route

if TYPE_CHECKING:
    from symid.identification.counterfactual.answer import Counterfactual


class Solver:
    """Says what bars a term of a problem, and answers a term that nothing bars."""

    def __init__(self, problem: Problem) -> None:
        if not (problem.is_observational or problem.has_experiments):
            raise QueryError("a list of sources is not supported", 'give "experiments", or nothing')
        self.problem, self.graph = problem, problem.graph
        self.scribe = Scribe(self.graph)
        self._solutions: dict[tree.Term, Solution] = {}
        self._questions: dict[Term, Counterfactual] = {}

    # One world, on masks. The sources come in here and nowhere else.

    def is_supplied(self, masks: tree.Term) -> bool:
        """Whether the sources determine an interventional term."""
        return self.problem.has_experiments or self._is_observable(masks)

    def _is_observable(self, masks: tree.Term) -> bool:
        y, given, x = masks
        return self.graph.bits.identification_depth(x, y, given, self.graph.hidden_mask) >= 0

    def why_unsupplied(self, masks: tree.Term) -> Obstruction | None:
        """What proves that the sources do not determine an interventional term."""
        return None if self.is_supplied(masks) else find_hedge(self.graph, masks)

    def solution(self, masks: tree.Term) -> Solution:
        """The shortest formula found for an interventional term that the sources determine."""
        if masks not in self._solutions:
            bits = self.graph.bits
            if self.problem.has_experiments and not self._is_observable(masks):
                self._solutions[masks] = Solution(bits, masks, Experiment())
            else:
                self._solutions[masks] = shortest(bits, self.graph.hidden_mask, masks)
        return self._solutions[masks]

    # Any term

    def start(self, query: Expr) -> Route:
        """The route as far as it goes before any term is identified."""
        return self.simplified(Route(self.scribe, (query,)))

    def simplified(self, route: Route) -> Route:
        """Rewrite each counterfactual term until it is in one world, or as simple as it gets."""
        settled: set[Term] = set()
        while pending := [
            t for t in terms_of(route.end) if t.is_counterfactual and t not in settled
        ]:
            from symid.identification.counterfactual.events import simplified

            steps = simplified(self.graph, pending[0])
            settled.update(() if steps else pending[:1])
            route = route.rewriting(pending[0], steps)
        return route

    def is_blocked(self, term: Term) -> bool:
        """Whether a term has no formula by itself."""
        if term.is_counterfactual:
            return self.obstruction(term) is not None
        return not self.is_supplied(read_term(self.graph, term))

    def blocked(self, expr: Expr) -> list[Term]:
        return [term for term in terms_of(expr) if self.is_blocked(term)]

    def obstruction(self, term: Term) -> Obstruction | None:
        if not term.is_counterfactual:
            return self.why_unsupplied(read_term(self.graph, term))
        if term.is_comparison:
            return None
        joints = self._question(term).joints
        if conflict := next(filter(None, (joint.conflict() for joint in joints)), None):
            return conflict
        factors = (f.term for joint in joints for f in joint.factors(self.graph.hidden_mask))
        return next(filter(None, map(self.why_unsupplied, factors)), None)

    def answers(self, expr: Expr) -> Answers:
        """A formula for each term, none of which may be blocked."""
        return {term: self._answer(term) for term in terms_of(expr) if not term.is_comparison}

    def by_method(self, terms: Iterable[Term], method: Method) -> Answers:
        """What one method makes of each of some terms that are in one world."""
        solve = cache(lambda masks: Solution(self.graph.bits, masks, method))
        masks = {term: read_term(self.graph, term) for term in terms}
        return {term: InterventionalAnswer(term, solve(masks[term]), self.scribe) for term in masks}

    def reduction(self, expr: Expr) -> Answers:
        """Each term in one world, without the actions and conditions that do not matter."""
        return self.by_method((t for t in terms_of(expr) if not t.is_counterfactual), Reduction())

    def _answer(self, term: Term) -> Answer:
        if not term.is_counterfactual:
            return InterventionalAnswer(
                term, self.solution(read_term(self.graph, term)), self.scribe
            )
        from symid.identification.counterfactual.answer import CounterfactualAnswer

        # Shortening may ask for any term under the same actions, which only a full joint supplies.
        short = self.problem.is_observational or self.problem.has_experiments
        return CounterfactualAnswer(self._question(term), self.solution, self.scribe, short)

    def _question(self, term: Term) -> "Counterfactual":
        from symid.identification.counterfactual.answer import Counterfactual

        if term not in self._questions:
            self._questions[term] = Counterfactual(self.graph, term)
        return self._questions[term]
