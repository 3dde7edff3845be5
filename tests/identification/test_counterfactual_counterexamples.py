"""Each refusal of a counterfactual query has two models, which an independent oracle confirms."""

import json
import random
from itertools import combinations, islice, pairwise, product

import numpy as np
import pytest

from symid import (
    Graph,
    P,
    QueryError,
    from_json,
    identify,
    natural_direct_effect,
    natural_indirect_effect,
    to_json,
)
from symid.formula.nodes import Term
from tests.identification.counterfactual_queries import random_graph, random_query
from tests.identification.response_models import Given
from tests.identification.test_counterfactual_refusals import crowded_query


def confirmed_gap(result):
    """How far the two models differ on the query, once they are seen to agree on the data."""
    graph, problem = result.graph, result.problem
    pair = result.counterexample()
    if not any(term.is_counterfactual for term in result.query.atoms(Term)):
        pair = [model.with_noise("monotone") for model in pair]  # In one world, any noise will do.
    first, second = map(Given, pair)
    assert first.graph == second.graph == graph
    assert first.states == second.states
    assert all(first.states[v] == list(range(first.sizes[v])) for v in graph.observed)
    assert all(first.sizes[name] == len(own) for name, own in problem.states.items())
    assert first.joint().min() > 0
    for size in range(len(graph.observed) if problem.has_experiments else 1):
        for acted in combinations(graph.observed, size):
            assert np.allclose(first.joint(acted), second.joint(acted), rtol=1e-9, atol=1e-15)
    query = result.query_at(1, 0) if result.paths else result.query
    pairs = (pair for term in query.atoms(Term) for pair in term.assignments)
    ranges = {value: range(first.sizes[name]) for name, value in pairs if value.is_Symbol}
    points = (dict(zip(ranges, case, strict=True)) for case in product(*ranges.values()))
    return np.nanmax([0, *(abs(first.value(query, at) - second.value(query, at)) for at in points)])


def contrast(rng, graph):
    first, second = (random_query(rng, graph, symbols=0) for _ in range(2))
    node = rng.choice(first.assignments or [(None, 0)])[0]
    swapped = first.with_values(lambda name, value: 1 - value if name == node else value)
    return rng.choice([first - swapped, first - swapped, first / swapped, first - second])


def refusals(kind, seed, data=None, size=None, nodes=(3, 4, 5)):
    """Results without a formula, among them those that are not established."""
    rng = random.Random(seed)
    while True:
        count = rng.choice(nodes)
        hidden = kind is not crowded_query and count > 3 and rng.random() < 0.3
        graph = random_graph(rng, count, hidden)
        states = dict.fromkeys(graph.observed, size) if size else None
        try:
            result = identify(graph, kind(rng, graph), data=data, states=states)
        except QueryError:
            continue
        if not result.identifiable:
            yield result


@pytest.mark.parametrize("kind", [random_query, crowded_query, contrast])
@pytest.mark.parametrize(
    ("data", "size"), [(None, None), ("experiments", None), (None, 2), ("experiments", 3)]
)
def test_random_refusals(kind, data, size):
    results = [r for r in islice(refusals(kind, 0, data, size), 6) if r.identifiable is False]
    assert len(results) >= 4
    for result in results:
        assert confirmed_gap(result) > 1e-9, (result.graph, result.query)


def test_published_refusals(corpus):
    lines = (corpus / "counterfactuals.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if not case["identifiable"]]
    assert cases
    for case in cases:
        graph = Graph(**{key: case[key] for key in ("nodes", "directed", "bidirected")})
        result = identify(graph, case["query"], data=case["data"])
        assert confirmed_gap(result) > 1e-4, case


@pytest.mark.parametrize("effect", [natural_direct_effect, natural_indirect_effect])
@pytest.mark.parametrize(
    "extra", ["A <-> M", "M <-> Y", "A -> L -> {M Y}", "A -> L -> {M Y}; L [latent]"]
)
def test_natural_effects(effect, extra):
    result = effect(Graph(f"A -> M -> Y; A -> Y; {extra}"), "A", "Y", "M")
    assert confirmed_gap(result) > 0.01
    from_json(to_json(result)).check()


def test_a_direct_effect_under_confounding_is_proved_not_identifiable():
    result = natural_direct_effect(Graph("A -> M -> Y; A -> Y; A <-> Y"), "A", "Y")
    assert result.identifiable is False
    assert confirmed_gap(result) > 0.1
    from_json(to_json(result)).check()


@pytest.mark.parametrize("size", [3, 4, 5])
def test_experiments_do_not_give_the_effect_on_the_treated_past_two_states(size):
    bow, query = Graph("X -> Y; X <-> Y"), "E[Y[X=1] | X=1] - E[Y[X=0] | X=1]"
    assert confirmed_gap(identify(bow, query, data="experiments", states={"X": size})) > 0.05


@pytest.mark.parametrize(
    ("query", "data"),
    [
        ("P(Y[X=1]=1, Y[X=0]=0)", "experiments"),
        ("P(Y[X=0]=0 | X=1, Y=1)", "experiments"),
        ("E[Y[X=1, M7[X=0]]] - E[Y[X=0]]", "experiments"),
        ("E[Y[X=1] | X=0]", "experiments"),
        ("P(X=1 | Y[X=1]=1)", None),
    ],
)
def test_long_paths_keep_a_wide_gap(query, data):
    chain, links = ["X", *(f"M{i}" for i in range(80)), "Y"], [f"L{i}" for i in range(30)]
    graph = Graph(
        directed=[
            *pairwise(chain),
            ("X", "M75"),
            *((link, "M0") for link in links[:1]),
            *pairwise(links[::-1]),
        ],
        bidirected=[*pairwise(["X", *links, "M0"]), ("M0", "M75")],
    )
    first, second = identify(graph, query, data=data).counterexample()
    assert abs(float(first.evaluate(query)) - float(second.evaluate(query))) > 0.005


@pytest.mark.parametrize(
    "edges", ["X -> Y{i}; X <-> Y{i}", "X -> M -> Y{i}; X <-> M", "X -> Y0; X <-> Y0; Y{i} -> Y{j}"]
)
def test_twenty_outcomes(edges):
    graph = Graph("; ".join(edges.format(i=i, j=i + 1) for i in range(20)))
    query = P({f"Y{i}": 1 for i in range(20)}, do={"X": 1})
    first, second = (float(m.evaluate(query)) for m in identify(graph, query).counterexample())
    assert first != pytest.approx(second, rel=0.1, abs=0)


def test_the_models_agree_on_a_listed_experiment():
    graph = Graph("Z -> X -> Y; X <-> Y")
    first, second = identify(graph, "P(Y | do(X))", data=["P(X, Y | do(Z))"]).counterexample()
    assert first.evaluate("P(X, Y | do(Z))") == second.evaluate("P(X, Y | do(Z))")
    assert first.evaluate("P(Y | do(X))") != second.evaluate("P(Y | do(X))")
    # The systems of the hedge would differ in this experiment.
    result = identify(graph, "P(Y | do(X=1))", data=["P(X, Y, Z)", "P(Y, Z | do(X=0))"])
    assert result.identifiable is False
    with pytest.raises(QueryError, match="found no two models"):
        result.counterexample()


def test_a_hedge_of_the_denominator_alone():
    graph = Graph("C -> A -> B; C <-> {A B D}")
    result = identify(graph, "P(A=1 | B[A=1]=1, D=1)", states=dict.fromkeys("ABCD", 2))
    assert confirmed_gap(result) > 0.01
