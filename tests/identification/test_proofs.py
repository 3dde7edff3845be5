import re
from itertools import islice

import numpy as np
import pytest

import symid
from symid import DiscreteSCM, E, Graph, P, identify
from symid.calculus.places import places
from symid.testing import oracles
from tests.kinds import QUERY_KINDS, queries

FRONT_DOOR = ["marginalise", "rule 2", "rule 2", "rule 3", "marginalise", "rule 2", "rule 3"]


def assert_true_by_numbers(result, seed):
    """Each step keeps the value, and each separation holds by path enumeration."""
    graph, derivation = result.graph, result.derivation
    model, current = DiscreteSCM.random(graph, seed=seed), result.query
    axes = sorted(graph.observed)
    truth = model.evaluate(current, over=axes).to_numpy()
    for step in derivation.steps:
        assert step.before == current
        current = step.after
        assert np.abs(model.evaluate(current, over=axes).to_numpy() - truth).max() < 1e-9, step
        assert (step.separation is not None) == step.rule.startswith("rule")
        if said := step.separation:
            cuts = {"cut_incoming": said.cut_incoming, "cut_outgoing": said.cut_outgoing}
            assert oracles.separated_by_paths(graph, said.x, said.y, said.given, **cuts), step
    assert current == result.formula == derivation.formula
    derivation.check(graph)


def mentions(formula):
    """How often the text names a node of a generated graph, whose names run from A to I."""
    return len(re.findall(r"[A-I](?!\[)", str(formula)))


def identified(kind, count, seed):
    cases = queries(kind, seed)
    while count:
        graph, x, y, given = next(cases)
        mean = E(y[0], given, dict.fromkeys(x, 1)) - E(y[0], given, dict.fromkeys(x, 0))
        result = identify(graph, mean if count % 4 == 0 else P(y, given, x))
        if result.identifiable:
            count -= 1
            yield result


@pytest.mark.parametrize("kind", QUERY_KINDS)
def test_every_step_is_true(kind):
    for seed, result in enumerate(identified(kind, 150, seed=0)):
        assert_true_by_numbers(result, seed)


@pytest.mark.parametrize("kind", QUERY_KINDS)
def test_alternatives_are_true_and_no_shorter(kind):
    methods = set()
    for seed, result in enumerate(identified(kind, 35, seed=1)):
        model, axes = DiscreteSCM.random(result.graph, seed=seed), sorted(result.graph.observed)
        truth = model.evaluate(result.query, over=axes).to_numpy()
        assert mentions(result.query) >= 2
        for other in islice(result.alternatives(), 5):
            assert model.evaluate(other.formula, over=axes).to_numpy() == pytest.approx(truth)
            assert mentions(other.formula) >= mentions(result.formula)
            methods.add(other.method.split()[1])
            assert_true_by_numbers(other, seed)
    assert "ID" in methods


def test_alternatives_list_each_set_once():
    graph = Graph("Z -> X -> M -> Y; Z -> W -> Y")
    methods = [other.method for other in identify(graph, "P(Y | do(X))").alternatives()]
    assert sorted(methods) == [
        "adjustment for {W, Z}",
        "adjustment for {W}",
        "adjustment for {Z}",
        "the ID algorithm",
        "the front door through {M}",
    ]


def test_alternatives_leave_observed_terms_alone():
    result = identify(Graph("C -> {X Y}; X -> Y"), "Σ_X P(Y | do(X)) P(X)")
    others = list(result.alternatives())
    assert len(others) == 2
    for other in others:
        assert_true_by_numbers(other, seed=0)


def test_alternatives_are_lazy():
    edges = "; ".join(f"X <- A{n} -> B{n} -> Y" for n in range(40))
    result = identify(Graph(f"X -> Y; {edges}"), "P(Y | do(X))")
    assert len({other.formula for other in islice(result.alternatives(), 6)}) == 6


@pytest.mark.parametrize(
    ("graph", "rules"),
    [
        ("C -> X -> Y; C -> Y", FRONT_DOOR[-3:]),
        ("{C D} -> {X Y}; X -> Y", FRONT_DOOR[-3:]),
        ("X -> M -> Y; X <-> Y", FRONT_DOOR),
        ("X -> {M N} -> Y; X <-> Y", FRONT_DOOR),
        ("X -> Y", ["rule 2"]),
    ],
)
def test_textbook_proofs_are_as_short_as_a_textbooks(graph, rules):
    steps = identify(Graph(graph), "P(Y | do(X))").derivation.steps
    assert [step.rule for step in steps] == rules


@pytest.mark.parametrize(
    ("graph", "query", "value"),
    [
        ("W -> X -> C -> Y; C <-> W <-> Y", "E[Y | do(X=1), C] - E[Y | do(X=0), C]", 0),
        ("W -> X -> C -> Y; C <-> W <-> Y", "E[Y | do(X=1), C] / E[Y | do(X=0), C]", 1),
        ("X -> C -> Y; C <-> Y", "E[Y | do(X=1, C)] - E[Y | do(X=0, C)]", 0),
    ],
)
def test_a_contrast_cancels_when_the_treatment_drops_out(graph, query, value):
    result = identify(Graph(graph), query)
    assert result.formula == value
    assert_true_by_numbers(result, seed=0)
    joint = DiscreteSCM.random(result.graph).joint()
    assert result.evaluate(joint).to_numpy(["C"]).tolist() == [value] * 2


def test_there_is_either_a_proof_or_a_counterexample():
    with pytest.raises(symid.NotIdentifiable):
        _ = identify(Graph("X -> Y; X <-> Y"), "P(Y | do(X))").derivation
    with pytest.raises(symid.QueryError, match="no counterexample"):
        identify(Graph("X -> Y"), "P(Y | do(X))").counterexample()


@pytest.mark.parametrize(
    ("query", "formula"),
    [
        ("sum_B P(B, Y | do(X))", P("Y", "X")),
        ("sum_B P(Y | do(X), B) P(B | do(X))", P("Y", "X")),
        ("sum_B P(B | do(X))", 1),
    ],
)
def test_a_marginal_is_identified_though_its_joint_is_not(query, formula):
    result = identify(Graph("X -> {B Y}; X <-> B"), query)
    assert result.formula == formula
    assert_true_by_numbers(result, seed=0)


def test_a_sum_that_needs_the_joint_is_not_identified():
    assert not identify(Graph("X -> {B Y}; X <-> B"), "sum_B B P(B, Y | do(X))").identifiable


def test_a_divisor_that_the_graph_makes_zero_is_refused():
    with pytest.raises(symid.QueryError, match="undefined"):
        identify(Graph("X -> Y; Z"), "P(Y) / (E[Z | do(X=1)] - E[Z | do(X=0)])")


def test_a_front_door_keeps_no_irrelevant_treatment():
    result = identify(Graph("{A B} -> M -> Y; B <-> Y; Z"), "P(Y, Z | do(A, B))")
    assert "A'" not in str(result.formula)
    assert_true_by_numbers(result, seed=0)


def test_plain_id_is_no_shorter_with_several_treatments():
    graph = Graph("V0 -> V1 -> V2 -> V3 -> V4; V1 -> V3; V0 <-> V2; V1 <-> V4")
    result = identify(graph, "P(V3, V4 | do(V0, V1, V2))")
    assert str(result.formula).count("V") <= str(next(result.alternatives()).formula).count("V")
    assert_true_by_numbers(result, seed=0)


def changed_terms(step):
    before, after = (side.atoms(symid.Probability) for side in (step.before, step.after))
    return [{term.names for term in own} for own in (before - after, after - before)]


def test_proofs_are_short_and_undo_nothing():
    lengths = []
    for graph, x, y, given in islice(queries("nested", 4, identifiable=True), 120):
        steps = identify(graph, P(y, given, x)).derivation.steps
        lengths.append(len(steps))
        moves = [changed_terms(step) for step in steps if step.separation]
        assert len(steps) > 15 or not [move for move in moves if move[::-1] in moves]
    assert np.percentile(lengths, 90) <= 10


def test_each_label_is_the_law_that_was_used():
    def summed(expr):
        return sum(len(p.part.bound) for p in places(expr) if isinstance(p.part, symid.Summation))

    def divisors(expr):
        return sum(p.part.is_Pow for p in places(expr))

    seen = set()
    for kind in QUERY_KINDS:
        for graph, x, y, given in islice(queries(kind, 5, identifiable=True), 100):
            steps = identify(graph, P(y, given, x)).derivation.steps
            for step in steps if len(steps) <= 15 else ():
                sums, ratios = (
                    count(step.after) - count(step.before) for count in (summed, divisors)
                )
                seen.add(step.rule)
                assert {
                    "marginalise": sums > 0 and ratios == 0,
                    "chain rule": sums == 0 and ratios == 0,
                    "conditioning": ratios != 0 or divisors(step.after) > 0,
                    "sum out": sums < 0,
                }.get(step.rule, True), step
    assert {"marginalise", "chain rule", "conditioning", "sum out"} <= seen


@pytest.mark.parametrize(
    ("graph", "covariates"),
    [
        ("C -> {X Y}; X -> {D Y}", "CD"),
        ("C -> {X Y}; X -> {D Y}; D -> F; Y <-> F", "CDF"),
        ("X -> {D Y}; D -> F; F <-> Y; X -> G", "DFG"),
    ],
)
def test_an_adjustment_set_with_descendants_of_the_treatment_has_a_proof(graph, covariates):
    others = identify(Graph(graph), "P(Y | do(X))").alternatives()
    (found,) = [other for other in others if other.covariates == set(covariates)]
    assert_true_by_numbers(found, seed=0)


def test_a_covariate_between_two_treatments_may_have_no_proof():
    graph = Graph("A -> C -> D -> B -> Y; A -> Y; D <-> Y")
    others = identify(graph, "P(Y | do(A, B))").alternatives()
    (found,) = [other for other in others if other.covariates == {"C", "D"}]
    with pytest.raises(symid.SymidError, match="no step-by-step proof"):
        found.check()
