"""``symid implications``: the conditional independencies that a graph implies."""

import argparse

from symid.cli.arguments import add_graph_argument, add_limit_argument, load_graph
from symid.cli.output import Answer, printed
from symid.names import sort_names
from symid.render.blocks import first

NAME = "implications"
SUMMARY = "list the independencies that a graph implies"
DESCRIPTION = """\
List the conditional independencies among the observed nodes, which data can test:
for each pair without an edge, one statement for each minimal separator.
X _||_ Y | A, B says that X and Y are independent given A and B."""
EXAMPLES = """\
  symid implications "A -> B -> C -> D"
  symid implications study.dagitty --basis --format latex
  symid implications study.dagitty --limit 0 --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument(
        "--basis",
        action="store_true",
        help="list the local statements, from which all others follow",
    )
    add_limit_argument(parser, "statements", default=200)


def run(arguments: argparse.Namespace) -> Answer:
    from symid.criteria.implications import (
        implied_independencies,
        local_independencies,
        why_no_independencies,
    )
    from symid.render.sections.separation import independencies

    graph = load_graph(arguments.graph)
    search = (local_independencies if arguments.basis else implied_independencies)(graph)
    statements = first(search, arguments.limit)
    reason = None if statements.found else why_no_independencies(graph)
    return printed(
        independencies(graph, statements, reason),
        lambda: {
            "basis": arguments.basis,
            "independencies": [
                {part: sort_names(getattr(statement, part)) for part in ("x", "y", "given")}
                for statement in statements.found
            ],
            "truncated": statements.is_cut,
            "reason": reason,
        },
    )
