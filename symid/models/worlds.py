"""Potential outcomes, laid out as one network of copies of a model's variables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.data.states import find_state
from symid.errors import QueryError, unknown_name
from symid.graph.potentials import Potential

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM


class Axis(NamedTuple):
    """A copy of a variable, by its number; or, by a word, another axis that belongs to it."""

    name: str
    tag: int | str

    def __str__(self) -> str:
        return self.name if isinstance(self.tag, int) else f"the {self.tag} of {self.name}"


Value = Axis | int
"""A copy, or the position of a state that is known."""

Inputs = tuple[Value, ...]
"""What a copy reads, in the order of the parents in its variable's table."""


class Network(NamedTuple):
    """The copies that a question needs."""

    copies: dict[str, dict[Axis, Inputs]]
    """By variable, causes first. The copies of one variable share their noise."""
    known: dict[Axis, int]
    targets: list[Value]
    contradictory: bool
    """Whether the evidence gives one quantity two values."""


class Worlds:
    """Copies of a model's variables. Two that read the same inputs are one."""

    def __init__(self, model: "DiscreteSCM") -> None:
        self._model = model
        self._parents = {name: table.variables[:-1] for name, table in model.tables.items()}
        self._copies: dict[tuple[str, Inputs], Axis] = {}
        self._worlds: dict[tuple[tuple[str, Value], ...], dict[str, Value]] = {}

    def add(self, potential: Potential) -> Value:
        """Return the copy that stands for a potential outcome."""
        return potential.fold(self._state, self._under)

    def _under(self, variable: str, settings: dict[str, Value]) -> Value:
        self._model._states_of(variable)
        world = self._worlds.setdefault(tuple(settings.items()), dict(settings))
        pending = [variable]
        while pending:
            name = pending[-1]
            lacking = [p for p in self._parents[name] if p not in world and name not in world]
            pending += lacking
            if not lacking and pending.pop() not in world:
                world[name] = self._copy(name, tuple(world[p] for p in self._parents[name]))
        return world[variable]

    def network(self, targets: Sequence[Value], evidence: Sequence[tuple[Value, int]]) -> Network:
        """Merge the copies that the evidence makes equal, and drop those that nothing reads."""
        seen: dict[Value, int] = {}
        contradictory = False
        for value, position in evidence:
            expected = seen.setdefault(value, position) if isinstance(value, Axis) else value
            contradictory |= expected != position

        merged: dict[tuple[str, Inputs], Axis] = {}
        same: dict[Value, Axis] = {}
        known: dict[Axis, int] = {}

        def resolve(value: Value) -> Value:
            return known.get(same[value], same[value]) if isinstance(value, Axis) else value

        # Causes first, so that a copy is known before anything reads it.
        rank = {name: place for place, name in enumerate(self._parents)}
        for (name, inputs), copy in sorted(self._copies.items(), key=lambda c: rank[c[1].name]):
            same[copy] = merged.setdefault((name, tuple(map(resolve, inputs))), copy)
            if copy in seen:
                contradictory |= known.setdefault(same[copy], seen[copy]) != seen[copy]

        kept = [resolve(target) for target in targets]
        needed = {*kept, *known}
        copies: dict[str, dict[Axis, Inputs]] = {name: {} for name in self._parents}
        for (name, inputs), copy in reversed(merged.items()):
            if copy in needed:
                needed.update(inputs)
                copies[name][copy] = inputs
        return Network({v: c for v, c in copies.items() if c}, known, kept, contradictory)

    def _copy(self, name: str, inputs: Inputs) -> Axis:
        return self._copies.setdefault((name, inputs), Axis(name, len(self._copies)))

    def _state(self, name: str, value: Any) -> int:
        if name not in self._model.graph.nodes:
            raise QueryError(unknown_name(name, self._model.graph.nodes))
        return find_state(name, self._model.states[name], value)
