"""Runs the score functions: on all rows by cells, over folds, or over bootstrap resamples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symid.data import Design
from symid.estimation.learners import CellMeans, Learners, assign_folds, cells_of
from symid.estimation.scores import (
    Rows,
    Scores,
    adjustment_scores,
    arm_scores,
    front_door_scores,
    mediation_scores,
)
from symid.extras import needs_extra

with needs_extra("estimation"):
    from joblib import Parallel, delayed
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from threadpoolctl import ThreadpoolController

_SCORES = {
    "adjustment": adjustment_scores,
    "one arm": arm_scores,
    "front door": front_door_scores,
    "mediation": mediation_scores,
}
_THREADS = ThreadpoolController()
_ROWS_PER_CELL = 20
_MOST_SPARSE = 0.02


class Need(NamedTuple):
    """Wherever in `design` the rows `visitors` lie, some rows must have the treatment `level`.

    `stage` is 0 for the covariates, and 1 if the design has the mediators too.
    """

    design: Design
    level: int
    visitors: np.ndarray
    stage: int


class Job(NamedTuple):
    """The name and the arguments of a score function."""

    strategy: str
    rows: Rows
    levels: Sequence[int]

    def scores(self, learners: Learners, train: Any, test: Any) -> list[Scores]:
        """Fit on the rows `train`, and score the rows `test`."""
        rows = self.rows.take(train), self.rows.take(test)
        return _SCORES[self.strategy](*rows, learners, self.levels)

    def folds(self, count: int, learners: Learners) -> np.ndarray:
        """Spread each arm over the folds, and within it each level of the covariate with most.

        A lone input is dealt out in order, which leaves nothing to the seed. A user's learner may
        fit so closely that it would learn a row's arm from that pattern.
        """
        design, strata = self.rows.covariates, self.rows.treatment
        if learners.are_default and len((inputs := self.rows.inputs).features) == 1:
            return assign_folds(strata * len(strata) + cells_of(inputs), count, 0)
        if widths := [len(feature.categories or feature.levels) for feature in design.features]:
            levels = np.unique(design.values[:, np.argmax(widths)], return_inverse=True)[1]
            strata = strata * len(strata) + levels * (max(widths) > 0)
        return assign_folds(strata, count, learners.seed)

    def needs(self) -> Iterator[Need]:
        """What positivity asks of the rows."""
        arms = self.rows.treatment
        if self.strategy == "one arm":
            yield Need(self.rows.covariates, self.levels[0], arms == self.levels[1], 0)
            return
        for level in self.levels:
            yield Need(self.rows.covariates, level, np.ones(len(arms), bool), 0)
        if self.strategy == "mediation":
            yield Need(self.rows.inputs, self.levels[0], arms == self.levels[1], 1)
        elif self.strategy == "front door":
            for level in range(arms.max() + 1):
                others = [other for other in self.levels if other != level]
                if others:
                    yield Need(self.rows.inputs, level, np.isin(arms, others), 1)

    def cell_sizes(self, counts: np.ndarray) -> np.ndarray | None:
        """The size of each row's cell, if the cells are well filled, so that means serve."""
        cells, arms = CellMeans(counts=counts), self.rows.treatment
        if (
            not all(f.categories or f.levels for f in self.rows.inputs.features)
            and counts.max() == 1
        ):
            return None
        for design, level, visitors, _ in self.needs():
            (sizes,) = cells.totals(design, arms, [level])
            sparse = np.average(sizes[visitors] < _ROWS_PER_CELL, weights=counts[visitors])
            if design.features and (not sizes[visitors].all() or sparse > _MOST_SPARSE):
                return None
        sizes = cells.totals(self.rows.inputs, arms, range(arms.max() + 1))
        return sizes[arms, np.arange(len(arms))]


def cross_fit(
    score: Callable[[np.ndarray, np.ndarray], list[Scores]], folds: np.ndarray, n_jobs: int | None
) -> list[Scores]:
    """Call ``score(train, test)`` with masks for each fold, and join the rows' scores."""
    tests = [folds == label for label in np.unique(folds)]
    fits = Parallel(n_jobs)(delayed(_on_one_thread)(score, ~test, test) for test in tests)
    return [Scores.of_folds(pieces, folds) for pieces in zip(*fits, strict=True)]


class Refits(NamedTuple):
    """One mean's cross-fitted scores, and those with each fold's regressions for every row.

    All have the cross-fitted weights.
    """

    held_out: Scores
    each: list[Scores]


def refit(job: Job, learners: Learners, folds: np.ndarray, n_jobs: int | None) -> list[Refits]:
    """Cross-fit a job, and keep what each fold's regressions say of the other folds too."""
    tests = [folds == label for label in np.unique(folds)]
    run = delayed(_on_one_thread)
    fits = Parallel(n_jobs)(run(job.scores, learners, ~test, slice(None)) for test in tests)
    found = []
    for pieces in zip(*fits, strict=True):
        own = Scores.of_folds([s.take(test) for s, test in zip(pieces, tests, strict=True)], folds)
        each = [own._replace(plug_in=s.plug_in, targets=s.targets, fits=s.fits) for s in pieces]
        found.append(Refits(own, each))
    return found


def bootstrap(
    job: Job, members: np.ndarray, learners: Learners, weighting: bool, count: int, n_jobs: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The plain plug-in or weighting estimates of the means, and their values in each resample.

    The job's rows are the `members` of a larger sample, which every job resamples alike.
    """
    unused = {"outcome": DummyRegressor()} if weighting else {"propensity": DummyClassifier()}
    learners = replace(learners, **unused)
    seeds = [None, *np.random.SeedSequence(learners.seed).spawn(count)]
    values = Parallel(n_jobs)(
        delayed(_on_one_thread)(_refit, job, members, learners, weighting, seed) for seed in seeds
    )
    return np.array(values[0]), np.array(values[1:]).T


def _refit(job: Job, members: np.ndarray, learners: Learners, weighting: bool, seed: Any) -> list:
    drawn = np.arange(len(members))
    if seed is not None:
        drawn = np.random.default_rng(seed).integers(len(members), size=len(members))
    drawn = (members.cumsum() - 1)[drawn[members[drawn]]]
    return [
        np.average(scores.targets[0], weights=scores.weight) if weighting else scores.plug_in.mean()
        for scores in job.scores(learners, drawn, drawn)
    ]


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that sums round alike whatever n_jobs is."""
    with _THREADS.limit(limits=1):
        return function(*arguments)
