"""Proofs as a person would write them: from the query straight toward a formula that is known.

Each part of a formula is the distribution of some of its variables. So a goal is proved by moving
actions and conditions with the three rules, splitting it by the chain rule or by conditioning as
the formula is split, and proving each piece. This search is not complete. Where it fails, the proof
is the trace of how the formula was found, which is longer.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from itertools import groupby, islice
from operator import and_
from typing import Any

from symid._kernel import BitGraph
from symid.errors import SymidError
from symid.graph.masks import union
from symid.identification.interventional.moves import observe_some, reduce_query
from symid.identification.interventional.schedule import Plan, cost, polished, quick_cost, scheduled
from symid.identification.interventional.simplify import shorten
from symid.identification.interventional.trace import (
    UNTRACED,
    Record,
    Recorder,
    Trace,
    route,
)
from symid.identification.interventional.tree import Named, Sum, Term, Tree, free_in, singletons

_MOST_GROUPINGS = 6


def outcomes_of(tree: Tree) -> int:
    """The variables that are outcomes more often above the line than below."""
    if isinstance(tree, Term):
        return tree.outcomes
    if isinstance(tree, Named):
        return tree.lemma.term.outcomes
    counts: list[int] = []  # The k-th mask holds what is an outcome more than k times.
    for mask in map(outcomes_of, tree.factors):
        counts = [
            own | mask & fewer for own, fewer in zip([*counts, 0], [-1, *counts], strict=True)
        ]
        counts = list(filter(None, counts))
    for mask in map(outcomes_of, tree.divisors):
        counts = [
            own & ~mask | more & mask for own, more in zip(counts, [*counts[1:], 0], strict=False)
        ]
    return counts[0] & ~tree.over if counts else 0


def _product(parts: Iterable[Tree], divisors: Iterable[Tree] = ()) -> Tree:
    whole = Sum(0, parts, divisors)
    return whole.factors[0] if len(whole.factors) == 1 and not whole.divisors else whole


def _groupings(factors: list[Tree], divisors: list[Tree]) -> Iterator[list[Tree]]:
    """Ways to give each divisor its numerator, so that every part is a distribution."""
    if not divisors:
        yield factors
        return
    divisor, *others = divisors
    needed = outcomes_of(divisor)
    sharing = [part for part in factors if outcomes_of(part) & needed]
    alone = [[part] for part in sharing if not needed & ~outcomes_of(part)]
    for above in [*sorted(alone, key=lambda p: -outcomes_of(p[0]).bit_count()), sharing]:
        narrow = list(above)
        # A likelihood takes its prior along: that is the factor whose outcomes only it mentions.
        while more := [
            part
            for part in factors
            if part not in above and outcomes_of(part) & free_in(above) & ~divisor.free
        ]:
            above = above + more
        for chosen in filter(None, [above] if above == narrow else [above, narrow]):
            rest = [part for part in factors if part not in chosen]
            yield from _groupings([*rest, Sum(0, chosen, [divisor])], others)


def _orders(parts: list[Tree]) -> Iterator[tuple[Tree, ...]]:
    """Orders in which each part comes after those whose outcomes it mentions."""
    own = {id(part): outcomes_of(part) for part in parts}
    for key in (lambda mask: mask & -mask, lambda mask: mask, lambda mask: -mask):
        left, order = sorted(parts, key=lambda part: key(own[id(part)])), []
        later = union(own.values())
        while ready := next((p for p in left if not p.free & later & ~own[id(p)]), None):
            order.append(ready)
            left = [part for part in left if part is not ready]
            later &= ~own[id(ready)]
        if not left:
            yield tuple(order)


class Planner:
    """Finds the plan with the fewest steps that its few kinds of move give."""

    def __init__(self, graph: BitGraph) -> None:
        self.graph = graph
        self.plan = cache(self._plan)
        self.route = cache(self._route)

    def _route(self, term: Term, goal: Term) -> tuple[Record, ...] | None:
        if (direct := route(self.graph, term, goal)) is not None:
            return tuple(direct)
        middle = reduce_query(self.graph, term, UNTRACED)
        first, second = route(self.graph, term, middle), route(self.graph, middle, goal)
        return None if first is None or second is None else (*first, *second)

    def _plan(self, goal: Term, target: Tree) -> Plan | None:
        if outcomes_of(target) != goal.outcomes:
            return None
        if not isinstance(target, Sum):
            moves = self.route(goal, target if isinstance(target, Term) else target.lemma.term)
            cited = (
                [Record("lemma", None, target, (target.lemma,))]
                if isinstance(target, Named)
                else []
            )
            return None if moves is None else Plan(goal, (*moves, *cited))
        best, least = None, 0
        ways = list(
            islice(_groupings(list(target.factors), list(target.divisors)), _MOST_GROUPINGS)
        )
        for parts in ways:
            is_ratio = len(parts) == 1 and not target.over
            seen = union(map(outcomes_of, target.divisors)) if is_ratio else 0
            for start in self._starts(goal, target, seen):
                moves = self.route(goal, start)
                if moves is None or (best and len(moves) + 1 >= least):
                    continue
                splits = (
                    self._ratios(start, target, seen)
                    if is_ratio
                    else self._products(start, target.over, parts)
                )
                for split in splits:
                    found = Plan(goal, (*moves, *split))
                    if (count := cost(found)) < least or best is None:
                        best, least = found, count
        return best

    def _starts(self, goal: Term, target: Sum, seen: int) -> Iterable[Term]:
        """Forms of the goal that do not mention what the target sums over, and observe `seen`."""
        inner = target.over | goal.outcomes | seen
        context = target.free & ~inner
        reduced = reduce_query(self.graph, goal, UNTRACED)
        forms = [
            (term.given & kept, term.do & kept | extra)
            for term in (goal, reduced, observe_some(self.graph, goal))
            for kept in (~inner, context)
            for extra in (0, context & ~term.free)
        ]
        # What every part mentions, or what comes before all that is summed, may be a condition.
        shared = reduce(and_, (part.free for part in target.factors), context)
        early = context & ~self.graph.descendants(target.over | seen)
        forms += [
            (own, context & ~own) for own in (context & reduced.given, shared, early, context)
        ]
        return dict.fromkeys(Term(goal.outcomes, given | seen, do) for given, do in forms)

    def _ratios(self, start: Term, target: Sum, seen: int) -> Iterator[tuple[Record, ...]]:
        joint = Term(start.outcomes | seen, start.given & ~seen, start.do)
        above, below = _product(target.factors), _product(target.divisors)
        if not seen or (top := self.plan(joint, above)) is None:
            return

        def divided(divisor: Tree) -> tuple[Record, ...]:
            return (Record("conditioning", None, Sum(0, [top], [divisor])),)

        total = Sum(start.outcomes, [above])
        records: list[Record] = []
        if shorten(self.graph, total, Recorder(self.graph, records)) == below or total == below:
            yield divided(
                Plan(Sum(start.outcomes, [top]), tuple(polished(records * (total != below), below)))
            )
        if bottom := self.plan(Term(seen, joint.given, joint.do), below):
            yield divided(bottom)

    def _products(self, start: Term, over: int, parts: list[Tree]) -> Iterator[tuple[Record, ...]]:
        rule, own = "marginalise" if over else "chain rule", [outcomes_of(part) for part in parts]
        if not all(own) or sum(own) != start.outcomes | over:
            return
        for order in dict.fromkeys(_orders(parts)):
            given, plans = start.given, []
            for part in order:
                if (plan := self.plan(Term(outcomes_of(part), given, start.do), part)) is None:
                    break
                plans.append(plan)
                given |= outcomes_of(part)
            else:
                yield (Record(rule, None, Sum(over, plans[::-1])),)
                if start.do == 0 or len(parts) > 8:
                    return
        # Districts may take turns in the causal order. Each is then put together from its blocks.
        owners = sorted((node, mask) for mask in own for node in singletons(mask))
        blocks = [sum(node for node, _ in run) for _, run in groupby(owners, key=lambda o: o[1])]
        if len(blocks) > len(parts):
            joined = [self._joined(start, blocks, part) for part in parts]
            if None not in joined:
                pieces, wholes = zip(*joined, strict=True)
                split = Sum(over, [piece for several in pieces for piece in several])
                yield Record(rule, None, split), Record("chain rule", None, Sum(over, wholes))

    def _joined(self, start: Term, blocks: list[int], part: Tree) -> Any:
        """Plans that turn a part's blocks into conditionals of one term, and that term's plan."""
        own, every = outcomes_of(part), sum(blocks)
        parents = self.graph.parents(own) & (every | start.free)
        wholes: list[Tree] = [Term(own, 0, mask & ~own) for mask in (part.free, parents)]
        wholes += [Term(own, start.given, (every | start.do) & ~own), part]
        found: list[Any] = []
        for whole in wholes:
            if isinstance(whole, Term) and (plan := self.plan(whole, part)):
                pieces = [
                    self.plan(
                        Term(
                            block, start.given | (earlier := every & (block & -block) - 1), start.do
                        ),
                        Term(block, whole.given | earlier & own, whole.do),
                    )
                    for block in blocks
                    if block & own
                ]
                found += [(pieces, plan)] * all(pieces)
        return min(found, key=lambda f: quick_cost(Sum(0, [*f[0], f[1]])), default=None)


def proof(
    graph: BitGraph,
    term: Term,
    tree: Tree,
    derive: Callable[[Trace], Tree],
    names: dict[Any, Named],
    is_textbook: bool = False,
) -> list[Record]:
    """The steps from a term to its tree: by a plan, or else as `derive` found it."""
    plan = Planner(graph).plan(term, tree)
    planned = None if plan is None else polished(scheduled(plan), tree)
    if planned is not None and not is_textbook:
        return planned
    records: list[Record] = []
    try:
        derive(Recorder(graph, records, names))
    except SymidError:
        if planned is None:
            raise
        return planned
    traced = polished(records, tree)
    # sympy moves factors unasked, so most steps of algebra are never shown.
    ways = [traced] if planned is None else [traced, planned]
    return min(ways, key=lambda steps: sum(step.rule != "algebra" for step in steps))
