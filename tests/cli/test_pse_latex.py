"""The linear closed form that ``symid pse`` falls back on must compile."""

from tests.tex import compile_document


def test_the_linear_form_compiles(symid):
    graphs = [
        "A -> M -> Y; A -> Y; M <-> Y",
        'A -> M -> Y; A -> Y [beta="50%"]; M <-> Y',
        "A -> a -> Y; A -> Y; a <-> Y",
    ]
    runs = [symid("pse", graph, "A", "Y", "--direct", "--format", "latex") for graph in graphs]
    assert [run.status for run in runs] == [1, 1, 1]
    assert r"(\bar{a} - a)" in runs[0].out
    compile_document("\n".join(run.out for run in runs))


def test_proofs_compile(symid):
    graphs = ["A -> M -> Y; A -> Y", 'A -> "50%" -> Y; A -> Y', "A -> M -> Y; A -> Y; A <-> Y"]
    runs = [symid("pse", g, "A", "Y", "--direct", "--proof", "--format", "latex") for g in graphs]
    assert [run.out.count("[independence]") for run in runs] == [2, 2, 0]
    assert "They disagree" in runs[2].out
    compile_document("\n".join(run.out for run in runs))
