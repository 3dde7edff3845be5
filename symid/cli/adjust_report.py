"""What ``symid adjust`` found, in each output format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.cli.output import latex_comment
from symid.latex_names import name_to_latex
from symid.names import format_set, quote, sort_names

if TYPE_CHECKING:
    import sympy

    from symid.graph import Graph

_EFFICIENT = "most efficient:"


class Listing(NamedTuple):
    sets: list[frozenset[str]]
    truncated: bool


class Check(NamedTuple):
    nodes: frozenset[str]
    reason: str | None
    marked: bool


class Row(NamedTuple):
    """A valid set, under a label."""

    label: str
    nodes: frozenset[str]
    front_door: bool = False


@dataclass
class Report:
    graph: "Graph"
    x: list[str]
    y: list[str]
    sets: Listing
    only_minimal: bool
    with_formulas: bool
    check: Check | None
    why_none: str | None
    best: dict[str, frozenset[str] | None] = field(default_factory=dict)
    why_no_optimal: str | None = None
    front_door: Listing | None = None
    identifiable: bool = True

    def text(self) -> str:
        return "\n".join(
            line if isinstance(line, str) else self._text_row(line) for line in self._lines()
        )

    def latex(self) -> str:
        """The sets as an aligned block, after the sentences as comments."""
        lines = list(self._lines())
        sentences = [line for line in lines if isinstance(line, str) and line != _EFFICIENT]
        comments = latex_comment("\n".join(sentences))
        rows = " \\\\\n".join(self._latex_row(line) for line in lines if isinstance(line, Row))
        return f"{comments}\n\\begin{{aligned}}\n{rows}\n\\end{{aligned}}" if rows else comments

    def json(self) -> dict[str, Any]:
        check, front_door = self.check, self.front_door
        answer: dict[str, Any] = {
            "treatments": self.x,
            "outcomes": self.y,
            "sets": [sort_names(nodes) for nodes in self.sets.sets],
            "truncated": self.sets.truncated,
            "reason": self.why_none,
            **{k: None if nodes is None else sort_names(nodes) for k, nodes in self.best.items()},
            "why_no_optimal": self.why_no_optimal,
            "check": check
            and {"set": sort_names(check.nodes), "valid": not check.reason, "reason": check.reason},
            "front_door": front_door
            and {"sets": list(map(sort_names, front_door.sets)), "truncated": front_door.truncated},
            "identifiable": self.identifiable,
        }
        if self.with_formulas:
            rows = {line.nodes: line for line in self._lines() if isinstance(line, Row)}
            answer["formulas"] = list(map(self._json_formula, rows.values()))
        return answer

    def _lines(self) -> Iterator[str | Row]:
        sides = (quote(s[0]) if len(s) == 1 else format_set(s) for s in (self.x, self.y))
        effect = "the effect of {} on {}".format(*sides)
        if check := self.check:
            subject = format_set(check.nodes) + (", marked [adjusted]," if check.marked else "")
            if check.reason:
                yield f"no: {subject} is not a valid adjustment set: {check.reason}"
            else:
                yield f"yes: {subject} is a valid adjustment set"
                if self.with_formulas:
                    yield Row("checked", check.nodes)
        if self.why_none:
            yield f"no adjustment set for {effect}: {self.why_none}"
            yield from self._alternatives()
            return
        kind = "minimal" if self.only_minimal else "valid"
        yield f"{kind} adjustment sets for {effect}:"
        yield from _listed(self.sets, kind)
        if self.why_no_optimal:
            yield self.why_no_optimal
        else:
            yield _EFFICIENT
        for key, nodes in self.best.items():
            if nodes is not None:
                yield Row(key.replace("_", " "), nodes)

    def _alternatives(self) -> Iterator[str | Row]:
        if self.front_door and self.front_door.sets:
            yield "minimal front-door sets:" if self.only_minimal else "front-door sets:"
            yield from _listed(self.front_door, "front door", front_door=True)
        else:
            yield "no front-door set either"
        if self.identifiable:
            yield "the effect is identifiable from all observed nodes; see symid identify"
        else:
            yield "the effect is not identifiable by any formula"

    def _text_row(self, row: Row) -> str:
        label = f"{row.label}: " if row.label.startswith("optimal") else ""
        line = f"  {label}{format_set(row.nodes)}"
        if self.with_formulas:
            from symid.formula import to_text

            query, formula = self._equation(row)
            return f"{line}  {query} = {to_text(formula, beside=query)}"
        return line if row.nodes or row.front_door else f"{line} (no adjustment)"

    def _latex_row(self, row: Row) -> str:
        names = ", ".join(map(name_to_latex, sort_names(row.nodes)))
        line = rf"&\text{{{row.label}}} && " + (rf"\{{{names}\}}" if names else r"\emptyset")
        return f"{line} && {self._latex_equation(row)}" if self.with_formulas else line

    def _json_formula(self, row: Row) -> dict[str, Any]:
        from symid.formula import to_text

        query, formula = self._equation(row)
        return {
            "set": sort_names(row.nodes),
            "formula": to_text(formula, beside=query),
            "latex": self._latex_equation(row),
        }

    def _latex_equation(self, row: Row) -> str:
        from symid.formula import to_latex

        query, formula = self._equation(row)
        return f"{to_latex(query)} = {to_latex(formula, beside=query)}"

    def _equation(self, row: Row) -> "tuple[sympy.Expr, sympy.Expr]":
        from symid.formula import Probability
        from symid.identification.interventional.set_formulas import (
            adjustment_formula,
            front_door_formula,
        )

        build = front_door_formula if row.front_door else adjustment_formula
        return Probability(self.y, (), self.x), build(self.graph, self.x, self.y, row.nodes)


def _listed(listing: Listing, label: str, front_door: bool = False) -> Iterator[str | Row]:
    yield from (Row(label, nodes, front_door) for nodes in listing.sets)
    if listing.truncated:
        yield f"  ... stopped after {len(listing.sets)}; there are more (raise --limit)"
