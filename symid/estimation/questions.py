"""Reads what is to be estimated, and finds its formula and the scores that serve it."""

from dataclasses import dataclass, replace
from typing import Any

import sympy

from symid.criteria.roles import effect_masks
from symid.data.states import plain
from symid.errors import DataError, NotIdentifiable, QueryError
from symid.estimation.influence_target import variables_of
from symid.estimation.plans import Nodes, Part, Planner
from symid.formula import Expectation, Probability
from symid.formula.nodes import Term
from symid.graph import Graph
from symid.identification import Identification, PathResult, identify, is_identifiable
from symid.names import Names, format_set


@dataclass(frozen=True)
class Question:
    """An effect of `x` on `y`; or, without those, any other query that `result` holds."""

    graph: Graph
    x: str = ""
    y: str = ""
    result: Any = None
    active: Any = None
    reference: Any = None
    state: Any = None
    is_mean: bool = False

    def absent(self, present: Names) -> Nodes:
        """The observed nodes that have no column."""
        absent = frozenset(self.graph.observed).difference(present)
        if needed := absent & {self.x, self.y}:
            raise DataError(f"the data have no column for {format_set(needed)}")
        return absent

    def plan(
        self, absent: Nodes, covariates: Names | None, mediators: Names | None
    ) -> tuple[list[Part], Nodes]:
        """The scores that serve, if any do, and the nodes whose data are read."""
        graph = self.graph
        given = [
            s if s is None else graph.named(graph.bits.mask(s)) for s in (covariates, mediators)
        ]
        if lacking := absent & frozenset().union(*filter(None, given)):
            raise DataError(f"the data have no column for {format_set(lacking)}")
        planner = Planner(graph, self.x, self.y, absent, *given)
        parts: list[Any] = [None]
        if isinstance(self.result, PathResult):
            if mediators is not None:
                raise QueryError("the paths of a path-specific result already fix its mediators")
            worlds = (self.result.selection, 1), (self.result.baseline, -1)
            parts = [planner.world(paths, sign) for paths, sign in worlds if paths is not None]
        elif self.x:
            part = planner.total()
            parts = [part._replace(levels=(True,), signs=(1,)) if part and self.is_mean else part]
        if all(parts):
            sets = (part.covariates | part.mediators for part in parts)
            return parts, frozenset([self.x, self.y]).union(*sets)
        if given != [None, None]:
            raise QueryError("the given nodes do not identify this query; leave the choice open")
        general = replace(self, active=1, reference=0).identified(absent)
        used = frozenset(variables_of(general.formula)) | ({self.x, self.y} - {""})
        if lacking := used & absent:
            raise DataError(f"the formula needs {format_set(lacking)}, and the data have no column")
        return [], used

    def identified(self, absent: Nodes) -> Any:
        """The result for this question, once its values are settled."""
        if isinstance(self.result, PathResult) and self.state is not None:
            return self.result.of_state(self.state)
        if self.result is not None:
            return self.result
        terms = [self.term(value) for value in (self.active, self.reference)]
        graph = self.graph.replace(latent=self.graph.latent | absent)
        result = identify(graph, terms[0] if self.is_mean else terms[0] - terms[1])
        if not result.identifiable:
            cause = ""
            if is_identifiable(self.graph, self.x, self.y):
                cause = f" without {format_set(absent)}, for which the data have no column"
            raise NotIdentifiable(
                f"the effect of {self.x!r} on {self.y!r} is not identifiable{cause}. "
                f"{result.reason}"
            )
        return result

    def term(self, value: Any, given: Any = None) -> Term:
        """The outcome's mean under this value of the treatment, or else given other nodes."""
        rest = ((), {self.x: value}) if given is None else (given, ())
        if self.state is None:
            return Expectation(self.y, *rest)
        return Probability({self.y: self.state}, *rest)


def read_question(source: Any, x: Any, y: Any, **values: Any) -> Question:
    """Read the first arguments of `estimate`; `values` are active, reference and state."""
    if isinstance(source, Graph):
        question = _from_graph(source, x, y)
    elif not isinstance(source, Identification | PathResult):
        raise QueryError(f"expected a Graph or an identification result, not {source!r}")
    elif x is not None or y is not None:
        raise QueryError("a result already names its treatment and outcome")
    elif not source.identifiable:
        raise NotIdentifiable(str(source))
    else:
        question = _from_paths(source) if isinstance(source, PathResult) else _from_query(source)
    for name, value in values.items():
        if value is None:
            continue
        if not question.x or getattr(question, name) is not None:
            raise QueryError(f"the query already fixes its values, so {name} cannot be given")
        question = replace(question, **{name: value})
    return question


def _from_graph(graph: Graph, x: Any, y: Any) -> Question:
    if x is None and y is None:
        x, y = graph.exposures, graph.outcomes
    if not x or not y:
        raise QueryError("name the treatment and the outcome, or mark them in the graph")
    treatments, outcomes = map(graph.bits.names, effect_masks(graph, x, y)[:2])
    if len(treatments) > 1 or len(outcomes) > 1:
        raise QueryError(
            "several treatments or outcomes are not supported here; for discrete data, "
            "pass the result of identify() for a query with its values"
        )
    return Question(graph, treatments[0], outcomes[0])


def _from_paths(result: PathResult) -> Question:
    if result._is_distribution:
        result = result.effect
    paths, state = result.selection, plain(result._state[0]) if result._state else None
    return Question(result.graph, paths.treatment, paths.outcome, result, state=state)


def _from_query(result: Identification) -> Question:
    """Know a mean or a contrast under one treatment, for which there are scores."""
    other = Question(result.graph, result=result)
    signs = result.query.as_coefficients_dict()
    terms = sorted(signs, key=lambda term: -signs[term])
    if [signs[term] for term in terms] not in ([1], [1, -1]) or not all(
        isinstance(t, Term) and not t.conditions and len(t.outcomes) == len(t.interventions) == 1
        for t in terms
    ):
        return other
    if len({(type(t), *t.outcomes.items(), *t.interventions) for t in terms}) > 1:
        return other
    ((y, state),), (x,) = terms[0].outcomes.items(), terms[0].interventions
    state, *values = (
        None if isinstance(value, sympy.Symbol) else plain(value)
        for value in (state, *(term.interventions[x] for term in terms))
    )
    if len(values) == 2 and None in values:
        return other
    is_mean = len(values) == 1 and values[0] is not None
    return Question(result.graph, x, y, None, values[0], [*values, None][1], state, is_mean)
