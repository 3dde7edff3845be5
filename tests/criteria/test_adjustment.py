import json
import random
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

import symid
from symid import DiscreteSCM, Graph, QueryError, adjustment
from symid.testing import (
    oracles,
)
from symid.testing.oracles import subsets
from tests.criteria.adjustment_oracle import questions


def listed(sets):
    return sorted(map(sorted, sets))


@pytest.mark.parametrize("seed", range(4))
def test_criteria_agree_with_their_definitions(seed):
    for question in questions(seed, 100):
        truth = oracles.Adjustment(*question)
        assert adjustment.causal_nodes(*question) == truth.causal
        assert adjustment.forbidden_nodes(*question) == truth.forbidden
        for given in subsets(truth.covariates):
            valid, back_door = truth.valid(given), truth.back_door(given)
            assert adjustment.is_valid(*question, given) == valid
            assert (adjustment.why_invalid(*question, given) is None) == valid
            assert adjustment.is_back_door(*question, given) == back_door
            assert valid or not back_door


@pytest.mark.parametrize("seed", range(4))
def test_searches_agree_with_trying_every_set(seed):
    rng = random.Random(seed)
    for question in questions(seed, 200, (4, 8)):
        truth = oracles.Adjustment(*question)
        required = frozenset(node for node in truth.covariates if rng.random() < 0.1)
        excluded = frozenset(node for node in truth.covariates if rng.random() < 0.1) - required
        limits = {"required": required, "excluded": excluded}
        valid = truth.valid_sets(**limits)
        minimal = [s for s in valid if not any(other < s for other in valid)]
        assert listed(adjustment.all_sets(*question, **limits)) == listed(valid)
        assert listed(adjustment.minimal_sets(*question, **limits)) == listed(minimal)
        assert adjustment.canonical(*question, **limits) in (valid or [None])
        smallest = [s for s in valid if len(s) == len(valid[0])]
        assert adjustment.minimum(*question, **limits) in (smallest or [None])
        assert (adjustment.why_none(*question, **limits) is None) == bool(valid)


def test_a_set_is_valid_exactly_if_it_gives_the_effect():
    verdicts = set()
    for seed, (graph, x, y) in enumerate(questions(0, 40, (4, 5))):
        model = DiscreteSCM.random(graph, seed=seed)
        query = f"P({', '.join(y)} | do({', '.join(x)}))"
        effect = model.evaluate(query).to_numpy([*x, *y]).reshape(2 ** len(x), -1)
        for given in subsets(set(graph.observed) - {*x, *y}):
            order = [*given, *x, *y]
            joint = model.joint(order).to_numpy(order).reshape(-1, *effect.shape)
            weights = joint.sum((1, 2), keepdims=True) / joint.sum(2, keepdims=True)
            exact = np.allclose((joint * weights).sum(0), effect, rtol=0, atol=1e-11)
            assert adjustment.is_valid(graph, x, y, given) == exact, (graph, x, y, given)
            verdicts.add(exact)
    assert verdicts == {True, False}


def test_the_corpus(corpus):
    graphs = {}
    for line in (corpus / "adjustment.jsonl").read_text().splitlines():
        case = json.loads(line)
        if case["graph"] not in graphs:
            graphs[case["graph"]] = symid.read(corpus / case["graph"]).replace(selected=())
        question = graphs[case["graph"]], case["treatments"], case["outcomes"]
        found = listed(islice(adjustment.minimal_sets(*question), 201))
        if case["minimal_sets"] is None:
            assert len(found) == 201
        else:
            assert found == listed(case["minimal_sets"])
        assert adjustment.canonical(*question) == (frozenset(case["canonical"]) if found else None)


@pytest.mark.parametrize(
    ("text", "given", "reason"),
    [
        ("X -> M -> Y", "M", "M lies on a causal path"),
        ("X -> M -> {D Y}", "D", "D is a descendant of M, which lies on a causal path"),
        ("X -> Y -> D", "D", "D is a descendant of Y, which is an outcome"),
        ("X -> Y; X <-> C <-> Y", "C", "the non-causal path X <-> C <-> Y is open"),
    ],
)
def test_why_a_set_is_invalid(text, given, reason):
    assert adjustment.why_invalid(Graph(text), "X", "Y", given) == reason


@pytest.mark.parametrize(
    ("text", "limits", "words"),
    [
        ("C -> X -> Y; C -> Y; C <-> X; C <-> Y", {}, "X <-> C <-> Y is open given {C}"),
        ("X -> B -> Y; X -> Y", {"required": "B"}, "B lies on a causal path"),
        ("X <- U -> Y; U [latent]", {}, "X <- U -> Y cannot be blocked (hidden: {U})"),
        ("X <- C -> Y", {"excluded": "C"}, "(excluded: {C})"),
        ("X <-> C <-> Y", {"required": "C"}, "(required: {C})"),
        ("X -> M -> Y; X <-> M", {}, "X <-> M -> Y cannot be blocked (forbidden: {M})"),
        ("Y -> X", {}, "X <- Y cannot be blocked"),
    ],
)
def test_why_there_is_no_set(text, limits, words):
    graph = Graph(text)
    assert list(adjustment.minimal_sets(graph, "X", "Y", **limits)) == []
    assert words in adjustment.why_none(graph, "X", "Y", **limits)


@pytest.mark.parametrize(
    ("arguments", "limits", "message"),
    [
        (("X", "X"), {}, "'X' is both"),
        (("X", []), {}, "needs an outcome"),
        (("X", "Y"), {"required": "U"}, "'U' is hidden"),
        (("X", "Y"), {"required": "C", "excluded": "C"}, "'C' is both required and excluded"),
        (("X", "Y"), {"excluded": "c"}, "did you mean 'C'"),
    ],
)
def test_bad_questions_are_refused_at_the_call(arguments, limits, message):
    for search in (adjustment.minimal_sets, adjustment.all_sets):
        with pytest.raises(QueryError, match=message):
            search(Graph("{C U} -> X -> Y; U [latent]"), *arguments, **limits)


def test_sets_come_lazily_and_whatever_the_order_of_declaration():
    edges = [e for i in range(60) for e in ((f"A{i}", "X"), (f"A{i}", f"B{i}"), (f"B{i}", "Y"))]
    one, other = (
        list(islice(adjustment.minimal_sets(Graph(directed=order), "X", "Y"), 50))
        for order in (edges, edges[::-1])
    )
    assert one == other and len(set(one)) == 50


def test_graph_work_imports_no_algebra():
    code = (
        "import sys, symid.adjustment as a; a.optimal(a.Graph(directed=[('X', 'Y')]), 'X', 'Y');"
        "assert not {'sympy', 'numpy', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
