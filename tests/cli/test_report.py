import json

import pytest

BOW = "X -> Y; X <-> Y; X [exposure]; Y [outcome]"


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("out.tex", [], r"\documentclass"),
        ("out.TEX", ["--fragment"], "% Written by symid"),
        ("out.html", [], "<!DOCTYPE html>"),
    ],
)
def test_the_extension_chooses_the_format(symid, tmp_path, name, options, start):
    assert symid("report", BOW, "-o", tmp_path / name, *options).status == 0
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert text.startswith(start)
    assert "is not identifiable" in text


def test_without_a_file_latex_is_printed(symid):
    run = symid("report", "X -> Y", "P(Y | do(X))", "--title", "Appendix B")
    assert run.out.endswith("\\end{document}\n")
    assert "Appendix B" in run.out
    assert json.loads(symid("report", BOW, "--format", "json").out).keys() == {"latex", "html"}


@pytest.mark.parametrize(
    ("graph", "name", "cause"),
    [
        (BOW, "out.pdf", ".tex or .html"),
        (BOW, "missing/out.tex", "no such folder"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(symid, tmp_path, graph, name, cause):
    run = symid("report", graph, "-o", tmp_path / name)
    assert run.status == 2
    assert cause in run.err
    assert not list(tmp_path.iterdir())


def test_the_graph_is_not_overwritten(symid, tmp_path):
    path = tmp_path / "graph.tex"
    path.write_text(BOW)
    assert symid("report", path, "-o", path).status == 2
    assert path.read_text() == BOW


def test_experiments_and_states(symid):
    text = symid("report", BOW, "--experiments", "--states", "X=2").out
    assert "is identifiable" in text and "any experiment" in text and "just 0, 1" in text
