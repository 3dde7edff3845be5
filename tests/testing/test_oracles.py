import ast
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from random import Random

import pytest

import symid
from symid import DiscreteSCM, Graph, SymidError
from symid.models import FunctionalSCM, Potential
from symid.testing import causal_queries, examples, latent_graphs, oracles, separation_queries

GRAPHS = latent_graphs(min_hidden=0, max_nodes=6, max_bidirected=4)


def test_oracles_use_nothing_that_they_check():
    allowed = ("symid.arguments", "symid.errors", "symid.names", "symid.testing.oracles")
    of_graphs = {name for name in dir(Graph("A")) if not name.startswith("__")}
    of_models = {name for name in dir(FunctionalSCM) if not name.startswith("__")}
    data = {"nodes", "directed", "bidirected", "latent", "selected"}
    data |= {"graph", "tables", "states", "noise", "equation"}
    files = list(Path(oracles.__file__).parent.glob("*.py"))
    assert len(files) > 1
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_text()))):
        assert not isinstance(node, ast.Import) or [a.name for a in node.names] == ["math"]
        if isinstance(node, ast.ImportFrom) and node.module.startswith("symid"):
            types = {alias.name for alias in node.names}
            assert node.module.startswith(allowed) or types <= {
                "Graph",
                "DiscreteSCM",
                "FunctionalSCM",
                "Potential",
            }
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            assert node.attr not in (of_graphs | of_models) - data


def test_separation_three_ways_under_surgery():
    rng, verdicts = Random(0), []
    for graph, *sets in examples(separation_queries(GRAPHS), 300):
        cuts = {
            "cut_incoming": rng.sample(graph.nodes, rng.randint(0, 1)),
            "cut_outgoing": rng.sample(graph.nodes, rng.randint(0, 1)),
            "within": {v for v in graph.nodes if rng.random() < 0.8}.union(*sets),
        }
        verdicts.append(oracles.separated_by_paths(graph, *sets, **cuts))
        assert oracles.separated_by_moralising(graph, *sets, **cuts) == verdicts[-1]
        assert graph.d_separated(*sets, **cuts) == verdicts[-1]
    assert 30 < sum(verdicts) < 270


def test_effects_against_the_library():
    verdicts = set()
    for query in examples(causal_queries(GRAPHS), 300):
        identifiable, valid = oracles.is_identifiable(*query), oracles.is_valid_adjustment(*query)
        assert identifiable == symid.is_identifiable(*query)
        assert valid == symid.adjustment.is_valid(*query)
        verdicts.add((identifiable, valid))
        flat = query.graph.project()
        expected = set(flat.directed), set(map(frozenset, flat.bidirected))
        assert oracles.projected_edges(query.graph) == expected
    assert verdicts >= {(True, True), (True, False), (False, False)}


def test_known_answers():
    assert oracles.is_identifiable(Graph("W -> Z -> X -> Y; W <-> X; W <-> Y"), "X", "Y")
    assert not oracles.is_identifiable(Graph("X -> Z -> Y; X <-> Z"), "X", "Y")
    effect = oracles.Adjustment(Graph("W <- X -> Y; X <-> M <-> Y"), "X", "Y")
    assert effect.valid_sets() == [set(), {"W"}]
    assert effect.back_door() and not effect.back_door("W")


def test_distributions_by_hand():
    noise = {"X": [Fraction(1, 2)] * 2, "Y": {"never": 0.4, "cured": 0.4, "always": 0.2}}
    cure = {"Y": lambda v, u: {"never": 0, "cured": v["X"], "always": 1}[u]}
    model = FunctionalSCM(Graph("X -> Y"), cure, noise)
    assert oracles.mean(model, "Y", do={"X": 1}) == Fraction(3, 5)
    assert oracles.distribution(model, "X", given={"Y": 1})[1,] == Fraction(3, 4)
    untreated = Potential("Y", {"X": 0})
    necessity = oracles.counterfactual_distribution(model, untreated, {"X": 1, "Y": 1})
    assert necessity[0,] == Fraction(2, 3)


def test_counterfactuals_against_the_library():
    def entries(table):
        return {tuple(key.values()): entry for key, entry in table.items()}

    graph = Graph("A -> M -> L -> Y; M -> Y; A -> Y; M <-> Y")
    model = FunctionalSCM.random(graph, seed=3, exact=True, noise_states=3)
    nested = Potential("Y", {"A": 1, "M": Potential("M", {"A": 0})})
    found = oracles.counterfactual_distribution(model, [nested, "L"], {"Y": 0})
    assert found == entries(model.counterfactual({"a": nested, "b": "L"}, given={"Y": 0}))
    paths = oracles.causal_paths(graph, "A", "Y")
    for chosen in combinations(paths, 2):
        expected = entries(model.path_distribution("A", "Y", chosen))
        assert oracles.path_distribution(model, "A", "Y", chosen) == expected
        along = Potential.along(symid.select_paths(graph, "A", "Y", chosen))
        assert oracles.counterfactual_distribution(model, along) == expected


NAMES = [f"V{i}" for i in range(25)]
SMALL = DiscreteSCM.random(Graph("X -> Y"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: oracles.separated_by_paths(
            Graph(nodes="Y", directed=combinations(NAMES, 2)), "V0", "Y"
        ),
        lambda: oracles.has_hedge(Graph(" <-> ".join(NAMES)), "V0", "V1"),
        lambda: oracles.worlds(DiscreteSCM.random(Graph(nodes=NAMES))),
        lambda: oracles.separated_by_paths(SMALL.graph, "X", "Q"),
        lambda: oracles.separated_by_moralising(SMALL.graph, "X", "Y", "X"),
        lambda: oracles.probability(SMALL, {"Y": 5}),
        lambda: oracles.probability(SMALL, {"Y": 1}, given={"X": 0}, do={"X": 1}),
        lambda: oracles.counterfactual_distribution(SMALL, "Y"),
    ],
)
def test_refusals(call):
    with pytest.raises(SymidError):
        call()
