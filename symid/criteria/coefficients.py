"""Which coefficients of a linear model the observed covariances give, and by which equations.

A regression, an instrument and a half-trek system all say that some variables are uncorrelated
with what is left of an outcome. So one record, `Moments`, serves for all three.
The edges are those of the latent projection, whose coefficients are sums over paths through
hidden nodes.
"""

from collections.abc import Iterable
from typing import NamedTuple

from symid._kernel import BitGraph
from symid.criteria.half_trek import HalfTreks
from symid.criteria.instruments import InstrumentProblem
from symid.criteria.separators import SeparatorProblem
from symid.graph import Graph
from symid.graph.fields import Edge
from symid.names import format_set, quote, sort_names


class Moments(NamedTuple):
    """Each instrument is uncorrelated with the outcome less a combination of the regressors.

    The first `solved` coefficients of that combination are causal. Beforehand the outcome loses
    the terms of its `known` parents, and each instrument those of its `subtracted` parents.
    """

    method: str
    outcome: str
    regressors: tuple[str, ...]
    instruments: tuple[str, ...]
    subtracted: tuple[tuple[str, ...], ...]
    known: tuple[str, ...] = ()
    solved: int = 1

    def needs(self) -> list[Edge]:
        """The coefficients that must be at hand."""
        pairs = zip((self.outcome, *self.instruments), (self.known, *self.subtracted), strict=True)
        return [(parent, node) for node, parents in pairs for parent in parents]

    def __str__(self) -> str:
        given = format_set(self.regressors[1:])
        if self.method == "half-trek":
            text = f"half-treks from {format_set(self.instruments)}"
        elif self.method == "adjustment":
            text = f"adjustment for {given}"
        else:
            name = f" {quote(self.instruments[0])}" if self.method == "instrument" else ""
            text = self.method + name + (f" given {given}" if self.regressors[1:] else "")
        return text + subtraction_text(self.needs())


def subtraction_text(edges: Iterable[Edge]) -> str:
    """The end of a method's label, which says what was subtracted first; empty if nothing was."""
    causes: dict[str, list[str]] = {}
    for cause, effect in edges:
        causes.setdefault(effect, []).append(cause)
    parts = [
        f"from {quote(node)} the direct effect of {format_set(causes[node])}"
        for node in sort_names(causes)
    ]
    return ", after subtracting " + " and ".join(parts) if parts else ""


def mediated(graph: Graph, cause: str, effect: str) -> bool:
    """Whether a directed path through hidden nodes alone joins the two."""
    bits, hidden = graph.bits, graph.hidden_mask
    below = bits.descendants(bits.children(bits.mask(cause)) & hidden, hidden)
    return bool(below & bits.parents(bits.mask(effect)))


class _CutProblem(InstrumentProblem):
    """Instruments for whatever edges out of x have been cut: one of them, or all causal ones."""

    def __init__(self, cut: BitGraph, x: int, y: int, allowed: int) -> None:
        self.cut, self.x, self.y, self.allowed = cut, x, y, allowed


class CoefficientSearch:
    """The equations for each coefficient that can be established, in an order that solves them.

    Examples
    --------
    >>> print(CoefficientSearch(Graph("Z -> X -> Y; X <-> Y")).steps["X", "Y"])
    instrument Z
    """

    def __init__(self, graph: Graph) -> None:
        graph.refuse_selection("a linear model")
        self._treks = HalfTreks(graph.bits, graph.hidden_mask)
        self._bits = bits = self._treks.projection
        self._observed = bits.everything & ~graph.hidden_mask
        self._solved = dict.fromkeys(bits.members(self._observed), 0)
        self.steps: dict[Edge, Moments] = {}
        tried: dict[int, int] = {}
        for node in self._solved:
            self._solve_singly(node, tried)
        before = -1
        while len(self.steps) > before:
            before = len(self.steps)
            for node in self._solved:
                self._solve_jointly(node)
            for node in self._solved:
                self._solve_singly(node, tried)

    def total(self, treatment: str, outcome: str) -> Moments | None:
        """Equations for a total effect, by adjustment or else by an instrument."""
        x, y = self._bits.mask(treatment), self._bits.mask(outcome)
        problem = InstrumentProblem(self._bits, x, y, self._observed)
        return self._single(problem, "adjustment", 0)

    def _solve_singly(self, node: int, tried: dict[int, int]) -> None:
        bits, y, known = self._bits, 1 << node, self._solved[node]
        if tried.get(node) == known:
            return
        tried[node] = known
        unknowns, allowed = bits.parents(y) & ~known, self._observed & ~bits.descendants(y)
        for parent in bits.members(unknowns):
            x = 1 << parent
            problem = _CutProblem(bits.without_edges(x | known, y), x, y, allowed & ~x)
            if moments := self._single(problem, "regression", known):
                self._record(moments)

    def _single(self, problem: InstrumentProblem, method: str, known: int) -> Moments | None:
        """By a separator if there is one, else by the instrument that needs fewest conditions."""
        cut, x, y = problem.cut, problem.x, problem.y
        if (found := SeparatorProblem(cut, x, y, problem.allowed).minimum()) is not None:
            z, given = x, found
        else:
            near = cut.parents(x)
            options = [
                (conditions.bit_count(), not near >> node & 1, 1 << node, conditions)
                for node in cut.members(problem.candidates())
                if (conditions := problem.ancestral(1 << node)) is not None
            ]
            if not options:
                return None
            method, (z, given) = "instrument", min(options)[2:]
        names = self._names
        regressors, instruments = names(x) + names(given), names(z) + names(given)
        nothing = ((),) * len(regressors)
        return Moments(method, names(y)[0], regressors, instruments, nothing, names(known))

    def _solve_jointly(self, node: int) -> None:
        if (system := self._treks.system(node, self._solved)) is None:
            return
        order, (parents, sources) = self._bits.order, system
        self._record(
            Moments(
                "half-trek",
                order[node],
                self._names(parents),
                tuple(order[source.node] for source in sources),
                tuple(self._names(source.subtracted) for source in sources),
                self._names(self._solved[node]),
                len(sources),
            )
        )

    def _record(self, moments: Moments) -> None:
        for parent in moments.regressors[: moments.solved]:
            self.steps[parent, moments.outcome] = moments
            self._solved[self._bits.number(moments.outcome)] |= self._bits.mask(parent)

    def _names(self, mask: int) -> tuple[str, ...]:
        return tuple(self._bits.names(mask))
