"""A policy that maximises the mean outcome while it bounds the disparity that it causes."""

from collections.abc import Iterable, Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from symid.data.frames import read_frame
from symid.data.states import find_state
from symid.errors import DataError, QueryError
from symid.estimation.data import Columns
from symid.extras import needs_extra
from symid.fairness.policy_actions import Decisions, read_actions
from symid.fairness.policy_checking import Checker
from symid.fairness.policy_frontier import PolicyFrontier
from symid.fairness.policy_outcome import fit_outcome
from symid.fairness.policy_report import ConstraintNotMet, PolicyReport
from symid.fairness.policy_rows import (
    Coding,
    Log,
    People,
    find_roles,
    read_columns,
    require_coverage,
    with_outcome,
)
from symid.fairness.policy_search import MOST_ROUNDS, Candidate, Search
from symid.fairness.policy_training import Trainer
from symid.graph import Graph

with needs_extra("fairness"):
    from sklearn.base import BaseEstimator
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted
    from tqdm.auto import tqdm

# With a larger share of a group alike in every covariate, whole blocks of people switch at once.
_LARGEST_TIE = 0.01


class FairPolicy(BaseEstimator):
    """Learn from logged decisions which action to take, with outcome disparity under control.

    Phase I fits E[Y | a, x, d] = f(a, x) + g(a, x, d) + h(x, d), where g and h are 0 at the
    reference action and g is 0 in the reference group. Phase II maximises E[Y] subject to
    (E[g | a] − E[g | a'])² ≤ ε for each pair of groups. `fit` checks that bound on held-out rows,
    with a margin for sampling and model error, and raises `ConstraintNotMet` if it fails.

    Parameters
    ----------
    graph : Graph, optional
        If given, the attribute and covariates must meet the back-door criterion.
    sensitive, action, outcome : str
        Columns, or nodes of the graph. A greater outcome is better.
    epsilon : float
        The bound, in the outcome's units squared. ``math.inf`` lifts it.
    covariates : list of str, optional
        By default all other columns; with a graph, the ancestors of the action and the outcome
        that the frame has and the action does not affect.
    columns : dict, optional
        The columns of nodes that have several, or another name.
    reference_action, reference_group : optional
        The anchor. By default the label that means no action, such as 0 or "none", or else the
        commonest label or the median dose; and the largest group.
    allowed_actions : optional
        A list of labels, or (lowest, highest). Actions never leave the logged range.
    action_type : {"auto", "continuous", "discrete"}
        "auto" takes more than 20 distinct numbers as continuous.
    randomised : bool or "auto"
        Whether discrete actions are drawn by lot. "auto" draws them only if over 1% of some
        group are alike in all covariates. Continuous actions are never drawn.
    outcome_state : optional
        For an outcome with labels, the one whose probability is maximised.
    holdout, confidence : float
        The share of rows kept for the check, and the level of its intervals.
    hidden : sequence of int
        The widths of each network's hidden layers.
    outcome_steps, policy_steps : int
        Steps of Adam in phase I, and in each round of phase II.
    random_state : int, optional
    progress : bool
        Whether to show a progress bar.

    Attributes
    ----------
    report_ : PolicyReport
        Utility and disparity on the held-out rows.
    retreat_ : float
        How far, from 0 to 1, the policy was pulled to the reference action to pass the check.
    randomised_ : bool
    groups_, actions_, covariates_, reference_action_, reference_group_, feature_names_in_
        What was found in the log; `actions_` is the allowed labels, or the ends of the range.

    Examples
    --------
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> log = pd.DataFrame({"A": rng.integers(2, size=4000), "D": rng.uniform(size=4000)})
    >>> log["Y"] = log.D * (1 + log.A) + rng.normal(0, 0.1, 4000)
    >>> policy = FairPolicy(sensitive="A", action="D", outcome="Y", epsilon=0.25, random_state=0,
    ...                     reference_action=0, reference_group=0, progress=False).fit(log)
    >>> policy.predict(pd.DataFrame({"A": [0, 1]})).round(1).tolist()
    [1.0, 0.5]
    """

    def __init__(
        self,
        graph: Graph | None = None,
        *,
        sensitive: str,
        action: str,
        outcome: str,
        epsilon: float,
        covariates: str | Sequence[str] | None = None,
        columns: Columns | None = None,
        reference_action: Any = None,
        reference_group: Any = None,
        allowed_actions: Sequence[Any] | None = None,
        action_type: str = "auto",
        randomised: bool | str = "auto",
        outcome_state: Any = None,
        holdout: float = 0.6,
        confidence: float = 0.95,
        hidden: Sequence[int] = (32, 32),
        outcome_steps: int = 3000,
        policy_steps: int = 1600,
        random_state: Any = None,
        progress: bool = True,
    ) -> None:
        self.graph = graph
        self.sensitive = sensitive
        self.action = action
        self.outcome = outcome
        self.epsilon = epsilon
        self.covariates = covariates
        self.columns = columns
        self.reference_action = reference_action
        self.reference_group = reference_group
        self.allowed_actions = allowed_actions
        self.action_type = action_type
        self.randomised = randomised
        self.outcome_state = outcome_state
        self.holdout = holdout
        self.confidence = confidence
        self.hidden = hidden
        self.outcome_steps = outcome_steps
        self.policy_steps = policy_steps
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a frame of logged rows. The outcome is `y`, or else a column of the frame."""
        # A fit that fails must not leave an earlier policy standing under the new settings.
        self.__dict__.pop("report_", None)
        self._check_settings()
        log = self._read_log(X, y)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        with tqdm(total=2 + MOST_ROUNDS, desc="policy", disable=not self.progress) as bar:
            self._search = self._prepare(log, rng, bar)
            found = self._search.solve(self.epsilon, bar.update)
            bar.update(bar.total - bar.n)
        if not found.report.meets(self.epsilon):
            certain = found.report.disparity_interval[0] > self.epsilon
            advice = "allow the reference action" if certain else "log more rows"
            raise ConstraintNotMet(
                f"no policy was found with a disparity within epsilon={self.epsilon:g}; the "
                f"nearest has {found.report}. Raise epsilon, or {advice}"
            )
        return self._adopt(found, rng)

    def predict(self, X: Any, random_state: Any = None) -> np.ndarray:
        """The action for each row, which needs the attribute and the covariates.

        A randomised policy draws afresh at each call, unless `random_state` is given here.
        """
        people = self._people(X)
        decisions, chosen = self._rule(people), np.zeros(len(people), int)
        if self.randomised_:
            lots = self._lots if random_state is None else check_random_state(random_state)
            chosen = (decisions.chances.cumsum(1)[:, :-1] <= lots.random((len(people), 1))).sum(1)
        return self._actions.decode(decisions.actions[np.arange(len(people)), chosen])

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of the discrete `actions_`, for each row."""
        people = self._people(X)
        if self._actions.continuous:
            raise QueryError("a continuous action has no probabilities; use predict")
        decisions = self._rule(people)
        if self.randomised_:
            return decisions.chances
        return (decisions.actions == self._actions.grid).astype(float)

    def evaluate(self, X: Any) -> PolicyReport:
        """The policy's utility and disparity on any rows; they need no action or outcome."""
        people = self._people(X)
        return self._search.checker.report(people, self._rule(people))

    def score(self, X: Any, y: Any = None) -> float:
        """The utility on these rows, by this estimator's own outcome model."""
        return self.evaluate(X).utility

    def decompose(self, X: Any) -> dict[str, np.ndarray]:
        """Phase I's "f", "g" and "h" for each row, at the action that the row holds."""
        parts = self._search_fitted().trainer.model.parts(self._people(X), self._logged(X))
        return dict(zip("fgh", parts, strict=True))

    def baselines(self, X: Any = None) -> dict[str, PolicyReport]:
        """Reports of four other policies, on the held-out rows or on rows with logged actions."""
        search = self._search_fitted()
        people = search.held_out.people if X is None else self._people(X)
        logged = search.held_out.actions if X is None else self._logged(X)
        constant = np.full(len(people), search.trainer.best_constant())
        decisions = {
            "unconstrained": search.unconstrained.rule(people),
            "attribute dropped": search.trainer.train(sees_group=False)[0](people),
            "constant action": Decisions.certain(constant),
            "status quo": Decisions.certain(logged),
        }
        features = search.checker.features(people)
        return {name: search.checker.report(people, d, features) for name, d in decisions.items()}

    def frontier(self, epsilons: Iterable[float] | None = None) -> PolicyFrontier:
        """Repeat phase II for each bound; by default six, up to the unconstrained disparity."""
        search = self._search_fitted()
        if epsilons is None:
            widest = search.unconstrained.report.disparity_interval[1]
            epsilons = (widest * np.linspace(1 / 6, 1, 6) ** 2).tolist()
        if not isinstance(epsilons, Iterable):
            raise QueryError(f"epsilons must be a list of bounds, not {epsilons!r}")
        bounds = sorted({_checked_epsilon(epsilon) for epsilon in epsilons})
        reports, policies = {}, {}
        for epsilon in tqdm(bounds, desc="frontier", disable=not self.progress):
            found = search.solve(epsilon)
            reports[epsilon] = found.report
            if found.report.meets(epsilon):
                twin = copy(self).set_params(epsilon=epsilon)
                policies[epsilon] = twin._adopt(found, self._lots.spawn(1)[0])
        return PolicyFrontier(reports, policies, self.baselines())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "report_")

    def _check_settings(self) -> None:
        _checked_epsilon(self.epsilon)
        for name, low, high in (("holdout", 0.1, 0.9), ("confidence", 0.5, 0.9999)):
            if not (isinstance(value := getattr(self, name), Real) and low <= float(value) <= high):
                raise QueryError(f"{name} must be from {low} to {high}, not {value!r}")
        for name in ("outcome_steps", "policy_steps"):
            if not _is_count(value := getattr(self, name)):
                raise QueryError(f"{name} must be a positive whole number, not {value!r}")
        if not (isinstance(self.hidden, tuple | list) and all(map(_is_count, self.hidden))):
            raise QueryError(f"hidden must list the widths of layers, not {self.hidden!r}")
        for name, choices in (
            ("action_type", ("auto", "continuous", "discrete")),
            ("randomised", ("auto", True, False)),
        ):
            if (value := getattr(self, name)) not in choices:
                raise QueryError(f"{name} must be one of {choices}, not {value!r}")

    def _read_log(self, X: Any, y: Any) -> Log:
        main = self.sensitive, self.action, self.outcome
        roles = find_roles(X, main, self.covariates, self.graph, self.columns)
        names = [roles.sensitive, roles.action, roles.outcome, *roles.covariates]
        data = read_columns(with_outcome(X, roles.outcome, y), names)
        self._coding = coding = Coding(X, roles)
        self._actions = actions = read_actions(
            data, roles.action, self.action_type, self.reference_action, self.allowed_actions
        )
        if actions.continuous and self.randomised is True:
            raise QueryError("only discrete actions can be randomised")
        outcomes, _ = data.outcome(roles.outcome, self.outcome_state)
        if np.ptp(outcomes) == 0:
            raise DataError(f"the outcome {roles.outcome!r} is the same in every row")
        log = Log(coding.people(X), actions.encode(data), outcomes)
        require_coverage(log, coding, actions)
        group = int(np.bincount(log.people.groups).argmax())
        if self.reference_group is not None:
            group = find_state(roles.sensitive, coding.groups, self.reference_group)
        self.groups_, self.covariates_ = coding.groups, roles.covariates
        self.reference_group_ = coding.groups[group]
        self.reference_action_ = actions.reference_value
        self.actions_ = actions.decode(
            actions.grid[[0, -1]] if actions.continuous else actions.grid
        )
        self.randomised_ = not actions.continuous and (
            _has_ties(log.people) if self.randomised == "auto" else bool(self.randomised)
        )
        self.feature_names_in_ = np.array(list(map(str, read_frame(X).columns)), object)
        self.n_features_in_ = len(self.feature_names_in_)
        return log

    def _prepare(self, log: Log, rng: np.random.Generator, bar: Any) -> Search:
        """Split the rows, run phase I, and train the unconstrained policy."""
        count, groups = len(self.groups_), log.people.groups
        held = np.zeros(len(groups), bool)
        for group in range(count):
            rows = rng.permutation(np.flatnonzero(groups == group))
            held[rows[: round(self.holdout * len(rows))]] = True
        training, reference = log[~held], self.groups_.index(self.reference_group_)
        model = fit_outcome(
            training, self._actions, count, reference, self.hidden, self.outcome_steps, rng
        )
        bar.update()
        seed = int(rng.integers(2**31))
        trainer = Trainer(
            model, training.people, self.hidden, self.policy_steps, self.randomised_, seed
        )
        checker = Checker(model, log[held], self._coding, self.confidence, rng)
        search = Search(trainer, checker, log[held])
        bar.update()
        return search

    def _adopt(self, found: Candidate, lots: np.random.Generator) -> Self:
        self._rule, self._lots = found.rule, lots
        self.report_, self.retreat_ = found.report, found.rule.retreat
        return self

    def _search_fitted(self) -> Search:
        check_is_fitted(self)
        return self._search

    def _people(self, X: Any) -> People:
        check_is_fitted(self)
        return self._coding.people(X)

    def _logged(self, X: Any) -> np.ndarray:
        return self._actions.encode(read_columns(X, [self._actions.name]))


def _checked_epsilon(epsilon: Any) -> float:
    if not (isinstance(epsilon, Real) and float(epsilon) >= 0):
        raise QueryError(f"epsilon must be a number from 0 up, not {epsilon!r}")
    return float(epsilon)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def _has_ties(people: People) -> bool:
    cells, sizes = np.unique(np.column_stack([people.groups, people.x]), axis=0, return_counts=True)
    shares = sizes / np.bincount(people.groups)[cells[:, 0].astype(int)]
    return bool(shares.max() > _LARGEST_TIE)
