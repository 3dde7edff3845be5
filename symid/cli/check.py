"""``symid check``: verify a saved proof."""

import argparse
import io
import re
import sys
from typing import TYPE_CHECKING, Any

from symid import __version__
from symid.cli.arguments import load_graph
from symid.cli.output import Answer, Status, latex_comment
from symid.errors import InvalidDerivation, ParseError, SymidError

if TYPE_CHECKING:
    from symid.graph import Graph
    from symid.io.saved import SavedResult

NAME = "check"
SUMMARY = "check a saved proof, step by step"
DESCRIPTION = """\
Run the independent checker on a saved proof, and say what it proves for which
graph. The exit status is 0 if the proof is valid, 1 if it fails, and 2 if the
file is malformed or holds no proof."""
EXAMPLES = """\
  symid identify study.dagitty --save proof.json
  symid check proof.json
  symid check proof.json --graph revised.dagitty"""

_INVALID = Status(1)
# The first release printed a state such as "f" without quotes.
_QUOTED_WORD = re.compile(r'="([^\W\d]\w*)"')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a saved proof, or - for standard input")
    parser.add_argument(
        "--graph", metavar="GRAPH", help="check against this graph in place of the saved one"
    )
    parser.add_argument(
        "--partial",
        action="store_true",
        help="accept a proof whose last formula still holds do() or a hidden variable",
    )


def run(arguments: argparse.Namespace) -> Answer:
    document, saved = _open(arguments.file)
    graph = saved.graph if arguments.graph is None else load_graph(arguments.graph)
    if graph is None:
        raise SymidError("this proof was saved without a graph; give one with --graph")

    from symid.io.saved import SavedResult

    result = saved if isinstance(saved, SavedResult) else SavedResult(graph, saved.query, saved)
    try:
        if arguments.partial and result.identifiable:
            result.derivation.check(graph, partial=True)
        else:
            result.check(graph)
        unchecked = [] if "format" in document else _compare_copies(document, result)
    except InvalidDerivation as error:
        fault = str(error).replace("partial=True", "--partial")
        text = f"invalid: {fault}\ngraph: {graph}"
        failure = {"valid": False, "graph": str(graph), "error": fault}
        return Answer(lambda: text, lambda: latex_comment(text), lambda: failure, _INVALID)
    except RecursionError:
        raise ParseError(f"{arguments.file}: the proof nests too deeply to check") from None

    steps = len(result.derivation.steps) if result.identifiable else None
    lines = [
        f"graph: {graph}",
        "checked: the verdict, computed again, and the hedge, by its definition"
        if steps is None
        else f"checked: {steps} step{'s' * (steps != 1)}, for every positive model of the graph",
    ]
    if unchecked:
        lines.append(f"not checked: the file's {', '.join(map(repr, unchecked))}")

    def latex() -> str:
        claim = result.latex() if result.identifiable else latex_comment(str(result))
        return "\n".join([latex_comment("\n".join(["valid", *lines])), claim])

    def json() -> dict[str, Any]:
        shown = _copies(result)
        claims = {key: shown[key] for key in ("identifiable", "query", "formula", "arbitrary")}
        if arguments.partial and result.identifiable and not _is_complete(result, graph):
            claims["identifiable"] = None
        return {"valid": True, "graph": str(graph), **claims, "steps": steps} | {
            "unchecked": unchecked
        }

    return Answer(lambda: "\n".join([f"valid: {result}", *lines]), latex, json)


def _is_complete(result: "SavedResult", graph: "Graph") -> bool:
    """Whether a valid proof ends in observed variables, and so shows the query identifiable."""
    from symid.calculus import Derivation

    try:
        Derivation(result.formula, result.formula).check(graph)
    except InvalidDerivation:
        return False
    return True


def _open(name: str) -> tuple[dict[str, Any], Any]:
    from symid.files import ENCODING, located
    from symid.io.stored import MAX_CHARACTERS, decode, from_document

    with located("standard input" if name == "-" else name):
        if name == "-":
            if isinstance(sys.stdin, io.TextIOWrapper):
                sys.stdin.reconfigure(encoding=ENCODING, errors="strict")
            text = sys.stdin.read(MAX_CHARACTERS + 1) if sys.stdin else ""
        else:
            with open(name, encoding=ENCODING) as stream:
                text = stream.read(MAX_CHARACTERS + 1)
        saved = from_document(document := decode(text))
        if not hasattr(saved, "check"):
            raise ParseError("this file holds a graph or a formula, but no proof")
    return document, saved


def _copies(result: "SavedResult", width: dict[str, Any] | None = None) -> dict[str, Any]:
    from symid.cli.identify import result_json

    return result_json(result, None, False, width or {})


def _compare_copies(answer: dict[str, Any], result: "SavedResult") -> list[str]:
    """Hold the text in an answer of ``symid identify`` to its proof; return the keys left over."""
    from symid.cli.proof import derivation_json
    from symid.io.stored import ENCLOSED

    printing = answer.get("printing")
    match printing:
        case {"symid": str(release), "width": None | float() | int() as columns}:
            width = {} if columns is None else {"width": columns}
        case _:
            raise ParseError("the answer's 'printing' must give the release and the width")
    expected = _copies(result, width)
    del expected["values"]
    if result.identifiable:
        expected["derivation"] = derivation_json(result.derivation, width)
    others = answer.keys() - {*expected, ENCLOSED, "printing"}
    unchecked = [key for key in others if answer[key] is not None]
    for key in sorted(expected.keys() & answer.keys()):
        if answer[key] == expected[key]:
            continue
        if release == "0.1.0" and answer[key] == _QUOTED_WORD.sub(r"=\1", str(expected[key])):
            continue
        # Another release may print the same thing in another way.
        if release != __version__ and key in ("latex", "derivation", "hedge"):
            unchecked.append(key)
        elif not (key in ("query", "formula") and _reads_as(answer[key], result, key)):
            raise InvalidDerivation(f"the file's {key!r} is not what its saved proof says")
    return sorted(unchecked)


def _reads_as(text: object, result: "SavedResult", key: str) -> bool:
    from symid.formula import parse

    try:
        return isinstance(text, str) and parse(text, result.graph) == getattr(result, key)
    except SymidError:
        return False
