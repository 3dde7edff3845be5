"""Two models that no data can tell apart, and that disagree on a query."""

import random
from collections.abc import Hashable, Iterator
from itertools import count, islice
from typing import Any

import sympy

from symid.data.states import plain
from symid.errors import DataError, QueryError
from symid.formula import Probability
from symid.graph import Graph
from symid.identification.expressions import read_term, terms_of
from symid.identification.hedge import Hedge, find_hedge
from symid.identification.parity import parity_systems
from symid.models import DiscreteSCM
from symid.models.parity import Coding, ParityModel
from symid.names import sort_names

_MOST_SYSTEMS = 24
_CODINGS_TRIED = 12
_WIDE_GAP, _LEAST_GAP = 1e-2, 1e-6


def counterexample(
    graph: Graph, hedge: Hedge, query: sympy.Expr | None = None, *, exact: bool = False
) -> tuple[DiscreteSCM, DiscreteSCM]:
    """Two models of the graph with one strictly positive observed joint, and different effects.

    Parameters
    ----------
    graph : Graph
    hedge : Hedge
    query : sympy.Expr, optional
        What the models must disagree on. The default is the effect that the hedge blocks.
    exact : bool
        Fill the tables with fractions, unless they are large.

    Raises
    ------
    QueryError
        If no pair that was tried disagrees on the query, whose terms may cancel.
    DataError
        If a table would be too large.

    Examples
    --------
    >>> from symid import identify
    >>> result = identify(Graph("X -> Y; X <-> Y"), "P(Y | do(X))")
    >>> first, second = counterexample(result.graph, result.hedge, exact=True)
    >>> first.joint() == second.joint()
    True
    >>> print(first.evaluate("P(Y=1 | do(X=1))"), second.evaluate("P(Y=1 | do(X=1))"))
    1/2 9/10
    """
    first, second = parity_models(graph, hedge, query)
    try:
        return first.full(exact), second.full(exact)
    except DataError as error:
        raise DataError(f"the two models cannot be tabulated: {error}. {hedge}") from None


def parity_models(
    graph: Graph, hedge: Hedge, query: sympy.Expr | None = None
) -> tuple[ParityModel, ParityModel]:
    """The models of `counterexample` as equations, which stay small where tables do not."""
    if query is None:
        query = Probability(sort_names(hedge.outcomes), (), sort_names(hedge.treatments))
    best, widest = None, _LEAST_GAP
    for pair in _candidates(graph, hedge, query):
        if _is_whole_effect(query):
            return pair
        first, second = (model.sparse(mentioned(query), False).evaluate(query) for model in pair)
        gap = max(map(distance, first.to_numpy().flat, second.to_numpy().flat))
        if gap > _WIDE_GAP:
            return pair
        if gap > widest:
            best, widest = pair, gap
    if best is None:
        raise QueryError(
            f"found no two models that disagree on {query}, though a term of it is not "
            f"identifiable. {hedge}"
        )
    return best


def mentioned(query: sympy.Expr) -> dict[str, list[Hashable]]:
    """Each variable of a query, with the states that the query names."""
    named: dict[str, list[Hashable]] = {}
    for term in terms_of(query):
        for name, value in (term.outcomes | term.conditions | term.interventions).items():
            states = named.setdefault(name, [])
            if not value.free_symbols and _state(value) not in states:
                states.append(_state(value))
    return named


def _state(value: sympy.Basic) -> Hashable:
    state = plain(value)
    if isinstance(state, sympy.Expr):
        return float(state) if state.is_real else str(state)
    return state


def _is_whole_effect(query: sympy.Expr) -> bool:
    """Whether the query is a whole unconditional distribution, which differs by construction."""
    if not isinstance(query, Probability) or query.conditions:
        return False
    values = [*query.outcomes.values(), *query.interventions.values()]
    return all(value.is_Symbol and values.count(value) == 1 for value in query.outcomes.values())


def _candidates(
    graph: Graph, hedge: Hedge, query: sympy.Expr
) -> Iterator[tuple[ParityModel, ParityModel]]:
    terms = [read_term(graph, term) for term in terms_of(query)]
    blocked = {term: found for term in terms if (found := find_hedge(graph, term))}
    named = {name: states for name, states in mentioned(query).items() if states}
    # Where the query names states, it matters which of them stand for which bits.
    for attempt in range(_CODINGS_TRIED if named else 1):
        shuffler = random.Random(attempt) if attempt else None
        for term in sorted(blocked, key=lambda term: blocked[term] != hedge):
            systems = parity_systems(graph, blocked[term], term.outcomes)
            for first, second in islice(systems, _MOST_SYSTEMS):
                size = ParityModel(graph, first).size
                codings = {v: _coding(named[v], size(v), shuffler) for v in named}
                yield ParityModel(graph, first, codings), ParityModel(graph, second, codings)


def _coding(named: list[Hashable], size: int, shuffler: random.Random | None) -> Coding:
    """The named states, filled up with 0, 1, ... until each pattern of bits has one."""
    filling = islice((n for n in count() if n not in named), max(size - len(named), 0))
    states: list[Any] = [*named, *filling]
    states.sort(key=lambda state: (isinstance(state, str), state))
    codes = [position % size for position in range(len(states))]
    if shuffler:
        shuffler.shuffle(codes)
    return dict(zip(states, codes, strict=True))


def distance(first: Any, second: Any) -> float:
    """How far apart two values of a query are."""
    difference = first - second
    # Symbols of the user's own take arbitrary values.
    for position, symbol in enumerate(sorted(getattr(difference, "free_symbols", ()), key=str)):
        difference = difference.subs(symbol, (position + 2) ** 0.5)
    return abs(complex(difference))
