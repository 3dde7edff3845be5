"""A report as LaTeX."""

import re
from collections.abc import Iterable
from itertools import groupby

from symid.calculus import Derivation
from symid.formula import broken_lines
from symid.identification import Identification
from symid.latex_names import name_to_latex, text_to_latex
from symid.render.blocks import (
    Block,
    Columns,
    Heading,
    Inline,
    Items,
    Line,
    Name,
    Paragraph,
    Sign,
)
from symid.render.drawing import Drawing

# In digits: the lines of our own page, and those of the article class, which a fragment may meet.
_PAGE_WIDTH, _FRAGMENT_WIDTH = 90, 68
_MOST_UNBROKEN_ROWS = 10
_NO_STRAY_LINES = r"\clubpenalty=10000 \widowpenalty=10000 \displaywidowpenalty=10000"
_PLAIN = re.compile(r"(?:[A-Za-z0-9.,:;()/=+\[\]]|(?<=\w)['-](?=\w))+")
_SHRINK = r"""\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\resizebox*{!}{\ifdim\totalheight>0.5\textheight 0.5\textheight\else\totalheight\fi}{%"""


def latex_report(blocks: Iterable[Block], title: str, fragment: bool) -> str:
    width = _FRAGMENT_WIDTH if fragment else _PAGE_WIDTH
    section = "subsection" if fragment else "section"
    body = "\n\n".join(_block(block, width, section) for block in blocks)
    # No blank line before a display, where it would add an empty one.
    body = body.replace("\n\n\\begin{align*}", "\n\\begin{align*}")
    # Names cannot be hyphenated, so justified lines would run over.
    body = (
        f"\\begingroup\n\\raggedright\\setlength{{\\parskip}}{{1ex}}\n{_NO_STRAY_LINES}\n\n{body}"
    )
    body += "\n\n\\endgroup\n"
    preamble = f"{Drawing.TIKZ_PREAMBLE}\n\\usepackage{{longtable}}"
    if fragment:
        needs = "".join(f"%   {line}\n" for line in preamble.splitlines())
        return f"% Written by symid. The preamble needs:\n{needs}{body}"
    return (
        "\\documentclass{article}\n\\usepackage[a4paper,textwidth=455pt,vmargin=25mm]{geometry}\n"
        f"{preamble}\n\\begin{{document}}\n\n"
        f"\\begin{{center}}\\LARGE {_prose(title)}\\end{{center}}\n\n{body}\n\\end{{document}}\n"
    )


def _block(block: Block, width: int, section: str) -> str:
    match block:
        case Heading(text):
            return rf"\{section}*{{{text}}}"
        case Paragraph(line):
            return _line(line, width)
        case Items(lines):
            items = "".join(f"\\item{{}} {_line(line, width - 6)}\n" for line in lines)
            tight = r"\setlength{\itemsep}{1pt}\setlength{\parskip}{0pt}"
            return f"\\begin{{itemize}}{tight}\n{items}\\end{{itemize}}"
        case Columns(rows):
            return _table([[_line(cell, width) for cell in row] for row in rows])
        case Drawing():
            picture = block.tikz(max_width=None)
            return f"\\begin{{center}}\n{_SHRINK}\n{picture}}}}}\n\\end{{center}}"
        case Identification():
            display = block.fitted(width, environment="align*")
            if display.count("\n") <= _MOST_UNBROKEN_ROWS:
                return display
            return f"{{\\allowdisplaybreaks\n{display}}}"
        case Derivation():
            return block.latex(width=width)


def _table(rows: list[list[str]]) -> str:
    share = 1 / len(rows[0])
    column = rf"p{{\dimexpr{share - 0.001:.3f}\linewidth-2\tabcolsep\relax}}"
    header, *rest = (
        " & ".join(rf"\raggedright {cell}" for cell in row) + r" \tabularnewline" for row in rows
    )
    start = rf"\begin{{longtable}}{{*{{{len(rows[0])}}}{{{column}}}}}"
    rule = r"\hline\noalign{\smallskip}"
    return "\n".join(
        [start, rule, header, rule + r"\endhead", *rest, r"\hline", r"\end{longtable}"]
    )


def _line(line: Line, width: int) -> str:
    return "".join(
        _prose("".join(map(str, run))) if is_text else "".join(_math(part, width) for part in run)
        for is_text, run in groupby(line, lambda part: isinstance(part, str))
    )


def _math(part: Inline, width: int) -> str:
    if isinstance(part, Name):
        return f"${name_to_latex(part.name)}$"
    if isinstance(part, Sign):
        return f"${part.latex}$"
    return " ".join(f"${row}$" for row in broken_lines(part, width=max(width // 2, 20)))


def _prose(text: str) -> str:
    """Text with every character escaped but those that are safe outside mathematics."""
    pieces, end = [], 0
    for safe in re.finditer(rf"{_PLAIN.pattern}|[{{}}]|\s+|\Z", text):
        if other := text[end : safe.start()]:
            pieces.append(f"${text_to_latex(other)}$")
        word, end = safe[0], safe.end()
        pieces.append(" " if word.isspace() else f"\\{word}" if word in ("{", "}") else word)
    return "".join(pieces)
