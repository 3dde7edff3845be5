"""Adjacency matrices, from text, arrays and frames. The row causes the column."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

from symid.data.delimited import Row, are_row_numbers
from symid.errors import GraphError, ParseError, SymidError
from symid.graph import Graph
from symid.io.attributes import unsupported_class
from symid.io.builder import GraphBuilder
from symid.io.grid import MISSING, as_number, read_grid, read_top
from symid.io.lines import shown

Entries = dict[tuple[str, str], float]
"""The cells that are not zero, by the names of their row and column."""

# For each coding of edge ends, the arrow between u and v for the cells (u, v) and (v, u).
_END_CODES: dict[str, dict[tuple[float, float], str]] = {
    "causal-learn": {(-1, 1): "->", (1, -1): "<-", (1, 1): "<->"},
    "pcalg-pag": {(2, 3): "->", (3, 2): "<-", (2, 2): "<->"},
}
_ALL_CODES = {"causal-learn": {-1, 1, 2}, "pcalg-pag": {1, 2, 3}}
CODINGS = ("rows", "columns", "mutual", *_END_CODES)

_TRUTH = {"true": 1.0, "false": 0.0}
_TRANSPOSED_CORNER = re.compile(r"(to|effect|child|target)\W+(from|cause|parent|source)", re.I)


def recognises(text: str) -> bool:
    """Whether the text begins as a square table of numbers does, with or without labels."""
    grid = read_top(text)
    if grid is None or len(grid.rows) < 2:
        return False
    first, *rest = (row.cells for row in grid.rows)
    width = len(rest[0])
    inner = [cell for cells in rest for cell in cells[1:]]
    if 2 * sum(cell in ("", "-") or _value(cell) is not None for cell in inner) <= len(inner):
        return False
    if grid.delimiter == ";" and not any(inner):
        return False
    if len(rest) > width:
        return False
    if width > 2:
        return True
    # Two columns of numbers may also be a list of edges between numbered nodes.
    diagonal = [cells[i : i + 1] for i, cells in enumerate([first, *rest][-2:])]
    return all(cell and _value(cell[0]) == 0 for cell in diagonal)


def parse(text: str, *, coding: str = "rows") -> Graph:
    r"""Read a square table whose names stand above it, beside it, both or nowhere.

    Parameters
    ----------
    text : str
        Without labels, the nodes are X1, X2 and so on.
    coding : str
        As for `from_adjacency`.

    Examples
    --------
    >>> parse(",X,Y\nX,0,1\nY,0,0")
    Graph('X -> Y')
    """
    rows = read_grid(text).rows
    top, side, body = _labels(rows)
    if side and coding == "rows" and _TRANSPOSED_CORNER.fullmatch(rows[0].cells[0]):
        coding = "columns"
    row_names, names = _names(side, top, len(body))
    entries: Entries = {}
    values: dict[str, float | None] = {}
    for u, (line, cells) in zip(row_names, body, strict=True):
        for v, cell in zip(names, cells, strict=True):
            value = values[cell] if cell in values else values.setdefault(cell, _value(cell))
            if value:
                entries[u, v] = value
            elif value is None and not (u == v and (cell in MISSING or cell == "-")):
                problem = "a value is missing" if cell in MISSING else f"{shown(cell)} is no number"
                raise ParseError(f"line {line}, column {v!r}: {problem}; write 0 for no edge")
    return _graph(names, entries, coding)


def from_adjacency(
    matrix: Any, names: Iterable[str] | None = None, *, coding: str = "rows"
) -> Graph:
    """Make a graph of an adjacency matrix.

    Parameters
    ----------
    matrix : square array, nested lists, or a pandas or polars frame
        Zero is no edge. If any entry is not 0 or 1, each is kept as its edge's ``weight``.
    names : iterable of str, optional
        By default a frame's columns, or else X1, X2 and so on.
    coding : {"rows", "columns", "mutual", "causal-learn", "pcalg-pag"}
        With ``"rows"`` the row causes the column, and with ``"columns"`` the column causes the
        row (LiNGAM, pcalg's ``amat.cpdag``). ``"mutual"`` is ``"rows"`` in which a pair of equal
        entries is a bidirected edge. The last two are those libraries' codes for edge ends.

    Examples
    --------
    >>> from_adjacency([[0, 1], [0, 0]], ["X", "Y"])
    Graph('X -> Y')
    >>> from_adjacency([[0, 1], [1, 0]], coding="causal-learn")
    Graph('X1 <-> X2')
    """
    import numpy as np

    top = [str(name) for name in getattr(matrix, "columns", ())]
    side = [str(name) for name in matrix.index] if top and hasattr(matrix, "index") else []
    try:
        array = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    except ValueError:
        raise GraphError("the rows of an adjacency matrix must be of one length") from None
    if top and array.ndim == 2 and array.shape[1] == len(array) + 1:
        top, side, array = top[1:], list(map(str, array[:, 0])), array[:, 1:]
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise GraphError(f"an adjacency matrix is square, but this has the shape {array.shape}")
    if array.dtype.kind not in "biuf" and not all(
        isinstance(cell, Real | np.bool_) for cell in array.flat
    ):
        raise GraphError("an adjacency matrix holds numbers, but some entry is missing or is none")
    row_names, labels = _names(side, top, len(array))
    if names is not None:
        given = _checked([names] if isinstance(names, str) else list(names))
        if len(given) != len(array):
            raise GraphError(f"expected {len(array)} names, found {len(given)}")
        renamed = dict(zip(labels, given, strict=True))
        row_names, labels = [renamed[name] for name in row_names], given
    entries = {
        (row_names[i], labels[j]): float(array[i, j]) for i, j in np.argwhere(array).tolist()
    }
    return _graph(labels, entries, coding)


def _value(cell: str) -> float | None:
    return _TRUTH[cell.lower()] if cell.lower() in _TRUTH else as_number(cell)


def _labels(rows: list[Row]) -> tuple[list[str], list[str], list[Row]]:
    """Split a table into the labels above it, those beside it, and its square of entries."""
    first, *rest = rows
    width = len(rest[0].cells) if rest else len(first.cells)
    for line, cells in rest:
        if len(cells) != width:
            raise ParseError(f"line {line}: expected {width} cells, found {len(cells)}")
    head = first.cells
    if len(rest) == width - 1 and len(head) == width - 1:
        head = ["", *head]  # R's write.table leaves out the corner.
    if len(head) != width:
        raise ParseError(f"line {first.line}: expected {width} cells, found {len(head)}")

    def beside(body: list[Row]) -> tuple[list[str], list[Row]]:
        return [row.cells[0] for row in body], [Row(line, cells[1:]) for line, cells in body]

    if len(rest) == width:
        return head, [], rest
    if len(rows) == width:
        blank_corner = head[0] in ("", "-") and set(map(_value, head[1:])) <= {0, 1}
        if _value(head[0]) is not None or (blank_corner and rest and rest[0].cells[1] == head[0]):
            return [], [], rows
        return head[1:], *beside(rest)
    if len(rows) == width - 1 and all(_value(cell) is not None for cell in head[1:]):
        return [], *beside(rows)
    raise ParseError(
        f"a table of {len(rows)} rows and {width} columns may be data, but is no graph: "
        "an adjacency matrix is square, and an edge list has a header such as from,to"
    )


def _names(side: list[str], top: list[str], size: int) -> tuple[list[str], list[str]]:
    """Return the names of the rows and of the columns, which may stand in different orders."""
    if not (side and top):
        names = _checked(side or top) or [f"X{number}" for number in range(1, size + 1)]
        return names, names
    if set(side) == set(_checked(top)):
        return side, top
    if list(map(_loosely, side)) == list(map(_loosely, top)):
        return _checked(side), side
    if are_row_numbers(side):
        return top, top
    if are_row_numbers(top):
        return _checked(side), side
    stray = min(set(side) - set(top) or set(top) - set(side))
    raise ParseError(
        f"the rows and columns of an adjacency matrix have the same names, but {shown(stray)} "
        "is only among one of them; is this a table of data?"
    )


def _loosely(name: str) -> str:
    # R's read.csv writes "blood pressure" as blood.pressure in the header alone.
    return re.sub(r"\W", ".", name.casefold())


def _checked(names: list[str]) -> list[str]:
    if not all(isinstance(name, str) and name for name in names):
        raise ParseError("every row and column of the matrix needs a name, in its first cell")
    for name, uses in Counter(names).items():
        if uses > 1:
            raise ParseError(f"more than one row or column is called {shown(name)}")
    return names


def _graph(names: Sequence[str], entries: Entries, coding: str) -> Graph:
    if coding not in CODINGS:
        raise SymidError(f"coding is one of {', '.join(CODINGS)}, not {coding!r}")
    for (u, v), value in entries.items():
        if not math.isfinite(value):
            raise GraphError(f"the entry for {u!r} and {v!r} is missing or infinite")
        if u == v:
            raise GraphError(
                f"the diagonal holds {value:g} for {u!r}, which would be a cycle; "
                "is this a table of data or of correlations?"
            )
    builder = GraphBuilder()
    builder.nodes.update(dict.fromkeys(names))
    weighted = coding not in _END_CODES and set(entries.values()) != {1}
    for (u, v), value in entries.items():
        back = entries.get((v, u), 0)
        if coding in _END_CODES:
            arrow = _coded_arrow(u, v, (value, back), coding)
        elif not back:
            arrow = "<-" if coding == "columns" else "->"
        elif coding == "mutual" and back == value:
            arrow = "<->"
        else:
            raise _ambiguous_pair(u, v, (value, back))
        weight = [("weight", repr(value).removesuffix(".0"))] if weighted else []
        builder.connect([u], arrow, [v], weight)
    return builder.build()


def _coded_arrow(u: str, v: str, codes: tuple[float, float], coding: str) -> str:
    if arrow := _END_CODES[coding].get(codes):
        return arrow
    evidence = f"the entries {codes[0]:g} and {codes[1]:g} between {u!r} and {v!r}"
    if _ALL_CODES[coding].issuperset(codes):
        raise unsupported_class(f"{evidence} make the graph partially directed")
    raise GraphError(f"{evidence} are no edge in the coding {coding!r}")


def _ambiguous_pair(u: str, v: str, codes: tuple[float, float]) -> GraphError:
    start = f"the matrix joins {u!r} and {v!r} both ways ({codes[0]:g} and {codes[1]:g})"
    if codes[0] == codes[1]:
        return GraphError(
            f"{start}, which may be a bidirected edge, an undirected edge of a partially directed "
            "graph, or a cycle; for bidirected edges, pass coding='mutual' to from_adjacency"
        )
    for coding, known in _ALL_CODES.items():
        if known.issuperset(codes):
            return GraphError(
                f"{start}, which is a cycle unless these are codes for the ends of an edge; "
                f"if they are, pass coding={coding!r} to from_adjacency"
            )
    return GraphError(f"{start}, which is a cycle; is this a table of data?")
