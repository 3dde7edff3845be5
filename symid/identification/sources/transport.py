"""Transport: a query about one population, from data on it and on others.

Each other population gets a marker: a node without causes that points at the mechanisms that may
differ there. A marker is always a condition. Summing it out would confound its children.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from symid.arguments import instance_of, mapping
from symid.errors import QueryError, SymidError
from symid.formula.nodes import Probability, Term
from symid.formula.nodes.parts import all_terms
from symid.formula.printing.populations import naming_populations
from symid.formula.problem import Budget, Problem, read_problem
from symid.graph import Graph, require_graph
from symid.identification.engine import identify, read_query
from symid.identification.obstructions import Unsupplied
from symid.identification.result import Identification
from symid.names import Names, format_set, sort_names

_STAR = re.compile(r"""("(?:\\.|[^"\\])*")|\b([PE])\*(?=[(\[])""")


@dataclass(frozen=True)
class Population:
    """A population other than the target, and what is known of it.

    Attributes
    ----------
    differs : name or iterable of names
        The nodes whose mechanisms may differ from the target's. All others are the same.
    data : list of sources, optional
        As for `identify`. The default is the joint of the observed nodes.
    """

    differs: Names
    data: Any = None


def transport(
    graph: Graph,
    query: str | sympy.Expr | None = None,
    *,
    populations: Mapping[str, Population],
    target: Any = None,
    missing: Any = None,
    states: Any = None,
    budget: Budget | None = None,
) -> Identification:
    """Express a query about the target population by data on it and on other populations.

    Parameters
    ----------
    graph : Graph
    query : str or sympy.Expr, optional
        As for `identify`. Here and in `target`, ``P*`` may stand for ``P``.
    populations : mapping of name to Population
        The result's graph has a marker of each name. It is 1 in that population, and else 0.
    target : list of sources, optional
        The data on the target. The default is the joint of the observed nodes; ``[]`` is none.
    missing, states, budget : optional
        As for `identify`.

    Returns
    -------
    Identification
        Its sources are those of the target, and then those of each population in turn.

    Examples
    --------
    >>> trial = Population(differs="Z", data=["P(Y, Z | do(X))"])
    >>> g = Graph("Z -> {X Y}; X -> Y; X <-> Y")
    >>> transport(g, "P(Y | do(X))", target=["P(Z)"], populations={"trial": trial})
    P*(Y | do(X)) = Σ_Z P^{trial}(Y | do(X), Z) P*(Z)
    """
    require_graph(graph)
    others = dict(mapping("populations", populations, error=QueryError))
    if not others:
        raise QueryError("populations is empty", "name one, or use identify for the target alone")
    diagram = _with_markers(graph, others)
    plain = graph.subgraph(set(graph.nodes) - graph.populations)
    asked = read_query(plain, _unstarred(query))
    in_target = dict.fromkeys(diagram.populations, sympy.S.Zero)
    sources = _sources(plain, asked, _unstarred(target), "in target")
    data = [_given(source, in_target) for source in sources]
    for name, own in others.items():
        sources = _sources(plain, asked, own.data, f"in the population {name!r}")
        data += [_given(source, in_target | {name: sympy.S.One}) for source in sources]
    if not data:
        raise QueryError("no population has any data", "give a source such as 'P(Y, Z | do(X))'")
    asked = asked.xreplace({term: _given(term, in_target) for term in all_terms(asked)})
    return identify(diagram, asked, data=data, missing=missing, states=states, budget=budget)


def why_not_transported(problem: Problem, obstruction: Unsupplied) -> str:
    """The reason, in terms of populations if the query is about the target."""
    graph, district = problem.graph, obstruction.district
    in_target = dict.fromkeys(graph.populations, sympy.S.Zero)
    terms = all_terms(problem.label)
    if district & graph.populations or any(in_target.items() - t.conditions.items() for t in terms):
        return str(obstruction)
    causes = []
    with naming_populations(graph):
        for source, lack in zip(problem.sources, obstruction.lacks, strict=False):
            if lack.kind == "fixes" and lack.nodes <= graph.populations:
                # The marker may reach the district through hidden nodes.
                reached = graph.descendants(lack.nodes, within=graph.latent | lack.nodes)
                nodes = format_set(graph.children(reached) & district)[1:-1]
                causes.append(f"in {source}, the mechanism of {nodes} may differ")
            else:
                causes.append(f"in {source}, {lack}")
        factor = Probability(district, in_target, obstruction.parents - graph.populations)
        return f"It needs the factor {factor}, which no source supplies: {'; '.join(causes)}."


def _with_markers(graph: Graph, populations: Mapping[str, Population]) -> Graph:
    edges = list(graph.directed)
    for name, own in populations.items():
        instance_of(f"the population {name!r}", own, Population, "a Population", error=QueryError)
        if not isinstance(name, str) or not name:
            raise QueryError(f"the name of a population must be text, not {name!r}")
        if name in graph.nodes and name not in graph.populations:
            raise QueryError(f"{name!r} is a node", "give the population another name")
        try:
            nodes = graph.bits.names(graph.bits.mask(own.differs))
        except SymidError as error:
            raise error.at(f"in the population {name!r}") from None
        edges += [(name, node) for node in nodes]
    added = sort_names(populations.keys() - graph.populations)
    markers = graph.populations.union(added)
    return graph.replace(nodes=[*graph.nodes, *added], directed=edges, populations=markers)


def _sources(graph: Graph, query: sympy.Expr, data: Any, place: str) -> tuple[Term, ...]:
    if isinstance(data, list | tuple) and not data:
        return ()
    try:
        problem = read_problem(graph, query, data)
    except SymidError as error:
        raise error.at(place) from None
    if problem.has_experiments:
        raise QueryError(f"{place}: each experiment must be listed, as in 'P(Y, Z | do(X))'")
    return problem.sources


def _unstarred(given: Any) -> Any:
    """Text, or a list of texts, with P for P* and E for E* outside quoted names."""
    if isinstance(given, list | tuple):
        return list(map(_unstarred, given))
    return _STAR.sub(lambda found: found[1] or found[2], given) if isinstance(given, str) else given


def _given(term: Term, markers: Mapping[str, sympy.Basic]) -> Term:
    if mentioned := term.nodes & markers.keys():
        raise QueryError(f"{min(mentioned)!r} names a population, so {term} cannot mention it")
    outcomes, conditions, actions = term.parts
    return term.of_events(outcomes, (*conditions, *markers.items()), actions)
