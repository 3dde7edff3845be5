"""Tests of Verma constraints and of inequalities, on discrete data.

Each is a formula in the cells' probabilities. Its variance comes from a Bayesian bootstrap, with
half a row added to each cell so that an empty one is not taken as known.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri
from sympy import Expr, LessThan, Symbol

from symid.arguments import instance_of
from symid.criteria.separation import minimal_separator
from symid.data import Dataset
from symid.errors import QueryError
from symid.estimation.falsification.findings import Finding, Untestable, attempt
from symid.formula import Probability, Table, evaluate
from symid.graph import Graph
from symid.identification.bounds.result import Bounds, bounds
from symid.identification.constraints import VermaConstraint, search_constraints
from symid.identification.interventional.writing import terms_of
from symid.names import quote, sort_names
from symid.render.blocks import first

_DRAWS = 1000
_MOST_CELLS = 4096
_LEAST_IN_STRATUM = 5
_MOST_VERMA, _MOST_EFFECTS = 100, 10
_ROUNDING = 1e-9


class Constraints:
    """The graph's constraints, if they are wanted, and those of any bounds that the user `gave`.

    Attributes
    ----------
    nodes : frozenset of str
        Those whose columns the tests may read.
    notes : list of str
    """

    def __init__(self, graph: Graph, data: Dataset, gave: Any, *, is_wanted: bool) -> None:
        if gave is not None:
            instance_of("bounds", gave, Bounds, "a result of symid.bounds", error=QueryError)
            if not gave.problem.is_observational:
                raise QueryError("only bounds from one table of the observed nodes can be tested")
        self._gave = gave
        self._verma, is_cut = search_constraints(graph, _MOST_VERMA) if is_wanted else ([], False)
        effects = first(_instrumented(graph, data) if is_wanted else (), _MOST_EFFECTS)
        self._effects = effects.found
        self.notes = ["there may be more Verma constraints than were tested"] * is_cut
        self.notes += [f"only {_MOST_EFFECTS} edges' inequalities were tested"] * effects.is_cut
        self.nodes = frozenset(graph.observed if self._verma or self._effects or gave else ())

    def test(self, data: Dataset, seed: int) -> dict[Any, Finding]:
        """What is found of each statement."""
        lists = [self._gave.on_data(data)[0].inequalities] if self._gave else []
        for graph, x, y in self._effects:
            try:
                lists.append(_inequalities(graph, x, y, data))
            except QueryError:
                edge = f"{quote(x)} -> {quote(y)}"
                self.notes.append(f"the inequalities of {edge} could not be derived for these data")
        found: dict[Any, Finding] = {c: attempt(_verma_finding, c, data, seed) for c in self._verma}
        for inequalities in filter(None, dict.fromkeys(map(tuple, lists))):
            found.setdefault(*_inequality_finding(inequalities, data, seed))
        return found


class _Resamples:
    """The table of some formulas' variables, and its resamples."""

    def __init__(self, formulas: Sequence[Expr], data: Dataset, seed: int) -> None:
        terms = {term for formula in formulas for term in terms_of(formula)}
        nodes = sort_names({node for term in terms for node in term.nodes})
        states = {node: data.column(node).states for node in nodes}
        for node in nodes:
            if any(column.is_continuous for column in data.columns([node])):
                raise Untestable(f"{quote(node)} is not discrete")
        if prod(shape := list(map(len, states.values()))) > _MOST_CELLS:
            raise Untestable(f"the table has more than {_MOST_CELLS:,} cells")
        counts = np.zeros(shape)
        np.add.at(counts, tuple(data.column(node).codes for node in nodes), data.counts())
        for given in {term.names[1] for term in terms}:
            others = tuple(axis for axis, node in enumerate(nodes) if node not in given)
            if counts.sum(others).min() < _LEAST_IN_STRATUM:
                raise Untestable("the strata are too thin")
        draws = np.random.default_rng(seed).gamma(counts + 0.5, size=(1 + _DRAWS, *shape))
        draws[0] = counts + 1e-12
        self._axis = max(nodes, key=len) + "_draw"
        self._table = Table(draws, [self._axis, *nodes], states)

    def values(self, formula: Expr, last: Sequence[str] = ()) -> np.ndarray:
        """The formula in the data and then in each resample, with its other axes after that."""
        draw = {self._axis: Symbol(self._axis)}
        terms = {t: Probability(t.outcomes, t.conditions | draw) for t in terms_of(formula)}
        table = evaluate(formula.xreplace(terms), self._table)
        others = [name for name in table.variables if name != self._axis and name not in last]
        values = table.to_numpy([self._axis, *others, *last])
        return values.reshape(1 + _DRAWS, -1, prod(values.shape[1 + len(others) :]))


def _verma_finding(constraint: VermaConstraint, data: Dataset, seed: int) -> Finding:
    """Test the sum of the squared standardised differences between the arbitrary values.

    Many of them are redundant, so the sum is referred to a χ² with the same first three moments.
    """
    formula, arbitrary = constraint.formula, sort_names(constraint.arbitrary)
    values = _Resamples([formula], data, seed).values(formula, arbitrary)
    centred = (values - values.mean(2, keepdims=True)).reshape(len(values), -1)
    errors = centred[1:].std(0)
    if not (varies := errors > _ROUNDING).any():
        raise Untestable("its variables hardly vary")
    scores = centred[:, varies] / errors[varies]
    # The errors are those of the smoothed table, so a difference must show there too.
    total = min(scores[0] @ scores[0], (scores[1:].mean(0) ** 2).sum())
    sizes = np.linalg.svd(scores[1:] - scores[1:].mean(0), compute_uv=False) ** 2 / _DRAWS
    scale = (sizes**3).sum() / (sizes**2).sum()
    freedom = float((sizes**2).sum() / scale**2)
    statistic = max(float((total - sizes.sum()) / scale + freedom), 0)
    own = values[:, np.ptp(values[0], axis=1).argmax()]
    gap = own[:, own[0].argmax()] - own[:, own[0].argmin()]
    count = values.shape[1] * values.shape[2] * (values.shape[2] - 1) // 2
    low, high = _interval(gap, count)
    p_value, interval = float(chdtrc(freedom, statistic)), (max(low, 0.0), min(high, 1.0))
    return Finding(p_value, float(gap[0]), interval, "difference", statistic, freedom)


def _inequality_finding(
    inequalities: Sequence[LessThan], data: Dataset, seed: int
) -> tuple[LessThan, Finding]:
    """The inequality that is most clearly broken, with its p-value corrected for the others."""
    worst = inequalities[0]

    def test() -> Finding:
        nonlocal worst
        sides = [own.lhs - own.rhs for own in inequalities]
        resamples = _Resamples(sides, data, seed)
        each = [resamples.values(side)[..., 0] for side in sides]
        excess = np.hstack(each)
        scores = excess[0] / np.maximum(excess[1:].std(0), _ROUNDING)
        at, count = int(scores.argmax()), len(scores)
        ends = np.cumsum([own.shape[1] for own in each])
        worst = inequalities[int(ends.searchsorted(at, "right"))]
        p_value = min(float(ndtr(-scores[at])) * count, 1.0)
        interval, statistic = _interval(excess[:, at], count), max(float(scores[at]), 0) ** 2
        return Finding(p_value, float(excess[0, at]), interval, "excess", statistic, 1)

    finding = attempt(test)
    return worst, finding


def _interval(values: np.ndarray, count: int) -> tuple[float, float]:
    """For the greatest of `count` estimates."""
    margin = -ndtri(0.025 / count) * values[1:].std()
    return float(values[0] - margin), float(values[0] + margin)


def _instrumented(graph: Graph, data: Dataset) -> Iterator[tuple[Graph, str, str]]:
    """The edges whose bounds may have inequalities, each in the graph of the discrete nodes.

    They need a node that has no edge to the outcome, and yet cannot be separated from it.
    """
    if graph.selected or not (graph.bidirected or graph.latent):
        return
    wide = [n for n in graph.observed if any(own.is_continuous for own in data.columns([n]))]
    graph = graph.project(wide)
    for x, y in graph.directed:
        joined = {y, *graph.parents(y), *graph.siblings(y)}
        others = (graph.parents(x) | graph.siblings(x)) - joined
        if any(minimal_separator(graph, other, y) is None for other in others):
            yield graph, x, y


def _inequalities(graph: Graph, x: str, y: str, data: Dataset) -> list[LessThan]:
    states = {node: data.column(node).states for node in graph.nodes}
    query = Probability({y: states[y][0]}, interventions={x: states[x][0]})
    return bounds(graph, query, states=states).inequalities
