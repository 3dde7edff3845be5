"""Masks in which a node has a bit for each of its values, for trees across worlds or sources.

Bit i + k n stands for node i of n at its value in layer k. Sums bind the bits of layer 0.
"""

from collections.abc import Mapping
from typing import Any

from symid._kernel import BitGraph
from symid.identification.interventional.tree import Named, Sum, Term, Tree


class Layers:
    """Answers the questions that shortening asks of a graph, for masks with layers."""

    def __init__(self, bits: BitGraph, count: int) -> None:
        self.bits, self.count, self.size = bits, count, len(bits.order)

    def fold(self, mask: int) -> int:
        """The nodes, whatever their values."""
        nodes = 0
        for layer in range(self.count):
            nodes |= mask >> layer * self.size
        return nodes & self.bits.everything

    def spread(self, nodes: int) -> int:
        """The nodes at all their values."""
        return sum(nodes << layer * self.size for layer in range(self.count))

    def separated(self, x: int, y: int, given: int, within: None, *cuts: int) -> bool:
        """No term may hold a node at two values, so nothing is separated if that would follow."""
        if self.fold(x | y | given).bit_count() < (x | y | given).bit_count():
            return False
        x, y, given, *cuts_of_nodes = map(self.fold, (x, y, given, *cuts))
        return self.bits.separated(x, y, given, within, *cuts_of_nodes)

    def ancestors(self, nodes: int, within: None, cut: int) -> int:
        return self.spread(self.bits.ancestors(self.fold(nodes), within, self.fold(cut)))

    def moral_component(self, *masks: Any) -> int:
        return self.spread(self.bits.moral_component(*map(self.fold, masks)))

    def placed(self, tree: Tree, places: Mapping[int, int]) -> Tree:
        """A tree of plain nodes with each free one moved to its bit in `places`, if it has one."""

        if isinstance(tree, Term):
            return self.placed_term(tree, places)
        if isinstance(tree, Named):
            return Named(tree.lemma, _moved(tree.free, places))
        inner = {node: bit for node, bit in places.items() if not node & tree.over}
        parts = (
            [self.placed(part, inner) for part in own] for own in (tree.factors, tree.divisors)
        )
        return Sum(tree.over, *parts)

    def placed_term(self, term: Term, places: Mapping[int, int]) -> Term:
        return Term(*(_moved(mask, places) for mask in term))


def _moved(mask: int, places: Mapping[int, int]) -> int:
    return mask + sum(bit - node for node, bit in places.items() if node & mask)
