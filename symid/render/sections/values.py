"""A formula's values."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from symid.latex_names import name_to_latex
from symid.render.blocks import Block, Columns, Formula, Inline, Line, Name, Number, Paragraph, Sign

if TYPE_CHECKING:
    from sympy import Expr

    from symid.formula import Table

Rows = Sequence[tuple[dict[str, Any], Any]]
"""Assignments of states, each with its value, as ``Table.items`` gives them."""


def values(table: "Table", query: "Expr") -> Iterator[Block]:
    """A table under the variables and the query; or one number as an equation."""
    if table.variables:
        yield side_by_side([[Formula(query)]], [list(table.items())])
    else:
        line: Line = [Formula(query), " = ", Number(table.item())]
        yield Paragraph(line, math=[line])


def side_by_side(headings: Sequence[Line], tables: Sequence[Rows]) -> Columns:
    """Tables with the same rows, each under its heading."""
    header: list[Line] = [*([axis(name)] for name in tables[0][0][0]), *headings]
    rows: list[list[Line]] = [
        [*([state(s)] for s in cells[0][0].values()), *([Number(value)] for _, value in cells)]
        for cells in zip(*tables, strict=True)
    ]
    return Columns([header, *rows], numbers=len(tables))


def axis(name: str) -> Inline:
    """The name of a variable, or of a symbol such as x'."""
    stem = name.rstrip("'")
    if stem == name or not stem.isalnum():
        return Name(name)
    return Sign(name, name_to_latex(stem) + name[len(stem) :])


def state(value: Any) -> Inline:
    """A state, with all its digits."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return Number(str(value)) if is_number else str(value)
