import json

import pytest

MEDIATION = "A -> M -> Y; A -> Y"


def test_coefficients_without_an_effect(symid):
    run = symid("linear", "Z -> X -> Y; X <-> Y")
    assert run.status == 0
    assert "X -> Y = cov(Y, Z)/cov(X, Z)  by instrument Z" in run.out
    assert "ffect" not in run.out


def test_paths_are_chosen_and_limited(symid):
    found = json.loads(symid("linear", MEDIATION, "A", "Y", "--indirect", "--format", "json").out)
    assert [row["name"] for row in found["paths"]] == ["A -> M -> Y"]
    assert found["effect"][0]["formula"] == found["paths"][0]["formula"]
    assert "the first 1 of 2" in symid("linear", MEDIATION, "A", "Y", "--limit", 1).out


@pytest.mark.parametrize("output_format", ["text", "latex", "json"])
def test_a_confounded_edge_gets_no_number(symid, tmp_path, output_format):
    (path := tmp_path / "d.csv").write_text("X,Y\n0,0\n1,7.77\n2,15.54\n3,23.31\n")
    run = symid("linear", "X -> Y; X <-> Y", "X", "Y", "--data", path, "--format", output_format)
    assert "not established" in run.out
    assert "7.7" not in run.out
    assert "identifiable" not in run.out


def test_jobs_ii(symid, corpus):
    causes = "treat", "econ_hard", "sex", "age"
    graph = "job_seek -> depress2; " + "; ".join(f"job_seek <- {c} -> depress2" for c in causes)
    data = corpus / "data" / "jobs2.csv"
    run = symid("linear", graph, "treat", "depress2", "--indirect", "--data", data)
    assert "effect ≈ -0.015745" in run.out
    assert "-0.040265" in run.out


def test_counts_equal_repeated_rows(symid, tmp_path):
    (counted := tmp_path / "a.csv").write_text("X;Y;n\n0;1;2\n1;1;1\n1;4;3\n2;9;0\n")
    (repeated := tmp_path / "b.csv").write_text("X,Y\n0,1\n0,1\n1,1\n1,4\n1,4\n1,4\n")
    assert "looks like counts" in symid("linear", "X -> Y", "--data", counted).err
    run = symid("linear", "X -> Y", "--data", counted, "--weights", "n")
    assert "X -> Y ≈ 2.25 (s.e. 0.866" in run.out
    assert run == symid("linear", "X -> Y", "--data", repeated)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("X,Y\nlow,1\nhigh,2\nlow,3\n", [], "'low', which is not a number"),
        ("X,Y\n1,1\n2,2\n", [], "too few rows"),
        ("X,Y,p\n1,1,0.5\n2,2,0.5\n", ["--weights", "p"], "whole counts"),
        ("X,Y\n1,1\n2,2\n", ["--direct"], "give X and Y"),
    ],
)
def test_bad_input(symid, tmp_path, text, options, message):
    (path := tmp_path / "d.csv").write_text(text)
    run = symid("linear", "X -> Y", "--data", path, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
