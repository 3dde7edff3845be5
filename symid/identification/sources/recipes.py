"""A term with its formula, built up from parts. Its proof is put together only when asked for."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from symid.identification.interventional.schedule import Plan
from symid.identification.interventional.simplify import shorten
from symid.identification.interventional.trace import UNTRACED, Record, Recorder, route
from symid.identification.interventional.tree import Sum, Term, Tree, full_length
from symid.identification.sources.supply import Supply


class Recipe(NamedTuple):
    """`steps` lead from the term to the tree. Their results may hold plans for the parts."""

    term: Term
    tree: Tree
    steps: Callable[[], tuple[Record, ...]] = tuple

    @property
    def length(self) -> int:
        return full_length(self.tree)

    def plan(self) -> Plan:
        return Plan(self.term, self.steps())


def shortest_of(recipes: Sequence[Recipe | None]) -> Recipe | None:
    return min(filter(None, recipes), key=lambda recipe: recipe.length, default=None)


def moves_through(graph: Any, *terms: Term) -> tuple[Record, ...] | None:
    """The rules from the first term to the last, by way of as few of the others as will do."""
    moves: list[Record] = []
    place = 0
    while place < len(terms) - 1:
        routes = (
            (k, route(graph, terms[place], terms[k])) for k in range(len(terms) - 1, place, -1)
        )
        if (found := next((own for own in routes if own[1] is not None), None)) is None:
            return None
        place = found[0]
        moves += found[1] or ()
    return tuple(moves)


def moved(graph: Any, terms: Sequence[Term], inner: Recipe | None) -> Recipe | None:
    """The recipe for the first of some terms that the three rules link with the inner one's."""
    if inner is None or (moves := moves_through(graph, *terms, inner.term)) is None:
        return None
    return Recipe(terms[0], inner.tree, lambda: (*moves, *inner.steps()))


def combined(
    term: Term, over: int, above: Sequence[Recipe], below: Sequence[Recipe] = ()
) -> Recipe:
    """A term as a sum of a product or a ratio of others, by plain probability."""
    rule = "conditioning" if below else "marginalise" if over else "chain rule"

    @cache
    def steps() -> tuple[Record, ...]:
        return (Record(rule, None, Sum(over, map(Recipe.plan, above), map(Recipe.plan, below))),)

    return Recipe(term, Sum(over, *([own.tree for own in side] for side in (above, below))), steps)


def chain(term: Term, blocks: Sequence[int]) -> list[Term]:
    """The factors of the chain rule for these blocks of outcomes, in their order."""
    earlier = [term.given]
    for block in blocks:
        earlier.append(earlier[-1] | block)
    return [Term(whole ^ given, given, term.do) for given, whole in pairwise(earlier)]


def shortened(supply: Supply, recipe: Recipe) -> Recipe:
    """The same recipe with a shorter formula, all of whose terms the sources still hold."""
    graph: Any = supply.layers

    def steps() -> tuple[Record, ...]:
        records: list[Record] = []
        shorten(graph, recipe.tree, Recorder(graph, records), supply.holds)
        return (*recipe.steps(), *records)

    return Recipe(recipe.term, shorten(graph, recipe.tree, UNTRACED, supply.holds), steps)
