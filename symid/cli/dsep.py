"""``symid dsep``: whether two sets of nodes are d-separated."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from symid.cli.arguments import add_graph_argument, add_limit_argument, load_graph, parse_nodes
from symid.cli.output import Answer, printed
from symid.errors import QueryError
from symid.names import sort_names
from symid.render.blocks import Block, Listing, Paragraph, first

if TYPE_CHECKING:
    from symid.criteria.paths import Path

NAME = "dsep"
SUMMARY = "test whether two sets of nodes are d-separated"
DESCRIPTION = """\
Test whether the graph makes X independent of Y, given other nodes.
A no comes with a shortest open path.
The exit status is 0 for both yes and no, and 2 for bad input."""
EXAMPLES = """\
  symid dsep "X -> M -> Y" X Y --given M
  symid dsep study.dagitty X1,X2 Y --given age "blood pressure"
  symid dsep study.dagitty X Y --given A --paths all
  symid dsep study.dagitty X Y --given A,B --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument("x", metavar="X", help="a node, or several with commas between them")
    parser.add_argument("y", metavar="Y", help="likewise")
    parser.add_argument(
        "--given",
        metavar="NODE",
        nargs="*",
        action="extend",
        default=[],
        help="the nodes to condition on, with commas or spaces between them",
    )
    parser.add_argument(
        "--paths",
        choices=["open", "closed", "all"],
        help="list the open, the closed or all paths, each with its reason",
    )
    add_limit_argument(parser, "paths", default=50)


def run(arguments: argparse.Namespace) -> Answer:
    from symid.criteria.implications import Independence
    from symid.criteria.separation import open_path, paths
    from symid.render.sections.separation import path_list, separation

    graph = load_graph(arguments.graph)
    x, y, given = (
        sort_names(parse_nodes(words, graph))
        for words in ([arguments.x], [arguments.y], arguments.given)
    )
    if not x or not y:
        raise QueryError(f"{'Y' if x else 'X'} must name at least one node")
    if selected := sort_names(graph.selected.difference(given)):
        raise QueryError(
            "selection is not supported: the data are conditioned on "
            f"{', '.join(map(repr, selected))}, marked [selected]; "
            "add each such node to --given, or remove its mark"
        )
    witness, reason = open_path(graph, x, y, given), None
    listing: Listing[Path] = Listing([], False)
    if kind := arguments.paths:
        search = paths(graph, x, y, given, only_open=kind == "open", only_closed=kind == "closed")
        if not (listing := first(search, arguments.limit)).found:
            reason = "no path joins them" if kind == "all" else f"no {kind} path joins them"

    def blocks() -> Iterator[Block]:
        yield from separation(Independence(*map(frozenset, (x, y, given))), witness)
        if witness and not any(path.is_open for path in listing.found):
            yield from path_list(graph, Listing([witness], False))
        yield from [Paragraph(reason)] if reason else path_list(graph, listing)

    def json() -> dict[str, Any]:
        fields: dict[str, Any] = {"x": x, "y": y, "given": given, "separated": witness is None}
        if witness:
            fields["witness"] = _path_fields(witness)
        if kind:
            listed = list(map(_path_fields, listing.found))
            fields |= {"paths": listed, "truncated": listing.is_cut, "reason": reason}
        return fields

    return printed(blocks(), json)


def _path_fields(path: "Path") -> dict[str, Any]:
    return {
        "nodes": path.nodes,
        "arrows": path.arrows,
        "open": path.is_open,
        "blocked_by": path.blocked_by,
        "opened_by": dict(path.opened_by),
        "reason": path.reason,
    }
