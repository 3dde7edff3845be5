"""The mean outcome when successive blocks of mediators see different values of the attribute.

With one block this is ordinary mediation. The score for several is that of Zhou (2022).
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from symid import adjustment
from symid.criteria.selection import Level, PathSelection
from symid.data import Design
from symid.estimation.learners import Learners
from symid.estimation.plans import Nodes, Planner
from symid.estimation.scores import Rows, Scores, arm_weight, count_arms, mediation_scores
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


def sequence_scores(
    rows: Rows,
    blocks: Sequence[Design],
    levels: Sequence[int],
    learners: Learners,
    test: np.ndarray,
) -> Scores:
    """The scores of the rows in the mask `test`, with all models fitted on the others."""
    train, codes = ~test, rows.treatment
    if len(blocks) == 1:
        rows = rows._replace(mediators=blocks[0])
        return mediation_scores(rows.take(train), rows.take(test), learners, levels[::-1])[0]
    halves = rows.take(train), rows.take(test)
    count = count_arms(*halves, levels)
    pasts = list(accumulate(blocks, Design.join, initial=rows.covariates))
    chances = [learners.probabilities(p[train], codes[train], count)(p[test]) for p in pasts]
    means = [rows.outcome]
    for past, level in zip(pasts[::-1], levels[::-1], strict=True):
        outcome = rows.outcome[train] if len(means) > 1 else None
        fit = learners.means(past[train], means[0][train], codes[train], [level], outcome=outcome)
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
    return Scores.of(means[0][test], corrections[::-1], chances, least)
