"""Bounds that keep the formulas and certificates of a file, whatever this release would derive."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from sympy import Basic, Expr, LessThan, Symbol

from symid.data import Weights
from symid.errors import QueryError
from symid.formula.problem import Problem
from symid.graph import Graph
from symid.identification.bounds.programme import Certificate
from symid.identification.bounds.result import Bounds
from symid.identification.bounds.setting import Assumption
from symid.identification.result import Identification


class Answer(NamedTuple):
    """All that bounds without one formula say. `sides` is empty if they were not written out."""

    sharp: bool
    point: bool
    states: dict[str, tuple[Basic, ...]]
    axes: dict[Symbol, tuple[str, tuple[Basic, ...]]]
    sides: dict[tuple[Basic, ...], tuple[Expr, Expr]]
    inequalities: list[LessThan]
    arbitrary: frozenset[str]
    certificates: list[Certificate]

    @classmethod
    def of(cls, bounds: Bounds) -> "Answer":
        is_written = bounds.is_symbolic
        return cls(
            bounds.sharp,
            bounds.is_point,
            bounds.states,
            bounds.axes,
            bounds.sides if is_written else {},
            bounds.inequalities if is_written else [],
            bounds.arbitrary,
            bounds.certificates if is_written else [],
        )


class StoredBounds(Bounds):
    """Nothing is derived until `check` or a method that takes data asks for it."""

    def __init__(
        self, problem: Problem, assumptions: tuple[Assumption, ...], stored: Answer | Identification
    ) -> None:
        self.problem, self.graph, self.query = problem, problem.graph, problem.query
        self.assumptions, self.claims, self._stored = assumptions, None, stored
        if isinstance(stored, Identification):
            self.identified, states = stored, dict(sorted(problem.states.items()))
            self.answer = Answer(True, True, states, {}, {}, [], stored.arbitrary, [])
        else:
            self.identified, self.answer = None, stored
        self.axes, self.cases = self.answer.axes, {}

    @cached_property
    def derived(self) -> Bounds:
        """What this release makes of the same problem."""
        return Bounds(self.problem, self.assumptions)

    @property
    def sides(self) -> dict[tuple[Basic, ...], tuple[Expr, Expr]]:
        self.require_formulas()
        return self.answer.sides

    @property
    def sharp(self) -> bool:
        return self.answer.sharp

    @property
    def is_symbolic(self) -> bool:
        return bool(self.identified or self.answer.sides)

    def require_formulas(self) -> None:
        if not self.is_symbolic:
            raise QueryError(
                "the file holds no formulas, since the bounds had too many terms to write out",
                "evaluate still gives their values on a table",
                command="symid bounds --data still gives their values",
            )

    @property
    def is_point(self) -> bool:
        return self.answer.point

    @property
    def states(self) -> dict[str, tuple[Basic, ...]]:
        return self.answer.states

    @cached_property
    def inequalities(self) -> list[LessThan]:
        self.require_formulas()
        return self.answer.inequalities

    @property
    def certificates(self) -> list[Certificate]:
        self.require_formulas()
        return self.answer.certificates

    @property
    def arbitrary(self) -> frozenset[str]:
        return self.answer.arbitrary

    def check(self, graph: Graph | None = None) -> None:
        super().check(graph)
        if not self.identified:
            self.derived.check(graph)

    def on_data(
        self, table: Any, weights: Weights = None, categorical: Collection[str] = ()
    ) -> tuple[Bounds, Any]:
        read = super().on_data if self.identified else self.derived.on_data
        return read(table, weights, categorical)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredBounds, (self.problem, self.assumptions, self._stored)
