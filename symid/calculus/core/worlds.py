"""Potential outcomes as copies of nodes (Shpitser and Pearl 2008; Correa and Bareinboim 2025).

A *copy* is a node with an input for each parent: a value, or a copy of that parent. A unit's value
of a copy is fixed by its inputs and the node's noise, so two variables with one copy are equal.
That is the rule of *exclusion*: a setting that reaches no input can go. The rule of *consistency*
adds that, within an event that gives a copy a value, that value can be the input in its place.
"""

from collections.abc import Iterable
from typing import Any

from symid.calculus.core.diagram import Diagram, closure
from symid.calculus.core.syntax import Nodes, Pairs, Variable

Event = tuple[Variable, Any]


class Worlds:
    """The copies that some events need, which are numbered; an input that is no int is a value.

    Attributes
    ----------
    copies : list of (node, inputs)
    found : list
        For each event, its variable's copy, or the value to which the variable sets itself.
    pins : dict
        The value that the first `pinned` events give a copy, and that its children read.
    """

    def __init__(
        self, diagram: Diagram, events: list[Event], actions: Iterable[Event], pinned: int
    ) -> None:
        self.diagram, shared = diagram, tuple(actions)
        self.found: list[Any] = [None] * len(events)
        self.pins: dict[int, Any] = {}
        tables = [((v, shared),) if isinstance(v, str) else v for v, _ in events]
        tasks = [
            (needed, number, place)
            for number, rows in enumerate(tables)
            for place, (node, settings) in enumerate(rows)
            for needed in diagram.ancestors([node], frozenset(dict(settings)))
        ]
        # Causes first, so that a copy has its pin before any child reads it.
        tasks.sort(key=lambda task: (diagram.rank[task[0]], *task[1:]))
        numbers: dict[Any, int] = {}
        made: dict[tuple[str, int, int], Any] = {}
        settings_of = [[dict(settings) for _, settings in rows] for rows in tables]
        for node, number, place in tasks:
            if node not in settings_of[number][place]:
                causes = [(p, made[p, number, place]) for p in sorted(diagram.parents[node])]
                copy = node, tuple((p, self.pins.get(source, source)) for p, source in causes)
                result = numbers.setdefault(copy, len(numbers))
            elif isinstance(result := settings_of[number][place][node], int):
                result = made[node, number, result]
            made[node, number, place] = result
            if (node, place) == (tables[number][-1][0], len(tables[number]) - 1):
                self.found[number] = result
                if number < pinned and isinstance(result, int):
                    value = events[number][1]
                    self.pins[result] = min(self.pins.get(result, value), value, key=value_order)
        self.copies: list[tuple[str, Pairs]] = list(numbers)

    def behind(self, copies: Iterable[Any]) -> Nodes:
        """These copies, and all that they read."""
        return closure([copy for copy in copies if isinstance(copy, int)], self.reads)

    def reads(self, copy: int) -> list[int]:
        return [source for _, source in self.copies[copy][1] if isinstance(source, int)]

    def variable(self, copy: int) -> Variable:
        """The one way to write a copy: a row for it and for each that it reads, all parents set."""
        order, seen = [copy], {copy}
        for own in order:
            order += [source for source in self.reads(own) if source not in seen]
            seen.update(self.reads(own))
        order.sort(key=lambda own: self.diagram.rank[self.copies[own][0]])
        places = {own: place for place, own in enumerate(order)}
        return tuple(
            (node, tuple((parent, places.get(source, source)) for parent, source in inputs))
            for node, inputs in map(self.copies.__getitem__, order)
        )

    def network(self) -> Diagram:
        """The graph of the copies. Those of a node share its noise, and its hidden causes."""
        edges: list[tuple[Any, int]] = []
        for copy, (node, _) in enumerate(self.copies):
            links = [frozenset([node, other]) for other in self.diagram.siblings[node]]
            edges += [(cause, copy) for cause in [node, *links, *self.reads(copy)]]
        return Diagram({end for edge in edges for end in edge}, edges, ())


def value_order(value: Any) -> tuple[int, Any]:
    """Of two values that an event says are equal, the first stands for both. Any order is sound."""
    if not isinstance(value, tuple):
        return 3, ()  # Arithmetic on symbols.
    return ["number", "text", "symbol", "", "summed"].index(value[0]), value[1:]
