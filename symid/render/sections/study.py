"""The sections of a report, in order, under their headings."""

from collections.abc import Iterator
from typing import Any

from symid.criteria.implications import (
    implied_independencies,
    local_independencies,
    one_for_each_pair,
    why_no_independencies,
)
from symid.criteria.instruments import instruments, why_no_instruments
from symid.errors import GraphError
from symid.formula.nodes.terms import settings_of
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.identification import Hedge, Identification
from symid.identification.bounds.result import Bounds
from symid.identification.constraints import search_constraints
from symid.identification.interventional.writing import terms_of
from symid.names import sort_names
from symid.render.blocks import (
    Block,
    Heading,
    Inline,
    Items,
    Name,
    Paragraph,
    Picture,
    counted,
    edge_list,
    first,
    listed,
)
from symid.render.drawing import draw
from symid.render.drawing.highlights import changed_paths
from symid.render.sections.adjustment import (
    Effect,
    Sets,
    adjustment_sets,
    front_door_sets,
    instrument_list,
)
from symid.render.sections.bounds import certificates, formulas, inequalities
from symid.render.sections.counterexample import counterexample
from symid.render.sections.falsification import falsification, verma_list
from symid.render.sections.result import active_paths, advice, assumptions, proof, remedies, verdict
from symid.render.sections.separation import independencies

_STEPS_ALWAYS_PRINTED = 100
_HEADINGS = {True: "The formula", False: "Why there is no formula", None: "Why no formula is given"}


def study(
    graph: Graph | PartialGraph,
    result: Identification | None,
    limit: int | None,
    tests: Any = None,
    bounds: Bounds | None = None,
) -> Iterator[Block]:
    """All that a report says of a graph and, if there are any, of a result and its bounds."""
    if result is None:
        yield from _graph(graph, None, limit)
        missing = "an outcome" if graph.exposures else "an exposure"
        yield Paragraph(f"No node is marked as {missing}, so no effect is analysed.")
    else:
        effect = _effect(result)
        yield from _graph(_marked(effect) if effect else graph, result, limit)
        yield from _result(result, limit)
        if bounds and not bounds.identified:
            yield Heading("Bounds")
            yield from [*formulas(bounds), *certificates(bounds), *inequalities(bounds, limit)]
        yield from _sets(result, effect, limit)
    if isinstance(graph, PartialGraph):
        yield from () if graph.member.selected else _implications(graph.member, limit)
    else:
        yield from _implications(graph, limit)
        constraints, is_cut = search_constraints(graph, limit)
        if constraints:
            yield Paragraph("The graph also implies these Verma constraints:")
        yield from verma_list(constraints, is_cut)
    if tests is not None:
        yield Heading("Tests on the data")
        yield from falsification(tests, limit)


def _effect(result: Identification) -> Effect | None:
    """The one effect that the query is about, if there is just one."""
    if (paths := result.selection) is not None:
        return Effect(result.graph, [paths.treatment], [paths.outcome])
    pairs = set()
    for term in terms_of(result.problem.label):
        inner = [node for variable in term.outcomes for node, _ in settings_of(variable)]
        if treatments := frozenset([*term.interventions, *inner]):
            pairs.add((treatments, frozenset(term.names[0]).difference(treatments)))
    if len(pairs) != 1 or not all(pair := pairs.pop()):
        return None
    return Effect(result.graph, *map(sort_names, pair))


def _marked(effect: Effect) -> Graph:
    graph, x, y = effect
    return graph.replace(exposures=x, outcomes=y, adjusted=graph.adjusted.difference(x, y))


def _class(graph: PartialGraph, limit: int | None) -> Iterator[Block]:
    size = f"{counted(len(graph.nodes), 'node')} and {counted(len(graph.edges), 'edge')}"
    yield Paragraph(
        f"The graph is a {graph.kind.upper()} with {size}. It stands for a class of causal "
        "diagrams, its members, which imply the same independencies."
    )
    try:
        yield Picture(draw(graph))
    except GraphError:
        yield Items(*first(edge_list(graph), limit))


def _graph(
    graph: Graph | PartialGraph, result: Identification | None, limit: int | None
) -> Iterator[Block]:
    yield Heading("The graph")
    if isinstance(graph, PartialGraph):
        yield from _class(graph, limit)
        return
    size = (
        f"{counted(len(graph.nodes), 'node')} and {counted(len(graph.directed), 'directed edge')}"
    )
    line: list[Inline] = ["The graph ", Name("G"), f" has {size}."]
    if graph.bidirected:
        edges = counted(len(graph.bidirected), "bidirected edge")
        line.append(f" It also has {edges}; such an edge stands for a hidden common cause.")
    highlight, meaning = _highlight(result)
    try:
        picture = draw(graph, highlight)
    except GraphError:
        picture = None
    for role, look, nodes in (
        ("Exposure", "thick outline", graph.exposures),
        ("Outcome", "double outline", graph.outcomes),
        ("Marked as adjusted", "boxed" if highlight is None else "", graph.adjusted),
        ("Unobserved", "dashed", graph.latent),
        ("Other populations", "black squares, which point at what may differ", graph.populations),
        ("Selected", "dark box", graph.selected),
    ):
        if nodes:
            line += [
                f" {role} ({look}): " if picture and look else f" {role}: ",
                *listed(nodes),
                ".",
            ]
    if picture:
        yield Paragraph([*line, meaning])
        yield Picture(picture)
    else:
        yield Paragraph([*line, " It is too large to draw."])
        yield Items(*first(edge_list(graph), limit))


def _highlight(result: Identification | None) -> tuple[object, str]:
    if result is not None and result.obstruction is not None:
        is_hedge = isinstance(result.obstruction, Hedge)
        what = "hedge described below is" if is_hedge else "nodes that bar a formula are"
        return result.obstruction, f" The {what} in colour."
    if result is not None and result.paths is not None:
        return changed_paths(result.paths), " The edges of the chosen paths are in colour."
    return None, ""


def _result(result: Identification, limit: int | None) -> Iterator[Block]:
    yield Heading(_HEADINGS[result.identifiable])
    if result.paths is not None:
        yield from active_paths(result.paths.selection, result.paths.baseline)
    yield from verdict(result)
    yield from advice(result)
    yield from assumptions(result)
    yield from remedies(result)
    if result.identifiable:
        yield Paragraph(
            "Each stratum on which the formula conditions must have positive probability."
        )
        yield Heading("The proof")
        yield from proof(result, limit and max(limit, _STEPS_ALWAYS_PRINTED))
    elif result.identifiable is False:
        yield Heading("A counterexample")
        yield from counterexample(result, most_rows=1)


def _sets(result: Identification, effect: Effect | None, limit: int | None) -> Iterator[Block]:
    yield Heading("Adjustment sets")
    if effect is None:
        yield Paragraph("The query is not about exactly one effect, so no sets are listed.")
        return
    graph, markers = result.graph, result.graph.populations
    if (graph.selected | markers).intersection([*effect.treatments, *effect.outcomes]):
        kind = "a population's marker" if markers else "a selected node"
        yield Paragraph(f"The effect is of {kind}, or on one, so no sets are listed.")
        return
    # Within one population, a marker confounds nothing.
    if markers:
        effect = effect._replace(graph=graph.subgraph(set(graph.nodes) - markers))
    terms = terms_of(result.problem.label)
    if result.problem.asked is not None:
        yield Paragraph("This section is about the total effect, and not about the policy.")
    elif any(term.is_counterfactual for term in terms):
        yield Paragraph("This section is about the total effect, and not about the counterfactual.")
    elif any(term.conditions.keys() - markers for term in terms):
        yield Paragraph("This section is about the total effect, without the query's conditions.")
    if result.problem.missing or not isinstance(result.problem.data, str | None):
        yield Paragraph("These sets are for one table of the observed nodes, whatever the sources.")
    yield from adjustment_sets(sets := Sets(effect, limit))
    if not sets.why_none or not sets.has_front_doors:
        return
    yield Heading("Front-door sets")
    yield from front_door_sets(sets)
    yield Heading("Instruments")
    if len(effect.treatments) > 1:
        yield Paragraph("Instruments are sought for a single treatment only.")
        return
    why_none = why_no_instruments(*effect)
    yield from instrument_list(effect, first(instruments(*effect, ancestral=True), limit), why_none)
    if not why_none:
        yield Paragraph(
            "In a linear model, each of these gives the effect as a ratio of covariances. Any "
            "instrument that works only once a collider is opened is left out."
        )


def _implications(graph: Graph, limit: int | None) -> Iterator[Block]:
    yield Heading("Testable implications")
    statements = first(implied_independencies(graph), limit)
    lead = "Data that break any of these independencies contradict the graph."
    if not statements.found:
        yield from independencies(graph, statements, why_no_independencies(graph))
    elif not statements.is_cut:
        yield Paragraph(f"{lead} Each pair of nodes has one for each minimal separator:")
        yield from independencies(graph, statements)
    else:
        yield Paragraph(
            f"{lead} The graph implies more than {limit} independencies. This list gives one for "
            "each pair of nodes:"
        )
        yield from independencies(graph, first(one_for_each_pair(graph), limit))
        if graph.selected:
            return
        yield Paragraph("Every independence that the graph implies follows from this basis:")
        yield from independencies(graph, first(local_independencies(graph), limit))
