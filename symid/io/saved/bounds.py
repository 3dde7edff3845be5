"""Bounds as plain data. `check` derives them again, and holds the file to what it finds."""

from functools import cache, partial
from typing import Any

from sympy import Basic

from symid import __version__
from symid.calculus.core.bounds import RELATIONS, Split
from symid.errors import InvalidDerivation, ParseError
from symid.formula import to_text
from symid.formula.printing.populations import naming_populations
from symid.formula.printing.widths import DEFAULT_WIDTH
from symid.graph import Graph
from symid.graph.potentials import Potential
from symid.identification.bounds.result import Bounds
from symid.identification.bounds.setting import Assumption, read_assumptions
from symid.io.saved.claims import compare_keys, problem_keys
from symid.io.saved.expressions import TableReader, TableWriter
from symid.io.saved.fields import read_sets, record, row, set_fields, typed, word
from symid.io.saved.results import problem_fields, read_problem_fields

_CHECKED = (
    *("query", "bounds", "latex", "inequalities", "arbitrary"),
    *("assumptions", "sources", "missing", "states"),
)
_UNCHECKED = ("values", "intervals", "level", "impossible", "notes")
KEYS = (*_CHECKED, *_UNCHECKED, "printing")
_SIDES = ("lower", "upper")


def _sides(bounds: Bounds) -> list[tuple[Basic, ...]]:
    """A query and its two bounds, for each combination of the states of its free variables."""
    if bounds.identified:
        return [(bounds.problem.label, bounds.lower, bounds.upper)]
    return [
        (case.problem.query, *map(case.formula, case.symbolic[:2]))
        for case in (bounds.cases.values() if bounds.is_symbolic else ())
    ]


def readable(bounds: Bounds, width: float | None = None) -> dict[str, Any]:
    """The keys that people read."""
    is_written = bounds.is_symbolic
    with naming_populations(bounds.graph):
        sides = [
            {
                key: to_text(expr, beside=own[0])
                for key, expr in zip(("query", *_SIDES), own, strict=True)
            }
            for own in _sides(bounds)
        ]
        broken = bounds.inequalities if is_written else []
        return {
            "query": str(bounds.problem.label),
            "bounds": sides if is_written else None,
            "latex": bounds.latex(width=width or DEFAULT_WIDTH) if is_written else None,
            "inequalities": [f"{to_text(own.lhs)} <= {to_text(own.rhs)}" for own in broken]
            if is_written
            else None,
            "arbitrary": sorted(bounds.arbitrary),
            "assumptions": list(map(str, bounds.assumptions)),
            **problem_keys(bounds.problem),
            "states": {name: list(map(str, own)) for name, own in bounds.states.items()},
            "printing": {"symid": __version__, "width": width},
        }


def bounds_fields(bounds: Bounds, table: TableWriter) -> dict[str, Any]:
    """The keys ``problem`` and ``answer``."""
    problem = problem_fields(bounds.problem, table)
    if bounds.assumptions:
        problem["assumptions"] = [
            [table.add(own.left), own.relation, table.add(own.right)] for own in bounds.assumptions
        ]
    return {"problem": problem, "answer": _answer_fields(bounds, table)}


def _answer_fields(bounds: Bounds, table: TableWriter) -> dict[str, Any]:
    sides = _sides(bounds)
    answer = {key: [table.add(own[place]) for own in sides] for place, key in enumerate(_SIDES, 1)}
    certificates = [
        {
            "split": set_fields(own.split, Split._fields),
            "claims": [table.add(claim.expr) for claim in own.claims],
        }
        for own in (bounds.certificates if sides else ())
    ]
    return {"sharp": bounds.sharp, **answer, "certificates": certificates}


def read_bounds(body: dict[str, Any], table: TableReader, graph: Graph) -> Bounds:
    """Read what `bounds_fields` wrote."""
    optional = "sources", "missing", "states", "assumptions"
    fields = record(body["problem"], "the problem", ["query"], optional)
    listed = typed(fields.get("assumptions", []), list, "the assumptions")
    # As text, each passes the checks that a typed one does.
    assumed = [str(_read_assumption(own, table)) for own in listed]
    answer = _read_answer(body["answer"], table)
    bounds = Bounds(read_problem_fields(fields, table, graph), read_assumptions(graph, assumed))
    shown = {key: value for key, value in body.items() if key in KEYS}
    bounds.claims = cache(partial(_check_claims, shown, answer, bounds))
    return bounds


def _read_assumption(fields: Any, table: TableReader) -> Assumption:
    left, relation, right = row(fields, 3, "an assumption")
    right = table.get(right, "an assumption's right side", Potential | Basic)
    if isinstance(right, Basic) and (right.free_symbols or not right.is_Atom):
        raise ParseError("an assumption's right side must be a potential outcome or a state")
    left = table.get(left, "an assumption's left side", Potential)
    return Assumption(left, word(relation, RELATIONS, "an assumption's relation"), right)


def _read_answer(fields: Any, table: TableReader) -> dict[str, Any]:
    def expressions(holder: Any, key: str) -> list[Basic]:
        return [
            table.get(own, f"an item of {key!r}") for own in typed(holder[key], list, repr(key))
        ]

    record(fields, "the answer", ["sharp", *_SIDES, "certificates"])
    certificates = [
        (
            read_sets(
                record(own, "a certificate", ["split", "claims"])["split"], "a split", Split._fields
            ),
            set(expressions(own, "claims")),
        )
        for own in typed(fields["certificates"], list, "the certificates")
    ]
    sides = {key: expressions(fields, key) for key in _SIDES}
    return {"sharp": typed(fields["sharp"], bool, "'sharp'"), **sides, "certificates": certificates}


def _check_claims(
    shown: dict[str, Any], answer: dict[str, Any], bounds: Bounds, graph: Graph
) -> list[str]:
    """Raise `InvalidDerivation` unless the file has these bounds. Return the unchecked keys."""
    fields = _answer_fields(bounds, table := TableWriter())
    for key, own in _read_answer(fields, TableReader(table.entries)).items():
        if answer[key] != own:
            raise InvalidDerivation(f"the file's {key!r} is not what follows from its problem")
    unchecked = [key for key in _UNCHECKED if shown.get(key) is not None]
    unchecked += compare_keys(shown, _CHECKED, partial(readable, bounds), bounds.graph)
    if graph != bounds.graph:
        unchecked += ["sharp"] * bounds.sharp
    return sorted(unchecked)
