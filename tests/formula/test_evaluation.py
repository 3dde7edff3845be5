import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy

from symid import DataError, E, P, PositivityError, QueryError, Summation, Table, evaluate

SIMPSON = Table([[[21, 9], [8, 2]], [[3, 7], [12, 18]]], ["G", "D", "R"], {"G": ["f", "m"]})
ADJUSTED = Summation(P("Y", ["X", "Z"]) * P("Z"), "Z")
AS_RATIO = Summation(P(["X", "Y", "Z"]) * P("Z") / P(["X", "Z"]), "Z")
WEIGHTED = Summation(P(["X", "Y", "Z"]) / P("X", "Z"), "Z")
NAPKIN = Summation(P(["X", "Y"], ["W", "Z"]) * P("W"), "W") / Summation(
    P("X", ["W", "Z"]) * P("W"), "W"
)


def counts(names, seed=0, size=2):
    return np.random.default_rng(seed).integers(1, 30, [size] * len(names))


def loop(expr, table, at):
    """The value of a formula by its definition; None where it is undefined."""

    def weight(values):
        event = {name: at.get(value, value) for name, value in values.items()}
        return sum(n for cell, n in table.items() if event.items() <= cell.items())

    if isinstance(expr, Summation):
        names, symbols = zip(*expr.bound, strict=True)
        parts = [
            loop(expr.body, table, {**at, **dict(zip(symbols, states, strict=True))})
            for states in itertools.product(*(table.states[name] for name in names))
        ]
    elif expr.is_Add or expr.is_Mul:
        parts = [loop(arg, table, at) for arg in expr.args]
    elif expr.is_Pow:
        base = loop(expr.base, table, at)
        return None if base is None else base ** int(expr.exp)
    elif expr.is_Atom:
        return Fraction(at.get(expr, expr))
    else:
        total = weight(expr.conditions)
        return Fraction(weight({**expr.conditions, **expr.outcomes}), total) if total else None
    if expr.is_Mul and 0 in parts:
        return 0
    return None if None in parts else math.prod(parts) if expr.is_Mul else sum(parts)


def random_formula(rng, depth, divide):
    if depth == 0:
        pairs = [(v, rng.choice([sympy.Symbol(v)] * 4 + [1])) for v in rng.sample("ABC", 3)]
        return P(pairs[:1], pairs[1 : rng.randint(1, 3)])
    a, b = (random_formula(rng, rng.randrange(depth), divide) for _ in range(2))
    v = rng.choice("ABC")
    options = [a * b, a + 2 * b, a**2 * b, Summation(a * b, v), Summation(a * sympy.Symbol(v), v)]
    return rng.choice([*options, a / (b + 1), a / (b + a)] if divide else options)


@pytest.mark.parametrize("sparse", [False, True])
def test_random_formulas_agree_with_their_definition(sparse):
    refused = 0
    for seed in range(100):
        expr = random_formula(random.Random(seed), 3, divide=not sparse)
        array = counts("ABC", seed)
        table = Table(array * (array >= min(16, array.max())) if sparse else array, list("ABC"))
        expected = [
            loop(expr, table, dict(zip(sympy.symbols("A B C"), cell, strict=True)))
            for cell in itertools.product([0, 1], repeat=3)
        ]
        if None in expected:
            refused += 1
            with pytest.raises(PositivityError, match="stratum"):
                evaluate(expr, table, over=list("ABC"))
            continue
        exact = evaluate(expr, table, over=list("ABC"), exact=True).to_numpy().ravel().tolist()
        assert exact == expected
        assert {type(entry) for entry in exact} == {Fraction}
        rounded = evaluate(expr, table.to_frame().pipe(Table.from_frame, "value"), over=list("ABC"))
        assert rounded.to_numpy().ravel() == pytest.approx([float(entry) for entry in expected])
    assert 10 < refused < 90 if sparse else refused == 0


def test_simpsons_paradox():
    seen = evaluate(P({"R": 1}, "D"), SIMPSON, exact=True)
    done = evaluate(Summation(E("R", ["D", "G"]) * P("G"), "G"), SIMPSON, exact=True)
    assert seen.to_numpy().tolist() == [Fraction(2, 5), Fraction(1, 2)]
    assert done.to_numpy().tolist() == [Fraction(1, 2), Fraction(2, 5)]


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_berkeley_takes_one_variable_at_two_values(corpus, read):
    table = Table.from_frame(read(corpus / "data" / "ucb_admissions.csv"), weights="Freq")
    a, b = sympy.symbols("a b")
    admitted = P({"Admit": "Admitted"}, [("Gender", a), "Dept"])
    result = evaluate(Summation(admitted * P("Dept", {"Gender": b}), "Dept"), table)
    assert result[{"a": "Male", "b": "Male"}] == pytest.approx(0.445188, abs=1e-6)
    assert result[{"a": "Male", "b": "Female"}] == pytest.approx(0.302454, abs=1e-6)


def test_one_symbol_for_two_variables_matches_states_by_value():
    table = Table([[1, 2], [3, 4]], ["X", "Y"], {"Y": [1, 0]})
    a = sympy.Symbol("a")
    assert evaluate(P({"X": a, "Y": a}), table)[{"a": 1}] == pytest.approx(0.3)


def test_axes_of_the_result():
    result = evaluate(P("R"), SIMPSON, over={"R": "R", "g": "G"})
    assert result.variables == ("R", "g")
    assert result[{"R": 1, "g": "f"}] == result[{"R": 1, "g": "m"}] == 0.45
    with pytest.raises(QueryError, match=r"varies with \{D\}"):
        evaluate(P("R", "D"), SIMPSON, over="R")


def test_own_symbols_and_functions():
    a, f = sympy.Symbol("a"), sympy.Function("f")
    result = evaluate(Summation(a * f(sympy.Symbol("D")) * P("D"), "D"), SIMPSON, exact=True)
    assert sympy.expand(result.item() - a * (f(0) + f(1)) / 2) == 0
    entropy = -Summation(P("X") * sympy.log(P("X")), "X")
    assert float(evaluate(entropy, Table([1, 0, 1], "X"))) == pytest.approx(math.log(2))
    assert evaluate(entropy, Table([1, 0, 1], "X"), exact=True).item() == sympy.log(2)
    assert float(evaluate(1 / sympy.sqrt(P({"X": 0})), Table([1, 3], "X"))) == 2
    with pytest.raises(PositivityError, match="no finite real value in the stratum X=1"):
        evaluate(sympy.log(P("X")), Table([1, 0], "X"))


def test_symbolic_entries():
    p, q = sympy.symbols("p q")
    table = Table([[(1 - p) * (1 - q), (1 - p) * q], [p * (1 - q), p * q]], ["X", "Y"])
    assert evaluate(P({"X": 1, "Y": 1}), table).item() == p * q
    assert evaluate(P({"Y": 1}, "X"), table).map(sympy.cancel).to_numpy().tolist() == [q, q]


@pytest.mark.parametrize("formula", [ADJUSTED, AS_RATIO, WEIGHTED])
@pytest.mark.parametrize("exact", [False, True])
def test_an_empty_stratum_matters_only_if_it_has_weight(formula, exact):
    array = counts("XZY", size=3)
    array[:, 2] = 0
    found = evaluate(formula, Table(array, ["X", "Z", "Y"]), exact=exact).map(float).to_numpy()
    kept = array[:, :2] / array.sum()
    expected = np.einsum("xzy,z->xy", kept / kept.sum(2, keepdims=True), kept.sum((0, 2)))
    assert found == pytest.approx(expected)
    array[1, 0] = 0
    with pytest.raises(PositivityError, match="stratum X=1, Z=0"):
        evaluate(formula, Table(array, ["X", "Z", "Y"]), exact=exact)


def test_zero_over_zero_is_never_zero():
    table = Table(counts("XYZ") * [1, 0], ["X", "Y", "Z"])
    for formula in [P(["X", "Z"]) / P("Z"), P(["X", "Z"]) * P(["Y", "Z"]) / P("Z") ** 2]:
        with pytest.raises(PositivityError, match=r"divides by P\(Z\).*Z=1"):
            evaluate(formula, table)
    with pytest.raises(PositivityError, match="sum to zero"):
        evaluate(P("X"), Table([0, 0], "X"))


def test_arbitrary_variables_are_averaged_where_defined():
    array = counts("WZXY")
    table = Table(array, list("WZXY"))
    each = evaluate(NAPKIN, table).to_numpy(list("ZXY"))
    expected = np.average(each, axis=0, weights=array.sum((0, 2, 3)))
    assert evaluate(NAPKIN, table, arbitrary="Z").to_numpy() == pytest.approx(expected)

    array[:, 0, 1] = array[:, 1, 0] = 0  # X equals Z.
    table = Table(array, list("WZXY"))
    result = evaluate(NAPKIN, table, arbitrary="Z", exact=True)
    for x in (0, 1):
        there = NAPKIN.subs({sympy.Symbol("X"): x, sympy.Symbol("Z"): x})
        assert result[{"X": x}] == evaluate(there, table, exact=True)

    array[0, 1] = 0
    with pytest.raises(PositivityError, match=r"no other value of \{Z\}"):
        evaluate(NAPKIN, Table(array, list("WZXY")), arbitrary="Z")


def test_a_state_defined_for_only_some_outcomes_is_left_out():
    array = counts("ZABC")
    array[0, 1, 0] = 0
    formula = Summation(P("A", "Z") * P("C", ["A", "B", "Z"]) * P("B"), "B")
    result = evaluate(formula, Table(array, list("ZABC")), arbitrary="Z", exact=True)
    assert result.marginal().item() == 1


@pytest.mark.parametrize("exact", [False, True])
def test_chains_of_hundreds_of_factors(exact):
    data = np.random.default_rng(0).integers(0, 2, (40, 300))
    names = [f"V{i}" for i in range(300)]
    frame = pd.DataFrame(data, columns=names)
    links = [P(v, u) for u, v in itertools.pairwise(names)]
    nested, expected = links[0], np.eye(2)
    for name, link in zip(names[1:], links[1:], strict=False):
        nested = Summation(nested * link, name)
    for i in range(299):
        step = np.histogram2d(data[:, i], data[:, i + 1], 2)[0]
        expected = expected @ (step / step.sum(1, keepdims=True))
    for formula in (Summation(sympy.Mul(*links), names[1:-1]), nested):
        assert evaluate(formula, frame, exact=exact).map(float).to_numpy() == pytest.approx(
            expected
        )


def test_wide_frames_build_only_what_is_needed():
    frame = pd.DataFrame(np.eye(40, dtype=int), columns=[f"V{i}" for i in range(40)])
    assert float(evaluate(P({"V0": 1}, dict.fromkeys(frame.columns[2:], 0)), frame)) == 0.5
    with pytest.raises(DataError, match=r"V1 \(2 states\).*the limit is 33,554,432"):
        evaluate(Summation(P("V0", frame.columns[1:]), frame.columns[1:]), frame)


def test_the_mean_of_a_continuous_column_needs_no_axis_for_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"Z": np.arange(20_000) % 5000, "Y": rng.normal(size=20_000)})
    expected = frame.groupby("Z")["Y"].mean().to_numpy()
    assert evaluate(E("Y", "Z"), frame).to_numpy() == pytest.approx(expected)
    spelled_out = Summation(sympy.Symbol("Y") * P("Y", "Z"), "Y")
    assert evaluate(spelled_out, frame).to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("formula", [ADJUSTED, AS_RATIO, NAPKIN, P("Y", "X") * P("X", "Y")])
def test_a_mean_over_many_states_is_that_of_the_distribution(formula):
    table = Table(np.random.default_rng(0).integers(1, 30, (2, 2, 2, 70)), list("WZXY"))
    mean = evaluate(Summation(sympy.Symbol("Y") * formula, "Y"), table, exact=True)
    each = evaluate(formula, table, exact=True).to_numpy([*mean.variables, "Y"])
    assert np.array_equal(mean.to_numpy(), each @ np.arange(70))


def test_bad_formulas_are_named():
    with pytest.raises(QueryError, match="intervention"):
        evaluate(P("R", do="D"), SIMPSON)
    with pytest.raises(DataError, match="'G' as a number, but it has the state 'f'"):
        evaluate(E("G"), SIMPSON)
    with pytest.raises(DataError, match="no column 'Y'"):
        evaluate(P("Y"), pd.DataFrame({"X": [1]}))
    with pytest.raises(DataError, match="no state 'x'; its states are 'f', 'm'"):
        evaluate(P({"G": "x"}), SIMPSON)
    with pytest.raises(DataError, match="negative"):
        evaluate(P("D"), evaluate(P("D") - 1, SIMPSON))


def test_each_formula_of_a_contrast_is_averaged_on_its_own():
    # X follows Z, so no state of Z serves for both values of X.
    rows = [(w, z, z, y) for w in (0, 1) for z in (0, 1) for y in (0, 1, z)]
    frame = pd.DataFrame(rows, columns=list("WZXY"))
    x, y = sympy.symbols("X Y")
    formulas = {P({"Y": 1}, do={"X": v}): NAPKIN.subs({x: v, y: 1}) for v in (1, 0)}
    treated, control = formulas

    def value(query, data=frame):
        return evaluate(query, data, formulas=formulas, exact=True).item()

    assert value(treated - control) == Fraction(1, 3)
    assert value(treated / control) == 2
    assert value(sympy.log(treated / control)) == sympy.log(2)
    gap = Table.from_frame(frame[frame.X == 1], states={"X": [0, 1]})
    with pytest.raises(PositivityError, match="no other value of"):
        value(treated - control, gap)
    assert value(P({"X": 0}) * control, gap) == 0


@pytest.mark.parametrize("library", [pd, pl])
def test_a_bare_frequency_table_is_not_read_as_observations(library):
    frame = library.DataFrame({"X": [0, 1], "Freq": [1, 3]})
    with pytest.raises(DataError, match="weights='Freq'"):
        evaluate("P(X=1)", frame)
    assert evaluate("P(X=1)", Table.from_frame(frame, weights="Freq")).item() == 0.75
    assert evaluate("P(X=1)", Table.from_frame(frame)).item() == 0.5
    assert evaluate("E[Freq]", frame).item() == 2
    assert evaluate("P(X=1)", frame, weights="Freq").item() == 0.75
    # Dropping a column from a frequency table repeats its rows, and leaves the counts counts.
    narrowed = library.DataFrame({"X": [0, 1, 1], "n": [4, 1, 3]})
    with pytest.raises(DataError, match="weights='n'"):
        evaluate("P(X=1)", narrowed)
    assert evaluate("P(X=0)", narrowed, weights=False, exact=True).item() == Fraction(1, 3)
