"""The answer to a path-specific query: a distribution, a mean, or a difference of two."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import sympy

from symid.criteria.roles import effect_masks
from symid.criteria.selection import Level, PathSelection, select_paths
from symid.errors import QueryError
from symid.formula import Expectation, Probability, Summation, treatment_symbols
from symid.graph import Graph
from symid.identification.expressions import Writer
from symid.identification.hedge import find_hedge
from symid.identification.nested import Nested
from symid.identification.recanting import EdgeProblem, Factorisation, find_witness
from symid.identification.result import Result
from symid.identification.totals import has_ratio, total
from symid.identification.tree import Term
from symid.names import format_set, quote

if TYPE_CHECKING:
    from symid.formula import Table
    from symid.models import DiscreteSCM


class World:
    """The outcome with the treatment active along some paths: its formulas, or what bars them."""

    def __init__(self, selection: PathSelection) -> None:
        self.selection, self.graph = selection, selection.graph
        self.problem = problem = EdgeProblem(selection)
        self.witness = find_witness(selection)
        district = 0 if self.witness else problem.recanting_district(problem.hidden)
        self.district = self.graph.named(district) or None
        self.hedge = find_hedge(self.graph, Term(problem.y, 0, problem.x))

    def __reduce__(self) -> tuple[Any, ...]:
        return World, (self.selection,)

    @property
    def reason(self) -> str | None:
        treatment = quote(self.selection.treatment)
        if self.witness:
            name, hidden = quote(self.witness), "hidden " * (self.witness in self.graph.latent)
            return (
                f"{name} is a {hidden}recanting witness: of the paths that start with {treatment} "
                f"-> {name}, some are chosen and some are not, so the outcome needs {name} under "
                f"both values of {treatment} at once."
            )
        if self.district:
            bits, problem = self.graph.bits, self.problem
            behind = bits.ancestors(
                bits.parents(bits.mask(self.district)) & problem.hidden, problem.hidden
            )
            mediators = bits.names(behind & sum(problem.heads.values()))
            by_way = f", counting those into the hidden {format_set(mediators)}" * bool(mediators)
            return (
                f"{format_set(self.district)} is a recanting district: it is entered by both a "
                f"chosen and an unchosen edge out of {treatment}{by_way}, and its hidden causes "
                "tie the two worlds together."
            )
        return str(self.hedge) if self.hedge else None

    @cached_property
    def factorisation(self) -> Factorisation:
        return self.problem.shortest()

    def write(self, term: Nested, summed_out: bool = False) -> sympy.Expr:
        """The formula for the term or, with `summed_out`, its total over the outcome."""
        treatment, outcome, y = self.selection.treatment, self.selection.outcome, self.problem.y
        active, reference, *state = term.args[1:]
        parts = []
        for level, tree in self.factorisation.factors:
            do = {treatment: active if level is Level.ACTIVE else reference} if level else {}
            asked: Probability | Expectation = Probability(outcome, (), do)
            if tree.free & y and summed_out:
                tree = total(tree, y)
            elif tree.free & y and state:
                asked = Probability({outcome: state[0]}, (), do)
            elif tree.free & y:
                asked = Expectation(outcome, (), do)
            parts.append(Writer(self.graph, asked).write(tree))
        product, over = sympy.Mul(*parts), self.graph.bits.names(self.factorisation.over)
        return Summation(product, over) if over else product

    def normalised(self, term: Nested) -> sympy.Expr:
        """The formula over its total, which on a sample need not be exactly 1."""
        _, factors = self.factorisation
        if len(factors) == 1 and not has_ratio(factors[0][1]):
            return self.write(term)
        return self.write(term) / self.write(term, summed_out=True)


class PathResult(Result):
    """A path-specific query with its formula, or with the reason that it has none.

    Attributes
    ----------
    selection : PathSelection
    baseline : PathSelection or None
        For an effect, the paths that are active in the world that is subtracted.
    witness : str or None
        A recanting witness.
    district : frozenset of str or None
        A recanting district, if there is no witness.
    hedge : Hedge or None
        What bars even the total effect.
    reason : str or None
        Why there is no formula, in a sentence.
    """

    def __init__(self, world: World, baseline: World | None, state: tuple[Any, ...]) -> None:
        """`state` holds the outcome's value, or nothing for its mean."""
        self._world, self._baseline, self._state = world, baseline, state
        self.graph, self.selection = world.graph, world.selection
        self.baseline = baseline.selection if baseline else None
        self.query, terms = self._ask(*treatment_symbols(self.graph), state)
        barred = next((found for found in terms.values() if found.reason), None)
        self.witness = barred.witness if barred else None
        self.district = barred.district if barred else None
        self.hedge = barred.hedge if barred else None
        self._reason = barred.reason if barred else None
        formulas = {} if barred else {term: found.write(term) for term, found in terms.items()}
        self._formula = self.query.xreplace(formulas)

    def _ask(
        self, active: Any, reference: Any, state: tuple[Any, ...]
    ) -> tuple[sympy.Expr, dict[Nested, World]]:
        query = Nested(self.selection, active, reference, *state)
        if self._baseline is None:
            return query, {query: self._world}
        other = Nested(self._baseline.selection, active, reference, *state)
        return query - other, {} if query == other else {query: self._world, other: self._baseline}

    @property
    def reason(self) -> str | None:
        """Why there is no formula, or None if there is one."""
        return self._reason

    @property
    def derivation(self) -> NoReturn:
        """Raises `QueryError`: a cross-world query has no do-calculus proof."""
        raise _NoDerivation(
            "the do-calculus does not cover cross-world queries, so a path-specific formula has "
            "no derivation; it rests on the edge g-formula, which assumes independent errors"
        )

    def counterexample(self, *, exact: bool = False) -> "tuple[DiscreteSCM, DiscreteSCM]":
        """Two models with one positive observed joint that disagree on the total effect.

        So they disagree on this distribution where the two values of the treatment are equal.
        Raises `QueryError` if there is no `hedge`, and for an effect.
        """
        from symid.identification.counterexample import counterexample

        if self.identifiable:
            raise QueryError(f"{self.query} is identifiable, so it has no counterexample")
        if self.hedge is None:
            raise QueryError(
                f"counterexamples are built from a hedge, and {self.query} has none: {self.reason}"
            )
        if self._baseline is not None:
            raise QueryError(
                "two models that disagree on the total effect may agree on this difference; "
                "ask for the counterexample of the distribution, from path_specific"
            )
        return counterexample(self.graph, self.hedge, exact=exact)

    def _in_graph(self, graph: Graph) -> Any:
        effect_masks(graph, self.selection.treatment, self.selection.outcome)
        world, baseline = (
            None if paths is None else World(replace(paths, graph=graph))
            for paths in (self.selection, self.baseline)
        )
        assert world is not None
        return PathResult(world, baseline, self._state)

    def query_at(self, active: Any, reference: Any) -> sympy.Expr:
        """The query with these values of the treatment in place of its two symbols."""
        return self._ask(active, reference, self._state)[0]

    def of_state(self, state: Any) -> "PathResult":
        """The same query about the probability that the outcome is in this state."""
        return PathResult(self._world, self._baseline, (state,))

    @cached_property
    def mean(self) -> "PathResult":
        """The expectation of the nested outcome."""
        return PathResult(self._world, None, ())

    @cached_property
    def effect(self) -> "PathResult":
        """The mean, less the mean with the treatment at its reference value along every path."""
        if self._baseline is not None:
            return self
        paths = self.selection
        none = World(select_paths(self.graph, paths.treatment, paths.outcome, []))
        return PathResult(self._world, none, () if self._is_distribution else self._state)

    @property
    def _is_distribution(self) -> bool:
        return self._state == (sympy.Symbol(self.selection.outcome),)

    def evaluate(
        self,
        table: Any,
        active: Any = 1,
        reference: Any = 0,
        *,
        state: Any = None,
        exact: bool = False,
        weights: str | Literal[False] | None = None,
    ) -> "Table":
        """The value on a `Table` or a frame: a table over the outcome, or of one number.

        Parameters
        ----------
        table : Table or DataFrame
        active, reference
            Two states of the treatment.
        state : optional
            Take the probability of this state of the outcome, as `of_state` does.
        exact : bool
            Compute in fractions.
        """
        from symid.formula import evaluate

        served, table = self.on_data(table, weights)
        query, terms = served._ask(active, reference, self._state if state is None else (state,))
        if self._baseline is not None and active == reference:
            raise QueryError(f"the active and reference values are both {active!r}")
        formulas = {term: world.normalised(term) for term, world in terms.items()}
        outcome, treatment = self.selection.outcome, self.selection.treatment
        over = {outcome: outcome} if state is None and self._is_distribution else {}
        over |= {v.name: treatment for v in (active, reference) if isinstance(v, sympy.Symbol)}
        return evaluate(query, table, over=over, formulas=formulas, exact=exact)


class _NoDerivation(QueryError, AttributeError):
    """Also an AttributeError, so that ``hasattr`` and ``inspect`` work on a result."""
