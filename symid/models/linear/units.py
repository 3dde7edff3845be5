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
from symid.errors import DataError, PositivityError, QueryError
from symid.graph.potentials import Potential, Variable, node_of
from symid.models.linear import numeric
from symid.models.linear.closed_form import Steps
from symid.models.linear.effects import ancestral_order, propagate
from symid.models.linear.moments import project
from symid.models.linear.parameters import LinearEquations
from symid.models.linear.symbols import as_float, as_value, known_node, known_variable
from symid.names import Names, name_key, sort_names

_AGREEMENT = 1e-6


def node_list(model: LinearEquations, nodes: Names) -> list[str]:
    """Distinct known nodes, in the order given, or by name if they come as a set."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        return [known_node(model.graph, nodes)]
    listed = list(dict.fromkeys(known_node(model.graph, node) for node in nodes))
    return sort_names(listed) if isinstance(nodes, set | frozenset) else listed


def variable_list(model: LinearEquations, variables: Any) -> list[Variable]:
    """As `node_list`, with potential outcomes too."""
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        return [known_variable(model.graph, variables)]
    listed = list(dict.fromkeys(known_variable(model.graph, own) for own in variables))
    is_set = isinstance(variables, set | frozenset)
    return sorted(listed, key=lambda own: name_key(str(own))) if is_set else listed


def _impossible(variable: Variable, where: str = "") -> PositivityError:
    return PositivityError(
        f"the observation{where} is impossible: in this model {variable!r} is constant or "
        "determined by the other observed nodes, and takes another value"
    )


def agreement(steps: Steps, value: Expr, other: Expr) -> bool | None:
    """Whether two values are equal, up to rounding if inexact; None if that depends on symbols."""
    if not (error := steps.finish(other - value, cancel=True)).is_number:
        return None
    scale = 1 + (abs(value) if value.is_number else 0)
    return bool(abs(error) <= (_AGREEMENT * scale if error.has(Float) else 0))


class Unit:
    """One unit, whose observed values are expressions. It may be known in other worlds too."""

    def __init__(
        self, model: LinearEquations, observation: Any, steps: Steps | None = None
    ) -> None:
        if not isinstance(observation, Mapping):
            observation = {node: model.variable(node) for node in node_list(model, observation)}
        self.model, self.steps, self.inferred = model, steps or Steps(), False
        self.observed: dict[Variable, Expr] = {}
        for key, value in observation.items():
            variable = known_variable(model.graph, key)
            value = as_value(value, f"in the observation, the value of {variable!r}")
            if self.observed.setdefault(variable, value) != value:
                raise _impossible(variable)
        others = sorted((v for v in self.observed if isinstance(v, Potential)), key=repr)
        self.given: list[Variable] = [
            *(node for node in model.inputs if node in self.observed),
            *others,
        ]
        self._known = dict(self.observed)
        if others:  # Worlds share their noise, so they can contradict each other in any model.
            self._infer([])

    def value(self, value: Any, what: str) -> Expr:
        """A value that the user sets."""
        return as_value(value, what)

    def constant(self, value: Expr, what: str) -> Expr:
        """A quantity of the model, in the form that this unit computes with."""
        return value

    def total(self, terms: Iterable[Expr]) -> Expr:
        """The sum of the terms."""
        return self.steps.total(terms)

    def factual(self, variables: Iterable[Variable]) -> dict[Variable, Expr]:
        """The value of each variable, or its conditional mean under Gaussian noise."""
        if missing := [own for own in dict.fromkeys(variables) if own not in self._known]:
            self.inferred = bool(self.observed)
            self._known |= self._infer(missing)
        return self._known

    def _infer(self, missing: list[Variable]) -> dict[Variable, Expr]:
        model, steps, observed = self.model, self.steps, self.observed
        means = propagate(model, steps, [*missing, *self.given], {}, model.intercept)
        if not observed:
            return means
        fit, values = project(model, steps, missing, self.given), {}
        gaps = [steps.let(observed[own] - means[own]) for own in fit.basis]
        for own, row in fit.weights.items():
            terms = (S(weight) * gap for weight, gap in zip(row, gaps, strict=True))
            values[own] = steps.total([means[own], *terms])
        for own in fit.redundant:
            if agreement(steps, observed[own], values.pop(own)) is False:
                raise _impossible(own)
        return values

    def expected(self, variable: Variable) -> Expr:
        """As `factual`. If the nodes that are set were observed, it is the actual value, moved."""
        known = self.observed
        if isinstance(variable, str) or variable in known:
            return self.factual([variable])[variable]
        if not known or any(node not in known for node, _ in variable.settings()):
            return self.factual([variable])[variable]
        moved = variable.with_states(lambda node, value: value - known[node])
        return (
            self.expected(variable.variable) + propagate(self.model, self.steps, [moved], {})[moved]
        )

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

    def factual(self, nodes: Iterable[str]) -> dict[Variable, Any]:
        model, observed = self.model, self.observed
        missing = [node for node in dict.fromkeys(nodes) if node not in observed]
        values: dict[Any, Any] = dict(observed)
        if not missing:
            return values
        given = [node for node in model.inputs if node in observed]
        means: dict[Variable, float] = {}
        for node in ancestral_order(model, [*missing, *given], ()):
            terms = (weight * means[cause] for cause, weight in numeric.weights(model, node))
            means[node] = numeric.intercept(model, node) + sum(terms)
        fit = project(model, self.steps, missing, given, floats=True)
        gaps = np.empty((len(fit.basis), len(self._data)))
        for gap, own in zip(gaps, fit.basis, strict=True):
            gap[:] = values[own] - means[own]
        values |= {node: means[node] + row @ gaps for node, row in fit.weights.items()}
        for node in map(node_of, fit.redundant):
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
