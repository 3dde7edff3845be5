"""A linear model: its equations, an effect, its coefficients in covariances, and their fit."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sympy import Expr

from symid.criteria.selection import PathSelection
from symid.errors import NotEstablished
from symid.models.linear import LinearSCM
from symid.models.linear.estimates import Estimate
from symid.models.linear.fitting import LinearFit
from symid.models.linear.identification import identify_coefficients
from symid.names import quote
from symid.render.blocks import Block, Gap, Heading, Items, Paragraph, Sign, walk
from symid.render.latex.lines import mathematics
from symid.render.sections.estimates import with_interval
from symid.render.text import line_text


class Row(NamedTuple):
    """A named quantity: an expression, an estimate or, if it has no value, just the note."""

    name: Sign
    value: Expr | Estimate | None
    note: str = ""


class Section(NamedTuple):
    heading: str
    rows: list[Row]


class LinearReport:
    """The sections on a model, by key. A `limit` cuts the list of the selection's paths."""

    def __init__(
        self,
        model: LinearSCM,
        fitted: LinearFit | None,
        selection: PathSelection | None,
        limit: int | None,
    ) -> None:
        self.model, self._formulas = model, identify_coefficients(model)
        equations = [Row(self._written(e.lhs), e.rhs) for e in model.equations()]
        self.sections = {"equations": Section("Equations", equations)}
        if selection is not None:
            self.sections["paths"] = self._paths(selection, limit)
            self.sections["effect"] = self._effect(selection, fitted)
        self.sections["coefficients"] = self._coefficients()
        if fitted is not None:
            self.sections["estimates"] = self._estimates(fitted)

    def blocks(self) -> Iterator[Block]:
        """Each section that has rows, under its heading."""
        for place, (heading, rows) in enumerate(s for s in self.sections.values() if s.rows):
            yield from [Gap()] * bool(place)
            yield Heading(heading)
            yield Items(list(self._lined_up(rows)))

    def _lined_up(self, rows: list[Row]) -> Iterator[Paragraph]:
        width = max((len(row.name.text) for row in rows if row.value is not None), default=0)
        for name, value, note in rows:
            if value is None:
                yield Paragraph(note)
                continue
            if isinstance(value, Estimate):
                right, math = f"≈ {value}", with_interval(name, value)
            else:
                right, math = f"= {value}", [name, " = ", self._written(value)]
            yield Paragraph(f"{name.text:<{width}} {right}  {note}".rstrip(), [math], note)

    def _written(self, expr: Expr) -> Sign:
        return Sign(str(expr), self.model.latex(expr))

    def _paths(self, selection: PathSelection, limit: int | None) -> Section:
        products = self.model.path_products(selection.treatment, selection.outcome, selection)
        rows = [Row(_path(path), value) for path, value in islice(products, limit)]
        count = selection.count()
        return Section("Paths" + f" (the first {len(rows)} of {count})" * (len(rows) < count), rows)

    def _effect(self, selection: PathSelection, fitted: LinearFit | None) -> Section:
        name, found = Sign("effect", mathematics("effect")), self._formulas.path_effect(selection)
        formula = found.formula if found.established else None
        rows = [
            Row(name, self.model.path_effect(selection)),
            Row(name, formula, "by " * found.established + found.explanation),
        ]
        if fitted is not None:
            row = _estimated(name, fitted.path_effect, selection)
            rows += [row] * (row not in rows)
        x, y = quote(selection.treatment), quote(selection.outcome)
        if (~selection).count():
            return Section(f"Effect of {x} on {y} along the chosen paths, per unit of {x}", rows)
        return Section(f"Total effect of {x} on {y}, per unit of {x}", rows)

    def _coefficients(self) -> Section:
        names = {edge: value for edge, value in self.model.coefficients.items() if value.is_Symbol}
        rows = []
        for edge, found in self._formulas.items():
            formula = self._formulas.stepwise(edge, names) if found.established else None
            rows.append(Row(_path(edge), formula, "by " * found.established + found.explanation))
        return Section("Coefficients in observed covariances", rows)

    def _estimates(self, fitted: LinearFit) -> Section:
        model, graph = self.model, self.model.graph
        rows = [_estimated(_path(edge), fitted.coefficient, *edge) for edge in graph.directed]
        others = []
        for node in graph.topological_order:
            for symbol, ask in (
                (model.intercept(node), fitted.intercept),
                (model.variances[node], fitted.noise_variance),
            ):
                others.append(_estimated(self._written(symbol), ask, node))
        for edge in graph.bidirected:
            others.append(_estimated(_path(edge, "<->"), fitted.noise_covariance, *edge))
        rows += [row for row in others if row.value is not None]
        heading = f"Estimates from {fitted.rows:,} rows, with robust standard errors"
        return Section("; ".join([heading, *fitted.notes]), rows)


def _path(nodes: tuple[str, ...], arrow: str = "->") -> Sign:
    line = walk(nodes, [arrow] * len(nodes))
    return Sign(line_text(line), f"({mathematics(line)})")


def _estimated(name: Sign, ask: Callable[..., Estimate], *arguments: Any) -> Row:
    try:
        estimate = ask(*arguments)
    except NotEstablished as error:
        return Row(name, None, str(error))
    return Row(name, estimate, "by " * (estimate.method != "fixed") + estimate.method)
