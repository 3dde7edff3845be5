"""Answers the terms of one problem, each by the method for its kind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from sympy import Expr

from symid.errors import QueryError
from symid.formula.nodes import Choice, Term
from symid.formula.nodes.base import Node
from symid.formula.problem import Problem
from symid.identification.answers import Answer, InterventionalAnswer
from symid.identification.counterfactual.answer import Counterfactual, CounterfactualAnswer
from symid.identification.counterfactual.events import Rewrites, simplified
from symid.identification.counterfactual.states import are_distinct
from symid.identification.interventional import tree
from symid.identification.interventional.methods import Experiment, Method, Reduction
from symid.identification.interventional.search import Solution, shortest
from symid.identification.interventional.writing import Scribe, read_term, terms_of
from symid.identification.obstructions import Obstruction, find_hedge
from symid.identification.route import Answers, Route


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

    def start(self) -> Route:
        """The route of the query up to the point at which its terms must be identified."""
        for term in terms_of(self.problem.query):
            self._require_states(term)
        route = self.simplified(Route(self.scribe, self.problem.query))
        if len(terms := terms_of(route.end)) > 1:
            # The halves of a contrast cancel if the treatment drops out, identifiable or not.
            shorter = route.then(self.reduction(route.end))
            if len(terms_of(shorter.end)) < len(terms):
                return shorter
        return route

    def _require_states(self, term: Term) -> None:
        for node, value in term.assignments:
            is_chosen = isinstance(value, Choice) and value.treatment is None
            if value.args and value.has(Term if is_chosen else Node):
                raise QueryError(f"{value} cannot be a state of {node!r}", "use a symbol for it")
            states = self.problem.states.get(node)
            if states and all(are_distinct(value, state) for state in states):
                raise QueryError(f"{value} is not among the states of {node!r}")

    def simplified(self, route: Route) -> Route:
        """Rewrite each counterfactual term until it is in one world, or as simple as it gets."""
        if not any(term.is_counterfactual for term in terms_of(route.end)):
            return route
        steps_of = cache(partial(simplified, self.graph))
        while found := {
            term: steps
            for term in terms_of(route.end)
            if term.is_counterfactual and (steps := steps_of(term))
        }:
            # Terms that take the same rules go together, so that 0 / 0 is seen.
            groups: dict[tuple[str, ...], dict[Term, Rewrites]] = defaultdict(dict)
            for term, steps in found.items():
                groups[tuple(rule for rule, _ in steps)][term] = steps
            route = route.rewriting(next(iter(groups.values())))
        return route

    def is_blocked(self, term: Term) -> bool:
        """Whether a term has no formula by itself."""
        if term.is_counterfactual:
            return any(self.obstructions(term))
        return not self.is_supplied(read_term(self.graph, term))

    def blocked(self, expr: Expr) -> list[Term]:
        return [term for term in terms_of(expr) if self.is_blocked(term)]

    def obstructions(self, term: Term) -> Iterator[Obstruction]:
        """The reasons that a term has no formula by itself, if states are not limited."""
        if not term.is_counterfactual:
            needed = [read_term(self.graph, term)]
        else:
            joints = [] if term.is_comparison else self._question(term).joints
            yield from (conflicts := [own for joint in joints for own in joint.conflicts()])
            hidden = self.graph.hidden_mask
            needed = [] if conflicts else [f.term for own in joints for f in own.factors(hidden)]
        yield from filter(None, map(self.why_unsupplied, needed))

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
        return CounterfactualAnswer(self._question(term), self.solution, self.scribe)

    def _question(self, term: Term) -> Counterfactual:
        if term not in self._questions:
            self._questions[term] = Counterfactual(self.graph, term)
        return self._questions[term]
