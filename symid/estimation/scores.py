"""The one estimator: nested regressions, each corrected by the inverse propensities so far.

A mean is written as E[... E[E[Y | past 3, arm 3] | past 2, arm 2] | past 1, arm 1], where each past
holds the one before it. The regressions are fitted on some rows from the last step back, and scored
on others. A step's weights carry the rows of its arm to the distribution that the earlier steps
give to its past. By Bayes' rule they need the arms' probabilities alone, and no density (Bang and
Robins 2005; Tchetgen Tchetgen and Shpitser 2012; Zhou 2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symid.data import Design
from symid.errors import PositivityError
from symid.estimation.learners import Learners


class Labels(NamedTuple):
    """How messages name a treatment, its values and the outcome.

    `remedy` is the advice on a gap, where it would be wrong to leave out the rows in it.
    `among` says which rows take part, if not all do.
    """

    treatment: str
    values: Sequence[object]
    outcome: str
    remedy: str = ""
    among: str = ""


@dataclass(frozen=True, eq=False)
class Split:
    """The rows' past, and their arms as codes from 0 up, or -1 for a row that takes no part.

    Without `labels`, the arms only tell whom a mean is about, and overlap is not in question.
    """

    past: Design
    arms: np.ndarray
    labels: Labels | None = None


class Arms(NamedTuple):
    """One arm of a split; or several, with each row's chance of each in `shares`."""

    split: Split
    levels: tuple[int, ...]
    shares: np.ndarray | None = None

    def shares_of(self, rows: Any) -> Any:
        """A row for each level, or 1 if there is one level."""
        return 1.0 if self.shares is None else self.shares[:, rows]

    def own(self, rows: Any) -> np.ndarray:
        """A mask with a row for each level, of the rows that have it."""
        return self.split.arms[rows] == np.array(self.levels)[:, None]


class Step(NamedTuple):
    """Of the rows that arrive, those in the arms `taken` go on.

    Attributes
    ----------
    taken : Arms
    fitted : Arms or None
        The same arms in the split over which the regression is fitted, which may hold more rows.
        None if the next step has the same past, so that there is nothing to average over.
    source : int or None
        The arm in which the rows arrive, if they do not arrive in all.
    """

    taken: Arms
    fitted: Arms | None
    source: int | None = None


Course = Sequence[Sequence[Step]]
"""A mean, as a sum of branches of equal length. Only the front door needs more than one."""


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
        The fitted probability of each arm that `all_arms` lists.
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


def steps_of(courses: Sequence[Course]) -> list[Step]:
    return [step for course in courses for branch in course for step in branch]


def all_arms(courses: Sequence[Course]) -> list[tuple[Split, int]]:
    """Each split at which a step is taken, with each of its levels."""
    splits = dict.fromkeys(step.taken.split for step in steps_of(courses))
    return [(split, level) for split in splits for level in range(split.arms.max() + 1)]


class Nuisances:
    """The models of some means, fitted on the rows `train`, to score the rows `test`.

    Examples
    --------
    >>> arms = [Arms(Split(Design.of([], 4), np.array([0, 0, 1, 1])), (1,))] * 2
    >>> course, every = [[Step(*arms)]], slice(None)
    >>> models = Nuisances([course], np.array([1.0, 3, 6, 8]), Learners(), every, every)
    >>> float(models.scores(course).one_step.mean())
    7.0
    """

    def __init__(
        self,
        courses: Sequence[Course],
        outcome: np.ndarray,
        learners: Learners,
        train: Any,
        test: Any,
    ) -> None:
        self.outcome, self.learners, self.train, self.test = outcome, learners, train, test
        self._chances: dict[Split, np.ndarray] = {}
        self._levels: dict[Split, list[int]] = {}
        for taken, fitted, _ in steps_of(courses):
            if not taken.own(train).any(1).all():
                raise PositivityError(
                    "a value of the treatment does not occur in the rows to fit on"
                )
            if (split := taken.split) not in self._chances:
                given = split.past[train], split.arms[train], split.arms.max() + 1
                self._chances[split] = learners.probabilities(*given)(split.past[test])
            if fitted:
                levels = self._levels.setdefault(fitted.split, [])
                levels += [level for level in fitted.levels if level not in levels]
        self._all = np.vstack(list(self._chances.values()))
        self._fits: dict[Any, tuple[np.ndarray | None, np.ndarray]] = {}

    def scores(self, course: Course) -> Scores:
        """The plug-in value, and a correction for each regression."""
        plug_in, branches = 0.0, []
        for branch in course:
            first, (start, fits) = branch[0], self._regressions(branch)
            arms = first.taken.split.arms[self.test]
            plug_in = plug_in + (start if first.source is None else start * (arms == first.source))
            branches.append([(*a, *b) for a, b in zip(self._weights(branch), fits, strict=True)])
        corrections = [self._merged(parts) for parts in zip(*branches, strict=True)]
        weights, targets, fitted = map(np.array, zip(*corrections[::-1], strict=True))
        targets[0] = self.outcome[self.test]
        return Scores(np.asarray(plug_in), weights, targets, fitted, self._all, self._least(course))

    def _regressions(self, branch: Sequence[Step]) -> tuple[np.ndarray, list[tuple]]:
        """The first step's fit under its arms, and each step's target and fit in the row's arm."""
        train, test, found = self.train, self.test, []
        regressions = [step.fitted for step in branch if step.fitted]
        known, target, key = self.outcome[train], self.outcome[test], ()
        for arms in reversed(regressions):
            split, levels = arms.split, self._levels[arms.split]
            if (split, key) not in self._fits:
                outcome = self.outcome[train] if key else None
                fit = self.learners.means(
                    split.past[train], known, split.arms[train], levels, outcome=outcome
                )
                is_first = arms is regressions[0]
                on_train = None if is_first else fit(split.past[train])
                self._fits[split, key] = on_train, fit(split.past[test])
            on_train, on_test = self._fits[split, key]
            chosen = [levels.index(level) for level in arms.levels]
            own = on_test[chosen] * (1.0 if arms.shares is None else arms.own(test))
            found.append((target, own.sum(0)))
            target = (on_test[chosen] * arms.shares_of(test)).sum(0)
            if on_train is not None:
                known = (on_train[chosen] * arms.shares_of(train)).sum(0)
            key = (key, split, arms.levels, id(arms.shares))  # type: ignore[assignment]
        return target, found[::-1]

    def _weights(self, branch: Sequence[Step]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each regression, the test rows' weights, and which rows to fit on have any."""
        top, bottom, found = np.ones(1), np.ones(1), []
        followers = np.ones(len(self.outcome), bool)
        for taken, fitted, source in branch:
            chances, own = self._chances[taken.split], taken.own(slice(None))
            chance = chances[list(taken.levels)]
            if source is not None:
                top = top * chances[source]
            if taken.shares is not None:
                share = (taken.shares * own).sum(0)
                top, chance = top * share[self.test], chance * own[:, self.test]
                followers = followers & (share > 0)
            bottom, holders = bottom * chance.sum(0), own.any(0) & followers
            if fitted:
                found.append((_ratio(top * holders[self.test], bottom), holders[self.train]))
        return found

    def _merged(self, parts: Sequence[tuple]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One correction for a step's regressions in all the branches."""
        weights, holders, targets, fits = map(np.array, zip(*parts, strict=True))
        total = weights.sum(0)
        shares = 1.0 if len(parts) == 1 else weights / np.where(total, total, 1)
        cap = self.learners.heaviest_weight(holders.shape[1], max(holders.any(0).sum(), 1))
        return np.minimum(total, cap), (shares * targets).sum(0), (shares * fits).sum(0)

    def _least(self, course: Course) -> np.ndarray:
        """Each row's least chance of the arms that it needs. Those taken in turn multiply."""
        least = np.ones(self._all.shape[1])
        for branch in course:
            so_far, arrives = np.ones_like(least), np.ones(len(least), bool)
            for taken, _, source in branch:
                chances, arms = self._chances[taken.split], taken.split.arms[self.test]
                if len(course) > 1:
                    least = np.minimum(least, chances.min(0))
                elif taken.split.labels:
                    shares = taken.shares_of(self.test)
                    odds = chances[list(taken.levels)] / np.maximum(shares, 1e-300)
                    chance = np.where(shares > 0, odds, 1.0).min(0)
                    so_far = chance * so_far if source is None else chance
                    least = np.where(arrives & (arms >= 0), np.minimum(least, so_far), least)
                    if taken.shares is not None:
                        arrives &= (shares * taken.own(self.test)).any(0)
        return least


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    if impossible := np.count_nonzero((top != 0) & (bottom <= 0)):
        raise PositivityError(
            f"the propensity learner gives probability 0 to the treatment of {impossible:,} rows, "
            "whose weights are then infinite: overlap fails, or the learner needs smoothing"
        )
    return np.divide(top, bottom, out=np.zeros(len(top)), where=top != 0)
