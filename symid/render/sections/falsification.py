"""The tests of a graph against data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from symid.criteria.implications import why_no_independencies
from symid.render.blocks import (
    Block,
    Columns,
    Inline,
    Items,
    Line,
    Paragraph,
    counted,
    first,
    joined,
    listed,
    sentence,
    walk,
)
from symid.render.sections.separation import independence_line

if TYPE_CHECKING:
    from symid.estimation.falsification.result import Falsification, Test


def falsification(found: "Falsification", limit: int | None) -> Iterator[Block]:
    """The verdict, the tests from the least p-value up, and the edges that may be missing."""
    yield Paragraph(_verdict(found))
    tests = first((test for test in found.ranked if test.testable), limit)
    if tests.found:
        header = ["statement", "verdict", "measure", "effect", "95% interval", "p-value"]
        yield Columns([header, *map(_row, tests.found)], numbers=3)
    if tests.is_cut:
        yield Paragraph(f"the table has the {limit} least p-values")
    if noted := [test for test in found.ranked if test.note]:
        yield Items(*first((_note(found, test) for test in noted), limit), is_indented=False)
    if found.missing_edges:
        yield Paragraph("edges that would explain the failures:")
        yield Items([_edge(edge) for edge in found.missing_edges])
    if found.unavailable:
        yield Paragraph(["taken as hidden, for want of a column: ", *listed(found.unavailable)])
    if tests.found:
        dropped = f" ({found.dropped:,} incomplete dropped)" * bool(found.dropped)
        basis = ", on a basis of the independencies" * (found.scope == "basis")
        yield Paragraph(
            f"method: {found.method}{basis}; {found.rows:,} rows{dropped}; "
            "p-values with Holm's correction"
        )


def statement_line(statement: Any) -> list[Inline]:
    """What a test is about."""
    return independence_line(statement)


def outcome(test: "Test") -> str:
    """A test's result, in a few words."""
    if not test.testable:
        return f"untestable, as {test.note}"
    return f"{'' if test.rejected else 'not '}rejected, p = {test.p_value:.2g}"


def _verdict(found: "Falsification") -> Line:
    if not found.ranked:
        reason = why_no_independencies(found.graph) or ""
        return ["nothing to test: ", *sentence(reason, found.graph)]
    untestable, failed = len(found.untestable), len(found.failures)
    if not (made := len(found.ranked) - untestable):
        return "the graph is untested: the data say too little about what it implies"
    rest = f", and {counted(untestable, 'statement')} could not be tested" * bool(untestable)
    return (
        f"the graph is {'' if failed else 'not '}rejected at level {found.level:g}: "
        f"{failed} of {counted(made, 'test')} failed{rest}"
    )


def _row(test: "Test") -> list[Line]:
    low, high = test.interval
    return [
        statement_line(test.statement),
        "rejected" if test.rejected else "not rejected",
        test.measure,
        f"{test.effect:.3f}",
        f"[{low:.3f}, {high:.3f}]",
        f"{test.p_value:.2g}",
    ]


def _note(found: "Falsification", test: "Test") -> Paragraph:
    lead = "note on " if test.testable else "untestable: "
    note = sentence(test.note, found.graph)
    return Paragraph([lead, *statement_line(test.statement), " (", *note, ")"])


def _edge(edge: Any) -> Paragraph:
    ways = joined((walk([edge.x, edge.y], [arrow]) for arrow in edge.arrows), " or ")
    return Paragraph([*ways, f" ({counted(len(edge.explains), 'failure')})"])
