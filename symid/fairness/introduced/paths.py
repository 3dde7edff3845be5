"""Carries a choice of unfair paths over to a graph in which the prediction is a node."""

from collections.abc import Iterable
from typing import Any

from symid.criteria.selection import Paths, PathSelection, endpoints, retraced, select_paths
from symid.errors import QueryError
from symid.extras import needs_extra
from symid.graph import Graph

_FILTERS = ("first_edges", "through", "avoiding", "direct", "indirect")


def unfair_paths(
    graph: Graph,
    sensitive: str,
    outcome: str,
    features: frozenset[str],
    prediction: str,
    unfair: Paths | None,
    filters: dict[str, Any],
) -> tuple[PathSelection, PathSelection]:
    """The unfair paths to the outcome, and those to a new node that the features cause."""
    if unknown := filters.keys() - set(_FILTERS):
        raise QueryError(f"paths are chosen by unfair, {', '.join(_FILTERS)}; not {min(unknown)!r}")
    with needs_extra("fairness"):
        from symid.fairness.audits.model import prediction_graph, prediction_paths

    wider = prediction_graph(graph, features, prediction)
    to_label, to_prediction = _by_end(wider, prediction, unfair)
    labels = select_paths(graph, sensitive, outcome, to_label)
    if unfair is not None and not to_prediction:
        to_prediction = prediction_paths(labels, features, prediction)
    predictions = select_paths(wider, sensitive, prediction, to_prediction, **filters)
    kept = select_paths(wider, sensitive, outcome, **filters)
    return labels & retraced(graph, sensitive, kept.copies[-1]), predictions


def paths_to_feature(paths: PathSelection, graph: Graph, feature: str) -> PathSelection:
    """The paths that reach the prediction through the edge from `feature`, less that edge."""
    return retraced(graph, paths.treatment, paths.copies[-1].do[feature])


def _by_end(wider: Graph, prediction: str, unfair: Any) -> tuple[Any, Any]:
    if unfair is None or isinstance(unfair, PathSelection):
        return unfair, None
    listed = [unfair] if isinstance(unfair, str) or not isinstance(unfair, Iterable) else [*unfair]
    if listed and listed[0] in wider.nodes:
        listed = [listed]
    ends: tuple[list[Any], list[Any]] = [], []
    for path in listed:
        ends[endpoints(wider, [path])[1] == prediction].append(path)
    return ends
