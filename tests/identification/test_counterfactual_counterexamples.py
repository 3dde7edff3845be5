"""Each refusal of a counterfactual query has two models, which an independent oracle confirms."""

import json
import random
from itertools import combinations, islice, product

import numpy as np
import pytest

from symid import (
    Graph,
    QueryError,
    identify,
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
    results = [r for r in islice(refusals(kind, 0, data, size), 12) if r.identifiable is False]
    assert len(results) >= 9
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
