"""Derivations as text and as LaTeX."""

from collections.abc import Callable, Iterator

from sympy import Basic, Expr, Symbol, Tuple

from symid.calculus.changes import Change, changes
from symid.calculus.steps import Derivation, Separation, Step
from symid.formula.nodes import Bound, Part, Summation, Term
from symid.formula.nodes.base import free_in
from symid.formula.printing.latex import arbitrary_latex
from symid.formula.printing.layout import broken_lines
from symid.formula.printing.populations import naming_populations
from symid.formula.printing.text import to_text
from symid.formula.printing.widths import DEFAULT_WIDTH, check_width, fits, width_of
from symid.latex_names import name_to_latex, text_to_latex
from symid.names import sort_names

LONG = 60
"""The number of variable mentions past which a step shows only what it changes."""

_MARGIN = 5.2
"""The room after a step's number for its full stop and an indent, in characters."""


def _mentions(expr: Expr) -> int:
    if isinstance(expr, Term):
        return sum(map(len, expr.parts))
    if isinstance(expr, Summation):
        return _mentions(expr.body)
    return 0 if isinstance(expr, Part) else sum(map(_mentions, expr.args))


def _shown(derivation: Derivation, full: bool) -> Iterator[tuple[int, Step, list[Change]]]:
    """Each step and its number, with its changes if those are to stand for its result."""
    outside = proof_context(derivation).args[1:]
    for number, step in enumerate(derivation.steps, 1):
        parts = []
        if not full and number < len(derivation.steps) and (size := _mentions(step.after)) > LONG:
            parts = changes(step.before, step.after, outside)
            if sum(_mentions(side) for part in parts for side in part) >= size:
                parts = []
        yield number, step, parts


def proof_context(derivation: Derivation) -> Basic:
    """All that is free anywhere in the proof, so that a summed copy has its prime throughout."""
    free = set().union(*(free_in(step.after) for step in derivation.steps))
    for term in derivation.query.atoms(Term):
        free.update(Symbol(n) for n, value in term.assignments if not isinstance(value, Bound))
    return Tuple(derivation.query, *free)


def reasons(derivation: Derivation) -> Callable[[Step], str]:
    """Names each step's rule, with the numbers of any lemmas that it cites."""
    numbers = {id(lemma): number for number, lemma in enumerate(derivation.lemmas, 1)}

    def rule(step: Step) -> str:
        cited = sorted(numbers[id(lemma)] for lemma in step.lemmas)
        if len(cited) > 2 and cited[-1] - cited[0] == len(cited) - 1:
            return f"lemmas {cited[0]} to {cited[-1]}"
        return f"lemma{'s' * (len(cited) > 1)} {', '.join(map(str, cited))}" if cited else step.rule

    return rule


def sections(derivation: Derivation) -> list[tuple[str, Derivation]]:
    """The lemmas and then the proof itself, under headings if there are any lemmas."""
    lemmas = [(f"Lemma {number}.", lemma) for number, lemma in enumerate(derivation.lemmas, 1)]
    return [*lemmas, ("Theorem." * bool(lemmas), derivation)]


def proof_text(derivation: Derivation, lower_case: bool, full: bool) -> str:
    rule = reasons(derivation)
    with naming_populations(derivation.graph):
        return "\n\n".join(
            f"{heading}\n{_chain_text(chain, rule, lower_case, full)}".lstrip("\n")
            for heading, chain in sections(derivation)
        )


def _chain_text(
    derivation: Derivation, rule: Callable[[Step], str], lower_case: bool, full: bool
) -> str:
    context = proof_context(derivation)

    def write(expr: Expr, *others: Expr) -> str:
        return to_text(expr, lower_case, beside=Tuple(context, *others), where=False)

    lines, digits = [write(derivation.query)], len(str(len(derivation.steps)))
    indent = " " * (digits + 4)
    for number, step, parts in _shown(derivation, full):
        result = "the same, in which" if parts else write(step.after)
        lines.append(f"{number:>{digits}}. = {result}")
        lines += [f"{indent}{write(old, new)}  becomes  {write(new, old)}" for old, new in parts]
        lines.append(f"{indent}[{step.reason if step.separation else rule(step)}]")
    if spare := sort_names(map(str, free_in(derivation.formula) - free_in(derivation.query))):
        names = (write(Symbol(name), derivation.formula) for name in spare)
        lines.append(f"{indent}for any {', '.join(names)}")
    return "\n".join(lines)


def proof_latex(
    derivation: Derivation, lower_case: bool, full: bool, width: float | None, browser: bool = False
) -> str:
    width = DEFAULT_WIDTH if width is None else width
    check_width(width)
    rule, bodies = reasons(derivation), []
    for heading, chain in sections(derivation):
        lead = f"& {text_to_latex(heading)} \\\\\n" if heading else ""
        with naming_populations(derivation.graph):
            bodies.append(lead + _chain_latex(chain, rule, lower_case, full, width, browser))
    body = (" \\\\[1ex]\n" if browser else " \\displaybreak[0] \\\\[1ex]\n").join(bodies)
    if browser:
        return f"$$\\begin{{aligned}}\n{body}\n\\end{{aligned}}$$"
    return f"\\begin{{align*}}\n{body}\n\\end{{align*}}"


def _chain_latex(
    derivation: Derivation,
    rule: Callable[[Step], str],
    lower_case: bool,
    full: bool,
    width: float,
    browser: bool,
) -> str:
    context = proof_context(derivation)
    room = max(width - _MARGIN - len(str(len(derivation.steps))), 20)

    def write(lead: str, expr: Expr, *others: Expr) -> list[str]:
        first, *rest = broken_lines(
            expr,
            width=max(room - width_of(lead.removeprefix("= ")), 20),
            beside=Tuple(context, *others),
            lower_case=lower_case,
            unicode=browser,
        )
        return [f"{lead}{first}", *[rf"\qquad {row}" for row in rest]]

    blocks = [[f"& {row}" for row in write("", derivation.query)]]
    for number, step, parts in _shown(derivation, full):
        rows = [r"= \text{the same, in which}"] if parts else write("= ", step.after)
        for old, new in parts:
            rows += write(r"\qquad ", old, new) + write(r"\qquad \text{becomes } ", new, old)
        rows += [rf"\qquad {row}" for row in _reason(step, rule(step), room, browser)]
        blocks.append([rf"{number}.\; & {rows[0]}", *[f"& {row}" for row in rows[1:]]])
    if note := arbitrary_latex(derivation.query, derivation.formula, lower_case, browser):
        blocks[-1].append(rf"& \qquad {note}")
    # A page may end after any step, or inside a long one, but not after the query.
    # Browsers have no pages.
    plain = " \\\\\n"
    breakable = plain if browser else " \\displaybreak[0] \\\\\n"
    query, *steps = ((breakable if len(rows) > 6 else plain).join(rows) for rows in blocks)
    return f"{query}{plain}{breakable.join(steps)}" if steps else query


def _reason(step: Step, name: str, room: float, unicode: bool) -> list[str]:
    rule = text_to_latex(f"[{name}" + (": " if step.separation else "]"), unicode=unicode)
    if step.separation is None:
        return [rule]
    line = f"{rule} {step.separation.latex(unicode=unicode)}]"
    if fits(line, room):
        return [line]
    rows, used = [rule], width_of(rule)
    for word in _in_words(step.separation, unicode):
        if (used := used + width_of(word)) > room:
            rows.append(r"\quad")
            used = width_of(rf"\quad {word}")
        rows[-1] += f" {word}"
    return [*rows[:-1], f"{rows[-1]}]"]


def _in_words(separation: Separation, unicode: bool) -> list[str]:
    """The statement in pieces, with its cuts spelled out, since a bar cannot span two lines."""

    def listed(lead: str, names: frozenset[str]) -> list[str]:
        words = [name_to_latex(name, unicode=unicode) for name in sort_names(names)]
        return [lead, *[f"{word}," for word in words[:-1]], words[-1]] if words else []

    s = separation
    words = listed("(", s.x) + listed(r"\perp", s.y) + listed(r"\mid", s.given)
    words[-1] += ")"
    cuts = s.cut_incoming or s.cut_outgoing
    return [
        *words,
        r"\text{ in } G" + (r"\text{ without edges}" if cuts else ""),
        *listed(r"\text{ into }", s.cut_incoming),
        *listed(rf"\text{{{' or' * bool(s.cut_incoming)} out of }}", s.cut_outgoing),
    ]
