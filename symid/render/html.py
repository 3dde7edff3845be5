"""A report as one HTML file that fetches nothing."""

from collections.abc import Iterable
from html import escape

from symid.calculus import Derivation, Step
from symid.calculus.printing import proof_context
from symid.errors import MissingExtra
from symid.identification import Identification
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
    listed,
)
from symid.render.drawing import Drawing
from symid.render.html_math import name_to_html, to_html
from symid.render.sections import edge_lines

# Every rule is scoped, so that a fragment leaves the page around it alone.
_RULES = {
    "": "max-width: 50em; margin: 2em auto; padding: 0 1em; font: 17px/1.5 Georgia, serif; "
    "overflow-wrap: break-word; font-variant-numeric: lining-nums",
    "h1": "font-weight: normal; text-align: center",
    "h2": "font-size: 1.25em; margin: 1.6em 0 .4em",
    "figure": "margin: 1em 0; text-align: center",
    "svg": "max-width: 100%; height: auto; max-height: 40em",
    "table": "margin: 1em auto; border-collapse: collapse; border-block: 1px solid",
    "th": "border-bottom: 1px solid; text-align: left; padding: .2em 1em",
    "td": "padding: .1em 1em",
    ".equation": "margin: 1em 0; text-align: center",
    ".proof li": "margin: .6em 0",
    ".reason": "margin-left: 2em; font-size: .9em; opacity: .75",
    ".term": "display: inline-block",
    ".sum": "font-size: 1.3em; line-height: 1",
    ".ratio": "display: inline-flex; flex-direction: column; vertical-align: middle; "
    "text-align: center; margin: .3em .2em",
    ".ratio > :first-child": "border-bottom: 1px solid; padding-bottom: .2em",
    ".independent": "letter-spacing: -.5em; margin-right: .5em",
    ".into": "border-top: 1px solid",
    ".out": "border-bottom: 1px solid",
}


def html_report(blocks: Iterable[Block], title: str, fragment: bool) -> str:
    rules = "".join(f".symid-report {where} {{ {rule} }}\n" for where, rule in _RULES.items())
    style = f"<style>\n{rules}</style>\n"
    parts = [f"<h1>{escape(title)}</h1>"] * (not fragment) + list(map(_block, blocks))
    article = "\n".join(['<article class="symid-report">', *parts, "</article>\n"])
    if fragment:
        return style + article
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n{style}</head>\n<body>\n{article}</body>\n</html>\n"
    )


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{text}</h2>"
        case Paragraph(line):
            return f"<p>{_line(line)}</p>"
        case Items(lines):
            return "\n".join(["<ul>", *(f"<li>{_line(line)}</li>" for line in lines), "</ul>"])
        case Columns([header, *rows]):
            cells = [_row("th", header), *(_row("td", row) for row in rows)]
            return "\n".join(["<table>", *cells, "</table>"])
        case Drawing():
            return _picture(block)
        case Identification():
            note = f", for any {_line(listed(block.arbitrary))}" if block.arbitrary else ""
            formula = to_html(block.formula, block.query)
            return (
                f'<p class="equation">{to_html(block.query, block.formula)} = {formula}{note}</p>'
            )
    assert isinstance(block, Derivation)
    context = proof_context(block)
    steps = (
        f'<li>= {to_html(step.after, context)}<div class="reason">{_reason(step)}</div></li>'
        for step in block.steps
    )
    return "\n".join(
        [f"<p>{to_html(block.query, context)}</p>", '<ol class="proof">', *steps, "</ol>"]
    )


def _row(tag: str, cells: Iterable[Line]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_line(cell)}</{tag}>" for cell in cells) + "</tr>"


def _picture(picture: Drawing) -> str:
    try:
        svg = picture.svg()
    except MissingExtra:
        note = Paragraph(["A picture needs Graphviz, which was not installed. The edges are:"])
        return f"{_block(note)}\n{_block(Items(list(edge_lines(picture.graph))))}"
    return f"<figure>\n{svg}</figure>"


def _reason(step: Step) -> str:
    if (s := step.separation) is None:
        return escape(step.rule)
    given = f" | {_line(listed(s.given))}" if s.given else ""
    cuts = " ".join(
        f'<span class="{side}">{_line(listed(nodes))}</span>'
        for side, nodes in (("into", s.cut_incoming), ("out", s.cut_outgoing))
        if nodes
    )
    statement = f"({_line(listed(s.x))} ⊥ {_line(listed(s.y))}{given})"
    return f"{escape(step.rule)}: {statement} in <i>G</i><sub>{cuts}</sub>"


def _line(line: Line) -> str:
    return "".join(map(_inline, line))


def _inline(part: Inline) -> str:
    if isinstance(part, str):
        return escape(part)
    if isinstance(part, Name):
        return name_to_html(part.name)
    return part.html if isinstance(part, Sign) else to_html(part)
