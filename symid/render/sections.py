"""What a report says."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

from sympy import Expr

from symid import adjustment, front_door
from symid.calculus.checker import checked
from symid.criteria.implications import (
    Independence,
    implied_independencies,
    local_independencies,
    why_no_independencies,
)
from symid.criteria.instruments import instruments, why_no_instruments
from symid.criteria.separation import minimal_separator
from symid.errors import GraphError, NoOptimalSet, QueryError
from symid.graph import Graph
from symid.identification import Identification, identify
from symid.identification.interventional.writing import terms_of
from symid.names import name_key, sort_names
from symid.render.blocks import (
    ARROWS,
    GIVEN,
    INDEPENDENT,
    Block,
    Heading,
    Inline,
    Items,
    Line,
    Name,
    Paragraph,
    Sign,
    braced,
    listed,
    sentence,
)
from symid.render.counterexample import counterexample
from symid.render.drawing import draw

_GRAPH = Sign("G", "<i>G</i>")


class Effect(NamedTuple):
    graph: Graph
    treatments: frozenset[str]
    outcomes: frozenset[str]


def sections(graph: Graph, query: str | Expr | None, limit: int | None) -> Iterator[Block]:
    if query is None and not (graph.exposures and graph.outcomes):
        yield from _graph(graph, None, limit)
        missing = "an outcome" if graph.exposures else "an exposure"
        yield Paragraph([f"No node is marked as {missing}, so no effect is analysed."])
    else:
        result = identify(graph, query)
        effect = _effect(result)
        yield from _graph(_marked(effect) if effect else graph, result, limit)
        yield from (_formula if result.identifiable else _no_formula)(result, limit)
        yield from _adjustment(result, effect, limit)
    yield from _implications(graph, limit)


def _effect(result: Identification) -> Effect | None:
    """The one effect that the query is about, if there is just one."""
    pairs = {
        (frozenset(term.interventions), frozenset(term.outcomes))
        for term in terms_of(result.query)
        if term.interventions
    }
    return Effect(result.graph, *pairs.pop()) if len(pairs) == 1 else None


def _marked(effect: Effect) -> Graph:
    graph, x, y = effect
    return graph.replace(exposures=x, outcomes=y, adjusted=graph.adjusted - x - y)


def _bounded(lines: Iterable[Line], limit: int | None) -> Iterator[Block]:
    remaining = iter(lines)
    yield Items(list(islice(remaining, limit)))
    if next(remaining, None) is not None:
        yield Paragraph([f"The list stops after {limit}; there are more."])


def _sets(sets: Iterable[frozenset[str]], limit: int | None) -> Iterator[Block]:
    """The first sets that a search gives, smallest first and then by name."""
    found = list(islice(sets, limit and limit + 1))
    found.sort(key=lambda nodes: (len(nodes), sorted(map(name_key, nodes))))
    return _bounded(map(_set, found), limit)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def _graph(graph: Graph, result: Identification | None, limit: int | None) -> Iterator[Block]:
    yield Heading("The graph")
    size = f"{_count(len(graph.nodes), 'node')} and {_count(len(graph.directed), 'directed edge')}"
    line: list[Inline] = ["The graph ", _GRAPH, f" has {size}."]
    if graph.bidirected:
        edges = _count(len(graph.bidirected), "bidirected edge")
        line.append(f" It also has {edges}; such an edge stands for a hidden common cause.")
    try:
        picture = draw(graph, result.hedge if result else None)
    except GraphError:
        picture = None
    for role, look, nodes in (
        ("Exposure", "thick outline", graph.exposures),
        ("Outcome", "double outline", graph.outcomes),
        ("Marked as adjusted", "boxed", graph.adjusted),
        ("Unobserved", "dashed", graph.latent),
    ):
        if nodes:
            line += [f" {role} ({look}): " if picture else f" {role}: ", *listed(nodes), "."]
    if picture:
        coloured = [" The hedge described below is in colour."] if result and result.hedge else []
        yield Paragraph([*line, *coloured])
        yield picture
    else:
        yield Paragraph([*line, " It is too large to draw."])
        if graph.directed or graph.bidirected:
            yield from _bounded(edge_lines(graph), limit)


def edge_lines(graph: Graph) -> Iterator[Line]:
    for arrow, edges in (("->", graph.directed), ("<->", graph.bidirected)):
        yield from ([Name(u), " ", ARROWS[arrow], " ", Name(v)] for u, v in edges)


def _formula(result: Identification, limit: int | None) -> Iterator[Block]:
    yield Heading("The formula")
    method = [", by ", *sentence(result.method, result.graph)] if result.method else []
    yield Paragraph(["The query is identifiable", *method, ":"])
    yield result
    yield Paragraph(
        ["Each stratum on which the formula conditions must have positive probability."]
    )

    derivation = checked(result.derivation, result.problem)
    yield Heading("The proof")
    steps = len(derivation.steps)
    if not steps:
        yield Paragraph(["The query is its own formula, so there is nothing to prove."])
    elif limit is not None and steps > max(limit, 100):
        yield Paragraph([f"The proof has {steps} steps, all checked; it is too long to print."])
    else:
        yield Paragraph(
            [
                "Each step is a law of probability or a rule of the do-calculus, and has been "
                "checked against the graph. A rule needs the d-separation that follows it. In it, "
                "a bar over a node removes the edges into it, and a bar under it the edges out."
            ]
        )
        yield derivation


def _no_formula(result: Identification, limit: int | None) -> Iterator[Block]:
    if result.hedge is None:
        yield Heading("Why no formula is given")
        reason = sentence(str(result.reason), result.graph)
        yield Paragraph(["The query ", result.query, " is not established. ", *reason])
        return
    yield Heading("Why there is no formula")
    reason = sentence(str(result.hedge), result.graph)
    yield Paragraph(["The query ", result.query, " is not identifiable. The sets ", *reason])
    yield Heading("A counterexample")
    yield from counterexample(result)


def _adjustment(
    result: Identification, effect: Effect | None, limit: int | None
) -> Iterator[Block]:
    yield Heading("Adjustment sets")
    if effect is None:
        yield Paragraph(["The query is not about exactly one effect, so no sets are listed."])
        return
    graph, x, y = effect
    if any(term.conditions for term in terms_of(result.query)):
        yield Paragraph(["This section is about the total effect, without the query's conditions."])
    subject = ["the effect of ", *listed(x), " on ", *listed(y)]
    if reason := adjustment.why_none(*effect):
        yield Paragraph(["No adjustment set gives ", *subject, ": ", *sentence(reason, graph), "."])
        yield from _verdict_on_marks(effect)
        yield from _front_door(effect, limit)
        yield from _instruments(effect, limit)
        return
    if adjustment.is_valid(*effect):
        yield Paragraph(["No adjustment is needed for ", *subject, ": the empty set is valid."])
    else:
        yield Paragraph(["Adjusting for any one of these minimal sets gives ", *subject, "."])
        yield from _sets(adjustment.minimal_sets(*effect), limit)
    yield _efficient(effect)
    yield from _verdict_on_marks(effect)


def _set(nodes: frozenset[str] | None) -> list[Inline]:
    return braced(nodes) if nodes else ["the empty set"]


def _efficient(effect: Effect) -> Paragraph:
    minimal = adjustment.optimal_minimal(*effect)
    among_minimal = [" Of the minimal sets, the most efficient is ", *_set(minimal), "."]
    try:
        best = adjustment.optimal(*effect)
    except NoOptimalSet as error:
        # What follows the cause is advice on which function to call.
        cause = str(error).partition("; take the optimal minimal")[0]
        return Paragraph(
            [*sentence(cause[0].upper() + cause[1:], effect.graph), ".", *among_minimal]
        )
    return Paragraph(
        [
            "The most efficient set is ",
            *_set(best),
            ": in no linear model of the graph does another valid set give least squares a smaller "
            "asymptotic variance.",
            *(among_minimal if minimal and minimal != best else []),
        ]
    )


def _verdict_on_marks(effect: Effect) -> Iterator[Block]:
    graph = effect.graph
    if not graph.adjusted:
        return
    try:
        reason = adjustment.why_invalid(*effect, graph.adjusted)
    except QueryError as error:
        # The marks may have been meant for another question.
        reason = str(error)
    verdict = ["not valid: ", *sentence(reason, graph)] if reason else ["valid"]
    yield Paragraph(
        ["The set marked as adjusted, ", *braced(graph.adjusted), ", is ", *verdict, "."]
    )


def _front_door(effect: Effect, limit: int | None) -> Iterator[Block]:
    yield Heading("Front-door sets")
    if reason := front_door.why_none(*effect):
        yield Paragraph(["There is none: ", *sentence(reason, effect.graph), "."])
    else:
        yield Paragraph(["Each of these minimal sets gives the effect by the front-door formula."])
        yield from _sets(front_door.minimal_sets(*effect), limit)


def _instruments(effect: Effect, limit: int | None) -> Iterator[Block]:
    graph, treatments, y = effect
    yield Heading("Instruments")
    if len(treatments) > 1:
        yield Paragraph(["Instruments are sought for a single treatment only."])
        return
    (x,) = treatments
    if reason := why_no_instruments(graph, x, y):
        yield Paragraph(["There is none: ", *sentence(reason, graph), "."])
        return
    yield Paragraph(
        [
            "In a linear model, each of these instruments gives the effect as a ratio of "
            "covariances. Any that works only once a collider is opened is left out."
        ]
    )
    found = instruments(graph, x, y, ancestral=True)
    yield from _bounded(
        ([Name(z), *([" given ", *braced(w)] if w else [])] for z, w in found), limit
    )


def _statement(statement: Independence) -> Line:
    x, y, given = map(listed, statement)
    return [*x, " ", INDEPENDENT, " ", *y, *([" ", GIVEN, " ", *given] if given else [])]


def _implications(graph: Graph, limit: int | None) -> Iterator[Block]:
    yield Heading("Testable implications")
    if reason := why_no_independencies(graph):
        lead = "The graph implies no conditional independence: "
        yield Paragraph([lead, *sentence(reason, graph), "."])
        return
    statements = list(islice(implied_independencies(graph), limit and limit + 1))
    lead = "Data that break any of these independencies contradict the graph."
    if limit is None or len(statements) <= limit:
        yield Paragraph([f"{lead} Each pair of nodes has one for each minimal separator:"])
        yield Items(list(map(_statement, statements)))
        return
    yield Paragraph(
        [f"{lead} There are over {limit} about pairs of nodes, so each pair has just one here:"]
    )
    yield from _bounded(map(_statement, _one_for_each_pair(graph)), limit)
    yield Paragraph(["Every independence that the graph implies follows from this basis:"])
    yield from _bounded(map(_statement, local_independencies(graph)), limit)


def _one_for_each_pair(graph: Graph) -> Iterator[Independence]:
    for u, v in combinations(sort_names(graph.observed), 2):
        if (given := minimal_separator(graph, u, v)) is not None:
            yield Independence(frozenset([u]), frozenset([v]), given)
