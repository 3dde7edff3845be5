"""Lays out each route on the data, as the steps of the estimator."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy

from symid.data import Dataset, Design, contrast, outcome_values
from symid.data.states import format_stratum
from symid.errors import PositivityError
from symid.estimation.fitting import Job
from symid.estimation.plans import Part
from symid.estimation.routes import Route, Scored, Setting
from symid.estimation.scores import Arms, Course, Labels, Split, Step
from symid.names import format_set, quote

_LEAST_ARM = 5


class Task(NamedTuple):
    """A job on the rows `members`, and the means that its courses give, in order."""

    job: Job
    members: np.ndarray
    means: list[list[sympy.Expr]]


def tasks_of(routes: dict[sympy.Expr, Route], data: Dataset) -> list[Task]:
    """One task for the means that share their models, as the arms of an effect do."""
    groups: dict[tuple[Setting, tuple[int, ...]], dict[int, list[sympy.Expr]]] = {}
    named: dict[str, set[int]] = {}
    for mean, route in routes.items():
        if isinstance(route, Scored):
            codes = tuple(_code(data, route.setting.x, value) for value in route.values)
            named.setdefault(route.setting.x, set()).update(codes)
            group = groups.setdefault((route.setting, codes * (len(codes) > 1)), {})
            group.setdefault(codes[0], []).append(mean)
    return [
        _task(setting, data, named[setting.x], several, means)
        for (setting, several), means in groups.items()
    ]


def _code(data: Dataset, x: str, value: Any) -> int:
    if (column := data.column(x, "treatment")).is_continuous:
        contrast(column)  # Refuses it.
    return column.position(value)


def _members(data: Dataset, subgroup: Sequence[tuple[str, Any]]) -> np.ndarray:
    members = np.ones(len(data), bool)
    for node, value in subgroup:
        column = data.column(node, "condition")
        members &= column.codes == column.position(value)
    return members


def _require_rows(x: str, value: Any, size: int, among: Sequence, least: int = _LEAST_ARM) -> None:
    if size < least:
        often = f"{value!r} in only {size} rows" if size else f"never {value!r}"
        where = f" where {format_stratum(dict(among))}" * bool(among)
        raise PositivityError(
            f"{quote(x)} is {often}{where}, and an estimate needs at least {least} such rows",
            "ask about a larger group" if among else "merge rare values, or compare others",
        )


def _task(
    setting: Setting,
    data: Dataset,
    named: set[int],
    several: tuple[int, ...],
    means: dict[int, list[sympy.Expr]],
) -> Task:
    """The means of one treatment: each at a level, or one that needs `several` of its levels."""
    x, y, state, subgroup, part = setting
    levels, members, treatment = list(several or means), _members(data, subgroup), data.column(x)
    if part.strategy == "adjustment" and several and several[0] == several[1]:
        # Under the treatment that it had, an arm's mean is its plain average.
        members &= treatment.codes == several[0]
        levels, several, part = levels[:1], (), part._replace(covariates=frozenset())
    codes, counts = treatment.codes[members], data.counts()[members]
    is_door = part.strategy == "front door"
    for level in levels + np.unique(codes).tolist() * is_door:
        size, least = int(counts[codes == level].sum()), _LEAST_ARM if level in levels else 2
        _require_rows(x, treatment.states[level], size, subgroup, least)
    if not is_door:  # Only the front door tells apart the values that the query does not name.
        others = ~np.isin(codes, list(named))
        codes = np.where(others, codes[others].min(initial=len(treatment.states)), codes)
    kept, arms = np.unique(codes, return_inverse=True)
    labels = Labels(x, [treatment.states[code] for code in kept], y)
    splits = _splits(part, data.take(members), arms, labels)
    levels = np.searchsorted(kept, levels).tolist()
    courses: list[Course]
    if is_door:
        # Those in each arm get the mediators of the level, and the outcome of their own arm.
        courses = [
            [_walk(splits, [level, own], own) for own in range(len(kept))] for level in levels
        ]
    elif not several:
        courses = [[_walk(splits, [level])] for level in levels]
    else:
        if part.strategy == "adjustment":  # The covariates are those of the arm that people had.
            splits.insert(0, Split(Design.of([], len(arms)), arms))
        courses = [[_walk(splits, levels[::-1])]]
    outcome = outcome_values(data.column(y, "outcome"), state)[0][members]
    return Task(Job(courses, outcome), members, [*means.values()])


def _splits(part: Part, data: Dataset, arms: np.ndarray, labels: Labels) -> list[Split]:
    """The arms given the covariates, and then given each block of mediators too."""
    splits = [Split(Design.of(data.columns(part.covariates), len(data)), arms, labels)]
    x, y = quote(labels.treatment), quote(labels.outcome)
    for block in part.mediator_blocks:
        design, remedy = Design.of(data.columns(block), len(data)), f"total effect of {x} on {y}"
        if part.strategy == "front door":
            remedy = f"effect of {x} on {format_set(feature.name for feature in design.features)}"
        own = labels._replace(remedy=f"estimate the {remedy} instead")
        splits.append(Split(design.join(splits[-1].past), arms, own))
    return splits


def _walk(splits: Sequence[Split], levels: Sequence[int], start: int | None = None) -> list[Step]:
    """Pass from arm to arm of one treatment."""
    arms = [Arms(split, (level,)) for split, level in zip(splits, levels, strict=True)]
    return [Step(own, own, source) for own, source in zip(arms, [start, *levels], strict=False)]
