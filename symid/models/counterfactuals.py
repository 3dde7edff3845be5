"""Counterfactual questions on a discrete model: abduction, action and prediction at once."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from symid.arguments import flag, mapping
from symid.data.entries import as_exact, each
from symid.data.states import find_state, numeric_states
from symid.errors import DataError, NotIdentifiable, PositivityError, QueryError
from symid.formula.table import Table, variable_names
from symid.graph.potentials import Potential
from symid.models.network import Weigher
from symid.models.worlds import Network, Worlds
from symid.names import Names, format_set

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM

Evidence = Mapping[Any, Any]
"""States, keyed by the name of a variable as it was observed, or by a `Potential`."""

_UNDERFLOW = 1e-200
_MOST_FACTS_TO_NARROW = 32
_REMEDY = "give the noise with FunctionalSCM, or choose it, as with with_noise('monotone')"


def labelled(
    variables: Names | Mapping[str, str | Potential], do: Mapping[str, Any] | None
) -> dict[str, Potential]:
    """Read what a question asks for as a potential outcome for each axis of the answer."""
    if isinstance(variables, Potential):
        variables = {variables.variable: variables}
    if not isinstance(variables, Mapping):
        variables = {name: name for name in variable_names(variables)}
    variable_names(list(variables))
    do = mapping("do", do, error=QueryError)
    if do and any(isinstance(asked, Potential) for asked in variables.values()):
        raise QueryError("do= sets the world of plain names; a Potential has its own, so omit it")
    return {k: v if isinstance(v, Potential) else Potential(v, do) for k, v in variables.items()}


class Question:
    """A model and what is known of a unit."""

    def __init__(self, model: "DiscreteSCM", given: Evidence | None, exact: bool) -> None:
        if given is not None and not isinstance(given, Mapping):
            raise QueryError(
                f"an observation maps variables to states, not a {type(given).__name__}"
            )
        self._model = model
        self._exact = flag("exact", exact) or model._exact
        self._worlds = Worlds(model)
        facts = [
            (key if isinstance(key, Potential) else Potential(key), state)
            for key, state in (given or {}).items()
        ]
        self._facts = []
        for potential, state in sorted(facts, key=lambda fact: repr(fact[0])):
            copy, states = self._worlds.add(potential), model.states[potential.variable]
            position = find_state(potential.variable, states, state)
            self._facts.append((f"{potential}={states[position]!r}", (copy, position)))

    def distribution(self, asked: Mapping[str, Potential]) -> Table:
        """Return the joint distribution of potential outcomes."""
        values = self._answer(list(asked.values()))
        return Table.computed(values, {k: self._model.states[p.variable] for k, p in asked.items()})

    def difference(self, first: Potential, second: Potential) -> Table:
        """Return the difference of the means of two potential values of one variable."""
        name = first.variable
        numeric_states(name, self._model._states_of(name), self._exact)
        return Table.computed(self._answer([first, second], contrast=True), {})

    def noise(self, nodes: Sequence[str]) -> Table:
        """Return the distribution of the noise of some nodes."""
        noises = [self._model._mechanisms[name].noise for name in nodes]
        states = {name: noise.states[name] for name, noise in zip(nodes, noises, strict=True)}
        return Table.computed(self._answer([], noise_of=nodes), states)

    def _answer(
        self, asked: Sequence[Potential], contrast: bool = False, noise_of: Sequence[str] = ()
    ) -> np.ndarray:
        model, evidence = self._model, [fact for _, fact in self._facts]
        names, targets = [p.variable for p in asked], [self._worlds.add(p) for p in asked]
        # Each mean of a contrast needs fewer copies than the two together.
        groups = [[target] for target in targets] if contrast else [targets]
        networks = [self._worlds.network(group, evidence) for group in groups]

        def weigh(exact: bool, tilted: Sequence[str] = ()) -> tuple[Any, Any]:
            """Return the answer times the probability of the evidence, and that probability."""
            weighers = [Weigher(model, network, exact, tilted) for network in networks]
            if not contrast:
                weights = weighers[0].weights(names, noise_of)
                return weights, weights.sum()
            first, second = (weigher.weights(names[:1]) for weigher in weighers)
            scores = numeric_states(names[0], model.states[names[0]], exact)
            if not exact:  # Only differences count, and a large offset would cost digits.
                scores = scores - scores.min()
            return (first - second) @ scores, first.sum()

        weights, total = weigh(self._exact)
        if not self._exact and total < _UNDERFLOW:
            weights, total = weigh(True)
        if _is_zero(total):
            raise PositivityError(f"the observation {self._impossible()} has probability 0")
        if not model._mechanisms and (split := _split(model, networks)):
            _refuse_if_noise_matters(partial(weigh, True), split)
        answer = np.asarray(weights / total)
        return as_exact(answer) if self._exact else answer.astype(float)

    def _impossible(self) -> str:
        """Write the observation, without the facts that are not needed to rule it out."""
        facts = self._facts
        for fact in self._facts if len(facts) <= _MOST_FACTS_TO_NARROW else []:
            rest = [other for other in facts if other is not fact]
            network = self._worlds.network([], [known for _, known in rest])
            try:
                if _is_zero(Weigher(self._model, network, self._model._exact).weights([]).item()):
                    facts = rest
            except DataError:  # Fewer facts can mean a larger table; the fact then stays.
                continue
        return ", ".join(text for text, _ in facts)


def _refuse_if_noise_matters(weigh: Callable[..., tuple[Any, Any]], split: list[str]) -> None:
    """Refuse an answer that moves when the rows of the split variables are tied differently.

    The comparison is in fractions. No tolerance would be safe: along a chain, a generic coupling
    has an effect that fades below rounding, where an extreme one still reverses the answer.
    """

    def moves(last: int) -> bool:
        other, other_total = weigh(split[: last + 1])
        return not each(_is_zero, np.asarray(other * total - weights * other_total)).all()

    try:
        weights, total = weigh()
        if moves(0):
            culprit = split[0]
        elif len(split) > 1 and moves(len(split) - 1):
            culprit = split[bisect_left(range(len(split) - 1), True, lo=1, key=moves)]
        else:
            return
    except DataError as error:
        raise DataError(
            f"the answer may depend on the noise of {format_set(split)}, and the question is "
            f"too large to tell ({error}); {_REMEDY}"
        ) from None
    raise NotIdentifiable(
        f"the answer depends on how one unit's {culprit!r} responds to different states of its "
        f"parents, which its table does not say; {_REMEDY}"
    )


def _split(model: "DiscreteSCM", networks: Sequence[Network]) -> list[str]:
    """Return the variables that have several copies, causes first."""
    return [v for v in model.tables if any(len(n.copies.get(v, ())) > 1 for n in networks)]


def _is_zero(entry: Any) -> bool:
    return bool((sympy.cancel(entry) if isinstance(entry, sympy.Basic) else entry) == 0)
