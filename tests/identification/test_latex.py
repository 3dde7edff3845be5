"""An equation says which of its variables are arbitrary, however it is written."""

import pytest
import sympy

from symid import Graph, from_json, identify, path_specific, report, to_json
from tests.tex import compile_formulas

NAPKIN = "W -> {z} -> X -> Y; W <-> X; W <-> Y"


@pytest.mark.parametrize("width", [None, 200, 30])
@pytest.mark.parametrize(
    ("name", "upper", "lower"),
    [
        ("Z", "Z", "z"),
        ("Z1", "Z_{1}", "z_{1}"),
        ("Zinc", r"\text{Zinc}", r"\text{Zinc}"),
    ],
)
def test_the_note_is_in_the_case_of_the_formula(width, name, upper, lower):
    result = identify(Graph(NAPKIN.format(z=name)), "P(Y | do(X))")
    for answer in (result, from_json(to_json(result))):
        for lower_case, letter in [(False, upper), (True, lower)]:
            latex = answer.latex(lower_case, width=width)
            assert latex.count(rf"\text{{for any }} {letter}") == 1
            assert latex.count(letter) > 2


def test_the_note_spells_a_name_as_the_formula_does():
    # With a node z, Z keeps its capital; beside Z_1, Z1 is spelled out.
    graph = Graph("W -> Z -> z -> Y; W <-> z; W <-> Y")
    assert identify(graph, "P(Y | do(z))").latex(True).endswith(r"\text{for any } Z")
    graph = Graph("Z_1 -> Z1 -> X -> Y; Z_1 <-> X; Z_1 <-> Y")
    assert identify(graph, "P(Y | do(X))").latex().endswith(r"\text{for any } \text{Z1}")


def test_every_form_has_the_note():
    graph = Graph(NAPKIN.format(z="Z"))
    result = identify(graph, "P(Y | do(X))")
    forms = [sympy.latex(result), result._repr_latex_(), report(graph, result.query).latex()]
    forms += [other.latex() for other in result.alternatives()]
    forms += [path_specific(graph, "X", "Y").latex(), result.derivation.latex()]
    assert all(r"\text{for any } Z" in form for form in forms)
    assert r"\text{for any } z" in result.derivation.latex(lower_case=True)
    assert str(result.derivation).endswith("for any Z")
    compile_formulas([result.latex(), result.latex(True)])
    assert "for any" not in identify(Graph("X -> Y"), "P(Y | do(X))").latex()
