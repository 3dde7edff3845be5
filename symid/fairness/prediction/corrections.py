"""Derives, from the graph and the unfair paths, which variables a fair prediction regenerates."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from symid.criteria.selection import Level, PathSelection
from symid.errors import NotIdentifiable, QueryError
from symid.graph import Graph
from symid.graph.potentials import Potential
from symid.names import sort_names

BASELINE = "baseline"
"""The state that the attribute is set to along the unfair paths."""


@dataclass(frozen=True)
class Corrections:
    """The fair outcome, and the inputs of each model in the order of its columns.

    A potential outcome here sets every input of its node's model: to `BASELINE`, to a value that
    is regenerated, or to the observed value, which is a `Potential` without settings.
    """

    outcome: Potential
    causes: tuple[str, ...]
    regressors: Mapping[str, tuple[str, ...]]

    @property
    def steps(self) -> list[Potential]:
        """The values to regenerate, causes first."""
        return [step for step in self.outcome.nested()[:-1] if step.do]

    @property
    def equations(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each corrected node and the outcome, with the nodes that its model takes."""
        return [*self.regressors.items(), (self.outcome.variable, self.causes)]

    @property
    def nodes(self) -> list[str]:
        """The nodes that a prediction reads."""
        return sort_names(set(self.regressors).union(self.causes, *self.regressors.values()))

    def arranged(self, key: Callable[[str], Any]) -> "Corrections":
        """The same plan, with each model's inputs sorted by `key`."""
        regressors = {node: tuple(sorted(own, key=key)) for node, own in self.regressors.items()}
        return replace(self, causes=tuple(sorted(self.causes, key=key)), regressors=regressors)


def nodes_on_paths(unfair: PathSelection) -> frozenset[str]:
    """The attribute, the outcome and all nodes between them, on fair and unfair paths alike."""
    graph, sensitive, outcome = unfair.graph, unfair.treatment, unfair.outcome
    return graph.descendants(sensitive) & graph.ancestors(outcome) | {sensitive, outcome}


def plan_corrections(unfair: PathSelection, absent: Collection[str] = ()) -> Corrections:
    """Plan the outcome with the baseline on the unfair paths, and one's own value on the rest.

    The `absent` nodes have no column, and are taken as hidden.
    """
    graph, sensitive, outcome = unfair.graph, unfair.treatment, unfair.outcome
    graph.refuse_selection("a fair predictor")
    if hidden := nodes_on_paths(unfair) & graph.latent:
        raise QueryError(
            f"{sort_names(hidden)[0]!r} is hidden, but a fair predictor needs {sensitive!r}, "
            f"{outcome!r} and all nodes between them; name the paths in graph.project() instead"
        )
    graph = graph.replace(latent=graph.latent.union(absent))
    planner = _Planner(graph.subgraph(graph.ancestors(outcome)).project(), sensitive)
    sources: dict[object, Any] = {Level.ACTIVE: BASELINE, Level.REFERENCE: Potential(sensitive)}
    for copy in unfair.copies:
        node, wanted = copy.variable, {parent: sources[own] for parent, own in copy.do.items()}
        if node != outcome:
            sources[copy] = Potential(node) if node in graph.latent else planner.copy(node, wanted)
    last = planner.step(outcome, wanted)
    return Corrections(last, tuple(sort_names(last.do)), planner.regressors)


class _Planner:
    """Gives each copy its regressors: its district among earlier nodes, and their parents.

    Given these, a node's noise is independent of all earlier nodes. The regression stays valid in
    another world only if the whole district sees one value of each of its parents.
    """

    def __init__(self, graph: Graph, sensitive: str) -> None:
        self.graph, self.sensitive = graph, sensitive
        self.order = graph.topological_order
        self.regressors: dict[str, tuple[str, ...]] = {}

    def copy(self, node: str, wanted: Mapping[str, Any]) -> Potential:
        if all(source is Potential(parent) for parent, source in wanted.items()):
            return Potential(node)
        step = self.step(node, wanted)
        self.regressors[node] = tuple(sort_names(step.do))
        return step

    def step(self, node: str, wanted: Mapping[str, Any]) -> Potential:
        earlier = self.order[: self.order.index(node)]
        district = next(d for d in self.graph.districts(within=[*earlier, node]) if node in d)
        members = [member for member in earlier if member in district]
        world = self._parents(node, wanted)
        for member in reversed(members):
            if member not in world:
                continue
            if world[member] == BASELINE:
                raise self._confounded(member, node)
            for parent, value in self._parents(member, world[member].do).items():
                if world.setdefault(parent, value) != value:
                    raise self._confounded(member, node, parent)
        for member in members:
            if member not in world:
                inputs = self._parents(member, world)
                world |= inputs
                world[member] = self.copy(member, inputs)
        return Potential(node, world)

    def _parents(self, node: str, known: Mapping[str, Any]) -> dict[str, Any]:
        return {p: known.get(p, Potential(p)) for p in sort_names(self.graph.parents(node))}

    def _confounded(self, first: str, second: str, shared: str | None = None) -> NotIdentifiable:
        split = f", and the unfair paths give them different values of {shared!r}" if shared else ""
        return NotIdentifiable(
            f"{first!r} and {second!r} are linked by hidden causes{split}, so regression cannot "
            f"separate the unfair effect of {self.sensitive!r} on {second!r} from the rest"
        )
