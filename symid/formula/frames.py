"""Data frames in and out, through narwhals."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from symid.data.entries import as_entries, as_exact, check_size
from symid.data.frames import read_frame
from symid.data.states import States, as_states, find_state, plain, sort_states
from symid.errors import DataError, unknown_name
from symid.formula.sources import Score

# What R, dplyr and pandas call the counts of a frequency table.
_COUNT_COLUMNS = ("Freq", "n", "count")


class FrameSource:
    """The rows of a frame. A column is read, and checked, when a marginal first needs it."""

    def __init__(
        self,
        frame: Any,
        weights: str | None,
        variables: Sequence[str] | None,
        states: Mapping[str, Iterable[Hashable]],
    ) -> None:
        data = read_frame(frame)
        labels = {str(label): label for label in data.columns}
        if len(labels) < len(data.columns):
            raise DataError(f"two columns have the same name as text: {data.columns}")
        if not len(data):
            raise DataError("the frame has no rows")
        if weights is not None and not isinstance(weights, str):
            raise DataError(f"weights must name a column, not be a {type(weights).__name__}")
        if variables is None:
            variables = [name for name in labels if name != weights]
        if weights in variables:
            raise DataError(f"the column {weights!r} cannot be both a variable and the weights")
        for name in [*variables, *states, *([] if weights is None else [weights])]:
            if name not in labels:
                raise DataError("in the frame, " + unknown_name(name, labels, "column"))

        self.variables = tuple(variables)
        self.rows = len(data)
        self._frame = data.to_native()
        self._labels = {name: labels[name] for name in variables}
        self._declared = {name: as_states(name, given) for name, given in states.items()}
        self._encoded: dict[str, tuple[States, np.ndarray]] = {}
        self._weights = np.ones(self.rows, np.int64)
        if weights is not None:
            column = complete_column(weights, data.get_column(labels[weights]))
            self._weights = as_entries(
                column.to_numpy(), lambda at: f"the weight {weights!r} in row {at[0]}"
            )
        self.exact = self._weights.dtype == object

    def refuse_counts(self, used: Collection[str]) -> None:
        """Refuse a frequency table, whose rows would otherwise each count once."""
        data = nw.from_native(self._frame, eager_only=True)
        for name in _COUNT_COLUMNS:
            if name in self._labels and name not in used and data.schema[name].is_numeric():
                # Arbitrary objects may not be comparable.
                others = data.drop(name, *(c for c, t in data.schema.items() if t == nw.Object))
                if others.columns and len(others.unique()) == len(data):
                    raise DataError(
                        f"the column {name!r} looks like counts; pass Table.from_frame(frame, "
                        f"weights={name!r}) to use it, or Table.from_frame(frame) to count each "
                        "row once"
                    )

    def states(self, name: str) -> States:
        return self._column(name)[0]

    def mass(
        self,
        free: Sequence[str],
        fixed: Mapping[str, int],
        score: Score | None = None,
        exact: bool = False,
    ) -> np.ndarray:
        shape = [len(self.states(name)) for name in free]
        check_size(free, shape, exact or self.exact)
        rows: Any = slice(None)
        if fixed:
            rows = np.ones(self.rows, bool)
            for name, position in fixed.items():
                rows &= self._column(name)[1] == position
        weights = self._weights[rows]
        if exact and weights.dtype == float:
            weights = as_exact(weights)
        if score:
            weights = weights * score[1][self._column(score[0])[1][rows]]
        cells = np.zeros(len(weights), np.intp)
        for name, size in zip(free, shape, strict=True):
            cells *= size
            cells += self._column(name)[1][rows]
        total = np.zeros(math.prod(shape), weights.dtype)
        np.add.at(total, cells, weights)
        return total.reshape(shape)

    def _column(self, name: str) -> tuple[States, np.ndarray]:
        """Return the states of a column, and the position of each row's state among them."""
        if name not in self._encoded:
            if name not in self._labels:
                raise DataError("in the frame, " + unknown_name(name, self.variables, "column"))
            column = nw.from_native(self._frame, eager_only=True).get_column(self._labels[name])
            states, codes = _encode(name, complete_column(name, column))
            if name in self._declared:
                seen, states = states, self._declared[name]
                codes = np.array([find_state(name, states, state) for state in seen])[codes]
            self._encoded[name] = states, codes.astype(np.int32)
        return self._encoded[name]


def complete_column(name: str, column: nw.Series[Any]) -> nw.Series[Any]:
    missing = column.is_null().to_numpy()
    if column.dtype.is_float():
        missing = missing | np.isnan(column.fill_null(0).to_numpy())
    if missing.any():
        raise DataError(
            f"the column {name!r} has missing values in {missing.sum():,} of {len(column):,} rows, "
            f"first in row {missing.argmax()}; drop or fill those rows first"
        )
    return column


def _encode(name: str, column: nw.Series[Any]) -> tuple[States, np.ndarray]:
    if column.dtype.is_integer() or column.dtype.is_float() or column.dtype == nw.Boolean:
        distinct, codes = np.unique(column.to_numpy(), return_inverse=True)
        if distinct.dtype == np.float32:
            distinct = distinct.astype(str).astype(float)  # So that 0.1 stays 0.1.
        return tuple(distinct.tolist()), codes
    values = column.to_list()
    try:
        states = sort_states(map(plain, set(values)))
    except TypeError as error:
        raise DataError(f"the values of the column {name!r} cannot be states: {error}") from None
    positions = {state: i for i, state in enumerate(states)}
    return states, np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
