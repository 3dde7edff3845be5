"""Queries across worlds on linear models, against a simulation of the equations."""

import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import sympy
from scipy import stats

from symid import E, Graph, LinearSCM, P, Potential, identify
from symid.errors import PositivityError, QueryError, SymidError
from symid.testing import admgs, counterfactual_queries, examples

GRAPHS = admgs(max_nodes=6, max_hidden=1)
MEDIATION = LinearSCM(Graph("X -> M -> Y; X -> Y; X <-> Y"))


class Population:
    """Simulated units, whose noise has exactly the model's means and covariances."""

    def __init__(self, model, size=50):
        self.model, nodes = model, model.graph.nodes
        draws = np.random.default_rng(0).standard_normal((size, len(nodes)))
        white = np.linalg.qr(draws - draws.mean(axis=0))[0] * math.sqrt(size)
        sigma = np.array([[model.noise_covariance(u, v) for u in nodes] for v in nodes], float)
        self.noise = dict(zip(nodes, np.linalg.cholesky(sigma) @ white.T, strict=True))
        self.ones = np.ones(size)

    def __call__(self, variable):
        model = self.model
        world = {
            node: self(value) if isinstance(value, Potential) else value * self.ones
            for node, value in variable.do.items()
        }
        for node in model.graph.topological_order:
            if node not in world:
                causes = model.graph.parents(node)
                terms = (float(model.coefficient(u, node)) * world[u] for u in causes)
                world[node] = float(model.intercept(node)) + self.noise[node] + sum(terms)
        return world[variable.variable]

    def law(self, variables, given):
        """Means and covariances by least squares, which are the Gaussian conditional ones."""
        design = np.column_stack([self.ones, *(self(variable) for variable, _ in given)])
        values = np.column_stack([self(variable) for variable in variables])
        fit = np.linalg.lstsq(design, values, rcond=1e-10)[0]
        left = values - design @ fit
        return np.array([1, *(value for _, value in given)]) @ fit, left.T @ left / len(left)


def check(query, seed):
    """Compares a mean, a covariance, a tail and a density; returns which kind the last was."""
    model, unit = LinearSCM.random(query.graph, seed), random.Random(seed).randrange(50)
    units = Population(model)
    outcomes, given = ([(v, float(units(v)[unit])) for v in dict(events)] for events in query[1:])
    (first, _), (last, _) = outcomes[0], outcomes[-1]
    means, sigma = units.law([variable for variable, _ in outcomes], given)
    assert float(model.evaluate(E(first, given))) == pytest.approx(means[0], abs=1e-9)
    found = model.covariance(first, last, given=list(dict(given)))
    assert float(found) == pytest.approx(sigma[0, -1], abs=1e-9)
    tail = stats.norm.sf(0.3, means[0], math.sqrt(sigma[0, 0]) + 1e-300)
    found = model.probability(first, above=0.3, given=dict(given))
    assert float(found) == pytest.approx(tail, abs=1e-9)

    free = sigma.diagonal() > 1e-18
    if not free.any():
        assert model.evaluate(P(outcomes, given)) == 1
        assert model.evaluate(P({first: outcomes[0][1] + 1}, given)) == 0
        return "certain"
    sigma, point = sigma[free][:, free], np.array([value for _, value in outcomes])
    if np.linalg.matrix_rank(sigma, 1e-12 * sigma.max()) < len(sigma):
        with pytest.raises(QueryError, match="no density"):
            model.evaluate(P(outcomes, given))
        return "singular"
    density = stats.multivariate_normal.pdf(point[free], means[free], sigma)
    assert float(model.evaluate(P(outcomes, given))) == pytest.approx(density, rel=1e-8)
    return "density"


def test_numeric_models_match_a_simulation():
    queries = examples(counterfactual_queries(GRAPHS, max_events=6), 120)
    kinds = Counter(check(query, seed) for seed, query in enumerate(queries))
    assert min(kinds[kind] for kind in ("certain", "singular", "density")) >= 5


def check_symbolic(query, seed):
    symbolic, model = LinearSCM(query.graph), LinearSCM.random(query.graph, seed)
    tables = ["coefficients", "intercepts", "variances", "covariances"]
    point = {s: getattr(model, t)[key] for t in tables for key, s in getattr(symbolic, t).items()}
    units, variable = Population(model), query.outcomes[0][0]
    given = [(own, units(own)[0]) for own, _ in query.given]
    named = [(own, sympy.Symbol(f"v{i}")) for i, (own, _) in enumerate(given)]
    point |= {symbol: value for (_, symbol), (_, value) in zip(named, given, strict=True)}
    (mean,), ((variance,),) = units.law([variable], given)
    found = symbolic.evaluate(E(variable, named)).subs(point)
    assert float(found) == pytest.approx(mean, abs=1e-9)
    if variance > 1e-12:
        found = symbolic.evaluate(P({variable: 1}, named)).subs(point)
        assert float(found) == pytest.approx(stats.norm.pdf(1, mean, math.sqrt(variance)), abs=1e-9)


def test_symbolic_models_match_a_simulation():
    for seed, query in enumerate(examples(counterfactual_queries(admgs(max_nodes=4)), 20)):
        check_symbolic(query, seed)


def test_known_closed_forms():
    model, (x, y) = MEDIATION, sympy.symbols("x y")
    total, direct = model.total_effect("X", "Y"), model.coefficient("X", "Y")
    for query, truth in {
        "E[Y[X=1, M[X=0]]] - E[Y[X=0]]": direct,
        "E[Y[X=1] | X=0] - E[Y | X=0]": total,
        "E[Y[X=1] | X=x, Y=y]": y + total * (1 - x),
        "E[Y[X=x] | Y[X=0]=y]": y + total * x,
        "E[Y | do(X=x), M=1] - E[Y | do(X=0), M=1]": direct * x,
        "E[Y | X=1] - E[Y | X=0]": model.regression("Y", "X")["X"],
        "P(Y[X=1]=y | X=1, Y=y)": 1,
        "P(Y[X=1]=1 | X=1, Y=0)": 0,
        "E[X | X=x]": x,
    }.items():
        assert sympy.cancel(model.evaluate(query) - truth) == 0, query
    assert model.evaluate("P(Y[X=1]=y | X=0, Y=0)") == sympy.KroneckerDelta(y, total)
    adjusted = identify(Graph("X -> M -> Y"), "E[Y[X=1] | X=0]")
    chain = LinearSCM(adjusted.graph)
    assert sympy.cancel(chain.evaluate(adjusted.query - adjusted.formula)) == 0


def test_a_density_integrates_to_its_probability():
    model, treated = LinearSCM.random(MEDIATION.graph), Potential("Y", {"X": 1})
    density = sympy.lambdify("y", model.evaluate("P(Y[X=1]=y | X=0)"))
    for low, high in [(-1, 2), (-16, -15), (15, 16)]:
        grid = np.linspace(low, high, 20_001)
        found = model.probability(treated, above=low, below=high, given={"X": 0})
        assert float(found) == pytest.approx(
            density((grid[1:] + grid[:-1]) / 2).mean() * (high - low), rel=1e-6, abs=0
        )
    assert model.probability(treated, below=5, given={"X": 1, "Y": 5}) == 0
    assert model.probability(treated, below=6, given={"X": 1, "Y": 5}) == 1


def test_very_many_paths():
    rows = [["X"], *([f"U{i}", f"V{i}"] for i in range(60)), ["Y"]]
    edges = [(u, v) for a, b in pairwise(rows) for u in a for v in b]
    gain = LinearSCM(Graph(directed=edges)).evaluate("E[Y[X=1] | X=0] - E[Y | X=0]")
    assert len(gain.free_symbols) == len(edges)
    assert gain.subs(dict.fromkeys(gain.free_symbols, 1)) == 2**60


def test_a_parameter_may_have_the_name_of_a_node():
    model = LinearSCM(Graph("X -> Y"), {"X -> Y": "X"}, {"Y": 0})
    assert model.evaluate("E[Y | do(X)]") == sympy.Symbol("X") * model.variable("X")


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("E[M | X=1, Y=0, Y[X=1]=2]", PositivityError, "impossible"),
        ("E[Y | X=1, Y=0, Y[X=1]=2]", PositivityError, "impossible"),
        ("E[Y | X=0, X=1]", PositivityError, "two values"),
        ("1 / (E[X | do(M=1)] - E[X])", PositivityError, "no finite value"),
        ("P(Y[X=0], Y[X=1])", QueryError, "no density"),
        ("E[Y[X=high]]", QueryError, "number or a symbol"),
        ("E[Y | do(X=g(M))]", QueryError, "policies"),
        ("sum_M E[Y | M] P(M)", QueryError, "continuous"),
        (E(Potential("Y", {"Q": 1}), {"X": 0}), SymidError, "'Q'"),
    ],
)
def test_refusals(query, error, message):
    with pytest.raises(error, match=message):
        MEDIATION.evaluate(query)
