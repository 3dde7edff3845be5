from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from symid import Graph, ImpossibleData, PositivityError, SymidError, Table, bounds
from tests.identification.bounds.test_bounds import ATE, BOW, COMPLIERS, IV, VITAMIN_A
from tests.identification.counterfactual_queries import random_problems
from tests.identification.response_models import Responses

ZXY = ["Z", "X", "Y"]


@pytest.mark.parametrize("counts", [[[10, 20], [30, 40]], [[50, 50], [0, 0]], [[0, 0], [1, 99]]])
def test_manskis_bounds_get_the_limits_of_clopper_and_pearson(counts):
    low, high = bounds(BOW, "P(Y=1 | do(X=1))").interval(Table(counts, ["X", "Y"]))
    assert low == pytest.approx(binomtest(counts[1][1], 100).proportion_ci().low, abs=0.006)
    assert high == pytest.approx(binomtest(100 - counts[1][0], 100).proportion_ci().high, abs=0.006)


def test_the_vitamin_a_trial():
    found = bounds(IV, ATE)
    assert found.interval(VITAMIN_A) == pytest.approx((-0.2025, 0.007), abs=0.001)
    assert found.interval(VITAMIN_A) == found.interval(VITAMIN_A.to_frame("n"), weights="n")
    assert found.interval(VITAMIN_A, 0.999)[0] < found.interval(VITAMIN_A, 0.8)[0]


def test_tied_terms_in_many_strata_are_covered():
    """The plain bootstrap almost never covers here, since each stratum adds to the bias."""
    found, rng = bounds(Graph("C -> {Z X Y}; Z -> X -> Y; X <-> Y"), ATE), np.random.default_rng(0)
    for _ in range(5):
        counts = rng.multinomial(40_000, [1 / 80] * 80).reshape(10, 2, 2, 2)
        low, high = found.interval(Table(counts, ["C", *ZXY]))
        assert -0.55 < low <= -0.5 and 0.5 <= high < 0.55


def test_an_inequality_may_be_broken_by_chance_but_no_more():
    found, counts = bounds(IV, ATE), np.array([[[52, 0], [24, 24]], [[0, 53], [23, 24]]])
    with pytest.raises(ImpossibleData):
        found.evaluate(Table(counts, ZXY))
    low, high = found.interval(Table(counts, ZXY))
    lower, upper = found.evaluate(Table([[[2, 0], [1, 1]], [[0, 2], [1, 1]]], ZXY))
    assert low < lower <= upper < high
    with pytest.raises(ImpossibleData, match="beyond sampling error"):
        found.interval(Table(100 * counts, ZXY))


def test_bounds_with_too_many_terms_to_write_out():
    counts = np.random.default_rng(0).multinomial(100_000, [1 / 27] * 27).reshape(3, 3, 3)
    low, high = bounds(IV, ATE).interval(Table(counts, ZXY))
    assert -1.4 < low < -4 / 3 < 4 / 3 < high < 1.4


def test_a_term_well_below_zero_never_lifts_the_limit_above_it():
    found = bounds(Graph("X -> Y"), "P(Y[X=1]=1, Y[X=0]=0)")
    for gap in range(16, 30):
        assert found.interval(Table([[50, 50], [50 + gap, 50 - gap]], ["X", "Y"]))[0] == 0


def test_a_weak_instrument_says_nothing_of_compliers():
    found = bounds(IV, COMPLIERS, assume="X[Z=1] >= X[Z=0]")
    assert found.interval(Table([[[25, 25], [25, 25]], [[24, 25], [25, 26]]], ZXY)) == (-1, 1)


def test_a_stratum_with_one_arm_and_a_state_that_never_occurs():
    frame = pd.DataFrame({"C": [0] * 40 + [1], "Z": [0, 1] * 20 + [0], "X": [0, 1] * 20 + [0]})
    found = bounds(Graph("C -> {Z X Y}; Z -> X -> Y; X <-> Y"), ATE)
    low, high = found.interval(frame.assign(Y=0))
    assert -0.5 < low < 0 < high < 0.5


def test_gaps_count_as_observations():
    frame = pd.DataFrame({"Y": [1, 1, 0, None, None] * 20})
    right = binomtest(40, 100).proportion_ci().low, binomtest(80, 100).proportion_ci().high
    found = bounds(Graph("Y -> R"), "E[Y]", missing={"Y": "R"})
    assert found.interval(frame) == pytest.approx(right, abs=0.006)


def test_each_source_has_its_own_size():
    found = bounds(BOW, "P(Y[X=0]=0 | X=1, Y=1)", data=["P(X, Y)", "P(Y | do(X))"])
    arrays = np.array([[3, 2], [2, 3]]), np.array([[6, 4], [3, 7]])

    def low(*sizes):
        tables = [Table(n * own, ["X", "Y"]) for n, own in zip(sizes, arrays, strict=True)]
        return found.interval(tables)[0]

    assert 0.32 < low(10**5, 10**5) < 1 / 3
    assert max(low(10**5, 100), low(100, 10**5)) < 0.28


def test_free_variables_give_tables():
    table = Table([[100, 200], [300, 400]], ["X", "Y"])
    for graph, ends in [(BOW, (0.177, 0.918)), (Graph("X -> Y"), (0.61, 0.72))]:
        found = bounds(graph, "P(Y | do(X))").interval(table)
        assert [own[{"X": 0, "Y": 1}] for own in found] == pytest.approx(ends, abs=0.005)


@pytest.mark.parametrize(
    "query",
    [
        "P(Y=1 | do(X=f))",
        "sum_X P(Y=1 | X) P(X)",
        "(P(Y=1 | X=f) - P(Y=1 | X=m)) * (P(Y=0 | X=f) - P(Y=0 | X=m))",
    ],
)
def test_an_identifiable_query_lies_within_its_interval(query):
    table = Table([[100, 200], [400, 300]], ["X", "Y"], {"X": ["f", "m"]})
    found = bounds(Graph("X -> Y"), query)
    (low, high), value = found.interval(table), found.evaluate(table)[0]
    assert value - 0.1 < low < value < high < value + 0.1


def test_with_many_rows_the_interval_closes_on_the_bounds():
    count = 0
    for seed, (graph, query) in enumerate(islice(random_problems(5, sizes=(3, 4)), 40)):
        query = query.xreplace(dict.fromkeys(query.free_symbols, 1))
        model = Responses(graph, dict.fromkeys(graph.nodes, 2), seed)
        if np.isnan(model.value(query, {})):
            continue
        found, table = bounds(graph, query), Table(np.rint(model.joint() * 1e12), graph.observed)
        if all(case.is_brief for case in found.cases.values()):
            assert found.interval(table) == pytest.approx(found.evaluate(table), abs=1e-3)
            count += 1
    assert count > 20


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (VITAMIN_A.normalized(), {}, "whole counts"),
        (VITAMIN_A.normalized(exact=True), {}, "whole counts"),
        (VITAMIN_A, {"level": 95}, "level"),
        (VITAMIN_A, {"seed": "one"}, "seed"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(SymidError, match=message):
        bounds(IV, ATE).interval(table, **options)


@pytest.mark.parametrize("exact", [False, True])
def test_a_ratio_whose_divisor_may_be_zero_has_an_infinite_bound(exact):
    ratio, table = "E[Y | do(X=1)] / E[Y | do(X=0)]", Table([[5, 0], [2, 3]], ["X", "Y"])
    assert bounds(BOW, ratio).evaluate(table, exact=exact) == (pytest.approx(0.6), np.inf)
    assert bounds(BOW, f"1 - {ratio}").evaluate(table, exact=exact) == (-np.inf, pytest.approx(0.4))
    assert bounds(BOW, f"log({ratio})").evaluate(table, exact=exact)[1] == np.inf
    with pytest.raises(SymidError, match="infinite"):
        bounds(BOW, "1 / E[Y | do(X=0)]").model(table, "upper")
    with pytest.raises(PositivityError):  # The divisor is zero in every model.
        bounds(BOW, ratio).evaluate(Table([[5, 0], [0, 0]], ["X", "Y"]), exact=exact)
