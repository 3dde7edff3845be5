"""Formulas and proofs grow with the graph, and not with the formula written out."""

from itertools import combinations

import numpy as np
import pytest

from symid import DiscreteSCM, Graph, PositivityError, QueryError, Table, identify
from symid.formula.nodes import Part
from symid.formula.nodes.parts import definitions_in, written_out


def nested_napkin(levels):
    chain = [f"{letter}{i}" for i in range(levels, 0, -1) for letter in "WZ"] + ["X", "Y"]
    links = [f"W{i} <-> {{W{i - 1} Z{i - 1}}}" for i in range(2, levels + 1)]
    return Graph("; ".join([" -> ".join(chain), "W1 <-> {X Y}", *links]))


def g_formula(steps):
    order = [f"{letter}{t}" for t in range(steps) for letter in "LA"] + ["Y"]
    graph = Graph(nodes=order, directed=combinations(order, 2))
    return identify(graph, f"P(Y | do({', '.join(order[1::2])}))")


def test_nested_napkins_grow_with_the_square():
    small, large = (identify(nested_napkin(k), "P(Y | do(X))") for k in (9, 19))
    large.check()
    for size in (
        str,
        lambda r: r.latex(),
        lambda r: r.latex(width=68),
        lambda r: str(r.derivation),
    ):
        assert len(size(large)) < 5.5 * len(size(small))
    assert len(definitions_in(large.formula)) == 20
    with pytest.raises(QueryError, match=r"would mention a variable [\d,]+ times"):
        large.formula.doit()


@pytest.mark.parametrize(
    "query", ["P(Y | do(X))", "E[Y | do(X=1)] - E[Y | do(X=0)]", "P(Y=1 | do(X=0, Z2=1))"]
)
def test_named_parts_have_the_right_value(query):
    result = identify(graph := nested_napkin(4), query.replace("Z2", "Z1"))
    assert result.formula.has(Part)
    result.check()
    model = DiscreteSCM.random(graph, seed=0)
    truth = model.evaluate(result.query)
    found = result.evaluate(model.joint())
    assert found.to_numpy(truth.variables) == pytest.approx(truth.to_numpy())
    plain = model.evaluate(written_out(result.formula) - result.formula)
    assert abs(plain.to_numpy()).max() < 1e-9


def test_an_empty_stratum_is_named_through_the_parts():
    graph = nested_napkin(4)
    joint = DiscreteSCM.random(graph, seed=0).joint()
    cells = joint.to_numpy()
    np.moveaxis(cells, joint.variables.index("X"), 0)[1] = 0
    with pytest.raises(PositivityError, match="positivity fails"):
        identify(graph, "P(Y | do(X=1))").evaluate(Table(cells, joint.variables))


def test_the_proof_of_the_g_formula_is_quadratic():
    small, large = g_formula(20), g_formula(40)
    large.check()
    assert len(large.derivation.text(full=True)) < 4.5 * len(small.derivation.text(full=True))
    assert sum(len(proof.steps) for proof in (large.derivation, *large.derivation.lemmas)) < 90
