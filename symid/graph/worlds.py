"""Events across worlds, as copies of nodes (Shpitser and Pearl 2008).

A *copy* is a `Potential` in its one shortest form that sets only the node's own parents: each to a
value, or to a copy of that parent. A parent that is as in the actual world is left out. Variables
that have one copy are equal for every unit. Within an event that gives a copy a value, its children
read that value, so more variables turn out to be equal.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from symid.graph.graph import Graph
from symid.graph.potentials import Potential, Variable


class Worlds:
    """The copies behind some events, of which the first `pinned` are known to hold.

    Attributes
    ----------
    found : list
        For each event, its variable's copy, or the value to which that variable sets itself.
    pins : dict
        The value of each copy that a pinned event gives one. Of several, it is the least by `key`.
    """

    def __init__(
        self,
        graph: Graph,
        events: Sequence[tuple[Variable, Any]],
        pinned: int = 0,
        key: Callable[[Any], Any] = repr,
    ) -> None:
        self.bits = bits = graph.bits
        self.pins: dict[Potential, Any] = {}
        self._behind: dict[Potential, int] = {}
        self._plain: dict[Potential, Potential] = {}
        self._settings: dict[Potential, set[tuple[str, Any]]] = {}
        asked = [Potential(v) if isinstance(v, str) else v for v, _ in events]
        frames = list(dict.fromkeys(inner for own in asked for inner in own.nested()))
        cuts = [bits.mask(frame.do) for frame in frames]
        affected = bits.descendants(
            reduce(or_, cuts, bits.mask([v.variable for v in asked[:pinned]]))
        )
        areas = [
            bits.ancestors(bits.mask(frame.variable), None, cut) & affected
            for frame, cut in zip(frames, cuts, strict=True)
        ]
        made: dict[tuple[Potential, str], Any] = {}
        # Causes first, so that a copy has its pin before any child reads it.
        for node in bits.names(reduce(or_, areas, 0)):
            bit = bits.mask(node)
            parents = bits.names(bits.parents(bit) & affected)
            for frame, area in zip(frames, areas, strict=True):
                if area & bit and node in frame.do:
                    value = frame.do[node]
                    made[frame, node] = made[value, node] if isinstance(value, Potential) else value
                elif area & bit:
                    made[frame, node] = self._copy(node, {p: made[frame, p] for p in parents})
            for own, (_, value) in zip(asked[:pinned], events, strict=False):
                if own.variable == node and isinstance(copy := made[own, node], Potential):
                    self.pins[copy] = min(self.pins.get(copy, value), value, key=key)
        self.found = [made.get((own, own.variable), Potential(own.variable)) for own in asked]

    def _copy(self, node: str, sources: dict[str, Any]) -> Potential:
        inputs = {parent: self.pins.get(source, source) for parent, source in sources.items()}
        changed = {p: v for p, v in inputs.items() if not isinstance(v, Potential) or v.do}
        if changed and len(changed) < len(inputs):
            # A parent that is left out would see the settings of its own ancestors.
            exposed = self.bits.descendants(self.bits.mask(changed))
            changed |= {p: v for p, v in inputs.items() if self.bits.mask(p) & exposed}
        return Potential(node, changed)

    def value(self, found: Any) -> Any:
        """The value of what was found for a pinned event."""
        return self.pins[found] if isinstance(found, Potential) else found

    def behind(self, copy: Potential) -> int:
        """The nodes whose noise a copy depends on, its own among them."""
        bits = self.bits
        for own in copy.nested(self._behind):
            bit = bits.mask(own.variable)
            read = (
                self._behind[value] for value in own.do.values() if isinstance(value, Potential)
            )
            actual = bits.ancestors(bits.parents(bit) & ~bits.mask(own.do))
            self._behind[own] = reduce(or_, read, bit | actual)
        return self._behind[copy]

    def plainest(self, copy: Potential) -> Variable:
        """A copy as people write it: as Y[X=1] and not Y[M[X=1]], wherever one world will do."""
        made = self._plain
        for own in copy.nested(made):
            settings = self._settings[own] = set()
            for node, value in own.do.items():
                settings |= (
                    self._settings[value] if isinstance(value, Potential) else {(node, value)}
                )
            flat = dict(settings)
            if len(flat) < len(settings) or self.bits.mask(flat) & self.behind(own):
                flat = {n: made[v] if isinstance(v, Potential) else v for n, v in own.do.items()}
            made[own] = Potential(own.variable, flat)
        return made[copy] if made[copy].do else copy.variable
