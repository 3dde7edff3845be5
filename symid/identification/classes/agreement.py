"""Shows that all the members of a class give a term the same value.

The members of a class fit the same distributions. So once they are known to agree on a term, any
formula for it in one member holds in all, and the rest of the engine needs only that member.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symid.criteria.adjustment import canonical
from symid.criteria.classes import CausalPaths
from symid.errors import QueryError
from symid.formula.problem import Problem
from symid.graph.fields import Edge
from symid.graph.partial import PartialGraph
from symid.identification.interventional.writing import read_term, terms_of

MOST_CASES = 4096
"""How many ways to direct the deciding edges are tried for a conditional effect."""


class Effect(NamedTuple):
    """P(y | do(x), given), by names."""

    y: frozenset[str]
    given: frozenset[str]
    x: frozenset[str]

    def paths(self, graph: PartialGraph) -> CausalPaths:
        return CausalPaths(graph, self.x, self.y | self.given)


def effects_of(problem: Problem) -> list[Effect]:
    """The terms of a query on a class. What has no theory there is refused."""
    graph, terms = problem.partial, terms_of(problem.query)
    assert graph is not None
    graph.refuse_selection("identify")
    for is_asked, what in (
        (any(term.is_counterfactual for term in terms), "a counterfactual"),
        (problem.has_policies, "a policy"),
        (problem.data is not None or problem.missing, "other sources or missing values"),
    ):
        if is_asked:
            raise QueryError(
                f"identify cannot take {what} on a {graph.kind.upper()} (a PartialGraph)",
                "ask about an intervention, or give one causal diagram",
            )
    member = graph.member
    masks = (read_term(member, term) for term in terms if not term.is_comparison)
    return list(dict.fromkeys(Effect(*map(member.named, own)) for own in masks))


def members_agree(graph: PartialGraph, effect: Effect) -> bool:
    """Whether the members are shown to agree. For a PDAG, they do not otherwise."""
    return _agree_in_pdag(graph, effect) if graph.kind == "pdag" else _adjusts(graph, effect)


def _agree_in_pdag(graph: PartialGraph, effect: Effect) -> bool:
    """While an edge is undecided, rule 2 must turn an action at such an edge into a condition in
    every member (LaPlante and Perković 2025)."""
    while undecided := effect.paths(graph).undecided:
        treatments = dict.fromkeys(path[0] for path in undecided if effect.given)
        node = next((node for node in treatments if _is_condition(graph, effect, node)), None)
        if node is None:
            return False
        effect = Effect(effect.y, effect.given | {node}, effect.x - {node})
    return True


def _is_condition(graph: PartialGraph, effect: Effect, node: str) -> bool:
    y, given, others = effect.y, effect.given, effect.x - {node}
    return all(
        number < MOST_CASES
        and case.member.d_separated(y, node, given | others, cut_incoming=others, cut_outgoing=node)
        for number, case in enumerate(cases(graph, [effect]))
    )


def _adjusts(graph: PartialGraph, effect: Effect) -> bool:
    """Whether adjustment gives the term, with or without the treatments that have no effect."""
    y, given, x = effect
    active = frozenset(path[0] for path in effect.paths(graph).paths)
    if not active:
        return True
    for treatments in dict.fromkeys([x, active]):
        if canonical(graph, treatments, y | given) is not None:
            return True
        is_before = given.isdisjoint(graph.possible_descendants(treatments))
        if given and is_before and canonical(graph, treatments, y, required=given) is not None:
            return True
    return False


def deciding_edges(graph: PartialGraph, effects: Sequence[Effect]) -> list[Edge]:
    """The edges at the treatments that are not visible, and start a path that may be causal."""
    paths = sorted((path for own in effects for path in own.paths(graph).undecided), key=len)
    return list(dict.fromkeys((u, v) for u, v, *_ in paths))


def cases(graph: PartialGraph, effects: Sequence[Effect]) -> Iterator[PartialGraph]:
    """Split a PDAG lazily into parts, in each of which the members agree on the effects.

    Splitting on the shortest path first gives the fewest parts (Guo and Perković 2021).
    """
    pending: list[tuple[PartialGraph, list[Edge]]] = [(graph, [])]
    while pending:
        graph, known = pending.pop()
        graph = graph.orient(known) if known else graph
        if edges := deciding_edges(graph, effects):
            u, v = edges[0]
            pending += [(graph, [(v, u)]), (graph, [(u, v)])]
        else:
            yield graph
