"""What all commands share: how they read a graph, and that they leave their inputs alone."""

import argparse
import json
import os
import subprocess
import sys

import pytest

from symid import Graph, identify, write
from symid.cli import COMMANDS
from symid.cli.arguments import INPUTS, OUTPUTS

GRAPH = "dag { X [exposure] Y [outcome] X -> Y }"
DATA = "X,Y\n" + "0,0\n0,1\n1,1\n1,0\n1,1\n" * 20
TETRAD_CPDAG = '"X" "Y" "Z" \n"X" 0 0 0 \n"Y" 1 0 1 \n"Z" 0 0 0 \n'


@pytest.mark.parametrize("spelling", ["same", "dots", "symbolic link", "hard link"])
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("g.dot", GRAPH, ["convert", "IN", "-o"]),
        ("g.tex", GRAPH, ["draw", "IN", "-o"]),
        ("g.tex", GRAPH, ["report", "IN", "-o"]),
        ("g.json", GRAPH, ["identify", "IN", "--save"]),
        ("d.json", DATA, ["identify", GRAPH, "--data", "IN", "--save"]),
        ("d.svg", DATA, ["fairness", GRAPH, "--data", "IN", "--plot"]),
    ],
)
def test_no_command_overwrites_its_input(symid, tmp_path, name, content, words, spelling):
    source, other = tmp_path / name, tmp_path / f"other {name}"
    source.write_text(content)
    output = {"same": source, "dots": f"{tmp_path}/../{tmp_path.name}/./{name}"}.get(
        spelling, other
    )
    (other.hardlink_to if spelling == "hard link" else other.symlink_to)(source)
    run = symid(*(source if word == "IN" else word for word in words), output)
    assert (run.status, run.out) == (2, "") and "would overwrite" in run.err
    assert source.read_text() == other.read_text() == content


def test_standard_input_is_an_input_and_standard_output_an_output(tmp_path):
    path = tmp_path / "g.dagitty"
    path.write_text(GRAPH)

    def convert(output):
        with path.open() as stream:
            words = [sys.executable, "-m", "symid", "convert", "-", "-o", output]
            return subprocess.run(words, stdin=stream, capture_output=True, text=True)

    assert "would overwrite" in convert(path).stderr and path.read_text() == GRAPH
    assert Graph(convert("/dev/stdout").stdout) == Graph(GRAPH)


def test_every_argument_that_names_a_file_is_guarded():
    for command in COMMANDS:
        command.add_arguments(parser := argparse.ArgumentParser())
        files = {a.dest for a in parser._actions if str(a.metavar).startswith(("FILE", "GRAPH"))}
        assert "graph" in files <= {*INPUTS, *OUTPUTS}


def test_a_plot_replaces_the_old_file_whole(symid, tmp_path):
    data, plot, old = (tmp_path / name for name in ("d.csv", "gap.PNG", "old"))
    data.write_text(DATA)
    old.write_text("old")
    os.link(old, plot)
    assert symid("fairness", GRAPH, "--data", data, "--plot", plot).status == 0
    assert plot.read_bytes().startswith(b"\x89PNG") and old.read_text() == "old"


@pytest.mark.parametrize(
    ("options", "note", "meant"),
    [
        ([], "columns (it is laid out as Tetrad's", "X -> Y <- Z"),
        (["--coding", "columns"], "columns (as asked)", "X -> Y <- Z"),
        (["--coding", "rows"], "rows (as asked)", "X <- Y -> Z"),
    ],
)
def test_the_command_says_which_coding_it_used(symid, tmp_path, options, note, meant):
    path, proof = tmp_path / "matrix.txt", tmp_path / "proof.json"
    path.write_text(TETRAD_CPDAG)
    run = symid("convert", path, *options)
    assert Graph(run.out) == Graph(meant) and run.err.count(note) == 1
    write(identify(Graph(meant), "P(Y | do(X))"), proof)
    run = symid("check", proof, "--graph", path, "--format", "json", *options)
    assert json.loads(run.out)["valid"] and note in run.err


def test_codings_that_are_missing_or_misplaced(symid):
    assert "rows (the default)" in symid("convert", "A;B\n0;1\n0;0").err
    assert "--coding causal-learn" in symid("convert", "A;B\n0;-1\n1;0").err
    assert "for an adjacency matrix" in symid("convert", GRAPH, "--coding", "rows").err
    assert "need --graph" in symid("check", "proof.json", "--coding", "rows").err


def test_the_command_names_the_covariances_that_lavaan_adds(symid):
    run = symid("convert", "y ~ x + z")
    assert "x <-> z" in run.out and "x <-> z" in run.err
    run = symid("convert", "y ~ x + z", "--input-format", "ggdag")
    assert (Graph(run.out), run.err) == (Graph("{x z} -> y"), "")


CONTROL = "\x1b\x9b\x7f\x07\r\t\u202e\u2066"


@pytest.mark.parametrize(
    "words",
    [
        ["identify", "--proof"],
        ["identify", "--format", "json"],
        ["adjust", "--format", "latex"],
        ["draw"],
        ["convert"],
        ["convert", "--to", "dot"],
        ["dsep", CONTROL, "Y"],
        ["adjust", f"--{CONTROL}"],
        ["identify", "--data", CONTROL],
    ],
)
def test_no_control_character_reaches_the_terminal(symid, tmp_path, words):
    name = f"X\\u001b\\{CONTROL}"
    graph = Graph(directed=[(name, "Y")], exposures=name, outcomes="Y")
    write(graph, path := tmp_path / "g.json")
    run = symid(words[0], path, *words[1:])
    assert run.out + run.err and not set(CONTROL) & set(run.out + run.err)
    if words[0] == "convert":
        assert Graph(run.out) == graph
