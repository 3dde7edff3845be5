"""The documents that hold expressions: formulas, derivations and results."""

from typing import Any

from sympy import Expr

from symid.calculus import Derivation, Proof, Separation, Step
from symid.errors import SymidError
from symid.graph import Graph
from symid.identification.obstructions import Hedge
from symid.identification.path_result import PathResult
from symid.identification.result import Doubt, Result
from symid.io.saved import SavedDerivation, SavedResult
from symid.io.stored_expressions import TableReader, TableWriter
from symid.io.stored_fields import graph_fields, names, record, typed
from symid.names import sort_names

_SEPARATION = ("x", "y", "given", "cut_incoming", "cut_outgoing")
_HEDGE = ("forest", "subforest", "treatments", "outcomes")


def write_body(obj: object, graph: Graph | None) -> dict[str, Any]:
    """A document without its format and version."""
    if isinstance(obj, Proof | Result | SavedDerivation):
        if graph is not None and obj.graph is not None and graph != obj.graph:
            raise SymidError("this object has a graph of its own, which differs from the one given")
        graph = graph if obj.graph is None else obj.graph
    table = TableWriter(graph)
    if isinstance(obj, Proof):
        obj = obj.derivation
    if isinstance(obj, Derivation):
        kind, fields = "derivation", _derivation_fields(obj, table)
    elif isinstance(obj, Result):
        kind, fields = _result_fields(obj, table)
    elif isinstance(obj, Expr):
        kind, fields = "formula", {"formula": table.add(obj)}
    else:
        raise SymidError(
            f"cannot save {type(obj).__name__}; give a graph, a formula, a proof or a result"
        )
    # Never write what would not open.
    try:
        TableReader(table.entries, table.graph)
    except SymidError as error:
        raise SymidError(f"cannot save this {kind}: {error}") from None
    beside = {} if table.graph is None else {"graph": graph_fields(table.graph)}
    return {"kind": kind, **beside, **fields, "expressions": table.entries}


def _result_fields(result: Result, table: TableWriter) -> tuple[str, dict[str, Any]]:
    answer: Any
    if isinstance(result, SavedResult):
        answer = result.answer
    elif isinstance(result, PathResult):
        answer = result.reason or result.formula
    else:
        answer = result.hedge or result.doubt or result.derivation  # type: ignore[attr-defined]
    if isinstance(answer, Derivation):
        return "identification", _derivation_fields(answer, table)
    query = {"query": table.add(result.query)}
    if isinstance(answer, Hedge):
        return "identification", query | {"hedge": _sets(answer, _HEDGE)}
    if isinstance(answer, Doubt):
        return "identification", query | {"reason": answer.reason}
    if isinstance(answer, str):
        return "path-specific", query | {"reason": answer}
    return "path-specific", query | {"formula": table.add(answer)}


def _derivation_fields(derivation: Derivation, table: TableWriter) -> dict[str, Any]:
    query, steps = table.add(derivation.query), []
    for step in derivation.steps:
        if not isinstance(step, Step) or not isinstance(step.rule, str):
            raise SymidError("cannot save a derivation unless each step is a Step with a rule")
        said = {"separation": _sets(step.separation, _SEPARATION)} if step.separation else {}
        sides = {"before": table.add(step.before), "after": table.add(step.after)}
        steps.append({"rule": step.rule, **sides, **said})
    return {"query": query, "formula": table.add(derivation.formula), "steps": steps}


def _sets(holder: object, keys: tuple[str, ...]) -> dict[str, list[str]]:
    return {key: sort_names(getattr(holder, key)) for key in keys}


def read_body(kind: str, body: dict[str, Any], graph: Graph | None) -> Any:
    """Read what `write_body` wrote, given the kind and the graph that were taken out of it."""
    if kind == "formula":
        keys = ["formula"]
    elif kind == "path-specific":
        keys = ["query", "reason" if "reason" in body else "formula"]
    elif kind == "identification" and body.keys() & {"hedge", "reason"}:
        keys = ["query", "hedge" if "hedge" in body else "reason"]
    else:
        keys = ["query", "formula", "steps"]
    record(body, "the document", ["expressions", *keys])
    table = TableReader(body["expressions"], graph)
    answer = table.get(body["formula"], "the formula") if "formula" in body else None
    if kind == "formula":
        return answer
    query = table.get(body["query"], "the query")
    if "steps" in body:
        listed = enumerate(typed(body["steps"], list, "steps"), 1)
        steps = tuple(_read_step(step, f"step {number}", table) for number, step in listed)
        answer = SavedDerivation(query, answer, steps, graph)
    elif "hedge" in body:
        answer = Hedge(*_read_sets(body["hedge"], "the hedge", _HEDGE))
    elif "reason" in body:
        answer = typed(body["reason"], str, "the reason")
        answer = Doubt(answer) if kind == "identification" else answer
    if kind == "derivation":
        return answer
    assert graph is not None and answer is not None
    return SavedResult(graph, query, answer)


def _read_step(fields: Any, what: str, table: TableReader) -> Step:
    record(fields, what, ["rule", "before", "after"], ["separation"])
    before, after = (table.get(fields[side], f"{side!r} in {what}") for side in ("before", "after"))
    said = None
    if "separation" in fields:
        said = Separation(*_read_sets(fields["separation"], f"{what}'s separation", _SEPARATION))
    return Step(typed(fields["rule"], str, f"the rule of {what}"), before, after, said)


def _read_sets(fields: Any, what: str, keys: tuple[str, ...]) -> list[frozenset[str]]:
    record(fields, what, keys)
    return [frozenset(names(fields[key], f"{key!r} in {what}")) for key in keys]
