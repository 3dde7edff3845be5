"""Counterfactuals of observed units: abduction, action and prediction.

A unit keeps its noise, so an action moves each node from its factual value by a sum of effects
times changes. Only factual values that were not observed call for a distribution of the noise.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from sympy import Expr, Float, S

from symid.data import read_data
from symid.data.frames import read_frame
from symid.errors import DataError, QueryError
from symid.models.linear import numeric
from symid.models.linear.closed_form import Steps
from symid.models.linear.effects import ancestral_order, propagate
from symid.models.linear.moments import project
from symid.models.linear.parameters import LinearEquations
from symid.models.linear.symbols import as_float, as_value, known_node, node_values
from symid.names import Names, sort_names

_AGREEMENT = 1e-6


def node_list(model: LinearEquations, nodes: Names) -> list[str]:
    """Distinct known nodes, in the order given, or by name if they come as a set."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        return [known_node(model.graph, nodes)]
    listed = list(dict.fromkeys(known_node(model.graph, node) for node in nodes))
    return sort_names(listed) if isinstance(nodes, set | frozenset) else listed


def _impossible(node: str, where: str = "") -> DataError:
    return DataError(
        f"the observation{where} is impossible: in this model {node!r} is constant or "
        "determined by the other observed nodes, and takes another value"
    )


class Unit:
    """One unit, whose observed values are expressions."""

    def __init__(self, model: LinearEquations, observation: Any) -> None:
        if not isinstance(observation, Mapping):
            observation = {node: model.variable(node) for node in node_list(model, observation)}
        self.model, self.steps, self.inferred = model, Steps(), False
        self.observed = node_values(model.graph, observation, "the observation")

    def value(self, value: Any, what: str) -> Expr:
        """A value that the user sets."""
        return as_value(value, what)

    def constant(self, value: Expr, what: str) -> Expr:
        """A quantity of the model, in the form that this unit computes with."""
        return value

    def total(self, terms: Iterable[Expr]) -> Expr:
        """The sum of the terms."""
        return self.steps.total(terms)

    def factual(self, nodes: Iterable[str]) -> dict[str, Expr]:
        """The value of each node, or its conditional mean under Gaussian noise."""
        model, steps, observed = self.model, self.steps, self.observed
        missing = [node for node in dict.fromkeys(nodes) if node not in observed]
        values = dict(observed)
        if not missing:
            return values
        self.inferred = bool(observed)
        given = [node for node in model.inputs if node in observed]
        means = propagate(model, steps, [*missing, *given], {}, model.intercept)
        if not given:
            return means
        fit = project(model, steps, missing, given)
        gaps = [steps.let(observed[node] - means[node]) for node in fit.basis]
        for node, row in fit.weights.items():
            terms = (S(weight) * gap for weight, gap in zip(row, gaps, strict=True))
            values[node] = steps.total([means[node], *terms])
        for node in fit.redundant:
            error = steps.finish(values[node] - observed[node], cancel=True)
            if error.is_number:
                scale = 1 + (abs(observed[node]) if observed[node].is_number else 0)
                if abs(error) > (_AGREEMENT * scale if error.has(Float) else 0):
                    raise _impossible(node)
        return values | observed

    def changes(self, targets: Sequence[str], shifts: Mapping[str, Expr]) -> dict[str, Expr]:
        """How far the targets move when some nodes are set this far from their factual values."""
        return propagate(self.model, self.steps, targets, shifts)

    def one(self, value: Expr) -> Expr:
        """A single result."""
        return self.steps.finish(value, cancel=self.inferred)

    def many(self, values: Mapping[str, Expr]) -> dict[str, Expr]:
        """A result for each of several nodes."""
        return {node: self.one(value) for node, value in values.items()}


class Units:
    """The rows of a frame, with the methods of `Unit` on whole columns."""

    def __init__(self, model: LinearEquations, frame: Any, observed: Names | None) -> None:
        self.model, self.steps, self._data = model, Steps(), read_frame(frame)
        nodes = model.graph.observed if observed is None else node_list(model, observed)
        data = read_data(frame, nodes, hidden=set(model.graph.nodes) - set(nodes), weights=False)
        try:
            data.require(nodes)
        except DataError as error:
            hint = "for a partial observation, list its columns in observed=" * (not observed)
            raise DataError(error.problem, hint) from None
        data.refuse_gaps(nodes)
        self.observed = {node: data.column(node).numbers() for node in nodes}

    def value(self, value: Any, what: str) -> Any:
        """A number, or one number for each row."""
        if np.ndim(value) == 0:
            return as_float(as_value(value, what), what)
        try:
            column = np.asarray(value, float)
        except (TypeError, ValueError):
            raise DataError(f"{what} must hold numbers") from None
        if column.shape != (len(self._data),):
            raise DataError(f"{what} has shape {column.shape}, for {len(self._data):,} rows")
        labels = nw.maybe_get_index(self._data)
        labelled = labels is not None and nw.dependencies.is_pandas_like_series(value)
        if labelled and not value.index.equals(labels):
            raise DataError(
                f"{what} has another index than the frame; "
                "reindex it, or pass an array to match rows by position"
            )
        if not (finite := np.isfinite(column)).all():
            raise DataError(f"{what} is missing or infinite in row {finite.argmin()}")
        return column

    def constant(self, value: Expr, what: str) -> float:
        return as_float(self.steps.finish(value), what)

    def total(self, terms: Iterable[Any]) -> Any:
        return sum(terms)

    def factual(self, nodes: Iterable[str]) -> dict[str, Any]:
        model, observed = self.model, self.observed
        missing = [node for node in dict.fromkeys(nodes) if node not in observed]
        values = dict(observed)
        if not missing:
            return values
        given = [node for node in model.inputs if node in observed]
        means: dict[str, float] = {}
        for node in ancestral_order(model, [*missing, *given], ()):
            terms = (weight * means[cause] for cause, weight in numeric.weights(model, node))
            means[node] = numeric.intercept(model, node) + sum(terms)
        fit = project(model, self.steps, missing, given, floats=True)
        gaps = np.empty((len(fit.basis), len(self._data)))
        for gap, node in zip(gaps, fit.basis, strict=True):
            gap[:] = observed[node] - means[node]
        values |= {node: means[node] + row @ gaps for node, row in fit.weights.items()}
        for node in fit.redundant:
            agrees = np.isclose(values[node], observed[node], _AGREEMENT, _AGREEMENT)
            if not agrees.all():
                raise _impossible(node, f" in row {agrees.argmin()}")
        return values | observed

    def changes(self, targets: Sequence[str], shifts: Mapping[str, Any]) -> dict[str, Any]:
        moved = dict(shifts)
        reached = self.model.graph.descendants(list(shifts))
        for node in ancestral_order(self.model, targets, list(shifts)):
            if node not in shifts:
                moved[node] = sum(
                    as_float(weight, f"the coefficient of {cause} -> {node}") * moved[cause]
                    for cause, weight in self.model.inputs[node].items()
                    if cause in reached
                )
        return moved

    def one(self, value: Any) -> np.ndarray:
        return np.full(len(self._data), value, float)

    def many(self, values: Mapping[str, Any]) -> Any:
        columns = {node: self.one(value) for node, value in values.items()}
        frame = nw.from_dict(columns, backend=self._data.implementation).to_native()
        if (index := nw.maybe_get_index(self._data)) is not None:
            frame.index = index
        return frame


def read_units(model: LinearEquations, observation: Any, observed: Names | None) -> Any:
    """A `Units` for a frame, and otherwise a `Unit`."""
    if isinstance(nw.from_native(observation, pass_through=True), nw.DataFrame | nw.LazyFrame):
        return Units(model, observation, observed)
    if observed is not None:
        raise QueryError(
            "observed= chooses columns of a frame; leave nodes out of a mapping instead"
        )
    if nw.dependencies.is_pandas_like_series(observation):
        observation = observation.to_dict()
    return Unit(model, observation)


def abduct(units: Any) -> Any:
    """The noise of each node."""
    model = units.model
    values, noise = units.factual(model.inputs), {}
    for node in model.graph.nodes:
        terms = [
            values[node],
            -units.constant(model.intercepts[node], f"the intercept of {node!r}"),
        ]
        for cause, weight in model.inputs[node].items():
            what = f"the coefficient of {cause} -> {node}"
            terms.append(-units.constant(weight, what) * values[cause])
        noise[node] = units.total(terms)
    return units.many(noise)


def predict(units: Any, do: Mapping[str, Any], targets: Sequence[str]) -> dict[str, Any]:
    """The targets, had some nodes been set."""
    graph = units.model.graph
    fixed = {
        known_node(graph, node): units.value(value, f"in do, the value of {node!r}")
        for node, value in do.items()
    }
    free = [node for node in targets if node not in fixed]
    acting = [node for node in ancestral_order(units.model, free, list(fixed)) if node in fixed]
    factual = units.factual([*free, *acting])
    shifts = {node: fixed[node] - factual[node] for node in acting}
    moved = units.changes(free, shifts)
    return {v: fixed[v] if v in fixed else factual[v] + moved[v] for v in targets}
