"""``symid identify``: the formula for a causal query, or the reason that there is none."""

import argparse
import sys
from itertools import islice
from typing import TYPE_CHECKING, Any

from symid import __version__
from symid.cli.arguments import (
    add_graph_argument,
    load_graph,
)
from symid.cli.data import add_evaluation_arguments, check_data_arguments, load_data, note_hidden
from symid.cli.output import Answer, Status, latex_comment
from symid.cli.values import values_json, values_latex, values_text
from symid.names import sort_names

if TYPE_CHECKING:
    from symid.formula import Table
    from symid.identification import Identification
    from symid.identification.result import Result

NAME = "identify"
SUMMARY = "find the formula for a causal effect, and evaluate it on data"
DESCRIPTION = """\
Express a causal query by the distribution of the observed variables, or say
why that cannot be done. The exit status is 0 for a formula, 1 if the query is
not identifiable or not established, and 2 for bad input."""
EXAMPLES = """\
  symid identify "X -> M -> Y; X <-> Y" "P(Y | do(X))" --format latex
  symid identify study.dagitty --proof --save proof.json
  symid identify study.dagitty "E[Y | do(X=1)] - E[Y | do(X=0)]" --data study.csv
  symid identify study.dagitty --data counts.csv --weights Freq --exact"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument(
        "query",
        metavar="QUERY",
        nargs="?",
        help='such as "P(Y | do(X), Z)" or "E[Y | do(X=1)]"; '
        "by default, the effect of the nodes marked [exposure] on those marked [outcome]",
    )
    parser.add_argument(
        "--proof",
        action="store_true",
        help="add a checked do-calculus proof, or two models that no data can tell apart",
    )
    parser.add_argument(
        "--save", metavar="FILE.json", help="save the answer with its proof, for symid check"
    )
    parser.add_argument(
        "--alternatives",
        metavar="N",
        nargs="?",
        const=10,
        type=_count,
        help="list up to N other formulas (default: 10); 0 for no limit",
    )
    parser.add_argument(
        "--width", metavar="N", type=float, help="break LaTeX into lines of about N characters"
    )
    add_evaluation_arguments(parser)


def run(arguments: argparse.Namespace) -> Answer:
    check_data_arguments(arguments)
    graph = load_graph(arguments.graph)

    # Imported only now, so that a bad graph is reported without waiting for sympy.
    from symid.identification import identify

    result = identify(graph, arguments.query)
    width = {} if arguments.width is None else {"width": arguments.width}
    values = None
    if result.identifiable and arguments.data is not None:
        result, data = result.on_data(load_data(arguments, graph))
        note_hidden(graph, result.graph)
        values = result.evaluate(data, exact=arguments.exact)
    extras = _extras(result, arguments, width)
    if arguments.save is not None:
        _save(result, arguments)

    def latex() -> str:
        if not result.identifiable:
            return "\n".join([latex_comment(str(result)), *(e.latex() for e in extras.values())])
        equation = _latex(result, values, width)
        if not extras:
            return equation
        return "\n".join([rf"\[ {equation} \]", *(extra.latex() for extra in extras.values())])

    return Answer(
        text=lambda: "\n\n".join([_text(result, values), *(e.text() for e in extras.values())]),
        latex=latex,
        json=lambda: (
            result_json(result, values, arguments.exact, width)
            | {key: extra.json() for key, extra in extras.items()}
            | (_checkable(result, arguments.width) if arguments.proof else {})
        ),
        status=Status.ANSWERED if result.identifiable else Status.NOT_IDENTIFIABLE,
    )


def _save(result: "Identification", arguments: argparse.Namespace) -> None:
    from symid.cli.proof import derivation_proof
    from symid.io.writing import write

    if result.identifiable and not arguments.proof:
        derivation_proof(result, {})  # Nothing is saved that the checker rejects.
    write(result, arguments.save, "json")


def _checkable(result: "Identification", width: float | None) -> dict[str, Any]:
    """What ``symid check`` needs: the saved result, and how its copies in text were printed."""
    from symid.io.stored import ENCLOSED, to_document

    return {"printing": {"symid": __version__, "width": width}, ENCLOSED: to_document(result)}


def _extras(
    result: "Identification", arguments: argparse.Namespace, width: dict[str, Any]
) -> dict[str, Answer]:
    """What the options add to the answer, under its key in JSON."""
    extras = {}
    if arguments.proof:
        from symid.cli.proof import counterexample_proof, derivation_proof

        if result.identifiable:
            extras["derivation"] = derivation_proof(result, width)
        else:
            extras["counterexample"] = counterexample_proof(result)
    if arguments.alternatives is not None and result.identifiable:
        extras["alternatives"] = _alternatives(result, arguments.alternatives or None, width)
    return extras


def _alternatives(result: "Identification", limit: int | None, width: dict[str, Any]) -> Answer:
    from symid.formula import to_text

    remaining = result.alternatives()
    found = list(islice(remaining, limit))
    more = ["There are more; --alternatives 0 lists all."] * (next(remaining, None) is not None)
    return Answer(
        text=lambda: "\n".join(
            ["Alternatives:", *(f"  {other.method}:\n    {other}" for other in found), *more]
        ),
        latex=lambda: "\n".join(
            [f"{latex_comment(other.method)}\n\\[ {other.latex(**width)} \\]" for other in found]
            + [latex_comment(line) for line in more]
        ),
        json=lambda: {
            "formulas": [
                {
                    "method": other.method,
                    "formula": to_text(other.formula, beside=other.query),
                    "latex": other.latex(**width),
                    "arbitrary": sort_names(other.arbitrary),
                }
                for other in found
            ],
            "truncated": bool(more),
        },
    )


def _count(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(
            f"expected a whole number, not {word!r}; put the option after the query"
        )
    return min(int(word), sys.maxsize)


def _text(result: "Identification", values: "Table | None") -> str:
    if values is None:
        return str(result)
    return f"{result}\n\n{values_text(values, str(result.query))}"


def _latex(result: "Identification", values: "Table | None", width: dict[str, Any]) -> str:
    from symid.formula import to_latex

    if values is None:
        return result.latex(**width)
    # No blank line: it would end mathematics mode.
    return f"{result.latex(**width)}\n\\qquad\n{values_latex(values, to_latex(result.query))}"


def result_json(
    result: "Result", values: "Table | None", exact: bool, width: dict[str, Any]
) -> dict[str, Any]:
    from symid.formula import to_text

    found, hedge = result.identifiable, result.hedge
    return {
        "identifiable": found,
        "query": str(result.query),
        "formula": to_text(result.formula, beside=result.query) if found else None,
        "latex": result.latex(**width) if found else None,
        "arbitrary": sort_names(result.arbitrary) if found else [],
        "hedge": None
        if hedge is None
        else {
            "forest": sort_names(hedge.forest),
            "subforest": sort_names(hedge.subforest),
            "explanation": str(hedge),
        },
        "values": None if values is None else values_json(values, exact),
    }
