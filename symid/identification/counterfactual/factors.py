"""The probability of events across worlds, as a sum of products of interventional factors.

After Correa, Lee and Bareinboim 2021:

1. Sum over each copy behind the events that has no value. Every copy then reads values alone.
2. Copies in different districts share no noise, so the probability is a product over districts.
3. If a district needs some variable at two values, as a member or as a parent, no experiment gives
   its factor. Otherwise the factor is P(members | do(parents)), at those values.

Any node without a value may be projected out, as long as no district then needs two values.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from symid.graph import Graph
from symid.graph.potentials import Potential
from symid.graph.worlds import Worlds
from symid.identification.interventional.layers import Layers
from symid.identification.interventional.projections import hide_while
from symid.identification.interventional.search import Solution
from symid.identification.interventional.tree import Sum, Term, singletons
from symid.identification.obstructions import Conflict

_MOST_TRIED_SINGLY = 12


class Factor(NamedTuple):
    """An interventional term, and for each of its nodes the bit of the value that it has."""

    term: Term
    places: dict[int, int]


class Joint:
    """The copies behind some events, none of which repeats another.

    `bit_of` gives the bit of a node at a value. A copy without a value has the node's own bit.
    """

    def __init__(
        self, graph: Graph, worlds: Worlds, ends: list[Potential], bit_of: Callable[[str, Any], int]
    ) -> None:
        self.graph, self.worlds, self.bit_of = graph, worlds, bit_of
        bits = graph.bits
        self.present = reduce(or_, map(worlds.behind, ends))
        self.copies: dict[str, dict[Potential, None]] = defaultdict(dict)
        for copy in (own for end in ends for own in end.nested()):
            self.copies[copy.variable][copy] = None
        listed = [copy for own in self.copies.values() for copy in own]
        unset = (bits.parents(bits.mask(c.variable)) & ~bits.mask(c.do) for c in listed)
        for name in bits.names(bits.ancestors(reduce(or_, unset)) & bits.mask(self.copies)):
            self.copies[name][Potential(name)] = None
        self.members = {bits.mask(c.variable): bit_of(c.variable, worlds.pins[c]) for c in ends}
        self.pinned = sum(self.members)
        # For each node, the children that read it at each of its values.
        self.readers: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for copy in listed:
            for parent, value in copy.do.items():
                if not isinstance(value, Potential):
                    self.readers[bits.mask(parent)][bit_of(parent, value)] |= bits.mask(
                        copy.variable
                    )
        # The edges along which a copy reads another, and not a value.
        self.bits = bits.without_edges(
            self.pinned | bits.everything & ~self.present, bits.everything
        )
        for node, own in self.readers.items():
            if node & self.present & ~self.pinned:
                self.bits = self.bits.without_edges(node, reduce(or_, own.values()))

    def conflicts(self) -> Iterator[Conflict]:
        """Districts that need a variable at two values, or the first node in two worlds."""
        graph, hidden = self.graph, self.graph.hidden_mask
        bits = graph.bits

        def district(nodes: int) -> frozenset[str]:
            projected = bits.project(hidden, self.present)
            return graph.named(projected.district(nodes & -nodes, self.present & ~hidden))

        if doubled := [node for node, own in self.copies.items() if len(own) > 1]:
            witness = bits.names(bits.mask(doubled))[0]
            parents = bits.names(bits.parents(bits.mask(witness)))
            inputs = (
                {copy.do.get(p, Potential(p)) for copy in self.copies[witness]} for p in parents
            )
            variable = next(p for p, own in zip(parents, inputs, strict=True) if len(own) > 1)
            yield Conflict(district(self._entered(bits.mask(witness), hidden)), variable, witness)
        else:
            for node, clash in self._clashes(hidden):
                yield Conflict(district(clash), bits.names(node)[0])

    @property
    def crosses_worlds(self) -> bool:
        """Whether some node's children read it at different values, as in no one experiment."""
        return any(len(own) > 1 for own in self.copies.values()) or any(
            len(own) + bool(self.bits.children(node) & self.present) > 1
            for node, own in self.readers.items()
        )

    def _entered(self, heads: int, hidden: int) -> int:
        """The visible nodes among the heads, and those that the hidden ones lead to."""
        behind = self.bits.descendants(heads & hidden, hidden & self.present)
        return (heads | self.bits.children(behind)) & self.present & ~hidden

    def _reaches(self, hidden: int) -> dict[int, dict[int, int]]:
        """For each node that is set, the districts that need each of its values."""
        projected, visible = self.bits.project(hidden, self.present), self.present & ~hidden
        reaches = {}
        for node, own in self.readers.items():
            heads = dict(own)
            if node & self.present:
                bit = self.members.get(node, node)
                heads[bit] = heads.get(bit, 0) | node | self.bits.children(node) & self.present
            reaches[node] = {
                bit: projected.district(self._entered(mask, hidden), visible)
                for bit, mask in heads.items()
            }
        return reaches

    def _clashes(self, hidden: int) -> Iterator[tuple[int, int]]:
        for node, own in sorted(self._reaches(hidden).items()):
            seen = 0
            for reach in own.values():
                if seen & reach:
                    yield node, seen & reach
                seen |= reach

    def factors(self, hidden: int) -> list[Factor]:
        """A factor for each group of districts that lie in one world, once `hidden` is left out."""
        groups: list[tuple[int, dict[int, int]]] = [(self.present & ~hidden, {})]
        for node, own in sorted(self._reaches(hidden).items()):
            for bit, reach in own.items():
                if not node & self.present or bit != self.members.get(node, node):
                    inside = [
                        (g & reach, settings | {node: bit}) for g, settings in groups if g & reach
                    ]
                    groups = inside + [
                        (g & ~reach, settings) for g, settings in groups if g & ~reach
                    ]
        found = []
        for group, settings in groups:
            area = self.bits.ancestors(group, group | hidden)
            read = sum(
                node for node, own in self.readers.items() if any(h & area for h in own.values())
            )
            term = Term(group, 0, (self.bits.parents(area) | read) & ~area)
            places = {node: bit for node, bit in self.members.items() if node & term.free}
            found.append(Factor(term, places | settings))
        return found

    def shortest(
        self, layers: Layers, solve: Callable[[Factor], Solution | None], unmeasured: int | None
    ) -> tuple[int, Sum] | None:
        """The nodes to leave out for the shortest formula found, and that formula.

        With a list of sources, `unmeasured` is the nodes that none of them has.
        """

        def formula(hidden: int) -> Sum | None:
            parts = []
            for factor in self.factors(hidden):
                if (solution := solve(factor)) is None:
                    return None
                parts.append(layers.placed(solution.tree, factor.places))
            return Sum(self.present & ~hidden & ~self.pinned, parts)

        best: Sum | None = None
        for hidden in sorted(set(self._projections(unmeasured)), key=lambda h: (-h.bit_count(), h)):
            # A summed variable is mentioned by its sum, as an outcome and as a cause.
            least = 3 * (self.present & ~hidden & ~self.pinned).bit_count()
            if best is None or least < best.length:
                found = formula(hidden)
                if found and (best is None or found.length <= best.length):
                    best, chosen = found, hidden
        if best is None:
            return None
        for node in singletons(best.over if best.over.bit_count() <= _MOST_TRIED_SINGLY else 0):
            found = formula(chosen | node) if self._agrees(chosen | node) else None
            if found and found.length < best.length:
                best, chosen = found, chosen | node
        return chosen, best

    def _agrees(self, hidden: int) -> bool:
        return next(self._clashes(hidden), None) is None

    def _projections(self, unmeasured: int | None) -> Iterator[int]:
        depth = self.graph.bits.identification_depth

        def needs_none_back(hidden: int) -> bool:
            return self._agrees(hidden) and all(
                depth(term.do, term.outcomes, 0, hidden & ~term.do) >= 0
                for term, _ in self.factors(hidden)
            )

        yield (hidden := self.graph.hidden_mask)
        spare = self.present & ~self.pinned & ~hidden
        if unmeasured is not None:
            yield (hidden := hide_while(self._agrees, spare & unmeasured, hidden, False))
        for allows in (self._agrees, needs_none_back):
            for near_first in (False, True):
                yield hide_while(allows, spare, hidden, near_first)
