"""Gives every group the same distribution of scores, at the least cost of transport.

A score s of group a goes to Q(F_a(s)), where Q is the quantile function of the groups' barycentre
(Chiappa, Jiang, Stepleton, Pacchiano, Jiang and Aslanides 2020).
"""

import hashlib
import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from symid.data.states import list_states, plain, sort_states
from symid.errors import DataError, QueryError
from symid.extras import needs_extra
from symid.fairness.transport_maps import GroupMap, barycentre

with needs_extra("fairness"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted

    from symid.fairness import transport_input as read

_SMALL_CALL = 20


class FairScoreTransformer(TransformerMixin, BaseEstimator):
    """Moves each group's scores to the groups' Wasserstein barycentre, keeping their order.

    Parameters
    ----------
    sensitive : column or list of columns, optional
        Where X holds the group: names in a frame, positions in an array. Without it, X is the
        scores, and each method takes ``groups``.
    column : column, optional
        Where X holds the score, if it has several other columns.
    distance : {"w2", "w1"}
        Move the scores least in mean squared distance, or in mean absolute distance.
    repair : float
        How far to move, from 0 (not at all) to 1 (to the barycentre).
    group_weights : "equal" or mapping, optional
        Each group's weight in the barycentre; by default its share of the sample weight.
    ties : {"random", "mean"}
        "random" spreads equal scores over their quantiles, which equal distributions require.
        "mean" gives them one value, which makes only the groups' means equal.
    random_state : int, RandomState or None

    Attributes
    ----------
    groups_ : tuple
    group_weights_ : dict
    barycentre_ : Quantiles
        Its ``values``, and the ``levels`` that bound each; ``at(levels)`` gives quantiles.

    Examples
    --------
    >>> FairScoreTransformer().fit_transform([1, 2, 5, 8], groups=["a", "a", "b", "b"])
    array([3., 5., 3., 5.])
    """

    def __init__(
        self,
        sensitive: Any = None,
        *,
        column: Any = None,
        distance: str = "w2",
        repair: float = 1.0,
        group_weights: Any = None,
        ties: str = "random",
        random_state: Any = 0,
    ) -> None:
        self.sensitive = sensitive
        self.column = column
        self.distance = distance
        self.repair = repair
        self.group_weights = group_weights
        self.ties = ties
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn each group's distribution, and the barycentre. `y` is ignored."""
        self._check_options()
        key = self._score_column(X)
        scores = read.numbers(read.column(X, key), "the scores")
        rows = read.rows_by_group(read.row_groups(X, self.sensitive, groups))
        weights = read.row_weights(sample_weight, len(scores))
        if not rows:
            raise DataError("there are no rows to fit")
        maps, masses = {}, {}
        for group in sort_states(rows):
            own = rows[group][weights[rows[group]] > 0]
            if not len(own):
                raise DataError(f"the group {group!r} has a sample weight of 0 in every row")
            maps[group], masses[group] = GroupMap(scores[own], weights[own]), weights[own].sum()
        shares = self._shares(masses)
        self._maps, self._key = maps, key
        self.groups_ = tuple(maps)
        self.group_weights_ = dict(zip(maps, shares.tolist(), strict=True))
        self.barycentre_ = barycentre([m.quantiles for m in maps.values()], shares, self.distance)
        self._seed = int(check_random_state(self.random_state).randint(2**31))
        self._stream = np.random.default_rng(self._seed)
        record_columns(self, X)
        return self

    def transform(self, X: Any, *, groups: Any = None, ids: Any = None) -> np.ndarray:
        """Return the repaired scores: a vector if X is one, and otherwise one column.

        With `ids`, a text or whole number for each person, the draw that breaks a tie depends on
        the person alone. Otherwise a repeated call repeats its draws, unless it has under 20 rows.
        """
        check_is_fitted(self)
        self._check_options()
        by_name = hasattr(self, "feature_names_in_") and read.as_frame(X) is not None
        if not by_name and (count := len(read.column_keys(X))) != self.n_features_in_:
            raise DataError(f"X has {count} columns, and had {self.n_features_in_} when fitted")
        key = self._key if by_name else self._score_column(X)
        scores = read.numbers(read.column(X, key), "the scores")
        rows = read.rows_by_group(read.row_groups(X, self.sensitive, groups))
        if unseen := sort_states(rows.keys() - self._maps.keys()):
            raise DataError(
                f"the group {unseen[0]!r} was not seen in fitting; the groups are "
                f"{list_states(self.groups_)}"
            )
        draws = self._draws(scores, rows, ids) if self.ties == "random" else None
        sent = np.empty_like(scores)
        for group, own in rows.items():
            own_draws = None if draws is None else draws[own]
            sent[own] = self._maps[group].send(scores[own], self.barycentre_, own_draws)
        repaired = (1 - float(self.repair)) * scores + float(self.repair) * sent
        return repaired if len(np.shape(X)) == 1 else repaired[:, None]

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        ids: Any = None,
    ) -> np.ndarray:
        """Fit, and repair the same scores."""
        self.fit(X, groups=groups, sample_weight=sample_weight)
        return self.transform(X, groups=groups, ids=ids)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of the one column that comes out."""
        check_is_fitted(self)
        return np.array([self._key if isinstance(self._key, str) else "score"], object)

    def _check_options(self) -> None:
        for name, allowed in (("distance", ("w2", "w1")), ("ties", ("random", "mean"))):
            if (value := getattr(self, name)) not in allowed:
                raise QueryError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {value!r}")
        if not isinstance(self.repair, Real) or not 0 <= self.repair <= 1:
            raise QueryError(f"repair must be a number from 0 to 1, not {self.repair!r}")
        seed = self.random_state
        if not isinstance(seed, np.random.RandomState | None) and not (
            isinstance(seed, Integral) and 0 <= int(seed) < 2**32
        ):
            raise QueryError(f"random_state must be a seed, a RandomState or None, not {seed!r}")

    def _score_column(self, X: Any) -> Any:
        if self.column is not None:
            return self.column
        sensitive = read.listed(self.sensitive)
        for key in sensitive:
            read.column(X, key)
        others = [key for key in read.column_keys(X) if key not in sensitive]
        if len(others) != 1:
            raise DataError(
                f"X has {len(others)} columns that could hold the score; give it one, or name "
                "the score with column="
            )
        return others[0]

    def _shares(self, masses: dict[Any, float]) -> np.ndarray:
        given = self.group_weights
        if given is None or (isinstance(given, str) and given == "equal"):
            given = masses if given is None else dict.fromkeys(masses, 1)
        if not isinstance(given, Mapping):
            raise QueryError(f"group_weights must be 'equal' or a mapping by group, not {given!r}")
        if odd := sort_states(given.keys() ^ masses.keys()):
            problem = "has no weight for" if odd[0] in masses else "names the absent group"
            raise QueryError(f"group_weights {problem} {odd[0]!r}")
        for group, weight in given.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise QueryError(f"the weight of {group!r} must be 0 or more, not {weight!r}")
        shares = np.array([given[group] for group in masses], float)
        if not shares.any():
            raise QueryError("group_weights must not all be 0")
        return shares / shares.sum()

    def _draws(self, scores: np.ndarray, rows: dict[Any, np.ndarray], ids: Any) -> np.ndarray:
        """A uniform number for each row.

        Starting one seed afresh at each call would give all who are scored alone the same draw.
        """
        if ids is not None:
            people = read.vector(ids, "ids", len(scores)).tolist()
            return np.array([_digest(f"{self._seed} {plain(p)}".encode()) / 2**53 for p in people])
        if len(scores) < _SMALL_CALL:
            return self._stream.random(len(scores))
        places = np.concatenate([rows[group] for group in self.groups_ if group in rows])
        call = _digest(scores.astype("<f4").tobytes() + places.astype("<i8").tobytes())
        return np.random.default_rng([self._seed, call]).random(len(scores))


def record_columns(estimator: Any, X: Any) -> None:
    """Set ``n_features_in_``, and ``feature_names_in_`` if the columns have names."""
    keys = read.column_keys(X)
    estimator.n_features_in_ = len(keys)
    vars(estimator).pop("feature_names_in_", None)
    if all(isinstance(key, str) for key in keys):
        estimator.feature_names_in_ = np.array(keys, object)


def _digest(content: bytes) -> int:
    """53 bits that are the same in every process."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "big") >> 11
