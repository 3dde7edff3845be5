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
