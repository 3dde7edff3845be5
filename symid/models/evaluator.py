"""Evaluates formulas on a discrete model, nested potential outcomes included."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Basic, Expr, Symbol, preorder_traversal

from symid.criteria.selection import PathSelection
from symid.data.states import find_state, numeric_states
from symid.formula.contraction import Factor
from symid.formula.factors import Evaluator, Intervene
from symid.models.counterfactuals import Question
from symid.models.worlds import Potential

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM


class ModelEvaluator(Evaluator):
    """An `Evaluator` that also answers the queries of `path_specific`."""

    def __init__(self, model: "DiscreteSCM", exact: bool, under: Intervene) -> None:
        super().__init__(under(frozenset()), exact, under)
        self._model = model

    def read_symbols(self, expr: Basic) -> None:
        super().read_symbols(expr)
        for term in filter(_is_nested, preorder_traversal(expr)):
            for variable, value in _settings(term):
                if isinstance(value, Symbol):
                    self.declare(value, variable)

    def _varying_parts(self, expr: Basic) -> Iterator[Basic]:
        return iter([expr]) if _is_nested(expr) else super()._varying_parts(expr)

    def _compute(self, expr: Basic, operands: list[Basic]) -> Factor:
        return self._nested(expr) if _is_nested(expr) else super()._compute(expr, operands)

    def _nested(self, term: Any) -> Factor:
        settings, outcome = _settings(term), term.selection.outcome
        symbols = list(dict.fromkeys(v for _, v in settings if isinstance(v, Symbol)))
        axes = tuple(map(self._axis, symbols))
        states, entries = self.source.states(outcome), []
        worlds: dict[tuple[Any, Any], np.ndarray] = {}
        for cell in product(*(axis.states for axis in axes)):
            at = dict(zip(symbols, cell, strict=True))
            active, reference, *state = (at.get(value, value) for _, value in settings)
            if (active, reference) not in worlds:
                potential = Potential.along(term.selection, active=active, reference=reference)
                table = Question(self._model, None, self.exact).distribution({outcome: potential})
                worlds[active, reference] = table.to_numpy()
            weights = worlds[active, reference]
            if state:
                entries.append(weights[find_state(outcome, states, state[0])])
            else:
                entries.append(weights @ numeric_states(outcome, states, self.exact))
        values = np.array(entries, object if self.exact else float)
        return Factor(axes, values.reshape([len(axis.states) for axis in axes]))


def _is_nested(expr: Basic) -> bool:
    # The class itself belongs to identification, which imports this package.
    return isinstance(expr, Expr) and isinstance(getattr(expr, "selection", None), PathSelection)


def _settings(term: Any) -> list[tuple[str, Basic]]:
    """The active value, the reference and, unless it is a mean, the state, with their variables."""
    paths = term.selection
    variables = paths.treatment, paths.treatment, paths.outcome
    return list(zip(variables, term.args[1:], strict=False))
