"""Plug-in and one-step estimates of any formula from discrete columns."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sympy import Expr, Symbol

from symid.data.states import find_state
from symid.errors import DataError
from symid.estimation.influence import Values, influence_function
from symid.estimation.influence_target import variables_of, weighted
from symid.estimation.influence_values import influence_at, value_of
from symid.formula.frames import FrameSource, read_frame
from symid.formula.nodes import Term
from symid.names import Names, sort_names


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
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary)._closed(None)
    source = _read_rows(frame, expr)
    every = np.ones(source.rows, bool)
    return _fold(expr, source, every, every)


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
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary)._closed(None)
    names = sort_names(variables_of(expr))
    parts = [FrameSource(frame, None, names, {}) for frame in (train_frame, test_frame)]
    frames = [read_frame(part._frame)[:, list(part._labels.values())] for part in parts]
    try:
        pooled = nw.concat(frames).to_native()
    except Exception as error:  # Each library has errors of its own.
        raise DataError(f"the two frames must be of one kind, with like columns: {error}") from None
    source = FrameSource(pooled, None, None, {})
    train = np.arange(source.rows) < parts[0].rows
    return _fold(expr, source, train, ~train)


def cross_fit(
    result_or_formula: Any, frame: Any, folds: Any, *, at: Values = None, arbitrary: Names = ()
) -> Scores:
    """Return the cross-fitted one-step estimate, with each row's score less that estimate.

    `folds` labels the fold of each row. Empty cells are treated as in `fold_scores`.

    Examples
    --------
    >>> import pandas as pd
    >>> cross_fit("E[Y]", pd.DataFrame({"Y": [1.0, 3.0, 2.0, 6.0]}), [0, 1, 0, 1]).value
    3.0
    """
    expr = influence_function(result_or_formula, at=at, arbitrary=arbitrary)._closed(None)
    source = _read_rows(frame, expr)
    labels = np.asarray(folds)
    if labels.shape != (source.rows,) or labels.dtype.kind not in "iub" or len(set(labels)) < 2:
        raise DataError(f"folds must put each of the {source.rows} rows in one of 2 or more folds")
    scores, borrowed = np.empty(source.rows), 0
    for label in np.unique(labels):
        test = labels == label
        found = _fold(expr, source, ~test, test)
        scores[test], borrowed = found.scores, borrowed + found.borrowed
    return Scores(float(scores.mean()), scores - scores.mean(), borrowed)


def _read_rows(frame: Any, expr: Expr) -> FrameSource:
    source = FrameSource(frame, None, None, {})
    source.refuse_counts(variables_of(expr))
    return source


def _fold(expr: Expr, source: FrameSource, train: np.ndarray, test: np.ndarray) -> Scores:
    borrowed = np.zeros(source.rows, bool)
    if not train.all():
        for rows, cells in _cells(expr, source):
            borrowed[rows] |= ~np.isin(cells, cells[train[rows]])
    fitted = copy(source)
    fitted._weights = (train | borrowed).astype(np.int64)
    value = float(value_of(expr, fitted, False))
    codes = {name: source._column(name)[1][test] for name in sort_names(variables_of(expr))}
    influence = influence_at(expr, fitted, codes, int(test.sum()), False)
    return Scores(value, np.array(influence, float), int(borrowed.sum()))


def _cells(expr: Expr, source: FrameSource) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each table of counts that the formula reads, yield the rows in it and their cells."""
    events = set()
    for term in weighted(expr).atoms(Term):
        for pairs in (term.parts[1], sum(term._valued_parts, ())):
            events.add(frozenset((n, None if isinstance(v, Symbol) else v) for n, v in pairs))
    for event in events:
        rows, cells = np.ones(source.rows, bool), np.zeros(source.rows, np.int64)
        for name, value in event:
            states, codes = source._column(name)
            if value is not None:
                rows &= codes == find_state(name, states, value)
                continue
            cells = cells * len(states) + codes
            if cells.max() > 2**31:
                cells = np.unique(cells, return_inverse=True)[1]
        yield rows, cells[rows]
