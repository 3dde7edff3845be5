import pytest
from hypothesis import Phase, find, settings

from symid import Graph
from symid.testing import admgs, assert_identifies, examples, source_problems

CENSORED = Graph("L -> {X Y R}; X -> {Y R}")
SMALL = admgs(min_nodes=3, max_nodes=4, awkward_names=True)


def test_the_formulas_of_identifiable_problems_hold():
    for problem in examples(source_problems(SMALL, identifiable=True), 15):
        graph, query, data, missing = problem
        formula = problem.identify().formula
        assert_identifies(graph, query, formula, data=data, missing=missing, models=1)


def test_the_problems_are_of_every_kind():
    problems = examples(source_problems(SMALL), 60)
    assert {problem.identify().identifiable for problem in problems} == {True, False, None}
    assert {len(problem.data) for problem in problems} == {1, 2, 3}
    assert any(problem.missing for problem in problems)
    for problem in examples(source_problems(SMALL, identifiable=False, missing=False), 10):
        assert problem.identify().identifiable is False and not problem.missing


def test_a_problem_shrinks():
    seeded = settings(derandomize=True, database=None, phases=[Phase.generate, Phase.shrink])
    found = find(source_problems(CENSORED), lambda problem: bool(problem.missing), settings=seeded)
    assert found.data == ("P(L, R, X, Y)",) and len(found.missing) == 1


def test_an_assertion_holds_a_formula_to_its_sources():
    query, gaps = "P(Y | do(X))", {"Y": "R"}
    assert_identifies(CENSORED, query, "sum_L P(Y | X, L, R=1) P(L)", missing=gaps)
    assert_identifies(CENSORED, query, query, data="experiments")
    assert_identifies(Graph("X -> {Y S}; S [selected]"), query, "P(Y | X, S=1)")
    for formula, options, cause in (
        ("sum_L P(Y | X, L) P(L)", {"missing": gaps}, r"no source supplies P\(Y \| L, X\)"),
        ("sum_L P(Y | X, L, R=1) P(L | R=1)", {"missing": gaps}, "difference"),
        (query, {"data": ["P(Y | do(X=1))"]}, "no source supplies"),
    ):
        with pytest.raises(AssertionError, match=cause):
            assert_identifies(CENSORED, query, formula, **options)
