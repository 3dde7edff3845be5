import json

import pytest

from symid import Graph, Proof, load, read, write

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
        (lambda a: a["answer"]["steps"].pop(1), "step 2"),
        (lambda a: a["answer"].update(formula=a["answer"]["query"]), "the formula"),
        (lambda a: a["graph"]["bidirected"].append(["M", "Y"]), "step"),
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
    assert check(lambda a: a["graph"].pop("bidirected"), graph=bow).status == 1
    assert check(lambda a: a["answer"].update(subforest=["X"]), graph=bow).status == 1


def test_malformed_files(check):
    assert check(lambda a: a.pop("answer")).status == 2
    assert check(lambda a: a.update(version=3)).status == 2
    assert check(lambda a: a.update(note="proved")).status == 2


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


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        (["identify", FRONT_DOOR, EFFECT], 0, "steps, for every"),
        (["identify", FRONT_DOOR, "P(Y[X=1] | X=0)", "--proof"], 0, "valid"),
        (["identify", "X -> Y", "P(Y[X=1]=1, Y[X=0]=0)", "--proof"], 1, "two worlds"),
        (["identify", "X -> Y; X <-> Y", EFFECT, "--experiments"], 0, "any experiment"),
        (["identify", "X -> Y; X <-> Y", EFFECT, "--states", "X=no,yes"], 1, "just no, yes"),
        (["pse", "A -> M -> Y; A -> Y", "A", "Y", "--direct", "--proof"], 0, "across worlds"),
        (["pse", "A -> M -> Y; A -> Y; M <-> Y", "A", "Y", "--direct"], 1, "recanting district"),
        (["pse", "A -> M -> Y; A -> Y; A <-> Y", "A", "Y", "--direct", "--proof"], 1, "hedge"),
        (["pse", "A -> M -> Y", "A", "Y", "--direct"], 0, "P(Y_a)"),
    ],
)
def test_every_answer_is_a_document(symid, tmp_path, words, status, phrase):
    printed, saved = tmp_path / "printed.json", tmp_path / "saved.json"
    run = symid(*words, "--format", "json", "--save", saved)
    printed.write_text(run.out)
    assert run.status == status
    assert str(load(printed)) == str(load(saved))
    assert str(load(saved)) in symid(*words).out
    for path in (printed, saved):
        checked = symid("check", path)
        assert checked.status == 0 and phrase in checked.out


def test_only_another_release_may_word_the_latex_otherwise(check):
    run = check(lambda a: (a.update(latex="P(Y)"), a["printing"].update(symid="0.1.5")))
    assert run.status == 0 and "not checked: the file's 'latex'" in run.out


def test_a_selected_sample_does_not_supply_the_joint(check):
    assert check(str, "--graph", f"{FRONT_DOOR}; Y -> S; S [selected]").status == 1


def test_partial_does_not_vouch_for_the_verdict_or_excuse_a_false_claim(check):
    options = "--partial", "--graph", f"{FRONT_DOOR}; M [latent]"
    assert "not checked: the file's 'identifiable'" in check(str, *options).out
    assert check(lambda a: a.update(formula="P(Y)"), *options).status == 1
