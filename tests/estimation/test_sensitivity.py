"""Biases, robustness values and E-values, against what a simulated hidden cause really does."""

import numpy as np
import pandas as pd
import pytest
import sympy

import symid
from symid import Graph, LinearSCM, QueryError
from symid.estimation import e_value, estimate

SEEN = Graph("C -> {X Y}; X -> Y")
WHOLE = Graph("C -> {X Y}; X -> Y; U -> {X Y C}")
RATIO = "P(Y=1 | do(X=1)) / P(Y=1 | do(X=0))"


def regress(frame, outcome, names):
    """The first coefficient, and the residual sum of squares."""
    design = np.column_stack([frame[names], np.ones(len(frame))])
    slopes, (squares,), *_ = np.linalg.lstsq(design, frame[outcome], rcond=None)
    return slopes[0], squares


def share(frame, outcome, names):
    return 1 - regress(frame, outcome, [*names, "U"])[1] / regress(frame, outcome, names)[1]


def test_the_published_examples():
    assert symid.robustness_value(-4.18, 783) == pytest.approx(0.1386, abs=5e-5)
    assert e_value(3.9) == (pytest.approx(7.26, abs=5e-3), None)
    assert e_value(1 / 3.9, (0.1, 1 / 1.8)) == pytest.approx(e_value(3.9, (1.8, 10)))
    assert e_value(2, (0.9, 4)).interval == 1


def test_the_symbolic_bias_is_the_difference_of_two_regressions():
    model = LinearSCM(Graph("U -> {X Y}; C -> {X Y}; X -> Y; U [latent]"))
    bias = model.omitted_variable_bias("X", "Y", "U", "C")
    assert sympy.cancel(bias - model.adjustment_bias("X", "Y", "C")) == 0
    numeric = LinearSCM.random(WHOLE, seed=1)
    frame = numeric.sample(200_000, seed=1, backend="pandas")
    for omitted, kept in ((["U"], ["C"]), (["U", "C"], [])):
        moved = regress(frame, "Y", ["X", *kept])[0] - regress(frame, "Y", ["X", "C", "U"])[0]
        found = numeric.omitted_variable_bias("X", "Y", omitted, kept)
        assert float(found) == pytest.approx(moved, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_fit_gives_the_exact_bias_of_the_hidden_cause(seed):
    frame = LinearSCM.random(WHOLE, seed=seed).sample(300, seed=seed, backend="pandas")
    found = LinearSCM(SEEN).fit(frame[["C", "X", "Y"]]).sensitivity("X", "Y")
    short, squares = regress(frame, "Y", ["X", "C"])
    moved = abs(short - regress(frame, "Y", ["X", "C", "U"])[0])
    shares = share(frame, "X", ["C"]), share(frame, "Y", ["X", "C"])
    assert found.bias(*shares) == pytest.approx(moved)
    t = short / np.sqrt(squares / 297 / regress(frame, "X", ["C"])[1])
    assert (strength := found.robustness_value) == pytest.approx(symid.robustness_value(t, 297))
    assert found.bias(strength, strength) == pytest.approx(abs(short))
    assert found.interval_robustness_value < strength


def binary_study(rng, size):
    c, u = rng.integers(2, size=(2, size))
    chance = 0.2 + 0.2 * c + 0.4 * u
    x = (rng.random(size) < chance).astype(int)
    return pd.DataFrame({"C": c, "U": u, "X": x}), chance


@pytest.mark.parametrize("is_coarse", [True, False])
def test_the_bound_on_an_adjusted_estimate_holds_and_is_nearly_reached(is_coarse):
    rng = np.random.default_rng(0)
    frame, chance = binary_study(rng, size := 10_000)
    frame["Y"] = frame.X + frame.C + frame.U + rng.normal(size=size)
    seen, cells = 0.4 + 0.2 * frame.C, frame.groupby(["X", "C"]).Y.transform("mean")
    of_x = 1 - np.mean(1 / (seen * (1 - seen))) / np.mean(1 / (chance * (1 - chance)))
    of_y = 1 - np.mean((frame.Y - frame.X - frame.C - frame.U) ** 2) / np.var(frame.Y - cells)
    frame["C"] = frame.C + (0 if is_coarse else rng.normal(size=size) / 20)
    found = estimate(SEEN, frame[["C", "X", "Y"]], "X", "Y")
    assert 0.8 < (found.value - 1) / found.sensitivity().bias(of_x, of_y) < 1.05


def test_the_e_value_of_a_spurious_ratio_is_below_the_strength_of_its_cause():
    rng = np.random.default_rng(0)
    frame, _ = binary_study(rng, size := 20_000)
    frame["Y"] = (rng.random(size) < 0.2 + 0.3 * frame.U).astype(int)
    found = estimate(symid.identify(SEEN, RATIO), frame[["C", "X", "Y"]])
    point, interval = e_value(found)
    assert (point, interval) == e_value(found.value, found.interval)
    assert 1 < interval < point < 3  # No risk ratio of U with X or with Y is over 3.
    with pytest.raises(QueryError, match="use e_value"):
        found.sensitivity()
    with pytest.raises(QueryError, match="needs a ratio"):
        e_value(estimate(SEEN, frame[["C", "X", "Y"]], "X", "Y"))


def test_effects_that_are_not_by_adjustment_are_refused():
    graph = Graph("Z -> X -> Y; X <-> Y")
    fit = LinearSCM(graph).fit(LinearSCM.random(graph, seed=0).sample(200))
    with pytest.raises(QueryError, match="by adjustment"):
        fit.sensitivity("X", "Y")
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=[*"XMY"])
    with pytest.raises(QueryError, match="by adjustment"):
        estimate(Graph("X -> M -> Y; X <-> Y"), frame, "X", "Y").sensitivity()
    frame["Z"] = frame.X * frame.M
    with pytest.raises(QueryError, match="by adjustment"):
        estimate(graph, frame, "X", "Y", instrument="Z").sensitivity()


@pytest.mark.parametrize("arguments", [(-1,), ("2",), (2, (3, 4)), (2, 3), (float("nan"),)])
def test_bad_ratios_are_refused(arguments):
    with pytest.raises(QueryError):
        e_value(*arguments)


def test_the_zero_contour_passes_through_the_robustness_value():
    figure = pytest.importorskip("matplotlib.figure")
    fit = LinearSCM(SEEN).fit(LinearSCM.random(SEEN, seed=0).sample(300))
    found = fit.sensitivity("X", "Y")
    line = found.plot(figure.Figure().subplots()).collections[-1].get_paths()[0].vertices
    assert abs(line - found.robustness_value).max(axis=1).min() < 0.01


def test_clusters_weights_and_other_populations():
    frame = LinearSCM.random(SEEN, seed=2).sample(300, seed=2, backend="pandas")
    rng = np.random.default_rng(0)
    frame = frame.assign(site=np.arange(300) // 10, w=rng.integers(1, 4, 300))
    model, plain = LinearSCM(SEEN), frame[["C", "X", "Y"]]
    weighted = model.fit(frame.drop(columns="site"), survey_weights="w").sensitivity("X", "Y")
    repeated = model.fit(plain.loc[plain.index.repeat(frame.w)]).sensitivity("X", "Y")
    assert weighted.robustness_value == pytest.approx(repeated.robustness_value)
    fit = model.fit(frame.drop(columns="w"), clusters="site")
    clustered = fit.sensitivity("X", "Y")
    assert clustered.scale == pytest.approx(model.fit(plain).sensitivity("X", "Y").scale)
    assert clustered.estimate.interval == pytest.approx(fit.total_effect("X", "Y").interval)

    z = rng.integers(0, 2, 300)
    arms = frame.assign(Z=z, X=z ^ (rng.random(300) < 0.2))
    for graph, data, options in [
        (SEEN, plain, {}),
        (SEEN, arms, {"survey_weights": "w"}),
        (SEEN, arms, {"population": "overlap"}),
        (Graph("Z -> X -> Y; X <-> Y"), arms, {"instrument": "Z"}),
    ]:
        found = estimate(graph, data, "X", "Y", **options)
        with pytest.raises(QueryError, match="robustness value"):
            found.sensitivity()
