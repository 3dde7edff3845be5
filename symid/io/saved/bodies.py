"""The documents that hold expressions: formulas, derivations, results and bounds."""

from functools import cache, partial
from typing import Any

from sympy import Expr

from symid.calculus import Derivation, Proof
from symid.errors import ParseError, SymidError
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.identification.bounds.result import Bounds
from symid.identification.result import Identification
from symid.io.saved import bounds
from symid.io.saved.claims import KEYS, check_claims, readable
from symid.io.saved.expressions import TableReader, TableWriter
from symid.io.saved.fields import record
from symid.io.saved.graphs import graph_fields
from symid.io.saved.proofs import proof_fields, read_proof
from symid.io.saved.results import read_result, result_fields


def write_body(obj: object, graph: Graph | None, shown: dict[str, Any] | None) -> dict[str, Any]:
    """A document without its format and version."""
    if isinstance(obj, Proof | Identification | Derivation | Bounds) and obj.graph is not None:
        if graph is not None and graph != obj.graph:
            raise SymidError("this object has a graph of its own, which differs from the one given")
        graph = obj.graph
    table = TableWriter()
    fields: dict[str, Any]
    if isinstance(obj, Proof):
        obj = obj.derivation
    if isinstance(obj, Derivation):
        kind, fields = "derivation", {"proof": proof_fields(obj, lambda _, expr: table.add(expr))}
    elif isinstance(obj, Identification):
        kind, fields, shown = "result", result_fields(obj, table), shown or readable(obj)
    elif isinstance(obj, Bounds):
        if shown is None:
            obj.require_formulas()
        kind, fields = "bounds", bounds.bounds_fields(obj, table)
        shown = shown or bounds.readable(obj)
    elif isinstance(obj, Expr):
        kind, fields = "formula", {"expression": table.add(obj)}
    else:
        raise SymidError(
            f"cannot save {type(obj).__name__}", "give a graph, a formula, a proof or a result"
        )
    fields["expressions"] = table.entries
    # Never write what would not open.
    try:
        read_body(kind, fields, graph)
    except SymidError as error:
        raise SymidError(f"cannot save this {kind}: {error}") from None
    beside = {} if graph is None else {"graph": graph_fields(graph)}
    return {"kind": kind, **(shown or {}), **beside, **fields}


def read_body(kind: str, body: dict[str, Any], graph: Graph | PartialGraph | None) -> Any:
    """Read what `write_body` wrote, given the kind and the graph that were taken out of it."""
    keys = {"formula": ["expression"], "derivation": ["proof"]}.get(kind, ["problem", "answer"])
    optional = {"result": KEYS, "bounds": bounds.KEYS}.get(kind, ["notes"])
    record(body, "the document", ["expressions", *keys], optional)
    table = TableReader(body["expressions"], is_bounds=kind == "bounds")
    if kind == "formula":
        return table.get(body["expression"], "the formula")
    if kind == "derivation":
        if isinstance(graph, PartialGraph):
            raise ParseError("a proof is about one causal diagram, and not a class")
        return read_proof(body["proof"], table, graph)
    assert graph is not None
    if kind == "bounds":
        if isinstance(graph, PartialGraph):
            raise ParseError("bounds are about one causal diagram, and not a class")
        return bounds.read_bounds(body, table, graph)
    result = read_result(body, table, graph)
    shown = {key: value for key, value in body.items() if key in KEYS}
    result.claims = cache(partial(check_claims, shown, result))
    return result
