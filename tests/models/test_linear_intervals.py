"""Errors and intervals of linear fits, with few rows and with weak instruments."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from symid import Graph, LinearSCM
from symid.models.linear.distributions import f_quantile, f_tail, t_multiple
from tests.studies.linear import LinearStudy

ONE = LinearSCM(Graph("Z -> X -> Y; X <-> Y"))
TWO = LinearSCM(Graph("{Z1 Z2} -> X -> Y; X <-> Y"))


def covers(estimate, truth):
    return estimate.interval[0] <= truth <= estimate.interval[1]


def instrumented(seed, slopes, rows=300, leak=0):
    """The effect is 1, and the confounding is strong. The last instrument may `leak` into Y."""
    rng = np.random.default_rng(seed)
    z, hidden = rng.normal(size=(len(slopes), rows)), rng.normal(size=rows)
    x = slopes @ z + hidden
    y = x + leak * z[-1] + 0.95 * hidden + 0.3 * rng.normal(size=rows)
    names = ["Z"] if len(slopes) == 1 else [f"Z{i + 1}" for i in range(len(slopes))]
    return pd.DataFrame({"X": x, "Y": y, **dict(zip(names, z, strict=True))})


@pytest.mark.parametrize("above", [1, 2.5, 40, 30_000])
@pytest.mark.parametrize("below", [1, 1.3, 7, 500, 3e6])
def test_distributions_agree_with_scipy(above, below):
    for level in 0.05, 0.5, 0.95, 0.99999:
        expected = stats.f.ppf(level, above, below)
        assert f_quantile(level, above, below) == pytest.approx(expected, rel=1e-5)
        assert f_tail(expected, above, below) == pytest.approx(1 - level, rel=1e-5)
    assert t_multiple(0.9, below) == pytest.approx(stats.t.ppf(0.95, below))


def test_errors_are_those_of_leaving_each_row_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.exponential(size=(24, 3)), columns=[*"CXY"])
    frame["G"], frame["H"] = [*"abc"] * 8, [*"pq"] * 12
    model = LinearSCM(Graph("{C G H X} -> Y"))
    found = model.fit(frame).coefficient("X", "Y")
    others = [model.fit(frame.drop(row)).coefficient("X", "Y").value for row in frame.index]
    assert found.standard_error == pytest.approx(np.linalg.norm(np.array(others) - found.value))


def test_small_mediation(corpus):
    model = LinearSCM(Graph("mulch -> damp -> crop; mulch -> crop"))
    found = model.fit(corpus / "reported" / "small_mediation.csv").path_effect(
        "mulch -> damp -> crop"
    )
    assert found.standard_error == pytest.approx(2.65, rel=0.12)


@pytest.mark.parametrize("family", ["10 to 30 rows", "10 to 30 rows, skewed and uneven"])
def test_intervals_cover_with_few_rows(family):
    hits = []
    for seed in range(200):
        study = LinearStudy(family, "mediation", seed)
        fitted = LinearSCM(Graph(study.graph_text)).fit(study.frame())
        hits.append([covers(fitted.path_effect(paths), truth) for paths, truth in study.questions])
    assert np.mean(hits, axis=0).min() >= 0.92


def test_a_single_treated_row_gives_no_false_precision():
    frame = pd.DataFrame({"X": np.arange(200) == 0, "Y": np.random.default_rng(0).normal(size=200)})
    assert LinearSCM(Graph("X -> Y")).fit(frame).coefficient("X", "Y").standard_error > 0.9


def test_the_interval_of_a_variance_is_positive_and_covers():
    rng, model = np.random.default_rng(0), LinearSCM(Graph("X -> Y"))
    frames = (pd.DataFrame(rng.normal(size=(15, 2)), columns=[*"XY"]) for _ in range(150))
    found = [model.fit(frame).noise_variance("Y") for frame in frames]
    assert min(estimate.interval[0] for estimate in found) > 0
    assert np.mean([covers(estimate, 1) for estimate in found]) >= 0.92


@pytest.mark.parametrize("slopes", [[0.01, 1], [1, 0.01]])
def test_a_weak_instrument_does_not_spoil_a_strong_one(slopes):
    frame = instrumented(0, slopes, 1000)
    found = TWO.fit(frame).coefficient("X", "Y")
    z = np.column_stack([np.ones(1000), frame.Z1, frame.Z2])
    predicted = z @ np.linalg.lstsq(z, frame.X, rcond=None)[0]
    assert found.value == pytest.approx(np.polyfit(predicted, frame.Y, 1)[0])
    assert found.standard_error < 0.04
    assert np.ptp(found.interval) == pytest.approx(3.92 * found.standard_error, rel=0.06)
    assert not found.weak


def test_instruments_are_tested_against_each_other():
    fits = [TWO.fit(instrumented(seed, [0.5, 0.5])) for seed in range(200)]
    p_values = [fitted.coefficient("X", "Y").overidentification.p_value for fitted in fits]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert 3 <= sum(bool(fitted.conflicting_instruments) for fitted in fits) <= 18
    leaky = TWO.fit(instrumented(0, [0.5, 0.5], leak=0.4))
    assert leaky.conflicting_instruments == (("X", "Y"),)
    assert "the instruments disagree" in str(leaky.total_effect("X", "Y"))
    assert ONE.fit(instrumented(0, [1])).coefficient("X", "Y").overidentification is None


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_the_far_end_of_an_interval_is_where_anderson_and_rubin_reject(level):
    frame = instrumented(3, [0.2])
    found = ONE.fit(frame).coefficient("X", "Y")
    low, high = found.interval_at(level)
    assert found.value - low > 1.2 * (high - found.value)
    test = LinearSCM(Graph("Z -> Y")).fit(frame.assign(Y=frame.Y - low * frame.X))
    assert abs(np.array(test.coefficient("Z", "Y").interval_at(level))).min() < 1e-4


@pytest.mark.parametrize("slopes", [[0.0], [0.1], [0.07] * 6])
def test_intervals_cover_with_weak_instruments(slopes):
    hits = []
    for seed in range(100):
        frame = instrumented(seed, slopes)
        frame["W"] = 2 * frame.Y + np.random.default_rng([seed, 1]).normal(size=len(frame))
        instruments = " ".join(name for name in frame if "Z" in name)
        fitted = LinearSCM(Graph(f"{{{instruments}}} -> X -> Y -> W; X <-> Y")).fit(frame)
        found = fitted.coefficient("X", "Y")
        usual = abs(found.value - 1) < 1.96 * found.standard_error
        hits.append([covers(found, 1), covers(fitted.total_effect("X", "W"), 2), usual])
    direct, product, usual = np.mean(hits, axis=0)
    assert min(direct, product) >= 0.92 > usual


def test_exact_relations_are_no_obstacle():
    frame = instrumented(0, [1])
    complied = ONE.fit(frame.assign(X=frame.Z)).coefficient("X", "Y")
    plain = LinearSCM(Graph("Z -> Y")).fit(frame).coefficient("Z", "Y")
    assert complied.interval == pytest.approx(plain.interval, rel=1e-4)
    assert ONE.fit(frame.assign(Y=2 * frame.X)).coefficient("X", "Y").interval == pytest.approx(
        [2, 2]
    )
