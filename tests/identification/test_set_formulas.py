from itertools import combinations

import numpy as np
import pytest

from symid import DiscreteSCM, Graph, P, QueryError, evaluate
from symid.criteria.adjustment import why_invalid
from symid.identification.interventional.set_formulas import adjustment_formula, front_door_formula
from tests.kinds import queries


def test_formulas_read_as_in_textbooks():
    confounded, mediated = Graph("C -> A -> Y; C -> Y"), Graph("X -> M -> Y; X <-> Y")
    assert str(adjustment_formula(confounded, "A", "Y", iter("C"))) == "Σ_C P(Y | A, C) P(C)"
    assert adjustment_formula(Graph("A -> Y"), "A", "Y", []) == P("Y", "A")
    assert (
        str(front_door_formula(mediated, "X", "Y", "M")) == "Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')"
    )
    assert front_door_formula(Graph("X <-> Y"), "X", "Y", []) == P("Y")


def test_an_invalid_set_is_refused_with_the_reason():
    with pytest.raises(QueryError, match=r"\{\} is not an adjustment set: .*A <- C -> Y"):
        adjustment_formula(Graph("C -> A -> Y; C -> Y"), "A", "Y", [])


def test_each_adjustment_set_gives_the_true_effect():
    cases, checked = queries("uniform"), 0
    while checked < 400:
        graph, x, y, _ = next(cases)
        others = [node for node in graph.observed if node not in x + y]
        sets = [z for size in range(4) for z in combinations(others, size)]
        for z in [z for z in sets if not why_invalid(graph, x, y, z)][-3:]:
            model = DiscreteSCM.random(graph, seed=checked)
            found = evaluate(adjustment_formula(graph, x, y, z), model.joint(), over=x + y)
            truth = model.evaluate(P(y, do=x), over=x + y)
            assert np.abs(found.to_numpy() - truth.to_numpy()).max() < 1e-9, (graph, x, y, z)
            checked += 1
