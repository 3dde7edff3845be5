"""The core's normal forms, by numbers: each must have the value of the expression that it is of."""

import json
import math
import os
import random
import subprocess
import sys
from itertools import product

import pytest
import sympy

from symid import E, Graph, InvalidDerivation, P, Potential, QueryError, Summation, parse
from symid.calculus import Derivation, Step
from symid.calculus.conversion import Converter
from symid.calculus.core.algebra import Call, Form, Joint, Sum, is_positive
from symid.calculus.core.reading import Reader
from symid.calculus.core.rules import complement, counterfactual_rule
from symid.formula.nodes.parts import Definition
from symid.formula.problem import Problem
from symid.graph.potentials import from_rows
from tests.identification.counterfactual_queries import random_graph
from tests.identification.response_models import Responses

SYMBOLS = sympy.symbols("a b c")
FUNCTIONS = {"+": lambda *own: sum(own), "value": float, "power": math.pow}
FUNCTIONS |= {"Abs": lambda *own: abs(own[0])}


def random_expression(rng, depth, worlds):
    """Few names, so that terms meet. A value may be another node's, or arithmetic, or summed."""

    def value(node):
        own = SYMBOLS["ABC".index(node)]
        return rng.choice([own] * 6 + [0, 1, 1 - own, rng.choice(SYMBOLS), rng.choice(SYMBOLS)])

    def variable(node, chance):
        settings = [name for name in "ABC" if rng.random() < chance]
        nested = {n: variable(n, chance / 2) if rng.random() < 0.3 else value(n) for n in settings}
        return Potential(node, nested)

    if not depth:
        nodes = rng.choices("ABC", k=3) if worlds else rng.sample("ABC", 3)
        events = [(variable(node, 0.3 * worlds), value(node)) for node in nodes]
        cut, end = sorted(rng.choices((1, 2, 3), k=2))
        if rng.random() < 0.15:
            return E(events[0][0], events[1:end])
        return P(events[:cut], events[cut:end])
    first, second = (random_expression(rng, n, worlds) for n in (depth - 1, rng.randrange(depth)))
    node = rng.choice("ABC")
    bound = {node: rng.choice([SYMBOLS["ABC".index(node)]] * 4 + [*SYMBOLS])}
    return rng.choice(
        [lambda: Summation(first * second, bound), lambda: Summation(first, bound)] * 3
        + [lambda: first * second, lambda: first / second, lambda: first / Summation(first, bound)]
        + [lambda: first + second, lambda: first - second, lambda: first * rng.choice(SYMBOLS)]
        + [lambda: first ** rng.choice([2, -2, sympy.S.Half, sympy.Rational(3, 2), second])]
        + [lambda: rng.choice([sympy.exp, sympy.log, sympy.Abs])(first)]
    )()


def value_of(part, model, at):
    def inner(own):
        return value_of(own, model, at)

    def state(own):
        return sympy.Integer(round(inner(own)))

    def read(variable, actions):
        rows = [(variable, actions)] if isinstance(variable, str) else variable
        rows = [(n, {p: v if isinstance(v, int) else [state(v)] for p, v in do}) for n, do in rows]
        return from_rows(rows)

    match part:
        case Form(number, powers):
            return number * math.prod(math.pow(inner(factor), n) for factor, n in powers)
        case Joint(events, actions):
            return model.value(P([(read(v, actions), state(x)) for v, x in events]), {})
        case Sum(scope, body):
            cases = product((0, 1), repeat=len(scope))
            labels = [label for label, _ in scope]
            return sum(value_of(body, model, at | dict(zip(labels, c, strict=True))) for c in cases)
        case Call(name, arguments):
            return (FUNCTIONS.get(name) or getattr(math, name))(*map(inner, arguments))
        case ("number", number):
            return number
    return at[part]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "rule", ["algebra", "exclusion", "consistency", "independence", "complement"]
)
def test_a_normal_form_has_the_value_of_its_expression(rule, seed=0, count=60):
    rng, compared = random.Random(f"{rule} {seed}"), 0
    for number in range(count):
        graph = random_graph(rng, 3)
        model = Responses(graph, dict.fromkeys("ABC", 2), number, functions=3)
        converter = Converter(Problem(graph, sympy.S.One))
        options = {"on_joint": counterfactual_rule(converter.diagram, rule)}
        if rule in ("algebra", "complement"):
            states = converter.value(sympy.S.Zero), converter.value(sympy.S.One)
            options = {"on_joint": complement("A", *states)} if rule == "complement" else {}
        at = {symbol: rng.randrange(2) for symbol in SYMBOLS}
        try:
            is_plain = rule == "algebra" and rng.random() < 0.7
            expr = random_expression(rng, rng.randrange(4) + is_plain, not is_plain)
            form = Reader(converter.diagram, {}, **options).form(converter.whole(expr))
        except (QueryError, InvalidDerivation):
            continue
        if math.isfinite(truth := model.value(expr, at)):
            found = value_of(form, model, {("symbol", s.name): v for s, v in at.items()})
            assert found == pytest.approx(truth, rel=1e-6, abs=1e-6), (graph, expr, at)
            assert truth > 0 or not is_positive(form), (graph, expr, at)
            compared += 1
    assert compared > count / 3


def test_lemmas_and_parts_capture_no_symbol(seed=0, count=60):
    """A term inside sums gives way to something of the same value, which has sums of its own."""
    rng, verdicts = random.Random(seed), []
    graph, (a, b, c) = Graph("A -> B -> C; A -> C"), sympy.symbols("A B C")
    model = Responses(graph, dict.fromkeys("ABC", 2), seed)
    body = parse("sum_C P(B | A, C) P(C | A)")
    right = body * P("C") / parse("sum_A P(A, C)")
    lemma = Derivation(P("B", "A"), right, [Step("algebra", P("B", "A"), right)])
    part = Definition("f", (a, b), body).head
    for _ in range(count):
        rule, old, new = rng.choice([("lemma", lemma.query, right), ("definition", part, body)])
        first = dict(zip((a, b, c), rng.choices([a, b, c, sympy.S.Zero, 1 - c], k=3), strict=True))
        second = first | rng.choice([{}, {rng.choice([a, b, c]): rng.choice([a, b, c])}])
        sides = [old.xreplace(first), new.xreplace(second)]
        for node in rng.choices("ABC", k=rng.randrange(4)):
            bound, weight = {node: rng.choice([a, b, c])}, P({node: rng.choice([a, b, c])}) ** 2
            sides = [Summation(side * weight, bound) for side in sides]
        try:
            Derivation(*sides, [Step(rule, *sides, None, (lemma,))]).check(graph, partial=True)
        except InvalidDerivation:
            verdicts.append(False)
            continue
        verdicts.append(True)
        for case in product((0, 1), repeat=3):
            before, after = (
                model.value(own, dict(zip((a, b, c), case, strict=True))) for own in sides
            )
            assert before == pytest.approx(after), sides
    assert min(verdicts.count(True), verdicts.count(False)) > count / 8


def verdicts(seed, count):
    """Whether each of some sums equals itself once its variables are summed in another order."""
    rng, found = random.Random(seed), []
    graph, copies = random_graph(rng, 3), sympy.symbols("a:d")
    while len(found) < count:
        try:
            parts = [random_expression(rng, rng.randrange(3), False) for _ in range(3)]
            body = sympy.Mul(*(own.subs(SYMBOLS[0], rng.choice(copies)) for own in parts))
        except QueryError:
            continue
        sides = [body, body]
        for side in (0, 1):
            for symbol in rng.sample(copies, 4):
                sides[side] = Summation(sides[side], {"A": symbol})
        try:
            Derivation(*sides, [Step("algebra", *sides)]).check(graph, partial=True)
        except InvalidDerivation as error:
            found += [False] * ("does not follow" in str(error))
        else:
            found.append(True)
    return found


def test_the_order_of_sums_does_not_matter_whatever_the_hash_seed():
    code = "from tests.calculus.test_normal_forms import *; print(json.dumps(verdicts(0, 40)))"
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
        assert json.loads(printed) == [True] * 40
