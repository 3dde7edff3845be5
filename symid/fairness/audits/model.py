"""Audits a model's predictions, as a new node whose parents are the model's features."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from symid.criteria.selection import Level, Paths, PathSelection, read_backward
from symid.data.states import find_state, list_states, plain
from symid.errors import DataError, QueryError, unknown_name
from symid.estimation.data import Columns, _gaps, _yes, node_columns
from symid.fairness.audits.gap import audit
from symid.fairness.audits.result import Audit
from symid.fairness.audits.setting import read_paths, usual_state
from symid.formula.frames import _encode, complete_column, read_frame
from symid.graph import Graph, require_graph
from symid.names import Names


def prediction_graph(graph: Graph, features: Names, name: str = "prediction") -> Graph:
    """The graph with one more node, `name`, whose parents are the features.

    Examples
    --------
    >>> sorted(prediction_graph(Graph("A -> M -> Y"), ["M"]).children("M"))
    ['Y', 'prediction']
    """
    require_graph(graph)
    if name in graph.nodes:
        raise QueryError(f"the graph has a node {name!r}; give the prediction another name")
    edges = [(node, name) for node in graph.bits.names(graph.bits.mask(features))]
    return graph.replace(nodes=[*graph.nodes, name], directed=[*graph.directed, *edges])


def prediction_paths(
    unfair: PathSelection, features: Names, name: str = "prediction"
) -> PathSelection:
    """Carry the unfair paths into an outcome over to a prediction of it.

    A path is judged at its last node that is the outcome or a cause of it. If that node has an edge
    to the outcome, the path is as fair as the one that ends with that edge. If not, it is unfair
    when any way on to the outcome is. A path that meets no such node is unfair, but for the use of
    the attribute itself where its edge to the outcome is fair.

    Examples
    --------
    >>> from symid.criteria.selection import select_paths
    >>> unfair = select_paths(Graph("A -> {M Z Y}; M -> Y"), "A", "Y", direct=True)
    >>> sorted(prediction_paths(unfair, ["A", "M", "Z"]))
    [('A', 'Z', 'prediction'), ('A', 'prediction')]
    """
    x, copies = unfair.treatment, unfair.copies
    last = copies[-1].do

    def step(places: frozenset[Any], node: str, parent: str) -> frozenset[Any]:
        """`places` holds the copies of `node` that the path may stand for."""
        if places:
            return frozenset(place.do[parent] for place in places)
        if parent == x:
            return frozenset([last.get(x, Level.ACTIVE) if node == name else Level.ACTIVE])
        if parent in last:
            return frozenset([last[parent]])
        return frozenset(copy for copy in copies if copy.variable == parent)

    ends = prediction_graph(unfair.graph, features, name), x, name
    return read_backward(ends, frozenset(), step, lambda levels: Level.ACTIVE in levels)


def audit_predictions(
    graph: Graph,
    frame: Any,
    model: Any,
    attribute: str | None = None,
    outcome: str | None = None,
    *,
    unfair: Paths | None = None,
    features: Names | None = None,
    decisions: bool = False,
    state: Any = None,
    name: str = "prediction",
    columns: Columns | None = None,
    **options: Any,
) -> Audit:
    """Split the gap in a model's predictions, as `audit` splits that in the outcome.

    Parameters
    ----------
    graph, frame, attribute, outcome
        As for `audit`. The outcome needs no column.
    model : fitted estimator, callable or array
        A callable is given the frame's feature columns. An array has a prediction for each row.
    unfair : paths or PathSelection, optional
        Paths to the outcome, which `prediction_paths` carries over; or, with ``outcome=name``,
        paths in `prediction_graph`. By default, every causal path into the prediction.
    features : names, optional
        All the columns or nodes that the model reads; by default its ``feature_names_in_``.
    decisions : bool
        Audit a classifier's ``predict`` rather than its ``predict_proba``.
    state : optional
        The class whose probability is compared.
    name : str
        The name of the new node.
    columns, **options
        As for `audit`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"A": [0, 0, 0, 1, 1, 1] * 5, "M": [0, 0, 1, 0, 1, 1] * 5})
    >>> found = audit_predictions(
    ...     Graph("A -> M -> Y; A -> Y"), frame, lambda rows: 2 * rows.A + 3 * rows.M,
    ...     unfair=["A -> Y"], features=["A", "M"],
    ... )
    >>> round(found.unfair.value, 6), round(found.fair.value, 6)
    (2.0, 1.0)
    """
    require_graph(graph)
    present = node_columns(graph, frame, columns)
    nodes, inputs = _features(present, model, features)
    extended = prediction_graph(graph, nodes, name)
    label = None
    if outcome == name or unfair is None:
        if outcome not in (None, name):
            graph.bits.mask([outcome])
        paths = read_paths(extended, attribute, name, unfair)
        label = outcome or min(graph.outcomes, default=None)
    else:
        original = read_paths(graph, attribute, outcome, unfair)
        paths, label = prediction_paths(original, nodes, name), original.outcome
    table = read_frame(frame)
    series = {str(column): table.get_column(column) for column in table.columns}
    usual = None
    if label in present:
        usual = _usual_label(series[present[label][0]], series.get(options.get("weights", "")))
    values, notes = model, []
    if hasattr(model, "predict") or callable(model):
        complete = _complete_rows(series, inputs, options.get("missing") == "drop")
        rows = table[np.flatnonzero(complete), [list(series).index(column) for column in inputs]]
        if hasattr(model, "predict_proba") and not decisions:
            values, state = _probabilities(model, rows, usual if state is None else state)
            notes, state = [f"the prediction is the probability of {state!r}"], None
        else:
            is_estimator = hasattr(model, "predict")
            values = _call(model, "predict", rows) if is_estimator else model(rows.to_native())
        # The audit drops an incomplete row, so any prediction will do for it.
        values = _as_column(values, len(rows))[complete.cumsum() - 1]
    values = _as_column(values, len(table))
    if state is None and values.dtype.kind == "U" and usual is not None:
        if usual in values.tolist():
            state = usual
        elif len(set(values)) == 1:
            notes, values = [f"the prediction is {str(values[0])!r} for all"], np.zeros(len(values))
    column = name if name not in series else max(series, key=len) + "'"
    table = table.with_columns(nw.new_series(column, values, backend=table.implementation))
    columns = {**(columns or {}), name: column}
    found = audit(
        extended, table.to_native(), unfair=paths, state=state, columns=columns, **options
    )
    return replace(found, notes=(*notes, *found.notes))


def _features(
    present: dict[str, list[str]], model: Any, features: Names | None
) -> tuple[set[str], list[str]]:
    """The nodes that the model reads, and its columns in order."""
    fitted = getattr(model, "feature_names_in_", None)
    if features is None and fitted is None:
        raise QueryError(
            "name the features that the model reads, since it has no feature_names_in_; "
            "an estimator has them once it is fitted on a frame"
        )
    owners = {column: node for node in present for column in present[node]}
    given: Any = fitted if features is None else features
    inputs = []
    for feature in [given] if isinstance(given, str) else map(str, given):
        if feature not in owners and feature not in present:
            raise QueryError(
                "each feature must be a node with data, or a column that columns= gives to one: "
                + unknown_name(feature, {*owners, *present}, "such feature as")
            )
        inputs += [feature] if feature in owners else present[feature]
    if fitted is not None:
        if lacking := sorted(set(map(str, fitted)) - set(inputs)):
            raise QueryError(f"the model also reads {lacking}, which features leaves out")
        inputs = list(map(str, fitted))
    return {owners[column] for column in inputs}, inputs


def _complete_rows(series: dict[str, nw.Series[Any]], inputs: list[str], drop: bool) -> np.ndarray:
    """Which rows have every feature. Unless the rest may be dropped, all must."""
    complete = np.ones(len(next(iter(series.values()))), bool)
    for column in inputs:
        complete &= ~_gaps(series[column])
        if not drop or not complete.any():
            complete_column(column, series[column])
    return complete


def _usual_label(labels: nw.Series[Any], weights: nw.Series[Any] | None) -> Any:
    """The state that an audit of the outcome itself would take."""
    known = np.flatnonzero(~_gaps(labels))
    states, codes = _encode(labels.name, labels[known])
    is_usable = weights is not None and weights.dtype.is_numeric()
    counts = weights[known].to_numpy() if weights is not None and is_usable else None
    return usual_state(states, np.bincount(codes, counts))


def _call(model: Any, method: str, rows: nw.DataFrame[Any]) -> Any:
    # scikit-learn warns if a model that was fitted on an array is given a frame.
    is_bare = hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_")
    try:
        return getattr(model, method)(rows.to_numpy() if is_bare else rows.to_native())
    except ValueError as error:
        raise DataError(f"the model cannot predict from {rows.columns}: {error}") from error


def _probabilities(model: Any, rows: nw.DataFrame[Any], state: Any) -> tuple[np.ndarray, Any]:
    chances = np.asarray(_call(model, "predict_proba", rows))
    classes = tuple(map(plain, getattr(model, "classes_", range(chances.shape[1]))))
    if state is not None:
        position = find_state("the model's class", classes, state)
    elif len(classes) == 2:
        position = 0 if _yes(classes) == 0 else 1
    else:
        raise QueryError(f"the model has the classes {list_states(classes)}; name one as state")
    return chances[:, position], classes[position]


def _as_column(predictions: Any, size: int) -> np.ndarray:
    values = np.asarray(predictions)
    if values.shape not in ((size,), (size, 1)):
        raise DataError(
            f"expected a prediction for each of the {size:,} rows, not a "
            f"{type(predictions).__name__} of shape {values.shape}"
        )
    values = values.ravel()
    is_text = values.dtype == object and all(isinstance(value, str) for value in values)
    return values.astype(str) if is_text else values
