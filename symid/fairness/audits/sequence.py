"""The mean outcome when successive blocks of mediators see different values of the attribute.

With one block this is ordinary mediation. The score for several is that of Zhou (2022).
"""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from symid import adjustment
from symid.criteria.selection import Level, PathSelection
from symid.data import Dataset, Design
from symid.estimation.fitting import Job, Need
from symid.estimation.learners import Learners
from symid.estimation.plans import Nodes, Planner
from symid.estimation.scores import Rows, Scores, arm_weight, count_arms
from symid.fairness.audits.setting import Setting
from symid.graph import Graph
from symid.names import sort_names


class Chain(NamedTuple):
    """Covariates, blocks of mediators, and the level (1 is active) of each and of the outcome."""

    covariates: Nodes
    blocks: list[Nodes]
    levels: list[int]


def find_chain(planner: Planner, paths: PathSelection) -> Chain | None:
    """Order the mediators in few blocks, for paths without a recanting witness."""
    graph, x, y = planner[:3]
    active = {copy.variable for copy in paths.copies if copy.do.get(x) is Level.ACTIVE}
    halves = x, max(graph.nodes, key=len) + "'"
    split = Graph(
        nodes=[*graph.nodes, halves[1]],
        directed=[(halves[v in active] if u == x else u, v) for u, v in graph.directed if v != x],
        bidirected=[edge for edge in graph.bidirected if x not in edge],
    )
    between = planner.between() | {y}
    for given in planner.baselines():
        if adjustment.is_valid(graph, x, between, given):
            chains = [_greedy(split, halves, between, given, level) for level in (0, 1)]
            if found := [chain for chain in chains if chain]:
                return min(found, key=lambda chain: len(chain.blocks))
    return None


def _greedy(
    split: Graph, halves: tuple[str, str], nodes: Nodes, covariates: Nodes, level: int
) -> Chain | None:
    """A node joins a block if, given all before it, it ignores the attribute's other half."""
    left, blocks, levels = set(nodes), [], []
    while left:
        block = set()
        while ready := [
            node
            for node in sort_names(left)
            if split.ancestors([node]) & left == {node}
            and split.d_separated(
                [node], [halves[1 - level]], given=covariates | (nodes - left) | {halves[level]}
            )
        ]:
            block.add(ready[0])
            left.remove(ready[0])
        if not block:
            return None
        blocks.append(frozenset(block))
        levels.append(level)
        level = 1 - level
    # The mediators in the outcome's own block are averaged over by its regression.
    return Chain(covariates, blocks[:-1], levels)


class ChainJob(Job):
    """The job of a chain. It has a level for each of the mediators' columns, and the outcome's."""

    @classmethod
    def of(cls, chain: Chain, setting: Setting, data: Dataset) -> "ChainJob":
        """The arms are 1 for the active group, 0 for the reference group, and 2 for any other."""
        codes = data.column(setting.attribute).codes
        arms = np.select([codes == level for level in setting.levels], [1, 0], 2)
        covariates, *blocks = (
            Design.of(data.columns(nodes), len(data)) for nodes in (chain.covariates, *chain.blocks)
        )
        levels = np.repeat(chain.levels, [*(len(block.features) for block in blocks), 1])
        outcome = data.column(setting.outcome).numbers()
        mediators = reduce(Design.join, blocks, Design.of([], len(data)))
        return cls("mediation", Rows(arms, outcome, covariates, mediators), levels.tolist())

    def _stages(self) -> tuple[list[Design], list[int]]:
        """All that comes before each block and before the outcome, and the level of each."""
        mediators, pasts, levels, start = self.rows.mediators, [], [], 0
        for level, run in groupby(self.levels):
            earlier = Design(mediators.features[:start], mediators.values[:, :start])
            pasts.append(self.rows.covariates.join(earlier))
            levels.append(level)
            start += len(list(run))
        return pasts, levels

    def needs(self) -> Iterator[Need]:
        """Each block's group must occur wherever the group of the block before it does."""
        arms = self.rows.treatment
        for stage, (past, level) in enumerate(zip(*self._stages(), strict=True)):
            yield Need(past, level, arms == 1 - level if stage else np.ones(len(arms), bool), stage)

    def scores(self, learners: Learners, train: Any, test: Any) -> list[Scores]:
        (pasts, levels), rows, codes = self._stages(), self.rows, self.rows.treatment
        halves = rows.take(train), rows.take(test)
        count = count_arms(*halves, levels)
        chances = [learners.probabilities(p[train], codes[train], count)(p[test]) for p in pasts]
        means = [rows.outcome]
        for past, level in zip(pasts[::-1], levels[::-1], strict=True):
            given = past[train], means[0][train], codes[train], [level]
            fit = learners.means(*given, outcome=rows.outcome[train] if len(means) > 1 else None)
            means.insert(0, fit(past)[0])
        corrections = []
        for k, level in enumerate(levels):
            top, bottom = 1.0, chances[0][level]
            for j, source in enumerate(levels[:k]):
                if source != level:  # Bayes' rule gives the ratio of block j's densities.
                    top = top * chances[j + 1][source] * chances[j][level]
                    bottom = bottom * chances[j + 1][level] * chances[j][source]
            weight = arm_weight(*halves, learners, level, top, bottom)
            corrections.append((weight, means[k + 1][test], means[k][test]))
        least = np.min([chance[level] for chance, level in zip(chances, levels, strict=True)], 0)
        return [Scores.of(means[0][test], corrections[::-1], chances, least)]
