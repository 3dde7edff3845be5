"""Derives, from the graph and the unfair paths, which variables a fair prediction regenerates."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from symid.criteria.selection import Level, PathSelection
from symid.errors import NotIdentifiable, QueryError
from symid.graph import Graph
from symid.names import sort_names


class Given(Enum):
    """An input that is not regenerated."""

    OBSERVED = "observed"
    BASELINE = "baseline"


Inputs = Mapping[str, int | Given]


class Step(NamedTuple):
    """A copy of a node. Each input is given, or is the index of an earlier step."""

    node: str
    inputs: Inputs


@dataclass(frozen=True)
class Corrections:
    """The copies to regenerate, causes first, and the inputs of the outcome's model."""

    steps: tuple[Step, ...]
    outcome: Step

    @property
    def regressors(self) -> dict[str, tuple[str, ...]]:
        """Each corrected node, with the nodes that its model takes."""
        return {node: tuple(inputs) for node, inputs in self.steps}

    @property
    def nodes(self) -> list[str]:
        """The nodes that a prediction reads."""
        inputs = (step.inputs for step in (*self.steps, self.outcome))
        return sort_names(set(self.regressors).union(*inputs))

    def arranged(self, key: Callable[[str], Any]) -> "Corrections":
        """The same plan, with each step's inputs sorted by `key`."""
        *steps, outcome = (
            Step(node, {name: inputs[name] for name in sorted(inputs, key=key)})
            for node, inputs in (*self.steps, self.outcome)
        )
        return Corrections(tuple(steps), outcome)


def nodes_on_paths(unfair: PathSelection) -> frozenset[str]:
    """The attribute, the outcome and all nodes between them, on fair and unfair paths alike."""
    graph, sensitive, outcome = unfair.graph, unfair.treatment, unfair.outcome
    return graph.descendants(sensitive) & graph.ancestors(outcome) | {sensitive, outcome}


def plan_corrections(unfair: PathSelection, absent: Collection[str] = ()) -> Corrections:
    """Plan the outcome with the baseline on the unfair paths, and one's own value on the rest.

    The `absent` nodes have no column, and are taken as hidden.
    """
    graph, sensitive, outcome = unfair.graph, unfair.treatment, unfair.outcome
    graph.refuse_selection()
    if hidden := nodes_on_paths(unfair) & graph.latent:
        raise QueryError(
            f"{sort_names(hidden)[0]!r} is hidden, but a fair predictor needs {sensitive!r}, "
            f"{outcome!r} and all nodes between them; name the paths in graph.project() instead"
        )
    graph = graph.replace(latent=graph.latent.union(absent))
    planner = _Planner(graph.subgraph(graph.ancestors(outcome)).project(), sensitive)
    sources: dict[object, int | Given]
    sources = {Level.ACTIVE: Given.BASELINE, Level.REFERENCE: Given.OBSERVED}
    for copy in unfair.copies:
        node, wanted = copy.variable, {parent: sources[own] for parent, own in copy.do.items()}
        if node != outcome:
            sources[copy] = Given.OBSERVED if node in graph.latent else planner.copy(node, wanted)
    last = planner.step(outcome, wanted)
    return Corrections(tuple(planner.steps), last)


class _Planner:
    """Gives each copy its regressors: its district among earlier nodes, and their parents.

    Given these, a node's noise is independent of all earlier nodes. The regression stays valid in
    another world only if the whole district sees one value of each of its parents.
    """

    def __init__(self, graph: Graph, sensitive: str) -> None:
        self.graph, self.sensitive = graph, sensitive
        self.order = graph.topological_order
        self.steps: list[Step] = []

    def copy(self, node: str, wanted: Inputs) -> int | Given:
        if all(source is Given.OBSERVED for source in wanted.values()):
            return Given.OBSERVED
        step = self.step(node, wanted)
        if step not in self.steps:
            self.steps.append(step)
        return self.steps.index(step)

    def step(self, node: str, wanted: Inputs) -> Step:
        earlier = self.order[: self.order.index(node)]
        district = next(d for d in self.graph.districts(within=[*earlier, node]) if node in d)
        members = [member for member in earlier if member in district]
        world = self._parents(node, wanted)
        for member in reversed(members):
            if member not in world:
                continue
            source = world[member]
            if source is Given.BASELINE:
                raise self._confounded(member, node)
            inputs = self.steps[source].inputs if isinstance(source, int) else {}
            for parent, value in self._parents(member, inputs).items():
                if world.setdefault(parent, value) != value:
                    raise self._confounded(member, node, parent)
        for member in members:
            if member not in world:
                inputs = self._parents(member, world)
                world |= inputs
                world[member] = self.copy(member, inputs)
        return Step(node, {name: world[name] for name in sort_names(world)})

    def _parents(self, node: str, known: Inputs) -> dict[str, int | Given]:
        return {p: known.get(p, Given.OBSERVED) for p in sort_names(self.graph.parents(node))}

    def _confounded(self, first: str, second: str, shared: str | None = None) -> NotIdentifiable:
        split = f", and the unfair paths give them different values of {shared!r}" if shared else ""
        return NotIdentifiable(
            f"{first!r} and {second!r} are linked by hidden causes{split}, so regression cannot "
            f"separate the unfair effect of {self.sensitive!r} on {second!r} from the rest"
        )
