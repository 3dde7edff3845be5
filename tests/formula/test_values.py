"""The text after an equals sign."""

from fractions import Fraction

import pytest
import sympy
from sympy import Symbol

from symid import (
    E,
    Graph,
    P,
    ParseError,
    QueryError,
    Summation,
    Table,
    evaluate,
    identify,
    parse,
    to_latex,
)
from symid.formula import to_text

GRAPH = Graph("{C Dose c2} -> X -> Y; {C Dose c2} -> Y; smoker -> Y")
WORDS = """female F A1 18-25 65+ A+ O- n/a N/A 10k 5g 10mg non-smoker x-ray t-shirt <50K T1-T2 A+B
男 x_new low/high"""
POLICIES = "C X Y Dose c2 X+1 x+1 x-1 1-X 2*X 2X 2x -X -x !C C/2 C+delta X-delta X*C C>0 x^2 Dose/2"
x, y = sympy.symbols("x y")
COUNTS = Table(
    [[[21, 9], [8, 2]], [[3, 7], [12, 18]]], ["Sex", "X", "Y"], {"Sex": ["f", "m"], "Y": ["n", "y"]}
)


@pytest.mark.parametrize("graph", [GRAPH, None])
@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *((word, word) for word in ["x", "x'", "x''", "x1", "x_0", "x_t", "x*", "a", "ā", "β"]),
        *[("x′", "x'"), ("x^*", "x*"), ("x_{1}^{*}", "x1*"), (r"\bar{a}", "ā"), ("x_{t}", "x_t")],
    ],
)
def test_a_small_letter_is_a_symbol(typed, name, graph):
    query = parse(f"P(Y=y | do(X = {typed}))", graph)
    assert query == P({"Y": y}, do={"X": Symbol(name)})
    assert str(query) == f"P(Y=y | do(X={name}))"
    if name not in ("x_0", "β"):  # LaTeX sets these as it sets x0 and beta.
        assert parse(to_latex(query), graph) == query


@pytest.mark.parametrize("graph", [GRAPH, None])
@pytest.mark.parametrize(
    "word",
    WORDS.split(),
)
def test_a_word_is_a_state(word, graph):
    for variable in ("X", "smoker"):
        query = parse(f"P(Y | do({variable}={word}))", graph)
        assert query == P("Y", do={variable: word})
        assert parse(str(query), graph) == parse(to_latex(query), graph) == query


@pytest.mark.parametrize("state", ["x", "x'", "x1", "C", "X", "Y", "c2", "X+1", "ā"])
def test_a_quoted_value_is_a_state_and_prints_so(state):
    query = parse(f'P(Y | do(X="{state}"))', GRAPH)
    assert query == P("Y", do={"X": state})
    assert parse(str(query), GRAPH) == parse(to_latex(query), GRAPH) == query


def test_a_state_may_share_the_name_of_its_variable():
    assert parse("P(Y | smoker=smoker)", GRAPH) == P("Y", {"smoker": "smoker"})
    assert parse("P(y=y | do(x=x))", Graph("x -> y")) == P("y", do="x")


@pytest.mark.parametrize(
    "value",
    POLICIES.split(),
)
@pytest.mark.parametrize("term", ["P(Y | do(X={}))", "E[Y | X={}]"])
def test_a_value_that_depends_on_a_variable_is_refused(term, value):
    with pytest.raises(QueryError, match=r'not supported; .* for a state, write X="'):
        identify(GRAPH, term.format(value))


@pytest.mark.parametrize("text", ["P(Y | do(X=X+1))", "P(Y | do(X=C), C)", "P(Y | do(X=x+1))"])
def test_without_a_graph_the_term_names_the_variables(text):
    with pytest.raises(QueryError, match="not supported"):
        parse(text)


@pytest.mark.parametrize("value", ["X + 1", "New York", "X'"])
def test_other_values_are_refused_with_what_would_work(value):
    with pytest.raises(ParseError, match=r"double quotes|for a state, write"):
        parse(f"P(Y | do(X={value}))", GRAPH)


@pytest.mark.parametrize("graph", [GRAPH, None])
@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("sum_c P(Y | X, C=c) P(C=c)", "sum_C P(Y | X, C) P(C)"),
        ("sum_c c P(Dose=c)", "sum_Dose Dose P(Dose)"),
        (r"P(X=x) \sum_{x'} x' P(X=x')", "P(X=(x)) sum_X X P(X)"),
        ("sum_C P(Y | do(X=C), C) P(C)", "sum_C P(Y | do(X=(C)), C) P(C)"),
        ("(E[Y | X=x'] - E[Y | X=x]) / (x' - x)", """(E[Y | X=("x'")] - E[Y | X=(x)])/("x'"-x)"""),
    ],
)
def test_a_letter_is_one_symbol_throughout(typed, clean, graph):
    formula = parse(typed, graph)
    assert formula == parse(clean, graph)
    assert parse(str(formula), graph) == parse(to_text(formula), graph) == formula


def test_pearls_letter_is_the_same_with_and_without_its_variable():
    assert parse("P(Y=y | do(x)) - P(y | X=x)", GRAPH) == P("Y", do="X") - P("Y", "X")


def test_a_symbol_that_looks_like_a_summed_variable_keeps_its_brackets():
    for name in ("x", "x'"):
        formula = Summation(P("x") * P("Y", {"X": Symbol(name)}), "x") * x
        assert parse(str(formula)) == parse(to_text(formula)) == formula


def test_a_letter_that_is_a_state_of_the_data_is_that_state():
    assert evaluate("P(Y=y | Sex=f, X=0)", COUNTS, exact=True).item() == Fraction(9, 30)
    assert evaluate(parse("P(Y=n | Sex=m)"), COUNTS, exact=True).item() == Fraction(15, 40)
    # The same letter is a state of Y, and any state of X.
    table = evaluate("P(Y=y | Sex=f, X=y)", COUNTS, exact=True)
    assert (table.variables, list(table.to_numpy())) == (("y",), [Fraction(3, 10), Fraction(1, 5)])
    assert evaluate("P(Y=v | Sex=s)", COUNTS).variables == ("s", "v")


def test_a_state_that_subs_made_a_symbol_is_still_that_state():
    table = Table([[1, 3], [1, 1]], ["Sex", "Y"], {"Sex": ["female", "male"]})
    assert float(evaluate(E("Y", "Sex").subs("Sex", "female"), table)) == 0.75


def test_a_result_takes_a_letter_as_a_state():
    result = identify(Graph("X -> Sex -> Y; X -> Y"), "P(Y=y | do(Sex=f)) - P(Y=y | do(Sex=m))")
    expected = Fraction(3, 10) / 2 + Fraction(1, 5) / 2 - Fraction(7, 10) / 2 - Fraction(3, 5) / 2
    assert list(result.evaluate(COUNTS, exact=True).to_numpy().flat) == [expected]
    stated = result.with_states(COUNTS.states.__getitem__)
    assert stated.evaluate(COUNTS, exact=True).item() == expected
    stated.derivation.check(stated.graph)


@pytest.mark.parametrize(
    "around",
    [
        lambda mean, by: sympy.Derivative(mean, by),
        lambda mean, by: sympy.Integral(mean, (by, 0, 1)),
        lambda mean, by: sympy.Sum(mean, (by, 0, 1)),
        lambda mean, by: sympy.Limit(mean, by, 0),
    ],
)
def test_calculus_over_states_is_refused_on_a_table(around):
    with pytest.raises(QueryError, match="has no value on a table"):
        evaluate(around(E("X", {"Sex": x}), x), COUNTS)
