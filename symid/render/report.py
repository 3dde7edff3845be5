"""Reports: a graph and all that follows from it, as a LaTeX or HTML document."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symid.errors import QueryError, SymidError
from symid.files import write_bytes
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.graph.partial.graph import any_member

if TYPE_CHECKING:
    import sympy

    from symid.estimation.falsification.result import Falsification
    from symid.formula.problem import Budget
    from symid.identification import Identification
    from symid.identification.bounds.result import Bounds

__all__ = ["Report", "report"]

DEFAULT_LIMIT = 100
DEFAULT_TITLE = "Causal identification report"
_FORMATS = {".tex": "latex", ".html": "html", ".htm": "html"}


def format_of(path: str | os.PathLike[str]) -> str:
    """The format that a file's extension asks for."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise SymidError(f"expected the name of a file, not {path!r}")
    if (found := _FORMATS.get(Path(path).suffix.lower())) is None:
        raise SymidError(f"{os.fspath(path)}: the name of a report must end in .tex or .html")
    return found


class Report:
    """A report, as `report` makes it, to write as LaTeX or HTML.

    A `fragment` has no title or preamble, and goes inside a document of your own.
    """

    def __init__(
        self,
        graph: Graph | PartialGraph,
        query: "str | sympy.Expr | Identification | Bounds | None",
        title: str,
        limit: int | None,
        tests: "Falsification | None" = None,
    ) -> None:
        from symid.identification import Identification, identify
        from symid.identification.bounds.result import Bounds
        from symid.render.sections.study import study

        bounds = query if isinstance(query, Bounds) else None
        if bounds:
            query = bounds.identified or Identification.of(bounds.problem)
        is_asked = query is not None or (graph.exposures and graph.outcomes)
        if is_asked and not isinstance(query, Identification):
            query = identify(graph, query)
        self.title, self._graph = title, graph
        self._blocks = list(
            study(graph, query if isinstance(query, Identification) else None, limit, tests, bounds)
        )

    def latex(self, *, fragment: bool = False) -> str:
        """A document for pdflatex."""
        from symid.formula.printing.populations import naming_populations
        from symid.render.latex.page import latex_report

        with naming_populations(self._graph):
            return latex_report(self._blocks, self.title, fragment)

    def html(self, *, fragment: bool = False) -> str:
        """A page that needs no other file and no network."""
        from symid.formula.printing.populations import naming_populations
        from symid.render.html.page import html_report

        with naming_populations(self._graph):
            return html_report(self._blocks, self.title, fragment)

    def save(self, path: str | os.PathLike[str], *, fragment: bool = False) -> None:
        """Write a file in the format of its extension, ``.tex`` or ``.html``."""
        text = (self.latex if format_of(path) == "latex" else self.html)(fragment=fragment)
        write_bytes(path, text.encode("utf-8", "backslashreplace"))

    def _repr_html_(self) -> str:
        return self.html(fragment=True)


def report(
    graph: "Graph | PartialGraph | Identification | Bounds",
    query: "str | sympy.Expr | None" = None,
    *,
    data: Any = None,
    missing: Any = None,
    states: Any = None,
    budget: "Budget | None" = None,
    tests: "Falsification | None" = None,
    title: str = DEFAULT_TITLE,
    limit: int | None = DEFAULT_LIMIT,
) -> Report:
    r"""Gather a graph's picture, formula, proof, adjustment sets and testable implications.

    Parameters
    ----------
    graph : Graph, PartialGraph, Identification or Bounds
        A result stands for its graph and its query, with the formula and the proof that it has.
        Bounds also get a section of their own.
    query : str or sympy.Expr, optional
        As for `identify`. With neither a query nor marks, the report is on the graph alone.
    data, missing, states, budget : optional
        As for `identify`.
    tests : Falsification, optional
        What `falsify` found for this graph, for a last section.
    title : str
        Plain text.
    limit : int or None
        The most entries in a list; None for all.

    Examples
    --------
    >>> text = report(Graph("X -> M -> Y; X <-> Y"), "P(Y | do(X))").latex()
    >>> print(text.splitlines()[0])
    \documentclass{article}
    """
    from symid.identification import Identification, identify
    from symid.identification.bounds.result import Bounds

    result: Identification | Bounds | None = None
    if isinstance(graph, Identification | Bounds):
        if not (query is data is missing is states is budget is None):
            raise QueryError("a result has its own query, data and states", "give the result alone")
        result, graph = graph, graph.graph
    member = any_member(graph)
    if not graph.nodes:
        raise QueryError("the graph is empty, so there is nothing to report")
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise QueryError(f"a limit is a whole number, 1 or more, or None; got {limit!r}")
    if not isinstance(title, str):
        raise QueryError(f"a title must be a str, not {type(title).__name__}")
    if tests is not None:
        if not hasattr(tests, "missing_edges"):
            raise QueryError(f"tests must be a result of falsify, not {type(tests).__name__}")
        if (tests.graph.directed, tests.graph.bidirected) != (member.directed, member.bidirected):
            raise QueryError("the tests are of another graph")
    if result is None and not (data is missing is states is budget is None):
        result = identify(graph, query, data=data, missing=missing, states=states, budget=budget)
    elif isinstance(result, Bounds):
        if result.is_symbolic:
            result.check()
    elif result is not None and result.identifiable is not None:
        result.check()  # It may come from a file.
    limit = limit and min(limit, 2**31)
    return Report(graph, query if result is None else result, title, limit, tests)
