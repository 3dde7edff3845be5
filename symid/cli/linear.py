"""``symid linear``: a linear model's equations, effects, formulas in covariances, and fit."""

import argparse
from dataclasses import replace

from symid.cli.arguments import add_graph_argument, add_limit_argument, load_graph
from symid.cli.data import add_data_arguments, check_data_arguments, data_options
from symid.cli.output import Answer
from symid.cli.pse import add_path_arguments, parse_selection

NAME = "linear"
SUMMARY = "give the closed forms of a linear model, and fit it to data"
DESCRIPTION = """\
Read the graph as a linear model. Give its equations, the effect of X on Y along
the chosen paths, and the coefficients in terms of observed covariances. What no
regression, instrument or half-trek system gives is "not established": it gets
no estimate, but may be identifiable, so the exit status stays 0."""
EXAMPLES = """\
  symid linear "Z -> X -> Y; X <-> Y"
  symid linear "A -> M -> Y; A -> Y" A Y --indirect --format latex
  symid linear study.dagitty treat depress --through job_seek --data study.csv"""

_PATH_OPTIONS = ("x", "path", "first_edge", "through", "avoiding", "direct", "indirect")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    for name, role, mark in (("x", "treatment", "exposure"), ("y", "outcome", "outcome")):
        meaning = f"the {role} (default: the end of --path, or the node marked [{mark}], if any)"
        parser.add_argument(name, metavar=name.upper(), nargs="?", help=meaning)
    add_path_arguments(parser)
    add_limit_argument(parser, "paths", 20)
    data = add_data_arguments(parser)
    data.add_argument("--drop-missing", action="store_true", help="use only the complete rows")


def run(arguments: argparse.Namespace) -> Answer:
    check_data_arguments(arguments)
    graph = load_graph(arguments.graph)
    asked = any(getattr(arguments, option) not in (None, False) for option in _PATH_OPTIONS)
    marked = len(graph.exposures) == len(graph.outcomes) == 1
    selection = parse_selection(arguments, graph) if asked or marked else None

    from symid.cli.linear_report import Report
    from symid.models.linear import LinearSCM

    fitted = None
    if arguments.data is not None:
        missing = "drop" if arguments.drop_missing else "error"
        options = data_options(arguments, graph)
        fitted = LinearSCM(graph).fit(arguments.data, missing=missing, **options)
        graph = fitted.graph
        selection = None if selection is None else replace(selection, graph=graph)
    return Report(LinearSCM(graph), fitted).answer(selection, arguments.limit)
