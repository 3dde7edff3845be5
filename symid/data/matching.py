"""Which column stands for which node, and which columns look like counts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from symid.data.cells import fold
from symid.errors import DataError, QueryError, unknown_name
from symid.names import sort_names

Columns = Mapping[str, str | Sequence[str]]
"""The column, or columns, that stand for some nodes."""

COUNT_NAMES = {"freq", "frequency", "count", "counts", "n", "weights", "prob", "probability"}
COUNT_NAMES |= {"nobs", "fweight"}
"""What R, Stata, dplyr and pandas call the counts of a frequency table."""
WEIGHT_NAMES = {"weight", "wt"}
"""Beside other measurements, these are more likely a body's weight."""
VAGUE_NAMES = {"w", "p", "size", "value", "total", "cases", "number", "proportion", "share", "0"}
"""These suggest counts only in a table that has the shape of a frequency table."""

# R and Stata put dots and underscores in place of the spaces and hyphens in a name.
_JOINS = re.compile(r"(?<=[^\W_])[ ._-](?=[^\W_])")


def name_form(name: str) -> str:
    """What is left of a name without its case and the marks between its words."""
    return _JOINS.sub(" ", fold(name))


def says_counts(name: str) -> bool:
    """Whether a column's name says that it counts observations."""
    return bool(re.search(r"freq|count|fweight|^_?n_?$|^n[ ._]|^num|^cases$", fold(name)))


def says_survey(name: str) -> bool:
    """Whether a column's name is one that surveys give their weights."""
    return not says_counts(name) and bool(re.search(r"weight|wgh?t|wt|^pw$", fold(name)))


def name_words(name: str) -> list[str]:
    """The words of a name, as "count" is that of ``COUNT(*)``."""
    return re.findall(r"[^\W_]+", fold(name))


def may_hold_counts(name: str) -> bool:
    """Whether this name suggests a column of counts."""
    words = name_words(name)
    is_vague = " ".join(words) in WEIGHT_NAMES | VAGUE_NAMES
    return is_vague or not COUNT_NAMES.isdisjoint(words)


def match_names(names: Collection[str], header: Iterable[str]) -> dict[str, str]:
    """Find the column of each name: the one spelled alike, or else the one of the same form.

    A column never stands in for a name if it could as well stand for another.
    """
    header = set(header)
    found = {name: name for name in names if name in header}
    spare, claims = defaultdict(list), defaultdict(list)
    for column in sort_names(header.difference(found)):
        spare[name_form(column)].append(column)
    for name in names:
        claims[name_form(name)].append(name)
    for form, (name, *rivals) in claims.items():
        if rivals or name in found or not spare[form]:
            continue
        if len(spare[form]) > 1:
            first, second = spare[form][:2]
            raise DataError(
                f"the columns {first!r} and {second!r} could both stand for {name!r}",
                "spell one of them as the graph does",
            )
        found[name] = spare[form][0]
    return found


def given_columns(columns: Columns | None, nodes: Collection[str]) -> dict[str, list[str]]:
    """Check the user's mapping from nodes to columns."""
    if columns is not None and not isinstance(columns, Mapping):
        raise QueryError(f"columns must map nodes to columns, not be a {type(columns).__name__}")
    found: dict[str, list[str]] = {}
    for node, given in (columns or {}).items():
        if node not in nodes:
            raise QueryError("in columns, " + unknown_name(node, nodes, "observed node"))
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        found[node] = [str(given)] if is_one else [str(name) for name in given]
        if not found[node]:
            raise QueryError(f"columns gives the node {node!r} no column")
    return found
