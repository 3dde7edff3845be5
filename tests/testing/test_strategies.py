import subprocess
import sys
import tomllib
from collections import Counter
from itertools import chain
from math import comb
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis import strategies as st

import symid
from symid import Graph, SymidError, testing
from symid.names import sort_names
from symid.testing import (
    admgs,
    causal_queries,
    dags,
    discrete_models,
    examples,
    latent_graphs,
    linear_models,
    node_sets,
    path_selections,
    separation_queries,
)

NAPKIN = Graph("W -> Z -> X -> Y; W <-> X; W <-> Y")
SEEDED = settings(
    derandomize=True,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=[HealthCheck.too_slow],
)


def drawn(strategy, n=30):
    """Examples by both routes: through Hypothesis, with its health checks, and around it."""
    found = examples(strategy, n)

    @settings(SEEDED, max_examples=n)
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


def report(strategy, holds):
    @SEEDED
    @given(strategy)
    def check(case):
        assert holds(case)

    with pytest.raises(AssertionError) as failure:
        check()
    return "\n".join(failure.value.__notes__)


def depth(query):
    bits = query.graph.bits
    return bits.identification_depth(*map(bits.mask, query[1:]), query.graph.hidden_mask)


@pytest.mark.parametrize(
    "bounds",
    [
        {"min_nodes": 0, "max_nodes": 0},
        {"min_nodes": 0, "max_nodes": 1},
        {"min_nodes": 3, "max_nodes": 3, "min_hidden": 3},
        {"min_edges": 20, "max_edges": 21, "max_bidirected": 1},
        {"min_density": 1, "min_bidirected": 10},
        {"min_density": 0.3, "max_density": 0.35, "shape": "nested"},
        {"max_edges": 0, "shape": "colliders", "min_hidden": 1, "max_hidden": 2},
        {"min_nodes": 70, "max_nodes": 70, "min_density": 0.9},
        {"min_nodes": 1000, "max_nodes": 1000},
    ],
)
def test_graphs_keep_their_bounds(bounds):
    for graph in drawn(admgs(**bounds), 12):
        parts = graph.nodes, graph.directed, graph.bidirected, graph.latent
        counts = dict(zip(("nodes", "edges", "bidirected", "hidden"), map(len, parts), strict=True))
        counts["density"] = counts["edges"] / max(comb(counts["nodes"], 2), 1)
        for name, count in counts.items():
            assert bounds.get(f"min_{name}", 0) <= count <= bounds.get(f"max_{name}", count)


def test_kinds_of_graph():
    assert not any(graph.bidirected or graph.latent for graph in drawn(dags()))
    assert {len(graph.latent) for graph in drawn(latent_graphs(), 60)} == {1, 2, 3}
    sizes = {len(graph.nodes) for graph in examples(dags(shape="word_boundary"), 150)}
    assert sizes == {63, 64, 65, 127, 128, 129}


def test_neither_declared_order_nor_name_order_is_topological():
    graphs = examples(dags(min_edges=4), 100)
    for order in (lambda graph: graph.nodes, lambda graph: sort_names(graph.nodes)):
        forward = [
            all(order(g).index(u) < order(g).index(v) for u, v in g.directed) for g in graphs
        ]
        assert sum(forward) < 15


def test_awkward_names_read_back():
    for query in examples(causal_queries(admgs(awkward_names=True, max_hidden=2)), 60):
        assert Graph(str(query.graph)) == query.graph
        result = symid.identify(query.graph, query.text)
        assert result.identifiable == symid.is_identifiable(*query)


FIXED = Graph("W -> Z -> X -> Y; X <-> Y")
SOURCES = [None, FIXED, st.just(FIXED), latent_graphs(), admgs(min_nodes=40, max_nodes=40)]


@pytest.mark.parametrize("source", SOURCES, ids=["default", "fixed", "foreign", "hidden", "large"])
@pytest.mark.parametrize("wanted", [True, False])
def test_queries_are_valid_and_have_the_verdict_asked_for(source, wanted):
    separations = drawn(separation_queries(source, separated=wanted), 12)
    effects = drawn(causal_queries(source, identifiable=wanted), 12)
    assert {query.graph.d_separated(*query[1:]) for query in separations} == {wanted}
    assert {symid.is_identifiable(*query) for query in effects} == {wanted}
    for graph, x, y, condition in separations + effects:
        assert 1 <= len(x) <= 2 and 1 <= len(y) <= 2
        assert Counter(x + y + condition) <= Counter(graph.observed)


def test_node_sets_are_disjoint_and_bounded():
    for graph, *sets in drawn(node_sets(latent_graphs(), count=3, min_size=2, max_size=3)):
        assert len(sets) == 3 and {*map(len, sets)} <= {2, 3}
        assert Counter(chain(*sets)) <= Counter(graph.observed)


def test_path_selections_hold_their_paths():
    queries = drawn(path_selections(), 60)
    assert all(set(query.selection) == set(query.paths) for query in queries)
    assert sum(bool(query.selection and ~query.selection) for query in queries) > 30


def test_the_mixture_is_not_trivial():
    separations = examples(separation_queries(), 500)
    assert 125 < sum(query.graph.d_separated(*query[1:]) for query in separations) < 375
    depths = [depth(query) for query in examples(causal_queries(), 500)]
    assert 75 < depths.count(-1) < 250
    assert sum(level >= 3 for level in depths) > 15
    nested = examples(causal_queries(admgs(shape="nested"), identifiable=True), 200)
    assert sum(depth(query) >= 3 for query in nested) > 60


def test_shapes_come_with_their_queries():
    for graph, x, y, condition in examples(causal_queries(dags(shape="mediators")), 50):
        assert set(condition) & graph.descendants(x) & graph.ancestors(y)
    chains = examples(separation_queries(dags(shape="colliders")), 100)
    opened = [g.d_separated(x, y) and not g.d_separated(x, y, z) for g, x, y, z in chains]
    assert sum(opened) > 25


@pytest.mark.parametrize("wanted", [True, False])
def test_a_verdict_keeps_the_condition_on_a_mediator(wanted):
    strategy = causal_queries(admgs(shape="mediators"), identifiable=wanted)
    for graph, x, y, condition in examples(strategy, 50):
        assert set(condition) & graph.descendants(x) & graph.ancestors(y)
        assert symid.is_identifiable(graph, x, y, condition) == wanted


@pytest.mark.parametrize("wanted", [None, True, False])
def test_causal_queries_keep_their_least_sizes(wanted):
    strategy = causal_queries(min_treatments=2, min_outcomes=2, min_given=1, identifiable=wanted)
    for graph, x, y, condition in drawn(strategy, 15):
        assert len(x) == len(y) == 2 and condition
        assert Counter(x + y + condition) <= Counter(graph.observed)


@pytest.mark.parametrize("source", [None, dags()], ids=["mixed", "dags"])
@pytest.mark.parametrize("wanted", [True, False])
def test_path_selections_have_the_verdict_asked_for(source, wanted):
    for graph, x, y, paths in drawn(path_selections(source, identifiable=wanted), 12):
        recants = testing.oracles.recanting_districts(graph, x, y, paths)
        assert (testing.oracles.is_identifiable(graph, x, y) and not recants) == wanted


def test_noise_states():
    models = drawn(discrete_models(NAPKIN, explicit_noise=True, noise_states=3), 3)
    assert {model.noise["Y"].shape for model in models} == {(3,)}


def test_models():
    for model in drawn(discrete_models(dags(max_nodes=4), max_states=3, exact=True), 10):
        assert model.joint().marginal().item() == 1
    models = drawn(discrete_models(NAPKIN, max_states=3, explicit_noise=True), 10)
    assert all(isinstance(model, symid.FunctionalSCM) for model in models)
    assert {len(model.states["X"]) for model in models} == {2, 3}
    assert len({model.total_effect("X", "Y") for model in drawn(linear_models(NAPKIN), 10)}) > 10


def test_examples_follow_the_seed():
    for strategy in (causal_queries(), dags().map(str)):
        first = examples(strategy, 20, seed=1)
        assert len(first) == 20
        assert first == examples(strategy, 20, seed=1) != examples(strategy, 20, seed=2)


@pytest.mark.parametrize(
    ("strategy", "condition", "smallest"),
    [
        (admgs(), lambda g: len(g.nodes) >= 5, "A; B; C; D; E"),
        (dags(), lambda g: len(g.directed) >= 3, "A -> B; A -> C; B -> C"),
        (dags(), lambda g: any(len(g.parents(v)) > 1 for v in g.nodes), "A -> C; B -> C"),
        (
            admgs(awkward_names=True),
            lambda g: any(g.children(v) & g.siblings(v) for v in g.nodes),
            "A -> B; A <-> B",
        ),
        (dags(shape="word_boundary"), lambda g: g.directed, "A -> B"),
    ],
)
def test_graphs_shrink_to_the_smallest(strategy, condition, smallest):
    assert find(strategy, lambda graph: bool(condition(graph)), settings=SEEDED) == Graph(smallest)


def test_a_failure_prints_as_code():
    assert "case=Graph('A <-> B')" in report(admgs(), lambda graph: not graph.bidirected)
    text = report(causal_queries(), lambda query: symid.is_identifiable(*query))
    call = text[text.index("CausalQuery(") : text.index("\n)")]
    (query,) = eval(f"[{call}\n]", {"Graph": Graph, "CausalQuery": testing.CausalQuery})
    assert query == (Graph("A -> B; A <-> B"), ("A",), ("B",), ())
    text = report(discrete_models(), lambda model: not model.graph.directed)
    assert "DiscreteSCM.random(Graph('A -> B'), seed=0)" in text


def test_a_failure_that_needs_the_declared_order_gives_it():
    text = report(dags(), lambda graph: list(graph.nodes) == sort_names(graph.nodes))
    assert "graph.replace(nodes=['B', 'A'])" in text


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dags(min_nodes=5, max_nodes=4), "min_nodes=5 is more than"),
        (lambda: dags(max_nodes=2.5), "whole number"),
        (lambda: dags(max_nodes=10**9), "at most 1,000"),
        (lambda: dags(max_nodes=3, min_edges=4), "no graph"),
        (lambda: dags(max_density=2), "density"),
        (lambda: dags(min_bidirected=1), "use admgs"),
        (lambda: admgs(shape="nestd"), "did you mean 'nested'"),
        (lambda: admgs(shape="word_boundary", max_nodes=9), "needs one of the sizes"),
        (lambda: causal_queries(dags(), identifiable=False), "found no query"),
        (lambda: causal_queries(identifiable="yes"), "True, False or None"),
        (lambda: separation_queries(Graph("A")), "at least 2 observed"),
        (lambda: separation_queries(dags), "a strategy such as"),
        (lambda: path_selections(Graph("A <-> B")), "no causal path"),
        (lambda: discrete_models(max_states=1), "from 2 to 1,000,000"),
        (lambda: discrete_models(noise_states=3), "needs explicit_noise"),
        (lambda: causal_queries(min_given=3), "min_given=3 is more than max_given=2"),
        (lambda: path_selections(Graph("A -> B"), identifiable=False), "identifiable=False"),
        (lambda: examples(dags), "expected a strategy"),
    ],
)
def test_bad_arguments_are_refused_at_once(make, message):
    with pytest.raises(SymidError, match=message):
        make()


def test_from_type_works_through_the_entry_point_and_loads_little():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    code = f"""if True:
        import sys, symid
        symid.Graph
        assert "hypothesis" not in sys.modules
        from importlib import metadata
        point = metadata.EntryPoint("symid", {project["entry-points"]["hypothesis"]["symid"]!r}, "")
        metadata.entry_points = lambda group: [point] if group == "hypothesis" else []
        from hypothesis import find, strategies
        assert not {{"sympy", "numpy", "networkx", "symid.testing.graphs"}} & set(sys.modules)
        assert find(strategies.from_type(symid.Graph), lambda g: True) == symid.Graph("A; B")
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_from_type_works_once_the_package_is_imported():
    assert all(isinstance(graph, Graph) for graph in examples(st.from_type(Graph), 5))
