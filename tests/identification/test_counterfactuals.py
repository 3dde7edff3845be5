import json
import pickle
import random
from fractions import Fraction
from itertools import islice

import pytest
import sympy

from symid import (
    DataError,
    FunctionalSCM,
    Graph,
    P,
    Potential,
    QueryError,
    effect_on_treated,
    identify,
    parse,
    read,
    to_latex,
)
from tests.identification.counterfactual_queries import Units, random_problems

NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"


@pytest.mark.parametrize(
    ("graph", "query", "formula"),
    [
        ("Z -> X -> Y; Z -> Y", "P(Y[X=1] | X=0)", "sum_Z P(Y | X=1, Z) P(Z | X=0)"),
        ("X -> M -> Y; X <-> Y", "P(Y[X=1] | X=0)", "sum_M P(M | X=1) P(Y | M, X=0)"),
        ("X -> Y", "P(Y[X=1]=1 | X=1, Y=0)", "0"),
        (NAPKIN, "P(Y[X=1]=1 | X=1, Y=0)", "0"),
        ("X -> Y", "P(Y[X=1]=1 | X=1, Y=1)", "1"),
        ("X -> Y", "P(X[X=1]=1, X=0)", "P(X=0)"),
        ("X -> Y; X <-> Y", "P(Y[X=1] | X=1)", "P(Y | X=1)"),
        (
            "X -> W -> Y <- Z <- D; X <-> Y",
            "P(Y[X=0] | X=1, Z[D=0]=0, D=0)",
            "sum_W P(W | X=0) P(Y | W, Z=0, X=1)",
        ),
        ("X -> M -> Y; X -> Y", "E[Y[X=1, M[X=0]]]", "sum_M E[Y | X=1, M] P(M | X=0)"),
    ],
)
def test_worked_examples(graph, query, formula):
    result = identify(Graph(graph), query)
    assert result.formula == parse(formula)
    result.check()
    assert pickle.loads(pickle.dumps(result)).formula == result.formula


@pytest.mark.parametrize(
    ("graph", "query"), [(NAPKIN, "P(Y[X=1] | X=0)"), ("X -> Y", "P(Y[X=1]=1, Y[X=0]=0)")]
)
@pytest.mark.parametrize("data", [None, "experiments"])
def test_worked_refusals(graph, query, data):
    result = identify(Graph(graph), query, data=data)
    assert result.identifiable is False
    assert result.obstruction.variable == "X"
    result.check()
    assert identify(Graph(graph), "P(Y | do(X))").identifiable


@pytest.mark.parametrize("query", ["P(Y[X=1] | X=0)", "E[Y[X=1] | X=0]", "P(Y[X=0]=1, X=1)"])
def test_a_binary_treatment_has_its_complement(query):
    result = identify(graph := Graph(NAPKIN), query, states={"X": 2})
    result.check()
    model = FunctionalSCM.random(graph, seed=0)
    truth = model.evaluate(query).to_numpy()
    assert result.evaluate(model.joint()).to_numpy() == pytest.approx(truth)
    assert identify(graph, query, states={"X": 3}).identifiable is False


def test_data_with_other_states_than_those_given_are_refused():
    result = identify(graph := Graph(NAPKIN), "P(Y[X=1] | X=0)", states={"X": 2})
    with pytest.raises(DataError, match="given as 0, 1, but the data have 0, 1, 2"):
        result.evaluate(FunctionalSCM.random(graph, seed=0, states={"X": 3}).joint())


def test_the_orchard(corpus):
    graph, data = read(corpus / "reported/orchard.dagitty"), corpus / "reported/orchard.csv"
    average = identify(graph, "E[crop[mulch=1]] - E[crop[mulch=0]]")
    treated = effect_on_treated(graph, "mulch", "crop")
    values = [result.evaluate(data, exact=True).item() for result in (average, treated)]
    assert values == [Fraction(3, 10), Fraction(2, 5)]


@pytest.mark.parametrize(
    ("query", "crosses"),
    [
        ("P(Y[X=1] | X=0)", False),
        ("P(Y | do(X))", False),
        ("E[Y[X=1, M[X=0]]]", True),
        ("P(Y[X=1, M=0] | M[X=0]=1)", True),
    ],
)
def test_a_result_says_whether_it_needs_independence_across_worlds(query, crosses):
    assert identify(Graph("X -> M -> Y; X -> Y"), query).cross_world == crosses


@pytest.mark.parametrize("options", [{}, {"data": "experiments"}, {"states": 2}], ids=str)
def test_random_queries_match_a_simulation_with_shared_noise(options, count=220, seed=0):
    rng, compared, verdicts = random.Random(seed), 0, []
    for number, (graph, query) in enumerate(
        islice(random_problems(seed + len(str(options))), count)
    ):
        given = {"states": dict.fromkeys(graph.observed, 2)} if "states" in options else options
        try:
            result = identify(graph, query, **given)
        except QueryError as error:
            assert "contradict" in str(error)
            continue
        verdicts.append(result.identifiable)
        if result.identifiable is not None:
            result.check()
        if result.identifiable and len(graph.nodes) + len(graph.bidirected) < 7:
            units = Units(graph, number)
            symbols = sorted(query.free_symbols | result.formula.free_symbols, key=str)
            at = {symbol: rng.randrange(2) for symbol in symbols}
            if (truth := units.term(query, at)) is not None:
                assert abs(units.formula(result.formula, at) - truth) < 1e-9, (graph, result)
                compared += 1
    assert compared > count / 3
    assert verdicts.count(False) > count / 10
    assert verdicts.count(None) < count / (10 if "states" in options else 100)


def test_the_corpus(corpus):
    for line in (corpus / "counterfactuals.jsonl").read_text().splitlines():
        case = json.loads(line)
        graph = Graph(**{key: case[key] for key in ("nodes", "directed", "bidirected")})
        result = identify(graph, case["query"], data=case["data"])
        assert result.identifiable == case["identifiable"], case
        result.check()


@pytest.mark.parametrize(
    "text",
    [
        "P(Y[X=1]=1 | X=0)",
        "P(Y_{X=1}=1 | X=0)",
        "P(Y(X=1)=1 | X=0)",
        "P(Y^{X=1}=1 | X=0)",
        r"$P(Y_{X = 1} = 1 \mid X = 0)$",
    ],
)
def test_the_ways_to_write_a_potential_outcome(text):
    assert parse(text, Graph("X -> Y")) == P({Potential("Y", {"X": 1}): 1}, {"X": 0})


@pytest.mark.parametrize("text", ["P_{X}(Y)", "P_X(Y)", "P(Y[X])", "P(y_x)", "P(Y_{x})"])
def test_shared_settings_are_an_intervention(text):
    assert parse(text, Graph("X -> Y")) == P("Y", do="X")


def test_two_copies_without_values_are_a_joint_distribution():
    assert len(parse("P(Y[X=0], Y[X=1])").free_symbols) == 2
    assert parse("P(Y[X=0], Y[X=1])") == P([Potential("Y", {"X": x}) for x in (0, 1)])


def test_an_action_beside_its_own_observation_shows_the_counterfactual():
    with pytest.raises(QueryError, match=r"P\(Y\[X=1\] \| X=0\)"):
        parse("P(Y | do(X=1), X=0)")


def test_terms_behave_in_sympy_and_read_back():
    x = sympy.Symbol("x")
    term = parse("P(Y[X=x]=1 | X=0)")
    assert term.subs(x, 1) == parse("P(Y[X=1]=1 | X=0)")
    assert sympy.simplify(2 * term / term**2) == 2 / term
    assert to_latex(term) == r"P(Y_{X = x} = 1 \mid X = 0)"
    for graph, query in islice(random_problems(3), 300):
        copies = query.func(*query.args), pickle.loads(pickle.dumps(query))
        assert {*copies, parse(str(query), graph), parse(to_latex(query), graph)} == {query}
