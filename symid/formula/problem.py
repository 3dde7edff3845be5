"""A problem: a graph, a query, and the terms that the user can estimate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sympy import Basic, Expr

from symid.arguments import mapping
from symid.errors import QueryError, unknown_name
from symid.formula.nodes import Choice, Policy, Probability
from symid.formula.nodes.base import is_constant, read_pairs
from symid.formula.policies import without_policies
from symid.graph import Graph, require_graph

EXPERIMENTS = "experiments"


@dataclass(frozen=True)
class Problem:
    """What is asked, and from what.

    Attributes
    ----------
    graph : Graph
    query : sympy.Expr
    data : tuple of Probability, "experiments" or None
        The sources; or every experiment on the observed nodes; or, by default, their joint.
    states : mapping
        All the states of the variables for which they are known. Others may have any number.
    asked : sympy.Expr or None
        The query as it was asked, if it had policies. `query` is then the sum that defines it.
    """

    graph: Graph
    query: Expr
    data: tuple[Probability, ...] | str | None = None
    states: Mapping[str, tuple[Basic, ...]] = field(default_factory=dict, hash=False)
    asked: Expr | None = None

    @property
    def label(self) -> Expr:
        """The query as it was asked."""
        return self.query if self.asked is None else self.asked

    @property
    def has_policies(self) -> bool:
        return bool(self.query.has(Choice))

    def asking(self, query: Expr) -> "Problem":
        """Another query, of the same graph and data."""
        is_plain = isinstance(query, Probability) and all(arg.is_Atom for arg in query.args)
        if is_plain and query is self.label:
            return self
        if not query.has(Policy):
            return replace(self, query=query, asked=None)
        return replace(self, query=without_policies(self.graph, query), asked=query)

    @property
    def is_observational(self) -> bool:
        """Whether the one source is the joint of the observed nodes."""
        return self.data is None

    @property
    def has_experiments(self) -> bool:
        """Whether every experiment is a source."""
        return self.data == EXPERIMENTS

    def in_graph(self, graph: Graph) -> "Problem":
        """The same question of another graph."""
        require_graph(graph)
        return replace(self, graph=graph).asking(self.label)

    @cached_property
    def sources(self) -> tuple[Probability, ...]:
        """The sources; of all experiments, only the one that acts on nothing."""
        return self.data if isinstance(self.data, tuple) else (Probability(self.graph.observed),)


def read_problem(graph: Graph, query: Expr, data: Any = None, states: Any = None) -> Problem:
    """Check the user's `data` and `states`. A number of states stands for 0, 1, and so on."""
    known = {}
    for name, own in mapping("states", states, error=QueryError).items():
        from symid.data.states import as_states  # It imports numpy, which algebra does without.

        if name not in graph.observed:
            raise QueryError("in states, " + unknown_name(name, graph.observed, "observed node"))
        listed = as_states(name, range(own) if isinstance(own, int) and own < 10**6 else own)
        known[name] = tuple(read_pairs({name: state})[0][1] for state in listed)
        if len(listed) < 2 or not all(map(is_constant, known[name])):
            raise QueryError(f"in states, {name!r} needs two or more, each a number or text")
    if data is None or (isinstance(data, str) and data == EXPERIMENTS):
        return Problem(graph, query, data, known).asking(query)
    given = [data] if isinstance(data, str) or not isinstance(data, Iterable) else data
    sources = tuple(dict.fromkeys(_source(graph, source) for source in given))
    return Problem(graph, query, sources, known).asking(query)


def _source(graph: Graph, given: Any) -> Probability:
    from symid.formula.parser import parse

    source = parse(given, graph) if isinstance(given, str) else given
    if type(source) is not Probability or source.is_counterfactual:
        raise QueryError(
            f"{given!r} is not a source",
            f"give one probability such as 'P(Y, Z | do(X))', or {EXPERIMENTS!r}",
        )
    if hidden := graph.named(graph.bits.mask(source.nodes)) & graph.latent:
        raise QueryError(f"{min(hidden)!r} is hidden, so a source cannot mention it")
    symbols = [value for _, value in source.assignments if value.free_symbols]
    if len(set(symbols)) < len(symbols) or not all(value.is_Symbol for value in symbols):
        raise QueryError(f"in the source {source}, each variable must be free or have one state")
    return source
