import random
from types import SimpleNamespace

import pytest
import sympy

from symid import E, P, ParseError, QueryError, Summation, SymidError, parse
from symid.formula import to_text
from tests.formula.brute_force import formulas

a, b = sympy.symbols("a b")
GRAPH = SimpleNamespace(nodes=("Smoking", "X", "Y", "Z", "z"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("P(Y1, Y2 | do(X1, X2), Z)", P(["Y1", "Y2"], "Z", ["X1", "X2"])),
        ("P(Y | do(X1), Z, do (X2))", P("Y", "Z", ["X1", "X2"])),
        (" p(y|do(x))\n", P("y", do="x")),
        ("E[Y | do(X=1)]", E("Y", do={"X": 1})),
        ("E(Y | X = -2)", E("Y", {"X": -2})),
        ("P(A=0.5, B=1/3, C=1e-3)", P({"A": 0.5, "B": sympy.Rational(1, 3), "C": 0.001})),
        (
            "P(A=Male, B=\"1\", C='a b', D=18-25)",
            P({"A": "Male", "B": "1", "C": "a b", "D": "18-25"}),
        ),
        ('P(A=(a), B=a, C="a")', P({"A": a, "B": a, "C": "a"})),
        (
            'P("blood pressure" | 血压, a.b, "a\\"b", 2x)',
            P("blood pressure", ["血压", "a.b", 'a"b', "2x"]),
        ),
        ("P(P, E | do, sum, do(sum_x), dose)", P(["P", "E"], ["do", "sum", "dose"], "sum_x")),
        (r"\sum_{Z} P\left(Y \mid \mathrm{do}(X), Z\right)\,", Summation(P("Y", "Z", "X"), "Z")),
        (r"\frac{P(X, Y)}{P(X)}", P(["X", "Y"]) / P("X")),
        ("-a^2 + 2 a b - a/b*P(X)", -(a**2) + 2 * a * b - a / b * P("X")),
        ("a^-b^2", a ** -(b**2)),
        ("1/2 P(X)", P("X") / 2),
        ("log(P(X)) E", sympy.log(P("X")) * sympy.Symbol("E")),
        ("sum_X P(X) P(Y) + P(X)", Summation(P("X") * P("Y"), "X") + P("X")),
        ("sum_X P(X) / P(Y)", Summation(P("X") / P("Y"), "X")),
        ("P(X) / sum_X P(X)", P("X") / Summation(P("X"), "X")),
    ],
)
def test_reads(text, expected):
    assert parse(text) == expected


def test_text_reads_back():
    for formula in formulas(150):
        for signed in (formula, 1 - formula / 2):
            assert parse(str(signed)) == parse(to_text(signed)) == signed


def test_lower_case_stands_for_a_capital_node_unless_it_is_a_node():
    assert parse("p(y | do(x), z)", GRAPH) == P("Y", "z", "X")
    assert parse("sum_y y p(y)", GRAPH) == parse("sum_Y Y P(Y)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: expected a term"),
        ("P(Y | do(X)", r"column 12: expected ',' or '\)', but found the end"),
        ("P(Y |\n do())", "line 2, column 5: expected a variable"),
        ("P(Y | X=)", "column 9: expected a value"),
        ("P(blood pressure)", "column 9: .* double quotes"),
        ("P(Y))", "column 5: expected the end"),
        ('P("Y)', "never closed"),
        ("f(Y)", "column 1: expected P, E"),
        ("Q(Y | X)", "column"),
        ("P(Y | X')", "no sum binds X'"),
        ("P(X) / P(Y) P(Z)", "where the denominator ends"),
        ("sum_X P(X, Y) / sum_Y P(X, Y)", "where the sum before this ends"),
        ("1 000", "between the two numbers"),
        ("P(Y) / 0", "division by zero"),
        ("9^9^9", "too large"),
        ("1e999", "too large"),
        pytest.param("1" * 5000, "at most 1000 digits", id="digits"),
        pytest.param("(" * 5000 + "a" + ")" * 5000, "at most 64 deep", id="brackets"),
        pytest.param("sum_X " * 5000 + "a", "at most 64 deep", id="sums"),
        pytest.param("a^" * 5000 + "a", "at most 64 deep", id="powers"),
        pytest.param("a" * 1_000_001, "the limit is 1,000,000", id="length"),
        (None, "is text"),
    ],
)
def test_malformed_text(text, message):
    with pytest.raises(ParseError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P(Y | do(Smokng))", "column 10: there is no node 'Smokng'; did you mean 'Smoking'"),
        ("sum_W P(Y)", "there is no node 'W'"),
        ("P(Y | do(Y))", "'Y' is both an outcome and an intervention"),
        ("P(Y | X, X=1)", "'X' is a condition twice"),
        ("E[X, Y]", "one variable"),
    ],
)
def test_variables_that_do_not_fit(text, message):
    with pytest.raises(QueryError, match=message):
        parse(text, GRAPH)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("P(X) / (sum_X P(Y | X) ", ")"), ("a (1 + ", ")"), ("sum_X P(X) ", ""), ("log(1 + ", ")")],
)
def test_the_deepest_text_can_be_read_and_printed(opening, closing):
    formula = parse(opening * 64 + "P(Y)" + closing * 64)
    assert parse(str(formula)) == formula
    assert sympy.latex(formula).count("P(") == str(formula).count("P(")


def test_damaged_text_is_read_or_refused():
    rng = random.Random(0)
    texts = [str(formula) for formula in formulas(30, depth=2)]
    refused = 0
    for _ in range(1500):
        text = list(rng.choice(texts))
        text[rng.randrange(len(text))] = rng.choice("()[]{}|,='\"\\^/-0. _Σ\x00\u00a0")
        try:
            assert isinstance(parse("".join(text)), sympy.Expr)
        except SymidError:
            refused += 1
    assert 500 < refused < 1500


def test_a_ratio_of_sums_needs_no_brackets_where_both_readings_agree():
    top, bottom = "Σ_W P(X, Y | W, Z) P(W)", "Σ_W P(X | W, Z) P(W)"
    assert parse(f"{top} / {bottom}") == parse(f"({top}) / ({bottom})")
    assert parse(f"Σ_Z ({top} / {bottom})") == parse(f"Σ_Z (({top}) / ({bottom}))")
    with pytest.raises(ParseError, match="where the sum before this ends"):
        parse("Σ_W P(X, W) / Σ_V P(V, W)")
    with pytest.raises(ParseError, match="where the denominator ends"):
        parse(f"1 / {top} / {bottom}")
