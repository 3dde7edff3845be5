import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symid import Graph, P, QueryError, SymidError, identify
from symid.formula.parser import parse
from symid.formula.printing.latex import to_latex

GRAPH = Graph('X1 -> Y; X2 -> Y; Z -> Y; "blood pressure" -> Y; alpha -> Y; T_1 -> Y')


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("p(y|do(x1))", "P(Y | do(X1))"),
        ("P(Y | do(X1), do(X2))", "P(Y | do(X1, X2))"),
        ("P(Y | Do(X1), Z, DO (X2))", "P(Y | do(X1, X2), Z)"),
        *(
            (f"P(Y | do({a}blood pressure{b}))", 'P(Y | do("blood pressure"))')
            for a, b in ["''", "``", "“”", "‘’", (r"\text{", "}"), (r"\mathrm{", "}")]
        ),
        (r"P(Y \mid do(X1))", "P(Y | do(X1))"),
        (r" $P(Y \mid \mathrm{do}(X_{1}))$ ", "P(Y | do(X1))"),
        (r"$$\Pr\big(y \,\big|\, \textit{do}(x_{1})\big)$$", "P(Y | do(X1))"),
        (r"\(P\left(Y \middle| \operatorname{do}\left(\alpha\right)\right)\)", "P(Y|do(alpha))"),
        (r"\[\mathbb E[Y \vert do(T_{1} = \text{yes})]\]", "E[Y | do(T_1 = yes)]"),
        (r"𝔼[Y | do(Z = - \frac{1}{2})]", "E[Y | do(Z = -1/2)]"),
        (r"\sum_{\alpha} P(Y \mid \alpha) P(\alpha)", "sum_alpha P(Y | alpha) P(alpha)"),
    ],
)
def test_queries_as_typed(typed, clean):
    assert parse(typed, GRAPH) == parse(clean, GRAPH)


def test_lower_case_names_are_themselves():
    assert parse("p(y|do(x))", Graph("x -> y; X -> y")) == P("y", do="x")


def test_latex_needs_no_graph():
    latex = r"\sum_{\beta} P(X_{1} \mid \beta, \text{a}\_\text{b}) P(\beta)"
    assert parse(latex) == parse("sum_beta P(X1 | beta, a_b) P(beta)")


def test_latex_that_fits_two_nodes_is_refused():
    graph = Graph("X1 -> Y; X_1 -> Y")
    with pytest.raises(QueryError, match="may be 'X1' or 'X_1'"):
        parse(r"P(Y \mid X_{1})", graph)
    query = P("Y", "X1", do="X_1")
    assert parse(to_latex(query), graph) == query


NAMES = st.sampled_from(["X1", "Z_2", "lambda", "β2", "ā", "do", "P", "血压"]) | st.text(
    "ab1 _%&#${}<>|\\^~\"'`µ°é[],()=", min_size=1, max_size=5
)


@given(st.lists(NAMES, min_size=3, max_size=3, unique_by=lambda name: name.replace("_", "")))
def test_our_latex_reads_back(names):
    y, x, z = names
    graph, query = Graph(nodes=names), P(y, [z], do=[x])
    assert parse(sympy.latex(query), graph) == query
    assert parse(f"${to_latex(query, lower_case=True)}$", graph) == query


def test_a_whole_formula_reads_back():
    graph = Graph('X_1 -> "tar level" -> beta; X_1 <-> beta')
    formula = identify(graph, "P(beta | do(X_1))").formula
    assert parse(sympy.latex(formula), graph) == formula


PIECES = r"P( E[ ) ] | do( , = ' ` “ ” $ { } _ X1 Y \text{ \alpha \bar{a} \_ \frac{1}{0} \sum_ 1"


@given(st.lists(st.sampled_from(PIECES.split()), max_size=8), st.sampled_from([GRAPH, None]))
def test_any_text_gives_a_formula_or_our_error(pieces, graph):
    for text in ("".join(pieces), f"P(Y | Z = {''.join(pieces)})", f"P({''.join(pieces)})"):
        try:
            assert isinstance(parse(text, graph), sympy.Expr)
        except SymidError as error:
            assert str(error)
