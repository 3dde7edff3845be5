import pytest
import sympy
from sympy.printing.latex import LatexPrinter

from symid import E, P, Summation, parse
from symid.formula import to_latex, to_text
from symid.latex_names import name_to_latex
from tests.formula.brute_force import formulas
from tests.tex import compile_document, compile_formulas

BACK_DOOR = Summation(P("C") * P("Y", ["C", "A"]), "C")
INNER = Summation(P("Y", ["M", "X"]) * P("X"), "X")
FRONT_DOOR = Summation(P("M", "X") * INNER, "M")
NAPKIN = Summation(P(["X", "Y"], ["W", "Z"]) * P("W"), "W") / Summation(
    P("X", ["W", "Z"]) * P("W"), "W"
)
NAMES = [
    *["E", "P", "do", "sum", "sum_X", "lambda", "λ", "blood pressure", "a_b", "50%", "X", "x"],
    *["X1", "X_1", "x_1", "coração", "血压", "вес", "X'", 'say "a"', "a\\b", "\\input{x}", "a.b"],
    *["$&#^~{}", "a\nb", "1", "medical", "ā", "x²", "_", "a|b", "ąę", "e\u0301", "Σ_a", "log"],
]


@pytest.mark.parametrize(
    ("formula", "text", "latex"),
    [
        (BACK_DOOR, "Σ_C P(Y | A, C) P(C)", r"\sum_{C} P(Y \mid A, C) P(C)"),
        (
            FRONT_DOOR,
            "Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')",
            r"\sum_{M} P(M \mid X) \sum_{X'} P(Y \mid M, X') P(X')",
        ),
        (
            NAPKIN,
            "(Σ_W P(X, Y | W, Z) P(W))/(Σ_W P(X | W, Z) P(W))",
            r"\frac{\sum_{W} P(X, Y \mid W, Z) P(W)}{\sum_{W} P(X \mid W, Z) P(W)}",
        ),
        (P("Y", "Z", "X"), "P(Y | do(X), Z)", r"P(Y \mid \mathrm{do}(X), Z)"),
        (
            P("Y", {"A": sympy.Symbol("ā"), "G": "a b", "Z": 0.1}),
            'P(Y | A=ā, G="a b", Z=0.1)',
            r"P(Y \mid A = \bar{a}, G = \text{a b}, Z = 0.1)",
        ),
        (
            E("Y", {"X": 1}) - E("Y", {"X": 0}),
            "E[Y | X=1] - E[Y | X=0]",
            r"\mathrm{E}[Y \mid X = 1] - \mathrm{E}[Y \mid X = 0]",
        ),
        (Summation(P("X"), "X") ** 2, "(Σ_X P(X))**2", r"\left(\sum_{X} P(X)\right)^{2}"),
    ],
)
def test_textbook_forms(formula, text, latex):
    assert str(formula) == text
    assert sympy.latex(formula) == to_latex(formula) == latex


@pytest.mark.parametrize(
    "text",
    [
        "Σ_{M, X} P(Y | M) P(M | X) P(X)",
        "Σ_X P(X | Y) P(Y | X)",
        "Σ_X P(X) (Σ_A P(A | X)) Σ_B P(B | X)",
        "P(X) Σ_X' P(X') Σ_X'' P(Y | X'') P(Z | X')",
        "Σ_Y Y P(Y | X2, X10)",
        "Σ_C P(A, C, Y) / (P(A | C) P(B))",
        "Σ_C (P(Y | C) - 1)",
    ],
)
def test_order_brackets_and_primes(text):
    assert to_text(parse(text)) == text


@pytest.mark.parametrize("write", [to_text, to_latex])
def test_primes_depend_on_the_whole_expression(write):
    assert "X'" not in write(INNER)
    assert "X'" in write(P("X") * INNER)
    assert "X'" in write(sympy.Eq(P("Y", "M", "X"), INNER, evaluate=False))
    assert "X'" in write(sympy.Tuple(P("X"), INNER))


@pytest.mark.parametrize("write", [str, sympy.latex, sympy.pretty])
def test_sympys_printers_choose_primes_sum_by_sum(write):
    assert "X'" not in write(P("X") * INNER)
    assert "X'" in write(P("X") * FRONT_DOOR)
    assert "X'" in write(Summation(P("X") * sympy.log(INNER) ** 2, "M"))


def test_primes_for_an_expression_shown_beside():
    assert to_text(INNER, beside=P("Y", "M", "X")) == "Σ_X' P(Y | M, X') P(X')"


def test_one_printer_serves_several_expressions():
    printer = LatexPrinter()
    assert ["X'" in printer.doprint(f) for f in (INNER, FRONT_DOOR, INNER)] == [False, True, False]


def test_lower_case_only_where_it_is_unambiguous():
    assert to_text(FRONT_DOOR, True) == "Σ_m P(m | x) Σ_x' P(y | m, x') P(x')"
    assert to_latex(E("Y", ["X", "x", "Z1", "Age"], {"A": 1}), True) == (
        r"\mathrm{E}[Y \mid \mathrm{do}(A = 1), \text{Age}, X, x, z_{1}]"
    )


def test_pretty():
    def lines(**settings):
        return [line.rstrip() for line in sympy.pretty(BACK_DOOR, **settings).splitlines()]

    assert lines(use_unicode=True) == ["∑ P(Y | A, C) P(C)", "C"]
    assert lines(use_unicode=False) == ["sum P(Y | A, C) P(C)", " C"]
    assert all(sympy.pretty(formula, use_unicode=False).isascii() for formula in formulas(20))


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("E", "E"),
        ("lambda", r"\lambda"),
        ("β2", r"\beta_{2}"),
        ("x_1", "x_{1}"),
        ("medical", r"\text{medical}"),
        ("a_b", r"\text{a}\_\text{b}"),
        ("coração", r"\text{coração}"),
        ("血", r"\text{[U+8840]}"),
    ],
)
def test_names_in_latex(name, latex):
    assert name_to_latex(name) == latex


def test_different_names_look_different():
    labels = sympy.latex(P(NAMES))[2:-1].split(", ")
    assert len(set(labels)) == len(NAMES)


def test_notebooks_keep_unicode():
    assert P("血")._repr_latex_() == r"$\displaystyle P(\text{血})$"


def test_symbol_names_setting():
    names = {sympy.Symbol("C"): r"\mathbf{c}"}
    assert sympy.latex(BACK_DOOR, symbol_names=names).count(r"\mathbf{c}") == 3


def test_latex_compiles():
    awkward = []
    for name in NAMES:
        symbol = sympy.Symbol(name)
        total = Summation(symbol**2 * P(name, {"Q": name}, {"R": symbol}), name)
        awkward += [total * P(name), total]
    characters = [name_to_latex(f"a{chr(code)}b") for code in range(0x500)]
    compile_formulas([*map(sympy.latex, [NAPKIN, *awkward, *formulas(30)]), *characters])


def test_the_tex_check_can_fail():
    with pytest.raises(AssertionError, match="Undefined control sequence"):
        compile_document(r"\nosuchcommand")


def test_text_reads_back_for_any_name():
    for index, name in enumerate(NAMES):
        names = (name, NAMES[index - 1], "Y")
        for formula in formulas(8, names=names, values=(-1, 0.1, name, sympy.Symbol(name))):
            assert parse(str(formula)) == parse(to_text(formula)) == formula


def test_a_variable_outside_terms_is_written_as_inside_them():
    assert to_text(parse("X E[Y | X]"), lower_case=True) == "x E[Y | x]"
    assert to_latex(parse("X E[Y | X]"), lower_case=True) == r"x \mathrm{E}[Y \mid x]"
    assert to_latex(parse('"50%" P("50%")')) == r"\text{50}\% P(\text{50}\%)"


def test_a_symbol_outside_the_terms_compiles_too():
    formulas = [sympy.Symbol(name) ** 2 * P("Y") for name in ["ā", "ā1", "ж", "β", "50%", "beta_1"]]
    assert to_latex(formulas[0]) == r"\bar{a}^{2} P(Y)"
    compile_formulas(map(to_latex, formulas))
