"""Make a `Table` of the rows of a data file."""

from typing import Any

import numpy as np

from symid.data.entries import uniform
from symid.data.states import States, sort_states
from symid.errors import DataError, unknown_name
from symid.formula.frames import FrameSource
from symid.formula.table import Table
from symid.io.data import Data


def as_table(data: Data, *, exact: bool = False) -> Table:
    """Wrap the rows. As for a frame, only the marginals that a formula needs are ever built."""
    return Table._from_source(_RowSource(data, exact))


class _RowSource(FrameSource):
    """A frame's way of summing rows, over columns that no frame library holds."""

    def __init__(self, data: Data, exact: bool) -> None:
        self.variables = data.variables
        self.rows = len(data.counts)
        self._weights = uniform(np.array(list(data.counts.values()), dtype=object))
        if self._weights.dtype == object and not exact:
            self._weights = self._weights.astype(float)
        self.exact = self._weights.dtype == object
        columns = zip(*data.counts, strict=True)
        self._encoded = dict(zip(data.variables, map(_encode, columns), strict=True))

    def _column(self, name: str) -> tuple[States, np.ndarray]:
        if name not in self._encoded:
            raise DataError(unknown_name(name, self.variables, "column"))
        return self._encoded[name]


def _encode(column: tuple[Any, ...]) -> tuple[States, np.ndarray]:
    states = sort_states(set(column))
    positions = {state: position for position, state in enumerate(states)}
    return states, np.array([positions[value] for value in column], np.int32)
