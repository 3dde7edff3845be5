"""Checks the frames that a bandit is given, and keeps each once for all the arms that it serves."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from symid.data import Column, Design
from symid.data.states import list_states
from symid.errors import DataError, QueryError, unknown_name
from symid.estimation.arms import Arm
from symid.estimation.data import MOST_CATEGORIES, MOST_STATES, Columns, Dataset, assign_columns
from symid.estimation.scores import Rows
from symid.formula.frames import complete_column, read_frame
from symid.graph import Graph
from symid.names import sort_names

# With this many rows of each treatment, two batches do not agree in all rows by chance.
_ROWS_TO_TELL_APART = 40

Batch = dict[str, np.ndarray]
Codes = dict[Hashable, int]


class Observations:
    """Each arm's rows, in an order that never changes. Categories keep their codes throughout."""

    def __init__(
        self,
        graph: Graph,
        treatment: str,
        outcome: str,
        arms: Sequence[Arm],
        columns: Columns | None,
        contrast: tuple[Any, Any],
        seed: int,
    ) -> None:
        self._roles = treatment, outcome
        self._batches: dict[Arm, list[Batch]] = {arm: [] for arm in arms}
        self._rows = dict.fromkeys(arms, 0)
        self._columns = assign_columns(graph, self._nodes(arms), columns)
        for node in self._roles:
            if len(self._columns[node]) > 1:
                raise QueryError(f"several columns for {node!r} are not supported")
        self._treatment, self._outcome = (self._columns[node][0] for node in self._roles)
        self._named = () if contrast == (None, None) else contrast
        if None in self._named or (self._named and contrast[0] == contrast[1]):
            raise QueryError("give active and reference two different values, or give neither")
        # None marks a column of numbers.
        self._codes: dict[str, Codes | None] = {
            self._treatment: {value: code for code, value in enumerate(self._named)}
        }
        self._digests: set[bytes] = set()
        self._rng = np.random.default_rng(seed)

    @staticmethod
    def count(frame: Any) -> int:
        return len(read_frame(frame))

    def variables(self, arm: Arm) -> list[str]:
        return self._nodes([arm])

    def rows(self, arm: Arm) -> int:
        return self._rows[arm]

    def covered(self, frame: Any) -> list[Arm]:
        """The arms whose columns the frame has."""
        present = set(map(str, read_frame(frame).columns))
        lacking = {arm: set(self._names(self.variables(arm))) - present for arm in self._rows}
        nearest = min(lacking, key=lambda arm: len(lacking[arm]))
        if names := lacking[nearest]:
            raise DataError(f"the frame serves no arm: for {nearest} it lacks {sort_names(names)}")
        return [arm for arm, names in lacking.items() if not names]

    def add(self, frame: Any, arms: Sequence[Arm]) -> int:
        """Check the frame, give its rows to these arms, and return how many there are."""
        batch, codes = self._read(frame, self._names(self._nodes(arms)))
        self._check_treatment(batch[self._treatment], codes[self._treatment] or {})
        if len(codes[self._outcome] or ()) > 2:
            raise DataError(f"the outcome {self._outcome!r} must hold numbers, or two categories")
        if (np.bincount(batch[self._treatment]) >= _ROWS_TO_TELL_APART).sum() > 1:
            start = b"".join(name.encode() + batch[name][:1000].tobytes() for name in batch)
            digest = hashlib.sha256(start).digest()
            if digest in self._digests:
                raise DataError(
                    "the same rows came twice, which would make the intervals too narrow; "
                    "seed the random generator once, not in each call"
                )
            self._digests.add(digest)
        self._codes |= codes
        # A frame may come sorted, and the split goes by position.
        order = self._rng.permutation(len(batch[self._treatment]))
        batch = {name: values[order] for name, values in batch.items()}
        for arm in arms:
            self._batches[arm].append(batch)
            self._rows[arm] += len(order)
        return len(order)

    def first(self, arm: Arm, count: int) -> Rows:
        """The arm's first rows. The two treatments to compare have the codes 0 and 1."""

        def column(name: str) -> np.ndarray:
            return np.concatenate([batch[name] for batch in self._batches[arm]])[:count]

        def design(nodes: Iterable[str]) -> Design:
            names = self._names(sort_names(nodes))
            columns = (Column.of(n, column(n), declared=bool(self._codes[n])) for n in names)
            return Design.of(columns, count)

        outcome = column(self._outcome).astype(float)
        return Rows(column(self._treatment), outcome, design(arm.covariates), design(arm.mediators))

    def _nodes(self, arms: Iterable[Arm]) -> list[str]:
        return sort_names(set(self._roles).union(*(arm.nodes for arm in arms)))

    def _names(self, nodes: Iterable[str]) -> list[str]:
        return [name for node in nodes for name in self._columns[node]]

    def _read(self, frame: Any, names: list[str]) -> tuple[Batch, dict[str, Codes | None]]:
        table = read_frame(frame)
        series = {str(label): table.get_column(label) for label in table.columns}
        for name in names:
            if name not in series:
                raise DataError("in the frame, " + unknown_name(name, series, "column"))
        batch: Batch = {}
        codes: dict[str, Codes | None] = {}
        for name in names:
            kind = series[name].dtype
            numeric = name != self._treatment and (kind.is_numeric() or kind.is_boolean())
            if name in self._codes and numeric != (self._codes[name] is None):
                raise DataError(f"the column {name!r} has changed between numbers and categories")
            if numeric:
                batch[name], codes[name] = _numbers(name, series[name]), None
                continue
            column = complete_column(name, series[name]).to_frame().to_native()
            data = Dataset(column, {name: [name]}, drop_missing=False)
            states, positions = data.states(name)
            known = codes[name] = dict(self._codes.get(name) or {})
            batch[name] = np.array([known.setdefault(s, len(known)) for s in states])[positions]
            if name != self._treatment and len(known) > MOST_CATEGORIES:
                raise DataError(
                    f"the column {name!r} has more than {MOST_CATEGORIES} categories; "
                    "if it holds numbers, convert it"
                )
        return batch, codes

    def _check_treatment(self, codes: np.ndarray, known: Codes) -> None:
        if len(known) > (MOST_STATES if self._named else 2):
            raise DataError(
                f"the treatment {self._treatment!r} takes {len(known):,} values; it must take two "
                f"values, or up to {MOST_STATES} with two of them named as active and reference"
            )
        if not self._digests and len(codes) >= 10 * _ROWS_TO_TELL_APART:
            seen = tuple(state for state, code in known.items() if (codes == code).any())
            for value in self._named:
                if value not in seen:
                    raise DataError(f"no treatment is {value!r}; they are {list_states(seen)}")


def _numbers(name: str, column: Any) -> np.ndarray:
    values = column.to_numpy()
    if values.dtype == object or not np.isfinite(values).all():
        values = complete_column(name, column).to_numpy().astype(float)
        if not np.isfinite(values).all():
            raise DataError(f"the column {name!r} has infinite values")
    return np.asarray(values, float)
