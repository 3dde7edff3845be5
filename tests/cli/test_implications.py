import json

from tests.tex import compile_document

CHAIN = "A -> B -> C -> D"


def test_both_lists(symid):
    expected = "A _||_ C | B\nA _||_ D | B\nA _||_ D | C\nB _||_ D | C\n"
    assert symid("implications", CHAIN) == (0, expected, "")
    assert symid("implications", CHAIN, "--basis").out == "C _||_ A | B\nD _||_ A, B | C\n"


def test_the_limit_is_mentioned_only_if_it_cuts(symid):
    assert "--limit" not in symid("implications", CHAIN, "--limit", 4).out
    for output_format in ("text", "latex"):
        run = symid("implications", CHAIN, "--limit", 3, "--format", output_format)
        assert "stopped after 3" in run.out.splitlines()[3]
    assert json.loads(symid("implications", CHAIN, "--limit", 1, "--format", "json").out) == {
        "basis": False,
        "independencies": [{"x": ["A"], "y": ["C"], "given": ["B"]}],
        "truncated": True,
        "reason": None,
        "constraints": [],
        "constraints_truncated": False,
    }


def test_the_default_limit_and_none(symid):
    graph = "; ".join(f"V{i}" for i in range(30))
    assert "stopped after 200" in symid("implications", graph).out
    assert len(symid("implications", graph, "--limit", 0).out.splitlines()) == 435


def test_an_empty_list_says_why(symid):
    for output_format in ("text", "latex", "json"):
        run = symid("implications", "X <- U -> Y; U [latent]", "--format", output_format)
        assert run.status == 0
        assert "like X and Y" in run.out


def test_statements_are_about_the_selected_sample(symid):
    assert symid("implications", "A -> X -> S <- Y; S [selected]").out == "A _||_ Y | S, X\n"
    assert "like X and Y" in symid("implications", "X -> S <- Y; S [selected]").out
    run = symid("implications", "X -> S <- Y; S [selected]", "--basis")
    assert (run.status, run.out) == (2, "")
    assert "'S'" in run.err


def test_latex_compiles(symid):
    run = symid("implications", '"a_b" -> "50%" -> C -> D', "--limit", 3, "--format", "latex")
    compile_document(f"\\begin{{gather*}}\n{run.out}\\end{{gather*}}")


def test_data_are_tested(symid, tmp_path):
    data, plot = tmp_path / "data.csv", tmp_path / "tests.svg"
    rows = [f"{i % 2},{i // 2 % 2},{i % 2 ^ (i % 7 == 0)},0" for i in range(200)]
    data.write_text("\n".join(["A,B,C,D", *rows]))
    run = symid("implications", CHAIN, "--data", data, "--plot", plot)
    assert run.status == 0
    assert "is rejected" in run.out and "A -> C" in run.out and "untestable: A _||_ D" in run.out
    assert "<svg" in plot.read_text()
    found = json.loads(symid("implications", CHAIN, "--data", data, "--format", "json").out)
    assert found["rejected"]
    assert [own["p_value"] is None for own in found["independencies"]] == [False, True, True, True]
    latex = symid("implications", CHAIN, "--data", data, "--format", "latex").out
    compile_document(f"\\begin{{gather*}}\n{latex}\\end{{gather*}}")


def test_the_options_of_a_test_need_data(symid):
    assert "needs --data" in symid("implications", CHAIN, "--level", 0.1).err
    assert ".png" in symid("implications", CHAIN, "--data", "d.csv", "--plot", "a.txt").err


def test_verma_constraints_are_listed(symid):
    graph = "A -> B -> C -> D; B <-> D"
    expected = "A _||_ C | B\nΣ_B P(D | A, B, C) P(B | A) does not depend on A\n"
    assert symid("implications", graph).out == expected
    latex = symid("implications", graph, "--format", "latex").out
    compile_document(f"\\begin{{gather*}}\n{latex}\\end{{gather*}}")


def test_an_estimate_and_a_report_show_their_tests(symid, tmp_path):
    data, graph = tmp_path / "data.csv", "Z -> X -> Y"
    rows = [f"{i % 2},{i // 2 % 2},{i % 2 ^ (i % 7 == 0)}" for i in range(200)]
    data.write_text("\n".join(["Z,X,Y", *rows]))
    words = "estimate", graph, "X", "Y", "--data", data, "--test-graph"
    assert "Y _||_ Z | X  rejected" in symid(*words).out
    assert json.loads(symid(*words, "--format", "json").out)["tests"]["scope"] == "needed"
    assert "is rejected" in symid("report", graph, "P(Y | do(X))", "--data", data).out
