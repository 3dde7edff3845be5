"""Plays the bandit's methods on one set of fits, for arms of which none covers another.

An arm's looks fall at fixed sizes, so its estimates do not depend on the method that asks for them.
"""

import numpy as np

from symid.data import Column, Design
from symid.estimation import ArmEstimate, AsymptoticSequence, Selection, split_sample_variance
from symid.estimation.bandit import next_look
from symid.estimation.learners import Learners
from symid.estimation.scores import Rows
from symid.estimation.strategies import Strategy

BATCH, DELTA = 1000, 0.05


def design(matrix, declared):
    return Design.of([Column.of("", own, declared=declared) for own in matrix.T], len(matrix))


class Streams:
    """Independent rows for each arm, drawn and fitted when first needed."""

    def __init__(self, model, arms, seed, outcome_learner=None, propensity_learner=None):
        self.model, self.delta = model, DELTA / len(arms)
        self.learners = Learners(outcome_learner, propensity_learner, seed)
        self.rngs = {arm: np.random.default_rng([seed, 2, k]) for k, arm in enumerate(arms)}
        self.rows = {}
        self.estimates = {arm: {} for arm in arms}

    def at(self, arm, count):
        known = self.estimates[arm]
        if count not in known:
            rows = self.draw(arm, count - max(known, default=0))
            if known:
                rows = [*map(np.concatenate, zip(self.rows[arm], rows, strict=True))]
            self.rows[arm] = rows
            rows = Rows(*rows[:2], design(rows[2], False), design(rows[3], True))
            found = split_sample_variance(
                arm, rows, self.learners, AsymptoticSequence(), len(known) + 1, self.delta
            )
            known[count] = ArmEstimate(arm, count, *(arm.cost * value for value in found))
        return known[count]

    def draw(self, arm, count):
        rows, none = self.model.draw(count, self.rngs[arm]), np.empty((count, 0))
        if arm.mediators:
            return rows["A"], rows["Y"], none, rows["Z0"][:, None]
        return rows["A"], rows["Y"], np.hstack([rows[v] for v in sorted(arm.nodes)]), none


def replay(arms, estimate_at, method, tolerance, budget):
    """What `select_formula` returns if `estimate_at(arm, rows)` gives its estimates."""
    strategy, estimates, history = Strategy(method, 0, tolerance), [*map(ArmEstimate, arms)], []
    while chosen := strategy.next_arms(estimates):
        sizes = [
            next_look(e.rows, BATCH) if k in chosen else e.rows for k, e in enumerate(estimates)
        ]
        if sum(sizes) > budget:
            break
        estimates = [estimate_at(arm, rows) for arm, rows in zip(arms, sizes, strict=True)]
        history.append(tuple(estimates))
    return Selection(
        best=arms[strategy.leader(estimates)],
        decided=not chosen,
        samples=sum(e.rows for e in estimates),
        cost=sum(e.rows * e.arm.cost for e in estimates),
        estimates=tuple(estimates),
        history=tuple(history),
        method=method,
        sequence=AsymptoticSequence.label,
    )
