import random

import pytest

import symid
from symid import Graph, QueryError
from tests.identification.populations import Population

MEDIATED = Graph("Z -> {X M Y}; X -> M -> Y; X -> Y")


def value(result, units):
    result.check()
    return pytest.approx(float(result.evaluate(units.table())), abs=1e-9)


@pytest.mark.parametrize("graph", [MEDIATED, Graph("X -> M -> Y; X <-> Y")])
def test_effects_on_the_treated_and_the_untreated(graph):
    units = Population(graph, 0, size=3)
    actual, on, off = units.world(), units.do(X=2), units.do(X=0)
    treated = symid.effect_on_treated(graph, "X", "Y", active=2)
    assert value(treated, units) == units.mean(on("Y") - off("Y"), actual("X") == 2)
    untreated = symid.effect_on_untreated(graph, "X", "Y", active=2, state=1)
    gain = 1 * (on("Y") == 1) - (off("Y") == 1)
    assert value(untreated, units) == units.mean(gain, actual("X") == 0)


def test_the_parts_of_a_gap():
    units = Population(MEDIATED, 3)
    actual, on, off = units.world(), units.do(X=1), units.do(X=0)
    crossed, group = units.do(X=1, M=off("M")), actual("X") == 0
    gap, direct, indirect, spurious = (value(p, units) for p in symid.gap_parts(MEDIATED, "X", "Y"))
    assert direct == units.mean(crossed("Y") - actual("Y"), group)
    assert indirect == units.mean(on("Y") - crossed("Y"), group)
    assert spurious == units.mean(on("Y"), ~group) - units.mean(on("Y"), group)
    assert gap == direct.expected + indirect.expected + spurious.expected


@pytest.mark.parametrize(
    ("ask", "query"),
    [
        (symid.probability_of_necessity, "P(Y[X=0]=0 | X=1, Y=1)"),
        (symid.probability_of_sufficiency, "P(Y[X=1]=1 | X=0, Y=0)"),
        (symid.probability_of_necessity_and_sufficiency, "P(Y[X=1]=1, Y[X=0]=0)"),
    ],
)
def test_probabilities_of_causation(ask, query):
    result = ask(MEDIATED, "X", "Y", data="experiments")
    assert (result.query, result.identifiable) == (symid.parse(query), False)
    assert ask(Graph("X <-> Y"), "X", "Y").formula == 0


def along(units, paths, node, rest=()):
    """A node's value as the next node of a path to the outcome sees it."""
    if node in "AB":
        return int((node, *rest) in paths)
    return units.response(node, lambda parent: along(units, paths, parent, (node, *rest)))


def all_paths(graph, node, rest=()):
    if node in "AB":
        return [(node, *rest)]
    return [p for up in sorted(graph.parents(node)) for p in all_paths(graph, up, (node, *rest))]


def test_path_specific_effects_of_two_treatments_given_evidence():
    graph = Graph("C -> {A Y}; A -> {L B M Y}; L -> {B Y}; B -> {M Y}; M -> Y")
    units, rng, answered = Population(graph, 5), random.Random(0), 0
    for _ in range(12):
        paths = rng.sample(all_paths(graph, "Y"), rng.randint(1, 4))
        given = rng.choice([{}, {"C": 1}, {"A": 1}])
        result = symid.path_specific_effect(graph, ["A", "B"], "Y", paths, given=given)
        if result.identifiable:
            seen = [units.world()(node) == state for node, state in given.items()]
            gain = along(units, paths, "Y") - along(units, [], "Y")
            assert value(result, units) == units.mean(gain, *seen)
            answered += 1
    assert answered > 8


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: symid.effect_on_treated(MEDIATED, "X", "Y", 1, 1), "both 1"),
        (lambda: symid.effect_on_treated(MEDIATED, "X", ["M", "Y"]), "one node"),
        (lambda: symid.effect_on_treated(MEDIATED, "X", "Y", {"Z": 1}), "for the treatments"),
        (lambda: symid.probability_of_necessity(MEDIATED, "X", "Y", absent=1), "both 1"),
        (lambda: symid.path_specific_effect(MEDIATED, ["X", "M"], "Y", "X -> M -> Y"), "no other"),
    ],
)
def test_a_question_without_meaning_is_refused(ask, message):
    with pytest.raises(QueryError, match=message):
        ask()
