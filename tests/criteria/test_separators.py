import random
from fractions import Fraction
from itertools import islice

import pytest

from symid import Graph, GraphError, QueryError
from symid.criteria.separation import (
    is_minimal_separator,
    minimal_separator,
    minimal_separators,
    minimum_separator,
    why_no_separator,
)
from symid.criteria.separators import SeparatorProblem
from symid.testing import (
    admgs,
    examples,
    oracles,
    separation_queries,
)
from symid.testing.oracles import subsets


def cases(seed, count):
    """Questions whose ends are not adjacent, with every separator by brute force."""
    rng = random.Random(seed)
    graphs = admgs(
        min_nodes=5,
        max_nodes=9,
        min_edges=7,
        max_edges=18,
        max_bidirected=3,
        max_hidden=1,
        shape="uniform",
    )
    for graph, x, y, marked in examples(
        separation_queries(graphs, max_given=2), 2 * count, seed=seed
    ):
        directed, bidirected = oracles.edges_of(graph)
        routes = [path for start in x for path in oracles.paths(directed, bidirected, start, y)]
        if any(len(arrows) == 1 for _, arrows in routes):
            continue
        count -= 1
        marked = rng.sample(marked, len(marked))
        split = rng.randint(0, 2)
        required, excluded = frozenset(marked[:split]), marked[split:]
        routes.sort(key=lambda path: len(path[1]))
        valid = [
            chosen | required
            for chosen in subsets(set(graph.observed) - {*x, *y, *marked})
            if not any(oracles.is_open(*path, chosen | required, directed) for path in routes)
        ]
        yield rng, graph, x, y, {"required": required, "excluded": excluded}, valid
        if not count:
            return
    pytest.fail("too few questions whose ends are not adjacent")


def same(found, expected):
    return sorted(map(sorted, found)) == sorted(map(sorted, expected))


def test_listing_against_the_definition():
    several = 0
    for _, graph, x, y, limits, valid in cases(0, 500):
        minimal = [s for s in valid if not any(other < s for other in valid)]
        several += len(minimal) > 1
        assert same(minimal_separators(graph, x, y, **limits), minimal)
        assert minimal_separator(graph, x, y, **limits) in (minimal or [None])
        assert (why_no_separator(graph, x, y, **limits) is None) == bool(valid)
        mask, allowed = graph.bits.mask, set(graph.observed) - {*x, *y, *limits["excluded"]}
        problem = SeparatorProblem(
            graph.bits, mask(x), mask(y), mask(allowed), mask(limits["required"])
        )
        assert same(map(graph.named, problem.all()), valid)
        assert (problem.canonical() is None) == (not valid)
        for given in subsets(allowed):
            verdict = is_minimal_separator(graph, x, y, given, required=limits["required"])
            assert verdict == (given in minimal)
    assert several > 20


def layered_case(rng):
    """Ends far apart, so that there are many minimal separators."""
    layers = [["X"], *([f"V{i}{j}" for j in range(rng.randint(2, 3))] for i in range(4)), ["Y"]]
    pairs = [(u, v) for i in range(5) for u in layers[i] for v in layers[i + 1]]
    inner = [node for layer in layers[1:-1] for node in layer]
    return Graph(
        nodes=["X", "Y", *inner],
        directed=[pair for pair in pairs if rng.random() < 0.65],
        bidirected=rng.sample(pairs[3:-3], rng.randint(0, 2)),
        latent=rng.sample(inner, rng.randint(0, 2)),
    )


def test_wide_graphs_and_the_cheapest_cut_nearest_y():
    rng, ties = random.Random(1), 0
    for _ in range(200):
        graph = layered_case(rng)
        inner = sorted(set(graph.observed) - {"X", "Y"})
        required = frozenset(rng.sample(inner, rng.random() < 0.3))
        valid = {s for s in subsets(inner) if required <= s and graph.d_separated("X", "Y", s)}
        minimal = [s for s in valid if not any(s - {node} in valid for node in s)]
        assert same(minimal_separators(graph, "X", "Y", required=required), minimal)
        tenths = {node: rng.randint(1, 3) for node in inner}
        costs = {node: cost / 10 for node, cost in tenths.items()}
        found = minimum_separator(graph, "X", "Y", required=required, costs=costs)
        if not valid:
            assert found is None
            continue
        least = min(sum(map(tenths.get, s)) for s in valid)
        cheapest = [s for s in valid if sum(map(tenths.get, s)) == least]
        ties += len(cheapest) > 1
        assert found in cheapest
        assert all(graph.d_separated(other - found, "Y", found) for other in cheapest)
    assert ties > 10


def test_minimum_against_the_definition():
    for rng, graph, x, y, limits, valid in cases(2, 250):
        costs = {node: Fraction(rng.randint(1, 9), rng.randint(1, 3)) for node in graph.nodes}
        for prices, total in ((None, len), (costs, lambda s, c=costs: sum(map(c.get, s)))):
            found = minimum_separator(graph, x, y, costs=prices, **limits)
            assert found in (valid or [None])
            assert not valid or total(found) == min(map(total, valid))


def test_known_answers():
    assert minimal_separator(Graph("A -> B"), "A", "B") is None
    assert minimum_separator(Graph("A -> B"), "A", "B") is None
    assert minimal_separator(Graph("A; B"), "A", "B") == frozenset()
    graph = Graph("A -> {B E}; B -> {C D}; D -> {C F}; E -> {D F}")
    assert same(minimal_separators(graph, "C", "F"), ["BD", "DE"])


def test_a_tiny_difference_in_cost_counts():
    graph = Graph("X <- {A B}; A -> C; B -> C; C -> Y")
    costs = {"A": 1e20, "B": 1e-20, "C": 10**20 + 1}
    assert minimum_separator(graph, "X", "Y", costs=costs) == {"A", "B"}


def test_listing_is_lazy_and_deep_graphs_need_no_recursion():
    graph = Graph("; ".join(f"X <- A{i} -> B{i} -> Y" for i in range(60)))
    assert len(set(islice(minimal_separators(graph, "X", "Y"), 500))) == 500
    chain = Graph(directed=[(f"V{i}", f"V{i + 1}") for i in range(2001)])
    assert len(list(minimal_separators(chain, "V0", "V2001"))) == 2000
    assert minimum_separator(chain, "V0", "V2001", costs={"V77": 0.5}) == {"V77"}


@pytest.mark.parametrize(
    ("text", "limits", "cause"),
    [
        ("X <-> Y", {}, "the edge X <-> Y"),
        ("X -> M -> Y", {"excluded": "M"}, "M is excluded"),
        ("X -> C <- Y", {"required": "C"}, "collider C is required"),
        ("X -> C <- Y; C -> D", {"required": "D"}, "C has a required descendant"),
        ("X -> M -> Y; M <-> Y", {}, "without opening another"),
    ],
)
def test_reasons(text, limits, cause):
    assert cause in why_no_separator(Graph(text), "X", "Y", **limits)


@pytest.mark.parametrize("function", [minimal_separator, minimum_separator, minimal_separators])
def test_bad_questions_are_refused_at_the_call(function):
    graph = Graph("X -> M -> Y; U -> X; U [latent]")
    for y, limits, cause in [
        ("X", {}, "'X' is both"),
        ([], {}, "y must name"),
        ("Y", {"required": "Y"}, "'Y' is both"),
        ("Y", {"required": "U"}, "'U' is hidden"),
        ("Y", {"required": "M", "excluded": "M"}, "'M' is excluded"),
        ("Y", {"excluded": "m"}, "did you mean 'M'"),
    ]:
        with pytest.raises(QueryError, match=cause):
            function(graph, "X", y, **limits)
    with pytest.raises(QueryError, match=r"'S' is marked \[selected\]"):
        function(Graph("X -> S <- Y; S [selected]"), "X", "Y", excluded="S")
    with pytest.raises(GraphError):
        function("X -> Y", "X", "Y")


@pytest.mark.parametrize("cost", [0, -1, float("nan"), float("inf"), "2", None, True])
def test_bad_costs(cost):
    with pytest.raises(QueryError, match="cost of 'M'"):
        minimum_separator(Graph("X -> M -> Y"), "X", "Y", costs={"M": cost})


def test_a_separator_cannot_hold_an_end():
    with pytest.raises(QueryError, match="'Y' is both"):
        is_minimal_separator(Graph("X -> M -> Y"), "X", "Y", ["M", "Y"])


def test_nodes_in_every_separator_cost_no_search(monkeypatch):
    causes = [f"C{i}" for i in range(50)]
    bits = Graph(directed=[(cause, end) for cause in causes for end in "XY"]).bits
    searches, minimal = [], SeparatorProblem.minimal
    monkeypatch.setattr(SeparatorProblem, "minimal", lambda p: searches.append(p) or minimal(p))
    problem = SeparatorProblem(bits, bits.mask("X"), bits.mask("Y"), bits.everything)
    assert list(problem.all()) == [bits.mask(causes)]
    assert len(searches) == 1
