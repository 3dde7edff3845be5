"""Non-linear queries and rare events, against the textbook's intervals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest, ttest_ind

from symid import DataError, Graph, identify
from symid.estimation import estimate
from tests.estimation.effect_models import coin, napkin

P, Q = "P(Y=1 | do(X=1))", "P(Y=1 | do(X=0))"
TRIAL = Graph("X -> Y")


def trial(query, treated=15, controls=5, **options):
    counts = [treated, 200 - treated, controls, 200 - controls]
    frame = pd.DataFrame(
        {"X": np.repeat([1, 1, 0, 0], counts), "Y": np.repeat([1, 0, 1, 0], counts)}
    )
    return estimate(identify(TRIAL, query), frame, **options)


def on_the_log_scale(value, variance):
    return value * np.exp(np.array([-1.959964, 0, 1.959964]) * np.sqrt(variance))


KATZ = on_the_log_scale(3, 1 / 15 + 1 / 5 - 2 / 200)
WOOLF = on_the_log_scale(15 * 195 / (5 * 185), 1 / 15 + 1 / 5 + 1 / 185 + 1 / 195)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (f"{P} / {Q}", KATZ),
        ("E[Y | X=1] / E[Y | X=0]", KATZ),
        (f"1 - {P} / {Q}", 1 - KATZ[::-1]),
        (f"100 * ({P} - {Q}) / {Q}", 100 * (KATZ - 1)),
        (f"log({P} / {Q})", np.log(KATZ)),
        (f"({P} / (1 - {P})) / ({Q} / (1 - {Q}))", WOOLF),
        (f"{P} * P(Y=0 | do(X=0)) / ({Q} * P(Y=0 | do(X=1)))", WOOLF),
    ],
)
def test_a_trial_gets_the_textbook_interval_for_any_seed(query, expected):
    for options in ({}, {"seed": 1}, {"method": "plug-in"}):
        found = trial(query, **options)
        assert (found.interval[0], found.value, found.interval[1]) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(found)).interval_at(0.8) == found.interval_at(0.8)


def test_an_arm_without_events():
    wilson = binomtest(0, 200).proportion_ci(method="wilson").high
    assert trial(P, treated=0).interval == pytest.approx((0, wilson), rel=0.3)
    low, high = trial(f"{P} / {Q}", treated=0).interval
    assert low == 0 and 0.75 < high < 2
    low, high = trial("P(Y | do(X))", 0, 0).interval
    assert -0.03 < low < -0.015 and high == -low
    with pytest.raises(DataError, match=r"no finite estimate.*do\(X=0\)\) = 0.*difference"):
        trial(f"{P} / {Q}", controls=0)


def test_a_divisor_that_may_be_zero_leaves_the_interval_open():
    assert trial(f"1 / ({P} - {Q})", 7, 5).interval == (-np.inf, np.inf)
    assert r"[-\infty, \infty]" in trial(f"1 / ({P} - {Q})", 7, 5).latex()
    low, high = trial(f"1 / ({P} - {Q})").interval
    margin = 1.959964 * np.sqrt((0.075 * 0.925 + 0.025 * 0.975) / 200)
    assert (low, high) == pytest.approx((1 / (0.05 + margin), 1 / (0.05 - margin)))


@pytest.mark.filterwarnings("ignore::symid.estimation.result.OverlapWarning")
@pytest.mark.parametrize("sizes", [(6, 6), (6, 200)])
def test_a_small_trial_gets_about_welchs_interval(sizes):
    x = np.repeat([1, 0], sizes)
    y = np.random.default_rng(0).normal(size=len(x))
    welch = ttest_ind(y[x == 1], y[x == 0], equal_var=False).confidence_interval()
    found = estimate(TRIAL, pd.DataFrame({"X": x, "Y": y}), "X", "Y").interval
    assert found == pytest.approx(welch, abs=0.08 * (welch.high - welch.low))


@pytest.mark.parametrize("method", ["one-step", "plug-in", "weighting"])
def test_a_ratio_with_a_continuous_confounder(method):
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    x = coin(rng, expit(z))
    frame = pd.DataFrame({"Z": z, "X": x, "Y": coin(rng, 0.1 * (1 + x) * expit(2 * z))})
    query = identify(Graph("Z -> {X Y}; X -> Y"), f"{P} / {Q}")
    found = estimate(query, frame, method=method)
    low, high = found.interval
    assert 1.1 < low < 2 < high < 3.5
    assert low * high == pytest.approx(found.value**2)
    assert estimate(query, frame.assign(Y=frame.Y * (1 - x)), method=method).value == 0


def test_a_ratio_by_the_discrete_formula_is_the_formulas_value():
    graph, frame, _ = napkin(0, 400)
    query = identify(graph, f"{P} / {Q}")
    found = estimate(query, frame, seed=3)
    assert found.value == pytest.approx(float(query.evaluate(frame)))
    assert found.interval[0] < 0.65 / 0.35 < found.interval[1]
    assert np.prod(found.interval) == pytest.approx(found.value**2)


def test_cells_of_one_row_still_have_an_error():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"A": [0] * 60 + [1], "B": [0] * 60 + [1], "Y": rng.normal(size=61)})
    found = estimate(identify(Graph("{A B} -> Y"), "E[Y | do(A=1, B=1)]"), frame)
    assert found.standard_error == pytest.approx(1, rel=0.2)
