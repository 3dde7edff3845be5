"""For each mean of a question, the way to estimate it: by scores, or by a discrete formula."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import sympy

from symid import adjustment
from symid.criteria.selection import select_paths
from symid.data import Dataset, Feature
from symid.data.states import plain
from symid.errors import DataError, NotIdentifiable, QueryError
from symid.estimation.completion import completed
from symid.estimation.influence_target import valued, variables_of
from symid.estimation.plans import Nodes, Part, Planner, first_edges
from symid.estimation.questions import Question
from symid.formula import Expectation, Probability, Summation, treatment_symbols
from symid.formula.nodes import Term
from symid.graph import Graph
from symid.identification import identify, is_identifiable
from symid.identification.nested import Nested
from symid.identification.path_result import PathResult, World
from symid.names import Names, format_set, quote, sort_names


class Setting(NamedTuple):
    """What the means that share their models have in common. `state` is None for a plain mean."""

    x: str
    y: str
    state: Any
    subgroup: tuple[tuple[str, Any], ...]
    part: Part


class Scored(NamedTuple):
    """A mean that a score function gives, at these values of the treatment."""

    setting: Setting
    values: tuple[Any, ...]

    @property
    def nodes(self) -> Nodes:
        x, y, _, subgroup, part = self.setting
        return part.covariates.union([x, y], part.mediators, dict(subgroup))

    @property
    def covariates(self) -> Nodes:
        return self.setting.part.covariates.union(dict(self.setting.subgroup))

    @property
    def formula(self) -> sympy.Expr:
        x, y, state, subgroup, part = self.setting
        covariates, mediators = sort_names(part.covariates), sort_names(part.mediators)
        given: list[Any] = [*covariates, *subgroup]
        is_door = part.strategy == "front door"
        inputs = [x if is_door else (x, self.values[0]), *mediators, *given]
        mean = Expectation(y, inputs) if state is None else Probability({y: state}, inputs)
        if is_door:
            mean = Summation(mean * Probability(x, given), [x])
        if mediators:
            mean *= Probability(mediators, [(x, self.values[-1]), *given])
        if covariates:
            mean *= Probability(covariates, subgroup)
        return Summation(mean, covariates + mediators) if covariates or mediators else mean


class Counted(NamedTuple):
    """A mean that a formula gives from cell frequencies.

    Of `results`, the first leans on the fewest independencies, and the last needs the fewest cells.
    """

    results: tuple[Any, ...]
    at: dict[Any, Any]
    outcomes: Nodes
    asked: Nodes

    @property
    def nodes(self) -> Nodes:
        return self.asked.union(*(variables_of(result.formula) for result in self.results))

    @property
    def covariates(self) -> Nodes:
        result = self.results[0]
        affected = result.graph.descendants(_treatments(result.query))
        return frozenset(variables_of(result.formula)) - affected

    @property
    def formula(self) -> sympy.Expr:
        return self.results[0].formula

    @property
    def is_causal(self) -> bool:
        """False for a plain frequency or average, which every method takes as it is."""
        return bool(_treatments(self.results[0].query))


Route = Scored | Counted


def find_routes(
    question: Question, data: Dataset, covariates: Names | None, mediators: Names | None
) -> dict[sympy.Expr, Route]:
    """A route for each mean or, if only their combination is identifiable, for the whole query."""
    graph = question.graph
    given = [s if s is None else graph.named(graph.bits.mask(s)) for s in (covariates, mediators)]
    data.require(frozenset().union(*filter(None, given)) - graph.latent)
    routes: dict[sympy.Expr, Route] = {}
    for mean in question.means:
        if route := _scored(mean, graph, data.absent, *given):
            routes[mean] = route
        elif given != [None, None]:
            raise QueryError("the given nodes do not identify this query", "leave the choice open")
        elif _is_identifiable(mean, _hiding(graph, data.absent)) or isinstance(mean, Nested):
            routes[mean] = _counted(mean, graph, data)
        else:
            return {question.query: _counted(question.query, graph, data)}
    return routes


def _scored(
    mean: Any, graph: Graph, absent: Nodes, covariates: Nodes | None, mediators: Nodes | None
) -> Scored | None:
    if isinstance(mean, Nested):
        if mediators is not None:
            raise QueryError("the paths of a path-specific result already fix its mediators")
        x, y = mean.selection.treatment, mean.selection.outcome
        active, reference, state, *_ = (*map(plain, mean.args[1:]), None)
        found = Planner(graph, x, y, absent, covariates, None).world(mean.selection)
        if found is None:
            return None
        values = tuple(active if level else reference for level in found[1])
        return Scored(Setting(x, y, state, (), found[0]), values)
    if not isinstance(mean, Term) or not len(mean.outcomes) == len(mean.interventions) == 1:
        return None
    ((y, state),), ((x, value),) = mean.outcomes.items(), mean.interventions.items()
    subgroup = tuple((node, plain(own)) for node, own in mean.conditions.items())
    part = Planner(graph, x, y, absent, covariates, mediators, frozenset(mean.conditions)).total()
    state = None if isinstance(mean, Expectation) else plain(state)
    return part and Scored(Setting(x, y, state, subgroup, part), (plain(value),))


def _counted(mean: Any, graph: Graph, data: Dataset) -> Counted:
    """Identify the mean without the nodes that have no column, or no cells."""
    at, treatments = {}, _treatments(mean)
    if isinstance(mean, Nested):
        at = dict(zip(treatment_symbols(graph), mean.args[1:3], strict=True))
        outcomes = frozenset([mean.selection.outcome])
    else:
        outcomes = frozenset(node for term in mean.atoms(Term) for node in term.outcomes)
    asked, hidden = outcomes.union(treatments, variables_of(mean)), data.absent
    plain_result = _identified(mean, _hiding(graph, hidden))
    if not plain_result.identifiable:
        raise _not_identifiable(mean, plain_result, graph, hidden, treatments, outcomes)
    while True:
        seen = _hiding(graph, hidden)
        results = tuple({r.formula: r for r in _formulas(mean, seen, treatments, asked)}.values())
        counted = {node for result in results for node in valued(result.formula)}
        if not (continuous := {node for node in counted if _is_continuous(data, node)}):
            return Counted(results, at, outcomes, asked)
        spare = continuous - valued(results[-1].formula) or continuous
        hidden |= spare
        if spare & asked or not _is_identifiable(mean, _hiding(graph, hidden)):
            raise DataError(
                f"{sort_names(spare)[0]!r} is continuous, which is not supported for the formula "
                f"{results[-1].formula}",
                "cut it into bands; only adjustment, the front door and natural direct and "
                "indirect effects take continuous variables",
            )


def _formulas(mean: Any, graph: Graph, treatments: Nodes, asked: Nodes) -> Iterator[Any]:
    """The mean's formula in ever sparser graphs, of which the last is the graph as drawn."""
    short, seen = _identified(mean, graph), graph.project()
    own = asked.union(variables_of(short.formula))
    causal = seen.descendants(treatments) & seen.ancestors(asked - treatments) - treatments
    marked = (graph.adjusted & set(seen.nodes)) - graph.descendants(asked)
    test = partial(_is_identifiable, mean)
    wider = own | causal | seen.parents(causal) | marked
    graphs = (
        completed(graph, nodes, treatments, test, new_effects=not isinstance(mean, Nested))
        for nodes in dict.fromkeys([wider, own | marked, own])
    )
    yield from (_identified(mean, larger) for larger in dict.fromkeys(graphs) if larger != graph)
    yield short


def _hiding(graph: Graph, nodes: Nodes) -> Graph:
    return graph.replace(latent=graph.latent | nodes) if nodes else graph


def _treatments(query: sympy.Expr) -> Nodes:
    nested = (mean.selection.treatment for mean in query.atoms(Nested))
    return frozenset(nested).union(*(term.interventions for term in query.atoms(Term)))


def _world(mean: Nested, graph: Graph) -> World:
    paths = mean.selection
    heads = [node for node, is_active in first_edges(paths).items() if is_active]
    ends = graph, paths.treatment, paths.outcome
    return World(select_paths(*ends, first_edges=[(paths.treatment, head) for head in heads]))


def _identified(mean: Any, graph: Graph) -> Any:
    if isinstance(mean, Nested):
        return PathResult(_world(mean, graph), None, mean.args[3:])
    return identify(graph, mean)


def _is_identifiable(mean: Any, graph: Graph) -> bool:
    if isinstance(mean, Nested):
        return _world(mean, graph).reason is None
    if isinstance(mean, Term):
        return not mean.interventions or is_identifiable(
            graph, list(mean.interventions), list(mean.outcomes), list(mean.conditions)
        )
    return bool(identify(graph, mean).identifiable)


def _not_identifiable(
    mean: Any, result: Any, graph: Graph, absent: Nodes, treatments: Nodes, outcomes: Nodes
) -> NotIdentifiable:
    x, y = (", ".join(map(repr, sort_names(nodes))) for nodes in (treatments, outcomes))
    cause = f" without {format_set(absent)}, for which the data have no column"
    return NotIdentifiable(
        f"the effect of {x} on {y} is not identifiable"
        f"{cause * _is_identifiable(mean, graph)}. {result.reason}"
    )


def _is_continuous(data: Dataset, node: str) -> bool:
    """Whole numbers that repeat may be codes, however many there are."""
    columns = data.complete([node], "drop").columns([node])
    return any(column.is_continuous and not Feature.learn(column).levels for column in columns)


def unheeded_marks(
    graph: Graph, routes: dict[sympy.Expr, Route], absent: Nodes, were_given: bool
) -> Iterator[str]:
    """Say why each node that is marked [adjusted] and is not adjusted for is not."""
    for mean, route in routes.items():
        if not (treatments := _treatments(mean)):
            continue
        for node in sort_names(graph.adjusted - route.covariates):
            reason = "no formula with it was found that is valid and that its values allow"
            if node in graph.latent | absent:
                reason = "it is hidden" if node in graph.latent else "it has no column"
            elif were_given:
                reason = "it is not among the covariates given"
            elif node in graph.descendants(treatments):
                reason = (
                    f"it is affected by {format_set(treatments)}, and that would bias the estimate"
                )
            elif isinstance(route, Scored) and route.setting.part.strategy == "adjustment":
                x, y = route.setting[:2]
                found = node != y and adjustment.why_invalid(graph, x, y, route.covariates | {node})
                reason = f"with it, {found}" if found else reason
            yield f"{quote(node)} is marked [adjusted] but is not adjusted for: {reason}"
