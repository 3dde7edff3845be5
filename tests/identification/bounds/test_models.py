import numpy as np
import pandas as pd
import pytest

from symid import Graph, ImpossibleData, SymidError, Table, bounds
from tests.identification.bounds.test_bounds import ATE, BOW, COMPLIERS, IV, PNS, VITAMIN_A
from tests.identification.response_models import Responses

pytestmark = pytest.mark.filterwarnings("error")
SIDES = ("lower", "upper")


def attained(found, table):
    """Both models, once they are seen to give the table and the bounds."""
    models = [found.model(table, side) for side in SIDES]
    for model, end in zip(models, found.evaluate(table), strict=True):
        assert float(model.evaluate(found.query)) == pytest.approx(end, abs=1e-7)
        joint = model.evaluate(f"P({', '.join(table.variables)})")
        for states, share in table.normalized().items():
            assert joint[states] == pytest.approx(share, abs=1e-7)
    return models


def population(graph, seed=0, **sizes):
    model = Responses(graph, dict.fromkeys(graph.nodes, 2) | sizes, seed)
    return Table(model.joint(), graph.observed)


@pytest.mark.parametrize(
    ("text", "query", "sizes"),
    [
        ("X -> Y", PNS, {}),
        ("X -> Y; X <-> Y", "E[Y | do(X=1)] / E[Y | X=0]", {"Y": 3}),
        ("X -> Y; X <-> Y", "1 - P(Y=1 | do(X=1))", {}),
        ("Z -> X -> Y; X <-> Y", ATE, {"Z": 3}),
        ("Z -> X -> Y; X <-> Y", "E[Y[X=0] | X=1]", {}),
        ("Z -> H -> X -> Y; U -> {H Y}; U [latent]; H [latent]", ATE, {}),
        ("C -> {Z X Y}; Z -> X -> Y; X <-> Y", ATE, {"C": 3}),
        ("C -> {Z X Y}; Z -> X -> Y; X <-> Y", "P(Y=1 | do(X=1), C=1)", {}),
        ("C -> Y; X -> Y; X <-> Y", ATE, {}),
        ("U -> {X M Y}; X -> M -> Y; X -> Y; U [latent]", "E[Y[X=1, M[X=0]]] - E[Y[X=0]]", {}),
    ],
)
def test_a_model_of_the_graph_attains_each_bound(text, query, sizes):
    graph = Graph(text)
    for model in attained(bounds(graph, query), population(graph, **sizes)):
        assert model.graph == graph


def test_a_model_meets_the_assumptions():
    for query in (ATE, COMPLIERS):
        for model in attained(bounds(IV, query, assume="X[Z=1] >= X[Z=0]"), VITAMIN_A):
            assert float(model.evaluate("P(X[Z=1]=0, X[Z=0]=1)")) == 0


def test_states_that_are_text():
    table = Table([[1, 2], [3, 4]], ["X", "Y"], {"X": ["no", "yes"], "Y": ["ill", "well"]})
    attained(bounds(BOW, 'P(Y="well" | do(X="yes"))', states=dict(table.states)), table)


def test_a_model_gives_each_source():
    found = bounds(BOW, "P(Y[X=0]=0 | X=1, Y=1)", data=["P(X, Y)", "P(Y | do(X))"])
    tables = [Table([[3, 2], [2, 3]], ["X", "Y"]), Table([[6, 4], [3, 7]], ["X", "Y"])]
    for side, end in zip(SIDES, found.evaluate(tables), strict=True):
        model = found.model(tables, side)
        asked = (found.query, "P(X=1, Y=1)", "P(Y=1 | do(X=0))", "P(Y=1 | do(X=1))")
        assert [float(model.evaluate(own)) for own in asked] == pytest.approx([end, 0.3, 0.4, 0.7])


def test_a_model_fills_the_gaps():
    found = bounds(Graph("Y -> R; Y <-> R"), "E[Y]", missing={"Y": "R"})
    model = found.model(pd.DataFrame({"Y": [1, 1, 0, None, None]}), "upper")
    asked = ("E[Y]", "P(Y=1, R=1)", "P(R=0)")
    assert [float(model.evaluate(own)) for own in asked] == pytest.approx([0.8, 0.4, 0.4])


def test_a_sample_that_breaks_an_independence_needs_another_edge():
    table = Table(np.arange(20, 36).reshape(2, 2, 2, 2), ["C", "Z", "X", "Y"])
    with pytest.warns(UserWarning, match="C -> Z|Z -> C"):
        attained(bounds(Graph("C -> {X Y}; Z -> X -> Y; X <-> Y"), ATE), table)


def test_bounds_that_rest_on_an_independence_get_a_model_that_has_it():
    found = bounds(Graph("C -> Y; X -> Y"), "P(Y[X=0]=0, X=1, Y=1 | C=1)")
    table = Table([[[9, 1], [2, 3]], [[1, 4], [5, 9]]], ["C", "X", "Y"])
    with pytest.warns(UserWarning, match="smoothed"):
        model = found.model(table, "upper")
    assert model.graph == found.graph
    assert float(model.evaluate(found.query)) == pytest.approx(found.evaluate(table)[1])


def test_a_node_that_only_the_query_mentions_has_its_states():
    graph = Graph("X -> Y; Y -> W")
    found, table = bounds(graph, "P(Y[X=1, W=1]=1, Y[X=0]=0)"), population(graph)
    value = found.model(table, "upper").evaluate(found.query)
    assert float(value) == pytest.approx(found.evaluate(table)[1])


@pytest.mark.parametrize(
    ("graph", "query", "side", "message"),
    [
        (IV, ATE, "least", "'lower', 'upper'"),
        (IV, "P(Y | do(X=1))", "lower", "give values to {Y}"),
        (IV, "E[Y | do(Z=1)]", "lower", "identifiable"),
        (IV, "E[Y | do(X=1)] / E[Y | do(X=0)]", "lower", "not known to be sharp"),
    ],
)
def test_refusals(graph, query, side, message):
    with pytest.raises(SymidError, match=message):
        bounds(graph, query).model(VITAMIN_A, side)


def test_no_model_gives_impossible_data():
    with pytest.raises(ImpossibleData):
        bounds(IV, ATE).model(Table([[[9, 1], [0, 0]], [[1, 9], [0, 0]]], ["Z", "X", "Y"]), "lower")
