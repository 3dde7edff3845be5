"""What all the fair estimators share: scikit-learn's conventions, and errors for bad arguments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from symid import Graph, SymidError
from symid.data import Column
from symid.fairness import (
    FairPolicy,
    FairScoreClassifier,
    FairScoreRegressor,
    FairScoreTransformer,
    PathSpecificFairClassifier,
    PathSpecificFairRegressor,
)
from symid.fairness.scores import estimators, transformer

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"A": np.arange(400) % 2, "D": RNG.integers(2, size=400), "M": RNG.normal(size=400)}
)
Y = (X.M + X.D + RNG.normal(size=400) > 0).astype(int)
GRAPH = Graph("A -> M -> Y; D -> Y")
ESTIMATORS = [
    FairScoreTransformer("A", column="M"),
    FairScoreRegressor(Ridge(), "A"),
    FairScoreClassifier(LogisticRegression(), "A"),
    PathSpecificFairRegressor(GRAPH, "A", "Y", 0, method="linear"),
    PathSpecificFairClassifier(GRAPH, "A", "Y", 0, method="linear"),
    FairPolicy(sensitive="A", action="D", outcome="Y", epsilon=1, covariates=[], progress=False),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
NONSENSE = [float("nan"), -7, "nonsense", object(), 1j, [[]], np.ones((2, 2)), {"nonsense": -1}]


def answer(estimator, rows, **options):
    method = estimator.predict if hasattr(estimator, "predict") else estimator.transform
    return method(rows, **options)


@each_estimator
def test_rows_and_their_order_do_not_matter(estimator):
    expected = answer(clone(estimator).fit(X, Y), X)
    order = np.random.default_rng(1).permutation(len(X))
    shuffled = X.iloc[order].reset_index(drop=True)
    fitted = clone(estimator).fit(shuffled, Y.to_numpy()[order])
    assert answer(fitted, shuffled) == pytest.approx(expected[order], rel=1e-9)
    assert answer(fitted, X[7:8]) == pytest.approx(expected[7:8], rel=1e-9)


@each_estimator
@pytest.mark.parametrize("was_fitted", [False, True])
def test_a_failed_fit_leaves_the_estimator_unfitted(estimator, was_fitted):
    estimator = clone(estimator).fit(X, Y) if was_fitted else clone(estimator)
    spoilt = X.assign(M=X.M.where(X.index > 0), D=X.D.where(X.index > 0))
    with pytest.raises(ValueError, match=r"missing|NaN"):
        estimator.fit(spoilt, Y)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    with pytest.raises(NotFittedError):
        answer(estimator, X)


@each_estimator
def test_every_bad_setting_is_a_symid_error(estimator):
    for name in estimator.get_params(deep=False):
        for value in NONSENSE:
            spoilt = clone(estimator)
            setattr(spoilt, name, value)
            with pytest.raises(SymidError):
                spoilt.fit(X.assign(Y=Y), None if name == "outcome" else Y)
                pytest.fail(f"{name}={value!r} was accepted")


@each_estimator
def test_every_bad_argument_of_a_method_is_a_symid_error(estimator):
    fitted = clone(estimator).fit(X, Y)
    if isinstance(fitted, FairPolicy):
        options = ["ids", "random_state"]
    else:
        options = ["corrected"] if hasattr(fitted, "graph") else ["ids", "groups"]
    for value in NONSENSE:
        calls = [lambda v: clone(estimator).fit(v, Y), lambda v: answer(fitted, v)]
        calls += [lambda v, name=name: answer(fitted, X, **{name: v}) for name in options]
        if hasattr(fitted, "predict"):
            calls.append(lambda v: clone(estimator).fit(X, v))
        if hasattr(fitted, "frontier"):
            calls.append(fitted.frontier)
        for number, call in enumerate(calls):
            with pytest.raises(SymidError):
                call(value)
                pytest.fail(f"call {number} accepted {value!r}")


@pytest.mark.parametrize("estimator", ESTIMATORS[3:], ids=lambda e: type(e).__name__)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
    ],
)
def test_scikit_learns_checks_that_need_no_bare_arrays(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        FairScoreTransformer(column=0),
        FairScoreRegressor(Ridge()),
        FairScoreClassifier(LogisticRegression()),
    ],
    ids=lambda e: type(e).__name__,
)
def test_scikit_learns_estimator_checks(estimator, monkeypatch):
    def one_group(table, sensitive, groups):
        """The checks' data have no groups."""
        return groups if isinstance(groups, Column) else Column.of("", np.zeros(table.size))

    for module in (transformer, estimators):
        monkeypatch.setattr(module, "row_groups", one_group)
    if isinstance(estimator, FairScoreTransformer):
        exempt = {
            "check_fit1d": "a vector of scores is the usual input",
            "check_dtype_object": "bad cells raise SymidError, not TypeError",
        }
    else:
        reason = "copies of a row can fall on both sides of the holdout"
        exempt = {
            f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")
        }
    estimator_checks.check_estimator(estimator, expected_failed_checks=exempt)
