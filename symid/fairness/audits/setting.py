"""What an audit is about: the paths, the two groups, and the rows with their counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from symid.criteria.selection import (
    Level,
    Paths,
    PathSelection,
    endpoints,
    read_backward,
    select_paths,
)
from symid.data.states import States
from symid.errors import DataError, PositivityError, QueryError
from symid.estimation.data import Columns, Dataset, _gaps, _yes, node_columns
from symid.formula.frames import FrameSource, read_frame
from symid.graph import Graph, require_graph
from symid.models.linear.estimates import Linearised, Sample
from symid.names import format_set

_LEAST_GROUP = 5


@dataclass(frozen=True)
class Setting:
    """An audit's question and data. In the graph of `unfair`, nodes without data are hidden.

    `levels` holds the positions of the active and the reference group among `groups`, and `codes`
    that of each row. `kept` gives each row's position in the user's frame.
    """

    unfair: PathSelection
    data: Dataset
    counts: np.ndarray
    kept: np.ndarray
    groups: States
    codes: np.ndarray
    levels: tuple[int, int]
    values: np.ndarray
    state: Any
    dropped: int
    notes: tuple[str, ...]

    @property
    def graph(self) -> Graph:
        return self.unfair.graph

    @property
    def attribute(self) -> str:
        return self.unfair.treatment

    @property
    def outcome(self) -> str:
        return self.unfair.outcome

    @property
    def measure(self) -> str:
        """What is compared, in symbols."""
        return f"E[{self.outcome}]" if self.state is None else f"P({self.outcome} = {self.state})"

    @property
    def sample(self) -> Sample:
        """Turns influence values into standard errors."""
        return Sample({}, self.counts)

    def unfair_in(self, graph: Graph, owners: Mapping[str, str]) -> PathSelection:
        """The unfair paths in a like graph, where `owners` gives the node behind each new name."""
        return read_backward(
            (graph, self.attribute, self.outcome),
            self.unfair.copies[-1],
            lambda copy, _, parent: copy.do[owners.get(parent, parent)],
            lambda level: level is Level.ACTIVE,
        )

    def mean(self, values: np.ndarray, rows: Any = True) -> Linearised:
        """The mean of some values, over all rows or those of a mask."""
        weight = rows / np.average(np.broadcast_to(rows, values.shape), weights=self.counts)
        value = float(np.average(weight * values, weights=self.counts))
        return Linearised(value, weight * (values - value))


def read_paths(
    graph: Graph, attribute: str | None, outcome: str | None, unfair: Paths | None
) -> PathSelection:
    """The unfair paths. Ends that are not named come from the paths, or else the graph's marks."""
    require_graph(graph)
    if unfair is not None and not isinstance(unfair, PathSelection | str):
        unfair = list(unfair) if np.iterable(unfair) else [unfair]
    if attribute is None or outcome is None:
        marked = [min(m) if len(m) == 1 else None for m in (graph.exposures, graph.outcomes)]
        named = unfair is not None and unfair != []
        first, last = endpoints(graph, unfair) if named else marked  # type: ignore[arg-type]
        attribute, outcome = attribute or first, outcome or last
    if attribute is None or outcome is None:
        raise QueryError(
            "name the attribute and the outcome, or mark one node [exposure] and one [outcome]"
        )
    return select_paths(graph, attribute, outcome, unfair)


def read_setting(
    unfair: PathSelection,
    frame: Any,
    contrast: tuple[Any, Any],
    state: Any,
    weights: str | None,
    columns: Columns | None,
    missing: str,
) -> Setting:
    """Read the columns of the attribute, the outcome and their ancestors."""
    graph, x, y = unfair.graph, unfair.treatment, unfair.outcome
    graph.refuse_selection()
    present = node_columns(graph, frame, columns)
    if lacking := {x, y} - present.keys():
        raise DataError(f"the data have no column for {format_set(lacking)}")
    relevant, absent = graph.ancestors([x, y]), frozenset(graph.observed).difference(present)
    used = {node: names for node, names in present.items() if node in relevant}
    counts = _counts(frame, weights, [name for names in present.values() for name in names])
    wanted = {name for names in used.values() for name in names}
    table = read_frame(frame)
    table = table[:, [i for i, label in enumerate(table.columns) if str(label) in wanted]]
    gaps = np.any([_gaps(table.get_column(label)) for label in table.columns], axis=0)
    data = Dataset(nw.to_native(table[np.flatnonzero(counts)]), used, missing == "drop")
    kept = np.flatnonzero((counts > 0) & ~gaps)
    dropped, counts = int(counts[gaps].sum()), counts[kept]

    notes = []
    if hidden := absent & relevant:
        notes.append(f"{format_set(hidden)} has no column, and is taken as hidden")
    groups, codes = data.states(x)
    if all(value is None for value in contrast) and len(groups) == 2 and _yes(groups) is None:
        contrast = groups[1], groups[0]
    levels = data.contrast(x, *contrast)
    for level in levels:
        if (size := int(counts[codes == level].sum())) < _LEAST_GROUP:
            raise PositivityError(
                f"{x!r} is {groups[level]!r} in only {size} rows; an audit needs {_LEAST_GROUP}"
            )
    if state is None:
        states, positions = data.states(y)
        state = usual_state(states, np.bincount(positions, counts))
    values, state = data.outcome(y, state)
    unfair = replace(unfair, graph=graph.replace(latent=graph.latent | absent))
    return Setting(
        unfair, data, counts, kept, groups, codes, levels, values, state, dropped, tuple(notes)
    )


def usual_state(states: States, counts: np.ndarray) -> Any:
    """Of two states that are text, the one that means "yes", or else the rarer. Otherwise None."""
    if len(states) != 2 or not any(isinstance(state, str) for state in states):
        return None
    position = _yes(states)
    return states[int(counts.argmin()) if position is None else position]


def _counts(frame: Any, weights: str | None, variables: list[str]) -> np.ndarray:
    if weights in variables:
        raise DataError(f"the column {weights!r} cannot be both a variable and the weights")
    source = FrameSource(frame, weights, None, {})
    if weights is None:
        try:
            source.refuse_counts(variables)
        except DataError as error:
            raise DataError(
                f"{str(error).partition(';')[0]}; name it as weights, or drop it from the frame"
            ) from None
    counts = source._weights.astype(float)
    if (counts % 1).any():
        raise DataError(
            f"the weights {weights!r} must be whole counts of people, since the intervals rest on "
            "their number; shares and survey weights are not supported"
        )
    if not counts.any():
        raise DataError("every weight is zero")
    return counts
