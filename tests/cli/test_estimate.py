import json

import numpy as np
import pytest

from symid import Graph, natural_indirect_effect
from symid.estimation import estimate
from tests.estimation.effect_models import mediated
from tests.estimation.test_compliers import trial

GRAPH = "Z -> X -> Y; Z -> Y"


@pytest.fixture
def study(tmp_path):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=1000)
    x = rng.random(1000) < 0.3 + 0.4 * z
    y = 2 * x + 3 * z + rng.normal(size=1000)
    rows = [
        f"{'fm'[a]},{'yes' if b else 'no'},{c:.4f}"
        for a, b, c in zip(z, x.tolist(), y, strict=True)
    ]
    path = tmp_path / "study.csv"
    path.write_text("\n".join(["Z,X,Y", *rows, "f,no,NA"]))
    return path


def test_formats(symid, study):
    words = "estimate", GRAPH, "X", "Y", "--data", study, "--drop-missing"
    found = json.loads(symid(*words, "--format", "json").out)
    assert found["value"] == pytest.approx(2, abs=0.2)
    assert (found["covariates"], found["rows"], found["dropped"]) == (["Z"], 1000, 1)
    assert "1 incomplete dropped" in symid(*words).out
    assert f"\\approx {found['value']:.4g}" in symid(*words, "--format", "latex").out


def test_missing_values_name_the_option(symid, study):
    run = symid("estimate", GRAPH, "X", "Y", "--data", study)
    assert run.status == 2
    assert "'Y' has missing values in 1 of 1,001" in run.err and "--drop-missing" in run.err


def test_not_identifiable(symid, study):
    run = symid("estimate", "X -> Y; X <-> Y", "X", "Y", "--data", study)
    assert run.status == 1 and "not identifiable" in run.out


def test_direct_and_indirect_add_up_and_are_named(symid, tmp_path):
    path = tmp_path / "mediated.csv"
    frame = mediated(0, 300)[1].round(4)
    frame.to_csv(path, index=False)
    text = "C -> {X M Y}; X -> M -> Y; X -> Y"
    words = "estimate", text, "X", "Y", "--data", path
    total, direct, indirect = (
        json.loads(symid(*words, *more, "--format", "json").out)
        for more in ([], ["--direct"], ["--indirect"])
    )
    assert direct["value"] + indirect["value"] == pytest.approx(total["value"], rel=1e-9)
    assert (
        indirect["value"] == estimate(natural_indirect_effect(Graph(text), "X", "Y"), frame).value
    )
    assert direct["definition"].startswith("the pure natural direct effect")
    assert "the total natural indirect effect;" in symid(*words, "--indirect").out


def test_weights_and_categories(symid, tmp_path):
    path = tmp_path / "counts.csv"
    rows = [f"{z},{x},{x * z},{30 + 10 * z}" for z in (1, 2, 3) for x in (0, 1)]
    path.write_text("\n".join(["Z,X,Y,Freq", *rows]))
    words = "estimate", GRAPH, "X", "Y", "--data", path
    assert "--weights Freq" in symid(*words).err
    run = symid(*words, "--weights", "Freq", "--categorical", "Z", "--format", "json")
    found = json.loads(run.out)
    assert (found["value"], found["rows"]) == (pytest.approx(320 / 150), 300)


def test_no_overlap_is_refused(symid, tmp_path):
    path = tmp_path / "rule.csv"
    path.write_text(
        "\n".join(["Z,X,Y", *(f"{z},{(z >= 100) * (z % 2)},{z % 7}" for z in range(200))])
    )
    run = symid("estimate", GRAPH, "X", "Y", "--data", path)
    assert run.status == 2 and "X is never 1 where Z < 101" in run.err


def test_an_instrument_is_offered_and_used(symid, tmp_path):
    trial(0, 1000).to_csv(path := tmp_path / "trial.csv", index=False)
    words = "estimate", "Z -> X -> Y; X <-> Y", "X", "Y", "--data", path
    assert "--instrument Z" in " ".join(symid(*words).out.split())
    found = json.loads(symid(*words, "--instrument", "Z", "--format", "json").out)
    assert found["interval"][0] < 2 < found["interval"][1] and found["first_stage_f"] > 100
    assert "monotonicity" in found["assumptions"][1]


def test_sampling_overlap_and_doses(symid, tmp_path):
    frame = trial(0, 600).assign(g=np.arange(600) % 40, pw=1.5, D=np.arange(600) % 97)
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    options = "--data", path, "--clusters", "g", "--survey-weights", "pw"
    text = symid(
        "estimate", "C -> {X Y}; X -> Y", "X", "Y", *options, "--population", "overlap"
    ).out
    assert "in the overlap population" in text and "40 clusters, with survey weights" in text
    assert "40 clusters" in symid("linear", "X -> Y", *options).out
    words = "estimate", "D -> Y", "D", "Y", *options
    assert len(json.loads(symid(*words, "--format", "json").out)["curve"]) == 51
    assert "band for the whole curve" in symid(*words).out
