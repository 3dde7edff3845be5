"""What a discrete model is made of, and its marginals under an intervention."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from symid.data.entries import as_exact, check_size
from symid.data.states import States, find_state
from symid.errors import QueryError, unknown_name
from symid.formula.evaluation.contraction import Factor, contract, spread
from symid.formula.sources import Score
from symid.formula.table import Table
from symid.graph import Graph
from symid.models.noise import Mechanism

Model = TypeVar("Model")


class Structure:
    """Tables that are known to fit a graph, parents first, and any mechanisms that give them."""

    def __init__(
        self, graph: Graph, tables: dict[str, Table], mechanisms: dict[str, Mechanism] | None = None
    ) -> None:
        self.graph, self.tables, self.mechanisms = graph, tables, mechanisms or {}
        self.factors = {name: Factor(t.variables, t.to_numpy()) for name, t in tables.items()}
        self.parents = {name: table.variables[:-1] for name, table in tables.items()}
        self.states = {name: table.states[name] for name, table in tables.items()}
        self.exact = any(factor.values.dtype == object for factor in self.factors.values())

    def as_model(self, kind: type[Model]) -> Model:
        """A model of this structure, without the checks of its constructor."""
        model: Any = object.__new__(kind)
        model.structure = self
        return model

    def states_of(self, name: str) -> States:
        if not isinstance(name, str) or name not in self.states:
            raise QueryError("in the model, " + unknown_name(name, self.states, "variable"))
        return self.states[name]

    def position(self, name: str, state: Any) -> int:
        return find_state(name, self.states_of(name), state)


class Marginals:
    """The distribution that a model gives its variables when those in `acted` are set."""

    def __init__(self, model: Structure, acted: frozenset[str] = frozenset()) -> None:
        self.variables = tuple(model.factors)
        self.exact = model.exact
        self._model = model
        self._acted = acted

    def states(self, name: str) -> States:
        return self._model.states_of(name)

    def mass(
        self,
        free: Sequence[str],
        fixed: Mapping[str, int],
        score: Score | None = None,
        exact: bool = False,
    ) -> np.ndarray:
        shape = [len(self.states(name)) for name in free]
        check_size(free, shape, exact or self.exact)
        factors = [Factor((score[0],), score[1])] if score else []
        needed = {*free, *fixed, *(factors[0].axes if score else ())}
        # An axis of one state costs nothing, so a contraction would gather too many of them.
        lone = (v for v, own in self._model.states.items() if len(own) == 1 and v not in needed)
        fixed = {**fixed, **dict.fromkeys(lone, 0)}
        # Children come first, so the tables that are skipped are those that would sum to 1.
        for name, factor in reversed(self._model.factors.items()):
            if name not in needed or name in self._acted:
                continue
            needed.update(factor.axes)
            values = factor.values[(*(fixed.get(v, slice(None)) for v in factor.axes), ...)]
            axes = tuple(v for v in factor.axes if v not in fixed)
            factors.append(Factor(axes, as_exact(values) if exact and not self.exact else values))
        if not factors:
            factors.append(Factor((), np.array(Fraction(1) if exact or self.exact else 1.0)))
        result = contract(factors, set(free))
        return np.broadcast_to(spread(result.values, result.axes, tuple(free)), shape)
