"""Verifies a derivation, trusting nothing of whatever made it.

A step of plain probability holds if its two sides have one normal form. A step by a rule of the
do-calculus states a separation, which fixes an identity between two terms. The separation must
hold in the graph, and the sides must have one normal form once that identity is used in both.

What is proved holds in each model of the graph in which all probabilities are positive, for all
values of the free symbols at which the query is defined.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple

import sympy
from sympy import Add, Basic, Dummy, Expr, Float, Integer, Mul, Pow, Rational, S, Symbol
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from symid.calculus.conditions import side_condition, why_open
from symid.calculus.normal_form import Product, added, doubts, normal_form, operands
from symid.calculus.steps import DO_RULES, PLAIN_RULES, Derivation, Separation, Step
from symid.errors import InvalidDerivation, unknown_name
from symid.formula.base import free_in
from symid.formula.nodes import Bound, Expectation, Probability, Summation, Term
from symid.graph import Graph, require_graph
from symid.names import sort_names

_CONSTANTS = (S.Zero, S.One, S.NegativeOne, S.Half, S.Pi, S.Exp1)
# Exact types: a subclass may mean anything.
_KNOWN = {Probability, Expectation, Summation, Add, Mul, Pow, Symbol, Dummy, Bound, Str}
_KNOWN |= {Integer, Rational, Float, *map(type, _CONSTANTS)}


def check(derivation: Derivation, graph: Graph, partial: bool = False) -> None:
    """Raise `InvalidDerivation` unless the steps lead from the query to the formula."""
    checker = Checker(graph)
    current, source = derivation.query, "the query"
    try:
        checker.read(current)
    except InvalidDerivation as error:
        raise InvalidDerivation(f"the query: {error}") from None
    for number, step in enumerate(derivation.steps, 1):
        if not isinstance(step, Step):
            raise InvalidDerivation(f"step {number}: it is not a Step")
        try:
            if step.before != current:
                raise InvalidDerivation(f"it does not start from {source}")
            checker.step(step)
        except InvalidDerivation as error:
            raise InvalidDerivation(f"step {number} ({step.rule}): {error}") from None
        current, source = step.after, f"the result of step {number}"
    if current != derivation.formula:
        raise InvalidDerivation(f"the formula is not {source}")
    if not partial and (reason := checker.why_unidentified(current)):
        raise InvalidDerivation(f"{reason}; check with partial=True to prove the equality alone")


class Checker:
    """Checks the steps of one chain in order, and remembers the parts that they share."""

    def __init__(self, graph: Graph) -> None:
        require_graph(graph)
        if graph.selected:
            raise InvalidDerivation(
                "the rules do not allow for selection, and the graph marks "
                f"{sort_names(graph.selected)[0]!r} [selected]"
            )
        self.graph, self.nodes = graph, frozenset(graph.nodes)
        # The divisors, powers and functions so far, which are defined wherever the query is.
        self._defined: set[object] = set()
        self._parts: dict[Basic, frozenset[Basic]] = {}
        self._forms: dict[tuple[Basic, frozenset[tuple[Basic, Term]]], Product] = {}

    def step(self, step: Step) -> None:
        """Raise `InvalidDerivation` unless the step's two sides are equal for its reason."""
        parts = self.read(step.before) | self.read(step.after)
        if loose := [s.variable for s in free_in(step.after) if isinstance(s, Bound)]:
            raise InvalidDerivation(f"a summed copy of {min(loose)!r} has escaped from its sum")
        if step.rule in DO_RULES:
            rewrites = self._licensed(step, [part for part in parts if isinstance(part, Term)])
        elif step.rule not in PLAIN_RULES:
            raise InvalidDerivation(unknown_name(step.rule, DO_RULES + PLAIN_RULES, "rule"))
        elif step.separation is not None:
            raise InvalidDerivation("plain probability takes no separation")
        else:
            rewrites = {}
        if added([self._form(step.before, rewrites)]) != added([self._form(step.after, rewrites)]):
            means = "this rule and separation" if rewrites else "plain probability"
            raise InvalidDerivation(f"its result does not follow by {means}")
        # Factors cancel only if they are not zero, and a difference or a mean may be.
        self._defined |= self._doubtful(step.before, rewrites)
        if not self._doubtful(step.after, rewrites) <= self._defined:
            raise InvalidDerivation(
                "it brings in a divisor that may be zero, or a part that may be undefined"
            )

    def read(self, expr: object) -> frozenset[Basic]:
        """The terms, sums, powers and functions in an expression, whose variables must be nodes."""
        if not isinstance(expr, Expr):
            raise InvalidDerivation(f"{expr!r} is not a sympy expression")
        if expr not in self._parts:
            _require_known(expr)
            self._require_nodes(_variables(expr))
            own = [] if expr.is_Atom or expr.is_Add or expr.is_Mul else [expr]
            self._parts[expr] = frozenset(own).union(*map(self.read, operands(expr)))
        return self._parts[expr]

    def why_unidentified(self, formula: Expr) -> str | None:
        """Say what keeps the formula from being one in the observed distribution, if anything."""
        parts = self.read(formula)
        if acted := [str(part) for part in parts if isinstance(part, Term) and part.interventions]:
            return f"the formula still holds {min(acted)}"
        if hidden := self.graph.latent & {name for part in parts for name in _variables(part)}:
            return f"the formula mentions {sort_names(hidden)[0]!r}, which is hidden"
        return None

    def _require_nodes(self, names: Iterable[str]) -> None:
        if unknown := set(names) - self.nodes:
            raise InvalidDerivation(unknown_name(min(unknown, key=str), self.nodes))

    def _licensed(self, step: Step, terms: list[Term]) -> dict[Basic, Term]:
        """Verify a side condition, and return each term that it shortens, with the shorter one."""
        s = step.separation
        if not isinstance(s, Separation):
            raise InvalidDerivation("it states no separation")
        self._require_nodes(frozenset().union(*astuple(s)))
        if not s.x or not s.y or s.x & s.y or (s.x | s.y) & s.given:
            raise InvalidDerivation(f"{s} needs two sides, which share no node with the rest")
        actions = s.given & s.cut_incoming
        conditions = s.given - actions
        if s != (needed := side_condition(self.graph, step.rule, s.x, s.y, conditions, actions)):
            raise InvalidDerivation(f"it states {s}, but the rule asks for {needed}")
        if step.rule == "rule 1":
            conditions |= s.y
        else:
            actions |= s.y
        # What holds of a joint holds of its marginals and conditionals, and so of their means.
        matches = [
            term
            for term in terms
            if term.outcomes.keys() <= s.x
            and term.conditions.keys() - s.x == conditions
            and term.interventions.keys() == actions
        ]
        if not any(_outcomes(term) >= s.x for term in matches):
            raise InvalidDerivation(f"the rule and {s} fit none of its terms")
        if reason := why_open(self.graph, s):
            raise InvalidDerivation(reason)
        return {term: _shortened(term, step.rule, s.y) for term in matches}

    def _form(self, expr: Basic, rewrites: Mapping[Basic, Term]) -> Product:
        inside = self.read(expr)
        key = expr, frozenset(pair for pair in rewrites.items() if pair[0] in inside)
        if key not in self._forms:
            expr = rewrites.get(expr, expr)
            self._forms[key] = normal_form(expr, [self._form(e, rewrites) for e in operands(expr)])
        return self._forms[key]

    def _doubtful(self, expr: Expr, rewrites: Mapping[Basic, Term]) -> set[object]:
        """What must be nonzero or defined for the expression to be, and is not known to be."""
        return {
            doubt
            for part in self.read(expr)
            if not isinstance(part, Term | Summation)
            for doubt in doubts(part, [self._form(e, rewrites) for e in operands(part)])
        }


def _require_known(expr: Basic) -> None:
    kind = type(expr)
    function = expr.is_Function and getattr(sympy, kind.__name__, None) is kind
    if not (kind in _KNOWN or function or kind.__bases__ == (AppliedUndef,)):
        raise InvalidDerivation(f"the checker does not know {kind.__name__}, in {expr}")
    if expr.is_Symbol and not expr.is_commutative:
        raise InvalidDerivation(f"the symbol {expr} does not commute")
    if isinstance(expr, Term | Summation):
        for pairs in expr.parts if isinstance(expr, Term) else [expr.bound]:
            for _, value in pairs:
                _require_known(value)


def _variables(expr: Basic) -> list[str]:
    if isinstance(expr, Term):
        return [name for pairs in expr.parts for name, _ in pairs]
    return [name for name, _ in expr.bound] if isinstance(expr, Summation) else []


def _outcomes(term: Term) -> set[str]:
    """The most outcomes that the term can stand for: E[Y | b] P(b) is the mean of P(Y, b)."""
    return {*term.outcomes, *(term.conditions if isinstance(term, Expectation) else ())}


def _shortened(term: Term, rule: str, moved: frozenset[str]) -> Term:
    conditions, actions = term.conditions, term.interventions
    for name in moved:
        value = conditions.pop(name) if rule == "rule 1" else actions.pop(name)
        if rule == "rule 2":
            conditions[name] = value
    return type(term)(term.outcomes, conditions, actions)
