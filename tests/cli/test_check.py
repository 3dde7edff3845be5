import json

import pytest

from symid import Graph, Proof, read, write

FRONT_DOOR = "X -> M -> Y; X <-> Y"
EFFECT = "P(Y | do(X))"


@pytest.fixture
def check(symid, tmp_path):
    """Check the command's own JSON answer, after a change to it."""

    def run(change=lambda answer: None, *options, graph=FRONT_DOOR):
        words = "identify", graph, EFFECT, "--proof", "--width", 40, "--format", "json"
        change(answer := json.loads(symid(*words).out))
        (path := tmp_path / "proof.json").write_text(json.dumps(answer))
        return symid("check", path, *options)

    return run


def test_the_json_answer_is_a_proof(check):
    run = check()
    assert run.status == 0
    assert run.out.startswith(f"valid: {EFFECT} = ")
    assert str(Graph(FRONT_DOOR)) in run.out
    assert "not checked" not in run.out


def test_save_and_another_graph(symid, tmp_path):
    path = tmp_path / "p.json"
    assert symid("identify", FRONT_DOOR, EFFECT, "--save", path).status == 0
    assert json.loads(symid("check", path, "--format", "json").out)["valid"] is True
    assert symid("check", path, "--graph", "X -> M -> Y").status == 0
    run = symid("check", path, "--graph", f"{FRONT_DOOR}; X -> Y")
    assert (run.status, run.out[:13]) == (1, "invalid: step")
    assert symid("identify", path, EFFECT, "--save", path).status == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a.update(formula="P(Y | X)"), "'formula'"),
        (lambda a: a.update(query="P(M | do(X))"), "'query'"),
        (lambda a: a.update(latex="P(Y)"), "'latex'"),
        (lambda a: a.update(identifiable=False), "'identifiable'"),
        (lambda a: a["derivation"]["steps"][0].update(after="P(Y)"), "'derivation'"),
        (lambda a: a["saved"]["steps"].pop(1), "step 2"),
        (lambda a: a["saved"].update(formula=a["saved"]["query"]), "the formula"),
        (lambda a: a["saved"]["graph"]["bidirected"].append(["M", "Y"]), "step"),
    ],
)
def test_tampering_fails(check, change, cause):
    run = check(change)
    assert run.status == 1
    assert cause in run.out


def test_what_is_not_checked_is_said(check):
    assert "not checked: the file's 'values'" in check(lambda a: a.update(values=[1])).out


def test_a_refusal_is_checked_too(check):
    bow = "X -> Y; X <-> Y"
    assert check(graph=bow).status == 0
    assert check(lambda a: a["saved"]["graph"].pop("bidirected"), graph=bow).status == 1
    assert check(lambda a: a["saved"]["hedge"].update(subforest=["X"]), graph=bow).status == 1


def test_malformed_files(check):
    assert check(lambda a: a.pop("saved")).status == 2
    assert check(lambda a: a["saved"].update(version=2)).status == 2
    assert check(lambda a: a["saved"].update(note="proved")).status == 2


@pytest.mark.parametrize("form", ["dagitty", "dot", "gml", "json"])
def test_convert(symid, tmp_path, form):
    assert symid("convert", FRONT_DOOR, "-o", path := tmp_path / f"g.{form}").status == 0
    assert read(path) == Graph(FRONT_DOOR)
    assert symid("convert", path, "--to", form).out == path.read_text()
    assert symid("check", path).status == 2


def test_a_partial_proof_does_not_show_a_query_identifiable(symid, tmp_path):
    write(Proof(Graph("X -> Y; X <-> Y"), EFFECT), path := tmp_path / "start.json")
    answer = json.loads(symid("check", path, "--partial", "--format", "json").out)
    assert (answer["valid"], answer["identifiable"]) == (True, None)


def test_an_answer_of_the_first_release_with_a_state_of_one_letter(symid, tmp_path):
    words = "identify", "Sex -> Y", 'P(Y | do(Sex="f"))', "--proof", "--format", "json"
    answer = json.loads(symid(*words).out)
    answer |= {"query": "P(Y | do(Sex=f))", "formula": "P(Y | Sex=f)"}
    answer["printing"]["symid"] = "0.1.0"
    (path := tmp_path / "old.json").write_text(json.dumps(answer))
    assert symid("check", path).status == 0
