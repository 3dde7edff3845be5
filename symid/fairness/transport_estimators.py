"""Wraps a scikit-learn estimator so that its scores have one distribution in every group."""

from numbers import Real
from typing import Any, Self

import numpy as np

from symid.data.states import sort_states
from symid.errors import DataError, QueryError, unknown_name
from symid.extras import needs_extra
from symid.fairness.transport import FairScoreTransformer, record_columns

with needs_extra("fairness"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.frozen import FrozenEstimator
    from sklearn.utils import _safe_indexing, check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted

    from symid.fairness import transport_input as read

_SHARED = ("distance", "repair", "group_weights", "ties", "random_state")


class _FairScores(BaseEstimator):
    def __init__(
        self,
        estimator: Any,
        sensitive: Any = None,
        *,
        distance: str = "w2",
        repair: float = 1.0,
        group_weights: Any = None,
        ties: str = "random",
        holdout: float = 0.3,
        drop_sensitive: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive = sensitive
        self.distance = distance
        self.repair = repair
        self.group_weights = group_weights
        self.ties = ties
        self.holdout = holdout
        self.drop_sensitive = drop_sensitive
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train the estimator on most rows, and learn the transport from its scores on the rest."""
        transport = FairScoreTransformer(**{name: getattr(self, name) for name in _SHARED})
        transport._check_options()
        members = read.row_groups(X, self.sensitive, groups)
        weights = read.row_weights(sample_weight, len(members))
        self._inputs = self._choose_inputs(X)
        record_columns(self, X)
        inputs, held = self._select(X), np.arange(len(members))
        estimator = clone(self.estimator)
        if not isinstance(estimator, FrozenEstimator):
            if y is None:
                raise DataError("y is needed to train the estimator; wrap one in FrozenEstimator")
            read.vector(y, "y", len(members))
            trained, held = self._split(members)
            self._seed(estimator)
            options = {} if sample_weight is None else {"sample_weight": weights[trained]}
            estimator.fit(_safe_indexing(inputs, trained), _safe_indexing(y, trained), **options)
        self.estimator_ = estimator
        scores = self._raw_scores(_safe_indexing(inputs, held))
        self.transport_ = transport.fit(
            scores, groups=_objects(members)[held], sample_weight=weights[held]
        )
        return self

    def fair_scores(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """The estimator's scores, repaired. `ids` is as in `FairScoreTransformer.transform`."""
        check_is_fitted(self, "transport_")
        members = _objects(read.row_groups(X, self.sensitive, groups))
        scores = self._raw_scores(self._select(X))
        self.transport_.set_params(repair=self.repair, ties=self.ties)
        return np.ravel(self.transport_.transform(scores, groups=members, ids=ids))

    def _raw_scores(self, inputs: Any) -> np.ndarray:
        return read.vector(self.estimator_.predict(inputs), "the estimator's prediction")

    def _choose_inputs(self, X: Any) -> list[Any]:
        frozen = isinstance(self.estimator, FrozenEstimator)
        if frozen and hasattr(self.estimator, "feature_names_in_"):
            return list(self.estimator.feature_names_in_)
        keys = read.column_keys(X)
        reads_all = frozen and getattr(self.estimator, "n_features_in_", None) == len(keys)
        dropped = read.listed(self.sensitive) if self.drop_sensitive and not reads_all else []
        return [key for key in keys if key not in dropped]

    def _select(self, X: Any) -> Any:
        keys, frame = read.column_keys(X), read.as_frame(X)
        if frame is None and len(keys) != self.n_features_in_:
            raise DataError(f"X has {len(keys)} columns, and had {self.n_features_in_} when fitted")
        for key in self._inputs:
            if key not in keys:
                raise DataError("in X, " + unknown_name(key, map(str, keys), "column"))
        if keys == self._inputs:
            return X
        if frame is not None:
            return frame[:, [keys.index(key) for key in self._inputs]].to_native()
        return _safe_indexing(
            np.asarray(X, object) if isinstance(X, list) else X, self._inputs, axis=1
        )

    def _seed(self, estimator: Any) -> None:
        """Seed the parts of the estimator that have no seed of their own."""
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, self.random_state))

    def _split(self, members: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train on, and those held out: the same share of each group."""
        if not isinstance(self.holdout, Real) or not 0 <= float(self.holdout) < 1:
            raise QueryError(f"holdout must be at least 0 and below 1, not {self.holdout!r}")
        held = np.zeros(len(members), bool)
        if not self.holdout:
            return np.flatnonzero(~held), np.flatnonzero(~held)
        rng, rows = check_random_state(self.random_state), read.rows_by_group(members)
        for group in sort_states(rows):
            if (size := len(rows[group])) < 2:
                raise DataError(f"the group {group!r} has one row, so none can be held out")
            count = min(max(round(float(self.holdout) * size), 1), size - 1)
            held[rng.permutation(rows[group])[:count]] = True
        return np.flatnonzero(~held), np.flatnonzero(held)


class FairScoreRegressor(RegressorMixin, _FairScores):
    """A regressor whose predictions have the same distribution in every group.

    Parameters
    ----------
    estimator : scikit-learn estimator
        It is cloned and trained, unless it is a ``FrozenEstimator``.
    holdout : float
        The share of each group's rows that is kept from training, to learn the transport from.
        With 0, all rows serve both ends, which is safe only if the estimator cannot overfit.
    drop_sensitive : bool
        Keep the sensitive columns from the estimator. A frozen one gets the columns it knows.
    sensitive, distance, repair, group_weights, ties, random_state
        As for `FairScoreTransformer`.

    Attributes
    ----------
    estimator_ : scikit-learn estimator
    transport_ : FairScoreTransformer

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = np.array([[0, 1], [0, 2], [1, 5], [1, 8]]), [1, 2, 5, 8]
    >>> FairScoreRegressor(LinearRegression(), sensitive=0, holdout=0).fit(X, y).predict(X).round(6)
    array([3., 5., 3., 5.])
    """

    def predict(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """The repaired predictions."""
        return self.fair_scores(X, groups=groups, ids=ids)


def _has_probabilities(wrapper: Any) -> bool:
    return hasattr(wrapper.estimator, "predict_proba")


class FairScoreClassifier(ClassifierMixin, _FairScores):
    """A classifier of two classes whose scores have the same distribution in every group.

    The score is the probability of the second class, or else the decision function. Parameters
    and attributes are those of `FairScoreRegressor`, with ``classes_``.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = np.array([[0, -9], [0, -1], [1, 1], [1, 9]]), [0, 0, 1, 1]
    >>> FairScoreClassifier(LogisticRegression(), sensitive=0, holdout=0).fit(X, y).predict(X)
    array([0, 1, 0, 1])
    """

    @property
    def classes_(self) -> np.ndarray:
        """The two classes."""
        return self.estimator_.classes_

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """The repaired probabilities, which are no longer calibrated within groups."""
        scores = self.fair_scores(X, groups=groups, ids=ids)
        return np.column_stack([1 - scores, scores])

    @available_if(lambda wrapper: not _has_probabilities(wrapper))
    def decision_function(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """The repaired decision function of an estimator that has no probabilities."""
        return self.fair_scores(X, groups=groups, ids=ids)

    def predict(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """The class that the repaired score favours."""
        scores = self.fair_scores(X, groups=groups, ids=ids)
        return self.classes_[(scores > (0.5 if _has_probabilities(self) else 0)).astype(int)]

    def _raw_scores(self, inputs: Any) -> np.ndarray:
        if (count := len(getattr(self.estimator_, "classes_", ()))) != 2:
            raise DataError(f"one score ranks two classes, and the estimator has {count}")
        if _has_probabilities(self):
            return self.estimator_.predict_proba(inputs)[:, 1]
        if not hasattr(self.estimator_, "decision_function"):
            raise QueryError("the estimator has neither predict_proba nor decision_function")
        return self.estimator_.decision_function(inputs)


def _objects(groups: list[Any]) -> np.ndarray:
    return np.fromiter(groups, object, len(groups))
