"""Q of a deeply nested district, with a named part for Q of each district around it.

This is the recursion as Tian and Pearl state it. Each part is a product of ratios of sums of the
one before it, and each is proved once, as a lemma.
"""

from itertools import groupby, pairwise
from typing import Any

from symid._kernel import BitGraph
from symid.identification.interventional.moves import drop_conditions
from symid.identification.interventional.schedule import Plan, scheduled
from symid.identification.interventional.trace import UNTRACED, Lemma, Record, route
from symid.identification.interventional.tree import Named, Sum, Term, Tree, singletons


def named_factor(graph: BitGraph, levels: list[int], names: dict[Any, Named]) -> Named:
    """Q of the last of some nested districts, of which the first is ancestral.

    `names` keeps the parts, so that a second run for the proof comes upon the same ones.
    """
    part = None
    for count, (outer, inner) in enumerate(pairwise(levels), 2):
        if (key := tuple(levels[:count])) not in names:
            area = graph.ancestors(levels[-1], outer)
            names[key] = _level(graph, Term(inner, 0, levels[0] & ~inner), area, outer, part)
        part = names[key]
    assert part is not None
    return part


def _level(graph: BitGraph, whole: Term, area: int, outer: int, before: Named | None) -> Named:
    """Q of a district of `area`, which is ancestral within `outer`, whose own Q is `before`."""
    runs = groupby(singletons(area), key=lambda node: bool(node & whole.outcomes))
    blocks = [sum(run) for is_inside, run in runs if is_inside]
    actions = whole.do & ~outer
    # Lemma 2: each run of the district is a conditional of the outer Q, given all that is earlier.
    conditionals = [Term(block, area & (block & -block) - 1, actions) for block in blocks]
    shortened = [drop_conditions(graph, term, UNTRACED) for term in conditionals]

    def ratio(term: Term, joint: Tree) -> Tree:
        above = Sum(outer & ~term.outcomes & ~term.given, [joint])
        return Sum(0, [above], [Sum(outer & ~term.given, [joint])] * bool(term.given))

    def plan(wide: Term, term: Term) -> Plan:
        start = Term(wide.outcomes, wide.given & whole.outcomes, whole.do)
        moves = route(graph, start, term)
        if moves is None:
            moves = [*(route(graph, start, wide) or ()), *(route(graph, wide, term) or ())]
        if before is not None:
            cited = Plan(before.lemma.term, (Record("lemma", None, before, (before.lemma,)),))
            moves.append(
                Record("conditioning" if term.given else "marginalise", None, ratio(term, cited))
            )
        return Plan(start, tuple(moves))

    def records() -> list[Record]:
        split = Record("chain rule", None, Sum(0, map(plan, conditionals, shortened)))
        return [*scheduled(Plan(whole, (split,)), cite=False), Record("definition", None, part)]

    tree = Sum(0, [term if before is None else ratio(term, before) for term in shortened])
    part = Named(Lemma(whole, tree, records), tree.free)
    return part
