"""Turns frames into blocks of numbers, the same way when fitting and when predicting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from symid.data.states import States, list_states
from symid.errors import DataError, unknown_name
from symid.estimation.data import MOST_CATEGORIES, MOST_STATES, Dataset
from symid.formula.frames import complete_column, read_frame

Blocks = dict[str, np.ndarray]
"""For each node, an array with its features along the last axis."""


@dataclass(frozen=True)
class Column:
    """Categories become an indicator of each. Numbers are standardised.

    `levels` holds the standardised values of a numeric column that takes only a few.
    """

    name: str
    categories: States = ()
    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[float, ...] = ()

    @classmethod
    def learn(cls, name: str, series: nw.Series[Any], categorical: bool = False) -> "Column":
        states, positions = read_states(name, series)
        labelled = series.dtype in (nw.Categorical, nw.Enum)
        if categorical or labelled or not all_numbers(states):
            if len(states) > MOST_CATEGORIES:
                raise DataError(
                    f"the column {name!r} has {len(states):,} categories, such as {states[0]!r}, "
                    f"and the limit is {MOST_CATEGORIES}"
                )
            return cls(name, states)
        distinct = np.array(states, float)
        values = np.sort(distinct[positions])
        centre, scale = values.mean(), values.std() if len(states) > 1 else 1.0
        few = len(states) <= min(MOST_STATES, len(values) // 2)
        return cls(name, (), centre, scale, tuple((distinct - centre) / scale) if few else ())

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    @property
    def state_count(self) -> int:
        """Zero for a continuous column."""
        return len(self.categories or self.levels)

    def encode(self, series: nw.Series[Any]) -> np.ndarray:
        states, positions = read_states(self.name, series)
        if not self.categories:
            if not all_numbers(states):
                raise DataError(f"the column {self.name!r} held numbers when fitting, not text")
            return (np.array(states, float)[positions, None] - self.centre) / self.scale
        for state in states:
            if state not in self.categories:
                raise DataError(
                    f"the column {self.name!r} has the value {state!r}, which was not seen when "
                    f"fitting; those seen are {list_states(self.categories)}"
                )
        codes = np.array([self.categories.index(state) for state in states])
        return np.eye(self.width)[codes[positions]]

    def codes(self, features: Any) -> Any:
        """The position of each row's state; a number counts as the nearest level."""
        if self.categories:
            return features.argmax(-1)
        return abs(features - np.array(self.levels)).argmin(-1)


def all_numbers(states: States) -> bool:
    return all(isinstance(state, int | float) for state in states)


def read_states(name: str, series: nw.Series[Any]) -> tuple[States, np.ndarray]:
    """The distinct values of a complete column, and each row's position among them."""
    alone = complete_column(name, series).alias(name).to_frame().to_native()
    return Dataset(alone, {name: [name]}, drop_missing=False).states(name)


def read_series(frame: Any) -> dict[str, nw.Series[Any]]:
    table = read_frame(frame)
    if not len(table):
        raise DataError("the frame has no rows")
    return {str(label): table.get_column(label) for label in table.columns}


def find_series(series: Mapping[str, nw.Series[Any]], name: str) -> nw.Series[Any]:
    if name not in series:
        raise DataError("in the frame, " + unknown_name(name, series, "column"))
    return series[name]


def encode(series: Mapping[str, nw.Series[Any]], nodes: Mapping[str, Sequence[Column]]) -> Blocks:
    return {
        node: np.hstack([column.encode(find_series(series, column.name)) for column in columns])
        for node, columns in nodes.items()
    }


def take(blocks: Blocks, rows: Any) -> Blocks:
    return {node: block[rows] for node, block in blocks.items()}


def join(blocks: Sequence[np.ndarray], shape: tuple[int, ...] = ()) -> np.ndarray:
    """Put blocks side by side, broadcasting their leading axes with each other and `shape`."""
    shape = np.broadcast_shapes(shape, *(block.shape[:-1] for block in blocks))
    spread = [np.broadcast_to(block, (*shape, block.shape[-1])) for block in blocks]
    return np.concatenate(spread or [np.zeros((*shape, 1))], axis=-1)
