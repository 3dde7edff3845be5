"""Judges decisions by the outcome's model, with margins for its error and for sampling.

Utility and gaps are linear in the model's coefficients, so their variances follow from the
posterior's. No density of the logged action is needed.
"""

from itertools import combinations

import numpy as np

from symid.errors import DataError
from symid.extras import needs_extra
from symid.fairness.policy.actions import Decisions
from symid.fairness.policy.outcome import OutcomeModel
from symid.fairness.policy.report import PolicyReport
from symid.fairness.policy.rows import Coding, People

with needs_extra("fairness"):
    from scipy.special import ndtri


def pair_differences(group_count: int) -> np.ndarray:
    """A row for each pair of groups, which takes the first one's mean from the second one's."""
    unit = np.eye(group_count)
    return np.array([second - first for first, second in combinations(unit, 2)])


class Checker:
    """Estimates the utility and disparity of decisions for the population of some people."""

    def __init__(
        self, model: OutcomeModel, people: People, coding: Coding, confidence: float
    ) -> None:
        self._model, self._groups, self._confidence = model, coding.groups, confidence
        self._members = [people.groups == code for code in range(model.group_count)]
        for label, member in zip(coding.groups, self._members, strict=True):
            if member.sum() < 2:
                raise DataError(
                    f"a disparity needs two rows of each group, and there are {member.sum()} with "
                    f"{coding.attribute.name}={label!r}"
                )
        self._terms = model.terms(people.x).values
        self._shared, self._own = model.slopes(people, self._terms)

    def report(self, decisions: Decisions) -> PolicyReport:
        model, count, reference = self._model, len(self._members), self._model.reference_group
        columns = zip(decisions.actions.T, decisions.chances.T, strict=True)
        moved = np.sum([chances[:, None] * model.moved(own) for own, chances in columns], axis=0)
        taken = moved + model.basis(np.array([model.actions.reference]))
        outcomes, g = ((self._shared + self._own) * taken).sum(1), (self._own * moved).sum(1)
        means = np.array([g[rows].mean() for rows in self._members])
        variances = np.array([g[rows].var(ddof=1) / rows.sum() for rows in self._members])
        # The weight of each coefficient in the utility, and in its own group's mean g.
        in_utility = np.array([self._terms[rows].T @ taken[rows] for rows in self._members])
        in_g = np.array([self._terms[r].T @ moved[r] / r.sum() for r in self._members])
        in_utility[reference], in_g[reference] = in_utility.sum(axis=0), 0
        pairs, risk = pair_differences(count), 1 - self._confidence
        doubts = [self._variance(pair[:, None, None] * in_g) for pair in pairs]
        margins = -ndtri(risk / 2 / len(pairs)) * np.sqrt(doubts + pairs**2 @ variances)
        spread = np.sqrt(self._variance(in_utility / len(g)) + outcomes.var(ddof=1) / len(g))
        labels = list(combinations(self._groups, 2))
        return PolicyReport(
            float(outcomes.mean()),
            float(-ndtri(risk / 2) * spread),
            dict(zip(labels, (pairs @ means).tolist(), strict=True)),
            dict(zip(labels, margins.tolist(), strict=True)),
            self._confidence,
            len(g),
            model.actions.reference_value,
            self._groups[reference],
        )

    def _variance(self, weights: np.ndarray) -> float:
        return self._model.scale**2 * self._model.posterior.variance(weights)
