"""The ID and IDC algorithms (Tian and Pearl 2002; Shpitser and Pearl 2006), as rewrites.

Write Q[S] for P(S | do(everything else)). Three lemmas do all the work:

1. P(Y | do(X)) sums Q[D], where D is the ancestors of Y once X is removed.
2. Q[H] is the product of Q over the districts of H, and each of those is a product of conditionals
   of Q[H], one for each of its nodes.
3. If A is ancestral within T, then Q[A] is Q[T] summed over the rest of T.

Lemmas 3 and 2, by turns, shrink the set of all nodes through nested districts to each district of
D. The formula is found by going back out through them, from Q of that district to P.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from symid._kernel import BitGraph
from symid.identification.interventional.factors import named_factor
from symid.identification.interventional.moves import observe_actions
from symid.identification.interventional.simplify import shorten, tidy
from symid.identification.interventional.trace import Trace
from symid.identification.interventional.tree import Named, Sum, Term, Tree, singletons

LONGEST_WRITTEN_OUT = 400
"""Each level uses the one before it several times. Past this length, the levels get names."""
_MENTIONS_EACH = 10  # Names do not shorten a formula that is long only for its many variables.


class TooLong(Exception):
    """The formula, written out, would multiply in length at every level."""


def nested_districts(graph: BitGraph, district: int) -> list[int]:
    """The district's ancestors, then ever smaller districts around it.

    The last is the district itself, unless it is the larger half of a hedge.
    """
    levels = [graph.ancestors(district)]
    while True:
        smaller = graph.district(district, graph.ancestors(district, levels[-1]))
        if smaller == levels[-1]:
            return levels
        levels.append(smaller)


def districts(graph: BitGraph, nodes: int) -> list[int]:
    found = []
    while nodes:
        found.append(graph.district(nodes & -nodes, nodes))
        nodes ^= found[-1]
    return found


def identify_term(
    graph: BitGraph, query: Term, trace: Trace, short: bool = True, named: bool = False
) -> Tree:
    """The formula for an identifiable term, in a graph with no hidden nodes.

    Rule 2 must have turned every condition that it can into an action. If `named`, the Q of each
    nested district is a named part, so that the formula grows with the square of the graph's size.
    """
    unwindings: list[_Unwinding] = []

    def decompose(joint: Term, trace: Trace) -> Tree:
        product, deep = _by_districts(graph, joint, trace)
        unwindings.extend(_Unwinding(graph, whole, short or named) for whole in deep)
        return product

    def solve(term: Term, trace: Trace) -> Tree:
        for unwinding in unwindings:
            if term.do and term.outcomes & unwinding.levels[-1]:
                if named and len(unwinding.levels) > 2:
                    part = named_factor(unwinding.graph, unwinding.levels, trace.names)
                    trace.convert(term, part.lemma.term)
                    trace.record("lemma", part)
                    return part
                return unwinding.solve(len(unwinding.levels) - 1, term, trace)
        return term

    return _rewrite(
        graph, _through_joint(graph, query, decompose, trace, short), solve, trace, short
    )


def _through_joint(
    graph: BitGraph, term: Term, expand: Callable[[Term, Trace], Tree], trace: Trace, short: bool
) -> Tree:
    """Expand a term by a method for joints. A conditional is its joint over that joint's sum."""
    if not term.given:
        return expand(term, trace)

    def divide(joint: Tree) -> Sum:
        return Sum(0, [joint], [Sum(term.outcomes, [joint])])

    joint = Term(term.outcomes | term.given, 0, term.do)
    trace.record("conditioning", divide(joint))
    above = expand(joint, trace.inside(divide))
    if not short:
        return divide(above)
    above = tidy(graph, above, trace.inside(divide))
    total = Sum(term.outcomes, [above])
    below = tidy(graph, total, trace.at(0, [above], [total], 1))
    return tidy(graph, Sum(0, [above], [below]), trace)


def _rewrite(
    graph: BitGraph, tree: Tree, solve: Callable[[Term, Trace], Tree], trace: Trace, short: bool
) -> Tree:
    """Solve each term of the tree."""
    if isinstance(tree, Term):
        return solve(tree, trace)
    if isinstance(tree, Named):
        return tree
    parts, split = [*tree.factors, *tree.divisors], len(tree.factors)
    for index, part in enumerate(parts):
        if isinstance(part, Term) and not part.do:
            continue
        inner = trace.at(tree.over, parts[:split], parts[split:], index)
        parts[index] = _rewrite(graph, part, solve, inner, short)
    solved = Sum(tree.over, parts[:split], parts[split:])
    return tidy(graph, solved, trace) if short and tree.divisors else solved


def _chain_rule(joint: Term, nodes: int, trace: Trace) -> dict[int, Any]:
    """A factor for each of the nodes, which include the outcomes; untraced, only its place."""
    if not trace.recording:
        return dict.fromkeys(singletons(nodes))
    factors = {node: Term(node, nodes & (node - 1), joint.do) for node in singletons(nodes)}
    summed = nodes & ~joint.outcomes
    trace.record("marginalise" if summed else "chain rule", Sum(summed, factors.values()))
    return factors


def _blanket(graph: BitGraph, node: int, district: int) -> int:
    """What a node depends on among those before it: its district so far, and the parents."""
    earlier = district & (node - 1)
    so_far = graph.district(node, earlier | node) if earlier else node
    return (so_far | graph.parents(so_far)) ^ node


def _by_districts(graph: BitGraph, query: Term, trace: Trace) -> tuple[Sum, list[Term]]:
    """Lemmas 1 and 2. Also returns the factors Q[S] that are not yet conditionals of P."""
    deep = []
    causes = graph.ancestors(query.outcomes, graph.everything & ~query.do)
    summed = causes & ~query.outcomes
    factors = _chain_rule(query, causes, trace)

    def at(node: int) -> Trace:
        return trace.at(summed, list(factors.values()), [], list(factors).index(node))

    for district in districts(graph, causes):
        if graph.district(district, graph.ancestors(district)) == district:
            for node in singletons(district):
                new = Term(node, _blanket(graph, node, district))
                if trace.recording:
                    at(node).convert(factors[node], new)
                factors[node] = new
            continue
        whole = Term(district, 0, graph.parents(district) & ~district)
        for node in singletons(district) if trace.recording else ():
            at(node).convert(factors[node], new := Term(node, district & (node - 1), whole.do))
            factors[node] = new
        first = district & -district
        for node in singletons(district ^ first):
            del factors[node]
        if trace.recording:
            at(first).record("chain rule", whole)
        factors[first] = whole
        deep.append(whole)
    return Sum(summed, factors.values()), deep


class _Unwinding:
    """Rewrites terms of Q[levels[i]] by those of earlier levels, down to P at level 0."""

    def __init__(self, graph: BitGraph, whole: Term, short: bool) -> None:
        # A variable that another district needs may be of no use to this one.
        if short and (unneeded := graph.hide_unneeded(whole, 0)):
            graph = graph.project(unneeded, graph.ancestors(whole.outcomes))
        self.graph, self.short = graph, short
        self.levels = nested_districts(graph, whole.outcomes)
        self.actions = [self.levels[0] & ~level for level in self.levels]
        self.solved: dict[tuple[Term, int], Tree] = {}

    def solve(self, level: int, term: Term, trace: Trace) -> Tree:
        if level == 0:
            return term
        if trace.recording or (term, level) not in self.solved:
            tree = self.solved[term, level] = self.lower(level, term, trace)
            longest = max(LONGEST_WRITTEN_OUT, _MENTIONS_EACH * self.levels[0].bit_count())
            if tree.length > longest and level < len(self.levels) - 1:
                raise TooLong
        return self.solved[term, level]

    def lower(self, level: int, term: Term, trace: Trace) -> Tree:
        graph = self.graph
        for earlier in range(level) if self.short else ():
            if simpler := observe_actions(graph, term, self.actions[earlier], trace):
                return self.solve(earlier, simpler, trace)
        tree = _through_joint(graph, term, partial(self.factorise, level), trace, self.short)
        if level == 1:
            return tree
        if self.short:
            # Each conditional left becomes a ratio, so the fewer the better.
            tree = shorten(graph, tree, trace)
        return _rewrite(graph, tree, partial(self.solve, level - 1), trace, self.short)

    def factorise(self, level: int, joint: Term, trace: Trace) -> Tree:
        """Lemmas 3 and 2: a marginal of one level, by conditionals of the level before."""
        graph, outer = self.graph, self.levels[level - 1]
        needed = graph.district(
            graph.ancestors(joint.outcomes, self.levels[level]),
            graph.ancestors(joint.outcomes, outer),
        )
        actions = self.actions[level - 1] | graph.parents(needed) & ~needed
        widened = Term(joint.outcomes, 0, actions)
        trace.convert(joint, widened)
        factors, summed = _chain_rule(widened, needed, trace), needed & ~joint.outcomes
        for index, node in enumerate(factors):
            factor = Term(node, _blanket(graph, node, needed) & outer, self.actions[level - 1])
            if trace.recording:
                trace.at(summed, list(factors.values()), [], index).convert(factors[node], factor)
            factors[node] = factor
        return Sum(summed, factors.values())
