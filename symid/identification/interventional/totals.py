"""What a formula sums to over its outcomes.

That is 1 in every model of the graph. But a shortened ratio leans on the graph's independencies,
which a sample obeys only roughly, so evaluation divides by it.
"""

from symid.identification.interventional.tree import Named, Sum, Term, Tree, singletons


def has_ratio(tree: Tree) -> bool:
    if isinstance(tree, Named):
        return True
    return isinstance(tree, Sum) and (bool(tree.divisors) or any(map(has_ratio, tree.factors)))


def total(tree: Tree, outcomes: int) -> Tree:
    for node in singletons(outcomes):
        tree = _sum_over(tree, node)
    return tree


def _sum_over(tree: Tree, node: int) -> Tree:
    """Drop the node from the one factor that has it, if so, since it may be continuous."""
    if isinstance(tree, Term):
        if not tree.outcomes & node:
            return Sum(node, [tree])
        rest = Term(tree.outcomes ^ node, tree.given, tree.do)
        return rest if rest.outcomes else Sum(0, [])
    if isinstance(tree, Named):
        return Sum(node, [tree])
    mentions = [part for part in tree.factors if part.free & node]
    if len(mentions) != 1 or any(part.free & node for part in tree.divisors):
        return Sum(node, [tree])
    factors = [_sum_over(part, node) if part.free & node else part for part in tree.factors]
    return Sum(tree.over, factors, tree.divisors)
