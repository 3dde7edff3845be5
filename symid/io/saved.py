"""Proofs and results as they come back from a file: with their graph, and not yet checked."""

from dataclasses import dataclass

from sympy import Expr

from symid.calculus import Derivation
from symid.errors import InvalidDerivation, NotEstablished, QueryError
from symid.graph import Graph
from symid.identification import identify
from symid.identification.interventional.writing import terms_of
from symid.identification.nested import Nested
from symid.identification.obstructions import Hedge
from symid.identification.result import Doubt, Result


@dataclass(frozen=True, repr=False, eq=False)
class SavedDerivation(Derivation):
    """A `Derivation` that knows the graph it was saved with, and equals the one that was saved."""

    graph: Graph | None = None

    def check(self, graph: Graph | None = None, *, partial: bool = False) -> None:
        """Raise `InvalidDerivation` unless the proof holds in `graph`, by default its own."""
        graph = self.graph if graph is None else graph
        if graph is None:
            raise QueryError("this proof was saved without a graph; give one to check it against")
        super().check(graph, partial=partial)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Derivation):
            return NotImplemented
        return (self.query, self.formula, self.steps) == (other.query, other.formula, other.steps)

    __hash__ = Derivation.__hash__


class SavedResult(Result):
    """An answer as it was saved, whatever formula a later release would choose.

    It has the `graph`, `query`, `formula`, `identifiable`, `arbitrary`, `hedge`, `reason` and
    `latex` of the original. They are the file's claims until `check` has accepted them.

    Examples
    --------
    >>> from symid.io import from_json, to_json
    >>> saved = from_json(to_json(identify(Graph("X -> Y"), "P(Y | do(X))")))
    >>> saved.check()
    >>> saved
    P(Y | do(X)) = P(Y | X)
    """

    def __init__(
        self, graph: Graph, query: Expr, answer: Derivation | Hedge | Doubt | Expr | str
    ) -> None:
        """The `answer` is a proof, a hedge or a doubt; for paths, a formula or a reason."""
        self.graph, self.query, self.answer = graph, query, answer
        self.hedge = answer if isinstance(answer, Hedge) else None
        self.doubt = answer if isinstance(answer, Doubt) else None
        formula = answer.formula if isinstance(answer, Derivation) else answer
        self._formula = formula if isinstance(formula, Expr) else query

    @property
    def reason(self) -> str | None:
        """Why there is no formula, or None if there is one."""
        return str(self.answer) if isinstance(self.answer, Hedge | Doubt | str) else None

    @property
    def derivation(self) -> Derivation:
        """The saved proof. Raises as `formula` does if there is no formula."""
        self._require_formula()
        if not isinstance(self.answer, Derivation):
            raise QueryError("a path-specific result has no do-calculus proof to check")
        return self.answer

    def check(self, graph: Graph | None = None) -> None:
        """Raise `InvalidDerivation` unless the answer holds in `graph`, by default its own.

        A proof goes to the checker. A hedge is held to its definition, and the verdict that the
        whole query is not identifiable is proved again. An answer that is not established claims
        nothing, and raises `NotEstablished`.
        """
        graph = self.graph if graph is None else graph
        if isinstance(self.answer, Derivation):
            self.answer.check(graph)
        elif self.doubt:
            raise NotEstablished(f"{self.query} is not established, so there is no proof to check")
        elif self.hedge is None or self.query.has(Nested):
            raise QueryError("a path-specific result has no do-calculus proof to check")
        else:
            _check_refusal(graph, self.query, self.hedge)


def _check_refusal(graph: Graph, query: Expr, hedge: Hedge) -> None:
    try:
        identifiable = identify(graph, query).identifiable
    except QueryError as error:
        raise InvalidDerivation(f"the query: {error}") from None
    if identifiable:
        raise InvalidDerivation(f"{query} is identifiable in this graph")
    if identifiable is None:
        raise InvalidDerivation(
            f"it is not established that {query} is not identifiable: a hedge for one of its "
            "terms does not settle the whole, and no two models were found that disagree on it"
        )
    graph, outer, inner = graph.project(), hedge.forest, hedge.subforest
    treatments, outcomes = hedge.treatments, hedge.outcomes
    if not (
        outer | treatments | outcomes <= set(graph.nodes)
        and inner < outer
        and outer & treatments
        and treatments.isdisjoint(inner | outcomes)
        and all(len(graph.districts(within=nodes)) == 1 for nodes in (outer, inner))
        and graph.ancestors(inner, within=outer) == outer
        and inner <= graph.ancestors(outcomes, cut_incoming=treatments)
    ):
        raise InvalidDerivation("the saved sets do not form a hedge in this graph")
    if not any(
        set(asked) <= outcomes <= {*asked, *given} and treatments <= {*given, *done}
        for asked, given, done in (term.names for term in terms_of(query))
    ):
        raise InvalidDerivation("the saved hedge is about no term of the query")
