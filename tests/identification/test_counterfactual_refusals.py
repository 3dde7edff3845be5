"""A query is called not identifiable only if the data leave it open."""

import random
from itertools import product

import pytest
import sympy

from symid import FunctionalSCM, Graph, NotEstablished, P, Potential, QueryError, identify, parse
from symid.calculus.conversion import Converter
from symid.errors import InvalidDerivation
from symid.formula.problem import read_problem
from symid.identification import Conflict
from tests.identification.counterfactual_queries import random_graph
from tests.identification.response_models import Responses

BOW = Graph("X -> Y; X <-> Y")
x = sympy.Symbol("x")


def crowded_query(rng, graph):
    """Many events at few values, with settings of few nodes, so that worlds often merge."""
    treatments = rng.sample(graph.nodes, 2)

    def event(chance):
        node = rng.choice(graph.nodes)
        causes = [t for t in treatments if t in graph.ancestors(node) - {node}]
        do = {cause: rng.choice([1, 1, 0]) for cause in causes if rng.random() < chance}
        return Potential(node, do), rng.choice([1, 1, 1, 0])

    return P(*([event(chance) for _ in range(rng.randint(1, 3))] for chance in (0.25, 0.8)))


@pytest.mark.parametrize("size", [None, 2])
def test_each_verdict_on_a_conditional_query_is_true(size, seed=0, count=200):
    rng, verdicts = random.Random(seed), []
    for number in range(count):
        graph = random_graph(rng, rng.choice([3, 3, 4]))
        sizes, query = dict.fromkeys(graph.nodes, size or 3), crowded_query(rng, graph)
        try:
            result = identify(graph, query, states=sizes if size else None)
        except QueryError as error:
            assert "contradict" in str(error)
            continue
        verdicts.append(result.identifiable)
        if result.identifiable:
            model = Responses(graph, sizes, number, functions=4)
            at = dict.fromkeys(result.formula.free_symbols, 0)
            if (truth := model.value(query, {})) == truth:
                assert model.value(result.formula, at) == pytest.approx(truth), (graph, result)
        elif result.identifiable is False:
            # A model with too few functions or hidden states may be identified by that alone.
            models = (Responses(graph, sizes, number, *room) for room in ((3, 3), (15, 7)))
            assert any(model.varies(query, [{}]) for model in models), (graph, query)
        if result.identifiable is not None:
            result.check()
    assert verdicts.count(False) > count / 15
    assert verdicts.count(None) < (count / 50 if size else 1)


def test_the_test_of_gradients_tells_the_two_verdicts_apart():
    model = Responses(Graph("X -> M -> Y; X <-> Y"), dict.fromkeys("XMY", 3), 0, 3, 4)
    assert not model.varies(parse("P(Y[X=1]=1 | X=0)"), [{}])
    assert model.varies(parse("P(Y[X=1]=1 | Y=0)"), [{}], experiments=True)


def accepts(graph, query, conflict, states=None):
    converter = Converter(problem := read_problem(graph, parse(query), states=states))
    try:
        conflict.check(converter.diagram, converter.sources, converter.probability(problem.query))
    except InvalidDerivation:
        return False
    return True


def test_conditions_cancel_once_an_outcome_says_which_of_them_is_read():
    graph, query = Graph("X -> M -> Y"), "P(X=1, Y | M[X=1]=1, M[X=0]=1)"
    result = identify(graph, query)
    assert result.formula == parse("P(Y | M=1) P(X=1)")
    result.check()
    conflict = Conflict(frozenset("M"), "X", "M")
    assert not accepts(graph, query, conflict)
    assert accepts(graph, "P(Y | M[X=1]=1, M[X=0]=1)", conflict)


@pytest.mark.parametrize(
    ("query", "formula"),
    [
        ("P(X=0 | Y[X=1]=1, Y=0)", "1"),
        ("P(Y[X=0]=0, Y[X=1]=0, Y=1)", "0"),
        ("P(Y=1 | Y[X=1]=1, Y[X=0]=0)", "P(X=1)"),
        ("P(Y[X=x] | Y[X=1]=1, Y[X=0]=0)", None),
    ],
)
def test_two_states_may_settle_what_three_do_not(query, formula):
    result = identify(graph := Graph("X -> Y"), query, states={"X": 2})
    if formula:
        assert result.formula == parse(formula)
        result.check()
    else:
        assert result.identifiable is None
    assert identify(graph, query, states={"X": 3}).identifiable is False
    assert not accepts(graph, query, Conflict(frozenset("Y"), "X", "Y"), {"X": 2})


@pytest.mark.parametrize(
    "query",
    [
        "P(Y[X=1] | X=0)",
        "E[Y[X=1] | X=0] - E[Y | X=0]",
        "P(Y[X=1]=1 | X=0, Y=0)",
        "P(X=0 | Y[X=1]=1)",
    ],
)
def test_a_binary_treatment_does_not_help_in_the_bow(query):
    result = identify(BOW, query, states={"X": 2, "Y": 2})
    assert result.identifiable is False
    result.check()


def test_a_mean_by_cases_is_evaluated():
    result = identify(graph := Graph("X -> Y"), "E[Y | Y[X=1]=1, Y[X=0]=0]", states={"X": 2})
    result.check()
    model = FunctionalSCM.random(graph, seed=0, noise_states=12)
    assert float(result.evaluate(model.joint())) == pytest.approx(
        float(model.evaluate(result.query))
    )


def test_benefit_less_harm_is_the_average_effect_on_a_binary_outcome():
    graph, query = Graph("X -> Y"), "P(Y[X=1]=1, Y[X=0]=0) - P(Y[X=1]=0, Y[X=0]=1)"
    result = identify(graph, query, states={"Y": 2})
    assert result.formula == parse("P(Y=1 | X=1) - P(Y=1 | X=0)")
    result.check()
    assert identify(graph, query, states={"Y": 3}).identifiable is False


def test_terms_that_are_equal_by_exclusion_cancel():
    query = "P(Y[X=0]=1, Y[X=1, Z=1]=0) - P(Y[X=0]=1, Y[X=1, Z=0]=0)"
    result = identify(Graph("X -> Y -> Z"), query)
    assert result.formula == 0
    result.check()


def test_models_that_disagree_keep_to_the_known_states():
    query = "E[Y | do(X=1)] + P(Y=1 | do(X=1))"  # It is 2 if Y is 1 or 2.
    assert identify(BOW, query).identifiable is False
    assert identify(BOW, query, states={"Y": [1, 2]}).identifiable is None


@pytest.mark.parametrize("query", ["P(Y[X=x']=1, X=x, X=x')", "P(Y[X=x]=1 | X=x, X=1)"])
def test_values_that_the_events_make_equal_are_no_conflict(query):
    assert not accepts(BOW, query, Conflict(frozenset("XY"), "X"))
    with pytest.raises(NotEstablished, match="which has a formula"):
        identify(BOW, query).require_formula()
    blocked = identify(BOW, query.replace("=1", "=1, Y[X=2]=0", 1))
    assert blocked.identifiable is False
    blocked.check()


@pytest.mark.parametrize(
    ("first", "second"),
    [(0.5, sympy.S.Half), (1.0, 1), (1 / 3, sympy.S.One / 3), ((x + 1) ** 2, x * x + 2 * x + 1)],
)
def test_two_spellings_are_one_state(first, second):
    for query in (P(Potential("Y", {"X": first}), {"X": second}), P([("X", first), ("X", second)])):
        result = identify(BOW, query)
        assert isinstance(result.formula, type(query))
        result.check()


def test_values_that_may_be_equal_are_compared():
    others = sympy.sqrt(2), x + 1, sympy.Dummy("z"), sympy.Symbol("a", positive=True)
    for first, second in product([1, x, sympy.Symbol("b")], others):
        identify(BOW, P([("X", first), ("X", second), ("Y", 1)])).check()


@pytest.mark.parametrize(
    ("query", "states", "message"),
    [
        (P(Potential("Y", {"X": "1"}), {"X": 1}), None, "both text and a number"),
        (P([("X", x + 1), ("X", 2 * x)]), None, "cannot be compared"),
        (P({"X": P("Y", do="X")}), None, "cannot be a state"),
        ("P(Y[X=7] | X=0)", {"X": 2}, "7 is not among the states"),
        ("P(Y | do(X=0))", {"Y": 1}, "two or more"),
        ("P(Y | do(X=0))", {"X": [0, x]}, "a number or text"),
        ("P(X=0, X=1) P(Y | X=0, X=1)", None, "contradict"),
        ("P(X=0, X=1) / P(Y=0, Y=1)", None, "undefined"),
    ],
    ids=str,
)
def test_a_query_that_means_nothing_is_refused(query, states, message):
    with pytest.raises(QueryError, match=message):
        identify(BOW, query, states=states)


@pytest.mark.parametrize(
    ("query", "rules"),
    [
        ("P(X[Y=0]=0, Y[X=1]=0)", ["exclusion", "independence", "rule 2"]),
        ("P(Y[X=1]=1, X=1, X[Y=0]=1)", ["consistency"]),
    ],
)
def test_a_step_names_the_law_that_it_needs_and_is_not_repeated(query, rules):
    assert [step.rule for step in identify(Graph("X -> Y"), query).derivation.steps] == rules
