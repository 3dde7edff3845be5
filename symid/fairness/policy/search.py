"""Phase II: the most useful policy whose gaps, with their margins, lie within the bound.

The bound is linear in each group's mean g, so the best policy maximises a Lagrangian person by
person. A linear program shares the allowed gaps out among the groups, and bisection finds the
multiplier, or price on g, at which each group meets its target.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symid.extras import needs_extra
from symid.fairness.policy.actions import Decisions
from symid.fairness.policy.checking import Checker, pair_differences
from symid.fairness.policy.outcome import OutcomeModel
from symid.fairness.policy.report import PolicyReport
from symid.fairness.policy.rows import Coding, People
from symid.fairness.policy.rule import Rule, best_actions

with needs_extra("fairness"):
    from scipy.linalg import block_diag
    from scipy.optimize import brentq, linprog

    from symid.estimation.learners import penalised_logistic

_MOST_ROUNDS = 8
_RETREAT_BISECTIONS = 10
_PRICES = 41
_FINEST_ANGLE = 1e-9
# The share of its margin that a policy keeps in hand, since the margin moves with the policy.
_SPARE = 0.01
_LOSS_WORTH_LOTS = 0.03


@dataclass(frozen=True)
class Candidate:
    rule: Rule
    report: PolicyReport


class Search:
    """Phase II for any ε, on one outcome model and one sample of people."""

    def __init__(
        self, model: OutcomeModel, people: People, coding: Coding, confidence: float, steps: int
    ) -> None:
        self._model, self._people, self._steps = model, people, steps
        self.checker = Checker(model, people, coding, confidence)
        self._effects, self._moderated = model.tables(people)
        self._unit = float(self._effects.std(axis=1).mean()) or 1.0
        self._members = [people.groups == code for code in range(model.group_count)]
        self._groups = [_Group(model, people[rows], self._unit) for rows in self._members]
        count = model.group_count
        self.unconstrained = self._judge(
            Rule(model, np.zeros((count, 2)), np.zeros(count), self._unit)
        )

    def solve(self, epsilon: float, randomised: bool | str) -> Candidate:
        """The best policy found that meets `epsilon`, or else the nearest to meeting it."""
        if self._model.actions.continuous or randomised != "auto":
            return self._solve(epsilon, randomised is True)
        fixed, drawn = self._solve(epsilon, False), self._solve(epsilon, True)
        if not fixed.report.meets(epsilon):
            return drawn
        idle = Decisions.certain(np.full(len(self._people), self._model.actions.reference))
        gain = abs(drawn.report.utility - self.checker.report(idle).utility)
        is_worth_it = drawn.report.utility - fixed.report.utility > _LOSS_WORTH_LOTS * gain
        return drawn if is_worth_it and drawn.report.meets(epsilon) else fixed

    def best_constant(self, people: People) -> Decisions:
        """The action that does most good if everyone gets it."""
        best = self._model.actions.grid[self._effects.mean(axis=0).argmax()]
        return Decisions.certain(np.full(len(people), best))

    def best_blind(self, people: People) -> Decisions:
        """The best actions for one who must guess the group from the covariates."""
        known, x = (np.column_stack([np.ones(len(p)), p.x]) for p in (self._people, people))
        guesser = penalised_logistic(1.0, max_iter=1000).fit(known, self._people.groups)
        effects = sum(
            chances[:, None] * self._model.tables(People(np.full(len(people), code), people.x))[0]
            for code, chances in enumerate(guesser.predict_proba(x).T)
        )
        return Decisions.certain(self._model.actions.grid[np.argmax(effects, axis=1)])

    def _solve(self, epsilon: float, randomised: bool) -> Candidate:
        """Each round leaves room for the margins that the last round's policy had."""
        rule = replace(self.unconstrained.rule, randomised=randomised)
        latest, bound = replace(self.unconstrained, rule=rule), np.sqrt(epsilon)
        tried, margins = [latest], np.zeros(len(latest.report.margins))
        for _ in range(0 if latest.report.meets(epsilon) else _MOST_ROUNDS):
            targets = self._targets(np.maximum(0, bound - (1 + _SPARE) * margins))
            found = [
                group.meet(target, randomised, self._steps)
                for group, target in zip(self._groups, targets, strict=True)
            ]
            prices, shares = map(np.array, zip(*found, strict=True))
            tried.append(latest := self._judge(replace(rule, prices=prices, shares=shares)))
            before, margins = margins, np.array(list(latest.report.margins.values()))
            if np.allclose(before, margins, rtol=_SPARE, atol=0):
                break
        nearest = min(tried, key=lambda candidate: candidate.report.disparity_interval[1])
        if self._model.actions.reference_allowed and not latest.report.meets(epsilon):
            tried += [self._retreat(each.rule, epsilon) for each in (tried[1], latest)]
        passed = [candidate for candidate in tried if candidate.report.meets(epsilon)]
        return max(passed, key=lambda candidate: candidate.report.utility, default=nearest)

    def _targets(self, room: np.ndarray) -> np.ndarray:
        """Each group's best mean g, with each pair's gap within its `room` or as near as can be."""
        count, pairs = len(self._groups), pair_differences(len(self._groups))
        means = block_diag(*(group.frontier[0] for group in self._groups)) / self._unit
        each = zip(self._groups, self._members, strict=True)
        gains = np.concatenate([rows.mean() * group.frontier[1] for group, rows in each])
        sides = np.vstack([pairs, -pairs]) @ means
        mixture = linprog(
            np.r_[-gains / self._unit, 1e6],
            np.column_stack([sides, -np.ones(len(sides))]),
            np.r_[room, room] / self._unit,
            np.column_stack([np.eye(count).repeat(_PRICES, axis=1), np.zeros(count)]),
            np.ones(count),
        ).x[:-1]
        return self._unit * means @ mixture

    def _retreat(self, rule: Rule, epsilon: float) -> Candidate:
        """Move towards the reference action, where g is 0 for certain, until the check passes."""
        failing, passing = 0.0, self._judge(replace(rule, retreat=1.0))
        for _ in range(_RETREAT_BISECTIONS):
            middle = self._judge(replace(rule, retreat=(failing + passing.rule.retreat) / 2))
            if middle.report.meets(epsilon):
                passing = middle
            else:
                failing = middle.rule.retreat
        return passing

    def _judge(self, rule: Rule) -> Candidate:
        decisions = rule.decide(self._people.groups, self._effects, self._moderated)
        return Candidate(rule, self.checker.report(decisions))


class _Group:
    """One group's trade between its mean effect and its mean g. Prices are searched as angles."""

    def __init__(self, model: OutcomeModel, people: People, unit: float) -> None:
        self._model, self._slopes = model, model.slopes(people)[1]
        self._effects, self._moderated = model.tables(people)
        self._unit, self._rows = unit, np.arange(len(people))
        self._rate = unit / (self._moderated.std(axis=1).mean() or 1.0)
        self._angles = np.linspace(-1, 1, _PRICES) * (np.pi / 2 - 1e-6)

    @cached_property
    def frontier(self) -> np.ndarray:
        """The mean g, which falls, and the mean effect at each of the angles."""
        places = list(map(self._choose, self._angles))
        tables = self._moderated, self._effects
        return np.array([[table[self._rows, own].mean() for own in places] for table in tables])

    def meet(self, target: float, randomised: bool, steps: int) -> tuple[np.ndarray, float]:
        """The two prices on either side of the target, and the weight of the second."""
        means, slack = self.frontier[0], 1e-9 * self._unit
        if (exact := np.flatnonzero(abs(means - target) <= slack)).size:
            angle = self._angles[exact[abs(self._angles[exact]).argmin()]]
            return self._price(np.array([angle, angle])), 0.0
        after = np.clip((means > target).sum(), 1, _PRICES - 1)
        angles, ends = (
            self._angles[after - 1 : after + 1].copy(),
            means[after - 1 : after + 1].copy(),
        )
        for _ in range(steps):
            if angles[1] - angles[0] < _FINEST_ANGLE or ends[0] - ends[1] < 1e-4 * self._unit:
                break
            mean = self._moderated[self._rows, self._choose(middle := angles.mean())].mean()
            angles[int(mean <= target)], ends[int(mean <= target)] = middle, mean
        share = float(np.clip((ends[0] - target) / (ends[0] - ends[1] + slack), 0, 1))
        if self._model.actions.continuous and 0 < share < 1:
            share = self._blend(angles, target)
        elif not randomised:
            share = float(abs(ends[1]) < abs(ends[0]))
        return self._price(angles), share

    def _blend(self, angles: np.ndarray, target: float) -> float:
        """The place between two doses at which the mean g is the target."""
        first, second = (self._model.actions.grid[self._choose(angle)] for angle in angles)

        def excess(share: float) -> float:
            moved = self._model.moved(first + share * (second - first))
            return (self._slopes * moved).sum(axis=1).mean() - target

        return brentq(excess, 0, 1, xtol=1e-4) if excess(0) > 0 > excess(1) else 1.0

    def _price(self, angles: np.ndarray) -> np.ndarray:
        return self._rate * np.tan(angles)

    def _choose(self, angle: np.ndarray) -> np.ndarray:
        return best_actions(self._effects, self._moderated, self._price(angle))
