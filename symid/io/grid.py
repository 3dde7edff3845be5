"""Split the text of an edge list or a matrix into rows of cells."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from symid.data.cells import is_number, number_text
from symid.data.delimited import DELIMITERS, Row, refuse_binary, split_rows
from symid.errors import ParseError
from symid.io.lines import plain_text, shown

MISSING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL"})
R_ROW_LABEL = re.compile(r'^ *+\[([0-9]++),\](?= ++["0-9])', re.MULTILINE)
"""How R numbers the rows when it prints a matrix, such as the arcs of a bnlearn network."""

_R_COLUMN_LABEL = re.compile(r"\[,([0-9]++)\]")
_QUOTED = re.compile(r'"[^"]*+"')
_SAMPLE_LINES = 50


class Grid(NamedTuple):
    """The rows of a table, and the titles and comments that stand above it."""

    rows: list[Row]
    above: list[Row]
    delimiter: str


def read_grid(text: str) -> Grid:
    """Read the rows that hold anything, leaving out columns at either side that hold nothing."""
    text = plain_text(text)
    refuse_binary([text], ParseError)
    if R_ROW_LABEL.search(text):
        text = _R_COLUMN_LABEL.sub(r"V\1", R_ROW_LABEL.sub(r"\1", text))
    delimiter = _delimiter(text)
    rows: list[Row] = []
    above: list[Row] = []
    for row, commented in _rows(text, delimiter):
        filled = len(row.cells) - row.cells.count("")
        if not rows and (commented or filled == 1):
            above.append(row)
        elif not commented:
            rows.append(row)
        elif filled > 1 and row.cells[0].lstrip("#")[:1].strip():
            raise ParseError(
                f"line {row.line}: {shown(row.cells[0])} may be a name or a comment; "
                "put a name in double quotes, or a space after a comment's #"
            )
    if not rows:
        raise ParseError(
            "found no table: expected cells between commas, semicolons or tabs"
            if above
            else "the graph is empty"
        )
    start = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    end = max(max(i for i, cell in enumerate(row.cells, 1) if cell) for row in rows)
    return Grid([Row(row.line, row.cells[start:end]) for row in rows], above, delimiter)


def read_top(text: str) -> Grid | None:
    """Read the first rows, or return None if they are no table."""
    try:
        return read_grid("\n".join(_sample(plain_text(text[:1_000_000]))))
    except ParseError:
        return None


def as_number(cell: str) -> float | None:
    """The value of a cell that holds a number, with a decimal point or comma."""
    return float(number_text(cell)) if is_number(cell) else None


def _sample(text: str) -> list[str]:
    return text.lstrip("\n").split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]


def _delimiter(text: str) -> str:
    """Choose the mark that splits most lines alike, and spaces only if there is no other."""
    lines = [_QUOTED.sub("q", line).strip() for line in _sample(text)]
    lines = [line for line in lines if line and not line.startswith("#")]

    def agreement(mark: str) -> tuple[int, int]:
        counts = Counter(line.count(mark) for line in lines if mark in line)
        return counts.total(), max(counts.values(), default=0)

    best = max(DELIMITERS, key=agreement)
    # A tab after each comma is spacing.
    if best == "\t" and agreement(best)[0]:
        best = next((m for m in ";," if all(m + "\t" in line for line in lines)), best)
    spaced = agreement(" ")[0]
    return best if 2 * agreement(best)[0] >= spaced else " "


def _rows(text: str, delimiter: str) -> Iterator[tuple[Row, bool]]:
    """Yield each row that holds anything, and whether it is written as a comment."""
    lines = [line.strip(" ") for line in text.replace("\xa0", " ").split("\n")]
    comments = {number for number, line in enumerate(lines, 1) if line.startswith("#")}
    for number in comments:
        lines[number - 1] = lines[number - 1].replace('"', "")
    for row in split_rows(lines, delimiter, ParseError, cells_span_lines=False):
        if any(row.cells):
            yield row, row.line in comments
