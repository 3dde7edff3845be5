"""Path-specific counterfactually fair classification and regression."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import narwhals as nw
import numpy as np

from symid.criteria.selection import Paths, select_paths
from symid.data.states import find_state
from symid.errors import DataError, QueryError
from symid.estimation.data import MOST_STATES, Columns, node_columns
from symid.extras import needs_extra
from symid.fairness.corrections import Corrections, plan_corrections
from symid.fairness.encoding import (
    Blocks,
    Column,
    encode,
    find_series,
    read_series,
    take,
)
from symid.graph import Graph, require_graph

with needs_extra("fairness"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted

    from symid.estimation.learners import assign_folds
    from symid.fairness.fair_model import FairModel, RemainingDependence, gather
    from symid.fairness.latent_mechanisms import Autoencoder, LatentMechanism, regress
    from symid.fairness.linear_mechanisms import LinearMechanism

_FOLDS = 5
_LEAST_GROUP = 2 * _FOLDS


class _FairPredictor(BaseEstimator):
    def __init__(
        self,
        graph: Graph,
        sensitive: str,
        outcome: str,
        baseline: Any,
        unfair: Paths | None = None,
        *,
        method: str = "latent",
        columns: Columns | None = None,
        beta: float = 10.0,
        latent_size: int = 2,
        hidden: Sequence[int] = (32, 32),
        draws: int = 64,
        steps: int = 4000,
        learning_rate: float = 0.01,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.graph = graph
        self.sensitive = sensitive
        self.outcome = outcome
        self.baseline = baseline
        self.unfair = unfair
        self.method = method
        self.columns = columns
        self.beta = beta
        self.latent_size = latent_size
        self.hidden = hidden
        self.draws = draws
        self.steps = steps
        self.learning_rate = learning_rate
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a pandas or polars frame. Without `y`, the frame holds the outcome."""
        self._check_settings()
        plan = plan_corrections(select_paths(self.graph, self.sensitive, self.outcome, self.unfair))
        series = read_series(X)
        label, nodes = self._learn_columns(X, series, plan)
        answers = find_series(series, label) if y is None else _as_series(y, series, label)
        target = self._learn_target(label, answers)
        blocks = encode(series, nodes) | {self.outcome: target.encode(answers)}
        # One order of the rows, so that the fit does not depend on the order they came in.
        blocks = take(blocks, np.lexsort(gather(blocks, blocks).T))
        groups = nodes[self.sensitive][0].categories
        self._check_groups(groups, blocks[self.sensitive].sum(axis=0))
        baseline = find_state(self.sensitive, groups, self.baseline)
        model = partial(
            FairModel,
            plan,
            target=target,
            sensitive=self.sensitive,
            groups=groups,
            baseline=baseline,
        )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        held_out = assign_folds(blocks[self.sensitive].argmax(axis=1), _FOLDS, seed) == 0
        if self.method == "linear":
            checked = model(*self._fit_linear(plan, take(blocks, ~held_out)))
            self._model = model(*self._fit_linear(plan, blocks))
        else:
            self._model = checked = model(*self._fit_latent(plan, nodes, blocks, held_out, seed))
        self._nodes, self._seed = nodes, seed
        self.dependence_ = checked.dependence(take(blocks, held_out), seed)
        self.corrected_ = tuple(plan.regressors)
        self.feature_names_in_ = np.array([name for name in series if name != label], object)
        self.n_features_in_ = len(self.feature_names_in_)
        if target.categories:
            self.classes_ = np.array(target.categories)
        return self

    def dependence(self, X: Any) -> RemainingDependence:
        """Measure on these rows what ``dependence_`` reports for the rows held out in `fit`."""
        blocks = self._encode(X)
        return self._model.dependence(blocks, self._seed)

    def _encode(self, frame: Any) -> Blocks:
        check_is_fitted(self)
        return encode(read_series(frame), self._nodes)

    def _predict(self, frame: Any, corrected: bool) -> np.ndarray:
        blocks = self._encode(frame)
        return self._model.predict(blocks) if corrected else self._model.uncorrected(blocks)

    def _check_settings(self) -> None:
        require_graph(self.graph)
        if self.method not in ("latent", "linear"):
            raise QueryError(f"method is 'latent' or 'linear', not {self.method!r}")
        if not isinstance(self.hidden, tuple | list):
            raise QueryError(f"hidden lists the widths of the layers, not {self.hidden!r}")
        counts = [(name, getattr(self, name)) for name in ("latent_size", "draws", "steps")]
        for name, count in counts + [("each width in hidden", width) for width in self.hidden]:
            if not isinstance(count, Integral) or int(count) < 1:
                raise QueryError(f"{name} must be a positive integer, not {count!r}")
        if not isinstance(self.beta, Real) or not 0 <= float(self.beta) < np.inf:
            raise QueryError(f"beta must be a number, zero or more, not {self.beta!r}")
        if not isinstance(self.learning_rate, Real) or not 0 < float(self.learning_rate) < np.inf:
            raise QueryError(f"learning_rate must be a positive number, not {self.learning_rate!r}")
        if self.columns is not None and not hasattr(self.columns, "items"):
            raise QueryError(f"columns must map nodes to columns, not be {self.columns!r}")

    def _check_groups(self, groups: tuple[Any, ...], sizes: np.ndarray) -> None:
        if not 2 <= len(groups) <= MOST_STATES:
            raise DataError(
                f"the sensitive attribute {self.sensitive!r} must take 2 to {MOST_STATES} values, "
                f"and it takes {len(groups):,}"
            )
        if sizes.min() < _LEAST_GROUP:
            raise DataError(
                f"{self.sensitive!r} is {groups[sizes.argmin()]!r} in {sizes.min():.0f} rows, "
                f"and each group needs at least {_LEAST_GROUP}"
            )

    def _learn_columns(
        self, frame: Any, series: dict[str, nw.Series[Any]], plan: Corrections
    ) -> tuple[str, dict[str, tuple[Column, ...]]]:
        """The name of the outcome's column, and the columns of each node that is read."""
        given = dict(self.columns or {})
        label = given.pop(self.outcome, self.outcome)
        labels = [label] if isinstance(label, str) else list(map(str, label))
        names = node_columns(self.graph, frame, given)
        for node, own in ((self.outcome, labels), (self.sensitive, names.get(self.sensitive, "?"))):
            if len(own) != 1:
                raise QueryError(f"{node!r} must have one column, not {len(own)}")
        nodes = {}
        for node in dict.fromkeys([self.sensitive, *plan.nodes]):
            if labels[0] in names.setdefault(node, [node]):
                raise QueryError(f"the outcome's column {labels[0]!r} also stands for {node!r}")
            nodes[node] = tuple(
                Column.learn(name, find_series(series, name), node == self.sensitive)
                for name in names[node]
            )
        return labels[0], nodes

    def _learn_target(self, name: str, answers: nw.Series[Any]) -> Column:
        target = Column.learn(name, answers, categorical=is_classifier(self))
        if not is_classifier(self) and target.categories:
            raise DataError(f"the outcome {name!r} holds categories; use the classifier")
        if len(target.categories) == 1:
            raise DataError(f"the outcome {name!r} is {target.categories[0]!r} in every row")
        if any(isinstance(state, float) and state % 1 for state in target.categories):
            raise DataError(f"the outcome {name!r} holds fractions; use the regressor")
        # scikit-learn's metrics take the columns of probabilities to be in numpy's order.
        order = np.argsort(np.array(target.categories))
        return replace(target, categories=tuple(target.categories[i] for i in order))

    def _linear_outcome(self, plan: Corrections, blocks: Blocks, penalty: float) -> LinearMechanism:
        inputs, target = gather(blocks, plan.outcome.inputs), blocks[self.outcome]
        if is_classifier(self):
            return LinearMechanism.logistic(inputs, target.argmax(axis=1), target.shape[1], penalty)
        return LinearMechanism.least_squares(inputs, target)

    def _fit_linear(self, plan: Corrections, blocks: Blocks) -> tuple[Any, Any]:
        mechanisms = {
            node: LinearMechanism.least_squares(gather(blocks, inputs), blocks[node])
            for node, inputs in plan.regressors.items()
        }
        return mechanisms, self._linear_outcome(plan, blocks, penalty=0.01)

    def _fit_latent(
        self,
        plan: Corrections,
        nodes: dict[str, tuple[Column, ...]],
        blocks: Blocks,
        held_out: np.ndarray,
        seed: int,
    ) -> tuple[Any, Any]:
        from symid.fairness.predictor_training import Trainer  # Only training needs JAX.

        rng = np.random.default_rng(seed)
        rows = np.flatnonzero(~held_out), rng.permutation(np.flatnonzero(held_out))
        trainer = Trainer(
            *rows, tuple(self.hidden), self.steps, self.learning_rate, self.progress, rng
        )
        start = self._linear_outcome(plan, take(blocks, ~held_out), penalty=1.0)
        outcome = trainer.outcome(
            self.outcome, gather(blocks, plan.outcome.inputs), blocks[self.outcome], start
        )
        mechanisms = {}
        for node, inputs in plan.regressors.items():
            model = Autoencoder(nodes[node], self.latent_size)
            data = gather(blocks, inputs), blocks[node], blocks[self.sensitive]
            parameters = trainer.autoencoder(node, model, *data, self.beta)
            mechanisms[node] = LatentMechanism(model, parameters, self.draws, rng)
        return mechanisms, partial(regress, outcome)


def _as_series(y: Any, series: dict[str, nw.Series[Any]], name: str) -> nw.Series[Any]:
    other = next(iter(series.values()))
    values = np.asarray(y)
    if values.shape not in ((len(other),), (len(other), 1)):
        raise DataError(
            f"y needs a value for each of {len(other):,} rows, not shape {values.shape}"
        )
    found = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(found, nw.Series):
        return found
    return nw.new_series(name, values.ravel().tolist(), backend=other.implementation)


class PathSpecificFairClassifier(ClassifierMixin, _FairPredictor):
    """Predicts each person's class had the sensitive attribute been `baseline` on unfair paths.

    Parameters
    ----------
    graph : Graph
    sensitive, outcome : str
    baseline : value of the sensitive attribute
        Everyone is treated as this group along the unfair paths.
    unfair : paths or PathSelection, optional
        By default, every causal path from `sensitive` to `outcome`.
    method : {"latent", "linear"}
        Variational autoencoders and Monte Carlo abduction, or linear equations in closed form.
    columns : mapping, optional
        The column or columns of each node that is not named as its column.
    beta : float
        The weight of the squared MMD between the groups' latents.
    latent_size, hidden : int, sequence of int
        The size of each node's latent, and the widths of the networks' hidden layers.
    draws : int
        Monte Carlo draws for each prediction.
    steps, learning_rate : int, float
        Adam's most steps for each network, and their size.
    progress : bool
        Whether training shows progress bars.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray
    corrected_ : tuple of str
        The nodes that a prediction regenerates.
    dependence_ : RemainingDependence
        What is left of the unfair dependence, on a fifth of the rows held out.

    Examples
    --------
    >>> import pandas as pd
    >>> from symid import Graph
    >>> frame = pd.DataFrame({"A": [0] * 40 + [1] * 40, "Y": [0, 1, 1, 1] * 10 + [0, 0, 0, 1] * 10})
    >>> model = PathSpecificFairClassifier(Graph("A -> Y"), "A", "Y", baseline=0, method="linear")
    >>> model.fit(frame).predict_proba(pd.DataFrame({"A": [0, 1]})).round(2).tolist()
    [[0.25, 0.75], [0.25, 0.75]]
    """

    def predict_proba(self, X: Any, *, corrected: bool = True) -> np.ndarray:
        """The probability of each of ``classes_``. ``corrected=False`` keeps the unfair effect."""
        return self._predict(X, corrected)

    def predict(self, X: Any, *, corrected: bool = True) -> np.ndarray:
        """The most probable class."""
        codes = self._predict(X, corrected).argmax(axis=1)
        return self.classes_[codes]


class PathSpecificFairRegressor(RegressorMixin, _FairPredictor):
    """Predicts each person's outcome had the sensitive attribute been `baseline` on unfair paths.

    The parameters and attributes are those of `PathSpecificFairClassifier`, without ``classes_``.

    Examples
    --------
    >>> import pandas as pd
    >>> from symid import Graph
    >>> frame = pd.DataFrame({"A": [0, 0, 1, 1] * 10, "M": [0, 1, 2, 3] * 10})
    >>> graph = Graph("A -> M -> Y; A -> Y")
    >>> model = PathSpecificFairRegressor(graph, "A", "Y", 0, ["A -> M -> Y"], method="linear")
    >>> model.fit(frame, 1 + 5 * frame["A"] + frame["M"]).predict(frame[:4]).round(6).tolist()
    [1.0, 2.0, 6.0, 7.0]
    """

    def predict(self, X: Any, *, corrected: bool = True) -> np.ndarray:
        """The expected outcome. ``corrected=False`` keeps the unfair effect."""
        return self._predict(X, corrected)[:, 0]
