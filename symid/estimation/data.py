"""Reads the columns that an estimate uses, and turns them into arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from symid.data import Column, Design
from symid.data.states import States, find_state, list_states, sort_states
from symid.errors import DataError, QueryError, unknown_name
from symid.formula.frames import FrameSource, read_frame
from symid.graph import Graph
from symid.io.cells import MISSING, is_number
from symid.names import sort_names

MOST_STATES = 20
"""A numeric column with more distinct values than this counts as continuous."""
MOST_CATEGORIES = 200
_YES_NO = [
    ("1", "0"),
    ("1.0", "0.0"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("treated", "control"),
    ("treatment", "control"),
    ("treated", "untreated"),
]

Columns = Mapping[str, str | Sequence[str]]


def node_columns(graph: Graph, frame: Any, columns: Columns | None) -> dict[str, list[str]]:
    """The columns of each observed node that the frame has."""
    present = [str(name) for name in read_frame(frame).columns]
    found = assign_columns(graph, [node for node in graph.observed if node in present], columns)
    for name in (name for node in sort_names(found) for name in found[node]):
        if name not in present:
            raise DataError("in the frame, " + unknown_name(name, present, "column"))
    return found


def assign_columns(
    graph: Graph, nodes: Iterable[str], columns: Columns | None
) -> dict[str, list[str]]:
    """Give each of `nodes` the column of its name, unless `columns` gives it others."""
    if columns is not None and not hasattr(columns, "items"):
        raise QueryError(f"columns must map nodes to columns, not be a {type(columns).__name__}")
    found = {node: [node] for node in nodes}
    for node, given in (columns or {}).items():
        if node not in graph.observed:
            raise QueryError("in columns, " + unknown_name(node, graph.observed, "observed node"))
        found[node] = [given] if isinstance(given, str) else [str(name) for name in given]
        if not found[node]:
            raise QueryError(f"columns gives the node {node!r} no column")
    owners: dict[str, str] = {}
    for node in sort_names(found):
        for name in found[node]:
            if owners.setdefault(name, node) != node:
                raise QueryError(f"the column {name!r} stands for {owners[name]!r} and {node!r}")
    return found


class Dataset:
    """The complete rows of the columns of some nodes."""

    def __init__(self, frame: Any, columns: Mapping[str, list[str]], drop_missing: bool) -> None:
        self.columns = columns
        names = [name for node in sort_names(columns) for name in columns[node]]
        source = FrameSource(frame, None, None, {})
        try:
            source.refuse_counts(names)
        except DataError as error:
            raise DataError(
                f"{str(error).partition(';')[0]}, which are not supported; give one row per "
                "observation, or drop that column to count each row once"
            ) from None
        data = read_frame(frame)
        series = {str(label): data.get_column(label) for label in data.columns}
        gaps = {name: _gaps(series[name]) for name in names}
        incomplete = np.any(list(gaps.values()), axis=0)
        self.dropped, self.size = int(incomplete.sum()), int((~incomplete).sum())
        if self.dropped and not (drop_missing and self.size):
            counts = ", ".join(f"{k!r} in {v.sum():,}" for k, v in gaps.items() if v.any())
            raise DataError(
                f"values are missing: {counts} of {len(data):,} rows; fill them, or pass "
                f'missing="drop" to use the {self.size:,} complete rows, at a risk of bias'
            )
        kept = np.flatnonzero(~incomplete)
        self._values = {name: _values(name, series[name][kept]) for name in names}
        self._texts = {name for name in names if series[name].dtype in (nw.String, nw.Object)}

    def matrix(self, nodes: Iterable[str]) -> np.ndarray:
        """The nodes' columns as numbers; text becomes an indicator of each value but the first."""
        blocks = [np.empty((self.size, 0))]
        for name in (name for node in sort_names(nodes) for name in self.columns[node]):
            if self._values[name].dtype != object:
                blocks.append(self._values[name].astype(float)[:, None])
                continue
            states, codes = self._encode(name)
            if len(states) > MOST_CATEGORIES:
                raise DataError(
                    f"the column {name!r} has {len(states):,} categories, such as {states[0]!r}, "
                    f"and the limit is {MOST_CATEGORIES}; if it holds numbers, convert it"
                )
            if name in self._texts:
                _refuse_numbers_as_text(name, states)
            blocks.append(codes[:, None] == np.arange(1, len(states)))
        return np.hstack(blocks)

    def design(self, nodes: Iterable[str]) -> Design:
        """The nodes' columns, for the learners."""
        self.matrix(nodes := list(nodes))  # Refuses columns that cannot serve.
        values = {name: self._values[name] for node in nodes for name in self.columns[node]}
        columns = (
            Column.of(name, own, declared=own.dtype == object, literal=True)
            for name, own in values.items()
        )
        return Design.of(columns, self.size)

    def is_continuous(self, node: str) -> bool:
        """Whether a column of the node has too many numbers to be taken as states."""
        arrays = (self._values[name] for name in self.columns[node])
        return any(a.dtype != object and len(np.unique(a)) > MOST_STATES for a in arrays)

    def states(self, node: str) -> tuple[States, np.ndarray]:
        """The node's states, and each row's position among them. Several columns are numbered."""
        if len(self.columns[node]) == 1:
            return self._encode(self.columns[node][0])
        each = np.column_stack([self._encode(name)[1] for name in self.columns[node]])
        distinct, codes = np.unique(each, axis=0, return_inverse=True)
        return tuple(range(len(distinct))), codes.ravel()

    def contrast(self, node: str, active: Any, reference: Any) -> tuple[int, int]:
        """The positions of the active and the reference value among the treatment's states."""
        self._single(node, "treatment")
        states, _ = self.states(node)
        if self.is_continuous(node):
            raise QueryError(
                f"a continuous treatment is not supported: {node!r} has {len(states):,} values"
            )
        if len(states) < 2:
            raise DataError(f"the treatment {node!r} is {states[0]!r} in every row")
        first, second = (
            None if value is None else find_state(node, states, value)
            for value in (active, reference)
        )
        if len(states) == 2:
            if first is None:
                first = _yes(states) if second is None else 1 - second
            if first is not None and second is None:
                second = 1 - first
        if first is None or second is None:
            raise QueryError(
                f"the treatment {node!r} takes the values {list_states(states)}; "
                "name the two to compare, as active and reference"
            )
        if first == second:
            raise QueryError(f"the active and reference values are both {states[first]!r}")
        return first, second

    def outcome(self, node: str, state: Any) -> tuple[np.ndarray, Any]:
        """The outcome as numbers, and the state that they indicate, if any."""
        values = self._values[self._single(node, "outcome")]
        if state is None and values.dtype != object:
            return values.astype(float), None
        states, codes = self.states(node)
        if state is None and all(isinstance(s, int | float) for s in states):
            return values.astype(float), None
        position = _yes(states) if state is None else find_state(node, states, state)
        if position is None:
            raise QueryError(
                f"the outcome {node!r} takes the values {list_states(states)}; "
                "name the state whose probability is wanted"
            )
        return (codes == position).astype(float), states[position]

    def _single(self, node: str, role: str) -> str:
        if len(self.columns[node]) > 1:
            raise QueryError(f"several columns for the {role} {node!r} are not supported")
        return self.columns[node][0]

    def _encode(self, name: str) -> tuple[States, np.ndarray]:
        values = self._values[name].tolist()
        states = sort_states(set(values))
        positions = {state: i for i, state in enumerate(states)}
        return states, np.fromiter(map(positions.__getitem__, values), np.intp, len(values))


def _gaps(column: nw.Series[Any]) -> np.ndarray:
    gaps: np.ndarray = column.is_null().to_numpy()
    return gaps | np.isnan(column.fill_null(0).to_numpy()) if column.dtype.is_float() else gaps


def _values(name: str, column: nw.Series[Any]) -> np.ndarray:
    """Numbers in a numeric array, and categories in an array of objects."""
    if column.dtype.is_temporal() or column.dtype.is_nested():
        raise DataError(f"the column {name!r} holds {column.dtype}; code it as numbers first")
    if column.dtype.is_integer() or column.dtype == nw.Boolean:
        return np.array(column.to_list())
    if not column.dtype.is_numeric():
        values = np.fromiter(column.to_list(), object, len(column))
        if column.dtype != nw.Object or not all(isinstance(v, int | float) for v in values):
            return values
    numbers = np.asarray(column.to_numpy(), float)
    if not np.isfinite(numbers).all():
        raise DataError(f"the column {name!r} has infinite values")
    return numbers


def _refuse_numbers_as_text(name: str, states: States) -> None:
    """One "NA" makes polars read a column as text, whose numbers would each be a category."""
    cells = [str(state).strip() for state in states]
    numbers = sum(map(is_number, cells))
    gap = next((cell for cell in cells if cell.lower() in MISSING), None)
    if numbers > MOST_STATES or (numbers and gap is not None):
        raise DataError(
            f"the column {name!r} holds numbers as text"
            + f", and {gap!r} for a missing value" * (gap is not None)
            + "; convert it to numbers, or to a categorical type if they are categories"
        )


def _yes(states: States) -> int | None:
    """Of two states, the position of the one that plainly means "yes"."""
    words = tuple(str(state).strip().casefold() for state in states)
    return 0 if words in _YES_NO else 1 if words[::-1] in _YES_NO else None
