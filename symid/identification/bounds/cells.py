"""The probabilities of the inner nodes that the data determine, which constrain a bound."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from sympy import Basic

from symid.calculus.core.bounds import Split, TooManyUnits
from symid.formula.nodes import Probability
from symid.formula.nodes.base import Pairs, is_constant
from symid.identification.bounds.setting import Setting
from symid.names import sort_names

MOST_CELLS = 1_000


class Block(NamedTuple):
    """Cells of one distribution, no two of which can hold together."""

    cells: tuple[Pairs, ...]
    given: Pairs
    do: Pairs
    is_whole: bool
    """Whether they are all the combinations of some nodes' states."""

    def term(self, cell: Pairs) -> Probability:
        return _term(cell, self.given, self.do)


_term = lru_cache(maxsize=4 * MOST_CELLS)(Probability)


def assignments(
    setting: Setting, nodes: Iterable[str], fixed: Mapping[str, Basic] | None = None
) -> list[Pairs]:
    """Each way to give states to the nodes, but for those that are fixed."""
    names, fixed = sort_names(nodes), fixed or {}
    choices = [[setting.state(n, fixed[n])] if n in fixed else setting.states(n) for n in names]
    if prod(map(len, choices)) > MOST_CELLS:
        raise TooManyUnits(f"its variables have over {MOST_CELLS:,} combinations of states")
    return [tuple(zip(names, states, strict=True)) for states in product(*choices)]


class Cells:
    """The blocks for one split, and whether they hold all that the sources say of its nodes."""

    def __init__(
        self, setting: Setting, split: Split, stratum: Pairs, worlds: Iterable[Pairs]
    ) -> None:
        self.setting, self.split, self.stratum = setting, split, stratum
        self.blocks: dict[Block, None] = {}
        problem, inner = setting.given, split.inner
        self.is_complete = all([self._add_source(source) for source in problem.sources])  # noqa: C419
        sizes = range(1, len(inner)) if problem.has_experiments else ()
        for chosen in (own for size in sizes for own in combinations(sort_names(inner), size)):
            self._add(inner.difference(chosen), chosen, {})
        # The question's own worlds may have formulas, although they have none together.
        for world in worlds:
            acted = inner.intersection(fixed := dict(world))
            later = inner & setting.graph.descendants(acted) - acted
            for nodes in dict.fromkeys(
                [inner - acted, later, *(frozenset([n]) for n in sort_names(later))]
            ):
                if acted and nodes:
                    self._add(nodes, acted, {node: fixed[node] for node in acted})

    def _add_source(self, source: Probability) -> bool:
        setting, inner, strata = self.setting, self.split.inner, self.split.strata
        acted = inner.intersection(source.interventions)
        fixed = {node: value for node, value in source.assignments if is_constant(value)}
        missing = setting.given.missing
        gaps = {node: own for node, own in missing.items() if {node, own} <= source.nodes & inner}
        nodes = (inner & source.nodes) - acted
        is_read = not nodes or self._add(nodes, acted, fixed, gaps)
        # Other effects of the inner nodes may be proxies for them, if a source lacks them.
        others = (source.nodes - inner) & setting.graph.descendants(inner)
        is_plain = setting.given.is_observational or setting.given.has_experiments
        return is_read and (is_plain or not (others or strata & source.interventions.keys()))

    def _add(
        self,
        nodes: frozenset[str],
        acted: Iterable[str],
        fixed: Mapping[str, Basic],
        gaps: Mapping[str, str] | None = None,
    ) -> bool:
        """Add the cells that have formulas. Returns whether all of them have."""
        setting, gaps, acted = self.setting, gaps or {}, list(acted)
        every = assignments(setting, nodes, fixed)
        cells = tuple(
            dict.fromkeys(
                tuple(pair for pair in cell if dict(cell).get(gaps.get(pair[0], ""), 1) == 1)
                for cell in every
            )
        )
        causes = setting.graph.ancestors(
            nodes, cut_incoming=[*acted, *self.split.outer, *self.split.strata]
        )
        is_read = True
        for do in assignments(setting, acted, fixed):
            for natural in assignments(setting, self.split.outer & causes, fixed):
                block = Block(cells, natural + self.stratum, do, False)
                known = tuple(cell for cell in cells if setting.is_known(block.term(cell)))
                is_read &= known == cells
                is_whole = len(known) == prod(len(setting.states(node)) for node in nodes)
                if known:
                    self.blocks[block._replace(cells=known, is_whole=is_whole)] = None
                if sum(len(own.cells) for own in self.blocks) > MOST_CELLS:
                    raise TooManyUnits(f"its data have over {MOST_CELLS:,} cells")
        return is_read

    def __iter__(self) -> Iterator[tuple[Block, Pairs]]:
        return ((block, cell) for block in self.blocks for cell in reversed(block.cells))
