"""Separation and adjustment in a selected sample, against paths and against numbers."""

import random
from itertools import combinations

import numpy as np
import pytest

import symid
from symid import Graph, P, QueryError, adjustment
from symid.cli import main
from symid.testing import oracles
from tests.identification.response_models import Responses
from tests.identification.sources.problems import cases_of


def subsets(nodes):
    nodes = sorted(nodes)
    return [frozenset(own) for size in range(len(nodes) + 1) for own in combinations(nodes, size)]


def studies(seed, count, sizes):
    """A graph with selected nodes, treatments, outcomes, and the nodes with external data."""
    rng = random.Random(seed)
    for _ in range(count):
        nodes = rng.sample("ABCDEFGH", rng.choice(sizes))
        selected = ["S", "T"][: rng.choice([1, 1, 1, 2])]
        y = nodes[-1:] + nodes[-2:-1] * (rng.random() < 0.15)
        x = rng.sample(
            [n for n in nodes if n not in y], min(rng.choice([1, 1, 2]), len(nodes) - len(y))
        )
        order = list(nodes)
        for node in selected:
            order.insert(rng.choice([len(order), rng.randrange(len(order))]), node)
        pairs = list(combinations(order, 2))
        rest = [n for n in nodes if n not in x + y]
        graph = Graph(
            nodes=order,
            directed=[(u, v) for u, v in pairs if rng.random() < (0.05 if u in y else 0.35)],
            bidirected=[pair for pair in pairs if rng.random() < 0.05],
            latent=[n for n in rest if rng.random() < 0.1],
            selected=selected,
        )
        free = {n for n in rest if n not in graph.latent}
        yield graph, x, y, free, {n for n in sorted(free) if rng.random() < 0.7}


def by_definition(graph, x, y, z, external):
    """Correa, Tian and Bareinboim's criterion, with separation by listing paths."""
    plain, selected = graph.replace(selected=()), graph.selected
    causal = (plain.descendants(x) & plain.ancestors(y, cut_incoming=x)) - set(x)
    if z & plain.descendants(causal, cut_incoming=x):
        return False
    back = plain.replace(
        directed=[(u, v) for u, v in plain.directed if u not in x or v not in causal]
    )
    return oracles.separated_by_paths(back, x, y, z | selected) and any(
        oracles.separated_by_paths(back, y, selected, part) for part in subsets(z & external)
    )


def test_every_search_agrees_with_the_definition():
    rng, needing = random.Random(0), 0
    for graph, x, y, free, external in studies(1, 250, (4, 5, 6)):
        valid = {z for z in subsets(free) if by_definition(graph, x, y, z, external)}
        for z in subsets(free):
            assert adjustment.is_valid(graph, x, y, z, external=external) == (z in valid)
            assert (adjustment.why_invalid(graph, x, y, z, external=external) is None) == (
                z in valid
            )
        required = {n for n in sorted(free) if rng.random() < 0.1}
        excluded = {n for n in sorted(free - required) if rng.random() < 0.1}
        valid = {z for z in valid if required <= z and not excluded & z}
        asked = {"required": required, "excluded": excluded, "external": external}
        minimal = [z for z in valid if not any(other < z for other in valid)]
        for search, expected in (adjustment.all_sets, valid), (adjustment.minimal_sets, minimal):
            assert sorted(map(sorted, search(graph, x, y, **asked))) == sorted(
                map(sorted, expected)
            )
        assert (adjustment.why_none(graph, x, y, **asked) is None) == bool(valid)
        for search in adjustment.canonical, adjustment.minimum:
            assert (found := search(graph, x, y, **asked)) in (valid or [None])
        assert not valid or len(found) == min(map(len, valid))
        needing += bool(valid) and adjustment.canonical(graph, x, y) is None
    assert needing > 20


def test_a_set_is_valid_just_if_some_formula_of_it_is_right():
    verdicts = set()
    for seed, (graph, x, y, free, external) in enumerate(studies(2, 30, (3, 4))):
        # In one random model, a node may happen to ignore a parent.
        plain, states = graph.replace(selected=()), dict.fromkeys(graph.nodes, 2)
        models = [Responses(plain, states, 3 * seed + k) for k in range(3)]
        query, sample = P(y, do=x), list(dict.fromkeys(graph.selected, 1).items())

        def is_right(formula, models=models, query=query):
            gaps = (
                m.value(query, at) - m.value(formula, at) for m in models for at in cases_of(query)
            )
            return all(abs(gap) < 1e-12 for gap in gaps)

        for z in subsets(free):
            verdicts.add(valid := adjustment.is_valid(graph, x, y, z, external=external))
            if valid:
                assert is_right(adjustment.formula(graph, x, y, z, external=external)), (graph, z)
                continue
            for part in subsets(z & external):
                body = P(y, [*x, *z, *sample]) * (P(part) if part else 1)
                body *= P(z - part, [*part, *sample]) if z - part else 1
                assert not is_right(symid.Summation(body, z) if z else body), (graph, x, y, z)
    assert verdicts == {True, False}


def test_separation_is_given_the_selected_nodes():
    for graph, x, y, free, given in studies(3, 60, (3, 4, 5)):
        plain, selected = graph.replace(selected=()), graph.selected
        expected = oracles.separated_by_paths(plain, x[0], y[0], given | selected)
        assert graph.d_separated(iter(x[:1]), y[0], given) == expected
        assert (symid.open_path(graph, x[0], y[0], given) is None) == expected
        assert any(p.is_open for p in symid.paths(graph, x[0], y[0], given)) != expected
        assert bool(symid.independent(graph, x[0], y[0], given)) == expected
        about_s = oracles.separated_by_paths(plain, "S", y[0], given | selected - {"S"})
        assert graph.d_separated("S", y[0], given) == about_s
        at = graph.nodes.index
        rows = np.array([[at(n) for n in given]] * 2, dtype=int)
        many = graph.d_separated_many([at(x[0]), at("S")], [at(y[0])] * 2, rows)
        assert many.tolist() == [expected, about_s]

        nodes, statements = free.union(x, y), set()
        for u, v in combinations(sorted(nodes), 2):
            sets = [z | selected for z in subsets(nodes - {u, v})]
            sets = [z for z in sets if oracles.separated_by_paths(plain, u, v, z)]
            minimal = {z for z in sets if not any(other < z for other in sets)}
            assert set(symid.minimal_separators(graph, u, v)) == minimal
            statements |= {(frozenset(u), frozenset(v), z) for z in minimal}
        assert set(symid.implied_independencies(graph)) == statements
        assert (symid.why_no_independencies(graph) is None) == bool(statements)


def test_many_ways_to_block_the_selection_cost_nothing_if_confounding_decides():
    edges = [e for i in range(40) for e in (f"X <- A{i} -> Y", f"A{i} <- B{i} -> S")]
    graph = Graph("; ".join([*edges, "X -> Y; S [selected]"]))
    (only,) = adjustment.minimal_sets(graph, "X", "Y", external=graph.observed)
    assert only == {f"A{i}" for i in range(40)}
    with pytest.raises(QueryError, match="too many"):
        adjustment.minimum(graph.cut(incoming="X"), "X", "Y", external=graph.observed)


@pytest.mark.parametrize(
    ("ask", "name"),
    [
        (adjustment.optimal, "efficient sets"),
        (adjustment.is_back_door, "back-door"),
        (symid.front_door.why_none, "front door"),
        (symid.is_identifiable, "is_identifiable"),
    ],
)
def test_other_criteria_refuse_by_name(ask, name):
    with pytest.raises(QueryError, match=f"{name}.*'S'.*remove the mark"):
        ask(Graph("X -> {Y S}; S [selected]"), "X", "Y")


def test_the_command_says_why_no_set_recovers(capsys):
    assert main(["adjust", "X -> Y -> S; S [selected]", "X", "Y"]) == 0
    assert "the selection node S is a descendant of Y" in capsys.readouterr().out
    main(["adjust", "X -> Y <- A -> S; S [selected]", "X", "Y", "--external", "A", "--formulas"])
    assert "Σ_A P(Y | A, S=1, X) P(A)" in capsys.readouterr().out
