"""Influence scores: nuisances are fitted on some rows, and the scores taken on others.

Each function estimates mean outcomes under intervention, as a plug-in value and a few corrections.
A correction is an inverse weight times the residual of one regression.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symid.data import Design
from symid.errors import PositivityError
from symid.estimation.learners import Learners


class Rows(NamedTuple):
    """The treatment as codes 0, 1, ..., the outcome as numbers, and two designs."""

    treatment: np.ndarray
    outcome: np.ndarray
    covariates: Design
    mediators: Design

    def take(self, rows: Any) -> "Rows":
        """The rows at these positions, or where a mask is true."""
        designs = self.covariates[rows], self.mediators[rows]
        return Rows(self.treatment[rows], self.outcome[rows], *designs)

    @property
    def inputs(self) -> Design:
        """The mediators and the covariates together."""
        return self.mediators.join(self.covariates)


class Scores(NamedTuple):
    """Each row's part in the estimates of one mean. The rows are the last axis of each array.

    Attributes
    ----------
    plug_in : array
        Its mean is the plug-in estimate.
    weights, targets, fits : array
        For each regression, the outcome's first: the inverse weights, whose expectation is 1;
        what is regressed; and its fitted value.
    chances : array
        Each arm's fitted probability given the covariates; then, if any, given the mediators too.
    propensity : array
        The least of those that positivity needs.
    """

    plug_in: np.ndarray
    weights: np.ndarray
    targets: np.ndarray
    fits: np.ndarray
    chances: np.ndarray
    propensity: np.ndarray

    @classmethod
    def of(
        cls,
        plug_in: np.ndarray,
        corrections: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
        chances: Sequence[np.ndarray],
        propensity: np.ndarray,
    ) -> "Scores":
        """Gather corrections, each given as its weights, targets and fits."""
        weights, targets, fits = map(np.array, zip(*corrections, strict=True))
        return cls(plug_in, weights, targets, fits, np.array(chances), propensity)

    @classmethod
    def of_folds(cls, pieces: Sequence["Scores"], folds: np.ndarray) -> "Scores":
        """Put the scores of the folds, given in order of their labels, back in the rows' order."""
        order = np.argsort(np.argsort(folds, kind="stable"))
        return cls(*(np.concatenate(own, axis=-1)[..., order] for own in zip(*pieces, strict=True)))

    def take(self, rows: Any) -> "Scores":
        """The scores of the rows at these positions, or where a mask is true."""
        return Scores(*(array[..., rows] for array in self))

    @property
    def one_step(self) -> np.ndarray:
        """The uncentred influence score, whose mean is the one-step estimate."""
        return self.plug_in + (self.weights * (self.targets - self.fits)).sum(0)

    @property
    def weight(self) -> np.ndarray:
        """The outcome's inverse weight."""
        return self.weights[0]


def adjustment_scores(
    train: Rows, test: Rows, learners: Learners, levels: Sequence[int] = (1, 0)
) -> list[Scores]:
    """The augmented-weighting scores of E[Y | do(level)], for each level.

    Examples
    --------
    >>> none = Design.of([], 4)
    >>> rows = Rows(np.array([0, 0, 1, 1]), np.array([1.0, 3, 6, 8]), none, none)
    >>> active, reference = adjustment_scores(rows, rows, Learners())
    >>> float((active.one_step - reference.one_step).mean())
    5.0
    """
    count = count_arms(train, test, levels)
    chances = learners.probabilities(train.covariates, train.treatment, count)(test.covariates)
    fit = learners.means(train.covariates, train.outcome, train.treatment, levels)
    scores = []
    for level, mean in zip(levels, fit(test.covariates), strict=True):
        weight = arm_weight(train, test, learners, level, 1.0, chances[level])
        scores.append(Scores.of(mean, [(weight, test.outcome, mean)], [chances], chances[level]))
    return scores


def front_door_scores(
    train: Rows, test: Rows, learners: Learners, levels: Sequence[int] = (1, 0)
) -> list[Scores]:
    """The scores of E[Y | do(level)] by the front door, given any covariates.

    Bayes' rule turns the ratio of the mediators' densities into one of treatment probabilities
    (Fulcher, Shpitser, Marealle and Tchetgen Tchetgen 2020).
    """
    arms = range(max(train.treatment.max(), test.treatment.max(), *levels) + 1)
    before, after = _chances(train, test, learners, count_arms(train, test, arms))
    fit = learners.means(train.inputs, train.outcome, train.treatment, arms)
    means, size = fit(test.inputs), len(train.outcome)
    nested_fits = (
        learners.means(train.covariates, y, train.treatment, levels, outcome=train.outcome)
        for y in fit(train.inputs)
    )
    nested_means = [nested(test.covariates) for nested in nested_fits]
    own, least = (test.treatment, np.arange(len(test.outcome))), np.minimum(before, after).min(0)
    scores = []
    for level, nested in zip(levels, np.stack(nested_means, 1), strict=True):
        weight = _ratio(after[level] * before[own], after[own] * before[level])
        corrections = [
            (np.minimum(weight, learners.heaviest_weight(size, size)), test.outcome, means[own]),
            (
                arm_weight(train, test, learners, level, 1.0, before[level]),
                (means * before).sum(0),
                (nested * before).sum(0),
            ),
        ]
        scores.append(Scores.of(nested[own], corrections, [before, after], least))
    return scores


def mediation_scores(
    train: Rows, test: Rows, learners: Learners, levels: Sequence[int] = (1, 0)
) -> list[Scores]:
    """The multiply robust score of E[Y(a, M(b))], where `levels` is (a, b).

    After Tchetgen Tchetgen and Shpitser (2012), with Bayes' rule in place of densities.
    """
    late, early = levels
    before, after = _chances(train, test, learners, count_arms(train, test, levels))
    fit = learners.means(train.inputs, train.outcome, train.treatment, [late])
    (mean,), (fitted,) = fit(test.inputs), fit(train.inputs)
    fit = learners.means(train.covariates, fitted, train.treatment, [early], outcome=train.outcome)
    (nested,) = fit(test.covariates)
    weight = arm_weight(train, test, learners, late, after[early], after[late] * before[early])
    corrections = [
        (weight, test.outcome, mean),
        (arm_weight(train, test, learners, early, 1.0, before[early]), mean, nested),
    ]
    return [Scores.of(nested, corrections, [before, after], np.minimum(after[late], before[early]))]


def arm_scores(
    train: Rows, test: Rows, learners: Learners, levels: Sequence[int] = (0, 1)
) -> list[Scores]:
    """The score of E[Y(a) | treatment = b], where `levels` is (a, b), for rows without mediators.

    The covariates are distributed as in the arm b, which is just what mediation asks of mediators.
    """
    swapped = (r._replace(covariates=r.mediators, mediators=r.covariates) for r in (train, test))
    (own,) = mediation_scores(next(swapped), next(swapped), learners, levels)
    return [own._replace(chances=own.chances[1:], propensity=own.chances[1, levels[0]])]


def _chances(
    train: Rows, test: Rows, learners: Learners, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The treatment's probabilities given the covariates, and given the mediators too."""
    return (
        learners.probabilities(train.covariates, train.treatment, count)(test.covariates),
        learners.probabilities(train.inputs, train.treatment, count)(test.inputs),
    )


def count_arms(train: Rows, test: Rows, levels: Sequence[int]) -> int:
    """How many arms there are. Each of `levels` must occur in the rows to fit on."""
    sizes = np.bincount(train.treatment, minlength=max(*levels, test.treatment.max()) + 1)
    if not sizes[list(levels)].all():
        raise PositivityError("a value of the treatment does not occur in the rows to fit on")
    return len(sizes)


def arm_weight(
    train: Rows, test: Rows, learners: Learners, level: int, top: Any, bottom: np.ndarray
) -> np.ndarray:
    """The weight `top` / `bottom` for the test rows of one arm, and 0 for the others."""
    cap = learners.heaviest_weight(len(train.outcome), int((train.treatment == level).sum()))
    return np.minimum(_ratio((test.treatment == level) * top, bottom), cap)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    if impossible := np.count_nonzero((top != 0) & (bottom <= 0)):
        raise PositivityError(
            f"the propensity learner gives probability 0 to the treatment of {impossible:,} rows, "
            "whose weights are then infinite: overlap fails, or the learner needs smoothing"
        )
    return np.divide(top, bottom, out=np.zeros(len(top)), where=top != 0)
