"""A Hypothesis strategy for queries that must be answered from a list of sources."""

from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.arguments import flag, whole_number
from symid.graph import Graph
from symid.testing.cases import Cases, GraphSource
from symid.testing.choices import Choices, Planner, SearchStrategy
from symid.testing.queries import CausalQuery, far_downstream, verdict

if TYPE_CHECKING:
    from symid.identification import Identification

# What a source does with a node. Choices shrink toward the first.
_SEEN, _ABSENT, _SET, _GIVEN, _SELECTED = range(5)
_TRIES = 12


class SourceProblem(NamedTuple):
    """The arguments of ``identify(graph, query, data=data, missing=missing)``."""

    graph: Graph
    query: str
    data: tuple[str, ...]
    missing: dict[str, str]

    def identify(self) -> "Identification":
        """symid's answer."""
        from symid.identification import identify

        return identify(self.graph, self.query, data=self.data, missing=self.missing)


class _Plan(NamedTuple):
    """Each source's role for each node; and each node's indicator, counted from 1, or else 0."""

    roles: list[list[int]]
    indicators: list[int]


def source_problems(
    graph: GraphSource = None,
    *,
    max_sources: int = 3,
    missing: bool = True,
    identifiable: bool | None = None,
) -> SearchStrategy[SourceProblem]:
    """Causal queries with experiments, partial tables, and stratified or selected samples.

    Parameters
    ----------
    graph : Graph or strategy, optional
        The default is ``admgs()``.
    max_sources : int
    missing : bool
        Whether some problems have missing values. The indicators are nodes outside the query.
    identifiable : bool, optional
        Only problems with this verdict, which is symid's. False means that it is proved.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(source_problems(Graph("X -> Y")), lambda problem: True).data
    ('P(X, Y)',)
    """
    most, has_gaps = whole_number("max_sources", max_sources, 1, 20), flag("missing", missing)
    fits = verdict("identifiable", identifiable, lambda problem: problem.identify().identifiable)
    cases = Cases(graph, [(1, 2), (1, 2), (0, 1)], propose=_around_paths)

    def build(choices: Choices) -> SourceProblem:
        query = CausalQuery(*cases.draw(choices))
        nodes = [node for node in query.graph.topological_order if node not in query.graph.latent]
        asked = {*chain(*query[1:])}
        spare = [node for node in nodes if node not in asked] if has_gaps else []

        def problem(plan: _Plan) -> SourceProblem:
            chosen = {
                node: spare[k - 1] for node, k in zip(nodes, plan.indicators, strict=True) if k
            }
            gaps = {node: own for node, own in chosen.items() if node not in chosen.values()}
            data = (_source(dict(zip(nodes, roles, strict=True))) for roles in plan.roles)
            return SourceProblem(query.graph, query.text, tuple(dict.fromkeys(data)), gaps)

        # An experiment on the treatments gives the query, and one on the outcomes never does.
        acted = query.treatments if identifiable else query.outcomes
        last = _Plan([[_SET if node in acted else _SEEN for node in nodes]], [0] * len(nodes))
        tries = (_plan(choices.rng, len(nodes), most, len(spare)) for _ in range(_TRIES))
        plan = next((own for own in tries if fits(problem(own))), last)
        spelt = _Plan([], [choices.number(k, len(spare)) for k in plan.indicators])
        while not spelt.roles or (
            len(spelt.roles) < most and choices.flag(len(spelt.roles) < len(plan.roles))
        ):
            roles = plan.roles[min(len(spelt.roles), len(plan.roles) - 1)]
            spelt.roles.append([choices.number(role, _SELECTED) for role in roles])
        choices.require(spelt == plan != last or fits(problem(spelt)))
        return problem(spelt)

    return Planner("source_problems", build).strategy()


def _around_paths(rng: Random, graph: Graph, roles: list[list[str]]) -> None:
    ends = roles[:2]
    far_downstream(rng, graph, ends)
    roles[:2] = ends


def _plan(rng: Random, size: int, most: int, spare: int) -> _Plan:
    sources = []
    for _ in range(rng.randint(1, most)):
        absent = rng.choice([0, 0, 0.3])
        roles = [_ABSENT if rng.random() < absent else _SEEN for _ in range(size)]
        for role, chance in ((_SET, 0.5), (_SET, 0.15), (_GIVEN, 0.15), (_SELECTED, 0.2)):
            if rng.random() < chance:
                roles[rng.randrange(size)] = role
        sources.append(roles)
    indicators = [0] * size
    for _ in range(rng.choice([0, 0, 1, 2]) if spare else 0):
        indicators[rng.randrange(size)] = rng.randint(1, spare)
    return _Plan(sources, indicators)


def _source(roles: dict[str, int]) -> str:
    from symid.formula import P  # It loads sympy, which the other strategies do without.

    if _SEEN not in roles.values():
        roles[next(reversed(roles))] = _SEEN

    def having(role: int) -> list[Any]:
        return [node for node, own in roles.items() if own == role]

    given = [*having(_GIVEN), *((node, 1) for node in having(_SELECTED))]
    return str(P(having(_SEEN), given, having(_SET)))
