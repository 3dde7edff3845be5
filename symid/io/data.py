"""Read the data for a formula from a CSV file, without a data-frame library."""

import csv
import gzip
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from itertools import chain, islice
from operator import getitem
from typing import NamedTuple, TextIO

from symid.errors import DataError, unknown_name
from symid.files import ENCODING, Path, located
from symid.io.cells import MISSING, Column, Value, fold
from symid.names import sort_names

MAX_DATA_SIZE = 1_000_000_000
"""The most bytes in a data file, and the most characters that it may unpack to."""
MAX_LINE_LENGTH = 10_000_000

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_TOTALS = {"total", "totals", "grand total", "sum"}
_COUNT_NAMES = {"freq", "frequency", "count", "counts", "n", "weights", "prob", "probability"}
_AMBIGUOUS_COUNT_NAMES = {"weight", "wt", "w", "p"}


class Data(NamedTuple):
    """The distinct rows of some columns of a file, and how much each row weighs."""

    variables: tuple[str, ...]
    counts: dict[tuple[Value, ...], int | Fraction]
    header: tuple[str, ...]


def read_data(
    path: Path, variables: Iterable[str], weights: str | None = None, *, nodes: Iterable[str] = ()
) -> Data:
    """Count the rows of a CSV file by their values of `variables`.

    Parameters
    ----------
    path : str or path-like
        UTF-8 text with a header, and commas, semicolons, tabs or bars between its cells.
        A name that ends in ``.gz`` is unpacked.
    variables : iterable of str
        The columns to read. The others may hold anything.
    weights : str, optional
        The column that holds each row's count or weight.
    nodes : iterable of str, optional
        All names in the graph. Case is ignored in the header unless it tells two of them apart.

    Raises
    ------
    DataError
        For a missing column, or a missing or ambiguous value; the message gives its line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trial.csv")
    ...     _ = path.write_text("drug;sex;n\\n0;f;30\\n1;f;10\\n0;m;10")
    ...     read_data(path, ["drug"], weights="n").counts
    {(0,): 40, (1,): 10}
    """
    names = tuple(sort_names(set(variables)))
    if weights in names:
        raise DataError(f"{weights!r} cannot be both a variable and the weights")
    wanted = names if weights is None else (*names, weights)
    with located(path), _open(path) as stream:
        lines = _lines(stream)
        top = list(islice(lines, _HEADER_WITHIN))
        skipped, delimiter, written, header = _find_header(top, wanted, {*wanted, *nodes})
        rows = _rows(chain(top[skipped:], lines), skipped, delimiter, written)
        columns = [Column(name, delimiter) for name in wanted]
        tally = _tally(rows, columns, [header.index(name) for name in wanted])
        states = [column.states() for column in columns[: len(names)]]
        weight_of = None if weights is None else columns[-1].weights()
        counts: dict[tuple[Value, ...], int | Fraction] = {}
        for cells, repeats in tally.items():
            row = tuple(map(getitem, states, cells))
            weight = 1 if weight_of is None else weight_of[cells[-1]]
            counts[row] = counts.get(row, 0) + repeats * weight
        if not any(counts.values()):
            raise DataError("every weight is zero" if counts else "no rows follow the header")
    return Data(names, counts, tuple(header))


class Cells:
    """The text of those columns of a CSV file that are named after nodes, row by row.

    The file is read as by `read_data`, and must have the `required` columns.
    """

    def __init__(self, path: Path, required: Collection[str], nodes: Collection[str]) -> None:
        self._path = path
        with located(path), _open(path) as stream:
            lines = _lines(stream)
            top = list(islice(lines, _HEADER_WITHIN))
            skipped, self._delimiter, written, self.header = _find_header(top, required, nodes)
            self.nodes = [node for node in nodes if node in self.header]
            _check_header(self.header, self.nodes, skipped)
            places = [self.header.index(node) for node in self.nodes]
            rows = _rows(chain(top[skipped:], lines), skipped, self._delimiter, written)
            self._rows = [(number, [row[i] for i in places]) for number, row in rows]
            if not self._rows:
                raise DataError("no rows follow the header")

    def text(self, node: str) -> list[str]:
        """The node's cells as they are written."""
        index = self.nodes.index(node)
        return [row[index] for _, row in self._rows]

    def values(self, node: str) -> list[Value | None]:
        """What the node's cells stand for, with None for a missing value."""
        column, cells = Column(node, self._delimiter), self.text(node)
        for (number, _), cell in zip(self._rows, cells, strict=True):
            if cell.lower() not in MISSING:
                column.lines.setdefault(cell, number)
        with located(self._path):
            return list(map(column.states().get, cells))


def count_column(header: Iterable[str], nodes: Collection[str]) -> str | None:
    """Return a column that is no node and, by its name, holds counts rather than observations."""
    others = [column for column in header if column and column not in nodes]
    likely = _COUNT_NAMES | _AMBIGUOUS_COUNT_NAMES if len(others) == 1 else _COUNT_NAMES
    return next((column for column in others if column.lower() in likely), None)


def _open(path: Path) -> TextIO:
    if os.path.getsize(path) > MAX_DATA_SIZE:
        raise _too_large()
    if os.fspath(path).lower().endswith(".gz"):
        return gzip.open(path, "rt", encoding=ENCODING, newline="")
    return open(path, encoding=ENCODING, newline="")


def _too_large() -> DataError:
    return DataError(
        f"a data file is limited to {MAX_DATA_SIZE:,} bytes, unpacked; "
        "keep only the columns in the graph, or give each distinct row once with its count"
    )


def _lines(stream: TextIO) -> Iterator[str]:
    """Yield the lines, reading no further than it takes to see that a limit is passed."""
    size = 0
    try:
        while line := stream.readline(MAX_LINE_LENGTH + 1):
            size += len(line)
            if len(line) > MAX_LINE_LENGTH:
                raise DataError(f"a line is limited to {MAX_LINE_LENGTH:,} characters")
            if size > MAX_DATA_SIZE:
                raise _too_large()
            yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"cannot unpack the file as gzip ({error})") from None


def _find_header(
    top: list[str], columns: Collection[str], known: Collection[str]
) -> tuple[int, str, list[str], list[str]]:
    """Find the line that names the columns, below any title.

    Return its number, its delimiter, its cells, and its cells as `known` spells them.
    """
    uses = Counter(map(fold, known))
    spellings = {fold(name): name for name in known if uses[fold(name)] == 1}
    candidates = []
    for number, line in enumerate(top, 1):
        if "\0" in line:
            raise DataError("this is not UTF-8 text; save it as CSV in UTF-8")
        for delimiter in _DELIMITERS:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise DataError(f"line {number}: {error}") from None
            if any(names := [cell.strip() for cell in cells]):
                present = set(names)
                meant = (spellings.get(fold(name), name) for name in names)
                header = [a if b in present else b for a, b in zip(names, meant, strict=True)]
                candidates.append((number, delimiter, names, header))
    if not candidates:
        raise DataError("the file is empty")
    number, delimiter, names, header = max(
        candidates, key=lambda c: (len(set(columns) & set(c[3])), -c[0], len(c[2]))
    )
    _check_header(header, columns, number)
    return number, delimiter, names, header


def _check_header(header: list[str], columns: Iterable[str], number: int) -> None:
    for column in columns:
        if column not in header:
            raise DataError(unknown_name(column, filter(None, header), "column"))
        if header.count(column) > 1:
            raise DataError(f"line {number}: more than one column is called {column!r}")


def _rows(
    lines: Iterable[str], skipped: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row of data with the number of its line."""
    width = max(index for index, name in enumerate(header, 1) if name)
    reader = csv.reader(_trim_ends(lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            row = list(map(str.strip, cells))
            # Alone in its row, a missing value is written as "".
            if any(row) or (len(header) == 1 and cells == [""]):
                if len(row) < width or any(row[len(header) :]):
                    raise DataError(f"line {number}: expected {width} cells, found {len(row)}")
                if row[0].lower() in _TOTALS and "" in row[:width]:
                    raise DataError(f"line {number} is a row of totals; remove it")
                if row == header:
                    raise DataError(f"line {number} repeats the header; remove it")
                yield number, row
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"line {number}: cannot read the row; check its quotes ({error})") from None


def _trim_ends(lines: Iterable[str]) -> Iterator[str]:
    return (line.rstrip(" \r\n") + "\n" for line in lines)


def _tally(
    rows: Iterable[tuple[int, list[str]]], columns: list[Column], indices: list[int]
) -> Counter[tuple[str, ...]]:
    """Count the distinct rows, and tell the columns their cells."""
    tally: Counter[tuple[str, ...]] = Counter()
    for number, row in rows:
        cells = tuple(map(row.__getitem__, indices))
        if cells not in tally:
            for column, cell in zip(columns, cells, strict=True):
                column.lines.setdefault(cell, number)
        tally[cells] += 1
    return tally
