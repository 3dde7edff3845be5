"""No name or state reaches the terminal with a raw control character."""

import pytest

import symid
from symid import DiscreteSCM, Graph, LinearSCM, SymidError

CONTROL = "\x1b\x9b\x7f\x07\r\t\u202e\u2066"
X, Y, Z = (f"{letter}\\u001b\\{CONTROL}\n" for letter in "XYZ")
GRAPH = Graph(directed=[(Z, X), (Z, Y), (X, Y)], exposures=X, outcomes=Y)
MODEL = DiscreteSCM.random(GRAPH, states={Z: ["a", CONTROL]})


def test_printed_objects():
    result, path = symid.identify(GRAPH), symid.open_path(GRAPH, X, Y)
    with pytest.raises(SymidError) as refusal:
        DiscreteSCM.random(GRAPH, states={X: 0})
    others = GRAPH, path, MODEL, MODEL.joint(), LinearSCM(GRAPH), refusal.value
    for shown in (result, result.formula, result.derivation, *others):
        assert not set(CONTROL) & set(str(shown) + repr(shown))


def test_printed_names_read_back():
    formula = symid.identify(GRAPH).formula
    assert Graph(str(GRAPH)) == GRAPH
    assert symid.parse(str(formula), GRAPH) == symid.parse(str(formula)) == formula
    path = str(symid.open_path(GRAPH, X, Y))
    assert list(symid.select_paths(GRAPH, X, Y, path)) == [(X, Y)]
