"""The versioned JSON format, which docs/saving.md specifies. Every later release must open it."""

import json
import re
from collections import Counter
from typing import Any

from symid.errors import ParseError, SymidError
from symid.files import ENCODING, Path, located
from symid.graph import Graph, require_graph
from symid.io.stored_fields import graph_fields, read_graph, record, typed

FORMAT = "symid"
VERSION = 1
MAX_CHARACTERS = 100_000_000
ENCLOSED = "saved"
"""The key under which the command's JSON answer holds a document."""

_NEEDS_GRAPH = {
    "graph": True,
    "formula": False,
    "derivation": False,
    "identification": True,
    "path-specific": True,
}
_START = re.compile(r'\ufeff?\s*\{\s*"[^"\n]*"\s*:')


def to_json(obj: object, graph: Graph | None = None) -> str:
    """Save a graph, a formula, a proof or a result as versioned JSON.

    Parameters
    ----------
    obj : Graph, sympy.Expr, Derivation, Proof, Identification or PathResult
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
    text = _layout(to_document(obj, graph)) + "\n"
    if len(text) > MAX_CHARACTERS:
        raise SymidError(f"a saved document is limited to {MAX_CHARACTERS:,} characters")
    return text


def from_json(text: str) -> Any:
    """Open what `to_json` wrote. No text in it is evaluated, and no proof is checked yet.

    Returns
    -------
    Graph, sympy.Expr, SavedDerivation or SavedResult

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


def recognises(text: str) -> bool:
    """Whether the text opens as a JSON object."""
    return _START.match(text) is not None


def parse(text: str) -> Graph:
    """Read the graph of any saved document."""
    _, _, graph = _split(decode(text))
    if graph is None:
        raise ParseError("this document was saved without a graph; symid.load opens it")
    return graph


def to_document(obj: object, graph: Graph | None = None) -> dict[str, Any]:
    """The document as plain data."""
    if graph is not None:
        require_graph(graph)
    head = {"format": FORMAT, "version": VERSION}
    if isinstance(obj, Graph):
        return head | {"kind": "graph", "graph": graph_fields(obj)}
    from symid.io.stored_results import write_body

    try:
        return head | write_body(obj, graph)
    except RecursionError:
        raise SymidError("cannot save a formula that nests this deeply") from None


def from_document(document: Any) -> Any:
    """The object that plain data stand for."""
    kind, body, graph = _split(document)
    if kind == "graph":
        record(body, "the document", ())
        return graph
    from symid.io.stored_results import read_body

    try:
        return read_body(kind, body, graph)
    except RecursionError:
        raise ParseError("the document nests too deeply") from None


def decode(text: str) -> Any:
    """Read JSON text as plain data."""
    if not isinstance(text, str):
        raise ParseError(f"expected JSON text, not {type(text).__name__}; symid.load reads a file")
    if len(text) > MAX_CHARACTERS:
        raise ParseError(f"a saved document is limited to {MAX_CHARACTERS:,} characters")
    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ParseError(f"{place}: this is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ParseError("the document nests too deeply") from None
    except SymidError:
        raise
    except ValueError:
        raise ParseError("the document has a number with too many digits") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key given twice, a person might read one value and the checker another."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ParseError(f"the key {key[:40]!r} occurs twice in one object")
    return fields


def _split(document: Any) -> tuple[str, dict[str, Any], Graph | None]:
    """Check the format and the version; return the kind, the other fields and the graph."""
    if isinstance(document, dict) and "format" not in document:
        if "identifiable" in document and ENCLOSED not in document:
            raise ParseError("this answer holds no proof; run symid identify with --proof")
        document = document.get(ENCLOSED)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ParseError(f'this JSON was not saved by symid: it lacks "format": "{FORMAT}"')
    body = {key: value for key, value in document.items() if key != "format"}
    version = typed(body.pop("version", None), int, "the version")
    if version > VERSION:
        raise ParseError(
            f"this document has format version {version}, and this release opens versions up to "
            f"{VERSION}; upgrade symid"
        )
    if version < 1:
        raise ParseError(f"there is no format version {version}")
    kind = typed(body.pop("kind", None), str, "the kind")
    if kind not in _NEEDS_GRAPH:
        raise ParseError(f"the kind must be one of {', '.join(_NEEDS_GRAPH)}, not {kind[:40]!r}")
    if _NEEDS_GRAPH[kind] and "graph" not in body:
        raise ParseError("the document lacks the key 'graph'")
    graph = read_graph(body.pop("graph")) if "graph" in body else None
    return kind, body, graph


def _layout(value: Any, indent: str = "") -> str:
    """JSON with one edge, step or expression to a line, for people and for diff."""
    inner = indent + "  "
    if isinstance(value, dict) and value and len(indent) < 4:
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value)
