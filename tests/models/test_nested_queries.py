"""Path-specific queries put to models: their true values, and counterexamples."""

from fractions import Fraction

import numpy as np
import pytest

from symid import DiscreteSCM, Graph, SymidError, path_specific
from symid.errors import NotIdentifiable, QueryError
from symid.models import FunctionalSCM

MEDIATION = Graph("A -> M -> Y; A -> Y")
WITNESS = Graph("A -> M -> L -> Y; M -> Y")


@pytest.mark.parametrize("exact", [False, True])
def test_a_query_has_the_value_of_its_formula(exact):
    graph = Graph("C -> {A Y}; A -> U -> M -> Y; A -> Y; U [latent]")
    model = DiscreteSCM.random(graph, seed=3, exact=exact)
    result = path_specific(graph, "A", "Y", direct=True)
    for answer in (result, result.mean, result.effect, result.effect.of_state(0)):
        truth, found = model.evaluate(answer.query), model.evaluate(answer.formula)
        assert truth.variables == found.variables
        assert np.allclose(truth.to_numpy().astype(float), found.to_numpy().astype(float))


def test_text_states():
    model = FunctionalSCM(
        MEDIATION,
        {"M": lambda v, u: v["A"], "Y": lambda v, u: f"{v['A']} {v['M']}"},
        noise={"A": {"on": 0.5, "off": 0.5}},
    )
    query = path_specific(MEDIATION, "A", "Y", direct=True).of_state("on off")
    assert model.evaluate(query.query_at("on", "off")).item() == 1
    assert model.evaluate(query.query_at("off", "on")).item() == 0
    with pytest.raises(SymidError, match="no state"):
        model.evaluate(query.query_at(1, 0))


def test_a_witness_needs_the_noise():
    model = FunctionalSCM(
        WITNESS,
        {"M": lambda v, u: v["A"] ^ u, "L": {0: 0, 1: 1}, "Y": lambda v, u: v["M"] & v["L"]},
        noise={"A": [0.5, 0.5], "M": [0.75, 0.25]},
    )
    query = path_specific(WITNESS, "A", "Y", ["A -> M -> L -> Y"]).effect.query_at(1, 0)
    assert model.evaluate(query, exact=True).item() == Fraction(-1, 4)
    with pytest.raises(NotIdentifiable):
        DiscreteSCM(WITNESS, model.tables).evaluate(query)


@pytest.mark.parametrize(
    "result",
    [
        path_specific(Graph("A -> M -> Y; A -> Y; A <-> M"), "A", "Y", direct=True),
        path_specific(Graph("A -> M -> Y; A -> Y; M <-> Y"), "A", "Y", direct=True),
        path_specific(WITNESS, "A", "Y", through="L"),
    ],
    ids=["hedge", "district", "witness"],
)
def test_each_obstruction_gives_a_counterexample(result):
    for asked in (result, result.effect):
        first, second = asked.counterexample(exact=True)
        assert first.joint() == second.joint()
        assert first.evaluate(asked.query_at(1, 0)) != second.evaluate(asked.query_at(1, 0))


def test_a_formula_leaves_no_counterexample():
    with pytest.raises(QueryError, match="is identifiable"):
        path_specific(MEDIATION, "A", "Y", direct=True).counterexample()
