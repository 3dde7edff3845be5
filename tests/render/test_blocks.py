from fractions import Fraction

import pytest

from symid import Graph, draw, identify
from symid.render import blocks
from symid.render.blocks import Name, Number, Paragraph, Wording
from symid.render.html.page import html_report
from symid.render.latex.command import Layout, command_latex
from symid.render.latex.page import latex_report
from symid.render.text import to_terminal
from tests.render.test_report import Page, assert_compiles_and_fits
from tests.tex import compile_document

RESULT = identify(Graph('"<b>%" -> Y'), 'P(Y | do("<b>%"))')
ODD = Name("<b>%")
EVERY_BLOCK = [
    blocks.Heading("50% <b>"),
    Paragraph([Wording("no: ", "the node "), ODD, " is odd"]),
    blocks.Gap(),
    blocks.Caption("a $ caption"),
    blocks.Equation(RESULT),
    blocks.Steps(RESULT.derivation),
    blocks.Items([Paragraph("one"), blocks.Items([Paragraph([ODD], [[ODD]])])], is_cut=True),
    blocks.Columns([[[ODD], "P"], ["[0, 1)", [Number(Fraction(1, 3))]], ["*", [Number(1e-9)]]], 1),
    blocks.Picture(draw(RESULT.graph)),
]


def test_the_terminal():
    lines = to_terminal(EVERY_BLOCK).splitlines()
    assert lines[:5] == ["50% <b>", 'no: "<b>%" is odd', "", "a $ caption", str(RESULT)]
    assert lines[-7:] == [
        "  one",
        '    "<b>%"',
        "  ... stopped after 2; there are more (raise --limit)",
        '"<b>%"  P',
        "[0, 1)  1/3",
        "*       1e-09",
        '  "<b>%" -> Y',
    ]


def test_html():
    page = Page(html_report(EVERY_BLOCK, "", True))
    assert "b" not in page.tags
    assert "The node <b>% is odd." in page.text and "stops after 2" in page.text


def test_a_latex_page(tmp_path):
    assert_compiles_and_fits(latex_report(EVERY_BLOCK, "Title", False), tmp_path)


@pytest.mark.parametrize(
    ("layout", "around"),
    [
        (Layout.FORMULA, r"\[ BODY \]"),
        (Layout.ALIGNED, r"\[ BODY \]"),
        (Layout.ROWS, "\\begin{gather*}\nBODY\n\\end{gather*}"),
        (Layout.DISPLAYS, "BODY"),
    ],
)
def test_the_latex_of_the_command(layout, around):
    content = EVERY_BLOCK
    if layout is not Layout.DISPLAYS:
        content = [b for b in content if not isinstance(b, blocks.Steps | blocks.Picture)]
    body = command_latex([*content, Paragraph("last words")], layout)
    assert "% last words" in body
    compile_document(around.replace("BODY", body), ("amsmath", "tikz"))
