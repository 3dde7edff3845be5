"""Two models that no data can tell apart, and that disagree on a query."""

import math
import random
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import count, islice, product
from typing import Any, NamedTuple

import sympy

from symid.errors import DataError, QueryError
from symid.formula import Expectation, Probability, Summation
from symid.graph import Graph
from symid.identification.counterexamples.parity import Pair, parity_systems, with_signal
from symid.identification.counterexamples.values import (
    Budget,
    NoValue,
    OutOfWork,
    ParitySystem,
    ParityValues,
    Point,
    state_of,
)
from symid.identification.interventional.writing import read_term, terms_of
from symid.identification.obstructions import Hedge, find_hedge
from symid.models import DiscreteSCM
from symid.models.parity import Coding, ParityModel
from symid.names import sort_names

_MOST_SYSTEMS = 24
_CODINGS_TRIED = 12
_SIGNALS_TRIED = 48
_MOST_POINTS = 16
_MOST_STEPS = 100_000
_MOST_COMPARED = 48
_WIDE_GAP = 1e-2

Known = Mapping[str, tuple[sympy.Basic, ...]]
"""All the states of some variables, which the models must keep to."""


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
    if _is_whole_effect(query) and (own := find_hedge(graph, term := read_term(graph, query))):
        first, second = next(parity_systems(graph, own, term.outcomes))
        sizes = ParityModel(graph, first).size
        codings = {v: _coding(states, sizes(v)) for v, states in mentioned(query).items() if states}
        return ParityModel(graph, first, codings), ParityModel(graph, second, codings)
    best = None
    for found in islice(_disagreements(graph, query, hedge, {}), _MOST_COMPARED):
        if best is None or found.gap > best.gap:
            best = found
        if best.gap > _WIDE_GAP:
            break
    if best is None:
        raise QueryError(
            f"found no two models that disagree on {query}, though a term of it is not "
            f"identifiable. {hedge}"
        )
    first, second = best.pair
    return ParityModel(graph, first, best.codings), ParityModel(graph, second, best.codings)


def proven_hedge(graph: Graph, query: sympy.Expr, known: Known) -> Hedge | None:
    """The hedge behind two models that disagree on the query as a whole, if any are found."""
    return next((found.hedge for found in _disagreements(graph, query, None, known)), None)


def mentioned(query: sympy.Expr) -> dict[str, list[Hashable]]:
    """Each variable of a query, with the states that the query names."""
    named: dict[str, list[Hashable]] = {}
    for term in terms_of(query):
        for name, value in (term.outcomes | term.conditions | term.interventions).items():
            states = named.setdefault(name, [])
            if not value.free_symbols and state_of(value) not in states:
                states.append(state_of(value))
    for total in query.atoms(Summation):
        named |= {name: [] for name, _ in total.bound if name not in named}
    return named


def _is_whole_effect(query: sympy.Expr) -> bool:
    """Whether the query is a whole unconditional distribution, which differs by construction."""
    if not isinstance(query, Probability) or query.conditions:
        return False
    values = [*query.outcomes.values(), *query.interventions.values()]
    return all(value.is_Symbol and values.count(value) == 1 for value in query.outcomes.values())


class _Disagreement(NamedTuple):
    hedge: Hedge
    pair: Pair
    codings: dict[str, Coding]
    gap: sympy.Expr


def _disagreements(
    graph: Graph, query: sympy.Expr, first: Hedge | None, known: Known
) -> Iterator[_Disagreement]:
    """Pairs of models in which the query has different values, by exact arithmetic."""
    query, budget = _with_parameters_fixed(query), Budget(_MOST_STEPS)
    named, ranges = mentioned(query), _ranges(query)
    named |= {name: list(map(state_of, known[name])) for name in named if name in known}
    try:
        for hedge, systems, shuffler, recoded in _candidates(graph, query, first):
            if any(systems[0].size(name) > len(own) for name, own in known.items()):
                continue
            codings = {
                name: _coding(states, systems[0].size(name), shuffler if name in recoded else None)
                for name, states in named.items()
            }
            models = [ParityValues(system, codings, budget) for system in systems]
            gaps = (_gap(models, query, point) for point in _points(ranges, codings))
            if gap := next(filter(None, gaps), None):
                pair = systems[0].equations, systems[1].equations
                yield _Disagreement(hedge, pair, {name: codings[name] for name in recoded}, gap)
    except OutOfWork:
        return


def _candidates(
    graph: Graph, query: sympy.Expr, first: Hedge | None
) -> Iterator[tuple[Hedge, list[ParitySystem], random.Random | None, list[str]]]:
    """Pairs of systems, each with a shuffler for the states of some variables."""
    named, mask = mentioned(query), graph.bits.mask
    stated = [name for name in named if named[name]]
    terms = dict.fromkeys(read_term(graph, term) for term in terms_of(query))
    blocked = [(hedge, term.outcomes) for term in terms if (hedge := find_hedge(graph, term))]
    blocked.sort(key=lambda item: item[0] != first)

    def systems(pair: Pair) -> list[ParitySystem]:
        return [ParitySystem(graph, equations, named) for equations in pair]

    tried = []
    for hedge, asked in blocked:
        for pair in islice(parity_systems(graph, hedge, asked), _MOST_SYSTEMS):
            tried.append((hedge, asked, systems(pair)))
            yield hedge, tried[-1][2], None, stated
    # Where the query names states, it matters which of them stand for which bits.
    for attempt in range(1, _CODINGS_TRIED if stated else 0):
        shuffler = random.Random(attempt)
        yield from ((hedge, pair, shuffler, stated) for hedge, _, pair in tried)

    # An outcome gets more states only if the query cannot be counting on its having two.
    means = {term.variable for term in query.atoms(Expectation)}
    growing = mask([name for name in named if len(named[name]) + (name in means) < 2])
    for attempt in range(_SIGNALS_TRIED if tried else 0):
        shuffler = random.Random(attempt)
        hedge, asked, (one, two) = tried[attempt % len(tried)]
        if outcomes := sort_names(graph.bits.names(asked & growing)):
            outcome = shuffler.choice(outcomes)
            sources = [n for n in sort_names(named) if n != outcome and shuffler.random() < 0.8]
            pair = one.equations, two.equations
            pair = with_signal(graph, pair, mask(sources), mask(outcome), mask(named))
            yield hedge, systems(pair), shuffler, [*stated, outcome]


def _ranges(query: sympy.Expr) -> dict[sympy.Symbol, str]:
    """Each free symbol that is the value of a variable, with that variable."""
    free, pairs = query.free_symbols, (p for t in terms_of(query) for part in t.parts for p in part)
    return {value: name for name, value in pairs if value in free}


def _with_parameters_fixed(query: sympy.Expr) -> sympy.Expr:
    """Put numbers for the symbols that are not states, and for those in values such as x + 1."""
    values = [value for term in terms_of(query) for part in term.parts for _, value in part]
    computed = {symbol for value in values if value.args for symbol in value.free_symbols}
    numbers: dict[sympy.Symbol, sympy.Expr] = {}
    for symbol in sorted(query.free_symbols, key=sympy.default_sort_key):
        if symbol in computed or symbol not in values:
            n = sympy.Integer(sympy.prime(len(numbers) + 4))
            fitting = (v for v in (n, -n, 1 / n, 2 * n) if sympy.check_assumptions(v, symbol))
            numbers[symbol] = next(fitting, symbol)
    return query.subs(numbers)


def _points(ranges: dict[sympy.Symbol, str], codings: dict[str, Coding]) -> Iterator[Point]:
    choices = [list(codings[name]) for name in ranges.values()]
    cases: Iterable[Any] = product(*choices)
    if math.prod(map(len, choices)) > _MOST_POINTS:
        chooser = random.Random(0)
        cases = (map(chooser.choice, choices) for _ in range(_MOST_POINTS))
    return (dict(zip(ranges, case, strict=True)) for case in cases)


def _gap(models: list[ParityValues], query: sympy.Expr, point: Point) -> sympy.Expr | None:
    """How far apart the two values are, if both exist and they are certain to differ."""
    try:
        difference = models[0].value(query, point) - models[1].value(query, point)
        return abs(difference.evalf(strict=True))
    except (NoValue, sympy.PrecisionExhausted):
        return None


def _coding(named: list[Hashable], size: int, shuffler: random.Random | None = None) -> Coding:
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
