import copy
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest
import sympy
from sympy.core.symbol import Str

import symid
from symid import E, P, Probability, QueryError, Summation
from tests.formula.brute_force import ASSIGNMENT, M, X, Y, arbitrary_number, c, formulas, value

FORMULAS = formulas(60)
FRONT_DOOR = Summation(P("M", "X") * Summation(P("Y", ["M", "X"]) * P("X"), "X"), "M")
NAPKIN = Summation(P(["X", "Y"], "M") * P("M"), "M") / Summation(P("X", "M") * P("M"), "M")


def test_every_way_of_giving_variables_builds_the_same_term():
    term = Probability(["Y"], [("Z", 1), "A"], {"X": "male"})
    assert term == P(Y, {"A": sympy.Symbol("A"), "Z": True}, iter([("X", Str("male"))]))
    assert term == term.func(*term.args)
    assert term.conditions == {"A": sympy.Symbol("A"), "Z": 1}
    assert term.interventions == {"X": Str("male")}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: P([]), "at least one outcome"),
        (lambda: P("Y", "Y"), "'Y' is both an outcome and a condition"),
        (lambda: P("Y", do=["X", ("X", 1)]), "'X' is an intervention twice"),
        (lambda: P(3), "non-empty text"),
        (lambda: P({"Y": None}), "a value is"),
        (lambda: P({"Y": float("nan")}), "a value is"),
        (lambda: E(["X", "Y"]), "one variable"),
        (lambda: E({"Y": 1}), "takes no value"),
        (lambda: Summation("P(Y)", "Y"), "sympy expression"),
        (lambda: Summation(P("Y"), ["Y", "Y"]), "twice"),
        (lambda: Summation(P("Y"), {"Y": 1}), "binds a symbol"),
    ],
)
def test_bad_arguments_are_refused(build, message):
    with pytest.raises(QueryError, match=message):
        build()


def test_terms_keep_their_variables_when_values_are_equal():
    assert P("Y", "X").subs(X, 1) - P("Y", "M").subs(M, 1) != 0


def test_the_outcome_of_an_expectation_is_not_free():
    mean = E("Y", "X", "M")
    assert mean.free_symbols == {X, M}
    assert mean.subs(Y, 1) == mean == mean.xreplace({Y: 1})


def test_sums_that_differ_in_their_symbols_are_equal():
    assert Summation(P({"X": c}) * c, [("X", c)]) == Summation(P("X") * X, "X")
    assert Summation(FRONT_DOOR.body, FRONT_DOOR.bound) == FRONT_DOOR


def test_a_sum_is_the_sum_of_its_cases():
    for formula in FORMULAS:
        cases = sum(value(formula, {**ASSIGNMENT, X: state}) for state in (0, 1))
        assert value(Summation(formula, "X")) == cases
        assert X not in Summation(formula, "X").free_symbols


@pytest.mark.parametrize(
    "substitute",
    [
        lambda formula, rule: formula.subs(rule, simultaneous=True),
        lambda formula, rule: formula.xreplace(rule),
    ],
)
@pytest.mark.parametrize("rule", [{X: M}, {X: M, M: X}, {X: sympy.S(0)}, {c: X + 1}])
def test_substitution_never_captures(substitute, rule):
    at = {**ASSIGNMENT, **{old: value(new) for old, new in rule.items()}}
    for formula in FORMULAS[:30]:
        assert value(substitute(formula, rule)) == value(formula, at)


def test_a_bound_symbol_from_elsewhere_is_not_captured():
    symbol = FRONT_DOOR.bound[0][1]
    for moved in (FRONT_DOOR.subs(X, symbol), FRONT_DOOR.xreplace({X: symbol})):
        assert moved.free_symbols == {symbol, Y}
        assert value(moved, {symbol: 1, Y: 1}) == value(FRONT_DOOR)
        assert Summation(moved, [("X", symbol)]) == Summation(FRONT_DOOR, "X")


def test_a_sums_own_symbol_cannot_be_replaced_from_outside():
    symbol = FRONT_DOOR.bound[0][1]
    assert FRONT_DOOR.subs(symbol, 1) == FRONT_DOOR == FRONT_DOOR.xreplace({symbol: 1})
    assert sum(value(FRONT_DOOR.body.subs(symbol, m)) for m in (0, 1)) == value(FRONT_DOOR)


def test_substituting_a_sum_into_nested_sums_over_its_variable():
    def nested(parameter):
        inner = Summation(parameter * P("X") * P("Y", {"X": M}), "X")
        return Summation(inner * P({"X": M}, "Y"), [("X", M)])

    total = Summation(P("X", "Y") ** 2, "X")
    for result in (nested(c).subs(c, total), nested(c).xreplace({c: total})):
        assert result == nested(total)
        assert value(result) == value(nested(c), {**ASSIGNMENT, c: value(total)})


@pytest.mark.parametrize(
    "rewrite",
    [
        sympy.simplify,
        sympy.expand,
        sympy.factor,
        sympy.together,
        sympy.cancel,
        sympy.factor_terms,
        sympy.powsimp,
        lambda formula: formula.doit(),
    ],
)
def test_rewriting_keeps_the_value(rewrite):
    for formula in [FRONT_DOOR, NAPKIN, *formulas(25, depth=2)]:
        assert value(rewrite(formula)) == value(formula)


@pytest.mark.parametrize("optimizations", [None, "basic"])
def test_cse_can_be_undone(optimizations):
    pulled_out_of_a_sum = 0
    for formula in FORMULAS:
        parts, (short,) = sympy.cse(formula, optimizations=optimizations)
        pulled_out_of_a_sum += any("#" in s.name for _, part in parts for s in part.free_symbols)
        by_xreplace = short
        for symbol, part in reversed(parts):
            by_xreplace = by_xreplace.xreplace({symbol: part})
        assert value(short.subs(parts[::-1])) == value(by_xreplace) == value(formula)
    assert pulled_out_of_a_sum > 5


def test_copies_are_equal():
    scope = {**vars(sympy), "Probability": symid.Probability, "Summation": symid.Summation}
    scope["Expectation"] = symid.Expectation
    for formula in [*FORMULAS, P({"a'b": "x y"}, {"Z": 0.1}), FRONT_DOOR.body]:
        assert pickle.loads(pickle.dumps(formula)) == formula
        assert copy.deepcopy(formula) == copy.copy(formula) == formula
        assert eval(sympy.srepr(formula), scope) == formula


STEP = Fraction(1, 10**30)


def test_derivative_by_a_parameter():
    for formula in FORMULAS:
        slope = (value(formula, {**ASSIGNMENT, c: ASSIGNMENT[c] + STEP}) - value(formula)) / STEP
        assert float(value(formula.diff(c))) == pytest.approx(float(slope))


@pytest.mark.parametrize("term", [P("X"), P("M"), P({"M": 1}), P("Y", "X")])
def test_derivative_by_a_term_reaches_into_sums(term):
    cell = value(term, number=lambda *cell: cell)

    def nudged(*other):
        return arbitrary_number(*other) + STEP * (other == cell)

    slopes = []
    for formula in [FRONT_DOOR, NAPKIN, *FORMULAS[:40]]:
        slopes.append(float((value(formula, number=nudged) - value(formula)) / STEP))
        assert float(value(symid.derivative(formula, term))) == pytest.approx(slopes[-1])
    assert any(slopes)


def test_derivative_of_the_back_door_formula_by_a_summed_term():
    total = Summation(P("Y", "M") * P("M"), "M")
    assert total.diff(P("M")) == sympy.diff(total, P("M")) == P("Y", "M")
    assert symid.derivative(c * total, P("M")) == c * P("Y", "M")
    assert (c * total).diff(P({"M": 1})) == c * P("Y", {"M": 1})


@pytest.mark.parametrize("around", [lambda f: c * f, lambda f: f + 1, sympy.log, lambda f: f**2])
def test_sympy_refuses_a_derivative_that_it_would_take_for_zero(around):
    formula = around(Summation(P("Y", "M") * P("M"), "M"))
    with pytest.raises(ValueError, match="derivative wrt"):
        formula.diff(P("M"))
    assert symid.derivative(formula, P("M")).has(P("Y", "M"))


def test_a_derivative_by_a_term_is_not_captured_by_sympys_sum():
    formula = sympy.Sum(P("Y", "M") * P("M"), (M, 0, 1))
    assert symid.derivative(formula, P("M")).doit().subs(M, 1) == P("Y", {"M": 1})


def test_derivative_by_a_state_stays_unevaluated():
    assert FRONT_DOOR.diff(X).has(sympy.Derivative)
    assert P("X").diff(X).has(sympy.Derivative)
    assert FRONT_DOOR.diff(M) == 0


def test_formulas_are_real_and_may_be_zero():
    assert FRONT_DOOR.is_nonnegative
    assert FRONT_DOOR.is_zero is None
    assert sympy.Abs(P("Y")) == P("Y")
    assert sympy.solve(c * FRONT_DOOR - P("Y"), c) == [P("Y") / FRONT_DOOR]


def test_long_products_and_deep_sums():
    names = [f"V{i}" for i in range(1001)]
    factors = [P(names[i + 1], names[i]) for i in range(1000)]
    assert len(Summation(sympy.Mul(*factors), names[1:-1]).free_symbols) == 2
    deep = factors[60]
    for i in range(60, 0, -1):
        deep = Summation(factors[i - 1] * deep, names[i])
    assert symid.parse(str(deep)) == deep == pickle.loads(pickle.dumps(deep))
    assert sympy.simplify(deep) == deep
    assert sympy.latex(deep.subs(sympy.Symbol("V61"), 1)).count(r"\sum") == 60


def test_algebra_imports_neither_numpy_nor_lark():
    code = "import sys, symid; str(symid.P('Y')); print({'numpy', 'lark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
