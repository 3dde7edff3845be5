"""A nested potential outcome as a DAG of copies of nodes: how it is built, and how it prints.

A selection of paths is read backward from the outcome by an automaton. Each state in which the
automaton can arrive at a node calls for a copy of that node, and equal copies are shared.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from symid.errors import QueryError
from symid.graph import Graph, require_graph
from symid.latex_names import name_to_latex
from symid.names import name_key, quote

MAX_EXTRA_COPIES = 200_000
MAX_NESTED_MENTIONS = 40


class Level(Enum):
    """The value of the treatment that an edge carries."""

    REFERENCE = "reference"
    ACTIVE = "active"


class Copy(NamedTuple):
    """A node in one world. For each parent: the index of its copy, or the treatment's level."""

    node: str
    inputs: Mapping[str, int | Level]


def unfold(
    graph: Graph,
    treatment: str,
    outcome: str,
    start: Hashable,
    step: Callable[[Any, str, str], Hashable],
    accepts: Callable[[Any], bool],
) -> tuple[Copy, ...]:
    """The copies, causes first. ``step(state, node, parent)`` follows one edge backward."""
    bits = graph.bits
    order = bits.names(bits.ancestors(bits.mask(outcome), bits.everything ^ bits.mask(treatment)))
    affected = graph.descendants(treatment)
    arrivals: dict[str, dict[Hashable, dict[str, Any]]] = {node: {} for node in order}
    arrivals[outcome][start] = {}
    extra = 0
    for node in reversed(order):
        if (extra := extra + len(arrivals[node]) - 1) > MAX_EXTRA_COPIES:
            raise QueryError(f"the selection needs over {MAX_EXTRA_COPIES} copies of nodes")
        parents = bits.names(bits.parents(bits.mask(node)))
        for state, onward in arrivals[node].items():
            for parent in parents:
                onward[parent] = step(state, node, parent) if parent in affected else None
                if parent != treatment:
                    arrivals[parent].setdefault(onward[parent], {})

    shared: dict[tuple[str, tuple], int] = {}
    index: dict[tuple[str, Hashable], int] = {}
    levels = Level.REFERENCE, Level.ACTIVE
    for node in order:
        for state, onward in arrivals.pop(node).items():
            inputs = tuple(
                (parent, levels[accepts(after)] if parent == treatment else index[parent, after])
                for parent, after in onward.items()
            )
            index[node, state] = shared.setdefault((node, inputs), len(shared))
    return tuple(Copy(node, dict(inputs)) for node, inputs in shared)


def level_names(graph: Graph) -> tuple[str, str]:
    """Names for the active and the reference value, which no node has."""
    require_graph(graph)
    nodes = set(graph.nodes)
    pairs = ((f"ā{number or ''}", f"a{number or ''}") for number in count())
    return next(pair for pair in pairs if nodes.isdisjoint(pair))


class Notation:
    """Writes copies as Y_ā(M_a, L_a(M_ā)). What the treatment does not affect is left out."""

    def __init__(self, copies: Sequence[Copy], active: str, reference: str, latex: bool) -> None:
        self.copies, self.latex = copies, latex
        self.values = {Level.ACTIVE: active, Level.REFERENCE: reference}
        self.arguments: dict[int, list[int]] = {}
        self.mentions = 1
        self.levels = set(filter(None, map(self._level, range(len(copies)))))
        sizes: dict[int, int] = {}
        ranks: dict[int, tuple] = {}
        for index, (node, inputs) in enumerate(copies):
            inner = [i for i in inputs.values() if isinstance(i, int) and i in sizes]
            if inner or self._level(index):
                self.arguments[index] = sorted(inner, key=ranks.__getitem__)
                self.mentions = sizes[index] = 1 + sum(sizes[i] for i in inner)
                depth = 1 + max((ranks[i][0] for i in inner), default=0)
                ranks[index] = depth, self._level(index) is Level.ACTIVE, name_key(node)

    def _level(self, index: int) -> Level | None:
        return next((i for i in self.copies[index].inputs.values() if isinstance(i, Level)), None)

    def _name(self, index: int) -> str:
        return (name_to_latex if self.latex else quote)(self.copies[index].node)

    def _subscripted(self, index: int, subscript: str) -> str:
        name = self._name(index)
        if not self.latex:
            return f"{name}_{subscript}"
        return f"{name}_{{{subscript}}}" if len(name) == 1 else f"{{{name}}}_{{{subscript}}}"

    def _call(self, index: int, written: Mapping[int, str]) -> str:
        level = self._level(index)
        head = self._subscripted(index, self.values[level]) if level else self._name(index)
        inner = ", ".join(written[i] for i in self.arguments[index])
        return f"{head}({inner})" if inner else head

    def brief(self) -> str:
        """The nested form or, if that is long, Y_π(ā, a)."""
        last = len(self.copies) - 1
        if len(self.levels) == 1:
            return self._subscripted(last, self.values[next(iter(self.levels))])
        if self.mentions > MAX_NESTED_MENTIONS:
            head = self._subscripted(last, r"\pi" if self.latex else "π")
            return f"{head}({', '.join(self.values.values())})"
        written: dict[int, str] = {}
        for index in self.arguments:
            written[index] = self._call(index, written)
        return written.get(last) or self._name(last)

    def full(self) -> str:
        """The nested form or, if that is long, a definition of each copy."""
        if self.mentions <= MAX_NESTED_MENTIONS or len(self.levels) == 1:
            return self.brief()
        seen: Counter[str] = Counter()
        labels = {}
        for index in self.arguments:
            seen[node := self.copies[index].node] += 1
            name = self._name(index)
            labels[index] = (
                f"{{{name}}}^{{({seen[node]})}}" if self.latex else f"{name}[{seen[node]}]"
            )
        last, *others = reversed(self.arguments)
        parts = [f"{labels[index]} = {self._call(index, labels)}" for index in others]
        where, comma = (r",\ \text{where } ", r",\ ") if self.latex else (", where ", "; ")
        return self._call(last, labels) + (where + comma.join(parts) if parts else "")
