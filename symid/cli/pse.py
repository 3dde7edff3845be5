"""``symid pse``: the formula for a path-specific effect, or why there is none."""

import argparse
from itertools import islice
from typing import TYPE_CHECKING, Any

from symid.cli.arguments import (
    add_graph_argument,
    add_nodes_option,
    load_graph,
    parse_effect,
    parse_nodes,
)
from symid.cli.data import add_evaluation_arguments, check_data_arguments, load_data
from symid.cli.identify import result_json
from symid.cli.output import Answer, Status, latex_comment
from symid.cli.values import values_latex, values_text
from symid.errors import QueryError, SymidError
from symid.names import sort_names

if TYPE_CHECKING:
    from symid.criteria.selection import PathSelection
    from symid.data import Column
    from symid.formula import Table
    from symid.graph import Graph
    from symid.identification import PathResult

NAME = "pse"
SUMMARY = "find the formula for an effect along chosen paths"
DESCRIPTION = """\
Express the outcome's distribution, with the treatment at its active value along
the chosen paths and at its reference value along the rest, and the effect: the
difference in mean from the reference value along every path. With --indirect,
the other paths are active on both sides of the difference, so that the effects
of --direct and --indirect add up to the total. The formulas assume independent
errors. If there are none, give the reason and the effect in a linear model; the
exit status is then 1."""
EXAMPLES = """\
  symid pse "A -> M -> Y; A -> Y" A Y --direct
  symid pse study.dagitty --path "A -> Y" --path "A -> D -> Y" --format latex
  symid pse study.dagitty Gender Admit --avoiding Dept --data admissions.csv \\
      --active Male --reference Female --state Admitted"""

_PATHS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    for name, role, mark in (("x", "treatment", "exposure"), ("y", "outcome", "outcome")):
        meaning = f"the {role} (default: the end of --path, or the node marked [{mark}])"
        parser.add_argument(name, metavar=name.upper(), nargs="?", help=meaning)
    add_path_arguments(parser)
    parser.add_argument("--state", help="give the effect on the probability of this state of Y")
    parser.add_argument(
        "--width", metavar="N", type=float, help="break LaTeX into lines of about N characters"
    )
    add_evaluation_arguments(parser)
    for option, default in (("active", 1), ("reference", 0)):
        meaning = f"with --data, the {option} state of X (default: {default})"
        parser.add_argument(f"--{option}", metavar="STATE", help=meaning)


def add_path_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose paths."""
    meaning = "A path is chosen if it meets every option given; with none, all are."
    group: Any = parser.add_argument_group("choosing paths", meaning)
    for option, metavar, meaning in (
        ("--path", "PATH", 'these paths, each like "A -> M -> Y"'),
        ("--first-edge", "EDGE", 'paths that start with one of these edges: "A -> M", or M'),
    ):
        group.add_argument(option, metavar=metavar, nargs="+", action="extend", help=meaning)
    add_nodes_option(group, "--through", "paths that visit any of these nodes")
    add_nodes_option(group, "--avoiding", "paths that visit none of these nodes")
    group.add_argument("--direct", action="store_true", help="the edge X -> Y alone")
    group.add_argument("--indirect", action="store_true", help="all paths but that edge")


def parse_selection(arguments: argparse.Namespace, graph: "Graph") -> "PathSelection":
    """Read ``X``, ``Y`` and the options that choose paths."""
    from symid.criteria.selection import endpoints, select_paths

    if arguments.x is None and arguments.path:
        treatment, outcome = endpoints(graph, arguments.path)
    else:
        x, y = parse_effect(arguments, graph)
        if len(x) != 1 or len(y) != 1:
            raise QueryError("paths lead from one treatment to one outcome; name one of each")
        treatment, outcome = x[0], y[0]
    through, avoiding = (
        None if words is None else parse_nodes(words, graph)
        for words in (arguments.through, arguments.avoiding)
    )
    return select_paths(
        graph,
        treatment,
        outcome,
        arguments.path,
        first_edges=arguments.first_edge,
        through=through,
        avoiding=avoiding,
        direct=arguments.direct,
        indirect=arguments.indirect,
    )


def run(arguments: argparse.Namespace) -> Answer:
    check_data_arguments(arguments, "active", "reference")
    graph = load_graph(arguments.graph)
    selection = parse_selection(arguments, graph)

    from symid.criteria.selection import path_text
    from symid.estimation.definitions import effect_along, name_of
    from symid.identification import path_specific

    result = path_specific(graph, selection.treatment, selection.outcome, selection)
    effect = effect_along(selection, last=arguments.indirect)
    if arguments.state is not None:
        effect = effect.of_state(arguments.state)
    definition = f"This is {name_of(effect)}."
    width = {} if arguments.width is None else {"width": arguments.width}
    paths = [path_text(path) for path in islice(selection, _PATHS_SHOWN)]
    more = selection.count() - len(paths)
    heading = "Active paths: " + ("; ".join(paths) or "none") + f"; and {more} more" * bool(more)

    values: dict[str, Table] = {}
    parts = []
    if not result.identifiable:
        parts.append(_linear(selection))
    elif arguments.data is not None:
        values, shown = _on_data(result, effect, arguments)
        parts.append(shown)

    def text() -> str:
        found = f"{result}\n{effect}\n{definition}" if result.identifiable else str(result)
        return "\n\n".join([f"{heading}\n{found}", *(part.text() for part in parts)])

    def latex() -> str:
        found = [latex_comment(str(result))]
        if result.identifiable:
            found = [rf"\[ {answer.latex(**width)} \]" for answer in (result, effect)]
            found.append(latex_comment(definition))
        return "\n".join([latex_comment(heading), *found, *(part.latex() for part in parts)])

    def described(answer: Any, key: str) -> dict[str, Any]:
        return result_json(answer, values.get(key), arguments.exact, width)

    def json() -> dict[str, Any]:
        return {
            "paths": paths,
            "path_count": selection.count(),
            **described(result, "distribution"),
            "witness": result.witness,
            "district": sort_names(result.district) if result.district else None,
            "reason": result.reason,
            "effect": described(effect, "effect"),
            "definition": name_of(effect),
            **dict.fromkeys(["active", "reference", "linear"]),
            **(parts[0].json() if parts else {}),
        }

    status = Status.ANSWERED if result.identifiable else Status.NOT_IDENTIFIABLE
    return Answer(text, latex, json, status)


def _on_data(
    result: "PathResult", effect: "PathResult", arguments: argparse.Namespace
) -> tuple[dict[str, "Table"], Answer]:
    """The values of the distribution and of the effect, and how they are shown."""
    from symid.formula import to_latex

    treatment, outcome = result.selection.treatment, result.selection.outcome
    table = load_data(arguments, result.graph)
    table.refuse_gaps([treatment, outcome])
    given = (("active", arguments.active, "1"), ("reference", arguments.reference, "0"))
    levels = {
        role: _state(table.column(treatment), role, word or usual) for role, word, usual in given
    }
    states = table.column(outcome).states
    asked = {}
    # A measurement has no useful table, and a text outcome no mean.
    if all(isinstance(state, str) or state == int(state) for state in states):
        asked["distribution"] = result
    if arguments.state is not None or not any(isinstance(state, str) for state in states):
        asked["effect"] = effect
    values = {
        key: answer.evaluate(table, **levels, exact=arguments.exact)
        for key, answer in asked.items()
    }
    queries = {key: answer.query_at(**levels) for key, answer in asked.items()}
    hint = [f"{outcome} is text, so it has no mean; name a state with --state for the effect."]
    notes = [] if "effect" in asked else hint
    return values, Answer(
        text=lambda: "\n\n".join([values_text(values[k], str(queries[k])) for k in asked] + notes),
        latex=lambda: "\n".join(
            [rf"\[ {values_latex(values[key], to_latex(queries[key]))} \]" for key in asked]
            + [latex_comment(note) for note in notes]
        ),
        json=lambda: levels,
    )


def _state(column: "Column", role: str, word: str) -> Any:
    """The state that a word names, as the data spell it."""
    try:
        return column.states[column.position(word)]
    except SymidError as error:
        raise SymidError(str(error), f"choose the {role} state with --{role}") from None


def _linear(selection: "PathSelection") -> Answer:
    from symid.models.linear import LinearSCM

    model = LinearSCM(selection.graph)
    slope, (active, reference) = model.path_effect(selection), model.treatment_symbols()
    lead = "In a linear model, the effect along these paths is"
    latex = rf"\left({model.latex(slope)}\right) ({model.latex(active)} - {model.latex(reference)})"
    return Answer(
        text=lambda: f"{lead}\n({slope})({active} - {reference})",
        latex=lambda: f"{latex_comment(lead)}\n\\[ {latex} \\]",
        json=lambda: {"linear": {"per_unit": str(slope), "latex": latex}},
    )
