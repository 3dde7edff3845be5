import itertools
import json

import pytest

COLLEGE = "A -> {Q D Y}; Q -> Y; D -> Y"
WITNESS = "A -> {M L Y}; C -> {M L Y}; M -> {L Y}; L -> Y"
BERKELEY = "Gender -> Dept -> Admit; Gender -> Admit"


@pytest.mark.parametrize(
    ("options", "query"),
    [
        (["--path", "A -> Y", "--path", "A->D->Y"], "P(Y_ā(Q_a, D_ā))"),
        (["A", "Y", "--first-edge", "A -> Y", "D"], "P(Y_ā(Q_a, D_ā))"),
        (["A", "Y", "--avoiding", "Q"], "P(Y_ā(Q_a, D_ā))"),
        (["A", "Y", "--through", "D"], "P(Y_a(Q_a, D_ā))"),
        (["A", "Y", "--direct"], "P(Y_ā(D_a, Q_a))"),
        (["A", "Y", "--indirect"], "P(Y_a(D_ā, Q_ā))"),
        (["A", "Y"], "P(Y_ā)"),
    ],
)
def test_ways_of_choosing(symid, options, query):
    run = symid("pse", COLLEGE, *options, "--format", "json")
    assert (run.status, json.loads(run.out)["query"]) == (0, query)


def test_a_witness_gets_the_linear_form(symid):
    words = "pse", WITNESS, "--path", "A -> Y", "A -> M -> L -> Y", "--format"
    run = symid(*words, "json")
    answer = json.loads(run.out)
    assert (run.status, answer["witness"], answer["formula"]) == (1, "M", None)
    terms = {frozenset(term.split("*")) for term in answer["linear"]["per_unit"].split(" + ")}
    assert terms == {frozenset(["θ^y_a"]), frozenset(["θ^y_l", "θ^l_m", "θ^m_a"])}
    assert answer["linear"]["latex"] in symid(*words, "latex").out


def test_berkeley(symid, corpus):
    words = ["pse", BERKELEY, "--path", "Gender -> Admit", "--weights", "Freq"]
    words += ["--data", corpus / "data/ucb_admissions.csv"]
    assert "--active" in symid(*words).err
    words += ["--active", "Male", "--reference", "Female"]
    assert "0.302454" in symid(*words).out
    assert "--state" in symid(*words).out
    assert "= -0.00108779" in symid(*words, "--state", "Admitted").out
    assert "0.302454" in symid(*words, "--format", "latex").out


def test_a_measured_outcome(symid, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("A,M,Y\n0,0,0.5\n0,1,1.5\n1,0,2.75\n1,1,3.75\n1,1,3.75\n")
    words = "pse", "A -> M -> Y; A -> Y", "A", "Y", "--direct", "--data", path, "--exact"
    answer = json.loads(symid(*words, "--format", "json").out)
    assert (answer["values"], answer["effect"]["values"][0]["exact"]) == (None, "9/4")


def test_a_treatment_of_yes_and_no_needs_no_active_state(symid, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("A,M,Y\nno,0,0.5\nno,1,1.5\nyes,0,2.75\nyes,1,3.75\n")
    words = "pse", "A -> M -> Y; A -> Y", "A", "Y", "--direct", "--data", path, "--format", "json"
    for more, active, value in (([], "yes", 2.25), (["--active", "no"], "no", -2.25)):
        answer = json.loads(symid(*words, *more).out)
        assert (answer["active"], answer["effect"]["values"][0]["value"]) == (active, value)


def test_a_node_without_a_column_is_hidden(symid, tmp_path):
    path = tmp_path / "data.csv"
    cells = itertools.product((0, 1), repeat=3)
    rows = (f"{a},{m},{w},{2 * a + m + w / 2}\n" * (1 + a * m + a * w) for a, m, w in cells)
    path.write_text("A,M,W,Y\n" + "".join(rows))

    def run(more):
        return symid("pse", f"A -> M -> Y; A -> Y; {more}", "A", "Y", "--direct", "--data", path)

    for more in ("A <- Z -> W -> Y", "A <- W -> Z -> Y"):
        absent = run(more)
        assert absent.out == run(f"{more}; Z [latent]").out and absent.out.endswith("= 2\n")
        assert "no column for {Z}, which is taken as hidden" in absent.err
    for more in ("A -> Z -> Y", "Z -> {M Y}"):
        assert "no column 'Z'" in run(more).err
        assert run(f"{more}; Z [latent]").status == 1


def test_direct_and_indirect_add_up_and_are_named(symid, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("A,M,Y\n0,0,0.5\n0,1,1.5\n1,0,2.75\n1,1,6.5\n1,1,6.5\n")
    words = "pse", "A -> M -> Y; A -> Y", "A", "Y", "--data", path
    total, direct, indirect = (
        json.loads(symid(*words, *more, "--format", "json").out)["effect"]["values"][0]["value"]
        for more in ([], ["--direct"], ["--indirect"])
    )
    assert direct + indirect == pytest.approx(total)
    assert "This is the pure natural direct effect" in symid(*words, "--direct").out
    assert "This is the total natural indirect effect" in symid(*words, "--indirect").out
    assert "This is the pure natural indirect effect" in symid(*words, "--through", "M").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--path", "A -> Q -> D -> Y"], "no edge Q -> D"),
        (["A,Q", "Y"], "one treatment"),
        (["A", "Y", "--active", "2"], "needs --data"),
    ],
)
def test_bad_input(symid, options, message):
    run = symid("pse", COLLEGE, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
