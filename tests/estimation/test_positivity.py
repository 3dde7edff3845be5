"""Data that lack a treatment are refused, with a place and a remedy that are both true."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from symid import Graph, PositivityError, identify, natural_direct_effect
from symid.estimation import estimate
from symid.estimation.effects import METHODS
from tests.estimation.effect_models import coin, front_door, mediated

pytestmark = pytest.mark.filterwarnings("ignore::symid.estimation.result.OverlapWarning")
GRAPH = Graph("{A B G K} -> {X Y}; X -> Y")
LALONDE = Graph("{age educ black hisp marr nodegree re74 re75} -> {treat re78}; treat -> re78")


def study(chance, n=800):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["A", "B", "Y"])
    frame = frame.assign(G=rng.choice(list("abc"), n), K=rng.integers(1, 31, n))
    return frame.assign(X=coin(rng, np.asarray(chance(frame), float)))


def rows_where(frame, text):
    """Read a condition as a person would."""
    text = re.sub(r"(\d) ([A-Za-z]\w*)(?= [-+<≥])", r"\1 * \2", text.replace(" or ", ", "))
    text = re.sub(r"is (.*?)(?= and |$)", r"in [\1]", text)
    return frame.eval(text.replace("≥", ">=").replace("≤", "<="))


def refusal(graph, frame, x="X", y="Y"):
    """The rows that the error says lack a treatment, and those that it says would serve."""
    with pytest.raises(PositivityError) as caught:
        estimate(graph, frame, x, y)
    value, where, size = re.match(
        rf"{x} is never (\d) where (.*) \(([\d,]+) of", str(caught.value)
    ).groups()
    lacking = rows_where(frame, where)
    assert lacking.sum() == int(size.replace(",", ""))
    assert not (frame[x][lacking] == int(value)).any()
    if named := re.search("rows where (.*), by passing", caught.value.remedy):
        return lacking, rows_where(frame, named[1])
    return lacking, ~lacking if "the other" in caught.value.remedy else None


@pytest.mark.parametrize(
    "barred",
    [
        "A < 0",
        "A > 1.6",
        "abs(A) < 0.3",
        "A + 2 * B < 0",
        "A > 0 and B > 0",
        "G == 'a'",
        "K % 5 == 0",
    ],
)
def test_a_gap_is_named_with_rows_that_serve(barred):
    frame = study(lambda rows: 0.5 * ~rows.eval(barred))
    lacking, serving = refusal(GRAPH, frame)
    assert (lacking != frame.eval(barred)).mean() < 0.05
    assert estimate(GRAPH, frame[serving], "X", "Y").rows > 0.8 * (~lacking).sum()


@pytest.mark.parametrize("n", [60, 800])
@pytest.mark.parametrize("rule", ["A > 0", "A - B > 0.5"])
def test_a_rule_leaves_no_rows_that_serve(rule, n):
    assert refusal(GRAPH, study(lambda rows: rows.eval(rule), n))[1] is None


def test_a_gap_that_no_short_condition_describes():
    with pytest.raises(PositivityError, match="several columns combine"):
        estimate(GRAPH, study(lambda rows: 0.5 * (rows.A * rows.B > 0)), "X", "Y")


@pytest.mark.parametrize("chance", [lambda r: expit(1.5 * r.A), lambda r: 0.02 + 0 * r.A])
def test_weak_overlap_and_rare_treatments_are_estimated(chance):
    low, high = estimate(GRAPH, study(chance), "X", "Y").interval
    assert low < 0 < high


def test_only_the_needed_treatment_must_occur():
    frame = study(lambda rows: 0.5 * (rows.G != "a"))
    assert estimate(identify(GRAPH, "E[Y | do(X=0)]"), frame).rows == 800
    assert estimate(identify(GRAPH, "E[Y | do(X=0)]"), frame[frame.G == "a"]).standard_error < 0.1
    with pytest.raises(PositivityError, match="X is never 1 where G='a'"):
        estimate(identify(GRAPH, "P(Y | do(X), G='a')"), frame)


@pytest.mark.parametrize("method", METHODS)
def test_an_own_outcome_model_does_not_excuse_a_gap(method):
    frame = study(lambda rows: 0.5 * (rows.G != "a"))
    with pytest.raises(PositivityError, match="X is never 1 where G is 'a'"):
        estimate(GRAPH, frame, "X", "Y", method=method, outcome_learner=LinearRegression())


def test_a_table_of_many_people():
    table = pd.DataFrame({"Z": [0, 0, 1, 1, 2], "X": [0, 1, 0, 1, 0], "Y": 1.5, "n": 10**9})
    with pytest.raises(PositivityError, match=r"X is never 1 where Z (is 2|≥ 2)"):
        estimate(Graph("Z -> {X Y}; X -> Y"), table, "X", "Y", weights="n")


def test_mediators_need_their_values_in_both_arms():
    graph, frame, _ = mediated(0, 600)
    with pytest.raises(PositivityError, match=r"X is never 1 where M < .*total effect"):
        estimate(natural_direct_effect(graph, "X", "Y"), frame.assign(M=frame.M + 7 * frame.X))
    graph, frame, _ = front_door(0, 600)
    for mediator in (frame.M + 7 * frame.X, frame.X * (frame.M > 0)):
        with pytest.raises(PositivityError, match=r"X is never . where M .*effect of X on {M}"):
            estimate(graph, frame.assign(M=mediator), "X", "Y")


def test_lalonde(corpus):
    frame = pd.read_csv(corpus / "data" / "lalonde.csv.gz")
    low, high = estimate(LALONDE, frame[frame["sample"] == "NSW"], "treat", "re78").interval
    assert 0 < low < 1794 < high < 3500
    frame = frame[(frame["sample"] == "CPS") | (frame.treat == 1)]
    lacking, serving = refusal(LALONDE, frame, "treat", "re78")
    assert lacking.mean() > 0.5
    assert estimate(LALONDE, frame[serving], "treat", "re78").rows > 100


def test_a_shifted_mediator_is_no_gap_in_a_small_sample():
    query = natural_direct_effect(Graph("X -> M -> Y; X -> Y"), "X", "Y")

    def refusals(shift):
        count = 0
        for seed in range(12):
            x, (u, v) = np.arange(40) % 2, np.random.default_rng(seed).normal(size=(2, 40))
            try:
                estimate(query, pd.DataFrame({"X": x, "M": shift * x + u, "Y": x + u + v}))
            except PositivityError:
                count += 1
        return count

    assert refusals(1) <= 1 and refusals(4) == 12
