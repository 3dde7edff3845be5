"""``symid linear``: a linear model's equations, effects, formulas in covariances, and fit."""

import argparse
from typing import TYPE_CHECKING

from symid.cli.arguments import (
    add_graph_argument,
    add_limit_argument,
    add_weight_arguments,
    check_data_arguments,
    load_graph,
    load_rows,
)
from symid.cli.output import Answer
from symid.cli.pse import add_path_arguments, parse_selection
from symid.errors import DataError

if TYPE_CHECKING:
    from symid.models.linear import LinearSCM
    from symid.models.linear.fitting import LinearFit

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
    group = parser.add_argument_group("fitting")
    group.add_argument(
        "--data", metavar="FILE.csv", help="fit to this file, which has a column per observed node"
    )
    add_weight_arguments(group, "the column that says how often each row occurred")


def run(arguments: argparse.Namespace) -> Answer:
    check_data_arguments(arguments)
    graph = load_graph(arguments.graph)
    asked = any(getattr(arguments, option) not in (None, False) for option in _PATH_OPTIONS)
    marked = len(graph.exposures) == len(graph.outcomes) == 1
    selection = parse_selection(arguments, graph) if asked or marked else None

    from symid.cli.linear_report import Report
    from symid.models.linear import LinearSCM

    model = LinearSCM(graph)
    fitted = None if arguments.data is None else _fit(model, arguments)
    return Report(model, fitted).answer(selection, arguments.limit)


def _fit(model: "LinearSCM", arguments: argparse.Namespace) -> "LinearFit":
    import numpy as np

    from symid.files import located
    from symid.models.linear.estimates import Sample
    from symid.models.linear.fitting import LinearFit

    data = load_rows(arguments, model.graph, model.graph.observed)
    counts = {row: count for row, count in data.counts.items() if count}
    with located(arguments.data):
        if any(count != int(count) for count in counts.values()):
            raise DataError(
                f"standard errors need the number of rows, so {arguments.weights!r} "
                "must hold whole counts"
            )
        columns = {}
        for name, values in zip(data.variables, zip(*counts, strict=True), strict=True):
            if isinstance(values[0], str):
                raise DataError(
                    f"the column {name!r} holds text, such as {values[0]!r}; "
                    "code it as numbers first"
                )
            columns[name] = np.array(values, dtype=float)
        sample = Sample(columns, np.array(list(counts.values()), dtype=float))
    return LinearFit(model, sample)
