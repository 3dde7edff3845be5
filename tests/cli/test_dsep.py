import json

import pytest

from tests.tex import compile_document

GRAPH = 'X <- {A B "blood pressure" "c,d"} -> Y'


def test_yes_and_no_are_both_answers(symid):
    assert symid("dsep", "X -> C; C <-> Y", "X", "Y") == (0, "yes: X and Y are d-separated\n", "")
    run = symid("dsep", "X -> C; C <-> Y", "X", "Y", "--given", "C")
    assert (run.status, run.err) == (0, "")
    assert run.out.splitlines() == [
        "no: X and Y are not d-separated given {C}",
        "open path: X -> C <-> Y (the collider C is given)",
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["A", "B", "blood pressure", "c,d"],
        ['A,B,blood pressure,"c,d"'],
        ["A,", "B,", "blood", "pressure,", '"c,d"'],
        ['{A, B, "blood pressure", "c,d"}'],
        ['A B "blood pressure"', "--given", "c,d"],
    ],
)
def test_sets_as_people_type_them(symid, words):
    answer = json.loads(symid("dsep", GRAPH, "X", "Y", "--format", "json", "--given", *words).out)
    given = ["A", "B", "blood pressure", "c,d"]
    assert answer == {"x": ["X"], "y": ["Y"], "given": given, "separated": True}


def test_sets_on_both_sides(symid):
    run = symid("dsep", GRAPH, "B,A", "blood pressure", "--given", "")
    assert run.out == 'yes: {A, B} and "blood pressure" are d-separated\n'


def test_latex(symid):
    run = symid("dsep", "X -> M -> Y", "X", "Y", "--format", "latex", "--given", "M")
    assert run.out == "X \\perp\\!\\!\\!\\perp Y \\mid M\n"
    assert "\\not" in symid("dsep", "X -> Y", "X", "Y", "--format", "latex").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["X", "Y", "--given", "A,blood presure"], "did you mean 'blood pressure'"),
        (["X", "Y", "--given", "X"], "'X'"),
        (["X", ""], "Y must name"),
    ],
)
def test_bad_sets(symid, words, cause):
    run = symid("dsep", GRAPH, *words)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_a_selection_node_is_always_given(symid):
    graph = "X -> S <- Y; S [selected]"
    run = symid("dsep", graph, "X", "Y")
    assert run.out.startswith("no: X and Y are not d-separated given {S}\nopen path: X -> S <- Y")
    assert symid("dsep", graph, "X", "Y", "--given", "S").out.startswith("no")


def test_the_witness_in_json_and_latex(symid):
    question = "dsep", "X -> C <- Y; C -> D", "X", "Y", "--given", "D", "--format"
    witness = json.loads(symid(*question, "json").out)["witness"]
    assert (witness["nodes"], witness["arrows"]) == (["X", "C", "Y"], ["->", "<-"])
    assert witness["opened_by"] == {"C": "D"}
    assert r"X \rightarrow C \leftarrow Y" in symid(*question, "latex").out


def test_listing_paths(symid):
    question = "dsep", GRAPH, "X", "Y", "--given", "A", "--paths"
    assert symid(*question, "all").out.count("path:") == 4
    assert "closed" not in symid(*question, "open").out
    assert symid(*question, "all", "--limit", 1).out.splitlines()[1:] == [
        "open path: X <- B -> Y (it has no collider and no given node)",
        "closed path: X <- A -> Y (the non-collider A is given)",
        "... stopped after 1; there are more (raise --limit)",
    ]
    answer = json.loads(symid(*question, "all", "--limit", 4, "--format", "json").out)
    assert [path["blocked_by"] for path in answer["paths"] if not path["open"]] == [["A"]]
    assert not answer["truncated"]


def test_a_cut_list_still_shows_a_witness(symid):
    words = "dsep", "X -> {A B} -> Y", "X", "Y", "--given", "A", "--paths", "all", "--limit", 1
    assert "open path: X -> B -> Y" in symid(*words).out


def test_an_empty_list_says_why(symid):
    assert symid("dsep", "X; Y", "X", "Y", "--paths", "all").out.endswith("no path joins them\n")


def test_latex_compiles(symid):
    run = symid("dsep", 'X -> "50%" <-> Y; X -> Y', "X", "Y", "--paths", "all", "--format", "latex")
    compile_document(f"\\begin{{gather*}}\n{run.out}\\end{{gather*}}")


def test_closed_paths_alone(symid):
    question = "dsep", "X -> {A B} -> Y", "X", "Y", "--paths", "closed"
    answer = json.loads(symid(*question, "--given", "A", "--format", "json").out)
    assert [path["nodes"] for path in answer["paths"]] == [["X", "A", "Y"]]
    assert symid(*question).out.endswith("no closed path joins them\n")
