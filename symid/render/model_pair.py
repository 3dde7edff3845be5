"""What there is to show of two models that no data can tell apart, in any form of output."""

import math
from typing import Any

import numpy as np

from symid.errors import DataError, QueryError
from symid.formula import Table
from symid.identification import Identification
from symid.identification.counterexamples.search import distance, mentioned, parity_models
from symid.models.parity import Bit, Equation
from symid.names import sort_names

_MOST_CELLS, _MOST_EXACT_CELLS, _MOST_EXACT_NODES = 2**16, 2**8, 16


class ModelPair:
    """The models for a result with a hedge. Raises `QueryError` if none are found."""

    def __init__(self, result: Identification) -> None:
        if result.hedge is None:
            raise QueryError(f"no two models are known that disagree on {result.query}")
        self.query, self.graph = result.query, result.graph
        self.models = parity_models(self.graph, result.hedge, self.query)
        equations = self.models[0].equations
        self.causes = sort_names(equations.keys() - set(self.graph.nodes))
        nodes = [name for name in self.graph.topological_order if name in equations]
        self.bits = [Bit(v, i) for v in self.causes + nodes for i in range(len(equations[v]))]
        self.idle = set(self.graph.observed) - equations.keys()
        self.exact = len(equations) <= _MOST_EXACT_NODES

    def equations(self, bit: Bit) -> list[Equation]:
        """The bit's equation in each model."""
        return [model.equations[bit.variable][bit.place] for model in self.models]

    def codings(self) -> dict[str, dict[Any, int]]:
        """The variables whose states are not simply the numbers that their bits spell."""
        return {
            name: dict(coding)
            for name, coding in self.models[0].codings.items()
            if any(state != code for state, code in coding.items())
        }

    def answers(self, most_rows: int) -> list[Table]:
        """The query in each model: whole, or where they differ most, or not at all."""
        asked = mentioned(self.query)
        cells = math.prod(map(self.models[0].size, asked))
        if cells > _MOST_CELLS:
            return []
        exact = self.exact and cells <= _MOST_EXACT_CELLS
        try:
            tables = [model.sparse(asked, exact).evaluate(self.query) for model in self.models]
        except (DataError, QueryError):  # The query has a value at some states, but not a table.
            return []
        return tables if math.prod(tables[0].shape) <= most_rows else _widest_row(*tables)


def _widest_row(first: Table, second: Table) -> list[Table]:
    """Both tables, cut down to the one row in which they differ most."""
    gaps = np.vectorize(distance)(first.to_numpy(), second.to_numpy())
    row = np.unravel_index(gaps.argmax(), gaps.shape)
    states = {v: (first.states[v][i],) for v, i in zip(first.variables, row, strict=True)}
    return [Table._of(t.to_numpy()[np.ix_(*([i] for i in row))], states) for t in (first, second)]
