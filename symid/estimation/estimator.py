"""Estimates each mean of a question on the same rows, so that their errors can be combined."""

import math
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import sympy

from symid.data import Dataset, Design, contrast, outcome_values
from symid.data.states import format_stratum
from symid.errors import PositivityError, QueryError
from symid.estimation import fitting
from symid.estimation.discrete import cell_mean
from symid.estimation.fitting import Job
from symid.estimation.intervals import Mean
from symid.estimation.learners import CellMeans, Learners
from symid.estimation.means import corrected, from_refits, one_step
from symid.estimation.positivity import Labels, find_gap
from symid.estimation.result import Overlap
from symid.estimation.routes import Counted, Route, Scored, Setting
from symid.estimation.scores import Rows, Scores
from symid.names import quote

_LEAST_ARM = 5


@dataclass
class Findings:
    """The estimated means, and what they rest on. Their errors weigh as `counts` says."""

    counts: np.ndarray
    routes: dict[sympy.Expr, Route]
    means: dict[sympy.Expr, Mean] = field(default_factory=dict)
    freedom: float = math.inf
    basis: str = "delta method"
    learners: dict[str, str] = field(default_factory=lambda: {"all": "cell frequencies"})
    scores: list[Scores] = field(default_factory=list)
    overlap: Overlap | None = None
    notes: list[str] = field(default_factory=list)


class _Task(NamedTuple):
    """A job on the rows `members`, and the means that its scores give, in order."""

    job: Job
    members: np.ndarray
    labels: Labels
    means: list[list[sympy.Expr]]


@dataclass(frozen=True)
class Estimator:
    """The options of `estimate` that say how to fit."""

    method: str
    learners: Learners
    folds: Any
    resamples: int
    n_jobs: int | None

    @property
    def _bootstraps(self) -> bool:
        """Whether the user gave the one model on which the method rests."""
        own = {"plug-in": self.learners.outcome, "weighting": self.learners.propensity}
        return own.get(self.method) is not None

    def run(self, routes: dict[sympy.Expr, Route], data: Dataset) -> Findings:
        """Estimate the means from data without gaps."""
        counted = {mean: route for mean, route in routes.items() if isinstance(route, Counted)}
        needs_cells = len(counted) == len(routes) or any(r.is_causal for r in counted.values())
        has_options = self.method == "weighting" or not self.learners.are_default
        if counted and has_options and (needs_cells or self._bootstraps):
            raise QueryError(
                "weighting and learners are not supported for this formula, which is neither "
                "adjustment, the front door nor mediation; it is estimated from cell frequencies"
            )
        counts, tasks = data.counts(), _tasks(routes, data)
        folds = self._checked_folds(counts)
        sizes = [self._cell_sizes(task, counts) for task in tasks]
        if any(size is None for size in sizes) and counts.max() > 1:
            require_overlap(routes, data)
            data, folds = data.repeated(), folds if isinstance(folds, int) else folds.repeat(counts)
            counts, tasks = data.counts(), _tasks(routes, data)
            sizes = [self._cell_sizes(task, counts) for task in tasks]
        found, overlaps = Findings(counts, dict(routes)), []
        for task, size in zip(tasks, sizes, strict=True):
            if size is None:
                scores, means = self._by_learners(task, folds, found)
            else:
                scores, means = _by_cells(task, size, found)
            found.scores += scores
            overlaps.append(Overlap.of(scores, counts[task.members]))
            for names, mean in zip(task.means, means, strict=True):
                found.means |= dict.fromkeys(names, mean)
        for name, route in counted.items():
            _by_formula(name, route, data, found)
        if self._bootstraps:
            found.counts, found.freedom = np.ones(self.resamples), math.inf
        found.overlap = Overlap.worst(overlaps) if overlaps else None
        return found

    def add(self, name: sympy.Expr, job: Job, labels: Labels, found: Findings) -> None:
        """Estimate one more mean by learners, on the same rows, which must each count once."""
        task = _Task(job, np.ones(len(found.counts), bool), labels, [[name]])
        scores, (found.means[name],) = self._by_learners(task, self.folds, found)
        found.overlap = Overlap.worst([*filter(None, [found.overlap]), Overlap.of(scores)])

    def _checked_folds(self, counts: np.ndarray) -> Any:
        size = int(counts.sum())
        if isinstance(self.folds, Integral) and 2 <= int(self.folds) <= max(size, 5):
            return int(self.folds)
        labels = np.asarray(self.folds)
        if labels.shape != counts.shape or labels.dtype.kind not in "iu" or not np.ptp(labels):
            raise QueryError(
                f"folds must be a number from 2 to {size:,}, or give each of the {len(counts):,} "
                "rows the number of its fold"
            )
        return labels

    def _cell_sizes(self, task: _Task, counts: np.ndarray) -> np.ndarray | None:
        if self._bootstraps or (task.job.rows.inputs.features and not self.learners.are_default):
            return None
        return task.job.cell_sizes(counts[task.members])

    def _by_learners(
        self, task: _Task, folds: Any, found: Findings
    ) -> tuple[list[Scores], list[Mean]]:
        job, learners, size = task.job, self.learners, int(task.members.sum())
        labels = job.folds(folds, learners) if isinstance(folds, int) else folds[task.members]
        if learners.are_default:
            refits = fitting.refit(job, learners, labels, self.n_jobs)
            scores = [own.held_out for own in refits]
        else:
            scores = fitting.cross_fit(partial(job.scores, learners), labels, self.n_jobs)
        if error := find_gap(job, np.ones(size, int), scores[0].chances, task.labels):
            raise error
        found.learners = learners.describe()
        if self._bootstraps:
            return scores, self._by_bootstrap(task, scores, found)
        found.basis = f"influence function, cross-fitted over {len(np.unique(labels))} folds"
        found.freedom = min(found.freedom, size - 2)
        if learners.are_default:
            means = [from_refits(own, self.method) for own in refits]
        else:
            as_fitted = learners.propensity is not None and self.method == "one-step"
            means = [corrected(own, self.method, as_fitted=as_fitted) for own in scores]
        return scores, [_among(mean, task.members) for mean in means]

    def _by_bootstrap(self, task: _Task, scores: list[Scores], found: Findings) -> list[Mean]:
        """Means whose errors are those of the resamples, in place of the rows."""
        weighting, count = self.method == "weighting", self.resamples
        model = "propensity" if weighting else "outcome"
        found.basis = f"{count} bootstrap refits; needs a right and smooth {model} model"
        values, draws = fitting.bootstrap(
            task.job, task.members, self.learners, weighting, count, self.n_jobs
        )
        errors = (draws - draws.mean(1, keepdims=True)) / np.sqrt(count - 1)
        return [
            one_step(own, np.ones(len(own.weight)))._replace(value=float(value), errors=error)
            for own, value, error in zip(scores, values, errors, strict=True)
        ]


def require_overlap(routes: dict[sympy.Expr, Route], data: Dataset) -> None:
    """Refuse the gaps that show without any fit: in one column, or in a stratum."""
    for task in _tasks(routes, data):
        if error := find_gap(task.job, data.counts()[task.members], None, task.labels):
            raise error


def _by_cells(task: _Task, sizes: np.ndarray, found: Findings) -> tuple[list[Scores], list[Mean]]:
    """With cell means all three methods agree, and nothing depends on the seed."""
    counts, every = found.counts[task.members], slice(None)
    scores = task.job.scores(CellMeans(counts=counts), every, every)
    means = [one_step(own, counts) for own in scores]
    if not means[0].event:
        # Each cell's mean has used up one row's worth of a measured outcome's spread.
        found.freedom = min(found.freedom, float(counts @ (1 - 1 / sizes)))
        factors = np.sqrt(sizes / np.maximum(sizes - 1, 1))
        means = [mean._replace(errors=mean.errors * factors) for mean in means]
    return scores, [_among(mean, task.members) for mean in means]


def _by_formula(name: sympy.Expr, route: Counted, data: Dataset, found: Findings) -> None:
    """Take the first formula for which the data have every stratum."""
    errors: list[PositivityError] = []
    for index, result in enumerate(route.results):
        try:
            found.means[name], freedom = cell_mean(result, data, route.outcomes)
        except PositivityError as error:
            errors.append(error)
            continue
        found.routes[name] = route._replace(results=route.results[index:])
        found.freedom = min(found.freedom, freedom)
        if errors:
            found.notes.append(
                "this formula leans on independencies of the graph, since one that does without "
                "them needs strata that the data lack"
            )
        return
    remedy = "merge rare values, or ask for the effect among the rows outside that stratum"
    raise PositivityError(errors[-1].problem, remedy)


def _among(mean: Mean, members: np.ndarray) -> Mean:
    """The mean of a subgroup, to whose error the other rows add nothing."""
    errors = np.zeros(len(members))
    errors[members] = mean.errors
    return mean._replace(errors=errors)


def _tasks(routes: dict[sympy.Expr, Route], data: Dataset) -> list[_Task]:
    """One task for the means that share their models, as the arms of an effect do."""
    groups: dict[tuple[Setting, tuple[int, ...]], dict[int, list[sympy.Expr]]] = {}
    named: dict[str, set[int]] = {}
    for mean, route in routes.items():
        if isinstance(route, Scored):
            column = data.column(route.setting.x, "treatment")
            if column.is_continuous:
                contrast(column)  # Refuses it.
            codes = tuple(map(column.position, route.values))
            named.setdefault(route.setting.x, set()).update(codes)
            group = groups.setdefault((route.setting, codes * (len(codes) > 1)), {})
            group.setdefault(codes[0], []).append(mean)
    return [
        _task(setting, data, named[setting.x], pair, means)
        for (setting, pair), means in groups.items()
    ]


def _task(
    setting: Setting,
    data: Dataset,
    named: set[int],
    pair: tuple[int, ...],
    means: dict[int, list[sympy.Expr]],
) -> _Task:
    x, y, state, subgroup, part = setting
    levels, strategy, covariates = list(pair or means), part.strategy, part.covariates
    members, treatment = np.ones(len(data), bool), data.column(x)
    if pair and strategy == "adjustment":
        if pair[0] != pair[1]:
            strategy = "one arm"
        else:  # Under the treatment that it had, an arm's mean is its plain average.
            levels, covariates, members = levels[:1], frozenset(), treatment.codes == pair[0]
    for node, value in subgroup:
        column = data.column(node, "condition")
        members &= column.codes == column.position(value)
    codes, counts = treatment.codes[members], data.counts()[members]
    where = f" where {format_stratum(dict(subgroup))}" * bool(subgroup)
    is_door = part.strategy == "front door"
    for level in levels + np.unique(codes).tolist() * is_door:
        least = _LEAST_ARM if level in levels else 2
        if (size := int(counts[codes == level].sum())) < least:
            value = treatment.states[level]
            often = f"{value!r} in only {size} rows" if size else f"never {value!r}"
            raise PositivityError(
                f"{quote(x)} is {often}{where}, and an estimate needs at least {least} such rows",
                "ask about a larger group" if subgroup else "merge rare values, or compare others",
            )
    if not is_door:  # Only the front door tells apart the values that the query does not name.
        others = ~np.isin(codes, list(named))
        codes = np.where(others, codes[others].min(initial=len(treatment.states)), codes)
    kept, arms = np.unique(codes, return_inverse=True)
    outcome, own = outcome_values(data.column(y, "outcome"), state)[0][members], data.take(members)
    designs = (Design.of(own.columns(nodes), len(own)) for nodes in (covariates, part.mediators))
    job = Job(strategy, Rows(arms, outcome, *designs), np.searchsorted(kept, levels).tolist())
    return _Task(
        job, members, Labels(x, [treatment.states[code] for code in kept], y), [*means.values()]
    )
