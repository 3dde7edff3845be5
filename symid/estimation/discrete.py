"""Plug-in and one-step estimates of any formula from discrete columns."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr, Symbol

from symid.data import Column, Dataset, read_data
from symid.data.column import strata_of
from symid.errors import DataError, PositivityError
from symid.estimation.influence import Values, influence_function
from symid.estimation.influence.target import outermost_means, valued, variables_of, weighted
from symid.estimation.influence.values import influence_at, value_of
from symid.estimation.intervals import Mean, is_indicator, limits_of, linearised, undefined
from symid.formula import Expectation, Summation
from symid.formula.letters import with_states
from symid.formula.nodes import Term
from symid.formula.sources import RowSource
from symid.identification.values import check_states
from symid.names import Names

_SPARSE_BELOW = 30


class Scores(NamedTuple):
    """A plug-in value, the influence values of some rows, and how many of those it also rests on.

    `borrowed` counts the rows that joined the training rows because their cell was empty there.
    """

    value: float
    influence: np.ndarray
    borrowed: int = 0

    @property
    def scores(self) -> np.ndarray:
        """The uncentred scores, whose mean is the one-step estimate."""
        return self.value + self.influence

    @property
    def standard_error(self) -> float:
        """The standard error of the mean of the scores."""
        if len(self.influence) < 2:
            raise DataError("a standard error needs at least two rows")
        return float(self.influence.std(ddof=1) / np.sqrt(len(self.influence)))


def plug_in(
    result_or_formula: Any, frame: Any, *, at: Values = None, arbitrary: Names = ()
) -> Scores:
    """Evaluate a formula on the rows of a frame, with their influence values.

    `at` and `arbitrary` are those of `influence_function`.

    Examples
    --------
    >>> import pandas as pd
    >>> found = plug_in("E[Y]", pd.DataFrame({"Y": [1.0, 3.0]}))
    >>> found.value, found.standard_error
    (2.0, 1.0)
    """
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary).closed()
    data = _read_rows(frame, expr, result_or_formula)
    return _scores(_stated(expr, data), data, slice(None))


def fold_scores(
    result_or_formula: Any,
    train_frame: Any,
    test_frame: Any,
    *,
    at: Values = None,
    arbitrary: Names = (),
) -> Scores:
    """Return the plug-in value of the training rows, and the influence values of the test rows.

    A test row in a cell that the formula reads, and that no training row is in, joins the
    training rows. A stratum that both frames lack raises `PositivityError`.

    Examples
    --------
    >>> import pandas as pd
    >>> fold_scores("E[Y]", pd.DataFrame({"Y": [1.0, 3.0]}), pd.DataFrame({"Y": [2.5]}))
    Scores(value=2.0, influence=array([0.5]), borrowed=0)
    """
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary).closed()
    parts = [_read_rows(frame, expr, result_or_formula) for frame in (train_frame, test_frame)]
    columns = {}
    for name in variables_of(expr):
        first, second = (part.column(name) for part in parts)
        if first.holds_numbers != second.holds_numbers:
            raise DataError(
                f"the column {name!r} holds numbers in one frame, and text in the other"
            )
        values = [*first.values().tolist(), *second.values().tolist()]
        columns[name] = Column.of(name, values, literal=True)
    test = np.repeat([False, True], [len(part) for part in parts])
    data = Dataset.of(columns, np.ones(len(test), np.int64))
    expr = _stated(expr, data)
    train, borrowed = _training_rows(expr, data, test)
    return _scores(expr, train, test)._replace(borrowed=borrowed)


def cross_fit(
    result_or_formula: Any, frame: Any, folds: Any, *, at: Values = None, arbitrary: Names = ()
) -> Scores:
    """Return the cross-fitted one-step estimate, with each row's influence on it.

    `folds` labels the fold of each row. Each mean in the formula is estimated over all folds before
    they are combined. Empty cells are treated as in `fold_scores`.

    Examples
    --------
    >>> import pandas as pd
    >>> cross_fit("E[Y]", pd.DataFrame({"Y": [1.0, 3.0, 2.0, 6.0]}), [0, 1, 0, 1]).value
    3.0
    """
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary).closed()
    data, labels = _read_rows(frame, expr, result_or_formula), np.asarray(folds)
    if labels.shape != (len(data),) or labels.dtype.kind not in "iub" or len(set(labels)) < 2:
        raise DataError(f"folds must put each of the {len(data)} rows in one of 2 or more folds")
    if (expr := _stated(expr, data)).free_symbols:
        value_of(expr, RowSource(data), False)  # Says which have no value.
    scores, borrowed = {part: np.empty(len(data)) for part in outermost_means(expr)}, 0
    for label in np.unique(labels):
        train, count = _training_rows(expr, data, test := labels == label)
        borrowed += count
        for part, own in scores.items():
            own[test] = _scores(part, train, test).scores
    means = {part: Mean(own.mean(), own - own.mean()) for part, own in scores.items()}
    symbols = {part: sympy.Dummy(real=True) for part in means}
    by_symbol = {symbols[part]: mean for part, mean in means.items()}
    value, influence = linearised(expr.xreplace(symbols), by_symbol, len(data))
    if not math.isfinite(value):
        raise undefined(expr, means)
    return Scores(value, influence, borrowed)


def cell_mean(result: Any, data: Dataset, outcomes: Names) -> tuple[Mean, float]:
    """A result's formula on rows with counts, and the most degrees of freedom of its errors."""
    expr, counts = influence_function(result).closed(), data.counts()
    survey = data.sampling.relative(len(data))
    if data.sampling.weights is not None:
        data = data.weighted(survey)
    value, influence, _ = _scores(expr, data, slice(None))
    is_single = outermost_means(result.query) == [result.query] and not result.query.has(Summation)
    mean, freedom = Mean(value, survey * influence / counts.sum()), math.inf
    for outcome in sorted(outcomes):
        if found := _outcome_slopes(expr, data, outcome):
            y, slopes = found
            slopes = survey * slopes / counts.sum()
            strata = _strata(expr, data, outcome)
            sizes, sums = np.bincount(strata, counts), np.bincount(strata, counts * y)
            left = counts.sum() - len(sizes)
            spread = np.average((y - np.average(y, weights=counts)) ** 2, weights=counts)
            noise = (counts @ (y - (sums / sizes)[strata]) ** 2 + spread) / (left + 1)
            # A cell's mean uses up one row's worth of its spread, and the pooled spread stands in.
            lost = np.sqrt(noise * (sizes < _SPARSE_BELOW) / sizes)[strata]
            mean = mean._replace(unseen=mean.unseen + slopes * lost, shares=abs(slopes))
            if is_single:
                event = float(counts @ slopes**2) * is_indicator(y)
                mean = mean._replace(limits=limits_of(y), event=event)
            if not is_indicator(y):
                freedom = min(freedom, max(left, 1))
    return mean, freedom


def _outcome_slopes(
    expr: Expr, data: Dataset, outcome: str
) -> tuple[np.ndarray, np.ndarray] | None:
    """An outcome as numbers, and by how much each row's influence grows with its own number."""
    if outcome not in variables_of(expr):
        return None
    column, states, pair = data.column(outcome), {}, (1, 0)
    if outcome not in valued(expr):
        y, states = column.numbers(), {outcome: (0.0, 1.0)}
    elif len(column.states) < 2:
        return None
    else:
        asked = [t.outcomes[outcome] for t in expr.atoms(Term) if _fixes(t, outcome)]
        high = max(map(column.position, asked)) if asked and len(column.states) > 2 else 1
        y, pair = (column.codes == high) * 1.0, (high, int(not high))
    source = RowSource(data)
    codes = {name: source.codes(name) for name in variables_of(expr)}
    try:
        high_end, low_end = (
            influence_at(expr, source, codes | {outcome: np.full(len(y), k)}, len(y), False, states)
            for k in pair
        )
    except PositivityError:  # The formula conditions on this outcome, in cells that never occur.
        return None
    return y, np.array(high_end - low_end, float)


def _fixes(term: Term, node: str) -> bool:
    is_valued = node in term.outcomes and not isinstance(term, Expectation)
    return is_valued and not term.outcomes[node].free_symbols


def _strata(expr: Expr, data: Dataset, outcome: str) -> np.ndarray:
    """Each row's cell among those in which the formula averages the outcome."""
    terms = [term for term in expr.atoms(Term) if outcome in term.outcomes]
    nodes = {node for term in terms for node in (*term.outcomes, *term.conditions)} - {outcome}
    return data.strata(sorted(nodes)).of_row


def _read_rows(frame: Any, expr: Expr, asked: Any) -> Dataset:
    data = read_data(frame, variables_of(expr))
    data.refuse_gaps(variables_of(expr))
    check_states(asked, RowSource(data))
    return data


def _stated(expr: Expr, data: Dataset) -> Expr:
    return with_states(expr, lambda node: data.column(node).states)


def _scores(expr: Expr, data: Dataset, rows: Any) -> Scores:
    """The formula's value under the data's weights, and the influence values of some rows."""
    source = RowSource(data)
    value = float(value_of(expr, source, False))
    codes = {name: source.codes(name)[rows] for name in sorted(variables_of(expr))}
    influence = influence_at(expr, source, codes, len(data.weights[rows]), False)
    return Scores(value, np.array(influence, float))


def _training_rows(expr: Expr, data: Dataset, test: np.ndarray) -> tuple[Dataset, int]:
    """The data with no weight on the test rows but those that are borrowed, and their number."""
    borrowed = np.zeros(len(data), bool)
    for rows, cells in _cells(expr, data):
        borrowed[rows] |= ~np.isin(cells, cells[~test[rows]])
    return data.weighted((~test | borrowed).astype(np.int64)), int(borrowed.sum())


def _cells(expr: Expr, data: Dataset) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each table of counts that the formula reads, yield the rows in it and their cells."""
    events = set()
    for term in weighted(expr).atoms(Term):
        counted = {} if isinstance(term, Expectation) else term.outcomes
        for pairs in (term.conditions, term.conditions | counted):
            events.add(
                frozenset((n, None if isinstance(v, Symbol) else v) for n, v in pairs.items())
            )
    for event in events:
        rows = np.ones(len(data), bool)
        for name, value in event:
            if value is not None:
                rows &= data.column(name).codes == data.column(name).position(value)
        free = (data.column(name).codes[rows] for name, value in event if value is None)
        yield rows, strata_of(free, int(rows.sum()))[1]
