import json
import math
from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest

from symid import Graph, NotEstablished, P, SymidError, identify, is_identifiable
from symid.testing import oracles
from tests.kinds import QUERY_KINDS, queries


def models(graph, query):
    return identify(graph, query).counterexample(exact=True)


def distribution(model, kept, do=()):
    """P(kept | do), over kept and do, from nothing but the tables."""
    tables = {v: table for v, table in model.tables.items() if v not in do}
    axis = {v: i for i, v in enumerate(v for v in model.tables if len(model.states[v]) > 1)}
    operands = [part for v in do for part in (np.ones(len(model.states[v])), [axis[v]])]
    for table in tables.values():
        axes = [axis[v] for v in table.variables if v in axis]
        operands += [table.to_numpy().astype(float).squeeze(), axes]
    return np.einsum(*operands, [axis[v] for v in [*kept, *do]], optimize="greedy")


def check(graph, x, y, given=()):
    """Return the gap in the effect, once the models are seen to be alike."""
    pair = models(graph, P(y, given, x))
    assert all(model.graph == graph for model in pair)
    first, second = (distribution(model, graph.observed) for model in pair)
    assert first.min() > 0
    assert np.allclose(first, second, rtol=1e-9, atol=0)
    joints = [distribution(model, [*y, *given], x) for model in pair]
    first, second = (j / j.sum(tuple(range(len(y))), keepdims=True) for j in joints)
    return abs(first - second).max()


def blocked_queries(kind, seed, number):
    return islice(queries(kind, seed, identifiable=False), number)


@pytest.mark.parametrize("kind", [*QUERY_KINDS, "hidden"])
def test_random_queries(kind):
    for graph, x, y, given in blocked_queries(kind, 0, 40):
        assert check(graph, x, y, given) > 1e-3, (graph, x, y, given)


@pytest.mark.parametrize("kind", [*QUERY_KINDS, "hidden"])
def test_named_states_and_contrasts(kind):
    for graph, (x, *_), (y, *_), _ in blocked_queries(kind, 1, 12):
        if is_identifiable(graph, x, y):
            continue
        high, low = f"E[{y} | do({x}=1)]", f"E[{y} | do({x}=0)]"
        for query, weights in [
            (f"P({y}=1 | do({x}=1))", [0, 1]),
            (low, [1, 0]),
            (f"{high} - {low}", [-1, 1]),
        ]:
            first, second = (distribution(m, [y], [x]) for m in models(graph, query))
            assert first.shape == (2, 2)
            assert abs((first - second)[1] @ weights) > 0.2, (graph, query)


def test_published_queries(corpus):
    lines = (corpus / "identification.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if not case["identifiable"]]
    assert cases
    for case in cases:
        graph = Graph(**{key: case[key] for key in ("nodes", "directed", "bidirected")})
        gap = check(graph, case["treatments"], case["outcomes"], case["conditions"])
        assert gap > 1e-3, case["name"]


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("X -> Y; X <-> Y", ()),
        ("X -> H -> Y <- C <-> A -> X; H [latent]; A [latent]; C [latent]", ()),
        ("A -> W -> X -> B -> Y; W -> Y; N -> X; B <-> A <-> N <-> W <-> X", ()),
        ("X -> W; X <-> W; Y -> W", ["W"]),
        ("X -> W; X <-> W; W <-> C; C <- F -> Y; C -> D", ["W", "D"]),
    ],
)
def test_joints_are_exactly_equal(text, given):
    graph = Graph(text)
    pair, joints = models(graph, P("Y", given, "X")), [Counter(), Counter()]
    for model, joint in zip(pair, joints, strict=True):
        for world, chance in oracles.worlds(model):
            joint[tuple(world[v] for v in graph.observed)] += chance
    assert joints[0] == joints[1]
    assert min(joints[0].values()) > 0
    assert check(graph, ["X"], ["Y"], given) > 0.05


def test_states_are_those_that_the_query_names():
    graph = Graph("X -> Y; X <-> Y")
    pair = models(graph, "P(Y=cured | do(X=drug))")
    first, second = (oracles.probability(m, {"Y": "cured"}, do={"X": "drug"}) for m in pair)
    assert abs(first - second) > 0.2
    pair = models(graph, "c (E[Y | do(X=10)] - 2 E[Y | do(X=20)] + E[Y | do(X=30)])")
    assert pair[0].joint() == pair[1].joint()
    first, second = (
        [oracles.mean(m, lambda world: world["Y"], do={"X": x}) for x in (10, 20, 30)] for m in pair
    )
    assert abs(np.subtract(first, second) @ [1, -2, 1]) > 0.2


def test_the_gap_stays_wide_on_a_long_hedge_and_a_long_path():
    links, path = [f"L{i}" for i in range(60)], ["M", *(f"P{i}" for i in range(150)), "Y"]
    graph = Graph(
        directed=[("X", "M"), *pairwise(path), *pairwise([*links, "X"])],
        bidirected=pairwise(["X", *links, "M"]),
    )
    first, second = (float(m.evaluate("P(Y=1 | do(X=1))")) for m in models(graph, "P(Y | do(X))"))
    assert abs(first - second) > 0.25


def test_a_hidden_cause_of_everything_needs_one_bit():
    chain = ["X", *(f"M{i}" for i in range(40)), "Y"]
    graph = Graph(directed=[*pairwise(chain), *(("U", v) for v in chain)], latent="U")
    for model in models(graph, "P(Y | do(X))"):
        assert max(math.prod(table.shape) for table in model.tables.values()) == 8


def test_the_order_of_declaration_does_not_matter():
    for graph, x, y, given in blocked_queries("hidden", 2, 5):
        other = graph.replace(nodes=graph.nodes[::-1])
        for a, b in zip(*(models(g, P(y, given, x)) for g in (graph, other)), strict=True):
            assert dict(a.tables) == dict(b.tables)


def test_a_table_past_the_limit_is_refused_by_name():
    graph = Graph(directed=[(v, "Y") for v in ["X", *map(str, range(30))]], bidirected=[("X", "Y")])
    with pytest.raises(SymidError, match=r"mechanism of 'Y' is too large.*form a hedge"):
        models(graph, "P(Y | do(X))")


def test_terms_that_cancel_have_no_counterexample():
    query = "P(Y=0 | do(X=1)) + P(Y=1 | do(X=1))"
    with pytest.raises(NotEstablished, match="nor two models"):
        models(Graph("X -> Y; X <-> Y; Z"), query)
