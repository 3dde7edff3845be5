"""The polynomial methods for a list of sources.

`by_factors` is the algorithm of Lee, Correa and Bareinboim (2019, 2020) and of Kivva et al. (2022,
2023). The query sums a product with a factor for each district. A source gives a factor if ID does
in the graph without the nodes that the source holds still. That is complete if each source is a
joint of all the other nodes. For other sources these methods are sound, and may fail.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

from symid.graph.masks import union
from symid.identification.interventional.algorithm import districts
from symid.identification.interventional.moves import (
    drop_conditions,
    effective_actions,
    observe_some,
    reduce_query,
)
from symid.identification.interventional.projections import hide_while
from symid.identification.interventional.schedule import Plan
from symid.identification.interventional.search import shortest
from symid.identification.interventional.trace import UNTRACED, Lemma, Record
from symid.identification.interventional.tree import Named, Sum, Term, Tree, singletons, terms_in
from symid.identification.sources.lifting import Lifting
from symid.identification.sources.recipes import (
    Recipe,
    chain,
    combined,
    moved,
    moves_through,
    shortened,
    shortest_of,
)
from symid.identification.sources.supply import Source, Supply


class Methods:
    """Each method gives a recipe whose terms the sources hold, or None."""

    def __init__(self, supply: Supply) -> None:
        self.supply, self.bits, self.fold = supply, supply.bits, supply.fold
        self.graph: Any = supply.layers
        self.direct, self.by_one = cache(self._direct), cache(self._by_one)
        self.by_factors = cache(self._by_factors)
        # Sources that hold the same nodes still may each give some terms of one formula.
        pooled: dict[tuple[int, int], int] = {}
        settings = [(own.held & ~own.term.do, own.term.do) for own in supply.sources]
        seen = [own.term.outcomes | own.term.given & ~own.held for own in supply.sources]
        for setting, nodes in zip(settings, seen, strict=True):
            for key in (setting, (0, setting[1])):
                pooled[key] = pooled.get(key, 0) | nodes
        self.views = dict.fromkeys([*zip(settings, seen, strict=True), *pooled.items()])
        self._without = cache(lambda held: self.bits.project(0, self.bits.everything & ~held))

    # One term of one source

    def _direct(self, term: Term) -> Recipe | None:
        """By the three rules alone."""
        graph, supply = self.graph, self.supply
        plain = drop_conditions(graph, term, UNTRACED)
        plain = Term(plain.outcomes, plain.given, effective_actions(graph, plain))
        observed = drop_conditions(graph, observe_some(graph, plain), UNTRACED)
        ways = [
            (atom, form)
            for form in dict.fromkeys([observed, plain, term])
            for source in supply.sources
            if (atom := supply.nearest(form, source))
        ]
        for atom, form in sorted(ways, key=lambda way: way[0].length):
            if found := moved(graph, [term, plain, form], Recipe(atom, atom)):
                return found
        return None

    def _by_nodes(self, term: Term) -> Recipe | None:
        """By the rules alone; or else by the chain rule, and the rules for each outcome."""
        if found := self.direct(term):
            return found
        nodes = sorted(singletons(term.outcomes), key=self.fold)
        parts = self._all(self.direct, chain(term, nodes)) if nodes[1:] else None
        return combined(term, 0, parts) if parts else None

    @staticmethod
    def _all(solve: Callable[[Term], Recipe | None], terms: list[Term]) -> list[Recipe] | None:
        found = []
        for term in terms:
            if (recipe := solve(term)) is None:
                return None
            found.append(recipe)
        return found

    # ID within one experiment or population

    def _by_one(self, term: Term) -> Recipe | None:
        """By the rules alone, or by ID among the terms of one kind of source."""
        return self.direct(term) or shortest_of([self._within(term, *view) for view in self.views])

    def _within(self, term: Term, setting: tuple[int, int], seen: int) -> Recipe | None:
        supply, graph, plain = self.supply, self.graph, self.bits.everything
        held, reduced = self.fold(union(setting)), reduce_query(graph, term, UNTRACED)
        places = supply.places(reduced.free)
        # A node that the query leaves free cannot be summed over where the source fixes it.
        hidden = plain & ~(held | seen | self.fold(seen) & union(places))
        y, given, x = inner = Term(*(mask & ~held for mask in supply.folded(reduced)))
        if y != self.fold(term.outcomes) or inner.free & hidden:
            return None
        smaller, lifting = self._without(held), Lifting(*setting, plain)
        if smaller.identification_depth(x, y, given, hidden) < 0:
            return None
        start = graph.placed(lifting.term(inner), places)
        if (moves := moves_through(graph, term, reduced, start)) is None:
            return None
        solution = shortest(smaller, hidden, inner)
        general = lifting.tree(solution.tree)

        def steps() -> tuple[Record, ...]:
            records = list(map(lifting.record, solution.records()))
            if places and any(record.lemmas for record in records):
                records = [Record("lemma", None, general, (_lemma(lifting.term(inner), records),))]
            return (*moves, *(r._replace(after=graph.placed(r.after, places)) for r in records))

        return self._supplied(Recipe(term, graph.placed(general, places), steps))

    def _supplied(self, recipe: Recipe) -> Recipe | None:
        """Rewrite each term of a formula that no source holds."""
        holds = self.supply.holds
        if not all(holds(own) for own in terms_in(recipe.tree, named=True)):
            return None
        lacking = [own for own in terms_in(recipe.tree) if not holds(own)]
        if (found := self._all(self._by_nodes, lacking)) is None:
            return None

        def rewritten(part_of: Callable[[Recipe], Tree]) -> Tree:
            return _with_terms(recipe.tree, {own.term: part_of(own) for own in found})

        def steps() -> tuple[Record, ...]:
            return (*recipe.steps(), Record("algebra", None, rewritten(Recipe.plan)))

        return Recipe(recipe.term, rewritten(lambda own: own.tree), steps) if found else recipe

    # A source for each district

    def _by_factors(self, term: Term) -> Recipe | None:
        reduced = reduce_query(self.graph, term, UNTRACED)
        if not reduced.given:
            return moved(self.graph, [term], self._joint(reduced))
        y, given, x = reduced
        if (above := self._joint(Term(y | given, 0, x))) is None:
            return None
        if y & ~self.bits.everything:
            below = self._joint(Term(given, 0, x))
        else:
            below = shortened(self.supply, combined(Term(given, 0, x), y, [above]))
        return moved(self.graph, [term], below and combined(reduced, 0, [above], [below]))

    def _joint(self, term: Term) -> Recipe | None:
        own = self.fold(term.free)

        def is_enough(hidden: int) -> bool:
            return self._all(self.by_one, self.factors(term, hidden)) is not None

        unseen = (self.bits.everything & ~seen for _, seen in self.views)
        starts = dict.fromkeys(nodes & ~own for nodes in (self.supply.unmeasured, *unseen))
        if (hidden := next(filter(is_enough, starts), None)) is None:
            return None
        spare = self.bits.ancestors(own) & ~own & ~hidden
        choices = [hide_while(is_enough, spare, hidden, near_first) for near_first in (False, True)]
        return shortest_of([self._product(term, nodes) for nodes in dict.fromkeys(choices)])

    def factors(self, term: Term, hidden: int) -> list[Term]:
        """The factor of each district that a joint needs, once the hidden nodes are left out."""
        y, _, x = self.supply.folded(term)
        area = self.bits.ancestors(y, self.bits.everything & ~x)
        graph, places = self.bits.project(hidden & area, area | x), self.supply.places(term.free)
        found = [Term(d, 0, graph.parents(d) & ~d) for d in districts(graph, area & ~hidden)]
        return [self.graph.placed(factor, places) for factor in found] if places else found

    def _product(self, term: Term, hidden: int) -> Recipe:
        factors = self.factors(term, hidden)
        parts = self._all(self.by_one, factors) or []
        over = union(factor.outcomes for factor in factors) & ~term.outcomes

        def steps() -> tuple[Record, ...]:
            # Districts may take turns in the causal order, and are then put together from blocks.
            owners = sorted((self.fold(n), n, f) for f in factors for n in singletons(f.outcomes))
            runs = [(f, sum(n for _, n, _ in run)) for f, run in groupby(owners, lambda o: o[2])]
            pieces = []
            for (factor, _), piece in zip(runs, chain(term, [b for _, b in runs]), strict=True):
                goal = Term(piece.outcomes, piece.given & factor.outcomes, factor.do)
                moves = moves_through(self.graph, piece, goal)
                assert moves is not None, f"no rules lead from {piece} to {goal}"
                pieces.append(Plan(piece, moves))
            split = Record("marginalise" if over else "chain rule", None, Sum(over, pieces))
            return split, Record("chain rule", None, Sum(over, map(Recipe.plan, parts)))

        return shortened(self.supply, Recipe(term, Sum(over, [own.tree for own in parts]), steps))

    # Adjustment

    def by_adjustment(self, term: Term) -> Recipe | None:
        """Σ_z P(y | do(x), w, z) P(z | do(x), w), where one source gives the first factor.

        This covers the adjustment criteria for selection, for transport and for missing values.
        """
        choices = dict.fromkeys(
            z for own in self.supply.sources for z in self._covariates(term, own)
        )
        return shortest_of([self._adjusted(term, nodes) for nodes in choices if nodes])

    def _covariates(self, term: Term, source: Source) -> Iterator[int]:
        supply, bits, nodes = self.supply, self.bits, self.supply.folded(term)
        if nodes.outcomes & ~source.nodes.outcomes:
            return
        context = source.nodes.given | self.fold(source.term.outcomes & ~bits.everything)
        context |= self.fold(supply.indicators_of(source.gaps))
        every = bits.ancestors(nodes.free | context) & source.term.outcomes & ~nodes.free
        every &= ~self.fold(union(supply.indicators.values()))
        earlier = every & ~bits.descendants(nodes.do)
        limits = [-1, ~source.gaps, *(own.term.outcomes for own in supply.sources)]
        for pool in dict.fromkeys(own & limit for own in (earlier, every) for limit in limits):

            def suffices(left_out: int, pool: int = pool) -> bool:
                wider = Term(term.outcomes, term.given | pool & ~left_out, term.do)
                atom = supply.nearest(wider, source)
                return atom is not None and moves_through(self.graph, wider, atom) is not None

            if pool and suffices(0):
                yield from (pool & ~hide_while(suffices, pool, 0, near) for near in (False, True))

    def _adjusted(self, term: Term, nodes: int) -> Recipe | None:
        weight, inner = chain(term, [nodes, term.outcomes])
        second = self.by_one(weight) or self.by_factors(weight) or self._by_nodes(weight)
        first = self.direct(inner)
        return combined(term, nodes, [first, second]) if first and second else None


def _lemma(term: Term, records: list[Record]) -> Lemma:
    return Lemma(term, records[-1].after, lambda: records)


def _with_terms(tree: Tree, new: dict[Term, Tree]) -> Tree:
    if isinstance(tree, Term):
        return new.get(tree, tree)
    if isinstance(tree, Named):
        return tree
    return Sum(
        tree.over, *([_with_terms(p, new) for p in own] for own in (tree.factors, tree.divisors))
    )
