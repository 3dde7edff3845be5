"""Which arms to sample next, and when to stop: CS-LUCB, CS-SE and uniform sampling."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from symid.estimation.bandit.selection import ArmEstimate

METHODS = ("lucb", "elimination", "uniform")


def leader_of(estimates: Sequence[ArmEstimate]) -> ArmEstimate:
    """The arm of least value; among those without one, any that has not been given up."""
    return min(estimates, key=lambda estimate: (estimate.value, estimate.lower))


@dataclass(frozen=True)
class Strategy:
    """Chooses among arms from their intervals alone."""

    method: str
    epsilon: float
    tolerance: float
    share: bool

    def next_arms(self, estimates: Sequence[ArmEstimate]) -> list[ArmEstimate]:
        """The arms to sample; none once the leader is known to be good enough, or none is left."""
        leader = leader_of(estimates)
        rivals = [
            e
            for e in estimates
            if e is not leader and leader.upper > e.lower * (1 + self.tolerance) + self.epsilon
        ]
        if math.isinf(leader.lower) or not (rivals or leader.problem):
            return []
        if self.method == "uniform":
            return [e for e in estimates if math.isfinite(e.lower)]
        contenders = [leader, *rivals]
        chosen = [e for e in contenders if math.isinf(e.upper)] or self._balanced(leader, rivals)
        # A wider contender needs rows anyway. Drawn later, they would come too late for these.
        return chosen + [
            e
            for e in contenders
            if self.share and e not in chosen and any(c.arm.nodes < e.arm.nodes for c in chosen)
        ]

    def _balanced(self, leader: ArmEstimate, rivals: list[ArmEstimate]) -> list[ArmEstimate]:
        """The leader or rivals, whichever closes the overlaps with fewer rows.

        A row moves a bound in proportion to its reach over its rows. One of the leader's does so
        against all rivals at once, and `worth` is how many of their rows it stands for.
        """
        gain = (leader.upper - leader.value) / leader.rows
        worth = sum(gain * e.rows / max(e.value - e.lower, sys.float_info.min) for e in rivals)
        if self.method == "lucb":
            return [leader if worth >= 1 else min(rivals, key=lambda e: e.lower)]
        return [leader] * (worth >= 1 / 2) + rivals * (worth < 2)
