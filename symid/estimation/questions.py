"""Reads what is to be estimated, as a function of means whose values are all settled."""

from typing import Any, NamedTuple

import sympy

from symid.criteria.roles import effect_masks
from symid.data import Dataset, contrast, outcome_values
from symid.errors import QueryError
from symid.estimation.definitions import name_of
from symid.estimation.influence_target import outermost_means, variables_of
from symid.formula import Expectation, Probability, treatment_symbols
from symid.formula.letters import with_states
from symid.formula.nodes import Term
from symid.graph import Graph
from symid.identification import Identification, PathResult
from symid.identification.nested import Nested
from symid.names import format_set, quote


class Question(NamedTuple):
    """A query without free symbols. `shown` is how results print it."""

    graph: Graph
    query: sympy.Expr
    shown: sympy.Expr
    definition: str = ""
    notes: tuple[str, ...] = ()

    @property
    def nodes(self) -> frozenset[str]:
        """The nodes that the query mentions."""
        ends = (
            n
            for m in self.shown.atoms(Nested)
            for n in (m.selection.treatment, m.selection.outcome)
        )
        return frozenset(ends).union(variables_of(self.query))

    @property
    def means(self) -> list[sympy.Expr]:
        """The parts of the query that are estimated apart, and then combined."""
        return outermost_means(self.query)


def graph_of(source: Any) -> Graph:
    """The graph of the first argument of `estimate`."""
    if isinstance(source, Graph):
        return source
    if not isinstance(source, Identification | PathResult):
        raise QueryError(f"expected a Graph or an identification result, not {source!r}")
    _ = source.formula  # Raises the error that says why there is none.
    return source.graph


def read_question(
    source: Any, data: Dataset, x: Any, y: Any, active: Any, reference: Any, state: Any
) -> Question:
    """Read the arguments of `estimate` that say what is asked, and take the rest from the data."""
    graph = graph_of(source)
    if not isinstance(source, Graph) and (x is not None or y is not None):
        raise QueryError("a result already names its treatment and outcome")
    if isinstance(source, PathResult):
        return _from_paths(source, data, active, reference, state)
    query = _marked_query(graph, x, y) if isinstance(source, Graph) else source.query
    data.require(variables_of(query))
    query = with_states(query, lambda node: data.column(node).states)
    free = [n for n, v in getattr(query, "interventions", {}).items() if v.is_Symbol]
    if len(free) == 1:  # A distribution under a treatment stands for its effect.
        x = free[0]
        first, second = _compared(data, [x, *query.outcomes], active, reference)
        query = _at(query, {x: first}) - _at(query, {x: second})
    else:
        _refuse_fixed(active=active, reference=reference)
    open_means = [mean for mean in outermost_means(query) if _has_open_outcome(mean)]
    if not open_means:
        _refuse_fixed(state=state)
    query = query.xreplace({mean: _settled(mean, data, state) for mean in open_means})
    if query.free_symbols:
        names = format_set(map(str, query.free_symbols))
        raise QueryError(f"the query varies with {names}", "give each a value, as in S=1")
    notes = [
        f"no path leads from {quote(x)} to {quote(y)}: by the graph, no effect"
        for mean in outermost_means(query)
        if isinstance(mean, Term) and len(mean.interventions) == len(mean.outcomes) == 1
        for x in mean.interventions
        for y in set(mean.outcomes) - graph.descendants(x)
        if not mean.conditions
    ]
    return Question(graph, query, query, notes=tuple(dict.fromkeys(notes)))


def _marked_query(graph: Graph, x: Any, y: Any) -> Term:
    if x is None and y is None:
        x, y = graph.exposures, graph.outcomes
    if not x or not y:
        raise QueryError("name the treatment and the outcome, or mark them in the graph")
    treatments, outcomes = map(graph.bits.names, effect_masks(graph, x, y)[:2])
    if len(treatments) > 1 or len(outcomes) > 1:
        raise QueryError(
            "several treatments or outcomes are not supported here",
            "for discrete data, pass the result of identify() for a query with its values",
        )
    return Probability(outcomes, (), treatments)


def _from_paths(
    result: PathResult, data: Dataset, active: Any, reference: Any, state: Any
) -> Question:
    x, y = result.selection.treatment, result.selection.outcome
    own = [value for mean in result.query.atoms(Nested) for value in mean.args[3:]]
    if own and own[0].is_Symbol:
        result, own = result.effect, []
    data.require([x, y])
    if own:
        _refuse_fixed(state=state)
    elif (state := _state(data, y, state)) is not None:
        result = result.of_state(state)
    values, symbols = _compared(data, [x, y], active, reference), treatment_symbols(result.graph)
    note = f"{symbols[0]} is {values[0]!r} and {symbols[1]} is {values[1]!r}"
    return Question(result.graph, result.query_at(*values), result.query, name_of(result), (note,))


def _refuse_fixed(**values: Any) -> None:
    for name, value in values.items():
        if value is not None:
            raise QueryError(f"the query already fixes its values, so {name} cannot be given")


def _compared(data: Dataset, nodes: list[str], active: Any, reference: Any) -> list[Any]:
    """The active and the reference value of the first node, in the rows that have all the nodes."""
    column = data.complete(nodes, "drop").column(nodes[0], "treatment")
    return [column.states[code] for code in contrast(column, active, reference)]


def _state(data: Dataset, y: str, state: Any) -> Any:
    return outcome_values(data.complete([y], "drop").column(y, "outcome"), state)[1]


def _at(term: Term, values: dict[str, Any]) -> Term:
    outcomes = term.variable if isinstance(term, Expectation) else term.outcomes
    return type(term)(outcomes, term.conditions, term.interventions | values)


def _has_open_outcome(mean: sympy.Expr) -> bool:
    if not isinstance(mean, Term) or len(mean.outcomes) > 1:
        return False
    return isinstance(mean, Expectation) or next(iter(mean.outcomes.values())).is_Symbol


def _settled(term: Any, data: Dataset, state: Any) -> Term:
    """The outcome's mean or, if it has a state to count, that state's probability."""
    (y,), rest = term.outcomes, (term.conditions, term.interventions)
    state = _state(data, y, state)
    return Expectation(y, *rest) if state is None else Probability({y: state}, *rest)
