"""The formula for a term across worlds, and its proof in the counterfactual calculus."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sympy import Basic, Dummy, Expr, S

from symid.formula.nodes import Expectation, Probability, Summation
from symid.formula.nodes import Term as SympyTerm
from symid.graph import Graph
from symid.graph.potentials import Potential, node_of
from symid.identification.answers import Answer, Line
from symid.identification.counterfactual.events import Events, law_between
from symid.identification.counterfactual.factors import Factor, Joint
from symid.identification.counterfactual.states import MEAN
from symid.identification.interventional.layers import Layers
from symid.identification.interventional.schedule import LONG, Plan, polished, scheduled
from symid.identification.interventional.search import Solution
from symid.identification.interventional.simplify import Allows, shorten
from symid.identification.interventional.trace import UNTRACED, Lemma, Record, Recorder
from symid.identification.interventional.tree import Sum, Term, Tree, has_names, singletons
from symid.identification.interventional.writing import Scribe, Values, Writer

if TYPE_CHECKING:
    from symid.calculus import Derivation
    from symid.identification.sources.supply import Supply


class Counterfactual:
    """A term that `simplified` leaves alone: its numerator, and its denominator if it has one.

    `fixed` holds the layers of the values that the sources fix, which keep their bits.
    """

    def __init__(self, graph: Graph, term: SympyTerm, fixed: Sequence[Values] = ()) -> None:
        self.graph, self.term = graph, term
        self.events = events = Events(graph, term)
        named = [(node_of(variable), value) for variable, value in events.pairs]
        settings = [
            pair for v, _ in events.pairs if isinstance(v, Potential) for pair in v.settings()
        ]
        # An outcome's value can stand in layer 0 if its node has no other, and can then be summed.
        nodes = [node for node, _ in named + settings]
        lone = {
            n: value for n, value in named[events.count :] if nodes.count(n) == 1 or value == MEAN
        }
        self.values: list[dict[str, Basic]] = [lone, *map(dict, fixed)]
        size = len(graph.nodes)
        self.pinned = sum(graph.bits.mask(own) << k * size for k, own in enumerate(fixed, 1))
        for node, value in dict.fromkeys(named + settings):
            if all(layer.get(node) != value for layer in self.values):
                if all(node in layer for layer in self.values[1:]):
                    self.values.append({})
                next(layer for layer in self.values[1:] if node not in layer)[node] = value
        self.layers = Layers(graph.bits, len(self.values))
        self.outcomes = graph.bits.mask(lone) if len(lone) == len(term.parts[0]) else 0
        self.joints = [Joint(graph, events.whole, events.whole.found, self._bit)]
        if events.count:
            given = events.given.found[: events.count]
            self.joints.append(Joint(graph, events.given, given, self._bit))

    def sourced(self, factor: Factor) -> Term:
        """A factor's term, at those of its values that a source fixes."""
        places = {node: bit for node, bit in factor.places.items() if bit & self.pinned}
        return self.layers.placed_term(factor.term, places)

    def _bit(self, node: str, value: Basic) -> int:
        layer = next(k for k, own in enumerate(self.values) if own.get(node) == value)
        return self.graph.bits.mask(node) << layer * self.layers.size


def crosses_worlds(graph: Graph, proof: "Derivation") -> bool:
    """Whether a proof uses independence on events that no one experiment shows together."""
    steps = [step for step in proof.steps if step.rule == "independence"]
    split = {
        t for step in steps for t in step.before.atoms(SympyTerm) - step.after.atoms(SympyTerm)
    }
    questions = (Counterfactual(graph, term) for term in split if term.is_counterfactual)
    return any(joint.crosses_worlds for question in questions for joint in question.joints)


class CounterfactualAnswer(Answer):
    """The formula of a counterfactual term, all of whose factors `solve` can give."""

    description = "the factors of its worlds"

    def __init__(
        self,
        question: Counterfactual,
        solve: Callable[[Factor], Any],
        scribe: Scribe,
        found: Sequence[tuple[int, Sum]],
        allows: Allows,
    ) -> None:
        self.question, self.solve, self.allows = question, solve, allows
        self.hidden, products = zip(*found, strict=True)
        self.products, self.product = products, Sum(0, products[:1], products[1:])
        layers: Any = question.layers
        tree = shorten(layers, self.product, UNTRACED, allows)
        writer = Writer(scribe, question.term, question.values)
        super().__init__(writer, tree, question.outcomes)

    @classmethod
    def of(
        cls,
        question: Counterfactual,
        solve: Callable[[Term], Solution | None],
        scribe: Scribe,
        supply: "Supply | None",
    ) -> "CounterfactualAnswer | None":
        """The answer, if some factorisation has only factors that `solve` can give."""

        def solved(factor: Factor) -> Solution | None:
            return solve(question.sourced(factor))

        def holds(term: Term) -> bool:
            assert supply is not None
            others = singletons(term.free & ~question.pinned)
            return supply.holds(layers.placed_term(term, {b: layers.fold(b) for b in others}))

        layers, found = question.layers, []
        for joint in question.joints:
            if (
                own := joint.shortest(layers, solved, supply.unmeasured if supply else None)
            ) is None:
                return None
            found.append(own)
        return cls(question, solved, scribe, found, holds if supply else None)

    @property
    def sums_to_one(self) -> bool:
        return False

    @cached_property
    def _factors(self) -> list[list[Factor]]:
        return [
            j.factors(hidden) for j, hidden in zip(self.question.joints, self.hidden, strict=True)
        ]

    def lines(self) -> Iterator[Line]:
        yield from self._factorisation()
        yield from self.written(self.records())

    def _factorisation(self) -> Iterator[Line]:
        """Conditioning, a sum over the copies without values, and consistency."""
        question, mean = self.question, Dummy()
        events, bits = question.events, question.graph.bits
        stages: list[list[Expr]] = []
        laws = set()
        for joint, hidden, factors in zip(question.joints, self.hidden, self._factors, strict=True):
            own = events.pairs if not stages else events.pairs[: events.count]
            free = {node: Dummy() for node in bits.names(joint.present & ~hidden & ~joint.pinned)}
            copies = [next(iter(joint.copies.get(node) or [Potential(node)])) for node in free]
            summed = [(joint.worlds.plainest(copy), free[copy.variable]) for copy in copies]
            explicit = [event for factor in factors for event in self._events(factor, free)]
            laws.add(law_between(question.graph, own + summed, explicit))
            plain, *wide = (Probability.of_events(tuple(e)) for e in (own, own + summed, explicit))
            stages.append([plain, *(Summation(term, free) for term in wide)])
        law = "consistency" if "consistency" in laws else "exclusion"
        rules = "conditioning" if events.count else "marginalise", "marginalise", law
        for rule, above, *below in zip(rules, *stages, strict=True):
            if isinstance(question.term, Expectation):
                above = Summation(
                    mean * above.xreplace({MEAN: mean}), {question.term.variable: mean}
                )
            yield Line(rule, above / (below[0] if below else S.One))

    def _events(self, factor: Factor, free: dict[str, Dummy]) -> Iterator[tuple[Any, Basic]]:
        """The members of a factor, as potential outcomes under its actions."""
        bits, size = self.question.graph.bits, self.question.layers.size

        def pair(node: int) -> tuple[str, Basic]:
            (name,) = bits.names(node)
            layer = (factor.places.get(node, node).bit_length() - 1) // size
            values = self.question.values[layer]
            return name, free[name] if name in free and not layer else values[name]

        members, _, acted = factor.term
        for member in singletons(members):
            name, value = pair(member)
            actions = dict(map(pair, singletons(acted & bits.ancestors(member, None, acted))))
            yield Potential(name, actions) if actions else name, value

    def records(self) -> list[Record]:
        """Independence, then the proof of each factor, then the shortening of their product."""
        layers: Any = self.question.layers
        is_long = self.product.length > LONG or has_names(self.product)

        def plan(factor: Factor) -> Tree:
            solution = self.solve(factor)
            records = solution.records()
            if records and (is_long or any(record.lemmas for record in records)):
                lemma = Lemma(solution.query, solution.tree, records=solution.records)
                records = [Record("lemma", None, solution.tree, (lemma,))]
            moved = (r._replace(after=layers.placed(r.after, factor.places)) for r in records)
            return Plan(layers.placed(factor.term, factor.places), tuple(moved))

        products = [
            Sum(product.over, map(plan, factors))
            for product, factors in zip(self.products, self._factors, strict=True)
        ]
        start = Record("independence", None, Sum(0, products[:1], products[1:]))
        records = scheduled(Plan(Sum(0, []), (start,)), cite=False)
        shorten(layers, self.product, Recorder(layers, records), self.allows)
        return polished(records, self.tree)
