import itertools
import json
from collections import Counter
from fractions import Fraction

import pytest

from symid import Graph, InvalidDerivation, identify, parse
from symid.calculus import checker
from tests.identification.test_growth import nested_napkin
from tests.tex import compile_document

FRONT_DOOR = "X -> M -> Y; X <-> Y"
BOW = "X -> Y; X <-> Y"
TWO_BITS = "N -> X -> M -> Y; X <-> Y <-> N <-> M"
EFFECT = "P(Y | do(X))"
ADJUSTED = "X <- A <- B <- C -> Y; X -> Y"


def answer(symid, *words):
    return json.loads(symid("identify", *words, "--format", "json").out)


def test_a_derivation_in_each_format(symid):
    derivation = identify(Graph(FRONT_DOOR), EFFECT).derivation
    words = "identify", FRONT_DOOR, EFFECT, "--proof"
    run = symid(*words)
    assert run.status == 0
    assert str(derivation) in run.out
    assert derivation.latex() in symid(*words, "--format", "latex").out
    steps = answer(symid, *words[1:])["derivation"]["steps"]
    for shown, step in zip(steps, derivation.steps, strict=True):
        assert (shown["rule"], parse(shown["after"])) == (step.rule, step.after)
        if step.separation:
            assert set(shown["separation"]["cut_outgoing"]) == step.separation.cut_outgoing


def test_a_proof_that_fails_its_check_is_not_shown(symid, monkeypatch):
    def reject(derivation, problem, partial=False):
        if partial:
            return
        raise InvalidDerivation("step 2 is wrong")

    monkeypatch.setattr(checker, "check", reject)
    for form in ("text", "latex", "json"):
        run = symid("identify", FRONT_DOOR, EFFECT, "--proof", "--format", form)
        assert (run.status, run.out) == (3, "")
        assert "step 2" in run.err


def run_equations(equations, names, do):
    """The distribution that the printed equations give, by trying every toss of the coins."""
    chances = Counter()
    for tosses in itertools.product((0, 1), repeat=len(equations)):
        state, chance = Counter(), Fraction(1)
        for equation, toss in zip(equations, tosses, strict=True):
            (name, place), flip = equation["bit"], Fraction(equation["flip"])
            chance *= flip if toss else 1 - flip
            parity = (toss + sum(state[v] >> i for v, i in equation["inputs"])) % 2
            state[name] += do.get(name, parity) << place
        chances[tuple(state[name] for name in names)] += chance
    return chances


@pytest.mark.parametrize("graph", [BOW, TWO_BITS])
def test_the_printed_equations_are_a_counterexample(symid, graph):
    query = "E[Y | do(X=1)] - E[Y | do(X=0)]"
    models = answer(symid, graph, query, "--proof")["counterexample"]["models"]
    joints = [run_equations(model["equations"], Graph(graph).nodes, {}) for model in models]
    assert joints[0] == joints[1]
    for model in models:
        low, high = (run_equations(model["equations"], "Y", {"X": x})[1,] for x in (0, 1))
        assert Fraction(model["effect"][0]["exact"]) == high - low
    assert models[0]["effect"] != models[1]["effect"]


def test_a_counterexample_needs_no_tables_to_be_shown(symid):
    graph = f"{BOW}; {{{' '.join(f'C{i}' for i in range(40))}}} -> Y"
    run = symid("identify", graph, EFFECT, "--proof")
    assert run.status == 1
    assert "the other 40 observed nodes" in run.out
    assert "9/10" in run.out


def test_a_large_effect_is_shown_where_it_differs_most(symid):
    words = f"{BOW}; A; B; C", "P(Y, A, B, C | do(X))", "--proof"
    (first,), (second,) = (m["effect"] for m in answer(symid, *words)["counterexample"]["models"])
    assert first["assignment"] == second["assignment"]
    assert abs(first["value"] - second["value"]) == pytest.approx(0.05)


def test_terms_that_may_cancel_are_not_established(symid):
    query = "P(Y=0 | do(X=1)) + P(Y=1 | do(X=1))"
    run = symid("identify", f"{BOW}; Z", query, "--proof")
    assert run.status == 1
    assert "is not established" in run.out
    assert "No two models" in run.out


@pytest.mark.parametrize(
    "words",
    [
        ["X -> Y", "P(Y[X=1]=1, Y[X=0]=0)"],
        ["X -> M -> Y; X <-> M", "P(Y[X=1, M[X=0]], X=1)"],
        [BOW, EFFECT, "--states", "X=3"],
    ],
)
def test_two_models_are_shown_for_each_kind_of_refusal(symid, words):
    run = symid("identify", *words, "--proof")
    assert run.status == 1 and "They disagree on" in run.out
    first, second = answer(symid, *words, "--proof")["counterexample"]["models"]
    assert first["effect"] != second["effect"]


def test_a_gate_is_printed(symid):
    words = "X -> Y", "P(Y[X=1]=1, Y[X=0]=0)", "--proof"
    assert "[X=0]B(1/2) ^ [X=1]B(1/2)" in symid("identify", *words).out
    gated = answer(symid, *words)["counterexample"]["models"][0]["equations"][-1]["gated"]
    assert gated == [{"gate": [[["X", 0], x]], "inputs": [], "flip": "1/2"} for x in (0, 1)]


def test_lemmas_are_printed_and_cited(symid):
    words = nested_napkin(4), EFFECT, "--proof"
    assert "Lemma 1." in symid("identify", *words).out
    shown = answer(symid, *words)["derivation"]
    assert shown["steps"][-1]["lemmas"] == [len(shown["lemmas"]) - 1]


def test_a_fraction_as_a_state(symid):
    shown = answer(symid, BOW, "P(Y | do(X=1/2))", "--proof")["counterexample"]
    assert shown["states"] == {"X": [[0, 0], [0.5, 1]]}


def test_alternatives(symid):
    expected = list(identify(Graph(ADJUSTED), EFFECT).alternatives())
    listed = answer(symid, ADJUSTED, EFFECT, "--alternatives", 0)["alternatives"]
    assert [parse(row["formula"]) for row in listed["formulas"]] == [r.formula for r in expected]
    assert not listed["truncated"]
    assert answer(symid, ADJUSTED, EFFECT, "--alternatives", 1)["alternatives"]["truncated"]
    assert expected[1].method in symid("identify", ADJUSTED, EFFECT, "--alternatives").out
    assert symid("identify", BOW, EFFECT, "--alternatives").status == 1
    assert "after the query" in symid("identify", ADJUSTED, "--alternatives", EFFECT).err


def test_width(symid):
    words = "identify", FRONT_DOOR, EFFECT, "--format", "latex"
    narrow = symid(*words, "--width", 20).out
    assert narrow == identify(Graph(FRONT_DOOR), EFFECT).latex(width=20) + "\n"
    assert narrow != symid(*words).out
    assert symid(*words, "--width", -1).status == 2


@pytest.mark.parametrize(
    ("status", "cases"),
    [
        (
            0,
            [
                (FRONT_DOOR, EFFECT),
                (ADJUSTED, "E[Y | do(X=1)] - E[Y | do(X=0)]"),
                (nested_napkin(4), EFFECT),
            ],
        ),
        (
            1,
            [
                (BOW, EFFECT),
                ("X -> Y", "P(Y[X=1]=1, Y[X=0]=0)"),
                (TWO_BITS, "c E[Y | do(X=1)]"),
                ('"[50%]" -> a_b; "[50%]" <-> a_b; "血 & $"', 'P(a_b="x_}" | do("[50%]"=2.5))'),
            ],
        ),
    ],
)
def test_latex_compiles(symid, status, cases):
    options = "--proof", "--alternatives", "--format", "latex"
    runs = [symid("identify", *case, *options) for case in cases]
    assert [run.status for run in runs] == [status] * len(cases)
    compile_document("\n".join(run.out for run in runs))
