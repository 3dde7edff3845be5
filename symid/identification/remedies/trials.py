"""Whether some changes give a formula and, if they do not, which further ones could.

A hedge stands until a change touches it. So whatever larger set gives a formula must rule out one
of the edges that hold the hedge together, measure a hidden node within it, or randomise one of its
nodes. A conditional query may also escape, if rule 2 comes to apply to one of its conditions.
"""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise

from sympy import S

from symid._kernel import BitGraph
from symid.errors import QueryError
from symid.formula import Probability, Summation
from symid.formula.nodes.base import is_constant
from symid.formula.problem import Budget, Problem
from symid.graph.fields import ordered_pair
from symid.identification.arithmetic import has_formula
from symid.identification.interventional.algorithm import districts, nested_districts
from symid.identification.interventional.moves import act_on_conditions
from symid.identification.interventional.trace import UNTRACED
from symid.identification.interventional.tree import Term, singletons
from symid.identification.interventional.writing import read_term, terms_of
from symid.identification.obstructions import Conflict, Hedge, Obstruction, Unsupplied
from symid.identification.remedies.changes import (
    MEASURE,
    OBSERVE,
    RANDOMISE,
    RULE_OUT,
    Change,
    Changes,
    changed,
    edges_of,
    nodes_of,
    recordable,
)
from symid.identification.terms import Solver

MOST_SEARCHED = 7
"""In a larger graph, a search over the rules takes too long to run for each trial."""


class Trials:
    """Asks the engine, which serves for any problem."""

    def __init__(self, problem: Problem) -> None:
        is_small = len(problem.graph.nodes) <= MOST_SEARCHED
        self.problem = problem if is_small else replace(problem, budget=Budget(0))
        self.graph = problem.graph

    def succeeds(self, changes: Changes, causes: bool = False) -> bool:
        try:
            return has_formula(changed(self.problem, changes, causes))
        except QueryError:
            return False

    def further(self, changes: Changes) -> Iterator[Change]:
        """Changes of which any larger set that succeeds has one."""
        found = self._obstruction(changes)
        if isinstance(found, Hedge):
            nodes, acted = found.forest, found.forest - found.subforest
        elif isinstance(found, Conflict):
            nodes, acted = found.district, frozenset()
        elif isinstance(found, Unsupplied):
            nodes = found.district.union(*(lack.nodes for lack in found.lacks))
            acted = frozenset(self.graph.observed)
        else:
            return iter(self._candidates)
        area = self.graph.ancestors(nodes, within=nodes | self.graph.latent)
        return (
            own
            for own in self._candidates
            if (acted if own.kind == RANDOMISE else area).issuperset(own.nodes)
        )

    def _obstruction(self, changes: Changes) -> Obstruction | None:
        """What bars the query until a change touches it, if there is no way around it."""
        problem = self.problem
        if problem.states or problem.missing:
            return None
        try:
            end = (solver := Solver(changed(problem, changes))).start().end
        except QueryError:
            return None
        is_linear = set(end.as_coefficients_dict()) <= {S.One, *terms_of(end)}
        if not is_linear or len(blocked := solver.blocked(end)) != 1:
            return None
        found = next(solver.obstructions(blocked[0]), None)
        # A change elsewhere may make a condition drop out, and take the obstruction with it.
        if given := blocked[0].conditions.keys() - self.graph.populations:
            is_tied = len(given) == 1 and given <= set(self.graph.nodes)
            return found if is_tied and isinstance(found, Conflict) else None
        return found

    @cached_property
    def is_hopeless(self) -> bool:
        """Whether there is no formula even without hidden causes, and with complete data."""
        if self.graph.children(self.problem.missing.values()):
            return False  # No study records such an indicator, so it may confound.
        return not self.succeeds(frozenset(c for c in self._candidates if c.kind != RANDOMISE))

    @cached_property
    def _candidates(self) -> list[Change]:
        problem, graph = self.problem, self.graph
        named = {node for term in terms_of(problem.query) for node in term.nodes}
        for source in problem.sources:
            named |= {*source.conditions, *(n for n, v in source.assignments if is_constant(v))}
        area = graph.ancestors(named.union(problem.missing.values()))
        found = [Change(MEASURE, (node,)) for node in area & graph.latent]
        found += [Change(RULE_OUT, edge) for edge in graph.bidirected if area.issuperset(edge)]
        if not problem.has_experiments:
            found += [Change(RANDOMISE, (node,)) for node in area & recordable(problem)]
            found += [Change(OBSERVE)] * (not has_joint(problem))
        return found


class HedgeTrials(Trials):
    """Works on masks, for one interventional term and sources that record all the nodes."""

    is_hopeless = False

    def __init__(self, problem: Problem, term: Term) -> None:
        super().__init__(problem)
        self.term, bits = term, self.graph.bits
        self.experiments = [bits.mask(own.interventions) for own in problem.sources]
        self._directed = array("i", chain.from_iterable(bits.directed_pairs()))
        self._bidirected = array("i", chain.from_iterable(bits.bidirected_pairs()))
        self._places = {self._edge(*pair): k for k, pair in enumerate(bits.bidirected_pairs())}

    def succeeds(self, changes: Changes, causes: bool = False) -> bool:
        bits, hidden, term = self._state(changes)
        if causes:
            # A cause that is measured still opens a path, so rule 2 applies as it did before.
            term = act_on_conditions(self.graph.bits, self.term, UNTRACED)
        return not any(self._unsupplied(bits, hidden, term, changes))

    def further(self, changes: Changes) -> Iterator[Change]:
        bits, hidden, term = self._state(changes)
        district, forests = min(
            self._unsupplied(bits, hidden, term, changes),
            key=lambda own: sum(forest.bit_count() for forest in own[1]),
        )
        for forest in set(forests):
            yield from self._loosening(bits, hidden, district, forest)
        for name in bits.names(forests[-1] & ~district):
            yield Change(RANDOMISE, (name,))
        outcomes, given, do = term
        for node in singletons(given):
            path = bits.open_path(outcomes, node, (given | do) ^ node, None, do, node)
            nodes, arrows = path or ([], [])
            for pair, arrow in zip(pairwise(nodes), arrows, strict=True):
                if arrow == "<->":
                    yield self._edge(*pair)

    def _edge(self, u: int, v: int) -> Change:
        order = self.graph.bits.order
        return Change(RULE_OUT, ordered_pair(order[u], order[v]))

    def _state(self, changes: Changes) -> tuple[BitGraph, int, Term]:
        """The graph, its hidden nodes, and the term once rule 2 has done what it can."""
        bits = self.graph.bits
        if edges := edges_of(changes):
            kept = self._bidirected[:]
            for k in sorted((self._places[Change(RULE_OUT, e)] for e in edges), reverse=True):
                del kept[2 * k : 2 * k + 2]
            bits = BitGraph.build(bits.order, self._directed, kept)
        hidden = self.graph.hidden_mask & ~bits.mask(nodes_of(changes, MEASURE))
        return bits, hidden, act_on_conditions(bits, self.term, UNTRACED)

    def _unsupplied(
        self, bits: BitGraph, hidden: int, term: Term, changes: Changes
    ) -> Iterator[tuple[int, list[int]]]:
        """Each district that no source supplies, with its hedge in each; the new study is last."""
        held = [*self.experiments, bits.mask(nodes_of(changes, RANDOMISE))]
        ends = term.outcomes | term.given
        area = bits.ancestors(ends)
        if hidden & area:
            bits = bits.project(hidden, area)
        without = {own: bits.project(0, area & ~own) if own else bits for own in set(held)}
        causes = bits.ancestors(ends, area & ~term.do)
        # A district that no bidirected edge ties to other nodes is its own factor.
        tied = bits.district(bits.siblings(area & ~causes) & causes, causes)
        for district in districts(bits, tied):
            forests = {
                own: 0 if own & district else nested_districts(graph, district)[-1]
                for own, graph in without.items()
            }
            if district not in forests.values():
                yield district, [forests[own] for own in held]

    def _loosening(
        self, bits: BitGraph, hidden: int, district: int, forest: int
    ) -> Iterator[Change]:
        """The hidden nodes of a hedge, and the edges of a tree that links each of its halves."""
        leaders: dict[int, int] = {}

        def leader(node: int) -> int:
            while (above := leaders.get(node, node)) != node:
                leaders[node] = leaders.get(above, above)
                node = above
            return node

        for half in (district, forest):
            area = bits.ancestors(half, half | hidden)
            yield from (Change(MEASURE, (node,)) for node in bits.names(area & hidden))
            for u in bits.members(area):
                for v in bits.members(bits.siblings(1 << u) & area):
                    if (first := leader(u)) != (second := leader(v)):
                        leaders[first] = second
                        yield self._edge(u, v)


def has_joint(problem: Problem) -> bool:
    """Whether one source is the joint of the observed nodes in the whole population."""
    graph = problem.graph
    if problem.missing or graph.selected or graph.populations:
        return False
    return problem.data is None or Probability(graph.observed) in problem.sources


def trials_for(problem: Problem) -> Trials:
    """The quicker kind, where the query has a formula just if one interventional term has."""
    terms, graph = terms_of(problem.query), problem.graph
    first, observed = terms[0], set(graph.observed)
    is_one_term = not problem.query.has(Summation) and all(
        not own.is_counterfactual and own.names == first.names and own.parts[1] == first.parts[1]
        for own in terms
    )
    if not is_one_term or problem.has_experiments or not has_joint(problem):
        return Trials(problem)
    outcomes, given, do = map(len, first.names)
    # Otherwise parts of the terms may cancel.
    is_whole = len(terms) == 1 or (outcomes == 1 and (not given or do == 1))
    are_joints = problem.data is None or all(
        own == Probability(observed.difference(own.interventions), (), set(own.interventions))
        for own in problem.sources
    )
    if is_whole and are_joints:
        return HedgeTrials(problem, read_term(graph, first))
    return Trials(problem)
