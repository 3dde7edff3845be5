"""Potential outcomes, laid out as one network of copies of a model's variables."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.criteria.selection import Level, PathSelection, select_paths
from symid.data.states import find_state
from symid.errors import QueryError, unknown_name
from symid.names import quote, sort_names

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM


class Potential:
    """The value that a variable would take for a unit, had some nodes been set.

    Parameters
    ----------
    variable : str
    do : mapping, optional
        For each node that is set, a state, or a `Potential` of that node.

    Examples
    --------
    >>> Potential("Y", {"X": 1, "M": Potential("M", {"X": 0})})
    Y(M=M(X=0), X=1)
    """

    def __init__(self, variable: str, do: Mapping[str, Any] | None = None) -> None:
        if not isinstance(variable, str):
            raise QueryError(f"a variable is named by text, not by {variable!r}")
        if do is not None and not (isinstance(do, Mapping) and all(isinstance(v, str) for v in do)):
            raise QueryError(f"an intervention maps variables to states, unlike {do!r}")
        self.variable = variable
        self._do = {name: do[name] for name in sort_names(do)} if do else {}
        self._along: tuple[PathSelection, Any, Any] | None = None

    @classmethod
    def along(cls, paths: PathSelection, *, active: Any = 1, reference: Any = 0) -> "Potential":
        """Return the outcome when the treatment is `active` on some paths, `reference` on the rest.

        Examples
        --------
        >>> from symid import Graph
        >>> Potential.along(select_paths(Graph("A -> M -> Y; A -> Y"), "A", "Y", direct=True))
        Y(A=1 on the chosen paths, else 0)
        """
        if not isinstance(paths, PathSelection):
            raise QueryError(f"choose the paths with select_paths(), not as {paths!r}")
        potential = cls(paths.outcome)
        potential._along = paths, active, reference
        return potential

    @property
    def do(self) -> Mapping[str, Any]:
        """The nodes that are set along all of their edges."""
        return MappingProxyType(self._do)

    def __repr__(self) -> str:
        settings = [f"{quote(name)}={value!r}" for name, value in self._do.items()]
        if self._along:
            paths, active, reference = self._along
            name = quote(paths.treatment)
            settings = [f"{name}={active!r} on the chosen paths, else {reference!r}"]
        return quote(self.variable) + (f"({', '.join(settings)})" if settings else "")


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
        self._model._states_of(potential.variable)
        if potential._along:
            return self._unfold(*potential._along)
        settings = tuple((name, self._setting(name, value)) for name, value in potential.do.items())
        if settings not in self._worlds:
            world = self._worlds[settings] = dict(settings)
            for name, parents in self._parents.items():
                if name not in world:
                    world[name] = self._copy(name, tuple(world[parent] for parent in parents))
        return self._worlds[settings][potential.variable]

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

        for (name, inputs), copy in self._copies.items():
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

    def _setting(self, name: str, value: Any) -> Value:
        if name not in self._model.graph.nodes:
            raise QueryError(unknown_name(name, self._model.graph.nodes))
        if not isinstance(value, Potential):
            return find_state(name, self._model.states[name], value)
        if value.variable != name:
            raise QueryError(f"{name!r} can be set to a potential value of its own, not to {value}")
        return self.add(value)

    def _unfold(self, paths: PathSelection, active: Any, reference: Any) -> Value:
        paths = select_paths(self._model.graph, paths.treatment, paths.outcome, paths)
        levels = {
            Level.ACTIVE: self._setting(paths.treatment, active),
            Level.REFERENCE: self._setting(paths.treatment, reference),
        }
        made: list[Value] = []
        for copy in paths.unfold():
            read = {
                v: levels[i] if isinstance(i, Level) else made[i] for v, i in copy.inputs.items()
            }
            # A parent that the graph does not name is the hidden cause of a bidirected edge.
            inputs = [read[v] if v in read else self._copy(v, ()) for v in self._parents[copy.node]]
            made.append(self._copy(copy.node, tuple(inputs)))
        return made[-1]
