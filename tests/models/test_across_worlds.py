"""Any counterfactual formula on a discrete model, against an enumeration of its units."""

import random
from collections import Counter
from fractions import Fraction as F

import pytest

from symid import DiscreteSCM, E, FunctionalSCM, Graph, P, Policy, Potential, Table, identify
from symid.errors import NotIdentifiable, PositivityError, QueryError
from symid.testing import admgs, counterfactual_queries, examples, oracles

GRAPHS = admgs(max_nodes=4, max_bidirected=2, max_hidden=1)
PAIR = DiscreteSCM.random(Graph("X -> Y"), exact=True)


def check_with_noise(query, seed):
    states = {node: random.Random(f"{seed}{node}").choice([2, 3]) for node in query.graph.nodes}
    model = FunctionalSCM.random(
        query.graph, seed, states=states, noise_states=3, exact=seed % 2 > 0
    )
    try:
        truth = oracles.counterfactual_probability(model, query.outcomes, query.given)
    except PositivityError:
        with pytest.raises(PositivityError):
            model.evaluate(query.text)
        return
    assert model.evaluate(query.text).item() == pytest.approx(truth, abs=1e-12)
    variable = query.outcomes[0][0]
    law = oracles.counterfactual_distribution(model, variable, query.given)
    mean = sum(state * chance for (state,), chance in law.items())
    assert model.evaluate(E(variable, query.given)).item() == pytest.approx(mean, abs=1e-12)


def check_without_noise(query, seed):
    """Returns whether the tables answer, and whether some noises that fit them disagree."""
    model = FunctionalSCM.random(query.graph, seed, noise_states=12, exact=True)
    tables, values = DiscreteSCM(model.graph, model.tables), set()
    for rival in (model, tables.with_noise("monotone")):
        if rival.evaluate(P(query.given) if query.given else 1).item():
            values.add(rival.evaluate(query.expression).item())
    try:
        assert values <= {tables.evaluate(query.expression).item()}
    except NotIdentifiable:
        assert not identify(query.graph, query.expression).identifiable
        return False, len(values) > 1
    return True, False


def test_a_model_with_noise_matches_its_units():
    for seed, query in enumerate(examples(counterfactual_queries(GRAPHS), 80)):
        check_with_noise(query, seed)


def test_tables_answer_only_what_every_noise_agrees_on():
    queries = enumerate(examples(counterfactual_queries(GRAPHS), 80))
    seen = Counter(check_without_noise(query, seed) for seed, query in queries)
    assert seen[True, False] > 20
    assert seen[False, True] > 10


def test_symbols_give_axes():
    model = FunctionalSCM.random(Graph("X -> Y; X <-> Y"), 1, states=3, exact=True)
    table = model.evaluate("P(Y[X=x]=y, Y[X=0]=1 | X=x')")
    for at, value in table.items():
        events = [(Potential("Y", {"X": at["x"]}), at["y"]), (Potential("Y", {"X": 0}), 1)]
        assert value == oracles.counterfactual_probability(model, events, {"X": at["x'"]})
    assert model.evaluate("P(y_x | x')") == model.evaluate("P(Y[X] | X=x')")


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("P(Y[X=1]=1, Y[X=0]=0) - P(Y[X=1]=0, Y[X=0]=1)", "P(Y=1 | X=1) - P(Y=1 | X=0)"),
        ("sum_Y P(Y[X=1]=1, Y[X=0])", "P(Y=1 | X=1)"),
        ("sum_y E[Y[X=1] | Y[X=0]=y] P(Y=y | X=0)", "E[Y | X=1]"),
        ("log(P(Y[X=1]=1 | X=0))", "log(P(Y=1 | X=1))"),
    ],
)
def test_terms_that_the_tables_leave_open_may_cancel(formula, same):
    assert PAIR.evaluate(formula) == PAIR.evaluate(same)


def covariance(a, b):
    return f"(P(Y[X={a}]=1, Y[X={b}]=1) - P(Y=1 | X={a}) P(Y=1 | X={b}))"


@pytest.mark.parametrize(
    "formula",
    [
        "P(Y[X=1]=1, Y[X=0]=0)",
        "E[Y[X=1] | Y[X=0]=0] - E[Y]",
        "log(P(Y[X=1]=1, Y[X=0]=0))",
        # This is 0 in every mixture of two kinds of unit whose rows respond independently.
        f"{covariance(0, 1)} {covariance(2, 3)} - {covariance(0, 2)} {covariance(1, 3)}",
    ],
)
def test_tables_refuse_what_depends_on_the_noise(formula):
    model = DiscreteSCM.random(Graph("X -> Y"), states={"X": 4})
    with pytest.raises(NotIdentifiable, match=r"one unit's 'Y'.*with_noise"):
        model.evaluate(formula)


def test_one_cell_may_be_determined_where_others_are_not():
    rows = [[F(1, 2), F(1, 2), 0], [F(1, 3)] * 3]
    model = DiscreteSCM(PAIR.graph, {"X": PAIR.tables["X"], "Y": Table(rows, ["X", "Y"])})
    assert model.evaluate("P(Y[X=0]=2, Y[X=1]=1)").item() == 0
    with pytest.raises(NotIdentifiable):
        model.evaluate("P(Y[X=0], Y[X=1]=1)")


def test_many_events_need_no_table_of_them_all():
    nodes = [f"V{i}" for i in range(60)]
    model = DiscreteSCM.random(Graph(" -> ".join(nodes)), exact=True)
    events = {Potential(node, {"V0": 1}): 1 for node in nodes[1:]}
    plain = P(dict.fromkeys(nodes[1:], 1), {"V0": 1})
    assert model.evaluate(P(events, {"V0": 0})) == model.evaluate(plain)


def test_a_policy_is_a_change_of_table():
    graph = Graph("C -> A -> L -> B -> Y; C -> {B Y}; A -> {B Y}; L <-> Y")
    model = DiscreteSCM.random(graph, 2, exact=True)
    tables = dict(model.tables)
    tables["A"] = Table([[F(1, 4), F(3, 4)], [F(1), 0]], ["C", "A"])
    chosen = [[[[1 - (a ^ c ^ n), a ^ c ^ n] for n in (0, 1)] for c in (0, 1)] for a in (0, 1)]
    tables["B"] = Table(chosen, ["A", "C", "L", "B"])
    do = {"A": Policy("p", "C", stochastic=True), "B": Policy("g", ["A", "C", "L"])}
    rules = {"p": {0: {0: F(1, 4), 1: F(3, 4)}, 1: {0: 1}}, "g": lambda a, c, n: a ^ c ^ n}
    for given in ({}, {"L": 1}, {"C": 0}):
        truth = oracles.mean(DiscreteSCM(graph, tables), "Y", given)
        for own in (model, model.with_noise("monotone")):
            assert own.evaluate(E("Y", given, do), policies=rules).item() == truth
    with pytest.raises(QueryError, match="has no rule"):
        model.evaluate("P(Y | do(A=g(C)))")


def test_a_policy_may_read_the_natural_value():
    model = FunctionalSCM.random(Graph("X -> Y; X <-> Y"), 3, exact=True)
    flipped = ([(Potential("Y", {"X": 1 - x}), 1), ("X", x)] for x in (0, 1))
    truth = sum(oracles.counterfactual_probability(model, events) for events in flipped)
    assert model.evaluate("P(Y=1 | do(X=g(X)))", policies={"g": {0: 1, 1: 0}}).item() == truth
