"""Each quick route gives exactly what the general one gives."""

import random
from types import SimpleNamespace

import pytest
import sympy

from symid import E, Graph, P, QueryError, Summation, identify, parse
from symid.formula import equation_latex, to_latex
from symid.formula.nodes.base import quotient
from symid.testing import admgs, examples
from tests.formula.brute_force import formulas


def test_quotient_is_mul():
    rng, pool = random.Random(0), formulas(15, depth=0) + formulas(10, depth=1)
    for _ in range(300):
        above, below = (rng.choices(pool, k=rng.randrange(4)) for _ in range(2))
        quick, general = quotient(above, below), sympy.Mul(*above, *[1 / f for f in below])
        assert (quick, quick.args, hash(quick)) == (general, general.args, hash(general))


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_misnumbered_sum_is_renumbered(level):
    pairs = (("X", Summation.symbol("X", level)),)
    body = P(pairs) * Summation(P("Y", "X"), "X")
    assert Summation.from_numbered(body, pairs) == Summation(body, pairs)


@pytest.mark.parametrize(
    "text", ["P(Y | do(X))", "P(Y2,Y10|do(b, A),Z, 1)", "P(do | do(P), sum)", "P(血 | do(λ))"]
)
def test_plain_queries(text):
    assert parse(text) == parse(f"({text})")


def rebuilt(expr):
    if isinstance(expr, Summation):
        return Summation(rebuilt(expr.body), expr.bound)
    return expr.func(*map(rebuilt, expr.args)) if expr.args else expr


def test_identified_formulas_are_canonical():
    edges = {"min_edges": 15, "max_edges": 15, "min_bidirected": 4, "max_bidirected": 4}
    rng, sums = random.Random(0), 0
    for drawn in examples(admgs(min_nodes=9, shape="uniform", **edges), 150):
        # V9 and V10 sort one way as text and the other as numbers.
        name = {node: f"V{number}" for number, node in enumerate(drawn.nodes, 5)}
        directed, bidirected = (
            [(name[u], name[v]) for u, v in pairs] for pairs in (drawn.directed, drawn.bidirected)
        )
        graph = Graph(nodes=name.values(), directed=directed, bidirected=bidirected)
        order = graph.topological_order
        result = identify(graph, rng.choice([P, E])(order[-1], order[5], order[2]))
        if result.identifiable:
            sums += result.formula.has(Summation)
            assert rebuilt(result.formula) == result.formula
    assert sums > 30


def test_plain_queries_are_checked():
    graph = SimpleNamespace(nodes=("X", "Y"))
    assert parse("P(y | do(x))", graph) == P("Y", do="X")
    for text in ("P(Y | do(Y))", "P(Y | do(X, X))", "P(Y | do(Z))"):
        with pytest.raises(QueryError, match="line 1"):
            parse(text, graph)


@pytest.mark.parametrize("lower_case", [False, True])
def test_an_equation_is_its_two_sides(lower_case):
    left = P("Y", do="X")
    for right in formulas(30):
        sides = to_latex(left, lower_case, beside=right), to_latex(right, lower_case, beside=left)
        assert equation_latex(left, right, lower_case) == " = ".join(sides)
