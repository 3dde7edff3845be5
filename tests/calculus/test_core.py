"""The core by itself: what it imports, what it accepts, and that it accepts no false step."""

import random
import subprocess
import sys
from dataclasses import replace
from itertools import islice, product

import pytest
import sympy

from symid import (
    Derivation,
    E,
    Graph,
    Hedge,
    Identification,
    InvalidDerivation,
    P,
    Potential,
    Proof,
    QueryError,
    Summation,
    SymidError,
    identify,
    parse,
)
from symid.calculus import Step
from symid.calculus.conversion import Converter
from symid.calculus.core.diagram import Diagram
from symid.calculus.core.syntax import Separation
from symid.calculus.places import places, replaced
from symid.formula.nodes import Term
from symid.formula.problem import Problem
from symid.identification import Conflict
from symid.testing import oracles
from tests.calculus.proofs import is_true
from tests.identification.counterfactual_queries import Units, random_graph, random_problems

COMPLETE = Graph("A -> B -> C; A -> C; A <-> B; B <-> C")


def accepted(graph, step, **options):
    try:
        Derivation(step.before, step.after, [step]).check(graph, partial=True, **options)
    except InvalidDerivation:
        return False
    return True


def test_it_imports_neither_sympy_nor_the_kernel():
    code = (
        "import sys, symid.calculus.core.proofs, symid.calculus.core.obstructions\n"
        "assert not {'sympy', 'numpy', 'symid._kernel', 'symid.graph'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_its_separation_is_that_of_paths():
    rng, verdicts = random.Random(0), []
    for _ in range(1500):
        graph = random_graph(rng, rng.randint(3, 6))
        x, y, *others = rng.sample(graph.nodes, len(graph.nodes))
        given = [node for node in others if rng.random() < 0.4]
        into, out = ([node for node in graph.nodes if rng.random() < 0.15] for _ in range(2))
        diagram = Diagram(graph.nodes, graph.directed, graph.bidirected)
        verdicts.append(
            diagram.separated(Separation(*map(frozenset, ([x], [y], given, into, out))))
        )
        cuts = {"cut_incoming": into, "cut_outgoing": out}
        assert verdicts[-1] == oracles.separated_by_paths(graph, x, y, given, **cuts)
    assert 300 < sum(verdicts) < 1200


def test_a_bias_formula_can_be_proved_by_hand():
    """VanderWeele and Arah (2011): the crude contrast less the effect, for a confounder U."""
    graph = Graph("U -> {X Y}; X -> Y")
    bias = (
        "(sum_U (E[Y | X=1, U] - E[Y | X=1, U=0]) (P(U | X=1) - P(U)))"
        " - (sum_U (E[Y | X=0, U] - E[Y | X=0, U=0]) (P(U | X=0) - P(U)))"
    )
    proof = Proof(graph, "E[Y | X=1] - E[Y | X=0] - E[Y | do(X=1)] + E[Y | do(X=0)]")
    proof = proof.marginalise("U", "E[Y | do(X)]").rule(3, "X", "P(U | do(X))")
    proof = proof.rule(2, "X", "E[Y | do(X), U]").rewrite(bias)
    proof.derivation.check(graph)
    with pytest.raises(InvalidDerivation):
        proof.rewrite(bias.replace("P(U | X=0)", "P(U | X=1)"))


def random_expression(rng, depth):
    if not depth:
        outcome, *others = rng.sample("ABC", 3)
        given = {name: rng.choice([0, sympy.Symbol(name)]) for name in others[: rng.randrange(3)]}
        return rng.choice([P, P, E])(outcome, given)
    first, second = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    return rng.choice(
        [first + second, first - 2 * second, first * second, first * second, first / P("B", "A")]
        + [Summation(first * second, rng.choice("ABC"))] * 2
    )


def multiplied_out(expr):
    if isinstance(expr, Summation):
        terms = sympy.Add.make_args(multiplied_out(expr.body))
        return sympy.Add(*[Summation(term, expr.bound) for term in terms])
    if isinstance(expr, Term) or not expr.args:
        return expr
    return sympy.expand_mul(
        expr.func(*map(multiplied_out, expr.args)).expand(deep=False), deep=False
    )


def test_the_distributive_law_holds_and_proves_nothing_false():
    rng, changed, refused = random.Random(0), 0, 0
    for _ in range(150):
        before = random_expression(rng, 3)
        after = multiplied_out(before)
        changed += after != before
        assert accepted(COMPLETE, Step("algebra", before, after)), (before, after)
        part, route, _ = rng.choice(
            [p for p in places(after) if isinstance(p.part, Term)] or [None]
        )
        wrong = Step("algebra", before, replaced(after, {route: random_expression(rng, 0)}))
        refused += not accepted(COMPLETE, wrong)
        assert not accepted(COMPLETE, wrong) or is_true(COMPLETE, wrong), (part, wrong)
    assert changed > 50
    assert refused > 130


@pytest.mark.parametrize(
    "equation",
    [
        "1 / (P(A) + P(B)) + 1 / P(C) == (P(A) + P(B) + P(C)) / (P(A) P(C) + P(B) P(C))",
        "(P(A) - P(B))^2 == P(A)^2 - 2 P(A) P(B) + P(B)^2",
        "sqrt(P(A)) sqrt(sum_B P(A, B)) == P(A)",
        "exp(P(A)) exp(sum_B P(A, B)) == exp(2 P(A))",
    ],
)
def test_more_identities(equation):
    before, after = map(parse, equation.split("=="))
    assert accepted(COMPLETE, Step("algebra", before, after))
    assert not accepted(COMPLETE, Step("algebra", before, after + P("A")))


def test_too_many_brackets_are_refused_with_the_limit():
    brackets = [P("A") + n * P("B") + P("C", {"A": n}) for n in range(1, 20)]
    step = Step("algebra", sympy.Mul(*brackets), P("A"))
    with pytest.raises(InvalidDerivation, match="over 20,000 terms"):
        Derivation(step.before, step.after, [step]).check(COMPLETE)


def tampered(rng, graph, term):
    pairs = [list(term.parts[0]), list(term.parts[1])]
    own = rng.choice([part for part in pairs if part])
    variable, value = own.pop(place := rng.randrange(len(own)))
    potential = Potential(variable) if isinstance(variable, str) else variable
    do, node = dict(potential.do), rng.choice(graph.observed)
    values = [0, 1, *(v for _, v in term.assignments)]
    match rng.randrange(4):
        case 0:
            do[node] = rng.choice(values)
        case 1 if do:
            del do[rng.choice(sorted(do))]
        case 2:
            do[node] = Potential(node, {rng.choice(graph.observed): rng.randrange(2)})
        case _:
            value = rng.choice(values) if isinstance(term, type(P("A"))) else value
    own.insert(place, (Potential(potential.variable, do), value))
    return type(term)(*pairs, term.interventions)


def holds_in(units, step):
    symbols = sorted(step.before.free_symbols | step.after.free_symbols, key=str)
    for case in islice(product((0, 1), repeat=len(symbols)), 8):
        at = dict(zip(symbols, case, strict=True))
        try:
            before = units.formula(step.before, at)
        except (TypeError, ZeroDivisionError):
            continue
        is_defined = before is not None and sympy.S(before).is_finite
        if is_defined and abs(before - units.formula(step.after, at)) > 1e-9:
            return False
    return True


def test_a_tampered_counterfactual_step_is_rejected_unless_it_is_still_true():
    rng, verdicts = random.Random(0), []
    for seed, (graph, query) in enumerate(islice(random_problems(5, (3, 4)), 340)):
        try:
            result = identify(graph, query, data="experiments")
        except QueryError:
            continue
        steps = result.derivation.steps if result.identifiable and len(graph.bidirected) < 3 else ()
        units = Units(graph, seed) if steps else None
        for step in [step for step in steps if step.separation is None] * 3:
            if not (terms := [p for p in places(step.after) if isinstance(p.part, Term)]):
                continue
            part, route, _ = rng.choice(terms)
            rule = rng.choice([step.rule, step.rule, "consistency", "exclusion", "independence"])
            try:
                wrong = Step(
                    rule, step.before, replaced(step.after, {route: tampered(rng, graph, part)})
                )
            except SymidError:
                continue
            verdicts.append(accepted(graph, wrong))
            assert not verdicts[-1] or holds_in(units, wrong), (graph, wrong)
    assert verdicts.count(True) > 100
    assert verdicts.count(False) > 200


@pytest.mark.parametrize(
    ("graph", "rule", "equation", "holds"),
    [
        ("X -> Y", "consistency", "P(Y[X=1], X=1) == P(Y, X=1)", True),
        ("X -> Y", "exclusion", "P(Y[X=1], X=1) == P(Y, X=1)", False),
        ("X -> Y", "consistency", "P(Y[X=1], X=0) == P(Y, X=0)", False),
        ("X -> Y", "independence", "P(Y[X=1], X=0) == P(Y[X=1]) P(X=0)", True),
        ("X -> Y; X <-> Y", "independence", "P(Y[X=1], X=0) == P(Y[X=1]) P(X=0)", False),
        ("U -> {X Y}; X -> Y", "independence", "P(Y[X=1], X=0) == P(Y[X=1]) P(X=0)", False),
        ("X -> Y", "independence", "P(Y[X=1]=1, Y[X=0]=0) == P(Y[X=1]=1) P(Y[X=0]=0)", False),
        ("X -> M -> Y", "exclusion", "P(Y[X=1, M=0], X) == P(Y[M=0], X)", True),
        ("X -> M -> Y", "exclusion", "P(Y[X=1, M[X=0]], X) == P(Y[X=0], X)", True),
        (
            "X -> Y",
            "algebra",
            "1 == P(Y[X=1]=1, Y[X=0]=0) / (sum_X P(Y[X=1]=1, Y[X=0]=0, X))",
            False,
        ),
    ],
)
def test_the_counterfactual_rules(graph, rule, equation, holds):
    assert accepted(Graph(graph), Step(rule, *map(parse, equation.split("==")))) == holds


def test_the_complement_needs_two_known_states():
    step = Step("complement", parse("P(Y[X=1], X=0)"), parse("P(Y[X=1]) - P(Y[X=1], X=1)"))
    verdicts = [
        accepted(Graph("X -> Y"), step, states=s) for s in ({"X": 2}, {"X": 3}, {"Y": 2}, {})
    ]
    assert verdicts == [True, False, False, False]


def test_a_lemma_is_checked_and_applies_only_to_its_instances():
    graph = Graph("X -> Y")
    lemma = identify(graph, "P(Y | do(X))").derivation
    step = Step("lemma", parse("2 E[Y | do(X=1)]"), parse("2 E[Y | X=1]"), lemmas=(lemma,))
    assert accepted(graph, step)
    assert not accepted(graph, replace(step, after=parse("2 E[Y | X=0]")))
    assert not accepted(graph, replace(step, lemmas=()))
    assert not accepted(
        graph, replace(step, lemmas=(identify(graph, "P(Y | do(X=0))").derivation,))
    )
    with pytest.raises(InvalidDerivation, match="lemma 1, step 1"):
        Derivation(step.before, step.after, [step]).check(Graph("X -> Y; X <-> Y"))


@pytest.mark.parametrize(
    ("formula", "sources", "holds"),
    [
        ("P(Y | X)", ["P(X, Y, Z)"], True),
        ("P(Y | X)", ["P(Y | X, Z)", "P(X, Z)"], False),
        ("P(Y | X, Z=1)", ["P(X, Y | Z=1)"], True),
        ("P(Y | X, Z)", ["P(X, Y | Z=1)"], False),
        ("P(Y | X, Z=1)", ["P(X, Y, Z=1)"], True),
        ("P(Z=1 | X)", ["P(X, Y, Z=1)"], False),
        ("P(Y)", ["P(X, Y, Z=1)"], False),
        ("E[Z]", ["P(Z=1)"], False),
        ("E[Y | do(X=0), Z]", ["P(Y, Z | do(X))"], True),
        ("P(Y | do(X=0))", ["P(Y | do(X=1))"], False),
        ("P(Y)", ["P(Y | do(X))"], False),
        ("P(Y | do(X, Z))", "experiments", True),
        ("P(Y[X=1] | X=0)", "experiments", False),
    ],
)
def test_a_formula_needs_a_source_for_each_term(formula, sources, holds):
    try:
        Derivation(parse(formula), parse(formula)).check(Graph("Z -> X -> Y"), data=sources)
    except InvalidDerivation as error:
        assert not holds and "no source supplies" in str(error)
    else:
        assert holds


def test_no_obstruction_is_accepted_for_a_query_that_has_a_formula():
    rng, tried, refusals = random.Random(0), 0, 0
    for graph, query in islice(random_problems(9, (3, 4)), 250):
        try:
            result = identify(graph, query)
        except QueryError:
            continue
        refusals += result.identifiable is False
        if result.identifiable is False:
            result.check()
        # Straight to the core, since the engine would see that it has a formula.
        converter = Converter(result.problem)
        arguments = converter.diagram, converter.sources, converter.probability(query)
        for _ in range(12 * bool(result.identifiable)):
            inner, outer = (
                frozenset(rng.sample(graph.observed, rng.randint(1, 2))) for _ in range(2)
            )
            claims = (
                Conflict(inner, rng.choice(graph.observed)),
                Hedge(inner | outer, inner, outer - inner, inner),
            )
            for claim in claims:
                tried += 1
                with pytest.raises(InvalidDerivation):
                    claim.check(*arguments)
    assert tried > 2000
    assert refusals > 25


def test_a_result_with_another_query_s_obstruction_fails_its_check():
    graph = Graph("X -> Y -> Z; X <-> Y; W")
    hedge = identify(graph, "P(Y | do(X))").hedge
    Identification(
        Problem(graph, parse("P(Z | do(X))")), replace(hedge, outcomes=frozenset("Z"))
    ).check()
    for query in ("P(Z | do(Y))", "P(Z | do(X), Y)", "P(Y, W | do(X)) / P(Y | do(X))"):
        with pytest.raises(InvalidDerivation):
            Identification(Problem(graph, parse(query)), hedge).check()


def test_a_result_with_another_query_s_proof_fails_its_check():
    result = Identification(Problem(COMPLETE, P("B", do="A")), Derivation(P("B"), P("B")))
    with pytest.raises(InvalidDerivation, match="from this query"):
        result.check()


def test_a_lemma_brings_in_no_term_whose_condition_may_be_impossible():
    term, one = parse("P(Y=1 | Y=1, X=x, X=1)"), sympy.S.One
    lemma = Derivation(term, one, [Step("algebra", term, one)])
    step = Step("lemma", one, term.subs("x", 0), lemmas=(lemma,))
    assert not accepted(Graph("X -> Y"), step)
    assert accepted(Graph("X -> Y"), replace(step, before=step.after, after=one))


def test_a_value_must_be_among_the_known_states():
    """By the complement P(X=7) would be 0, and by positivity it could divide."""
    step = Step("algebra", sympy.S.One, parse("P(X=7) / (sum_Y P(X=7, Y))"))
    assert accepted(Graph("X -> Y"), step)
    assert not accepted(Graph("X -> Y"), step, states={"X": 2})


@pytest.mark.parametrize("state", [sympy.sqrt(2), sympy.pi, sympy.E])
def test_a_source_at_an_irrational_state_supplies_no_other(state):
    graph, source = Graph("X -> Y"), P("Y", {"X": state})
    Derivation(source, source).check(graph, data=[source])
    with pytest.raises(InvalidDerivation, match="no source supplies"):
        Derivation(P("Y", {"X": 0}), P("Y", {"X": 0})).check(graph, data=[source])


def nested(wrap, depth):
    expr = P("A", "B")
    for level in range(depth):
        expr = wrap(expr, level)
    return expr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: 1 + (P("A") + P("B")) ** -(10**9), "over 20,000 terms"),
        (lambda: sympy.Float(10) ** 10**9 * P("A"), "exponent between"),
        (lambda: nested(lambda e, _: sympy.Pow(e, e, evaluate=False), 40), "over 1,000,000 parts"),
        (
            lambda: nested(lambda e, n: Summation(e**8 * P(*"ABA"[n % 2 :][:2]), "AB"[n % 2]), 6),
            "does not follow",
        ),
    ],
)
def test_work_that_would_not_end_is_not_begun(make, message):
    step = Step("algebra", make(), P("A"))
    with pytest.raises(InvalidDerivation, match=message):
        Derivation(step.before, step.after, [step]).check(COMPLETE)


def test_lemmas_may_rest_on_each_other_to_any_depth():
    proof = Derivation(term := P("A"), term)
    for _ in range(1100):
        proof = Derivation(term, term, [Step("lemma", term, term, lemmas=(proof,))])
    proof.check(COMPLETE)
    assert len(proof.lemmas) == 1100


def test_a_sum_does_not_capture_a_symbol_inside_a_value():
    total, outer = parse("sum_C P(B | A, C)"), Summation.symbol("C")
    for changed in (total.subs("A", 1 - outer), total.xreplace({sympy.Symbol("A"): 1 - outer})):
        assert outer in changed.free_symbols


@pytest.mark.parametrize(
    ("before", "after", "holds"),
    [
        ("E[A | A=3]", "3", True),
        ("E[A | A=3]", "2", False),
        ("E[A | B=3]", "3", False),
        ("sum_B B P(A=(B) | A=3)", "3", False),
        ("sum_A A^2 P(A | A=3)", "3", False),
    ],
)
def test_the_mean_of_a_known_variable(before, after, holds):
    assert accepted(COMPLETE, Step("sum out", parse(before), parse(after))) == holds


def test_one_sum_over_two_copies_of_a_variable():
    query = "sum_{z, z'} z P(Y[X=1], Z[X=1]=z, Z[X=0]=z')"
    identify(Graph("Z -> X -> Y; Z -> Y"), query).check()
