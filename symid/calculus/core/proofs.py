"""Chains of steps, the lemmas that they cite, and formulas that the sources supply.

A step holds if its two sides have equal normal forms once its rule's identity is used in both, and
its result is defined wherever the start of the chain is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from symid.calculus.core.algebra import Form, are_equal, atom, is_positive
from symid.calculus.core.diagram import Diagram
from symid.calculus.core.reading import Context, Demand, Reader, Term
from symid.calculus.core.rules import (
    COUNTERFACTUAL_RULES,
    DO_RULES,
    PLAIN_RULES,
    complement,
    counterfactual_rule,
    do_rule,
)
from symid.calculus.core.syntax import (
    Chain,
    Data,
    Expression,
    Pairs,
    Parts,
    Rejected,
    Step,
    is_constant,
    node_of,
    settings_in,
    with_values,
)

RULES = (*DO_RULES, *PLAIN_RULES, *COUNTERFACTUAL_RULES, "complement", "lemma", "definition")


def check_proof(
    diagram: Diagram, data: Data, parts: Parts, chains: Sequence[Chain], partial: bool = False
) -> None:
    """Raise `Rejected` unless each chain holds. The last is the theorem, and the rest are lemmas.

    Unless the proof is `partial`, the theorem must end in terms that the data supply.
    """
    defined: dict[str, Any] = {}
    for name, (parameters, body) in parts.items():
        reader = Reader(diagram, defined)
        form = reader.form(body)
        symbols = {s for factor, _ in form.powers for s in getattr(factor, "free", [factor])}
        if not (is_positive(form) and symbols <= set(parameters)) or any(
            not is_positive(Reader(diagram, defined).form(d.expression, d.context)) or not d.divisor
            for d in reader.demands
        ):
            raise Rejected(f"the part {name} is not a positive function of its parameters")
        defined[name] = parameters, body
    for number, chain in enumerate(chains):
        checker, before = _Checker(diagram, data, parts, chains[:number]), chain.start
        for place, step in [(None, Step("algebra", before)), *enumerate(chain.steps)]:
            try:
                checker.check(before, step)
            except Rejected as error:
                error.step, error.lemma = place, number if number < len(chains) - 1 else None
                raise
            before = step.after
    for term in () if partial else terms_in(chains[-1].end, parts, set()):
        if not is_supplied(diagram, data, term):
            refusal = Rejected("no source supplies a term of the formula")
            refusal.term = term
            raise refusal


class _Checker:
    def __init__(self, diagram: Diagram, data: Data, parts: Parts, lemmas: Sequence[Chain]) -> None:
        self.diagram, self.data, self.parts, self.lemmas = diagram, data, parts, lemmas
        # What the chain has divided by, or taken a function of, so far. All of it is defined.
        self.known: set[tuple[bool, Form]] = set()
        self.pending: list[tuple[Demand, dict[str, Any]]] = []

    def check(self, before: Expression, step: Step) -> None:
        if step.rule not in RULES:
            raise Rejected(f"there is no rule {step.rule!r}")
        if (step.separation is None) == (step.rule in DO_RULES):
            raise Rejected(
                "plain probability takes no separation"
                if step.separation
                else "it states no separation"
            )
        for options in self._readings(before, step):
            old, new = (Reader(self.diagram, self.parts, **options) for _ in range(2))
            if are_equal(old.form(before), new.form(step.after)):
                break
        else:
            means = "this rule and separation" if step.separation else "this rule"
            means = "plain probability" if step.rule in PLAIN_RULES else means
            raise Rejected(f"its result does not follow by {means}")
        self.pending += [(demand, options) for demand in old.demands + old.met]
        for demand in new.demands:
            if not any(self._is_met(demand.divisor, form) for form in self._forms(demand, options)):
                what = (
                    "divisor that may be zero" if demand.divisor else "part that may be undefined"
                )
                raise Rejected(f"it brings in a {what}")

    def _readings(self, before: Expression, step: Step) -> list[dict[str, Any]]:
        """The ways in which the step's rule may be meant. Each is sound, so any will do."""
        if step.rule in DO_RULES and step.separation:
            return [{"on_joint": do_rule(self.diagram, step.rule, step.separation)}]
        if step.rule in COUNTERFACTUAL_RULES:
            return [{"on_joint": counterfactual_rule(self.diagram, step.rule)}]
        if step.rule == "complement":
            binary = [(node, own) for node, own in self.data.states.items() if len(own) == 2]
            return [
                {"on_joint": complement(n, *own[::way])} for n, own in binary for way in (1, -1)
            ]
        if step.rule == "definition":
            return [{"opened": name} for name in _part_names(before) ^ _part_names(step.after)]
        if step.rule == "lemma":
            if not all(0 <= number < len(self.lemmas) for number in step.lemmas):
                raise Rejected("it cites a lemma that is not proved before it")
            cited = [self.lemmas[number] for number in step.lemmas]
            return [{"on_term": _Citation(self.diagram, cited, near)} for near in (True, False)]
        return [{}]

    def _forms(self, demand: Demand, options: dict[str, Any]) -> Iterator[Form]:
        for own in ({}, options):
            yield Reader(self.diagram, self.parts, **own).form(demand.expression, demand.context)

    def _is_met(self, divisor: bool, form: Form) -> bool:
        if divisor and is_positive(form):
            return True
        while self.pending:
            demand, options = self.pending.pop()
            for own in self._forms(demand, options):
                self.known.add((demand.divisor, own))
                self.known.update(
                    (True, atom(factor)) for factor, _ in own.powers if demand.divisor
                )
        factors = [atom(factor) for factor, _ in form.powers]
        if (
            divisor
            and form.number
            and all(is_positive(f) or (True, f) in self.known for f in factors)
        ):
            return True
        return any(kind == divisor and are_equal(form, known) for kind, known in self.known)


class _Citation:
    """Replaces each instance of a lemma's left side, which is one probability, by its right side.

    A lemma holds for all values of its symbols. One that stands on the right alone stays free or,
    if `near`, takes the value of the innermost sum over the variable of its name.
    """

    def __init__(self, diagram: Diagram, lemmas: list[Chain], near: bool) -> None:
        self.near = near
        self.lemmas: dict[Any, list[tuple[list[Any], Expression]]] = {}
        for lemma in lemmas:
            if lemma.start[0] != "P":
                raise Rejected("a lemma must start from one probability")
            shape, values = _apart(Reader(diagram, {}).term(lemma.start, Context()))
            if not all(isinstance(value, tuple) for value in values):
                raise Rejected("the values in a lemma's left side must be states or symbols")
            self.lemmas.setdefault(shape, []).append((values, lemma.end))

    def __call__(self, term: Term, context: Context) -> tuple[Expression, Context] | None:
        shape, values = _apart(term)
        for pattern, right in self.lemmas.get(shape, ()):
            match: dict[Any, Any] = {}
            if all(
                (own if is_constant(own) else match.setdefault(own, value)) == value
                for own, value in zip(pattern, values, strict=True)
            ):
                others = {("symbol", n): own[-1] for n, own in context.sums.items() if self.near}
                return right, Context(others | match, context.sums)
        return None


def _apart(term: Term) -> tuple[Any, list[Any]]:
    """A term's variables with their values taken out, and those values in order."""
    shape = tuple(tuple(with_values(v, lambda _: None) for v, _ in pairs) for pairs in term)
    pairs = [pair for part in term for pair in part]
    return shape, [x for v, value in pairs for _, x in [*settings_in(v), (v, value)]]


def _walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is inside it, down to its terms and parts."""
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        match part:
            case ("add" | "mul", inner) | ("call" | "part", _, inner):
                pending += inner
            case ("power", *inner) | ("sum", _, *inner):
                pending += inner
            case ("P" | "E", outcomes, conditions, actions):
                pairs = (outcomes if part[0] == "P" else ((outcomes, ("mean",)),)) + conditions
                inner = [*pairs, *actions, *(pair for v, _ in pairs for pair in settings_in(v))]
                pending += [value for _, value in inner]


def _part_names(expression: Expression) -> frozenset[str]:
    return frozenset(part[1] for part in _walk(expression) if part[0] == "part")


def terms_in(expression: Expression, parts: Parts, seen: set[str]) -> Iterator[Expression]:
    """The terms and sums of an expression, and of the parts that it uses and are not yet `seen`."""
    for part in _walk(expression):
        if part[0] in ("P", "E", "sum"):
            yield part
        elif part[0] == "part" and part[1] not in seen:
            seen.add(part[1])
            yield from terms_in(parts[part[1]][1], parts, seen)


def is_supplied(diagram: Diagram, data: Data, term: Expression) -> bool:
    """Whether a term is a marginal or a conditional of a source, or a sum is of observed nodes."""
    if term[0] == "sum":
        return diagram.hidden.isdisjoint(dict(term[1]))
    outcomes, conditions, actions = term[1:]
    outcomes = outcomes if term[0] == "P" else ((outcomes, ("mean",)),)
    variables = [variable for variable, _ in outcomes + conditions + actions]
    if not all(isinstance(v, str) and v not in diagram.hidden for v in variables):
        return False
    if len(set(variables)) < len(variables):
        # P(X=a | X=b) is 1 or 0, whatever the data.
        return len(outcomes) == len(conditions) == 1 and not actions
    return data.sources is None or any(
        _follows(outcomes, conditions, actions, *source[1:]) for source in data.sources
    )


def _follows(outcomes: Pairs, conditions: Pairs, actions: Pairs, *source: Pairs) -> bool:
    shown, given, done = map(dict, source)
    seen = dict(conditions)
    asked = {**seen, **dict(outcomes), **dict(actions)}
    if dict(actions).keys() != done.keys() or not given.keys() <= seen.keys():
        return False
    if not asked.keys() <= {*shown, *given, *done}:
        return False
    # What the source fixes cannot be summed over: not in the term, nor in its denominator.
    fixed = {n: value for n, value in {**shown, **given, **done}.items() if is_constant(value)}
    if seen.keys() != given.keys() and not fixed.keys() <= {*seen, *done}:
        return False
    return all(asked.get(node_of(name)) == value for name, value in fixed.items())
