"""LaTeX that fits a page: a formula is cut into pieces, and the pieces fill lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sympy import Basic, Expr, S, exp, log
from sympy.core.function import AppliedUndef

from symid.formula.naming import named_parts
from symid.formula.nodes import Summation, Term
from symid.formula.printing.latex import FormulaPrinter, equation_latex
from symid.formula.printing.style import addends, split_product
from symid.formula.printing.widths import DEFAULT_WIDTH, check_width, fits, width_of

_INDENT, _TIMES = r"\quad ", r"\times "
_INDEX_ROWS = 5
_STRUCTURE = re.compile(r"\\text(?:tt)?\{[^{}]*\}|\\[a-zA-Z]+|\\.|_\{\w+\}|[{},]", re.DOTALL)


class _Piece(NamedTuple):
    """LaTeX that is never broken."""

    latex: str
    lead: str = ""
    """What goes before it at the start of a line."""
    clings: bool = False
    """Whether it stays on the line of the piece before it, if the two fit any line."""
    opens_line: bool = False


def broken_lines(
    expr: Expr,
    *,
    width: float = DEFAULT_WIDTH,
    beside: Basic | None = None,
    lower_case: bool = False,
    unicode: bool = False,
) -> list[str]:
    r"""Write a formula as rows for an ``align`` block, without ``&``, ``\\`` or indentation.

    No part is named: a fraction that is too wide is written with a slash. The options are those of
    `to_latex`, and `width` is the most characters in a row.

    Examples
    --------
    >>> from symid import parse
    >>> print(*broken_lines(parse("sum_C P(Y | A, B, C) P(B | A, C)"), width=25), sep="\n")
    \sum_{C} P(Y \mid A, B, C)
    \times P(B \mid A, C)
    """
    check_width(width)
    whole = FormulaPrinter(expr, lower_case, beside, unicode).write(expr)
    if fits(whole, width):
        return [whole]
    cutter = _Cutter(expr, lower_case, beside, unicode, width)
    cutter.opening = expr
    return _fill(cutter.pieces(expr), width)


def fitted_latex(
    left: Expr,
    right: Expr,
    *,
    width: float = DEFAULT_WIDTH,
    lower_case: bool = False,
    note: str = "",
    unicode: bool = False,
    environment: str = "aligned",
) -> str:
    r"""Write ``left = right`` for math mode: on one line if it fits, else broken and with names.

    Parameters
    ----------
    left, right
        The two sides. Parts of the right are named as by `named_parts`.
    width
        The width of a line in characters, each as wide as a digit.
    lower_case, unicode
        As in `to_latex`.
    note
        Math-mode LaTeX to follow the equation, such as ``\text{for any } Z``.
    environment
        What holds the rows. Any other than ``aligned``, such as ``align*``, is written even around
        one row; it goes outside math mode, and can run over pages.

    Examples
    --------
    >>> from symid import P, parse
    >>> print(fitted_latex(P("Y", do="A"), parse("sum_C P(Y | A, C) P(C)"), width=30))
    \begin{aligned}
    & P(Y \mid \mathrm{do}(A)) \\
    & \quad = \sum_{C} P(Y \mid A, C) P(C)
    \end{aligned}
    """
    check_width(width)
    line = equation_latex(left, right, lower_case, unicode=unicode)
    rows = [rf"{line} \quad {note}" if note else line]
    if not fits(rows[0], width):
        rows = broken_rows(left, right, width, lower_case, note, unicode)
    elif environment == "aligned":
        return rows[0]
    return aligned(rows, environment)


def aligned(rows: list[str], environment: str) -> str:
    body = " \\\\\n".join(f"& {row}" for row in rows)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def broken_rows(
    left: Expr,
    right: Expr,
    width: float,
    lower_case: bool = False,
    note: str = "",
    unicode: bool = False,
    relation: str = "=",
) -> list[str]:
    """The rows of an equation or an inequality, with those of the parts that it has to name."""
    short, definitions = named_parts(right, width=width, beside=left)
    room = width - width_of(_INDENT)
    cutter = _Cutter(right, lower_case, left, unicode, room)
    rows = []
    for number, (head, body) in enumerate([(left, short), *definitions.items()]):
        cutter.style.turn_to(head, body)
        pieces = cutter.pieces(head) + _prefixed("=" if number else relation, cutter.pieces(body))
        if number == 0 and note:
            pieces += _prefixed(r"\quad", _list_pieces(note))
        if number == 1:
            rows.append(r"\text{where}")
        first, *rest = _fill(pieces, room)
        rows += [first, *[_INDENT + row for row in rest]]
    return rows


class _Cutter(FormulaPrinter):
    """Cuts a formula into pieces that each fit a line, and no finer."""

    def __init__(
        self, expr: Expr, lower_case: bool, beside: Basic | None, unicode: bool, width: float
    ) -> None:
        super().__init__(expr, lower_case, beside, unicode)
        self.room = width - width_of(_TIMES)
        self.opening: Expr | None = None
        """The part that begins the first line, and so needs no room for a sign before it."""

    def _print_Mul(self, expr: Expr) -> str:
        return self.style.product(expr)

    def _print_AppliedUndef(self, call: AppliedUndef, exp: str | None = None) -> str:
        text = self.style.name(call.name)
        if call.args:
            text += f"({', '.join(map(self.write, call.args))})"
        return text if exp is None else f"{text}^{{{exp}}}"

    def pieces(self, expr: Expr) -> list[_Piece]:
        latex = self.write(expr)
        if fits(latex, self.room):
            return [_Piece(latex)]
        if isinstance(expr, Summation):
            return self._sum(expr)
        if expr.is_Add:
            return self._addition(expr)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational and expr.exp.is_negative):
            return self._product(expr)
        if expr.is_Pow:
            return _bracketed(self.pieces(expr.base), f"^{{{self.write(expr.exp)}}}")
        if isinstance(expr, exp | log):
            return _prefixed(rf"\{expr.func.__name__}", _bracketed(self.pieces(expr.args[0])))
        return _list_pieces(latex)

    def _sum(self, total: Summation) -> list[_Piece]:
        outer = self.style.enter(total)
        indices, body = self.style.indices(total), self.pieces(total.body)
        # Ever finer ways to cut the body, should it not fit beside the sign.
        bodies = [body]
        negative, above, below = split_product(total.body)
        if not (negative or below) and above and isinstance(above[0], Term):
            first, *rest = factors = self._factors(above)
            after = [piece._replace(opens_line=piece.lead == _TIMES) for piece in rest[:1]]
            bodies += [factors, [*_list_pieces(first.latex), *after, *rest[1:]]]
        self.style.leave(total, outer)
        if total.body.is_Add or body[0].latex.startswith("-"):
            bodies = [_bracketed(body)]
        # A long index is stacked, and a very long one is shared among several signs.
        names = _list_pieces(", ".join(indices))
        room = self.room + width_of(_TIMES) * (total is self.opening)
        signs, body = _side_by_side(names, bodies, room)
        return [*map(_Piece, signs[:-1]), *_prefixed(signs[-1], body)]

    def _addition(self, expr: Expr) -> list[_Piece]:
        pieces: list[_Piece] = []
        for term in addends(expr):
            if term.as_coeff_Mul()[0].is_negative:
                part = self.pieces(-term)
                pieces += _prefixed("-", _bracketed(part) if (-term).is_Add else part)
            else:
                pieces += _prefixed("+", self.pieces(term)) if pieces else self.pieces(term)
        return pieces

    def _product(self, expr: Expr) -> list[_Piece]:
        negative, above, below = split_product(expr)
        pieces = self._factors(above or [S.One])
        if below:
            if len(above) > 1 or (above and _is_open(above[0])):
                pieces = _bracketed(pieces)
            divisor = self._factors(below)
            if len(below) > 1 or _is_open(below[0]):
                divisor = _bracketed(divisor)
            pieces += _prefixed(r"\Big/", divisor)
        elif len(above) == 1 and above[0].is_Add:
            pieces = _bracketed(pieces)
        return _prefixed("-", pieces) if negative else pieces

    def _factors(self, factors: list[Expr]) -> list[_Piece]:
        pieces: list[_Piece] = []
        after_broken = False
        for place, factor in enumerate(factors, 1):
            part = self.pieces(factor)
            # A broken term shares no line with other factors, so that its ends are easy to find.
            broken = len(part) > 1 and isinstance(factor, Term)
            if len(factors) > 1 and self.style.needs_brackets(factor, place, len(factors), False):
                part = _bracketed(part)
            if pieces and part[0].latex[0].isdigit():
                part = _prefixed(r"\cdot", part)
            elif pieces:
                part[0] = part[0]._replace(lead=_TIMES, opens_line=broken or after_broken)
            after_broken = broken
            pieces += part
        return pieces


def _side_by_side(
    names: list[_Piece], bodies: list[list[_Piece]], room: float
) -> tuple[list[str], list[_Piece]]:
    """Keep a sign from ending a line: stack its index further, or else cut its body finer."""
    usual = _sum_signs(_fill(names, room / 2))
    for body in bodies:
        spare = room - width_of(next(_runs(body, room)).latex)
        for signs in (usual, _sum_signs(_fill(names, spare))):
            if len(signs) == len(usual) and width_of(signs[-1]) <= spare:
                return signs, body
    return usual, bodies[0]


def _sum_signs(rows: list[str]) -> list[str]:
    signs = []
    for start in range(0, len(rows), _INDEX_ROWS):
        stack = rows[start : start + _INDEX_ROWS]
        index = r" \\ ".join(stack).removesuffix(",")
        if len(stack) > 1:
            # Not \substack: MathJax expands no macro in a formula of more than 5 kB.
            index = rf"\begin{{subarray}}{{c}} {index} \end{{subarray}}"
        signs.append(rf"\sum_{{{index}}}")
    return signs


def _is_open(factor: Expr) -> bool:
    return factor.is_Add or isinstance(factor, Summation)


def _prefixed(latex: str, pieces: list[_Piece]) -> list[_Piece]:
    return [_Piece(latex), pieces[0]._replace(clings=True), *pieces[1:]]


def _bracketed(pieces: list[_Piece], power: str = "") -> list[_Piece]:
    # Unlike \left and \right, these need not be on one line.
    return [*_prefixed(r"\Bigl(", pieces), _Piece(rf"\Bigr){power}", clings=True)]


def _list_pieces(latex: str) -> list[_Piece]:
    """Cut after each comma or bar that is outside all groups."""
    pieces, start, depth = [], 0, 0
    for token in _STRUCTURE.finditer(latex):
        depth += (token[0] in ("{", r"\left")) - (token[0] in ("}", r"\right"))
        if not depth and token[0] in (",", r"\mid"):
            pieces.append(_Piece(latex[start : token.end()].strip()))
            start = token.end()
    rest = latex[start:].strip()
    return [*pieces, _Piece(rest)] if rest else pieces


def _runs(pieces: list[_Piece], width: float) -> Iterator[_Piece]:
    """Join the pieces that cling together, as far as they fit a line."""
    run = pieces[0]
    for piece in pieces[1:]:
        joined = f"{run.latex} {piece.latex}"
        if piece.clings and width_of(run.lead + joined) <= width:
            run = run._replace(latex=joined)
        else:
            yield run
            run = piece
    yield run


def _fill(pieces: list[_Piece], width: float) -> list[str]:
    lines: list[str] = []
    used = 0.0
    for run in _runs(pieces, width):
        used += width_of(run.latex)
        if lines and used <= width and not run.opens_line:
            lines[-1] += f" {run.latex}"
        else:
            lines.append(run.lead + run.latex)
            used = width_of(lines[-1])
    return lines
