"""The regressions and classifiers behind an estimate: the user's, the defaults, or cell means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from symid.data import Design, Feature, Sampling
from symid.data.column import strata_of
from symid.errors import QueryError
from symid.estimation.intervals import is_indicator
from symid.extras import needs_extra

with needs_extra("estimation"):
    from sklearn.base import clone, is_classifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    from symid.estimation.learners.regression import effective_weights, regress

Predictor = Callable[[Design], np.ndarray]


def penalised_logistic(penalty: float, **options: Any) -> LogisticRegression:
    """Ridge logistic regression. scikit-learn 1.10 replaces ``C`` by its inverse, ``alpha``."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**{"alpha": penalty} if has_alpha else {"C": 1 / penalty}, **options)


def assign_folds(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A random fold for each row, with each stratum spread evenly over the folds."""
    order = np.random.default_rng(seed).permutation(len(strata))
    folds = np.empty(len(strata), int)
    folds[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(strata)) % count
    return folds


def cells_of(design: Design) -> np.ndarray:
    """Number the combinations of values that occur in the rows."""
    codes = (np.unique(values, return_inverse=True)[1] for values in design.values.T)
    return strata_of(codes, len(design))[1]


def _least_rate(chances: np.ndarray, has_arm: np.ndarray, weights: np.ndarray | None) -> float:
    """The least rate of an arm among the rows least likely to have it, with one more counted.

    Fitted log odds run on in the tails, far past any rate that the data show.
    """
    order = np.argsort(chances, kind="stable")
    weights = np.ones(len(order)) if weights is None else weights[order]
    return float((((has_arm[order] * weights).cumsum() + 1) / (weights.cumsum() + 1)).min())


@dataclass(frozen=True)
class Learners:
    """How to fit the outcome's mean and the treatment's probabilities.

    The treatment comes as `arms`: a code from 0 up for each row, or -1 to leave the row out. Each
    fit returns a function of a `Design`, whose result has a row for each arm and a column for each
    row of the design.

    Parameters
    ----------
    outcome, propensity : scikit-learn estimator, optional
        Cloned for each fit, and given ``design.matrix()``. A ``random_state`` that is None is set
        to `seed`. The default is `symid.estimation.learners.regression.regress`.
    seed : int
    sampling : Sampling
        That of the rows to fit on.

    Examples
    --------
    >>> from symid.data import Column
    >>> z, arms = np.arange(20.0), np.arange(20) % 2
    >>> design = Design.of([Column.of("Z", z)], 20)
    >>> Learners().means(design, 2 * z + arms, arms, [1, 0])(design[5:6]).round(2).tolist()
    [[11.0], [10.0]]
    """

    outcome: Any = None
    propensity: Any = None
    seed: int = 0
    sampling: Sampling = field(default_factory=Sampling, kw_only=True, compare=False)

    def __post_init__(self) -> None:
        for role, needed in (("outcome", "predict"), ("propensity", "predict_proba")):
            learner = getattr(self, role)
            if role == "outcome" and self._classifies_outcome:
                needed = "predict_proba"
            usable = all(hasattr(learner, name) for name in ("fit", "get_params", needed))
            if learner is not None and (isinstance(learner, type) or not usable):
                raise QueryError(
                    f"the {role} learner must be a scikit-learn estimator with {needed}(), "
                    f"not {learner!r}"
                )

    @property
    def _classifies_outcome(self) -> bool:
        learner = self.outcome
        is_estimator = hasattr(learner, "get_params") and not isinstance(learner, type)
        return is_estimator and is_classifier(learner)

    @property
    def are_default(self) -> bool:
        return self.outcome is None and self.propensity is None

    def sampled(self, sampling: Sampling) -> Self:
        """The learners for rows that were sampled in this way."""
        return replace(self, sampling=sampling) if sampling or self.sampling else self

    def on(self, rows: Any) -> Self:
        """The learners for some of the rows."""
        return self.sampled(self.sampling[rows])

    def describe(self) -> dict[str, str]:
        """Each role's learner, in a few words."""
        chosen = {"outcome": self.outcome, "propensity": self.propensity}
        return {
            role: "adaptive ridge regression" if own is None else " ".join(repr(own).split())
            for role, own in chosen.items()
        }

    def means(
        self,
        design: Design,
        y: np.ndarray,
        arms: np.ndarray,
        levels: Sequence[int],
        *,
        outcome: np.ndarray | None = None,
    ) -> Predictor:
        """Fit E[y | design, arm] for each of `levels`, which all occur among `arms`.

        The default fits all arms together, and the user's learner each arm apart. If `y` is itself
        a prediction, which no classifier can fit, `outcome` is what it predicts.
        """
        if not (kept := arms >= 0).all():
            return self.on(kept).means(design[kept], y[kept], arms[kept], levels, outcome=outcome)
        is_default = self.outcome is None or (outcome is not None and self._classifies_outcome)
        if not is_default or not design.features or not np.ptp(y):
            fits = [self._arm_mean(design, y, arms == k) for k in levels]
            return lambda new: np.array([fit(new) for fit in fits])
        arm = (Feature("arm", tuple(range(arms.max() + 1))),)

        def given(rows: Design, codes: np.ndarray) -> Design:
            return rows.join(Design(arm, codes[:, None].astype(float)))

        logistic = is_indicator(y if outcome is None else outcome)
        fit = regress(
            given(design, arms), y, logistic=logistic, by_arm=True, sampling=self.sampling
        )
        return lambda new: np.array([fit(given(new, np.full(len(new), k))) for k in levels])

    def _arm_mean(self, design: Design, y: np.ndarray, rows: np.ndarray) -> Predictor:
        design, y, sampling = design[rows], y[rows], self.sampling[rows]
        if not design.features or not np.ptp(y):
            return lambda new: np.full(len(new), np.average(y, weights=sampling.weights))
        if not self._classifies_outcome:
            model = self._fit(self.outcome, design, y, sampling)
            return lambda new: model.predict(new.matrix())
        if not is_indicator(y):
            raise QueryError("the outcome learner is a classifier, but the outcome is not 0/1")
        model = self._fit(self.outcome, design, y.astype(int), sampling)
        return lambda new: model.predict_proba(new.matrix())[:, 1]

    def probabilities(self, design: Design, arms: np.ndarray, count: int) -> Predictor:
        """Fit P(arm | design) for the arms 0 to `count` - 1. One that does not occur gets 0."""
        if not (kept := arms >= 0).all():
            return self.on(kept).probabilities(design[kept], arms[kept], count)
        shares = np.bincount(arms, self.sampling.relative(len(arms)), count) / len(arms)
        present = np.flatnonzero(shares)
        if not design.features or len(present) == 1:
            return lambda new: np.tile(shares[:, None], len(new))
        if self.propensity is not None:
            model = self._fit(self.propensity, design, arms, self.sampling)
            return lambda new: np.eye(count)[:, present] @ model.predict_proba(new.matrix()).T
        worth = self.sampling.worth(arms)
        fits = [
            regress(design, (arms == k) * 1.0, logistic=True, sampling=self.sampling, worth=worth)
            for k in present[int(len(present) == 2) :]
        ]

        def fitted(new: Design) -> np.ndarray:
            each = np.array([fit(new) for fit in fits])
            return np.vstack([1 - each, each]) if len(fits) == 1 else each / each.sum(0)

        pairs = zip(fitted(design), present, strict=True)
        weights = effective_weights(self.sampling, len(arms), worth)
        floors = np.array([[_least_rate(chances, arms == k, weights)] for chances, k in pairs])

        def predict(new: Design) -> np.ndarray:
            each = fitted(new)
            each = np.maximum(each, floors) + 1e-6 * each  # The last term keeps the rows' order.
            return np.eye(count)[:, present] @ (each / each.sum(0))

        return predict

    def heaviest_weight(self, size: int, weighted: int) -> float:
        """The cap on inverse weights, if `weighted` of the `size` rows fitted on have any.

        No sample supports a fitted weight above √weighted times the mean (Ionides 2008). The cap
        grows with the sample, so estimates stay consistent. The user's learner gets none.
        """
        return size / np.sqrt(weighted) if self.propensity is None else np.inf

    def _fit(self, learner: Any, design: Design, y: np.ndarray, sampling: Sampling) -> Any:
        copy = clone(learner)
        unset = [
            k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None
        ]
        copy.set_params(**dict.fromkeys(unset, self.seed))
        if sampling.weights is None:
            return copy.fit(design.matrix(), y)
        step, last = copy.steps[-1] if isinstance(copy, Pipeline) else ("", copy)
        if not has_fit_parameter(last, "sample_weight"):
            raise QueryError(
                f"survey weights need a learner that takes sample_weight, not {last!r}"
            )
        weights = {f"{step}__" * bool(step) + "sample_weight": sampling.relative(len(y))}
        return copy.fit(design.matrix(), y, **weights)


@dataclass(frozen=True, eq=False)
class CellMeans(Learners):
    """Averages in each cell, which need no cross-fitting: they predict the rows that they fit.

    Each of those rows stands for `counts` observations.
    """

    counts: np.ndarray = field(kw_only=True)

    def describe(self) -> dict[str, str]:
        return {"all": "cell frequencies"}

    def means(
        self,
        design: Design,
        y: np.ndarray,
        arms: np.ndarray,
        levels: Sequence[int],
        *,
        outcome: np.ndarray | None = None,
    ) -> Predictor:
        sizes, sums = (self.totals(design, arms, levels, values) for values in (1.0, y))
        return lambda _: sums / np.maximum(sizes, 1)

    def probabilities(self, design: Design, arms: np.ndarray, count: int) -> Predictor:
        sizes = self.totals(design, arms, range(count))
        return lambda _: sizes / np.maximum(sizes.sum(0), 1)

    def heaviest_weight(self, size: int, weighted: int) -> float:
        return np.inf

    def totals(
        self, design: Design, arms: np.ndarray, levels: Sequence[int], values: Any = 1.0
    ) -> np.ndarray:
        """For each level and row, the sum of `values` over that arm of the row's cell."""
        cells = cells_of(design)
        return np.array(
            [np.bincount(cells, self.counts * values * (arms == k))[cells] for k in levels]
        )
