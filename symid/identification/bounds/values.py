"""Bounds on data."""

from dataclasses import replace
from typing import Any

from sympy import Expr, S

from symid.data import Weights
from symid.data.states import States, plain
from symid.errors import ImpossibleData
from symid.formula import Table, to_text
from symid.formula.nodes.base import read_pairs
from symid.formula.nodes.extremes import Max
from symid.formula.problem import Problem
from symid.formula.sources import RowSource, Source
from symid.formula.table import read_source
from symid.identification.bounds.case import Case
from symid.identification.counterfactual.states import meaning
from symid.identification.interventional.writing import terms_of
from symid.identification.samples import Tables, read_tables, tables_by_source
from symid.names import sort_names

_ROUNDING = 1e-9


def read(case: Case, table: Any, weights: Weights) -> Tables:
    """The data of each source, read once."""
    if case.needs is None:
        return {}
    tables = tables_by_source(case.needs, table)
    if all(isinstance(own, Table) for own in tables.values()) and not weights:
        return tables
    return read_tables(case.problem, tables, weights)


def fitted_to(problem: Problem, assumed: dict[str, Any], tables: Tables) -> Problem:
    """The problem with the data's states for assumed ones, and without nodes that they lack."""
    graph, states = problem.graph, dict(problem.states)
    sources = [read_source(table, graph.nodes) for table in tables.values()]
    for name in sort_names(assumed.keys() - problem.states.keys()):
        found = [state for own in sources if name in own.variables for state in _states(own, name)]
        values = {meaning(value): value for value in (read_pairs({name: s})[0][1] for s in found)}
        known = {meaning(state): state for state in assumed[name]}
        # A source at one value, such as a trial's treated arm, shows only some of the states.
        if values.keys() <= known.keys():
            continue
        named = {
            meaning(v): v
            for own in problem.sources
            for n, v in own.assignments
            if n == name and not v.free_symbols
        }
        states[name] = tuple((values | named).values())
    if problem.data is None and sources:
        kept = {*sources[0].variables, *graph.selected, *problem.missing, *problem.missing.values()}
        kept |= {node for term in terms_of(problem.query) for node in term.nodes}
        graph = graph.replace(latent=graph.latent | set(graph.observed) - kept)
    is_same = states == problem.states and graph == problem.graph
    return problem if is_same else replace(problem, graph=graph, states=states)


def _states(source: Source, name: str) -> States:
    """A column with gaps has states too."""
    return source.data.column(name).states if isinstance(source, RowSource) else source.states(name)


def value(case: Case, outline: Expr, tables: Tables, exact: bool) -> Any:
    if not terms_of(outline):
        return plain(outline) if exact and outline.is_Rational else float(outline)
    return case.solved(outline).evaluate(tables, exact=exact).item()


def require_fit(case: Case, tables: Tables) -> None:
    """Raise `ImpossibleData` if the data break an inequality, since no model then gives them."""
    numeric = not case.is_brief
    blamed = "the graph and the assumptions" if case.setting.assumptions else "the graph"
    for piece in case.pieces:
        sides = piece.misfit(numeric)
        if value(case, piece.averaged(Max(S.Zero, *sides)), tables, False) <= _ROUNDING * (
            1 + 100 * numeric
        ):
            continue
        if numeric:
            raise ImpossibleData(f"no model of {blamed} gives these data", _REMEDY)
        excess = {
            own: value(case, piece.averaged(Max(S.Zero, own)), tables, False) for own in sides
        }
        worst = max(sides, key=excess.__getitem__)
        left, right = inequality_sides(case.formula(worst))
        where = " on average over the strata" * bool(piece.summed)
        raise ImpossibleData(
            f"by {blamed}, {to_text(left)} <= {to_text(right)}, but the data exceed that by "
            f"{excess[worst]:.3g}{where}",
            _REMEDY,
        )


_REMEDY = "unless that is sampling error, an edge is missing or an assumption is false"


def inequality_sides(expr: Expr) -> tuple[Expr, Expr]:
    """An expression that is at most zero, as two sides without minus signs."""
    terms = expr.as_ordered_terms()
    left = sum((term for term in terms if not term.could_extract_minus_sign()), S.Zero)
    return left, left - expr
