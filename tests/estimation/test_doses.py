import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor

from symid import DataError, Graph, PositivityError, QueryError, identify
from symid.estimation import doses, estimate
from tests.studies.variants import DoseStudy

GRAPH = Graph("C -> {X Y}; X -> Y")


def study(seed, n):
    """The curve is sin(x)."""
    c, first, noise = np.random.default_rng(seed).normal(size=(3, n))
    x = 0.4 * c + first
    return pd.DataFrame({"C": c, "X": x, "Y": np.sin(x) + c * (2 + x / 2) + noise})


def holds(found, truth):
    return bool(((found.band[0] <= truth) & (truth <= found.band[1])).all())


@pytest.fixture(scope="module")
def curve():
    return estimate(identify(GRAPH, "P(Y | do(X))"), study(0, 2000))


def test_the_band_holds_the_curve_and_is_wider_than_the_intervals(curve):
    frame = pickle.loads(pickle.dumps(curve)).to_frame()
    assert holds(curve, np.sin(curve.doses)) and not holds(curve, 0.6 * curve.doses)
    assert (frame.band_lower < frame.lower).all() and (frame.upper < frame.band_upper).all()
    change = curve.at(0.8, -0.8)
    assert abs(change.value - 2 * np.sin(0.8)) < 3 * change.standard_error < 0.5
    assert curve.plot(Figure().subplots()).lines[0].get_ydata() == pytest.approx(frame.value)
    with pytest.raises(PositivityError, match="ask about doses from"):
        curve.at(3)


def test_the_error_includes_that_of_averaging_over_the_covariates():
    frame = study(0, 1000)
    found = estimate(GRAPH, frame.assign(Y=frame.X + 10 * frame.C), "X", "Y")
    assert found.at(0).standard_error == pytest.approx(10 * frame.C.sem(), rel=0.05)


def test_one_model_may_be_wrong(monkeypatch):
    frame = study(1, 6000)

    def error(**options):
        found = estimate(GRAPH, frame, "X", "Y", **options)
        return abs(found.values - np.sin(found.doses)).mean()

    assert error(outcome_learner=DummyRegressor()) < 0.15
    monkeypatch.setattr(doses, "_density", lambda *given: lambda _: np.ones(len(given[-1])))
    assert error() < 0.15 and error(outcome_learner=DummyRegressor()) > 0.45


def test_the_curve_stops_where_some_never_get_the_dose():
    rng = np.random.default_rng(0)
    c = rng.choice(["child", "adult"], 1500)
    x = rng.uniform(0, np.where(c == "child", 10, 20))
    frame = pd.DataFrame({"C": c, "X": x, "Y": x + (c == "adult") + rng.normal(size=1500)})
    found = estimate(GRAPH, frame, "X", "Y")
    assert 8 < found.doses[-1] < 10.3 and "where C is 'child'" in found.notes[0]
    with pytest.raises(PositivityError, match="hardly ever"):
        estimate(GRAPH, frame.assign(X=x + 30 * (c == "adult")), "X", "Y")


def test_a_jump_from_no_dose_is_left_out():
    frame = study(0, 1000).assign(X=lambda rows: rows.X.clip(0))
    frame["Y"] += 3 * (frame.X > 0)
    found = estimate(GRAPH, frame, "X", "Y")
    assert holds(found, 3 + np.sin(found.doses)) and "starts above" in found.notes[-1]


def test_clusters_and_survey_weights():
    frame = study(2, 500)
    once = estimate(GRAPH, frame, "X", "Y").at(0)
    copies = frame.reset_index().loc[frame.index.repeat(4)]
    found = estimate(GRAPH, copies, "X", "Y", clusters="index").at(0)
    assert 0.85 < found.standard_error / once.standard_error < 1.6  # Lone rows would give 0.5.
    frame = study(3, 4000)
    chance = np.where(frame.Y > 0, 0.9, 0.3)
    frame = frame.assign(w=1 / chance)[np.random.default_rng(0).random(4000) < chance]
    found = estimate(GRAPH, frame, "X", "Y", survey_weights="w")
    assert holds(found, np.sin(found.doses))


@pytest.mark.parametrize(("family", "seed"), [("coded categories", 1), ("rare outcome", 0)])
def test_awkward_studies(family, seed):
    awkward = DoseStudy(family, seed)
    found = estimate(Graph(awkward.graph_text), awkward.frame(), "X", "Y")
    assert holds(found, awkward.curve(found.doses))


def test_refusals():
    frame = study(0, 200)
    with pytest.raises(DataError, match="needs 100 rows"):
        estimate(GRAPH, frame[:50], "X", "Y")
    with pytest.raises(QueryError, match="needs a valid adjustment set"):
        estimate(GRAPH, frame.drop(columns="C"), "X", "Y")
    with pytest.raises(QueryError, match=r"at\(dose, reference\)"):
        estimate(GRAPH, frame, "X", "Y", active=1, reference=0)
