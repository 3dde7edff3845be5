"""The user's rules for the policies in a formula, as factors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from sympy import Basic, Dummy

from symid.arguments import brief, mapping, real_number
from symid.data.entries import as_exact, check_size
from symid.data.states import States, find_state, format_stratum
from symid.errors import DataError, QueryError
from symid.formula.nodes import Choice, Part, Policy, Summation, Term

Rules = Mapping[str, Callable[..., Any] | Mapping[Any, Any]]
"""For each policy's name, a function of its inputs' states, or a mapping from them."""


def by_chances(expr: Basic) -> Basic | None:
    """Write f(X=g(C)) as Σ_x [g(C) = x] f(X=x); or return None if no value is a choice."""
    if not isinstance(expr, Term | Part | Choice):
        return None
    for name, value in expr.assignments if isinstance(expr, Term) else expr.pairs:
        if isinstance(value, Choice):
            state = Dummy()
            body = value.chance_of(name, state) * expr.xreplace({value: state})
            return Summation(body, [(name, state)])
    return None


def chances(choice: Choice, rules: Rules | None, states: Sequence[States], exact: bool) -> Any:
    """The chance of each state of the treatment, at each state of the inputs, as an array."""
    shape = list(map(len, states))
    check_size([name for name, _ in choice.pairs], shape, exact)
    cells = product(*states[1:])
    array = chances_at(choice.policy, rules, str(choice.treatment), states[0], cells).reshape(shape)
    return as_exact(array) if exact else array.astype(float)


def chances_at(
    policy: Policy, rules: Rules | None, treatment: str, states: States, cells: Iterable[tuple]
) -> np.ndarray:
    """The chances as objects, with a row for each state and a column for each cell of inputs."""
    if (rule := mapping("policies", rules, error=QueryError).get(policy.name)) is None:
        raise QueryError(
            f"the policy {policy.name!r} has no rule",
            f"in Python, pass policies={{{policy.name!r}: a function of its inputs}}",
        )
    if not (callable(rule) or isinstance(rule, Mapping)):
        raise QueryError(f"the rule for {policy.name!r} is a function or a mapping, not {rule!r}")
    columns = []
    for cell in cells:
        try:
            columns.append(_column(_chosen(rule, cell), treatment, states, policy.stochastic))
        except (DataError, QueryError) as error:
            where = format_stratum(dict(zip(policy.inputs, cell, strict=True)))
            raise error.at(f"the policy {policy.name!r}" + f" at {where}" * bool(cell)) from None
    return np.array(columns, dtype=object).T


def _chosen(rule: Any, cell: tuple[Any, ...]) -> Any:
    if callable(rule):
        return rule(*cell)
    if not cell:
        return rule
    if (key := cell if cell[1:] else cell[0]) not in rule:
        raise QueryError(f"its mapping lacks the key {key!r}")
    return rule[key]


def _column(chosen: Any, treatment: str, states: States, stochastic: bool) -> list[Any]:
    if isinstance(chosen, Mapping) != stochastic:
        wanted = "a mapping from states to probabilities" if stochastic else "one state"
        raise QueryError(f"it must give {wanted}, not {brief(chosen)}")
    column: list[Any] = [0] * len(states)
    for state, chance in chosen.items() if stochastic else [(chosen, 1)]:
        if real_number("a probability", chance, least=0, most=1, error=QueryError):
            column[find_state(treatment, states, state)] += chance
    if abs(sum(column) - 1) > 1e-9:
        raise QueryError(f"its probabilities sum to {float(sum(column)):g}, not 1")
    return column
