"""A proof conducted by hand."""

from collections.abc import Iterator
from copy import copy

from sympy import Expr

from symid.calculus import probability, rules
from symid.calculus.places import Formula, read
from symid.calculus.steps import Derivation, Step
from symid.errors import InvalidDerivation
from symid.formula.nodes.base import Assignments
from symid.graph import Graph
from symid.names import Names


class Proof:
    """A proof in the making. Each method returns a longer proof, and leaves this one as it is.

    The methods are the functions of `symid.calculus`, on the expression reached so far.

    Attributes
    ----------
    graph : Graph
    derivation : Derivation
        The steps so far.

    Examples
    --------
    >>> proof = Proof(Graph("C -> X -> Y; C -> Y"), "P(Y | do(X))").marginalise("C")
    >>> proof = proof.rule(3, "X", "P(C | do(X))").rule(2, "X")
    >>> proof.formula
    Σ_C P(Y | C, X) P(C)
    >>> proof.derivation.check(proof.graph)
    """

    def __init__(self, graph: Graph, query: Formula) -> None:
        expr = read(graph, query)
        self.graph, self.derivation = graph, Derivation(expr, expr)

    @property
    def formula(self) -> Expr:
        """The expression reached so far."""
        return self.derivation.formula

    def then(self, step: Step) -> "Proof":
        """Add a step, such as one of the `options`, if the checker accepts it."""
        if not isinstance(step, Step) or step.before != self.formula:
            raise InvalidDerivation(f"the next step must be a Step that starts from {self.formula}")
        Derivation(step.before, step.after, (step,)).check(self.graph, partial=True)
        longer, steps = copy(self), (*self.derivation.steps, step)
        longer.derivation = Derivation(self.derivation.query, step.after, steps)
        return longer

    def options(self, term: Formula | None = None, *, max_nodes: int | None = 1) -> Iterator[Step]:
        """The steps that the three rules allow next; see `applicable_rules`."""
        return rules.applicable_rules(self.graph, self.formula, term, max_nodes=max_nodes)

    def rule(
        self,
        rule: int | str,
        nodes: Assignments,
        term: Formula | None = None,
        *,
        occurrence: int | None = None,
    ) -> "Proof":
        """Apply rule 1, 2 or 3; see `apply_rule`."""
        graph, expr = self.graph, self.formula
        return self.then(rules.apply_rule(graph, expr, rule, nodes, term, occurrence=occurrence))

    def marginalise(
        self, nodes: Names, term: Formula | None = None, *, occurrence: int | None = None
    ) -> "Proof":
        """Split a term by the states of nodes that it lacks."""
        graph, expr = self.graph, self.formula
        return self.then(probability.marginalise(graph, expr, nodes, term, occurrence=occurrence))

    def chain_rule(
        self, nodes: Names, term: Formula | None = None, *, occurrence: int | None = None
    ) -> "Proof":
        """Give some outcomes of a joint a factor of their own."""
        graph, expr = self.graph, self.formula
        return self.then(probability.chain_rule(graph, expr, nodes, term, occurrence=occurrence))

    def condition(
        self, nodes: Names, term: Formula | None = None, *, occurrence: int | None = None
    ) -> "Proof":
        """Write conditioning on some nodes as a ratio."""
        graph, expr = self.graph, self.formula
        return self.then(probability.condition(graph, expr, nodes, term, occurrence=occurrence))

    def combine(self, first: Formula, second: Formula) -> "Proof":
        """Make one term of a product or a ratio of two."""
        return self.then(probability.combine(self.graph, self.formula, first, second))

    def sum_out(self, nodes: Names) -> "Proof":
        """Carry out sums over the nodes."""
        return self.then(probability.sum_out(self.graph, self.formula, nodes))

    def rewrite(self, result: Formula, rule: str = "algebra") -> "Proof":
        """Go to any expression that is equal by plain probability."""
        return self.then(probability.rewrite(self.graph, self.formula, result, rule))

    def __repr__(self) -> str:
        return repr(self.derivation)

    def _repr_latex_(self) -> str:
        return self.derivation._repr_latex_()
