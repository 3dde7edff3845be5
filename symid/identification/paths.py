"""A query that was asked by choosing paths: its terms, and the notation of its own field."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sympy import Basic, Expr, S, Symbol
from sympy.core.symbol import Str

from symid.criteria.selection import PathSelection, select_paths
from symid.criteria.unfolding import Notation
from symid.formula import Expectation, Probability, to_latex, treatment_symbols
from symid.formula.nodes.base import read_pairs
from symid.formula.nodes.unknown import Label, UnknownFunction, as_argument
from symid.formula.printing.style import number_text
from symid.graph import Graph
from symid.identification.obstructions import Conflict
from symid.latex_names import name_to_latex, text_to_latex
from symid.names import format_set, quote


@dataclass(frozen=True)
class PathQuery:
    """The outcome with the treatment active along some paths, less that along others, if any.

    `state` holds the outcome's value, or nothing for its mean.
    """

    selection: PathSelection
    baseline: PathSelection | None = None
    state: tuple[Any, ...] = ()

    @property
    def is_distribution(self) -> bool:
        return self.state == (Symbol(self.selection.outcome),)

    def effect(self) -> "PathQuery":
        """The same, less the outcome with the treatment at its reference value along every path."""
        if self.baseline is not None:
            return self
        paths = self.selection
        none = select_paths(paths.graph, paths.treatment, paths.outcome, [])
        return PathQuery(paths, none, () if self.is_distribution else self.state)

    @property
    def definition(self) -> str:
        """Which of the field's definitions an effect follows; nothing for a mean."""
        on, off = self.selection, self.baseline
        if off is None:
            return ""
        x, switched = quote(on.treatment), on & ~off
        direct = select_paths(on.graph, on.treatment, on.outcome, direct=True)
        kinds = {"direct": direct, "indirect": ~direct}
        kind = next(
            (k for k, paths in kinds.items() if not switched & ~paths and not paths & ~switched), ""
        )
        if not off and not ~on:
            return "the total effect" + f", all of which is {kind}" * bool(kind)
        if not kind:
            rest = "active" if off else "reference"
            return f"the path-specific effect, with {x} at its {rest} value along the other paths"
        own, rest = ("total", "pure") if off else ("pure", "total")
        other = "indirect" if kind == "direct" else "direct"
        return (
            f"the {own} natural {kind} effect; it and the {rest} natural {other} effect "
            "add up to the total effect"
        )

    def in_graph(self, graph: Graph) -> "PathQuery":
        """The same paths in a graph with the same edges."""
        baseline = None if self.baseline is None else replace(self.baseline, graph=graph)
        return PathQuery(replace(self.selection, graph=graph), baseline, self.state)

    def query(self, *levels: Any) -> Expr:
        """The query, at these active and reference values or else at their symbols."""

        def term(paths: PathSelection) -> Expr:
            outcome = paths.potential(*(levels or treatment_symbols(paths.graph)))
            return Probability([(outcome, self.state[0])]) if self.state else Expectation(outcome)

        return term(self.selection) - (0 if self.baseline is None else term(self.baseline))

    def label(self, *levels: Any) -> Expr:
        """The query as E[Y_ā(M_a)] - E[Y_a], which serves for printing alone."""
        given = [*(levels or treatment_symbols(self.selection.graph)), *self.state]
        values = [read_pairs({"value": value})[0][1] for value in given]
        first = _Shown.of(self.selection, values)
        return first if self.baseline is None else first - _Shown.of(self.baseline, values)

    def reason(self, conflict: Conflict) -> str:
        """A conflict in the words of Avin, Shpitser and Pearl."""
        graph, treatment = self.selection.graph, quote(self.selection.treatment)
        if conflict.witness:
            name, hidden = quote(conflict.witness), "hidden " * (conflict.witness in graph.latent)
            return (
                f"{name} is a {hidden}recanting witness: of the paths that start with {treatment} "
                f"-> {name}, some are chosen and some are not, so the outcome needs {name} under "
                f"both values of {treatment} at once."
            )
        behind = graph.ancestors(conflict.district, within=conflict.district | graph.latent)
        mediators = behind & graph.latent & graph.children(self.selection.treatment)
        by_way = f", counting those into the hidden {format_set(mediators)}" * bool(mediators)
        return (
            f"{format_set(conflict.district)} is a recanting district: it is entered by both a "
            f"chosen and an unchosen edge out of {treatment}{by_way}, and its hidden causes "
            "tie the two worlds together."
        )


class _Shown(UnknownFunction):
    """A term that knows only how it prints. Its args are that, and the values that it mentions."""

    is_extended_real = True

    def __new__(cls, label: Label, *values: Basic) -> Self:
        return Expr.__new__(cls, label, *values)

    @classmethod
    def of(cls, paths: PathSelection, values: list[Basic]) -> Self:
        text, latex = (_inside(paths, values, is_latex) for is_latex in (False, True))
        forms = (
            (f"P({text})", f"P({latex})")
            if values[2:]
            else (f"E[{text}]", rf"\mathrm{{E}}[{latex}]")
        )
        return cls(Label((*forms, paths.count())), *map(as_argument, values))

    def sort_key(self, order: object = None) -> tuple:
        """More paths first, so that an effect prints as E[Y_ā] - E[Y_a]."""
        text, _, count = self.args[0].content
        return self.class_key(), (-count, (text,)), S.One.sort_key(), S.One

    def _sympystr(self, printer: Any) -> str:
        return str(self.args[0].content[0])

    def _latex(self, printer: Any) -> str:
        return str(self.args[0].content[1])

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self)


def _inside(paths: PathSelection, values: list[Basic], latex: bool) -> str:
    def write(value: Basic) -> str:
        if isinstance(value, Str):
            return (text_to_latex if latex else quote)(value.name)
        if isinstance(value, Symbol):
            return (name_to_latex if latex else quote)(value.name)
        return to_latex(value) if latex and not value.is_Float else number_text(value)

    active, reference, *state = values
    text = Notation(paths.copies, write(active), write(reference), latex).brief()
    if state and state[0] != Symbol(paths.outcome):
        text += (" = " if latex else "=") + write(state[0])
    return text
