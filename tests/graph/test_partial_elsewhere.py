"""What the rest of symid does with a class of graphs."""

import inspect

import pytest

import symid
from symid import Graph, GraphError, PartialGraph
from symid.cli import main

CHAIN = PartialGraph("pdag { X -- M -- Y }")
ARGUMENTS = {"graph": CHAIN, "query": "P(Y | do(X))", "x": "X", "treatment": "X", "treatments": "X"}


def functions_of_diagrams():
    for module in (symid, symid.adjustment, symid.front_door):
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                first = next(iter(inspect.signature(function).parameters.values()), None)
                if first and first.annotation in (Graph, "Graph"):
                    yield function


@pytest.mark.parametrize(
    "function", [*functions_of_diagrams(), symid.DiscreteSCM, symid.FunctionalSCM, symid.LinearSCM]
)
def test_a_refusal_names_the_function(function):
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    with pytest.raises(GraphError, match=rf"{function.__name__} needs one causal diagram.* PDAG"):
        function(**{name: ARGUMENTS.get(name, "Y") for name in required})


def test_a_refusal_names_the_command(capsys):
    assert main(["instruments", "pag { X @-@ Y }", "X", "Y"]) == 2
    assert "symid instruments needs one causal diagram" in capsys.readouterr().err


def test_the_selection_of_a_mag_is_not_listed_as_a_node(capsys):
    assert main(["dsep", "mag { A -- B -> C }", "A", "C", "--given", "B"]) == 0
    assert capsys.readouterr().out == "yes: A and C are d-separated given {B}\n"


def test_separators():
    pag = Graph("X <- A -> B -> Y").pag()
    assert set(symid.minimal_separators(pag, "X", "Y")) == {frozenset("A"), frozenset("B")}
    assert symid.minimal_separator(CHAIN, "X", "Y") == {"M"}
    assert symid.minimum_separator(pag, "X", "Y", costs={"A": 2}) == {"B"}
    assert not symid.is_minimal_separator(pag, "X", "Y", ["A", "B"])


def test_a_class_is_tested_on_data():
    falsify = pytest.importorskip("symid.estimation").falsify
    truth = Graph("X -> M -> Y; X -> Y")
    frame = symid.LinearSCM.random(truth, seed=1).sample(500, backend="pandas")
    result = symid.identify(CHAIN, "P(Y | M)")
    found = falsify(CHAIN, frame, method="partial-correlation", needed_by=result)
    assert [(test.x, test.y, test.given) for test in found.failures] == [("X", "Y", {"M"})]
    assert "between X and Y (1 failure)" in repr(found)
    assert "rejected" in symid.report(CHAIN, tests=found).html()
