"""Writes the answer of ``symid linear``: sections of rows, in each of the formats."""

from collections.abc import Callable
from itertools import islice
from math import isinf
from typing import Any, NamedTuple

from sympy import Expr

from symid.cli.output import Answer, latex_comment
from symid.criteria.selection import PathSelection, path_text
from symid.errors import NotEstablished
from symid.latex_names import name_to_latex, text_to_latex
from symid.models.linear import LinearSCM
from symid.models.linear.estimates import Estimate
from symid.models.linear.fitting import LinearFit
from symid.models.linear.identification import identify_coefficients
from symid.names import quote, sort_names


class Row(NamedTuple):
    """A named quantity: an expression, an estimate or, if it has no value, just the note."""

    name: str
    tex: str
    value: Expr | Estimate | None
    note: str = ""


class Section(NamedTuple):
    heading: str
    rows: list[Row]


class Report:
    def __init__(self, model: LinearSCM, fitted: LinearFit | None) -> None:
        self.model, self.fitted = model, fitted
        self.formulas = identify_coefficients(model)

    def answer(self, selection: PathSelection | None, limit: int | None) -> Answer:
        sections = {"equations": self._equations()}
        if selection is not None:
            sections["paths"] = self._paths(selection, limit)
            sections["effect"] = self._effect(selection)
        sections["coefficients"] = self._coefficients()
        if (fitted := self.fitted) is not None:
            sections["estimates"] = self._estimates(fitted)
        shown = [section for section in sections.values() if section.rows]

        def json() -> dict[str, Any]:
            return {
                "treatment": None if selection is None else selection.treatment,
                "outcome": None if selection is None else selection.outcome,
                "path_count": None if selection is None else selection.count(),
                "rows": fitted and fitted.rows,
                "dropped": fitted and fitted.dropped,
                "unavailable": fitted and sort_names(fitted.unavailable),
                **dict.fromkeys(["equations", "paths", "effect", "coefficients", "estimates"]),
                **{key: list(map(self._json, part.rows)) for key, part in sections.items()},
            }

        return Answer(
            text=lambda: "\n\n".join(map(_text, shown)),
            latex=lambda: "\n".join(map(self._latex, shown)),
            json=json,
        )

    def _equations(self) -> Section:
        equations, latex = self.model.equations(), self.model.latex
        return Section("Equations", [Row(str(e.lhs), latex(e.lhs), e.rhs) for e in equations])

    def _paths(self, selection: PathSelection, limit: int | None) -> Section:
        products = self.model.path_products(selection.treatment, selection.outcome, selection)
        rows = [Row(*_path_names(path), value) for path, value in islice(products, limit)]
        count = selection.count()
        return Section("Paths" + f" (the first {len(rows)} of {count})" * (len(rows) < count), rows)

    def _effect(self, selection: PathSelection) -> Section:
        tex, found = text_to_latex("effect"), self.formulas.path_effect(selection)
        formula = found.formula if found.established else None
        rows = [
            Row("effect", tex, self.model.path_effect(selection)),
            Row("effect", tex, formula, "by " * found.established + found.explanation),
        ]
        if (fitted := self.fitted) is not None:
            row = _estimated("effect", tex, fitted.path_effect, selection)
            rows += [row] * (row not in rows)
        x, y = quote(selection.treatment), quote(selection.outcome)
        if (~selection).count():
            return Section(f"Effect of {x} on {y} along the chosen paths, per unit of {x}", rows)
        return Section(f"Total effect of {x} on {y}, per unit of {x}", rows)

    def _coefficients(self) -> Section:
        names = {edge: value for edge, value in self.model.coefficients.items() if value.is_Symbol}
        rows = []
        for edge, found in self.formulas.items():
            formula = self.formulas.stepwise(edge, names) if found.established else None
            note = "by " * found.established + found.explanation
            rows.append(Row(*_path_names(edge), formula, note))
        return Section("Coefficients in observed covariances", rows)

    def _estimates(self, fitted: LinearFit) -> Section:
        model, graph = self.model, self.model.graph
        rows = [_estimated(*_path_names(e), fitted.coefficient, *e) for e in graph.directed]
        others = []
        for node in graph.topological_order:
            for what, ask in ("intercept", fitted.intercept), ("variance", fitted.noise_variance):
                symbol = model.intercept(node) if what == "intercept" else model.variances[node]
                others.append(_estimated(str(symbol), model.latex(symbol), ask, node))
        for edge in graph.bidirected:
            tex = r" \leftrightarrow ".join(map(name_to_latex, edge))
            name = " <-> ".join(map(quote, edge))
            others.append(_estimated(name, tex, fitted.noise_covariance, *edge))
        rows += [row for row in others if row.value is not None]
        heading = f"Estimates from {fitted.rows:,} rows, with robust standard errors"
        return Section("; ".join([heading, *fitted.notes]), rows)

    def _latex(self, section: Section) -> str:
        notes, lines = [section.heading], []
        for _, tex, value, note in section.rows:
            if value is None:
                notes.append(note)
            elif isinstance(value, Estimate):
                number, error, low, high = map(
                    _number_latex, (value.value, value.standard_error, *value.interval)
                )
                remarks = ["weak instrument"] * value.weak
                remarks += [str(value.overidentification)] if value.overidentification else []
                weak = "".join(rf"\ \text{{{remark}}}" for remark in remarks)
                spread = rf"(\text{{s.e. }} {error};\ 95\%\ [{low}, {high}])"
                lines.append(rf"{{{tex}}} &\approx {number} \quad {spread}{weak}")
            else:
                lines.append(f"{{{tex}}} &= {self.model.latex(value)}")
        body = ["\\[ \\begin{aligned}", " \\\\\n".join(lines), "\\end{aligned} \\]"]
        return "\n".join([latex_comment("\n".join(notes)), *(body if lines else [])])

    def _json(self, row: Row) -> dict[str, Any]:
        fields: dict[str, Any] = {"name": row.name, "established": row.value is not None}
        if isinstance(value := row.value, Estimate):
            keys = "value", "standard_error", "first_stage_f", "weak"
            fields |= {key: getattr(value, key) for key in keys}
            fields["interval"] = [None if isinf(end) else end for end in value.interval]
            test = value.overidentification
            fields["overidentification"] = test and test._asdict() | {"rejected": test.rejected}
        elif value is not None:
            fields |= {"formula": str(value), "latex": self.model.latex(value)}
        return fields | {"note": row.note or None}


def _path_names(path: tuple[str, ...]) -> tuple[str, str]:
    return path_text(path), "(" + r" \to ".join(map(name_to_latex, path)) + ")"


def _estimated(name: str, tex: str, ask: Callable[..., Estimate], *arguments: Any) -> Row:
    try:
        estimate = ask(*arguments)
    except NotEstablished as error:
        return Row(name, tex, None, str(error))
    return Row(name, tex, estimate, "by " * (estimate.method != "fixed") + estimate.method)


def _number_latex(number: float) -> str:
    if isinf(number):
        return "-" * (number < 0) + r"\infty"
    digits, _, power = f"{number:.4g}".partition("e")
    return digits + (rf" \times 10^{{{int(power)}}}" if power else "")


def _text(section: Section) -> str:
    width = max((len(row.name) for row in section.rows if row.value is not None), default=0)
    lines = [section.heading]
    for name, _, value, note in section.rows:
        sign = "≈" if isinstance(value, Estimate) else "="
        line = note if value is None else f"{name:<{width}} {sign} {value}  {note}"
        lines.append(f"  {line}".rstrip())
    return "\n".join(lines)
