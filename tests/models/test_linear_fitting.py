import pickle
import random
from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy

from symid import Graph
from symid.errors import DataError, NotEstablished, QueryError
from symid.models.linear.fitting import fit
from symid.models.linear.identification import identify_coefficients
from symid.models.linear.model import LinearSCM
from symid.models.linear.observed import Covariance, Minor
from symid.testing import (
    admgs,
    examples,
    oracles,
)
from tests.models.linear_truth import Truth

INSTRUMENT = Graph("Z -> X -> Y; X <-> Y")


def test_formulas_and_fits_to_exact_moments_give_the_true_values():
    rng, seen = random.Random(1), Counter()
    graphs = admgs(
        min_nodes=7,
        max_nodes=7,
        min_edges=6,
        max_edges=12,
        max_bidirected=6,
        max_hidden=2,
        shape="uniform",
    )
    for seed, graph in enumerate(examples(graphs, 45, seed=1)):
        truth, model = Truth(graph, seed), LinearSCM(graph)
        formulas = identify_coefficients(model)
        fitted = fit(model, truth.frame(np.random.default_rng(seed), 40, exact=True))
        for edge, answer in formulas.items():
            seen[answer.method] += 1
            assert answer.established == (edge in fitted.coefficients)
            if answer.established:
                assert truth.value(answer.formula) == pytest.approx(truth.beta[edge])
                assert fitted.coefficient(*edge).value == pytest.approx(truth.beta[edge])
        for x, y in permutations(graph.observed, 2):
            if len(paths := oracles.causal_paths(graph, x, y)) < 2:
                continue
            for chosen in paths, rng.sample(paths, len(paths) // 2):
                answer = formulas.path_effect(chosen)
                seen["effect", answer.established] += 1
                if answer.established:
                    assert truth.value(answer.formula) == pytest.approx(truth.along(chosen))
                    assert fitted.path_effect(chosen).value == pytest.approx(truth.along(chosen))
                else:
                    with pytest.raises(NotEstablished):
                        fitted.path_effect(chosen)
    assert len(seen) == 6
    assert min(seen.values()) >= 2


def test_a_hidden_mediator_beside_an_edge():
    graph = Graph("X -> Y; X -> U -> Y; U [latent]")
    formulas = identify_coefficients(LinearSCM(graph))
    assert formulas.not_established == graph.directed
    assert not formulas.path_effect("X -> Y").established
    assert str(formulas.total_effect("X", "Y").formula) == "cov(X, Y)/var(X)"


def test_an_effect_can_be_established_where_its_coefficients_are_not():
    formulas = identify_coefficients(LinearSCM(Graph("X -> M -> Y; X -> Y; M <-> Y")))
    assert formulas.not_established == (("M", "Y"), ("X", "Y"))
    assert formulas.total_effect("X", "Y").method == "adjustment"


def test_large_determinants_stay_whole_and_still_compute():
    graph = Graph(directed=[("X", "Y")] + [(f"C {i}", v) for i in range(11) for v in "XY"])
    formula, truth = identify_coefficients(LinearSCM(graph))["X", "Y"].formula, Truth(graph)
    assert formula.has(Minor)
    assert truth.value(pickle.loads(pickle.dumps(formula))) == pytest.approx(truth.beta["X", "Y"])
    symbols = list(formula.free_symbols)
    entries = [truth.sigma[truth.at[s.nodes[0]], truth.at[s.nodes[1]]] for s in symbols]
    assert sympy.lambdify(symbols, formula)(*entries) == pytest.approx(truth.beta["X", "Y"])
    assert r"\sigma_{\text{C 0},X}" in sympy.latex(formula)
    assert Covariance.of("a, b", "c") != Covariance.of("a", "b, c")


def test_an_effect_along_very_many_paths_names_its_parts():
    layers = [["X"], *([f"A{i}", f"B{i}"] for i in range(20)), ["Y"]]
    edges = [(u, v) for above, below in pairwise(layers) for u in above for v in below]
    formulas = identify_coefficients(LinearSCM(Graph(directed=edges)))
    formula = formulas.path_effect(treatment="X", outcome="Y", first_edges="A0", through="B19")
    assert len(str(formula.formula)) < 30_000
    # Uncorrelated parents of unit variance make each coefficient 1, so the paths are counted.
    values = {
        s: int(s.nodes[0] == s.nodes[1] or s.nodes in edges or s.nodes[::-1] in edges)
        for s in formula.formula.free_symbols
    }
    assert sympy.lambdify(list(values), formula.formula)(*values.values()) == 2**18


def test_jobs_ii(corpus):
    edges = [(c, v) for c in ("treat", "econ_hard", "sex", "age") for v in ("job_seek", "depress2")]
    model = LinearSCM(Graph(directed=[*edges, ("job_seek", "depress2")]))
    for read in pd.read_csv, pl.read_csv:
        fitted = fit(model, read(corpus / "data" / "jobs2.csv"))
        indirect = fitted.path_effect(["treat -> job_seek -> depress2"])
        assert indirect.value == pytest.approx(-0.015745, abs=1e-6)
        assert fitted.path_effect(["treat -> depress2"]).value == pytest.approx(-0.040265, abs=1e-6)


def test_standard_errors_follow_the_jackknife_through_chained_steps():
    graphs = admgs(
        min_nodes=5, max_nodes=5, min_edges=6, max_edges=6, min_bidirected=4, max_bidirected=4
    )
    source, checked = iter(examples(graphs, 200, seed=2)), Counter()
    while min(checked["subtracted"], checked["known"]) < 1:
        graph = next(source)
        model, truth = LinearSCM(graph), Truth(graph)
        frame = truth.frame(np.random.default_rng(0), 20_000)
        fitted = fit(model, frame)
        into = {v == r.outcome for r in fitted._plan.regressions for _, v in r.subtracted}
        kinds = {"subtracted": False in into, "known": True in into}
        if fitted.weak_instruments or not any(v and checked[k] < 1 for k, v in kinds.items()):
            continue
        checked.update(kind for kind in kinds if kinds[kind])
        # Leaving out one row moves an estimate by that row's influence over n.
        for row in range(3):
            without = fit(model, frame.drop(row))
            for edge, estimate in fitted.coefficients.items():
                moved = (estimate.value - without.coefficient(*edge).value) * len(frame)
                assert moved == pytest.approx(fitted._known[edge].influence[row], 0.01, 0.01)


def test_intervals_cover_under_heteroskedasticity():
    graph = Graph("Z -> X -> M -> Y; X -> Y; X <-> M; W -> M; M <-> Y")
    truth, model, rng = Truth(graph), LinearSCM(graph), np.random.default_rng(0)
    paths = [("X", "M", "Y"), ("X", "Y")]
    at = truth.at
    intercept = 1 - truth.beta["X", "Y"] - truth.beta["M", "Y"]
    expected = [truth.along(paths[:1]), truth.along(paths), intercept]
    expected += [truth.omega[at["Y"], at["Y"]], truth.omega[at["M"], at["Y"]]]
    hits = np.zeros(5)
    for _ in range(300):
        f = fit(model, truth.frame(rng, 1500))
        found = [f.path_effect(paths[:1]), f.total_effect("X", "Y"), f.intercept("Y")]
        found += [f.noise_variance("Y"), f.noise_covariance("M", "Y")]
        hits += [e.interval[0] < t < e.interval[1] for e, t in zip(found, expected, strict=True)]
    assert np.all((hits > 0.91 * 300) & (hits < 0.985 * 300)), hits / 300


def test_the_fitted_model_reproduces_the_covariances():
    truth = Truth(INSTRUMENT)
    frame = truth.frame(np.random.default_rng(0), 50, exact=True)
    model = fit(LinearSCM(INSTRUMENT), frame).model
    for u, v in ("XY", "YY", "ZY"):
        assert float(model.covariance(u, v)) == pytest.approx(truth.sigma[truth.at[u], truth.at[v]])


def test_results_survive_pickling():
    model, frame = LinearSCM(INSTRUMENT), Truth(INSTRUMENT).frame(np.random.default_rng(0), 50)
    for result in model.identify_coefficients(), model.fit(frame):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_confounded_coefficient_is_never_returned():
    graph = Graph("X -> Y; X <-> Y")
    fitted = fit(LinearSCM(graph), Truth(graph).frame(np.random.default_rng(0), 50))
    assert not fitted.coefficients
    for ask in (
        lambda: fitted.coefficient("X", "Y"),
        lambda: fitted.total_effect("X", "Y"),
        lambda: fitted.intercept("Y"),
        lambda: fitted.model,
    ):
        with pytest.raises(NotEstablished, match="not established"):
            ask()


def test_weak_instruments_are_reported_with_the_first_stage_f():
    frame = Truth(INSTRUMENT).frame(np.random.default_rng(0), 500)
    strong = fit(LinearSCM(INSTRUMENT), frame)
    first = strong.coefficient("Z", "X")
    f = strong.coefficient("X", "Y").first_stage_f
    assert f == pytest.approx((first.value / first.standard_error) ** 2)
    assert not strong.weak_instruments
    weak = fit(LinearSCM(INSTRUMENT), frame.assign(Z=frame.Z.to_numpy()[::-1]))
    assert weak.weak_instruments == (("X", "Y"),)
    assert "-inf to inf); weak instrument" in str(weak.total_effect("X", "Y"))
    assert np.isfinite(weak.total_effect("Z", "Y").interval).all()


def test_fixed_coefficients_are_honoured():
    graph = Graph("Z -> X -> Y; Z -> Y; X <-> Y")
    truth = Truth(graph)
    frame = truth.frame(np.random.default_rng(0), 50, exact=True)
    fitted = fit(LinearSCM(graph, {("Z", "Y"): truth.beta["Z", "Y"]}), frame)
    assert fitted.coefficient("X", "Y").value == pytest.approx(truth.beta["X", "Y"])
    assert fitted.coefficient("Z", "Y").standard_error == 0
    zero = fit(LinearSCM(graph, {("Z", "Y"): 0}), frame)
    assert zero.coefficient("X", "Y").value == pytest.approx(
        frame.Z.cov(frame.Y) / frame.Z.cov(frame.X)
    )
    assert zero.path_effect("Z -> Y").value == 0


@pytest.mark.parametrize(
    "given",
    [
        {"coefficients": dict.fromkeys(INSTRUMENT.directed, sympy.Symbol("b"))},
        {"coefficients": {("X", "Y"): 2 * sympy.Symbol("b")}},
        {"intercepts": {"Y": 0}},
        {"variances": {"Y": 1}},
    ],
)
def test_other_constraints_are_refused(given):
    with pytest.raises(QueryError, match="a fit cannot"):
        fit(LinearSCM(INSTRUMENT, **given), Truth(INSTRUMENT).frame(np.random.default_rng(0), 20))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.drop(columns=["A", "B", "C"]), "no column 'A'"),
        (lambda f: f.assign(A=f.A.where(f.index > 0)), "'A' has missing"),
        (lambda f: f.assign(A="low"), "'A' holds"),
        (lambda f: f.assign(A=np.inf), "'A' has infinite"),
        (lambda f: f.assign(A=0.1), "'A' is constant"),
        (lambda f: f.assign(A=2 * f.B + 1), "{A, B} are collinear"),
        (lambda f: f[:4], "too few rows"),
        (lambda f: f[:0], "no rows"),
    ],
)
def test_bad_frames(spoil, message):
    graph = Graph("A -> Y; B -> Y; C -> Y")
    with pytest.raises(DataError, match=message):
        fit(LinearSCM(graph), spoil(Truth(graph).frame(np.random.default_rng(0), 20)))
