import io
import json
import re
from pathlib import Path

import pytest

from symid import Graph, GraphError, SymidError, read
from symid.cli import main
from symid.io import parse_graph, to_json

TEXTS = {
    "dagitty": "A -> B\nB -> C\n",
    "dot": "digraph {\nsubgraph s { A -> B } // note\nB -> C\n}\n",
    "gml": 'graph [\ndirected 1\nnode [ id "A" ] node [ id "B" ] node [ id "C" ]\n'
    'edge [ source "A" target "B" ] edge [ source "B" target "C" ] ]\n',
    "tetrad": "Graph Nodes:\nA;B;C\n\nGraph Edges:\n1. A --> B\n2. B --> C\n",
    "lavaan": "B ~ A\nC ~ B\n",
    "edges": "from,to\nA,B\nB,C\n",
    "matrix": ",A,B,C\nA,0,1,0\nB,0,0,1\nC,0,0,0\n",
}
CHAIN = Graph(directed=[("A", "B"), ("B", "C")])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
@pytest.mark.parametrize("format", TEXTS)
def test_each_format_by_content_name_and_extension(tmp_path, format, newline):
    text = "\ufeff" + ("\n" + TEXTS[format]).replace("\n", newline)
    assert Graph(text) == parse_graph(text, format) == CHAIN
    for extension in (format.upper(), "txt", "CSV" if "," in text else "graph"):
        path = tmp_path / f"study.{extension}"
        path.write_bytes(text.encode())
        assert read(path) == CHAIN


@pytest.mark.parametrize("format", ["dot", "gml", "tetrad"])
def test_a_header_outranks_the_extension(tmp_path, format):
    path = tmp_path / "study.dagitty"
    path.write_text(TEXTS[format])
    assert read(path) == CHAIN


@pytest.mark.parametrize(
    "text", ["A,B\nB,C", "A;B\nB;C", "A\tB\nB\tC", "A B\nB C", "A,B", "B~A", 'm <- "B ~ A"']
)
def test_tables_and_formulas_never_pass_for_dagitty(text):
    try:
        graph = Graph(text)
    except SymidError:
        return
    assert ("A", "B") in graph.directed


@pytest.mark.parametrize(
    "text", ['"a~b" -> "c,d"', "A -> B # y ~ x", "X; Y", "X\nY", "A [u]; B\nC [e]; D", '"a~b"; c']
)
def test_dagitty_is_not_taken_for_another_format(text):
    assert Graph(text) == parse_graph(text, "dagitty")


@pytest.mark.parametrize(
    "text",
    [
        "from,to,type\nA,B,->\nB,C,->",
        "from\ttype\tto\nA\t->\tB\nC\t<-\tB",
        "type|from|to\n→|A|B\n→|B|C",
        "from to type\nA B ->\nB C ->",
        "from;to;note\nA;B;a->b\nB;C;~0.3",
        "from,to,weight,se,p\nA,B,1,0.5,0.1\nB,C,2,0.5,0.1",
        "A,B,->\nB,C,->",
        "A B {}\nB C {}\n",
        "A,B,{}\nB,C,{}\n",
        '     from to \n[1,] "A"  "B"\n[2,] "B"  "C"',
        "     A B C\n[1,] 0 1 0\n[2,] 0 0 1\n[3,] 0 0 0",
        to_json(CHAIN),
    ],
)
def test_tables_and_json_are_known_whatever_they_hold(tmp_path, text):
    assert Graph(text) == CHAIN
    for name in ("study.txt", "study.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        assert read(tmp_path / name) == CHAIN


@pytest.mark.parametrize(
    "text",
    [
        '"a~b"',
        "cause Z effect\ncause -> effect",
        "source; target\nsource -> target; Z",
        '{"A" "B"} -> C',
        "graph -> TD",
        'a; b; "{}"',
    ],
)
def test_dagitty_that_resembles_a_table_or_formula(text):
    assert Graph(text) == parse_graph(text, "dagitty")


def test_a_matrix_may_have_nodes_called_source_and_target():
    assert Graph("source,target\n0,0\n1,0").directed == (("target", "source"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# A chart\ngraph TD\nA --> B", "Mermaid"),
        ("1. A --> B\n2. B --> C", "numbered"),
        ('{"nodes": ["A"]}', "not saved by symid"),
    ],
)
def test_other_notations_are_refused_by_name(text, cause):
    with pytest.raises(SymidError, match=cause):
        Graph(text)


def test_an_unknown_format():
    with pytest.raises(SymidError, match="choose from dagitty"):
        parse_graph("A -> B", "xml")


def test_a_printed_graph_keeps_its_names_in_any_locale(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", output)
    assert main(["convert", "Größe -> Y"]) == 0
    assert Graph(output.buffer.getvalue().decode()) == Graph("Größe -> Y")


def test_the_command_takes_any_format(tmp_path, capsys):
    path = tmp_path / "study.gml"
    path.write_text(TEXTS["lavaan"])
    assert main(["implications", str(path)]) == 2
    assert main(["implications", str(path), "--input-format", "lavaan"]) == 0
    from_file = capsys.readouterr().out
    assert main(["implications", "B ~ A; C ~ B"]) == 0
    assert capsys.readouterr().out == from_file


@pytest.mark.parametrize("load", [read, lambda path: Graph(path.read_text(encoding="utf-8"))])
def test_every_wild_file(corpus, load):
    records = json.loads((corpus / "wild" / "expected.json").read_text(encoding="utf-8"))
    assert {path.name for path in (corpus / "wild").iterdir()} == {"expected.json", *records}
    for name, expected in records.items():
        if expected.get("undirected") or expected.get("graph_type") == "pdag":
            with pytest.raises(GraphError, match="graph class is not supported"):
                Graph((corpus / "wild" / name).read_text(encoding="utf-8"))
            continue
        graph = load(corpus / "wild" / name)
        for field in ("nodes", "latent", "exposures", "outcomes", "adjusted"):
            assert set(getattr(graph, field)) == set(expected.get(field, ())), (name, field)
        assert set(graph.directed) == set(map(tuple, expected["directed"])), name
        bidirected = set(map(frozenset, expected["bidirected"]))
        assert set(map(frozenset, graph.bidirected)) == bidirected, name


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as in Debian 12, Python matches such a group wrongly. Use an atomic one."""
    for path in (Path(__file__).parents[2] / "symid").rglob("*.py"):
        assert not re.search(r"(?<!\\)\)[*+?]\+", path.read_text(encoding="utf-8")), path
