import pytest

from tests.identification.test_growth import nested_napkin

GRAPH = "X -> M -> Y; X <-> Y; Z -> X"


@pytest.mark.parametrize(
    ("options", "heavy", "cut", "shaded"),
    [
        ([], 0, 0, 0),
        (["--adjust", "Z,M"], 0, 0, 2),
        (["--open-path", "Z", "Y", "--given", "X"], 2, 0, 3),
        (["--causal-paths", "Z", "Y"], 3, 0, 0),
        (["--path", "X -> M -> Y"], 2, 0, 0),
        (["--query", "P(Y | do(X))"], 0, 0, 1),
        (["--query", "P(M | do(X))", "--step", "1"], 0, 1, 0),
    ],
)
def test_highlights(symid, options, heavy, cut, shaded):
    status, out, _ = symid("draw", GRAPH, *options)
    assert status == 0
    marks = ", stressed,", r"\times", "fill=symidfddfc2"
    drawn = out.split("useasboundingbox")[1]
    assert [drawn.count(mark) for mark in marks] == [heavy, cut, shaded]


def test_writes_a_file(symid, tmp_path):
    assert symid("draw", GRAPH, "-o", tmp_path / "g.tex").status == 0
    assert r"\begin{tikzpicture}" in (tmp_path / "g.tex").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--given", "X"], "--open-path"),
        (["--step", "1"], "--query"),
        (["--query", "P(Y | do(X))", "--step", "1", "--lemma", "1"], "no lemma 1"),
        (["--adjust", "Q"], "no node 'Q'"),
        (["--open-path", "Z", "M", "--given", "X"], "d-separated"),
        (["--query", "P(Y | do(X))", "--step", "99"], "those that do"),
        (["-o", "picture.jpg"], ".svg"),
    ],
)
def test_bad_input(symid, options, cause):
    status, _, err = symid("draw", GRAPH, *options)
    assert status == 2 and cause in err


def test_a_step_of_a_lemma(symid):
    words = "draw", nested_napkin(4), "--query", "P(Y | do(X))", "--step", 2
    assert "--lemma" in symid(*words).err
    assert symid(*words, "--lemma", 1).out != symid(*words[:2]).out != ""
