"""Evaluates formulas on a discrete model, counterfactual terms included."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sympy import Basic

from symid.data.states import numeric_states
from symid.errors import PositivityError
from symid.formula.evaluation.factors import Evaluator, Intervene
from symid.formula.nodes import Expectation, Term
from symid.graph.potentials import Potential, Variable
from symid.models.counterfactuals import Question

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM


class ModelEvaluator(Evaluator):
    """An `Evaluator` that also answers terms across worlds."""

    def __init__(self, model: "DiscreteSCM", exact: bool, under: Intervene) -> None:
        super().__init__(under(frozenset()), exact, under)
        self._model = model
        self._answers: dict[Any, Any] = {}

    def chance(self, term: Term, state: Callable[[str, Basic], Any]) -> Any:
        def potential(variable: Variable) -> Potential:
            return Potential(variable) if isinstance(variable, str) else variable.with_states(state)

        asked = tuple(potential(variable) for variable, _ in term.parts[0])
        facts = tuple((own := potential(v), state(own.variable, x)) for v, x in term.parts[1])
        if (asked, facts) not in self._answers:
            self._answers[asked, facts] = self._distribution(asked, facts)
        if (table := self._answers[asked, facts]) is None:
            return None
        if isinstance(term, Expectation):
            name = term.variable
            return table.to_numpy() @ numeric_states(name, self.source.states(name), self.exact)
        values = (state(own.variable, x) for own, (_, x) in zip(asked, term.parts[0], strict=True))
        return table[dict(zip(table.variables, values, strict=True))]

    def _distribution(self, asked: tuple[Potential, ...], facts: tuple[Any, ...]) -> Any:
        if len(dict(facts)) < len(set(facts)):
            return None
        try:
            question = Question(self._model, dict(facts), self.exact)
            return question.distribution({str(n): own for n, own in enumerate(asked)})
        except PositivityError:
            return None
