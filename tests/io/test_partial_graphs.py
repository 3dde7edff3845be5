import json

import pytest
from hypothesis import given, settings

import symid
from symid import Graph, GraphError, PartialGraph, from_adjacency, to_adjacency
from symid.cli import main
from symid.io import parse_graph, to_dagitty, to_dot, to_tetrad
from symid.testing import cpdags, mags, pags

TETRAD = "Graph Nodes:\nX;Y;Z\n\nGraph Edges:\n"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(cpdags(knowledge=True, awkward_names=True) | mags() | pags(awkward_names=True))
def test_what_is_written_reads_back(graph):
    assert graph.member in graph
    assert parse_graph(to_dagitty(graph)) == symid.from_json(symid.to_json(graph)) == graph
    for coding in ("causal-learn", "pcalg-cpdag" if graph.kind == "pdag" else "pcalg-pag"):
        matrix = to_adjacency(graph, coding)
        assert from_adjacency(matrix, graph.nodes, coding=coding, kind=graph.kind) == graph
    if all(map(str.isalnum, graph.nodes)):
        assert parse_graph(to_tetrad(graph)) == graph


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (TETRAD + "1. X o-> Y\n2. Y <-o Z", None, "pag { X @-> Y; Z @-> Y }"),
        (TETRAD + "1. X --- Y", None, "pdag { X -- Y; Z }"),
        (TETRAD + "1. X --> Y\n2. Y <-> Z", "mag", "mag { X -> Y <-> Z }"),
        (TETRAD + "1. X --- Y\n2. Y --> Z pd pl", None, "mag { X -- Y -> Z }"),
        (TETRAD + "1. X --> Y pd pl", None, "mag { X -> Y; Z }"),
        (TETRAD + "1. X --> Y", "mag", "mag { X -> Y; Z }"),
        ("digraph { X -> Y }", "mag", "mag { X -> Y }"),
        ("from,to,type\nX,Y,o->\nZ,Y,o->", None, "pag { X @-> Y; Z @-> Y }"),
        ("# amat.cpdag\n,A,B\nA,0,1\nB,1,0", None, "pdag { A -- B }"),
        (",A,B\nA,0,1\nB,1,0", "pdag", "pdag { A -- B }"),
    ],
)
def test_the_class_is_shown_or_stated(text, kind, expected):
    assert parse_graph(text, kind=kind) == PartialGraph(expected)


def test_text_that_shows_no_class_is_a_diagram():
    text, graph = TETRAD + "1. X --> Y\n2. Y <-> Z", Graph("X -> Y <-> Z")
    assert parse_graph(text) == Graph(text) == parse_graph(to_tetrad(graph)) == graph
    with pytest.raises(GraphError, match="the header is mag"):
        parse_graph("mag { X -> Y }", kind="pag")
    with pytest.raises(GraphError, match="needs one causal diagram"):
        Graph(symid.to_json(graph.mag()))
    with pytest.raises(GraphError, match="dagitty or Tetrad"):
        to_dot(graph.mag())


def test_the_codes_are_those_of_each_library():
    pag = PartialGraph("pag { X @-> Y; Z @-> Y }")
    assert to_adjacency(pag, "causal-learn").tolist() == [[0, 2, 0], [1, 0, 1], [0, 2, 0]]
    assert to_adjacency(pag, "pcalg-pag").tolist() == [[0, 2, 0], [1, 0, 1], [0, 2, 0]]
    mag = PartialGraph("mag { X -> Y }")
    assert to_adjacency(mag, "causal-learn").tolist() == [[0, -1], [1, 0]]
    assert to_adjacency(mag, "pcalg-pag").tolist() == [[0, 2], [3, 0]]
    assert to_adjacency(Graph("X -> Y"), "pcalg-cpdag").tolist() == [[0, 0], [1, 0]]


def test_the_command_takes_the_class(capsys):
    assert main(["convert", "X -> Y", "--class", "mag"]) == 0
    assert capsys.readouterr().out.startswith("mag {")
    assert main(["identify", "X -> Y", "P(Y | do(X))", "--class", "mag"]) == 1


def test_the_wild_files(corpus):
    records = json.loads((corpus / "wild" / "expected.json").read_text(encoding="utf-8"))
    partial = {name: record for name, record in records.items() if record.get("undirected")}
    assert partial
    for name, record in partial.items():
        graph = symid.read(corpus / "wild" / name)
        assert set(graph.directed) == set(map(tuple, record["directed"]))
        assert set(map(frozenset, graph.undirected)) == set(map(frozenset, record["undirected"]))
        assert graph.exposures == set(record.get("exposures", ()))
