"""Estimates an audit's effects without a parametric model: from cells, or with learners."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symid.criteria.selection import PathSelection
from symid.data import Design
from symid.data.frames import make_frame, state_column
from symid.errors import DataError, NotIdentifiable, PositivityError, QueryError
from symid.estimation import fitting
from symid.estimation.data import MOST_STATES
from symid.estimation.influence import influence_function
from symid.estimation.influence.target import variables_of
from symid.estimation.influence.values import influence_at, value_of
from symid.estimation.learners import Learners, assign_folds
from symid.estimation.plans import Part, Planner
from symid.estimation.result import Overlap
from symid.estimation.scores import Rows, Scores
from symid.fairness.audits.sequence import Chain, find_chain, sequence_scores
from symid.fairness.audits.setting import Setting
from symid.formula import treatment_symbols
from symid.formula.frames import FrameSource
from symid.identification import Identification, path_specific
from symid.models.linear.estimates import Linearised
from symid.names import format_set, sort_names

LINEAR_REMEDY = 'assume a linear model, with method="linear"'
_FEW_CELLS = 32
_ROWS_PER_CELL = 30
_MOST_ROWS = 2_000_000
_FOLDS = 5


class Effects(NamedTuple):
    """The mean with everyone in the reference group, and the unfair and the total effect."""

    baseline: Linearised
    unfair: Linearised
    total: Linearised
    method: str
    basis: str
    overlap: Overlap | None = None


def without_model(setting: Setting, method: str, learners: Learners, n_jobs: int | None) -> Effects:
    """Estimate by `method`; for "auto", by cells if they are few or well filled."""
    results = _adjusted_alike(setting.unfair, _identify(setting.unfair))
    nodes = {node for result in results for node in variables_of(result.formula)}
    nodes = (nodes | {setting.attribute}) - {setting.outcome}
    continuous = [node for node in nodes if setting.data.is_continuous(node)]
    if method == "cells" and continuous:
        raise DataError(
            f"{format_set(continuous)} is continuous (over {MOST_STATES} values), so there are no "
            'cells to count; use method="learners"'
        )
    if method == "cells" or (method == "auto" and not continuous and _filled(setting, nodes)):
        return _by_cells(setting, results, nodes)
    if plan := _plan(setting):
        return _by_learners(setting, *plan, learners, n_jobs)
    if method == "auto" and not continuous:
        return _by_cells(setting, results, nodes)
    remedy = f"cut {format_set(continuous)} into bands" if continuous else 'use method="cells"'
    raise QueryError(
        "the parts are identifiable, but learners are not supported for them, since no covariates "
        f"were found that adjust for the attribute; {remedy}, or {LINEAR_REMEDY}"
    )


def _identify(unfair: PathSelection) -> list[Identification]:
    """The mean outcome with the attribute active along no path, the unfair ones, and all."""
    none, mixed, every = (
        path_specific(unfair.graph, unfair.treatment, unfair.outcome, paths).mean
        for paths in (unfair & ~unfair, unfair, unfair | ~unfair)
    )
    if not every.identifiable:
        raise NotIdentifiable(
            f"the effect of {unfair.treatment!r} on {unfair.outcome!r} is not identifiable. "
            f"{every.reason} Measure the hidden causes or, if there is an instrument, "
            f"{LINEAR_REMEDY}."
        )
    if not mixed.identifiable:
        remedy = (
            f"Count the paths that start with the edge to {mixed.witness!r} as all fair or all "
            f"unfair, or {LINEAR_REMEDY}."
            if mixed.witness
            else "Count the edges into it as all fair or all unfair, or measure what is hidden."
        )
        raise NotIdentifiable(f"the unfair part is not identifiable. {mixed.reason} {remedy}")
    return [none, mixed, every]


def _adjusted_alike(unfair: PathSelection, results: list[Identification]) -> list[Identification]:
    """Adjust all the means for the covariates that any of them needs, where that is identifiable.

    Otherwise the groups' imbalance in a covariate would enter their differences, as an effect.
    """
    graph, x = unfair.graph, unfair.treatment
    used = [set(variables_of(result.formula)) - graph.descendants([x]) - {x} for result in results]
    if not (uneven := set.union(*used) - set.intersection(*used) - graph.parents([x])):
        return results
    edges = [(node, x) for node in sort_names(uneven)]
    try:
        return _identify(replace(unfair, graph=graph.replace(directed=[*graph.directed, *edges])))
    except NotIdentifiable:
        return results


def _filled(setting: Setting, nodes: set[str]) -> bool:
    codes = np.column_stack([setting.data.states(node)[1] for node in nodes])
    cells = np.unique(codes, axis=0)
    return len(cells) <= max(_FEW_CELLS, setting.counts.sum() / _ROWS_PER_CELL)


def _by_cells(setting: Setting, results: list[Identification], nodes: set[str]) -> Effects:
    table = {node: state_column(*setting.data.states(node)) for node in sort_names(nodes)}
    weights = max(setting.graph.nodes, key=len) + "'"
    table |= {setting.outcome: setting.values, weights: setting.counts}
    source = FrameSource(make_frame(table, None), weights, None, {})
    groups = [setting.groups[level] for level in setting.levels]
    at: Any = dict(zip(treatment_symbols(setting.graph), groups, strict=True))
    means = []
    for result in results:
        expr = influence_function(result, at=at).closed()
        codes = {name: source._column(name)[1] for name in sort_names(variables_of(expr))}
        try:
            value = float(value_of(expr, source, False))
            influence = influence_at(expr, source, codes, source.rows, False)
        except PositivityError as error:
            raise PositivityError(
                f'{error}. Merge rare values, or extrapolate with method="learners" or '
                'method="linear"'
            ) from None
        means.append(Linearised(value, np.array(influence, float)))
    none, mixed, every = means
    basis = "cell frequencies, with errors from the influence function"
    return Effects(none, mixed - none, every - none, "cells", basis)


def _plan(setting: Setting) -> tuple[Part, Chain | None] | None:
    """The scores of the total effect and, if there are paths of both kinds, of the mixed world."""
    unread = frozenset(setting.graph.observed).difference(setting.data.columns)
    planner = Planner(setting.graph, setting.attribute, setting.outcome, unread, None, None)
    if not setting.unfair or not ~setting.unfair:
        part = planner.total()
        return (part, None) if part else None
    chain = find_chain(planner, setting.unfair)
    return (Part("adjustment", chain.covariates), chain) if chain else None


def _by_learners(
    setting: Setting, part: Part, chain: Chain | None, learners: Learners, n_jobs: int | None
) -> Effects:
    data, counts = setting.data, setting.counts
    if counts.sum() > max(_MOST_ROWS, data.size):
        raise DataError(
            f"learners need a row for each person, and the counts add up to over {_MOST_ROWS:,}; "
            'use method="cells" or method="linear"'
        )
    people = np.repeat(np.arange(data.size), counts.astype(int))
    codes, levels = setting.codes, setting.levels
    if part.strategy != "front door":
        # Only the front door tells apart the groups that are not compared.
        codes, levels = np.select([codes == levels[0], codes == levels[1]], [1, 0], 2), (1, 0)
    rows = Rows(codes, setting.values, data.design(part.covariates), data.design(part.mediators))
    total = fitting.Job(part.strategy, rows.take(people), levels)
    blocks = [data.design(block)[people] for block in chain.blocks] if chain else []
    folds = assign_folds(codes[people], _FOLDS, learners.seed)
    scores = fitting.cross_fit(partial(_fold, total, chain, blocks, learners), folds, n_jobs)
    every, none, *mixed = (setting.mean(np.bincount(people, s.one_step) / counts) for s in scores)
    described = learners.describe()
    strategy = "mediation" if chain else part.strategy
    used = part.covariates.union(part.mediators, *(chain.blocks if chain else ()))
    basis = (
        f"one-step, by {strategy} with {format_set(used)}, "
        f"cross-fitted over {_FOLDS} folds; {'; '.join(dict.fromkeys(described.values()))}"
    )
    unfair = mixed[0] if mixed else every if setting.unfair else none
    return Effects(none, unfair - none, every - none, "learners", basis, Overlap.of(scores))


def _fold(
    total: fitting.Job,
    chain: Chain | None,
    blocks: list[Design],
    learners: Learners,
    train: np.ndarray,
    test: np.ndarray,
) -> list[Scores]:
    scores = total.scores(learners, train, test)
    if chain:
        scores.append(sequence_scores(total.rows, blocks, chain.levels, learners, test))
    return scores
