import json
from itertools import combinations

import pytest
from hypothesis import given as for_all
from hypothesis import settings

import symid
from symid import Graph, QueryError
from symid.criteria.implications import (
    implied_independencies,
    local_independencies,
    why_no_independencies,
)
from symid.testing import (
    admgs,
    examples,
    oracles,
)
from symid.testing.oracles import subsets


def graphs(largest):
    return admgs(min_nodes=3, max_nodes=largest, max_edges=largest + 2, max_hidden=1)


def elementary_truths(graph):
    return {
        (frozenset((u, v)), given)
        for u, v in combinations(graph.observed, 2)
        for given in subsets(set(graph.observed) - {u, v})
        if oracles.separated_by_paths(graph, [u], [v], given)
    }


def semi_graphoid_closure(statements):
    """On single nodes: a | K and b | K + a, each of one node i, give b | K and a | K + b."""
    known = {
        (x | {v}, given | extra)
        for x, y, given in statements
        for v in y
        for extra in subsets(y - {v})
    }
    while True:
        size = len(known)
        for pair, given in list(known):
            for i, b in (tuple(pair), tuple(pair)[::-1]):
                for a in given:
                    if (frozenset((i, a)), given - {a}) in known:
                        known |= {(pair, given - {a}), (frozenset((i, a)), given - {a} | {b})}
        if len(known) == size:
            return known


def test_both_lists_against_the_definition():
    for graph in examples(graphs(6), 250):
        truths = elementary_truths(graph)
        minimal = {
            (pair, given)
            for pair, given in truths
            if not any(other == pair and fewer < given for other, fewer in truths)
        }
        listed = [(x | y, given) for x, y, given in implied_independencies(graph)]
        assert len(listed) == len(minimal) and set(listed) == minimal
        basis = list(local_independencies(graph))
        assert len(set(basis)) == len(basis)
        assert semi_graphoid_closure(basis) == truths
        assert (why_no_independencies(graph) is None) == bool(truths)


@settings(max_examples=30)
@for_all(graphs(8))
def test_order_of_declaration_does_not_count(graph):
    turned = Graph(
        nodes=graph.nodes[::-1],
        directed=graph.directed[::-1],
        bidirected=graph.bidirected[::-1],
        latent=graph.latent,
    )
    for listing in (implied_independencies, local_independencies):
        assert list(listing(graph)) == list(listing(turned))


def test_districts_that_say_nothing_are_not_explored():
    graph = Graph(bidirected=list(combinations([f"V{i}" for i in range(40)], 2)))
    assert list(local_independencies(graph)) == []


def test_counts_in_the_corpus(corpus):
    lines = (corpus / "adjustment.jsonl").read_text(encoding="utf-8").splitlines()
    counts = {row["graph"]: row.get("n_implied_independencies") for row in map(json.loads, lines)}
    counts = {name: count for name, count in counts.items() if count is not None}
    assert counts
    for name, count in counts.items():
        graph = symid.read(corpus / name).replace(selected=())
        assert sum(1 for _ in implied_independencies(graph)) == count, name


def test_the_basis_refuses_selection_at_the_call():
    with pytest.raises(QueryError, match="selection"):
        local_independencies(Graph("X -> S <- Y; S [selected]"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("U -> X; U [latent]", "fewer than two"), ("Z -> X -> Y; X <-> Y", "like Y and Z")],
)
def test_reasons(text, cause):
    assert cause in why_no_independencies(Graph(text))
