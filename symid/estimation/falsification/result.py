"""The tests of a graph, and their verdict."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from typing import Any

from symid.estimation.falsification.edges import MissingEdge, missing_edges
from symid.estimation.falsification.plotting import plot_tests
from symid.graph import Graph
from symid.render.sections.falsification import falsification, outcome, statement_line
from symid.render.text import line_text, to_terminal


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Test:
    """One test. Its numbers are NaN if it is not `testable`.

    Attributes
    ----------
    statement
        What the graph implies.
    rejected : bool
    p_value, raw_p_value : float
        With Holm's correction for the number of tests, and without.
    effect : float
    interval : pair of float
        The effect's 95% interval, which is not corrected for the number of tests.
    measure : str
        What the effect is: a signed ``"correlation"``, or an ``"association"`` from 0 to 1;
        the greatest ``"difference"`` in a formula that should be constant; or the ``"excess"``
        of the left side of an inequality.
    statistic, degrees_of_freedom : float
        The χ² statistic that goes with the effect.
    note : str
        Why the statement is untestable, or what part of the data the test left out.
    """

    statement: Any
    rejected: bool
    p_value: float
    raw_p_value: float
    effect: float
    interval: tuple[float, float]
    measure: str
    statistic: float
    degrees_of_freedom: float
    note: str

    @property
    def testable(self) -> bool:
        """Whether the data say enough for a test."""
        return not isnan(self.p_value)

    def __repr__(self) -> str:
        return f"<{line_text(statement_line(self.statement))}: {outcome(self)}>"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class IndependenceTest(Test):
    """The test of whether the nodes `x` and `y` are independent, `given` a set of others."""

    x: str
    y: str
    given: frozenset[str]


class ConstraintTest(Test):
    """The test of a `VermaConstraint`, or of an effect's inequalities, by the worst of them."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Falsification:
    """What `falsify` returns.

    Attributes
    ----------
    graph : Graph
        With the nodes that had no column marked as hidden.
    is_class : bool
        Whether a `PartialGraph` was tested. Then `graph` is one of its members.
    tests : tuple of IndependenceTest
    constraints : tuple of ConstraintTest
    level : float
    method : str
    scope : str
        Which independencies were tested: ``"all"``, a ``"basis"``, or those ``"needed"``.
    rows, dropped : int
        The observations used, and those left out for missing values.
    unavailable : frozenset of str
        The observed nodes that had no column.
    notes : tuple of str
        What was left out.
    """

    graph: Graph
    is_class: bool
    tests: tuple[IndependenceTest, ...]
    constraints: tuple[ConstraintTest, ...]
    level: float
    method: str
    scope: str
    rows: int
    dropped: int
    unavailable: frozenset[str]
    notes: tuple[str, ...]

    @property
    def ranked(self) -> list[Test]:
        """All the tests, from the least p-value up, and then the untestable."""
        tested = (test for test in (*self.tests, *self.constraints) if test.testable)
        return [*sorted(tested, key=lambda t: (t.raw_p_value, -abs(t.effect))), *self.untestable]

    @property
    def failures(self) -> list[Test]:
        """The tests that reject, from the least p-value up."""
        return [test for test in self.ranked if test.rejected]

    @property
    def untestable(self) -> list[Test]:
        """The statements about which the data say too little. They have not passed."""
        return [test for test in (*self.tests, *self.constraints) if not test.testable]

    @property
    def rejected(self) -> bool:
        """Whether any test rejects. For a true graph, the chance of that is at most `level`."""
        return bool(self.failures)

    @cached_property
    def missing_edges(self) -> list[MissingEdge]:
        """Up to ten edges that would explain the failed independencies, the best first."""
        edges = missing_edges(self.graph, self.tests)
        return [replace(edge, arrows=()) if self.is_class else edge for edge in edges]

    def plot(self, axes: Any = None) -> Any:
        """Draw the effects and intervals of the first 30 `ranked`; returns matplotlib's axes."""
        return plot_tests(self, axes)

    def __repr__(self) -> str:
        return to_terminal(falsification(self, 20))
