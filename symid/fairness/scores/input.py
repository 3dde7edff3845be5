"""Reads scores, groups and weights from arrays or frames."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from symid.arguments import brief
from symid.data import Column, Weights, read_data
from symid.data.column import strata_of
from symid.data.frames import FrameSheet
from symid.data.matching import match_names
from symid.errors import DataError, QueryError, unknown_name
from symid.extras import needs_extra
from symid.fairness.inputs import as_array, vector_column
from symid.fairness.lots import fingerprints, number_keys, stirred

with needs_extra("fairness"):
    from scipy import sparse


class Table:
    """The X of a call. `keys` are a frame's column names, or an array's column positions."""

    def __init__(self, X: Any) -> None:
        self.given, self.is_frame = X, hasattr(X, "columns")
        if self.is_frame:
            self.size, self.keys = self._sheet.size, list(X.columns)
            self.is_vector = False
            return
        if sparse.issparse(X):
            self._array = sparse.csr_array(X)
        else:
            self._array = as_array(X)
            if self._array.ndim == 1 and self._array.size and isinstance(self._array[0], list):
                raise DataError("the rows of X differ in length")
        if self._array.ndim not in (1, 2):
            raise DataError(f"X must be a frame or an array of rows, not {brief(X)}")
        if self._array.shape[1:] == (0,):
            raise DataError(
                f"X has 0 feature(s) (shape={self._array.shape}) while a minimum of 1 is required."
            )
        self.size, self.is_vector = self._array.shape[0], self._array.ndim == 1
        self.keys = list(range(1 if self.is_vector else self._array.shape[1]))

    @cached_property
    def _sheet(self) -> FrameSheet:
        return FrameSheet(self.given)

    def find(self, key: Any) -> Any:
        """The key as X spells it."""
        if isinstance(key, Hashable) and key in self.keys:
            return self.keys[self.keys.index(key)]
        names = [own for own in self.keys if isinstance(own, str)]
        if isinstance(key, str) and (found := match_names([key], names)):
            return found[key]
        raise DataError("in X, " + unknown_name(key, map(str, self.keys), "column"))

    def column(self, key: Any, declared: bool = False) -> Column:
        """One column, with no value missing."""
        key = self.find(key)
        if not self.is_frame:
            return vector_column(f"column {key} of X", self._slice(key), None, literal=declared)
        column = self._sheet.column(str(key), declared)
        if gaps := int(column.gaps.sum()):
            raise DataError(f"the column {key!r} is missing in {gaps:,} of {self.size:,} rows")
        return column

    def counts(self, used: Sequence[Any], weights: Weights) -> np.ndarray:
        """Each row's count, by the rule for any frame of which only the `used` columns are read."""
        if self.is_frame:
            return read_data(self.given, map(str, used), weights=weights).weights.astype(float)
        if weights is not None and weights is not False:
            raise QueryError("weights names a column, and X is not a frame", "pass sample_weight")
        return np.ones(self.size)

    def fingerprints(self, keys: Sequence[Any]) -> np.ndarray:
        """A whole number for each row, which only its values in these columns decide."""
        if not self.is_frame and sparse.issparse(self._array):
            cells, prints = self._array[:, keys].tocoo(), np.zeros(self.size, np.uint64)
            marks = stirred(stirred(cells.col.astype(np.uint64)) + number_keys(cells.data))
            np.add.at(prints, cells.row, marks * (cells.data != 0))
            return prints
        columns = []
        for key in keys:
            with suppress(DataError):  # Cells such as lists are for the estimator alone to read.
                columns.append(
                    self._sheet.column(str(key), declared=True, literal=True)
                    if self.is_frame
                    else Column.of(str(key), self._slice(key), literal=True)
                )
        return fingerprints(columns, self.size)

    def _slice(self, key: int) -> np.ndarray:
        if sparse.issparse(self._array):
            return self._array[:, [key]].toarray()[:, 0]
        return self._array if self.is_vector else self._array[:, key]


def listed_keys(keys: Any) -> list[Any]:
    """No key, one or several, as a list."""
    return [] if keys is None else list(keys) if isinstance(keys, list | tuple) else [keys]


def vector(values: Any, what: str, size: int | None = None) -> np.ndarray:
    """One value for each row, with none missing."""
    return vector_column(what, values, size, literal=True).values()


def numbers(column: Column, what: str) -> np.ndarray:
    """The values as finite floats."""
    if not column.holds_numbers:
        raise DataError(f"{what} must be numbers")
    if not np.isfinite(column.distinct.astype(float)).all():
        raise DataError(f"{what} must be finite, and not inf")
    return column.numbers()


def row_weights(weights: Any, size: int) -> np.ndarray:
    """Sample weights, which default to 1."""
    if weights is None:
        return np.ones(size)
    found = numbers(vector_column("sample_weight", weights, size), "sample_weight")
    if (found < 0).any() or not found.any():
        raise DataError("sample_weight must not be negative, nor zero in every row")
    return found


def row_groups(table: Table, sensitive: Any, groups: Any) -> Column:
    """Each row's group: a value, or a tuple of them if there are several sensitive columns."""
    keys = listed_keys(sensitive)
    if keys and groups is not None:
        raise QueryError("name X's sensitive column with sensitive=, or pass groups=, but not both")
    if not keys and groups is None:
        raise QueryError(
            "each row's group is needed", "pass groups= to this call too, or set sensitive="
        )
    if isinstance(groups, Column):
        return groups
    parts = [table.column(key, declared=True) for key in keys]
    first, *others = parts or [vector_column("groups", groups, table.size, literal=True)]
    if not others:
        return first
    firsts, codes = strata_of((part.codes for part in parts), table.size)
    crossed = zip(*(part.values()[firsts].tolist() for part in parts), strict=True)
    return replace(first, distinct=np.fromiter(crossed, object, len(firsts)), codes=codes)


def rows_by_group(groups: Column) -> dict[Any, np.ndarray]:
    """The positions of each group's rows."""
    order, ends = np.argsort(groups.codes, kind="stable"), np.bincount(groups.codes).cumsum()
    return dict(zip(groups.states, np.split(order, ends)[: len(ends)], strict=True))
