import random
from collections import defaultdict
from fractions import Fraction
from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
import sympy

from symid import Graph, ImpossibleData, InvalidDerivation, P, SymidError, Table, bounds, parse
from symid.identification.bounds.linear import Linear
from symid.identification.bounds.setting import read_assumptions
from symid.identification.interventional.writing import terms_of
from tests.identification.bounds.programmes import Confounded
from tests.identification.counterfactual_queries import random_problems
from tests.identification.response_models import Responses
from tests.identification.sources import problems

BOW, IV = Graph("X -> Y; X <-> Y"), Graph("Z -> X -> Y; X <-> Y")
ATE = "E[Y | do(X=1)] - E[Y | do(X=0)]"
PNS = "P(Y[X=1]=1, Y[X=0]=0)"
COMPLIERS = " - ".join(f"E[Y[X={x}] | X[Z=1]=1, X[Z=0]=0]" for x in (1, 0))
VITAMIN_A = Table([[[74, 11514], [0, 0]], [[34, 2385], [12, 9663]]], ["Z", "X", "Y"])
PARENTS = {"X": ["Z"], "Y": ["X"]}


def effect(unit):
    return unit("Y", X=1) - unit("Y", X=0)


def test_manski():
    found = bounds(BOW, "P(Y=1 | do(X=1))")
    assert found.sharp
    table = Table([[1, 2], [3, 4]], ["X", "Y"])
    assert found.evaluate(table, exact=True) == (Fraction(4, 10), Fraction(7, 10))


def test_necessity_and_sufficiency():
    p, q = parse("P(Y=1 | X=1)"), parse("P(Y=1 | X=0)")
    found = bounds(Graph("X -> Y"), PNS)
    assert (found.lower, found.upper) == (sympy.Max(0, p - q), sympy.Min(p, parse("P(Y=0 | X=0)")))
    monotone = bounds(Graph("X -> Y"), PNS, assume=["Y[X=1] >= Y[X=0]"])
    assert monotone.is_point
    assert monotone.lower == monotone.upper == p - q
    with pytest.raises(ImpossibleData, match="assumptions"):
        monotone.evaluate(Table([[1, 3], [3, 1]], ["X", "Y"]))


def test_the_vitamin_a_trial():
    found = bounds(IV, ATE)
    found.check()
    assert (len(found.lower.args), len(found.upper.args), found.sharp) == (8, 8, True)
    assert found.evaluate(VITAMIN_A) == pytest.approx((-0.19462, 0.00539), abs=5e-6)


def test_the_effect_among_compliers_is_the_wald_ratio():
    found = bounds(IV, COMPLIERS, assume="X[Z=1] >= X[Z=0]")
    found.check()
    wald = "(P(Y=1 | Z=1) - P(Y=1 | Z=0)) / (P(X=1 | Z=1) - P(X=1 | Z=0))"
    assert found.lower == found.upper == parse(wald)
    assert "assumptions identify" in str(found)


def test_an_identifiable_query_gives_its_formula_twice():
    found = bounds(Graph("Z -> X -> Y"), ATE)
    assert found.lower == found.upper == parse("E[Y | X=1] - E[Y | X=0]")
    assert len(set(found.evaluate(Table(np.arange(1, 9).reshape(2, 2, 2), ["Z", "X", "Y"])))) == 1


def test_the_instrumental_inequality():
    found = bounds(IV, ATE)
    pearls = {
        P({"X": x, "Y": 0}, {"Z": z}) + P({"X": x, "Y": 1}, {"Z": 1 - z})
        for x, z in product((0, 1), repeat=2)
    }
    assert {(own.lhs, own.rhs) for own in found.inequalities} == {(own, 1) for own in pearls}
    with pytest.raises(ImpossibleData, match=r"<= 1, but the data exceed that by 0\.8"):
        found.evaluate(Table([[[9, 1], [0, 0]], [[1, 9], [0, 0]]], ["Z", "X", "Y"]))


def test_a_cell_that_the_assumptions_exclude_must_be_empty():
    found = bounds(IV, ATE, assume="X[Z=0] == 0")
    found.check()
    assert found.evaluate(VITAMIN_A) == pytest.approx((-0.19462, 0.00539), abs=5e-6)
    with pytest.raises(ImpossibleData, match=r"P\(X=1, Y=1 \| Z=0\) <= 0"):
        found.evaluate(Table([[[4, 4], [0, 1]], [[1, 1], [4, 4]]], ["Z", "X", "Y"]))


def instrument_table(model):
    seen = [model.cells(Z=z) for z in range(model.sizes["Z"])]
    return seen, np.array([own @ model.shares for own in seen]) / len(seen)


@pytest.mark.parametrize("sizes", [(2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3), (3, 3, 3)])
def test_sharp_bounds_are_those_of_a_linear_programme(sizes):
    """The states come from the table, and the last programme is too large to write out."""
    found = bounds(IV, ATE)
    for seed in range(3):
        model = Confounded(dict(zip("ZXY", sizes, strict=True)), PARENTS, seed)
        seen, array = instrument_table(model)
        assert found.evaluate(Table(array, ["Z", "X", "Y"])) == pytest.approx(
            model.bounds(effect, seen), abs=1e-7
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_effect_on_the_treated_under_monotonicity(seed):
    def allows(unit):
        return effect(unit) >= 0

    model = Confounded(dict.fromkeys("ZXY", 2), PARENTS, seed, allows)
    seen, array = instrument_table(model)
    found = bounds(IV, "E[Y[X=1] | X=1] - E[Y[X=0] | X=1]", assume="Y[X=0] ≤ Y[X=1]")
    right = model.bounds(lambda u: effect(u) * (u("X", Z=0) + u("X", Z=1)) / 2, seen)
    assert found.sharp
    assert found.evaluate(Table(array, ["Z", "X", "Y"])) == pytest.approx(right / array[:, 1].sum())


def test_sharp_within_strata():
    models = [Confounded(dict.fromkeys("ZXY", 2), PARENTS, seed) for seed in range(3)]
    tables, weights = list(map(instrument_table, models)), np.array([0.2, 0.3, 0.5])
    found = bounds(Graph("C -> {Z X Y}; Z -> X -> Y; X <-> Y"), ATE)
    array = np.array([weight * own for weight, (_, own) in zip(weights, tables, strict=True)])
    right = weights @ [m.bounds(effect, seen) for m, (seen, _) in zip(models, tables, strict=True)]
    assert found.sharp
    assert found.evaluate(Table(array, ["C", "Z", "X", "Y"])) == pytest.approx(right)


@pytest.mark.parametrize("seed", range(3))
def test_necessity_from_observations_with_an_experiment(seed):
    model = Confounded({"X": 2, "Y": 2}, {"X": [], "Y": ["X"]}, seed)
    seen = [model.cells(), np.array([model.cells(X=x) for x in (0, 1)])]
    tables = [Table(own @ model.shares, ["X", "Y"]) for own in seen]
    found = bounds(BOW, "P(Y[X=0]=0 | X=1, Y=1)", data=["P(X, Y)", "P(Y | do(X))"])
    right = model.bounds(lambda u: u("X") * u("Y") * (1 - u("Y", X=0)), seen)
    found.check()
    assert found.sharp
    assert found.evaluate(tables) == pytest.approx(right / (seen[0] @ model.shares)[1, 1])


def test_a_mediator_that_shares_the_hidden_cause():
    graph = Graph("U -> {X M Y}; X -> M -> Y; X -> Y; U [latent]")
    model = Confounded(dict.fromkeys("XMY", 2), {"X": [], "M": ["X"], "Y": ["X", "M"]}, 1)
    found = bounds(graph, "E[Y[X=1, M[X=0]]] - E[Y[X=0]]")
    right = model.bounds(lambda u: u("Y", X=1, M=u("M", X=0)) - u("Y", X=0), [model.cells()])
    assert found.sharp
    assert found.evaluate(Table(model.cells() @ model.shares, ["X", "M", "Y"])) == pytest.approx(
        right
    )


def holds_the_truth(graph, query, seed):
    """Whether there was anything to bound, once the truth is seen to lie within the bounds."""
    model = Responses(graph, dict.fromkeys(graph.nodes, 2), seed)
    query = query.xreplace(dict.fromkeys(query.free_symbols, 1))
    if np.isnan(truth := model.value(query, {})) or (found := bounds(graph, query)).identified:
        return False
    low, high = found.evaluate(Table(model.joint(), graph.observed))
    assert low - 1e-7 <= truth <= high + 1e-7
    if all(case.is_symbolic for case in found.cases.values()):
        found.check()
        assert model.value(found.lower, defaultdict(int)) == pytest.approx(low, abs=1e-6)
    return True


def test_the_truth_lies_within_the_bounds():
    queries = enumerate(islice(random_problems(5, sizes=(3, 4)), 60))
    assert sum(holds_the_truth(graph, query, seed) for seed, (graph, query) in queries) > 5


def holds_with_sources(graph, query, arguments, seed):
    model = problems.Observer(graph, seed, **arguments)
    query = query.xreplace(dict.fromkeys(query.free_symbols, 1))
    found = bounds(graph, query, **arguments)
    if found.identified or not found.cases[()].is_brief:
        return False
    found.check()
    low, truth, high = (
        model.value(own, defaultdict(int)) for own in (found.lower, query, found.upper)
    )
    assert low - 1e-9 <= truth <= high + 1e-9
    return True


@pytest.mark.parametrize("kind", problems.KINDS)
def test_the_truth_lies_within_the_bounds_from_any_sources(kind):
    drawn = enumerate(islice(problems.random_problems(1, kind, (3,)), 200))
    assert len(list(islice((1 for seed, own in drawn if holds_with_sources(*own, seed)), 2))) == 2


def test_bounds_are_never_wider_than_manskis():
    rng, count = random.Random(0), 0
    for seed, (graph, _) in enumerate(islice(random_problems(9, sizes=(4, 5)), 150)):
        x, y = rng.sample(graph.observed, 2)
        if (found := bounds(graph, P({y: 1}, (), {x: 1}))).identified:
            continue
        joint = Table(Responses(graph, dict.fromkeys(graph.nodes, 2), seed).joint(), graph.observed)
        treated, (low, high) = joint.marginal([x, y]).to_numpy([x, y])[1], found.evaluate(joint)
        assert treated[1] - 1e-7 <= low <= high <= 1 - treated[0] + 1e-7
        count += 1
    assert count > 5


def test_missing_outcomes_are_bounded_by_their_extremes():
    frame = pd.DataFrame({"Y": [1, 1, 0, None, None]})
    found = bounds(Graph("Y -> R"), "E[Y]", missing={"Y": "R"})
    assert found.evaluate(frame) == pytest.approx((0.4, 0.8))


def test_a_cause_of_being_recorded_is_an_instrument():
    found = bounds(Graph("C -> R; Y -> R; Y <-> R"), "E[Y]", missing={"Y": "R"})
    frame = pd.DataFrame({"C": [0, 0, 0, 0, 1, 1, 1, 1], "Y": [1, None, None, None, 1, 1, 0, None]})
    found.check()
    assert found.sharp
    assert found.evaluate(frame) == pytest.approx((0.5, 0.75))


def test_experiments_on_a_confounded_covariate_may_say_more():
    graph = Graph("U -> {C X Y}; C -> X -> Y; U [latent]")
    assert bounds(graph, PNS).sharp
    assert not bounds(graph, PNS, data="experiments").sharp


def test_bounds_without_terms_take_their_states_from_the_data():
    found = bounds(Graph("Y -> S; S [selected]"), "E[Y]")
    assert found.evaluate(pd.DataFrame({"Y": [2, 3, 7]})) == (2, 7)


@pytest.mark.parametrize("as_table", [False, True])
def test_the_data_may_lack_some_states(as_table):
    frame = pd.DataFrame({"X": [0, 1, 1, 1], "Y": [1, 1, 2, 2]})
    data = Table([[1, 0], [1, 2]], ["X", "Y"], {"Y": [1, 2]}) if as_table else frame
    found = bounds(BOW, "E[Y | do(X=1)]", states={"Y": 5})
    assert found.evaluate(data, exact=True) == (Fraction(5, 4), Fraction(9, 4))
    assert bounds(BOW, ATE).evaluate(frame.assign(Y=1)) == pytest.approx((-0.25, 0.75))


def test_numerals_are_the_states_that_they_spell():
    frame = pd.DataFrame({"X": [0, 1, 1, 1], "Y": [0, 0, 1, 1]})
    assert bounds(BOW, ATE).evaluate(frame.astype(str)) == bounds(BOW, ATE).evaluate(frame)


def test_an_assumption_about_unconfounded_causes():
    found = bounds(Graph("Z -> X -> Y"), PNS, assume="X <= Z")
    found.check()
    table = Table([[[6, 2], [0, 0]], [[3, 1], [1, 3]]], ["Z", "X", "Y"])
    assert found.evaluate(table) == pytest.approx((0.5, 0.75))


def test_the_core_does_not_accept_a_claim_because_no_unit_is_left():
    (certificate,) = bounds(BOW, ATE).certificates
    impossible = read_assumptions(BOW, ["Y[X=1] > Y[X=0]", "Y[X=1] < Y[X=0]"])
    with pytest.raises(InvalidDerivation, match="no unit"):
        certificate._replace(assumptions=impossible).check()


def test_free_variables_give_tables():
    low, high = bounds(BOW, "P(Y | do(X))").evaluate(Table([[1, 2], [3, 4]], ["X", "Y"]))
    assert (low[{"X": 0, "Y": 1}], high[{"X": 0, "Y": 1}]) == pytest.approx((0.2, 0.9))


def test_a_ratio():
    found = bounds(BOW, "E[Y | do(X=1)] / E[Y | do(X=0)]")
    assert found.evaluate(Table([[1, 2], [3, 4]], ["X", "Y"])) == pytest.approx((4 / 9, 7 / 2))


def test_an_instrument_without_a_column_is_left_out():
    frame = pd.DataFrame({"X": [0, 1, 1, 1], "Y": [0, 0, 1, 1]})
    assert bounds(IV, ATE).evaluate(frame) == bounds(BOW, ATE).evaluate(frame)


def test_large_bounds_are_not_written_out():
    found = bounds(IV, ATE, states=dict.fromkeys("XYZ", 3))
    with pytest.raises(SymidError, match=r"size 7,700.*evaluate"):
        found.lower  # noqa: B018


@pytest.mark.parametrize(
    "graph",
    ["Z -> X -> Y; X <-> Y; Z -> Y", "Z -> X -> Y; X <-> Y; Z <-> Y", "X -> {Z Y}; X <-> Y"],
)
def test_certificates_fail_where_the_instrument_does(graph):
    with pytest.raises(InvalidDerivation):
        bounds(IV, ATE).check(Graph(graph))


def test_no_term_can_be_tightened_or_lose_its_assumption():
    (certificate,) = bounds(IV, ATE).certificates
    for claim in certificate.claims:
        tighter = Linear(claim.constant - Fraction(1, 10**12), claim.multiples)
        with pytest.raises(InvalidDerivation):
            certificate._replace(claims=(tighter,)).check()
    (certificate,) = bounds(IV, COMPLIERS, assume="X[Z=1] >= X[Z=0]").certificates
    with pytest.raises(InvalidDerivation):
        certificate._replace(assumptions=()).check()


def test_each_printed_term_has_its_certificate():
    found = bounds(IV, ATE)
    claims = {
        sympy.Add(*(w * t for w, t in own.multiples if t.interventions == {})) + own.constant
        for own in found.certificates[0].claims
    }
    assert {-term for term in found.lower.args} | set(found.upper.args) <= claims
    assert all(not term.interventions for term in terms_of(found.lower))


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (ATE, {"assume": "Y[X=1] >= Y[X=0] >= 0"}, "one relation"),
        (ATE, {"assume": "Y[X=1] >= W"}, "'W'"),
        (ATE, {"assume": "Y[X=x] >= 0"}, "states"),
        (ATE, {"assume": [3]}, "text"),
        (ATE, {"assume": ["Y[X=1] > Y[X=0]", "Y[X=1] < Y[X=0]"]}, "no unit"),
        (ATE, {"states": {"Y": ["low", "high"]}}, "numbers"),
        ("P(Y=1 | do(X=5))", {}, "all the states of 'X'"),
        ("c * P(Y=1 | do(X=1))", {}, "number in place of c"),
        ("E[Y | do(X=g(Z))]", {}, "policy"),
    ],
)
def test_bad_input(query, options, message):
    with pytest.raises(SymidError, match=message):
        bounds(IV, query, **options)
