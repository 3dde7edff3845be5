"""Two models that no data can tell apart, and as much of their tables as can be shown."""

import math
from typing import Any

from symid.errors import DataError, QueryError
from symid.formula.nodes import Term
from symid.identification import Identification
from symid.identification.counterexamples.search import distance, mentioned
from symid.identification.policies import refuted_case
from symid.identification.refusals import models_of
from symid.models.parity import Bit, Equation
from symid.names import sort_names
from symid.render.sections.values import Rows

_MOST_CELLS, _MOST_EXACT_CELLS, _MOST_EXACT_NODES = 2**16, 2**8, 16


class ModelPair:
    """The models of ``result.counterexample()`` as equations, which stay small where tables do not.

    Raises `QueryError` if none are built.
    """

    def __init__(self, result: Identification) -> None:
        if result.problem.has_policies and result.obstruction is not None:
            result = refuted_case(result.problem) or result
        self.graph, (self.query, self.models) = result.problem.graph, models_of(result)
        self.has_experiments = result.problem.has_experiments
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

    def joint(self, most_rows: int) -> Rows | None:
        """The distribution that the models share, if it is small."""
        model, observed = self.models[0], sort_names(self.graph.observed)
        if not self.exact or math.prod(map(model.size, observed)) > most_rows:
            return None
        return list(model.sparse(observed, True).joint(observed).items())

    def answers(self, most_rows: int) -> list[Rows]:
        """The query in each model: whole, or where they differ most, or not at all."""
        asked = set(mentioned(self.query)).union(*(term.nodes for term in self.query.atoms(Term)))
        cells = math.prod(map(self.models[0].size, asked))
        if cells > _MOST_CELLS:
            return []
        exact = self.exact and cells <= _MOST_EXACT_CELLS
        try:
            tables = [model.sparse(asked, exact).evaluate(self.query) for model in self.models]
        except (DataError, QueryError):  # The query has a value at some states, but not a table.
            return []
        first, second = (list(table.items()) for table in tables)
        if len(first) <= most_rows:
            return [first, second]
        widest = max(zip(first, second, strict=True), key=lambda p: distance(p[0][1], p[1][1]))
        return [[row] for row in widest]
