"""``symid report``: a document on a graph, ready for an appendix."""

import argparse
from typing import TYPE_CHECKING, Any

from symid.cli import results
from symid.cli.arguments import add_graph_argument, add_limit_argument, load_any_graph
from symid.cli.data import add_data_arguments, check_data_arguments
from symid.cli.implications import run_tests
from symid.cli.output import Answer, wrote

if TYPE_CHECKING:
    from symid.graph import Graph

NAME = "report"
SUMMARY = "write a LaTeX or HTML report, ready for an appendix"
DESCRIPTION = """\
Write the picture, the formula and its proof (or why there is none),
the adjustment sets and the testable implications as one document.
With --data, add the tests of the independencies that the formula relies on,
or of the whole graph if there is no formula.
The exit status is 0 whether or not the query is identifiable, and 2 for bad input."""
EXAMPLES = """\
  symid report study.dagitty -o appendix.tex
  symid report study.dagitty -o appendix.tex --fragment
  symid report "X -> M -> Y; X <-> Y" "P(Y | do(X))" -o front-door.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument(
        "query", metavar="QUERY", nargs="?", help="as for identify; by default, the graph's marks"
    )
    results.add_problem_arguments(parser)
    parser.add_argument("--bounds", action="store_true", help="add a section with bounds")
    results.add_assume_argument(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .tex or .html file to write (default: LaTeX on standard output)",
    )
    parser.add_argument(
        "--fragment", action="store_true", help=r"leave out the preamble and title, for \input"
    )
    parser.add_argument("--title", metavar="TEXT", help="the document's title, as plain text")
    add_limit_argument(parser, "entries in each list", default=100)
    data = add_data_arguments(parser)
    data.add_argument("--drop-missing", action="store_true", help="use only the complete rows")


def run(arguments: argparse.Namespace) -> Answer:
    from symid.render.report import DEFAULT_TITLE, format_of, report

    path, fragment = arguments.output, arguments.fragment
    if path is not None:
        format_of(path)
    graph = load_any_graph(arguments.graph)
    title = DEFAULT_TITLE if arguments.title is None else arguments.title
    known = results.problem_options(arguments, graph)
    check_data_arguments(arguments)
    tests = None if arguments.data is None else _tests(arguments, graph, known)
    options = {"tests": tests, "title": title, "limit": arguments.limit}
    if arguments.bounds or arguments.assume:
        from symid.identification.bounds.result import bounds

        found = bounds(graph, arguments.query, **known, assume=arguments.assume or ())
        made = report(found, **options)
    else:
        made = report(graph, arguments.query, **known, **options)
    if path is not None:
        made.save(path, fragment=fragment)
        return wrote(path)

    def latex() -> str:
        return made.latex(fragment=fragment).rstrip()

    return Answer(latex, latex, lambda: {"latex": latex(), "html": made.html(fragment=fragment)})


def _tests(arguments: argparse.Namespace, graph: "Graph", known: dict[str, Any]) -> Any:
    from symid.identification import identify

    if arguments.query is not None or (graph.exposures and graph.outcomes):
        result = identify(graph, arguments.query, **known)
        if result.identifiable:
            return run_tests(arguments, graph, needed_by=result)
    return run_tests(arguments, graph)
