"""Counterfactuals and policies, from one end of the command to the other."""

import json
import shlex

import pytest

from tests.render.test_report import Page
from tests.tex import compile_document

GRAPH = "Z -> X -> M -> Y; Z -> Y; X -> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"
BOW = "Z -> X -> Y; X <-> Y"
TREATED = "Z -> X -> Y; Z -> Y"
RULED, DRAWN = "E[Y | do(X=g(Z))]", "E[Y | do(X ~ π(X | Z))]"


@pytest.fixture
def data(tmp_path):
    """E[Y | X, Z] is 1/4, 1/2 at Z=0 and 3/5, 1/4 at Z=1; each Z has half the units."""
    rows = "0,no,0,30 0,no,1,10 0,yes,0,5 0,yes,1,5 1,no,0,4 1,no,1,6 1,yes,0,30 1,yes,1,10"
    (path := tmp_path / "counts.csv").write_text("\n".join(["Z,X,Y,n", *rows.split()]))
    return "--data", path, "--weights", "n", "--exact"


@pytest.mark.parametrize(
    ("query", "cases", "value"),
    [
        ("E[Y[X=yes] | X=no]", [], "9/20"),
        (RULED, ["g(0)=yes", "g(1) = no"], "11/20"),
        (DRAWN, ["π(no | 0)=0.2", "π(yes|0)=4/5", "π(yes | 1)=1"], "7/20"),
        ("E[Y | do(X ~ π)]", ["π(no)=.5", "π(yes)=.5"], "2/5"),
        (
            "E[Y | do(X=g(X, Z))]",
            ["g(no,0)=yes", "g(yes,0)=no", "g(no,1)=no", "g(yes,1)=no"],
            "21/40",
        ),
    ],
)
def test_values_on_data(symid, data, query, cases, value):
    run = symid("identify", TREATED, query, *data, *["--policy", *cases] * bool(cases))
    first, *_, last = run.out.splitlines()
    assert last == f"{first.split(' = ')[0]} = {value}"


@pytest.mark.parametrize(
    ("query", "words", "cause"),
    [
        (RULED, [], 'no rule; give --policy with cases such as "g(0)=1"'),
        (RULED, ["--policy", "g(0)=yes"], "at Z=1: --policy has no case"),
        (RULED, ["--policy", "g(0)=yes", "g(0)=no"], "twice"),
        (RULED, ["--policy", "g(0)=yes", "g(0.0)=no", "g(1)=no"], "several cases"),
        (RULED, ["--policy", "g(0)=1", "g(1)=0"], "'X' has no state"),
        (RULED, ["--policy", "h(0)=yes"], "no policy 'h'"),
        (RULED, ["--policy", "g(0, 1)=yes"], "not a case"),
        (RULED, ["--policy", "g"], "cannot take"),
        (DRAWN, ["--policy", "π(yes | 0)=1/0"], "not a case"),
        (DRAWN, ["--policy", "π(yes | 0)=0.5", "π(yes | 1)=1"], "sum to 0.5"),
        ("E[Y[X=yes] | X=no]", ["--states", "X=2"], "the data have 'no', 'yes'"),
    ],
)
def test_bad_rules_and_states(symid, data, query, words, cause):
    run = symid("identify", TREATED, query, *data, *words)
    assert run.status == 2 and cause in run.err


@pytest.mark.parametrize(
    ("graph", "query"),
    [
        (NAPKIN, "P(Y[X=1] | X=0)"),
        (NAPKIN, 'P(Y[X="a dose"] | X=none)'),
        (BOW, "P(Y[X=1] | X=0)"),
        ("X -> M -> Y; X -> Y; X <-> M", "E[Y[X=1, M[X=0]]]"),
    ],
)
def test_a_refusal_gives_options_that_work(symid, graph, query):
    run = symid("identify", graph, query)
    options = shlex.split(run.out.splitlines()[-1].split("(")[1].removesuffix(")."))
    assert (run.status, symid("identify", graph, query, *options).status) == (1, 0)
    assert symid("draw", graph, "--query", query, *options).status == 0


def test_a_refusal_that_nothing_mends_gives_none(symid):
    assert "There is a formula" not in symid("identify", "X -> Y", "P(Y[X=1]=1, Y[X=0]=0)").out


QUESTIONS = [
    (GRAPH, "P(Y[X=x] | X=x')", 0),
    (GRAPH, "E[Y[X=1, M[X=0]]] - E[Y | do(X=0)]", 0),
    (GRAPH, "P(Y[X=1]=1, Y[X=0]=0)", 1),
    (GRAPH, "P(Y[X=1]=1 | X=1, Y=0)", 0),
    (GRAPH, RULED, 0),
    (GRAPH, DRAWN, 0),
    (GRAPH, "E[Y[X=g(Z)] | X=0]", 0),
    (BOW, RULED, 1),
    (BOW, DRAWN, 1),
    (NAPKIN, "P(Y[X=1] | X=0)", 1),
]


@pytest.mark.parametrize(("graph", "query", "status"), QUESTIONS)
def test_saved_checked_and_reported_as_asked(symid, tmp_path, graph, query, status):
    run = symid("identify", graph, query, "--proof", "--save", saved := tmp_path / "saved.json")
    assert run.status == status and run.out.startswith(query)
    if not (is_doubt := "not established" in run.out):
        assert symid("check", saved).out.startswith(f"valid: {query}")
    shown = json.loads(symid("identify", graph, query, "--proof", "--format", "json").out)
    assert shown["query"] == query and (shown["identifiable"] is None) == is_doubt
    text = Page(json.loads(symid("report", graph, query, "--format", "json").out)["html"]).text
    assert ("is identifiable" in text) == (status == 0)
    if query == RULED and status == 0:
        assert "from the sum that defines the policy" in symid("check", saved).out
        assert "E[Y | do(X = g(Z))] = ∑" in text


def test_latex_compiles(symid):
    parts = []
    for graph, query, _ in QUESTIONS:
        parts.append(symid("identify", graph, query, "--proof", "--format", "latex").out)
        parts.append(symid("report", graph, query, "--fragment").out)
    run = symid("dsep", GRAPH, "Y[X=1, M[X=0]]", "M", "--paths", "all", "--format", "latex")
    parts.append(f"\\begin{{gather*}}\n{run.out}\\end{{gather*}}")
    compile_document("\n\n".join(parts), ("amsmath", "tikz", "longtable"))


def test_independence(symid):
    assert symid("dsep", GRAPH, "Y[X=1]", "X").out.splitlines() == [
        "no: Y[X=1] and X are not d-separated",
        "open path: Y[X=1] <- Z -> X (it has no collider and no given node)",
    ]
    assert "closed path" in symid("dsep", GRAPH, "Y_x", "X", "--given", "Z", "--paths", "all").out
    assert "equals Y[X=1]" in symid("dsep", GRAPH, "Y[X=1]", "Y", "--given", "X=1").out
    words = "dsep", GRAPH, "M[X=0]", "X", "--format", "json", "--given", "Y[X=1,", "M=0],", "Z=1"
    answer = json.loads(symid(*words).out)
    assert answer["given"] == ["Y[M=0, X=1]", "Z=1"]
    assert answer["separated"] and answer["cross_world"]
    assert "no node 'Q'" in symid("dsep", GRAPH, "Y[Q=1]", "X").err


def test_pictures(symid):
    assert "$Y_{M{=}0, x}$" in symid("draw", GRAPH, "--swig", "X,M=0").out
    twin = symid("draw", GRAPH, "--twin", "X=0", "X=1").out
    assert all(label in twin for label in ("$Y$", "$Y_{X{=}0}$", "$Y_{X{=}1}$", "$U_{Y}$"))
    assert symid("draw", GRAPH, "--open-path", "Y[X=1]", "X").out.count(", stressed,") == 2
    for words, cause in (
        (["--swig", "X=0,X=1"], "each node once"),
        (["--open-path", "Y[X=1]", "X", "--given", "Z"], "no open path"),
        (["--experiments"], "needs --query"),
    ):
        assert cause in symid("draw", GRAPH, *words).err
