"""The answer to a query."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import sympy

from symid.errors import NotEstablished, NotIdentifiable, QueryError
from symid.formula import Probability, equation_latex, to_text
from symid.formula.latex import arbitrary_latex
from symid.formula.letters import StatesOf, with_states
from symid.formula.nodes import Term as SympyTerm
from symid.formula.widths import DEFAULT_WIDTH
from symid.graph import Graph
from symid.identification.expressions import Writer, terms_of, write_all
from symid.identification.hedge import Hedge
from symid.identification.methods import Adjustment, BackDoor, FrontDoor
from symid.identification.search import alternative_methods, solve
from symid.identification.stages import Solutions, Stage, after
from symid.identification.totals import has_ratio, total
from symid.names import format_set

if TYPE_CHECKING:
    from symid.calculus import Derivation
    from symid.data import Weights
    from symid.formula import Table
    from symid.models import DiscreteSCM


@dataclass(frozen=True)
class Doubt:
    """Why a query is neither identified nor proved not to be identifiable."""

    reason: str

    def __str__(self) -> str:
        return self.reason


class Result:
    """What every answer has: a query, and a formula to print or a reason that there is none."""

    graph: Graph
    query: sympy.Expr
    hedge: Hedge | None
    _formula: sympy.Expr
    doubt: Doubt | None = None

    @property
    def reason(self) -> str | None:
        """Why there is no formula, or None if there is one."""
        obstacle = self.hedge or self.doubt
        return None if obstacle is None else str(obstacle)

    @property
    def identifiable(self) -> bool | None:
        """True if there is a formula, False if it is proved that none exists, and else None."""
        return None if self.doubt else self.reason is None

    def _require_formula(self) -> None:
        if not self.identifiable:
            raise (NotEstablished if self.doubt else NotIdentifiable)(str(self))

    @property
    def formula(self) -> sympy.Expr:
        """The query in observed variables; raises `NotIdentifiable` or `NotEstablished` if none."""
        self._require_formula()
        return self._formula

    @property
    def arbitrary(self) -> frozenset[str]:
        """The variables that are free in the formula but whose value does not matter."""
        return frozenset(map(str, self._formula.free_symbols - self.query.free_symbols))

    def on_data(self, table: Any, weights: "Weights" = None) -> tuple[Self, Any]:
        """Read the data for this graph. Returns the result that they can serve, and the data.

        A node that has no column is taken as hidden. So if the formula needs one, the result is
        that of the same query without it.
        """
        from symid.data import Dataset, read_data
        from symid.formula.evaluation import variables_in
        from symid.formula.table import Table, read_source

        self._require_formula()
        graph, needed = self.graph, variables_in(self._formula)
        if not isinstance(table, Table | Dataset):
            table, weights = (
                read_data(table, graph.observed, hidden=graph.latent, weights=weights),
                None,
            )
        absent = set(graph.observed).difference(
            read_source(table, graph.nodes, weights=weights).variables
        )
        if needed.isdisjoint(absent):
            return self, table
        try:
            other = self._in_graph(graph.replace(latent=graph.latent | absent))
        except QueryError:  # The query itself mentions such a node, which evaluation will say.
            return self, table
        return other if other.identifiable else self, table

    def _in_graph(self, graph: Graph) -> Self:
        raise NotImplementedError

    def latex(self, lower_case: bool = False, *, width: int | None = None) -> str:
        """The whole equation, for mathematics mode.

        Parameters
        ----------
        lower_case
            Use Pearl's lower case where it is unambiguous.
        width
            Fit a page of so many characters (68 suits an article) by breaking lines and naming
            parts. The default is one line.
        """
        if width is not None:
            return self.fitted(width, lower_case)
        sides = self.query, self.formula
        line, note = equation_latex(*sides, lower_case), arbitrary_latex(*sides, lower_case, False)
        return rf"{line} \quad {note}" if note else line

    def fitted(
        self, width: float, lower_case: bool = False, unicode: bool = False, **options: Any
    ) -> str:
        """The equation as `fitted_latex` writes it, with a note on its arbitrary variables."""
        from symid.formula import fitted_latex

        sides = self.query, self.formula
        note = arbitrary_latex(*sides, lower_case, unicode)
        return fitted_latex(
            *sides, width=width, lower_case=lower_case, note=note, unicode=unicode, **options
        )

    def __str__(self) -> str:
        if not self.identifiable:
            verdict = "not established" if self.doubt else "not identifiable"
            return f"{self.query} is {verdict}. {self.reason}"
        equation = f"{self.query} = {to_text(self._formula, beside=self.query)}"
        if not self.arbitrary:
            return equation
        return f"{equation}, for any {format_set(self.arbitrary)[1:-1]}"

    __repr__ = __str__

    def _latex(self, printer: Any) -> str:
        return self.latex()

    def _repr_latex_(self) -> str | None:
        return (
            rf"$\displaystyle {self.fitted(DEFAULT_WIDTH, unicode=True)}$"
            if self.identifiable
            else None
        )

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        from symid.io.drawing.notebook import failure_bundle

        return {} if self.identifiable else failure_bundle(self)


class Identification(Result):
    """A query with its formula, or with the reason that it has none.

    Attributes
    ----------
    graph : Graph
    query : sympy.Expr
    hedge : Hedge or None
        Why the query is not identifiable, if that is proved.
    """

    def __init__(
        self,
        graph: Graph,
        query: sympy.Expr,
        stages: Sequence[Stage] = (),
        solutions: Solutions | None = None,
        obstacle: Hedge | Doubt | None = None,
    ) -> None:
        """The `stages` make terms of the query cancel, as in P(Y | do(X=1)) - P(Y | do(X=0)) where
        X has no effect. The `solutions` hold a formula for each term that is left.
        """
        self.graph, self.query = graph, query
        self.hedge = obstacle if isinstance(obstacle, Hedge) else None
        self.doubt = obstacle if isinstance(obstacle, Doubt) else None
        self._stages, self._solutions = stages, solutions or {}
        self._reduced = after(graph, query, *stages)
        self._formulas = write_all(graph, self._solutions)
        self._formula = self._reduced.xreplace(self._formulas)

    @property
    def method(self) -> str:
        """How the formula was found, such as "adjustment for {Z}"."""
        methods = []
        for stage in [*self._stages, self._solutions]:
            if isinstance(stage, Mapping):
                methods += [found.method.describe(self.graph.bits) for found in stage.values()]
            else:
                methods.append("the laws of probability")
        return "; ".join(dict.fromkeys(methods))

    def _covariates_and_mediators(self) -> tuple[frozenset[str], frozenset[str]]:
        """The nodes that the formula adjusts for, and those of its front door."""
        methods = [solution.method for solution in self._solutions.values()]
        covariates, mediators = (
            frozenset(n for m in methods if isinstance(m, kind) for n in self.graph.named(m.nodes))
            for kind in ((BackDoor, Adjustment), (FrontDoor,))
        )
        return covariates, mediators

    def evaluate(self, table: Any, *, exact: bool = False, weights: "Weights" = None) -> "Table":
        """The formula's value on a `Table`, a frame or a file, over the query's free variables.

        With `exact`, counts give fractions. `weights` names a column of counts. A stratum that the
        formula needs and the data lack raises `PositivityError`.
        """
        from symid.formula import evaluate

        r, table = self.on_data(table, weights)
        formulas = {term: r._formulas[term] / r._total(term) for term in r._formulas}
        return evaluate(r._reduced, table, over=r._axes(), formulas=formulas, exact=exact)

    def _in_graph(self, graph: Graph) -> Any:
        from symid.identification.query import identify

        return identify(graph, self.query)

    def _total(self, term: SympyTerm) -> sympy.Expr:
        query, _, tree = self._solutions[term]
        if not has_ratio(tree):
            return sympy.S.One
        distribution = Probability(term.outcomes, term.conditions, term.interventions)
        return Writer(self.graph, distribution).write(total(tree, query.outcomes))

    def _axes(self) -> dict[str, str]:
        """Each free symbol that is the value of a variable, outcomes first, with that variable."""
        free = self.query.free_symbols
        axes: dict[str, str] = {}
        for role in ("outcomes", "interventions", "conditions"):
            for term in terms_of(self.query):
                for variable, value in getattr(term, role).items():
                    if value in free:
                        axes.setdefault(value.name, variable)
        return axes

    @cached_property
    def derivation(self) -> "Derivation":
        """The do-calculus proof of the formula. Raises as `formula` does if there is none."""
        from symid.identification.proof import derive

        self._require_formula()
        return derive(self.graph, self.query, [*self._stages, self._solutions])

    def counterexample(self, *, exact: bool = False) -> "tuple[DiscreteSCM, DiscreteSCM]":
        """Two models of the graph with one positive observed joint, but different answers.

        With `exact`, their tables hold fractions.
        """
        from symid.identification.counterexample import counterexample

        if self.hedge is None:
            self._require_formula()
            raise QueryError(f"{self.query} is identifiable, so it has no counterexample")
        return counterexample(self.graph, self.hedge, self.query, exact=exact)

    def with_states(self, states_of: StatesOf) -> "Identification":
        """The same result, with each letter that is a state of its variable taken as that state.

        `states_of` gives the states that a variable has in the data.
        """
        if (query := with_states(self.query, states_of)) == self.query:
            return self

        def stated(stage: Any) -> Any:
            if isinstance(stage, Mapping):
                return {with_states(term, states_of): found for term, found in stage.items()}
            sides = (with_states(side, states_of) for side in (stage.before, stage.after))
            return type(stage)(stage.rule, *sides)

        *stages, solutions = map(stated, [*self._stages, self._solutions])
        return Identification(self.graph, query, stages, solutions, self.hedge or self.doubt)

    def alternatives(self) -> Iterator["Identification"]:
        """Other formulas for the query, lazily: plain ID, each adjustment set, each front door."""
        causal = {term: found for term, found in self._solutions.items() if found.query.do}
        queries = {solution.query for solution in (causal or self._solutions).values()}
        if len(queries) > 1:
            raise QueryError("alternatives need a query whose do-terms have the same variables")
        return (
            Identification(
                self.graph,
                self.query,
                self._stages,
                {
                    **self._solutions,
                    **dict.fromkeys(
                        causal or self._solutions, solve(self.graph.bits, query, method)
                    ),
                },
            )
            for query in queries
            for method in alternative_methods(self.graph, query)
        )
