"""Split lines of text into rows of cells, for data files and for tables that hold a graph."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symid.errors import SymidError

DELIMITERS = "\t;,|"


class Row(NamedTuple):
    """The number of a row's first line, and its cells without the spaces around them."""

    line: int
    cells: list[str]


def refuse_binary(lines: Iterable[str], error: type[SymidError]) -> None:
    """UTF-16 and binary files can decode as UTF-8, but are full of zeros."""
    if any("\0" in line for line in lines):
        raise error("this is not UTF-8 text", "save it as CSV in UTF-8")


def split_rows(
    lines: Iterable[str],
    delimiter: str,
    error: type[SymidError],
    first: int = 1,
    cells_span_lines: bool = True,
) -> Iterator[Row]:
    """Yield every row, empty ones too. `first` is the number of the first line."""
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    # Where a quoted cell may span lines, only a strict reader notices a quote that is left open.
    reader = csv.reader(
        trimmed, delimiter=delimiter, skipinitialspace=True, strict=cells_span_lines
    )
    number = first
    try:
        for cells in reader:
            if not cells_span_lines and any("\n" in cell for cell in cells):
                raise error(f"line {number}: a quote is not closed on its line")
            yield Row(number, list(map(str.strip, cells)))
            number = first + reader.line_num
    except csv.Error as cause:
        raise error(f"line {number}: cannot read the row", f"check its quotes ({cause})") from None


def are_row_numbers(cells: list[str]) -> bool:
    """Whether the cells count rows, as R does from 1 and pandas from 0."""
    return any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))
