"""Audits against simulated models whose worlds share their noise."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, LogisticRegression

from symid import Graph
from symid.criteria.selection import select_paths
from symid.errors import DataError, NotEstablished, NotIdentifiable, PositivityError, QueryError
from symid.fairness import audit, audit_predictions, prediction_paths

FULL = Graph("C -> {A M L Y}; A -> {M L Y}; M -> {L Y}; L -> Y")
MEDIATION = Graph("A -> M -> Y; A -> Y")
THREE_BLOCKS = ["A -> Y", "A -> M -> Y", "A -> M -> L -> Y"]
WITNESS = ["A -> Y", "A -> M -> L -> Y"]
DISCRETE = {
    "C": lambda u: (u > 0) * 1,
    "M": lambda a, c, u: (u + 0.8 * a - 0.5 * c > 0) * 1,
    "L": lambda a, c, m, u: (u + m * (1 - 0.5 * a) - 0.6 * a + 0.3 * c > 0) * 1,
    "Y": lambda a, c, m, el, u: (u + 0.4 * a * m + 0.2 * a + el + c - 0.3 * m > 1) * 1,
}
CURVED = {
    "C": lambda u: u,
    "M": lambda a, c, u: 0.5 * a + np.sin(c) + u,
    "L": lambda a, c, m, u: 0.5 * m - 0.6 * a + 0.3 * c + u,
    "Y": lambda a, c, m, el, u: a * (1 + 0.5 * m) + el + 0.3 * el**2 + c + 0.5 * u,
}
LINEAR = {
    "C": lambda u: u,
    "M": lambda a, c, u: a + c + u,
    "L": lambda a, c, m, u: 2 * m - a + c + u,
    "Y": lambda a, c, m, el, u: 0.5 * a + m + 1.5 * el + c + u,
}


def simulate(model, size, seed):
    """A frame, and each row's outcome with the attribute set path by path."""
    u = np.random.default_rng(seed).normal(size=(5, size))
    c = model["C"](u[0])
    a = (u[1] + 0.4 * c > 0.2) * 1

    def world(paths, on=1, off=0):
        def at(path):
            return on if path in paths else off

        m = model["M"](at("A -> M -> Y"), c, u[2])
        inner = model["M"](at("A -> M -> L -> Y"), c, u[2])
        el = model["L"](at("A -> L -> Y"), c, inner, u[3])
        return {"M": m, "L": el, "Y": model["Y"](at("A -> Y"), c, m, el, u[4])}

    return pd.DataFrame({"C": c, "A": a, **world([], off=a)}), world


def truth(model, paths):
    frame, world = simulate(model, 400_000, 99)
    gap = frame.Y[frame.A == 1].mean() - frame.Y[frame.A == 0].mean()
    none, mixed, every = (w["Y"].mean() for w in (world([]), world(paths), world([], off=1)))
    return np.array([gap, mixed - none, every - mixed, gap - every + none])


def parts(found):
    return [found.gap, found.unfair, found.fair, found.non_causal]


def values(found):
    return np.array([(part.value, part.standard_error) for part in parts(found)])


@pytest.mark.parametrize(
    ("model", "paths", "method", "used"),
    [
        (DISCRETE, ["A -> Y"], "auto", "cells"),
        (DISCRETE, THREE_BLOCKS, "auto", "cells"),
        (DISCRETE, ["A -> L -> Y"], "learners", "learners"),
        (CURVED, ["A -> Y"], "auto", "learners"),
        (CURVED, THREE_BLOCKS, "auto", "learners"),
        (LINEAR, WITNESS, "linear", "linear"),
    ],
)
def test_parts_match_the_truth_and_add_up(model, paths, method, used):
    found = audit(FULL, simulate(model, 3000, 1)[0], unfair=paths, method=method)
    value, error = values(found).T
    assert found.method == used
    assert (abs(value - truth(model, paths)) < 3.5 * error).all()
    assert (error < 0.25 * abs(value[0])).all()
    assert value[1:].sum() == pytest.approx(value[0], abs=1e-14)


@pytest.mark.parametrize(
    ("model", "paths", "method"), [(DISCRETE, THREE_BLOCKS, "cells"), (LINEAR, WITNESS, "linear")]
)
def test_intervals_cover(model, paths, method):
    true = truth(model, paths)
    frames = (simulate(model, 1500, seed)[0] for seed in range(60))
    runs = np.array([values(audit(FULL, f, unfair=paths, method=method)) for f in frames])
    scores = (runs[..., 0] - true) / runs[..., 1]
    assert ((abs(scores) < 1.96).mean(0) > 0.87).all()
    assert (abs(scores.std(0) - 1) < 0.25).all()


def test_three_blocks_by_learners_agree_with_cells():
    frame = simulate(DISCRETE, 20_000, 2)[0]
    cells, learners = (
        values(audit(FULL, frame, unfair=THREE_BLOCKS, method=m)) for m in ("cells", "learners")
    )
    assert learners[:, 0] == pytest.approx(cells[:, 0], abs=1e-3)
    assert learners[:, 1] == pytest.approx(cells[:, 1], rel=0.02)


@pytest.mark.parametrize("method", ["cells", "linear", "learners"])
def test_counts_are_rows(method):
    frame = simulate(DISCRETE, 4000, 3)[0]
    counts = frame.value_counts().reset_index(name="Freq")
    counts.loc[len(counts)] = [7, 0, 0, 0, 0, 0]
    options = {"unfair": ["A -> Y"], "method": method}
    weighted = audit(FULL, pl.DataFrame(counts.to_dict("list")), weights="Freq", **options)
    tolerance = 2e-3 if method == "learners" else 1e-12
    assert values(weighted) == pytest.approx(values(audit(FULL, frame, **options)), abs=tolerance)


@pytest.mark.parametrize("method", ["cells", "linear", "learners"])
def test_two_text_groups_of_three(method):
    rng = np.random.default_rng(0)
    c = rng.integers(2, size=9000)
    a = np.where(rng.random(9000) < 0.2, 2 * c, rng.integers(3, size=9000))
    m = np.where((a == 2) & (rng.random(9000) < 0.2), 1, rng.integers(3, size=9000))
    y = np.array([0, 5, 1])[a] + np.array([0, 3, 1])[m] + 2 * c + rng.normal(size=9000)
    frame = pd.DataFrame({"A": np.array([*"pqr"])[a], "M": np.array([*"xyz"])[m], "C": c, "Y": y})
    graph = Graph("A -> M -> Y; A -> Y; A <- C -> Y")
    with pytest.raises(QueryError, match="name the two"):
        audit(graph, frame, "A", "Y")
    options = {"active": "r", "reference": "p", "method": method}
    if method == "learners":
        options |= {
            "outcome_learner": LinearRegression(),
            "propensity_learner": LogisticRegression(),
        }
    found = audit(graph, frame, unfair="A -> Y", **options)
    confounding = 2 * (c[a == 2].mean() - c[a == 0].mean())
    assert values(found)[1:, 0] == pytest.approx([1, 1 / 3, confounding], abs=0.09)
    assert found.switched_mean.value == pytest.approx(1 + 4 / 3 + 1, abs=0.09)


@pytest.mark.parametrize("method", ["cells", "linear", "learners"])
def test_a_part_without_paths_is_zero(method):
    frame = simulate(DISCRETE, 1000, 0)[0]
    every = audit(MEDIATION, frame, "A", "Y", method=method)
    assert every.fair.interval == every.non_causal.interval == (0, 0)
    assert audit(FULL, frame, "A", "Y", unfair=[], method=method).unfair.interval == (0, 0)
    none = audit(Graph("A <- C -> Y"), frame, "A", "Y", method=method)
    assert none.total.interval == (0, 0) and none.non_causal.value == none.gap.value


@pytest.mark.parametrize("method", ["cells", "learners", "linear"])
def test_front_door(method):
    u = np.random.default_rng(0).normal(size=(4, 6000))
    a = (u[0] + u[1] > 0) * 1
    m = (u[2] < a) * 1
    frame = pd.DataFrame({"A": a, "M": m, "Y": 2 * m + u[0] + u[3]})
    found = audit(Graph("A -> M -> Y; A <- U -> Y"), frame, "A", "Y", method=method)
    assert values(found)[[1, 3], 0] == pytest.approx([0.683, 1.128], abs=0.08)
    assert "{U} has no column" in str(found)


def test_refusals_give_the_way_forward():
    frame = simulate(DISCRETE, 500, 0)[0]
    for graph, data, options, error, text in [
        (FULL, frame, {"unfair": WITNESS}, NotIdentifiable, 'witness.*method="linear"'),
        (Graph("A -> Y; A <-> Y"), frame, {}, NotIdentifiable, "hidden causes"),
        (Graph("A -> Y; A <-> Y"), frame, {"method": "linear"}, NotEstablished, "instrument"),
        (FULL, frame.assign(w=0.5), {"weights": "w"}, DataError, "whole counts"),
        (FULL, frame.value_counts().reset_index(), {}, DataError, "weights=.count."),
        (FULL, frame.assign(C=frame.C.where(frame.index > 0)), {}, DataError, "'C'.* in 1 of"),
        (FULL, frame.drop(columns="Y"), {}, DataError, "no column 'Y'"),
        (FULL, frame.assign(C=frame.index), {"method": "cells"}, DataError, "continuous"),
        (
            MEDIATION,
            frame.assign(M=frame.A),
            {"unfair": "A -> Y"},
            PositivityError,
            "never 1 where M",
        ),
        (Graph("A -> Y; Y [latent]"), frame, {}, QueryError, "{Y} is hidden"),
        (FULL, frame, {"method": "exact"}, QueryError, "one of"),
    ]:
        with pytest.raises(error, match=text):
            audit(graph, data, "A", "Y", **options)


def test_berkeley(corpus):
    frame = pd.read_csv(corpus / "data" / "ucb_admissions.csv")
    graph = Graph("Gender -> Dept -> Admit; Gender -> Admit")
    found = audit(graph, frame, unfair=["Gender -> Admit"], weights="Freq", state="Admitted")
    numbers = found.active_mean, found.reference_mean, found.switched_mean, found.unfair
    assert [round(n.value, 6) for n in numbers] == [0.445188, 0.303542, 0.302454, -0.001088]
    applicant = found.individual({"Gender": "Female", "Dept": "A"})
    assert (applicant.factual, applicant.value) == pytest.approx((89 / 108, 512 / 825))


def test_jobs(corpus):
    graph = Graph("treat -> job_seek -> depress2; {treat econ_hard sex age} -> {job_seek depress2}")
    frame = pd.read_csv(corpus / "data" / "jobs2.csv")
    found = audit(graph, frame, unfair=["treat -> depress2"], method="linear")
    assert values(found)[1:3, 0] == pytest.approx([-0.040265, -0.015745], abs=1e-6)


def test_one_person_in_a_linear_model():
    frame, world = simulate(LINEAR, 20_000, 0)
    found = audit(FULL, frame, unfair=WITNESS, method="linear")
    true = world(WITNESS, on=1 - frame.A.values, off=frame.A.values)["Y"]
    for row in (frame.A.argmin(), frame.A.argmax()):
        person = found.individual(row)
        assert person.value == pytest.approx(true[row], abs=0.15)
        assert person.interval[0] < person.value < person.interval[1]
        assert found.individual(frame.iloc[row]).value == person.value


def test_one_person_in_a_discrete_model():
    frame, world = simulate(DISCRETE, 100_000, 0)
    found = audit(FULL, frame, unfair=THREE_BLOCKS)
    person = {"C": 1, "A": 0, "M": 0, "L": 1, "Y": 0}
    alike = (frame[[*person]] == pd.Series(person)).all(axis=1)
    with pytest.raises(NotIdentifiable, match='noise="monotone"'):
        found.individual(person)
    true = world(THREE_BLOCKS)["Y"][alike].mean()
    assert true > 0.15
    assert found.individual(person, noise="monotone").value == pytest.approx(true, abs=0.04)


def test_one_person_with_hidden_causes_or_empty_cells():
    frame = simulate(DISCRETE, 3000, 0)[0]
    frame = frame[frame.A + frame.C + frame.M < 3]
    graph = Graph("A -> M -> Y; A -> Y; A <-> C; C -> Y")
    found = audit(graph, frame, unfair=["A -> Y"], method="linear")
    expected = frame.query("A == 1 and M == 0 and C == 1").Y.mean()
    person = found.individual({"A": 0, "M": 0, "C": 1}, model="discrete")
    assert person.value == pytest.approx(expected)
    unknown = frame.query("A == 0").C.value_counts(normalize=True)
    expected = unknown @ frame.query("A == 1 and M == 0").groupby("C").Y.mean()
    assert found.individual({"A": 0, "M": 0}, model="discrete").value == pytest.approx(expected)
    with pytest.raises(PositivityError, match="no one in the data"):
        found.individual({"A": 0, "M": 1, "C": 1}, model="discrete")


def test_paths_into_a_prediction():
    graph = Graph("A -> {Q D Z Y}; {Q D} -> Y; Q -> T; D -> S; Y -> R")
    unfair = select_paths(graph, "A", "Y", avoiding="Q")
    carried = prediction_paths(unfair, [*"AQZTSR"], "P")
    assert sorted(map("".join, carried)) == ["ADSP", "ADYRP", "AP", "AYRP", "AZP"]
    assert sorted(map("".join, ~carried)) == ["AQP", "AQTP", "AQYRP"]


def test_predictions_of_a_model_a_callable_and_an_array():
    frame, world = simulate(DISCRETE, 20_000, 0)
    frame["Y"] = np.where(frame.Y, "hired", "passed over")
    features = ["L", "A", "M", "C"]
    model = LogisticRegression().fit(frame[features], frame.Y)

    def score(rows):
        return model.predict_proba(rows[features])[:, 0]

    none, mixed = (
        score(frame.assign(A=a, **world(paths))).mean() for a, paths in [(0, []), (1, THREE_BLOCKS)]
    )
    found = audit_predictions(FULL, frame, model, unfair=THREE_BLOCKS, state="hired")
    assert found.unfair.value == pytest.approx(mixed - none, abs=3.5 * found.unfair.standard_error)
    for other in (score, score(frame)):
        again = audit_predictions(FULL, frame, other, unfair=THREE_BLOCKS, features=features)
        assert values(again) == pytest.approx(values(found))
    decided = audit_predictions(FULL, frame, model, "A", decisions=True, state="hired")
    rates = pd.Series(model.predict(frame[features]) == "hired").groupby(frame.A).mean()
    assert decided.gap.value == pytest.approx(rates[1] - rates[0])
    with pytest.raises(QueryError, match="also reads"):
        audit_predictions(FULL, frame, model, "A", features=["A"])
    with pytest.raises(DataError, match="each of the 20,000 rows"):
        audit_predictions(FULL, frame, [0.5], "A", features=["A"])


def test_predictions_from_continuous_features():
    frame = simulate(LINEAR, 3000, 0)[0]
    model = LinearRegression().fit(frame[["M", "C"]], frame.Y)
    found = audit_predictions(FULL, frame.drop(columns="Y"), model, unfair=THREE_BLOCKS)
    assert found.unfair.value == pytest.approx(model.coef_[0], rel=0.12)
    assert found.fair.value == 0


def test_an_unused_feature_has_no_effect():
    frame = simulate(DISCRETE, 1000, 0)[0]
    found = audit_predictions(
        MEDIATION, frame, 0.3 + 0.1 * frame.M, unfair="A -> Y", features=["A", "M"]
    )
    assert found.unfair.value == 0 and found.fair.value > 0


def test_picture_and_pickle():
    found = audit(FULL, simulate(DISCRETE, 1000, 0)[0], unfair=["A -> Y"])
    bars = found.plot(Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == list(values(found)[[1, 2, 3, 0], 0])
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
