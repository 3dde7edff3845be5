"""Data that come in batches, each of which may hold only some of the nodes."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from symid.arguments import instance_of, listed
from symid.data.column import GAP, Column
from symid.data.dataset import Dataset
from symid.data.matching import Columns, given_columns, match_names
from symid.data.reading import Weights, read_data
from symid.errors import DataError, QueryError, unknown_name
from symid.names import Names


class BatchReader:
    """Calls `read_data` with as much of `columns` and `categorical` as applies to a batch."""

    def __init__(
        self,
        nodes: Iterable[str],
        hidden: Iterable[str],
        columns: Columns | None,
        weights: Weights,
        categorical: Names,
    ) -> None:
        self._nodes, self._hidden, self._weights = list(nodes), list(hidden), weights
        if weights is not None and weights is not False:
            instance_of("weights", weights, str, "the name of a column", error=DataError)
        self.columns = given_columns(columns, self._nodes)
        known = set(self._nodes).union(*self.columns.values())
        self._categorical = [] if categorical is None else listed("categorical", categorical)
        for name in self._categorical:
            if not isinstance(name, str) or not match_names([name], known):
                raise QueryError("in categorical, " + unknown_name(name, known, "node or column"))

    def read(self, batch: Any, needed: Collection[str] = ()) -> Dataset:
        """Read the nodes that have all their columns in the batch, as the `needed` ones must."""
        given = {node: own for node, own in self.columns.items() if node in needed}
        for node in self.columns.keys() - given.keys():
            with suppress(DataError):  # Any fault but its absence shows again below.
                read_data(batch, [node], columns={node: self.columns[node]}, weights=False)
                given[node] = self.columns[node]
        nodes = [node for node in self._nodes if node in given or node not in self.columns]
        options: dict[str, Any] = {"hidden": self._hidden, "weights": self._weights}
        data = read_data(batch, nodes, columns=given, **options)
        data.require(needed)
        present = set(data.names).union(*data.names.values())
        if declared := match_names(set(self._categorical), present).values():
            return read_data(batch, nodes, columns=given, categorical=declared, **options)
        return data


def stacked(columns: Sequence[Column]) -> Column:
    """The rows of one column in several batches, with its text read as if it had come at once."""
    name, declared = columns[0].name, any(column.declared for column in columns)
    values = np.concatenate([c.distinct for c in columns if len(c.distinct)] or [np.empty(0)])
    whole = Column.of(
        name, values, declared=declared, literal=declared, place=lambda _: "over all batches"
    )
    if not whole.holds_numbers and any(len(c.distinct) and c.holds_numbers for c in columns):
        raise DataError(
            f"the column {name!r} has changed between numbers and text",
            "code it in one way in every batch",
        )
    moves = np.split(whole.codes, np.cumsum([len(column.distinct) for column in columns])[:-1])
    codes = [np.append(own, GAP)[c.codes] for own, c in zip(moves, columns, strict=True)]
    return replace(whole, codes=np.concatenate(codes, dtype=np.int32))
