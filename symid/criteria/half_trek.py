"""The half-trek criterion (Foygel, Draisma and Drton 2012), for some edges into a node at a time.

A half-trek from y is a directed path from y or from a sibling of y. The noise of v is uncorrelated
with y unless a half-trek leads from v to y, and even then with what is left of y once its parents
on such half-treks are subtracted, provided that y is no sibling of v. Each such y gives one linear
equation in the coefficients of v. The equations determine them if half-treks without a shared node
lead from the y to the parents of v, which is a maximum flow.

Validity is judged on the latent projection. The flow runs in the graph itself, since a hidden node
carries one half-trek only, however many edges it leaves in the projection.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from symid._kernel import BitGraph
from symid.criteria.flow import SINK, SOURCE, Network


class Source(NamedTuple):
    """A node that gives an equation, the parents subtracted from it, and the unknowns in it."""

    node: int
    subtracted: int
    unknowns: int


class HalfTreks:
    """Half-trek systems of one graph. Nodes are numbers, and sets of them masks."""

    def __init__(self, bits: BitGraph, hidden: int) -> None:
        self.bits, self.hidden = bits, hidden
        self.projection = bits.project(hidden) if hidden else bits

    def system(self, node: int, solved: Mapping[int, int]) -> tuple[int, list[Source]] | None:
        """Some parents whose coefficients follow from the solved ones, and one source for each.

        `solved` maps each observed node to the parents whose coefficients are known. Small systems
        are tried first, and None means that there is none of any size.
        """
        unknowns = self.projection.parents(1 << node) & ~solved[node]
        sources = self._sources(node, unknowns, solved) if unknowns else []
        starts = sorted({source.unknowns for source in sources}, key=lambda m: (m.bit_count(), m))
        for start in dict.fromkeys([*starts, unknowns]):
            wanted, usable = self._within(sources, start)
            if wanted:
                return wanted, self._fewest(usable, wanted)
        return None

    def largest(
        self, node: int, unknowns: int, solved: Mapping[int, int]
    ) -> tuple[int, list[Source]]:
        """All the unknowns that follow from the solved ones, and every source for them."""
        return self._within(self._sources(node, unknowns, solved), unknowns)

    def _within(self, sources: list[Source], wanted: int) -> tuple[int, list[Source]]:
        """The largest system among the wanted unknowns, which may be empty."""
        while usable := [source for source in sources if not source.unknowns & ~wanted]:
            if (linked := self.always_linked(_nodes(usable), wanted)) == wanted:
                return wanted, usable
            wanted = linked
        return 0, []

    def _sources(self, node: int, unknowns: int, solved: Mapping[int, int]) -> list[Source]:
        """The valid sources, best first: little to subtract, and nearest to the unknowns."""
        bits = self.projection
        confounded = 1 << node | bits.siblings(1 << node)
        reached = bits.descendants(confounded)
        sources = []
        for other in bits.members(bits.everything & ~self.hidden & ~confounded):
            parents = bits.parents(1 << other)
            if parents & reached & ~solved[other]:
                continue
            noises = 1 << other | bits.ancestors(parents & ~reached)
            if correlated := bits.descendants(noises | bits.siblings(noises)) & unknowns:
                sources.append(Source(other, parents & reached, correlated))
        near = bits.parents(unknowns)
        return sorted(
            sources,
            key=lambda s: (s.subtracted.bit_count(), ~unknowns >> s.node & 1, ~near >> s.node & 1),
        )

    def _fewest(self, sources: list[Source], wanted: int) -> list[Source]:
        size = wanted.bit_count()
        if self.always_linked(_nodes(sources[:size]), wanted) == wanted:
            return sources[:size]
        for source in sources[::-1]:
            rest = [other for other in sources if other != source]
            if len(rest) >= size and self.always_linked(_nodes(rest), wanted) == wanted:
                sources = rest
        return sources

    def always_linked(self, sources: int, targets: int, whole_treks: bool = False) -> int:
        """The targets at which a half-trek, or else any trek, ends in every largest system."""
        bits, network = self.bits, Network()

        def passages(nodes: int) -> dict[int, tuple[int, int]]:
            points = {n: (network.add_point(), network.add_point()) for n in bits.members(nodes)}
            for entry, way_out in points.values():
                network.add_arc(entry, way_out, 1)
            return points

        climbable, area = bits.everything if whole_treks else self.hidden, bits.ancestors(targets)
        upward = passages(bits.ancestors(sources, sources | climbable))
        downward = passages(area)
        for source in bits.members(sources):
            network.add_arc(SOURCE, upward[source][0], 1)
        for node, (_, way_out) in upward.items():
            for parent in bits.members(bits.parents(1 << node) & climbable):
                network.add_arc(way_out, upward[parent][0], 1)
            for top in bits.members((1 << node | bits.siblings(1 << node)) & area):
                network.add_arc(way_out, downward[top][0], 1)
        for node, (_, way_out) in downward.items():
            for child in bits.members(bits.children(1 << node) & area):
                network.add_arc(way_out, downward[child][0], 1)
        ends = {target: network.add_point() for target in bits.members(targets)}
        for target, end in ends.items():
            network.add_arc(downward[target][1], end, 1)
            network.add_arc(end, SINK, 1)
        spare = network.sink_side()
        return sum(1 << target for target, end in ends.items() if not spare[end])


def _nodes(sources: Sequence[Source]) -> int:
    return sum(1 << source.node for source in sources)
