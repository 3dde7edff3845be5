import pickle
import random
from collections import Counter

import pytest

from symid import Graph, SymidError
from symid.criteria.selection import endpoints, path_text, select_paths
from symid.testing import (
    admgs,
    examples,
    oracles,
    path_selections,
)

WITNESS = Graph("A -> {M L Y}; C -> {M L Y}; M -> {L Y}; L -> Y")


@pytest.mark.parametrize("seed", range(60))
def test_filters_agree_with_listing(seed):
    rng = random.Random(seed)
    graphs = admgs(min_nodes=7, max_nodes=7, min_edges=10, max_edges=18, max_bidirected=1)
    ((graph, a, y, listed),) = examples(path_selections(graphs), 1, seed=seed)
    paths = oracles.causal_paths(graph, a, y)
    nodes = set(rng.sample(graph.nodes, 2))
    heads = [v for v in sorted(graph.children(a)) if rng.random() < 0.5]
    cases = [
        ({}, paths),
        ({"paths": listed}, listed),
        ({"paths": map(path_text, listed)}, listed),
        ({"through": nodes}, [p for p in paths if nodes & set(p)]),
        ({"avoiding": nodes}, [p for p in paths if not nodes & set(p)]),
        ({"first_edges": heads}, [p for p in paths if p[1] in heads]),
        ({"first_edges": [(a, v) for v in heads]}, [p for p in paths if p[1] in heads]),
        ({"direct": True}, [p for p in paths if len(p) == 2]),
        ({"indirect": True, "paths": listed}, [p for p in listed if len(p) > 2]),
    ]
    found = [(select_paths(graph, a, y, **options), set(chosen)) for options, chosen in cases]
    (one, first), (other, second) = rng.sample(found, 2)
    found += [(one | other, first | second), (one & ~other, first - second)]
    for selection, chosen in found:
        assert sorted(selection) == sorted(chosen)
        assert selection.count() == len(chosen)
        assert {path for path in paths if path in selection} == chosen
        assert selection == select_paths(graph, a, y, chosen)
        assert selection == pickle.loads(pickle.dumps(selection))
        copies = Counter(copy.variable for copy in selection.copies)
        assert {node for node in copies if copies[node] > 1} == oracles.recanting_witnesses(
            graph, a, y, chosen
        )


def test_nested_outcomes_print():
    selection = select_paths(WITNESS, "A", "Y", ["A -> Y", "A -> M -> L -> Y"])
    assert str(selection) == "Y_ā(M_a, L_a(M_ā))"
    assert selection.latex() == r"Y_{\bar{a}}(M_{a}, L_{a}(M_{\bar{a}}))"
    college = Graph("A -> {Q D Y}; Q -> Y; D -> Y")
    assert str(select_paths(college, "A", "Y", ["A -> Y", "A -> D -> Y"])) == "Y_ā(Q_a, D_ā)"
    assert str(select_paths(college, "A", "Y")) == "Y_ā"
    assert str(select_paths(college, "Q", "D")) == "D"


def test_a_ladder_is_never_listed():
    rungs = ["A", *(f"{{L{i} R{i}}}" for i in range(60)), "Y"]
    selection = select_paths(Graph(" -> ".join(rungs)), "A", "Y", through="L30", avoiding="R5")
    assert selection.count() == 2**58
    assert next(iter(selection)) in selection
    assert "where" in str(selection)
    assert len(str(selection)) < 10_000


def test_names_that_need_quotes():
    path = ("blood pressure", 'a -> "b"', "Y")
    graph = Graph(directed=[path[:2], path[1:]])
    assert endpoints(graph, path_text(path)) == ("blood pressure", "Y")
    assert list(select_paths(graph, path[0], "Y", path)) == [path]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paths": "A -> L -> M -> Y"}, "no edge L -> M"),
        ({"paths": ["A -> M"]}, "does not lead from 'A' to 'Y'"),
        ({"paths": "A -> -> Y"}, "names joined by ->"),
        ({"paths": "A <-> Y"}, "names joined by ->"),
        ({"paths": "A"}, "needs an edge"),
        ({"paths": 3}, "a path is text"),
        ({"paths": "A -> K -> Y"}, "no node 'K'"),
        ({"first_edges": "C"}, "no edge A -> C"),
        ({"first_edges": "M -> L"}, "not one edge out of 'A'"),
        ({"through": "K"}, "no node 'K'"),
        ({"direct": True, "indirect": True}, "both direct and indirect"),
        ({"paths": select_paths(WITNESS, "A", "L")}, "from 'A' to 'L'"),
    ],
)
def test_bad_selections(options, message):
    with pytest.raises(SymidError, match=message):
        select_paths(WITNESS, "A", "Y", **options)
