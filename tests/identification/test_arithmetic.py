"""The verdict on arithmetic of terms is about the whole of it."""

import json
import random
from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest
import sympy

from symid import (
    DiscreteSCM,
    E,
    Graph,
    InvalidDerivation,
    NotEstablished,
    P,
    Summation,
    from_json,
    identify,
    parse,
    report,
    to_json,
)
from symid.cli import main
from tests.kinds import queries

BOW = Graph("X -> Y; X <-> Y; Z -> Y")
HIGH, LOW = "E[Y | do(X=1)]", "E[Y | do(X=0)]"
RATIO = "P(Y, Z | do(X)) / P(Y | do(X), Z)"
# This is 1 if Y has two states, and a query does not say how many it has.
OPEN = "P(Y=0 | do(X=1)) + P(Y=1 | do(X=1))"


def values(model, query):
    return model.evaluate(query, over=sorted(map(str, query.free_symbols))).to_numpy()


def assert_proved(result, seed=0):
    """A formula has the query's value in a random model; a refusal has two models that show it."""
    graph, query = result.graph, result.query
    if result.identifiable:
        result.derivation.check(graph)
        model = DiscreteSCM.random(graph, seed=seed)
        assert np.allclose(model.evaluate(query - result.formula).to_numpy(), 0), (graph, query)
        return
    pair = result.counterexample()
    first, second = (model.joint().to_numpy() for model in pair)
    assert first.min() > 0
    assert np.allclose(first, second, rtol=1e-9, atol=0), (graph, query)
    first, second = (values(model, query) for model in pair)
    assert np.abs(first - second).max() > 1e-7, (graph, query)


@pytest.mark.parametrize(
    ("graph", "query", "formula"),
    [
        (BOW, RATIO, "P(Z)"),
        (BOW, "P(Y=1, Z=0 | do(X=1)) / P(Y=1 | do(X=1), Z=0)", "P(Z=0)"),
        (BOW, "log(P(Y | do(X), Z) / P(Y, Z | do(X)))", "log(1 / P(Z))"),
        (BOW, f"sum_Z Z {RATIO}", "sum_Z Z P(Z)"),
        (BOW, "P(Y, Z | do(X)) - P(Y | do(X), Z) P(Z)", "0"),
        (BOW, "P(Y, Z | do(X)) / P(Y | do(X, Z))", "P(Z)"),
        (BOW, "P(Z | do(X), Y) P(Y | do(X)) / P(Y | do(X), Z)", "P(Z)"),
        (BOW, "P(Y | do(X)) - sum_Z P(Y | do(X), Z) P(Z)", "0"),
        (BOW, "E[Y | do(X)] - sum_Y Y P(Y | do(X))", "0"),
        (Graph("X -> Y -> W; X <-> Y"), "P(W, Y | do(X)) / P(Y | do(X))", "P(W | Y)"),
        (
            Graph("X -> Y -> {V W}; X <-> Y"),
            "P(W, Y | do(X)) / P(V, Y | do(X))",
            "P(W | Y) / P(V | Y)",
        ),
        (
            Graph("M -> Y; M <-> Y; X -> W"),
            "P(W, Y | do(M, X=1)) / P(W, Y | do(M, X=0))",
            "P(W | X=1) / P(W | X=0)",
        ),
    ],
)
def test_terms_without_formulas_cancel(graph, query, formula):
    result = identify(graph, query)
    assert result.identifiable is True
    assert result.formula == parse(formula)
    assert_proved(result)
    from_json(to_json(result)).check()


def test_a_formula_found_by_cancelling_is_evaluated_over_the_query():
    model, result = DiscreteSCM.random(BOW, seed=1), identify(BOW, RATIO)
    found = result.evaluate(model.joint())
    assert np.allclose(found.to_numpy(), model.evaluate(RATIO).to_numpy(found.variables))
    assert "the laws of probability" in result.method


@pytest.mark.parametrize(
    "query",
    [
        f"{HIGH} - {LOW}",
        f"{HIGH} / {LOW}",
        f"log({HIGH} / {LOW})",
        f"1 / ({HIGH} - {LOW})",
        f"{HIGH} + {LOW}",
        f"{HIGH} {LOW}",
        f"1 - {LOW} / E[Y]",
        f"1e-12 ({HIGH} - {LOW})^2 1e12",
        "P(Y=1 | do(X=1)) P(Y=0 | do(X=0)) / (P(Y=0 | do(X=1)) P(Y=1 | do(X=0)))",
        "P(Y=cured | do(X=drug)) - P(Y=cured | do(X=placebo))",
        "P(Y | do(X)) - P(Y | X)",
        "sum_X P(Y | do(X)) P(X)",
        "sum_Z (E[Y | do(X=1), Z] - E[Y | do(X=0), Z]) P(Z)",
        "E[Y | do(X=1), Z=1] - E[Y | do(X=0), Z=1] - E[Y | do(X=1), Z=0] + E[Y | do(X=0), Z=0]",
    ],
)
def test_ordinary_contrasts_are_proved_not_identifiable(query):
    result = identify(BOW, query)
    assert result.identifiable is False
    assert_proved(result)
    from_json(to_json(result)).check()


@pytest.mark.parametrize(
    "query",
    [
        f"value ({HIGH} - {LOW}) - cost",
        f"1e-30 ({HIGH} - {LOW})",
        "E[Y | do(X=x)] - E[Y | do(X=x')]",
        "(E[Y | do(X=x)] - E[Y | do(X=x')]) / (x - x')",
        "E[Y | do(X=(x + 1))] - E[Y | do(X=x)]",
    ],
)
def test_contrasts_with_symbols_are_too(query, capsys):
    assert identify(BOW, query).identifiable is False
    assert main(["identify", str(BOW), query, "--proof"]) == 1
    assert "They disagree on" in capsys.readouterr().out


def test_large_graphs_need_no_tables():
    links, ends = [f"L{i}" for i in range(300)], [f"Y{i}" for i in range(25)]
    graph = Graph(
        directed=[*pairwise([*links, "X"]), *((v, y) for v in ["X", *links[:40]] for y in ends)],
        bidirected=[*pairwise(["X", *links]), *((links[-1], y) for y in ends)],
    )
    high, low = (P(dict.fromkeys(ends, 1), do={"X": x}) for x in (1, 0))
    for query in (high - low, high / low, E("Y0", do={"X": 1}) - E("Y0", do={"X": 0})):
        assert identify(graph, query).identifiable is False


@pytest.mark.parametrize(
    "query",
    [
        OPEN,
        f"1e20 ({OPEN} - 1)",
        f"({HIGH} + 1)^2 - {HIGH}^2 - 2 {HIGH}",
        f"log({HIGH}^2) - 2 log({HIGH})",
        f"({HIGH}^2 - {LOW}^2) / ({HIGH} - {LOW}) - {HIGH} - {LOW}",
        f"{HIGH} - P(Y=1 | do(X=1))",
        f"(sum_Z P(Z | Y) - 1) {HIGH} + 1 / (1 + 1 / {LOW}) + 1 / ({LOW} + 1)",
    ],
)
def test_an_identity_is_never_called_not_identifiable(query):
    assert identify(BOW, query).identifiable is not False


def random_query(rng, x, y, others):
    def term():
        names = rng.sample([*y, *others], rng.randint(1, len(y) + len(others)))
        cut = rng.randint(1, len(names))
        return P(names[:cut], names[cut:], rng.choice([x, x, x, dict.fromkeys(x, 1), ()]))

    first, second, third = term(), term(), term()
    joint = P(first.outcomes | first.conditions, (), first.interventions)
    choices = [first / second, first - second, first * second / third, joint / first * second]
    return rng.choice([*choices, joint / first, Summation(first * second, y[0]) - third])


def test_every_verdict_on_random_arithmetic_is_proved():
    rng, verdicts = random.Random(0), Counter()
    small = (case for case in queries("uniform", 3, False) if len(case[0].nodes) <= 6)
    for seed, (graph, x, y, _) in enumerate(islice(small, 60)):
        others = sorted({*graph.observed} - {*x, *y})[:2]
        if not (query := random_query(rng, list(x), list(y), others)).atoms(sympy.Function):
            continue
        result = identify(graph, query)
        verdicts[result.identifiable] += 1
        if result.identifiable is not None:
            assert_proved(result, seed)
    assert verdicts[True] > 5
    assert verdicts[False] > 20
    assert verdicts[None] < 4


def test_what_is_not_established_says_so_everywhere():
    result = identify(BOW, OPEN)
    for answer in (result, from_json(to_json(result))):
        assert answer.identifiable is None
        assert answer.hedge is None
        assert str(answer).startswith(f"{result.query} is not established. The term P(Y | do(X))")
        for ask in (lambda r: r.formula, lambda r: r.derivation, lambda r: r.latex()):
            with pytest.raises(NotEstablished):
                ask(answer)
    for ask in (result.counterexample, answer.check):
        with pytest.raises(NotEstablished):
            ask()
    assert result._repr_latex_() is None
    document = report(BOW, OPEN)
    for text in (document.html(), document.latex()):
        assert "is not established" in text
        assert "counterexample" not in text


def test_the_command_says_so(capsys, tmp_path):
    path = str(tmp_path / "answer.json")
    for options in ([], ["--proof"], ["--format", "latex"], ["--save", path]):
        assert main(["identify", str(BOW), OPEN, *options]) == 1
        assert "is not established" in capsys.readouterr().out
    assert main(["identify", str(BOW), OPEN, "--proof", "--format", "json"]) == 1
    answer = json.loads(capsys.readouterr().out)
    assert (answer["identifiable"], answer["formula"], answer["hedge"]) == (None, None, None)
    assert main(["check", path]) == 2
    assert "not established" in capsys.readouterr().err


def claim(graph, query, other):
    """A saved result for the query, with the hedge of another as its answer."""
    own, refused = (json.loads(to_json(identify(graph, q))) for q in (query, other))
    kept = ("format", "version", "kind", "graph", "problem", "expressions")
    return json.dumps({key: own[key] for key in kept} | {"answer": refused["answer"]})


@pytest.mark.parametrize(
    ("query", "cause"), [(RATIO, "is identifiable"), (OPEN, "does not settle the whole")]
)
def test_a_saved_hedge_certifies_no_false_claim(query, cause, capsys, tmp_path):
    text = claim(BOW, query, "P(Y | do(X))")
    with pytest.raises(InvalidDerivation, match=cause):
        from_json(text).check()
    (path := tmp_path / "claim.json").write_text(text)
    assert main(["check", str(path)]) == 1
    assert capsys.readouterr().out.startswith("invalid")


def test_a_saved_hedge_must_be_about_the_query():
    graph = Graph("X -> Y; X <-> Y; A -> B; A <-> B")
    from_json(claim(graph, "P(Y | do(X))", "P(Y | do(X))")).check()
    with pytest.raises(InvalidDerivation, match="needs no factor of just these nodes"):
        from_json(claim(graph, "P(Y | do(X))", "P(B | do(A))")).check()


def test_an_undefined_query_has_no_checked_proof(capsys):
    assert main(["identify", "X -> Y", "P(Y | do(X)) / (sum_X P(X) - 1)", "--proof"]) == 2
    assert "divides by zero" in capsys.readouterr().err
