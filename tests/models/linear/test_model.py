import pickle
import random
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sympy import Rational, Symbol, lambdify

from symid import Graph, SymidError
from symid.models import LinearSCM
from symid.testing import (
    admgs,
    examples,
    linear_models,
    oracles,
)
from tests.tex import compile_formulas

WITNESS = Graph("A -> {M L Y}; C -> {M L Y}; M -> {L Y}; L -> Y")
EFFICIENCY = Graph("Z1 -> A; Z2 -> A; Z2 -> Z3 <- Z4; Z4 -> Y; A -> Y")
ACTIVE, REFERENCE = Symbol("ā"), Symbol("a")


class Case:
    """A symbolic model, numbers for it, and its matrices."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        graphs = admgs(min_nodes=6, max_nodes=6, min_edges=5, max_edges=11, max_bidirected=3)
        (self.numeric,) = examples(linear_models(graphs), 1, seed=seed)
        self.graph = g = self.numeric.graph
        self.symbolic = LinearSCM(g)
        self.point = {
            symbol: float(getattr(self.numeric, table)[key])
            for table in ("coefficients", "intercepts", "variances", "covariances")
            for key, symbol in getattr(self.symbolic, table).items()
        }
        self.nodes, m = list(g.topological_order), self.numeric
        self.b = np.array(
            [[m.coefficients.get((u, v), 0) for u in self.nodes] for v in self.nodes], float
        )
        self.omega = np.array(
            [[m.noise_covariance(u, v) for u in self.nodes] for v in self.nodes], float
        )
        self.c = np.array([m.intercept(v) for v in self.nodes], float)
        self.total = np.linalg.inv(np.eye(6) - self.b)
        self.sigma = self.total @ self.omega @ self.total.T

    def check(self, ask, expected, extra=()):
        point = self.point | dict(extra)
        for model in (self.symbolic, self.numeric):
            assert lambdify(list(point), ask(model), "math")(*point.values()) == pytest.approx(
                expected
            )

    def nested(self, noise, treatment, trail, chosen, active, reference):
        """The definition: follow each path back from the outcome, with one noise for all."""
        if trail[0] == treatment:
            return active if trail in chosen else reference
        i = self.nodes.index(trail[0])
        return (
            self.c[i]
            + noise[i]
            + sum(
                self.b[i, j] * self.nested(noise, treatment, (u, *trail), chosen, active, reference)
                for j, u in enumerate(self.nodes)
                if self.b[i, j]
            )
        )


@pytest.mark.parametrize("seed", range(8))
def test_moments_agree_with_matrix_algebra(seed):
    case = Case(seed)
    y, x, z = picked = case.rng.sample(range(6), 3)
    vy, vx, vz = (case.nodes[i] for i in picked)
    sigma, mu, given = case.sigma, case.total @ case.c, [x, z]
    beta = np.linalg.solve(sigma[np.ix_(given, given)], sigma[given, y])
    case.check(lambda m: m.total_effect(vx, vy), case.total[y, x])
    case.check(lambda m: m.mean(vy), mu[y])
    case.check(lambda m: m.mean(vy, do={vx: 2}), mu[y] + case.total[y, x] * (2 - mu[x]))
    case.check(lambda m: m.covariance(vx, vy), sigma[x, y])
    case.check(lambda m: m.covariance_matrix([vx, vy])[1, 0], sigma[x, y])
    case.check(lambda m: m.regression(vy, [vx, vz])[vz], beta[1])
    case.check(lambda m: m.variance(vy, given=[vx, vz]), sigma[y, y] - beta @ sigma[given, y])
    case.check(lambda m: m.adjustment_bias(vx, vy, vz), beta[0] - case.total[y, x])
    case.check(lambda m: m.mean(vy, given={vx: 1, vz: 2}), mu[y] + beta @ ([1, 2] - mu[given]))
    frame = case.numeric.sample(40_000, seed)[case.nodes]
    scale = np.sqrt(sigma.diagonal())
    assert (abs(frame.cov().to_numpy() - sigma) < 0.04 * np.outer(scale, scale)).all()
    assert (abs(frame.mean().to_numpy() - mu) < 0.03 * scale).all()


@pytest.mark.parametrize("seed", range(20))
def test_counterfactuals_agree_with_simulation_on_shared_noise(seed):
    case = Case(seed)
    x, y = case.rng.randint(0, 2), case.rng.randint(4, 5)
    a, outcome = case.nodes[x], case.nodes[y]
    chosen = [p for p in oracles.causal_paths(case.graph, a, outcome) if case.rng.random() < 0.6]
    noise = np.random.default_rng(seed).normal(size=(6, 3))
    facts = case.total @ (case.c[:, None] + noise)

    def truth(noise, active, reference):
        return case.nested(noise, a, (outcome,), chosen, active, reference)

    first = noise[:, 0]
    extra = dict(zip(map(case.symbolic.noise, case.nodes), first, strict=True))
    extra |= {ACTIVE: 2, REFERENCE: -1}
    case.check(lambda m: m.nested_outcome(a, outcome, chosen), truth(first, 2, -1), extra)
    case.check(lambda m: m.path_effect(chosen), truth(first, 1, 0) - truth(first, 0, 0))
    case.check(
        lambda m: sum(m.path_table(a, outcome, chosen).values()),
        truth(first, 1, 0) - truth(first, 0, 0),
    )
    unit = dict(zip(case.nodes, facts[:, 0], strict=True))
    case.check(
        lambda m: m.path_counterfactual(unit, a, outcome, chosen), truth(first, 2, unit[a]), extra
    )
    case.check(lambda m: m.abduct(unit)[outcome], first[y])

    cut, own = case.b.copy(), case.c[:, None] + noise
    cut[[x, 3]], own[x], own[3] = 0, 2, [1, 2, 3]
    world = np.linalg.solve(np.eye(6) - cut, own)
    case.check(lambda m: m.counterfactual(unit, {a: 2, case.nodes[3]: 1}, outcome), world[y, 0])

    seen = sorted(case.rng.sample(range(6), 2))
    names = [case.nodes[i] for i in seen]
    gap = (facts - (case.total @ case.c)[:, None])[seen]
    likely = case.omega @ case.total[seen].T @ np.linalg.solve(case.sigma[np.ix_(seen, seen)], gap)
    part = {name: unit[name] for name in names}
    case.check(
        lambda m: m.path_counterfactual(part, a, outcome, chosen, active=2, reference=-1),
        truth(likely[:, 0], 2, -1),
    )
    for library in (pd, pl):
        frame, m = library.DataFrame(dict(zip(case.nodes, facts, strict=True))), case.numeric
        result = m.counterfactual(frame, {a: 2, case.nodes[3]: [1, 2, 3]})
        assert isinstance(result, library.DataFrame)
        assert pytest.approx(world) == result[case.nodes].to_numpy().T
        assert m.path_counterfactual(frame, a, outcome, chosen, active=2) == pytest.approx(
            truth(noise, 2, facts[x])
        )
        assert pytest.approx(noise) == m.abduct(frame)[case.nodes].to_numpy().T
        assert pytest.approx(likely) == m.abduct(frame, observed=names)[case.nodes].to_numpy().T


def test_recanting_witness():
    m, paths = LinearSCM(WITNESS), ["A -> Y", "A -> M -> L -> Y"]
    effect = m.coefficient("A", "Y") + sympy.prod(m.coefficient(*e) for e in pairwise("AMLY"))
    assert m.path_effect(paths) == effect
    contrast = m.nested_outcome("A", "Y", paths) - m.potential_outcome("Y", {"A": REFERENCE})
    assert sympy.expand(contrast - effect * (ACTIVE - REFERENCE)) == 0
    unit = m.path_counterfactual({"A": REFERENCE, "Y": "y"}, "A", "Y", paths)
    assert sympy.expand(unit - Symbol("y") - effect * (ACTIVE - REFERENCE)) == 0


def test_college_admission_and_two_mediators():
    m = LinearSCM(Graph("A -> {Q D Y}; Q -> Y; D -> Y"))
    assert str(m.path_effect(["A -> Y", "A -> D -> Y"])) == "θ^d_a*θ^y_d + θ^y_a"
    assert str(m.total_effect("A", "Y", holding="Q")) == "θ^d_a*θ^y_d + θ^y_a"
    indirect = m.path_effect(treatment="A", outcome="Y", indirect=True)
    assert str(indirect) == "θ^d_a*θ^y_d + θ^q_a*θ^y_q"


def test_variance_table():
    sets = [[], ["Z2", "Z3"], ["Z4"], ["Z1"], ["Z1", "Z2"]]
    ones, variances = dict.fromkeys(EFFICIENCY.directed, 1), dict.fromkeys(EFFICIENCY.nodes, 1)
    m = LinearSCM(EFFICIENCY, ones, variances=variances)
    expected = [Rational(2, 3), Rational(3, 4), Rational(1, 3), 1, 2]
    assert [m.asymptotic_variance("A", "Y", z) for z in sets] == expected
    free = LinearSCM(EFFICIENCY)
    point = dict.fromkeys(free.parameters, 1)
    assert [free.asymptotic_variance("A", "Y", z).subs(point) for z in sets] == expected
    changed = ones | {("Z2", "A"): 0.25, ("Z4", "Z3"): 2, ("Z4", "Y"): 2}
    m = LinearSCM(EFFICIENCY, changed, variances=variances)
    found = [float(m.asymptotic_variance("A", "Y", z)) for z in sets]
    assert found == pytest.approx([2.4242, 0.9, 0.4848, 4.7059, 5], abs=1e-4)


def test_awkward_names_keep_their_symbols_apart():
    names = ["X", "x", "50%", "a_b", "a", "b", "a}_{b", "X1", "X_1", "alpha", "α", "lambda", "E"]
    m = LinearSCM(Graph(directed=[(u, v) for i, u in enumerate(names) for v in names[i + 1 :]]))
    count = len(m.graph.directed) + 2 * len(names)
    for view in (str, sympy.latex, sympy.pycode):
        assert len(set(map(view, m.parameters))) == count
    assert lambdify(m.parameters, m.total_effect("X", "E"))(*[1] * count) == 2**11
    assert pickle.loads(pickle.dumps(m)) == m
    compile_formulas([m.latex(), m.latex(m.total_effect("X", "E"))])


def test_labels_are_never_evaluated():
    m = LinearSCM(Graph('dag { A -> B [beta=-.5]; B -> C [beta="I"]; C -> D [beta="I"]; D -> I }'))
    assert m.total_effect("A", "D") == -0.5 * Symbol("I") ** 2
    assert m.variable("I") != Symbol("I")
    assert m.subs({"I": 2}).total_effect("B", "D") == 4


def test_symbols_that_print_as_identifiers_pass_through_lambdify():
    m = LinearSCM(Graph("A -> Y"))
    symbols = [*m.parameters, m.noise("A"), m.noise("Y")]
    function = lambdify(symbols, [m.variance("Y"), m.potential_outcome("Y")])
    assert function(2, 3, 5, 7, 11, 13, 17) == [4 * 7 + 11, 2 * (3 + 13) + 5 + 17]


def test_a_frame_keeps_its_index():
    m, frame = LinearSCM(Graph("A -> Y"), {"A -> Y": 2}), pd.DataFrame({"A": [0], "Y": [5]}, [7])
    assert m.counterfactual(frame, {"A": 1}).loc[7, "Y"] == 7


@pytest.mark.parametrize("two", [2, 2.0])
def test_singular_observations(two):
    g = Graph("A -> B; A -> Y")
    m = LinearSCM(
        g, {"A -> B": two, "A -> Y": 3}, dict.fromkeys("ABY", 0), {"A": 1, "B": 0, "Y": 1}
    )
    assert float(m.mean("Y", given={"A": 1, "B": 2})) == 3
    with pytest.raises(SymidError, match=r"impossible.*'B'"):
        m.mean("Y", given={"A": 1, "B": 3})
    with pytest.raises(SymidError, match=r"row 1 is impossible.*'B'"):
        m.abduct(pd.DataFrame({"A": [1, 1], "B": [2, 3]}), observed=["A", "B"])
    for model in (m, LinearSCM(g, variances={"B": 0})):
        with pytest.raises(SymidError, match="singular: 'B'"):
            model.regression("Y", ["A", "B"])


IMPOSSIBLE = LinearSCM(Graph("A <-> Y"), {}, {"A": 0, "Y": 0}, {"A": 1, "Y": 1}, {"Y <-> A": 2})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.asymptotic_variance("A", "Y", "Z3"), "{Z3} is not a valid adjustment set"),
        (lambda m: m.coefficient("Y", "A"), "no edge Y -> A"),
        (lambda m: m.total_effect("A", "y"), "did you mean 'Y'"),
        (lambda m: m.total_effect("A", "A"), "both"),
        (lambda m: m.sample(3), "noise variance of .* must be a number"),
        (lambda m: m.subs({"nothing": 1}), "no parameter"),
        (lambda m: m.path_table("Z1", "Y", limit=0), "limit"),
        (lambda m: m.counterfactual(pd.DataFrame({"A": [1]}), {"A": 0}), "no column 'Y'.*Z1"),
        (lambda m: m.abduct(pd.DataFrame({"A": [np.nan]}), observed="A"), "missing"),
        (lambda m: m.abduct(pl.DataFrame({"A": ["x"]}), observed="A"), "is not a number"),
        (lambda m: LinearSCM(m.graph, {"A -> Y": np.nan}), "finite"),
        (lambda m: LinearSCM(m.graph, {"A <-> Y": 1}), "an edge is"),
        (lambda m: LinearSCM(m.graph, variances={"A": -1}), "negative"),
        (lambda m: IMPOSSIBLE.sample(3), "{A, Y} is not positive definite"),
        (lambda m: IMPOSSIBLE.covariance("A", "Y"), "not positive definite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(SymidError, match=message):
        call(LinearSCM(EFFICIENCY))
