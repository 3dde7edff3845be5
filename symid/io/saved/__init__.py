"""The versioned JSON format, which docs/saving.md specifies. Every later release must open it."""

from typing import Any

from symid.errors import ParseError, SymidError
from symid.files import ENCODING, Path, located
from symid.graph import Graph, require_graph
from symid.graph.partial import PartialGraph
from symid.io.saved.fields import record, typed, word
from symid.io.saved.graphs import graph_fields, read_graph
from symid.io.saved.text import MAX_CHARACTERS, TOO_LONG, decode, encode
from symid.io.saved.version1 import migrated

FORMAT = "symid"
VERSION = 2

_NEEDS_GRAPH = {
    "graph": True,
    "formula": False,
    "derivation": False,
    "result": True,
    "bounds": True,
}


def to_json(obj: object, graph: Graph | None = None) -> str:
    """Save a graph, a formula, a proof or a result as versioned JSON.

    Parameters
    ----------
    obj : Graph, sympy.Expr, Derivation, Proof, Identification or Bounds
    graph : Graph, optional
        Saved beside a formula or a `Derivation`, which have none of their own.

    Raises
    ------
    SymidError
        If the object holds something that the format lacks; the message names it.

    Examples
    --------
    >>> from_json(to_json(Graph("X -> Y")))
    Graph('X -> Y')
    """
    return document_text(to_document(obj, graph))


def from_json(text: str) -> Any:
    """Open what `to_json` wrote. No text in it is evaluated, and no proof is checked yet.

    Returns
    -------
    Graph, sympy.Expr, Derivation, Identification or Bounds

    Examples
    --------
    >>> from symid import P
    >>> from_json(to_json(P("Y", do="X") / 3))
    P(Y | do(X))/3
    """
    return from_document(decode(text))


def load(path: Path) -> Any:
    """Open a JSON file that `write` or ``symid identify`` saved, as `from_json` does.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "graph.json")
    ...     _ = path.write_text(to_json(Graph("X -> Y")))
    ...     load(path)
    Graph('X -> Y')
    """
    with located(path), open(path, encoding=ENCODING) as stream:
        return from_json(stream.read(MAX_CHARACTERS + 1))


def parse(text: str) -> Graph | PartialGraph:
    """Read the graph of any saved document."""
    _, _, graph = _split(decode(text))
    if graph is None:
        raise ParseError("this document was saved without a graph; symid.load opens it")
    return graph


def to_document(
    obj: object, graph: Graph | None = None, shown: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The document as plain data. For a result, `shown` replaces the usual readable keys."""
    if graph is not None:
        require_graph(graph, "a saved formula")
    head = {"format": FORMAT, "version": VERSION}
    if isinstance(obj, Graph | PartialGraph):
        return head | {"kind": "graph", "graph": graph_fields(obj)}
    from symid.io.saved.bodies import write_body  # It imports sympy, which graphs do without.

    try:
        return head | write_body(obj, graph, shown)
    except RecursionError:
        raise SymidError("cannot save a formula that nests this deeply") from None


def document_text(document: dict[str, Any]) -> str:
    """A document as the content of a file."""
    if len(text := encode(document) + "\n") > MAX_CHARACTERS:
        raise SymidError(TOO_LONG)
    return text


def from_document(document: Any) -> Any:
    """The object that plain data stand for."""
    kind, body, graph = _split(document)
    if kind == "graph":
        record(body, "the document", (), ["notes"])
        return graph
    from symid.io.saved.bodies import read_body

    try:
        return read_body(kind, body, graph)
    except RecursionError:
        raise ParseError("the document nests too deeply") from None


def _split(document: Any) -> tuple[str, dict[str, Any], Graph | PartialGraph | None]:
    """Check the format and the version; return the kind, the other fields and the graph."""
    document = migrated(document)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ParseError(f'this JSON was not saved by symid: it lacks "format": "{FORMAT}"')
    body = {key: value for key, value in document.items() if key != "format"}
    version = typed(body.pop("version", None), int, "the version")
    if version > VERSION:
        raise ParseError(
            f"this document has format version {version}, and this release opens versions up to "
            f"{VERSION}",
            "upgrade symid",
        )
    if version < VERSION:
        raise ParseError(f"there is no format version {version}")
    kind = word(body.pop("kind", None), _NEEDS_GRAPH, "the kind")
    if _NEEDS_GRAPH[kind] and "graph" not in body:
        raise ParseError("the document lacks the key 'graph'")
    graph = read_graph(body.pop("graph")) if "graph" in body else None
    return kind, body, graph
