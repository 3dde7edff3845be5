"""The unfairness that given predictions introduce, estimated from rows of data."""

from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np

from symid.criteria.selection import Paths
from symid.errors import DataError, PositivityError, QueryError, unknown_name
from symid.extras import needs_extra
from symid.fairness.introduced.criteria import checked_features
from symid.fairness.introduced.paths import unfair_paths
from symid.fairness.introduced.result import IntroducedGap
from symid.graph import Graph
from symid.identification import path_specific
from symid.names import Names

with needs_extra("fairness"):
    import narwhals as nw

    from symid.data.frames import make_frame, read_frame
    from symid.estimation import estimate
    from symid.estimation.data import Columns, Dataset, node_columns
    from symid.fairness.scores.input import vector

# Two intervals at 97.5% hold together at 95%.
_Z = NormalDist().inv_cdf(1 - 0.05 / 4)


def estimate_introduced_variation(
    sensitive: Any,
    outcome: Any,
    prediction: Any,
    *,
    frame: Any = None,
    active: Any = None,
    reference: Any = None,
    state: Any = None,
) -> IntroducedGap:
    """The introduced total variation of any predictions, with a 95% interval.

    Parameters
    ----------
    sensitive, outcome, prediction : array, or name of a column of `frame`
        Arrays are matched to rows by position. Predictions are labels or scores on the outcome's
        scale, made without seeing these rows.
    frame : pandas or polars frame, optional
    active, reference : optional
        The groups to compare, if there are more than two.
    state : optional
        Compare the probabilities of this state. Predictions are then the outcome's labels, or
        else probabilities of that state.

    Examples
    --------
    >>> estimate_introduced_variation([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 1]).value
    1.0
    """
    given = {"sensitive": sensitive, "outcome": outcome, "prediction": prediction}
    arrays = {role: _array(role, values, frame) for role, values in given.items()}
    if len({len(values) for values in arrays.values()}) > 1 or not len(arrays["outcome"]):
        sizes = ", ".join(f"{role} has {len(values):,}" for role, values in arrays.items())
        raise DataError(f"the same rows are needed throughout, and at least one, but {sizes}")
    a, y, p = (values if isinstance(values, str) else role for role, values in given.items())
    if len({a, y, p}) < 3:
        a, y, p = given
    table = make_frame(dict(zip((a, y, p), arrays.values(), strict=True)), None)
    data = Dataset(table, {name: [name] for name in (a, y, p)}, False)
    states, codes = data.states(a)
    if active is None and reference is None and len(states) == 2:
        active = states[1]
    groups = data.contrast(a, active, reference)
    labels, scores, _ = _numbers(data, y, p, state)

    gaps, variances = np.zeros(2), np.zeros(2)
    for sign, group in zip((1, -1), groups, strict=True):
        mine, theirs = scores[codes == group], labels[codes == group]
        if len(mine) < 2:
            raise PositivityError(f"{a!r} is {states[group]!r} in only one row")
        gaps += sign * np.array([mine.mean(), theirs.mean()])
        variances += np.var([mine + theirs, mine - theirs], axis=1, ddof=1) / len(mine)
    first, second = gaps.tolist()
    interval = _interval(first, second, *np.sqrt(variances).tolist())
    return IntroducedGap(first, second, states[groups[0]], states[groups[1]], interval)


def estimate_introduced_path_effect(
    graph: Graph,
    frame: Any,
    sensitive: str,
    outcome: str,
    prediction: Any,
    features: Names,
    unfair: Paths | None = None,
    *,
    active: Any = None,
    reference: Any = None,
    state: Any = None,
    columns: Columns | None = None,
    seed: int = 0,
    estimate_options: dict[str, Any] | None = None,
    **filters: Any,
) -> IntroducedGap:
    """The size of the unfair paths' effect on any predictions, less that on the labels.

    Parameters
    ----------
    graph : Graph
    frame : pandas or polars frame
    sensitive, outcome : str
    prediction : array, or name of a column
        In paths it goes by its column's name, or else by "prediction".
    features : name or iterable of names
        All the nodes that the predictor reads.
    unfair, **filters
        As for `introduced_path_effect`.
    active, reference, state, columns, seed
        As for `symid.estimation.estimate`.
    estimate_options : dict, optional
        Further arguments of `estimate`, such as learners.

    Raises
    ------
    NotIdentifiable
        If either effect has no formula.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"A": [0, 1] * 100, "Y": [0, 0, 1, 1] * 50})
    >>> found = estimate_introduced_path_effect(Graph("A -> Y"), frame, "A", "Y", frame["A"], "A")
    >>> round(found.value, 1)
    1.0
    """
    given = checked_features(graph, sensitive, outcome, features)
    name = prediction if isinstance(prediction, str) else "prediction"
    to_label, to_prediction = unfair_paths(graph, sensitive, outcome, given, name, unfair, filters)
    table, values = read_frame(frame), _array("prediction", prediction, frame)
    if len(values) != len(table):
        raise DataError(f"there are {len(values):,} predictions for {len(table):,} rows")
    present = node_columns(graph, frame, columns)
    for node in (sensitive, outcome):
        if node not in present:
            raise DataError(f"the data have no column for {node!r}")
        _array(node, present[node][0], frame)
    if any(name in used for used in present.values()):
        raise QueryError(f"the column {name!r} stands for a node, so it cannot be the prediction")

    def holding(column: np.ndarray) -> Any:
        return table.with_columns(nw.new_series(name, column, backend=table.implementation))

    roles = {sensitive: present[sensitive], outcome: present[outcome], name: [name]}
    data = Dataset(holding(values).to_native(), roles, False)
    states = data.states(sensitive)[0]
    active, reference = (states[i] for i in data.contrast(sensitive, active, reference))
    _, scores, state = _numbers(data, outcome, name, state)
    scored = holding(scores).to_native()
    options = {"active": active, "reference": reference, "columns": columns, "seed": seed}
    options |= estimate_options or {}
    gaps, error = [], 0.0
    for paths, wanted in ((to_prediction, None), (to_label, state)):
        if not paths:
            gaps.append(0.0)
            continue
        query = path_specific(paths.graph, sensitive, paths.outcome, paths)
        found = estimate(query, scored, state=wanted, **options)
        gaps.append(found.value)
        # Whatever their correlation, this bounds the error of both their sum and their difference.
        error += found.standard_error
    first, second = gaps
    interval = _interval(first, second, error, error)
    return IntroducedGap(
        first,
        second,
        active,
        reference,
        interval,
        prediction_paths=to_prediction,
        label_paths=to_label,
    )


def _array(role: str, values: Any, frame: Any) -> np.ndarray:
    if isinstance(values, str):
        if frame is None:
            raise QueryError(f"{role} is the name {values!r}, but no frame is given")
        table = read_frame(frame)
        if values not in table.columns:
            known = map(str, table.columns)
            raise DataError("in the frame, " + unknown_name(values, known, "column"))
        role, values = f"the column {values!r}", table.get_column(values).to_numpy()
    return np.array(vector(values, role).tolist())


def _numbers(
    data: Dataset, outcome: str, prediction: str, state: Any
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Labels and predictions on one scale, and the state that they indicate, if any."""
    labels, state = data.outcome(outcome, state)
    predicted, codes = data.states(prediction)
    if state is not None and set(predicted) <= set(data.states(outcome)[0]):
        return labels, np.array([value == state for value in predicted], float)[codes], state
    for value in predicted:
        if not isinstance(value, int | float) or (state is not None and not 0 <= value <= 1):
            wanted = "a number" if state is None else f"a label of {outcome!r} or a probability"
            raise DataError(f"the prediction {value!r} is not {wanted}")
    scores, coded = np.array(predicted, float), np.unique(labels)
    like_chances = scores.min() >= 0 and scores.max() <= 1 and not np.isin(scores, coded).all()
    if like_chances and len(coded) == 2 and coded[1] - coded[0] != 1 and not (coded % 1).any():
        raise DataError(
            f"{outcome!r} is coded {coded[0]:g} or {coded[1]:g}, but the predictions look like "
            "probabilities; name their state, or recode both to run from 0 to 1"
        )
    return labels, scores[codes], state


def _interval(
    first: float, second: float, sum_error: float, difference_error: float
) -> tuple[float, float]:
    """The range of |first| - |second| over intervals for their sum s and their difference d.

    It is min(|s|, |d|) with the sign of s·d, which is monotone in each, so the corners bound it.
    Unlike the delta method, this holds where a gap is near 0.
    """
    sums = [first + second + side * _Z * sum_error for side in (-1, 1)]
    differences = [first - second + side * _Z * difference_error for side in (-1, 1)]
    corners = [(abs(s + d) - abs(s - d)) / 2 for s, d in product(sums, differences)]
    return min(corners), max(corners)
