import random
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import pytest
import sympy

from symid import Graph, InvalidDerivation, P, Summation, SymidError, identify, parse
from symid.calculus import Derivation, Separation, Step
from symid.calculus.places import places, replaced
from symid.formula.nodes import Term
from symid.testing import admgs, examples
from tests.calculus.proofs import FRONT_DOOR, NAPKIN, is_true, random_proofs

COMPLETE = Graph("A -> B -> C; A -> C; A <-> B; B <-> C")


def accepted(graph, step):
    try:
        Derivation(step.before, step.after, [step]).check(graph, partial=True)
    except InvalidDerivation:
        return False
    return True


def test_it_imports_nothing_of_identification():
    code = (
        "import sys, symid, symid.calculus.checker, symid.calculus.printing\n"
        "g = symid.Graph('X -> Y')\n"
        "symid.calculus.Proof(g, 'P(Y | do(X))').rule(2, 'X').derivation.check(g)\n"
        "assert not [name for name in sys.modules if name.startswith('symid.identification')]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_derivation_is_accepted_and_true():
    rules = set()
    for number, (graph, proof) in enumerate(islice(random_proofs(0), 150)):
        proof.check(graph)
        rules.update(step.rule for step in proof.steps)
        if number < 40:
            assert all(is_true(graph, step, number) for step in proof.steps), (graph, proof)
    assert rules >= {"rule 1", "rule 2", "rule 3", "marginalise", "chain rule", "conditioning"}


def mutated_part(rng, graph, part, scope):
    node = rng.choice(graph.nodes)
    if isinstance(part, Term):
        roles = [part.outcomes, part.conditions, part.interventions]
        values = [role.pop(node) for role in roles if node in role]
        values += [scope.get(node, sympy.Symbol(node))] * 2 + [sympy.Symbol(node), 0, 1]
        rng.choice([*roles, {}])[node] = rng.choice(values)
        return rng.choice([type(part)(*roles)] * 6 + [part**2, 1 / part, sympy.S.One])
    if isinstance(part, Summation) and rng.random() < 0.5:
        name, symbol = rng.choice(part.bound)
        rest = [pair for pair in part.bound if pair[1] != symbol]
        return Summation(part.body.xreplace({symbol: sympy.Symbol(name)}), rest)
    return rng.choice([Summation(part, node), Summation(part * P(node), node), 2 * part])


def mutated(rng, graph, step):
    if rng.random() < 0.25 and step.separation:
        field = rng.choice(["x", "y", "given", "cut_incoming", "cut_outgoing"])
        nodes = getattr(step.separation, field) ^ {rng.choice(graph.nodes)}
        return replace(step, separation=replace(step.separation, **{field: nodes}))
    side = rng.choice(["before", "after"])
    expr = getattr(step, side)
    part, route, scope = rng.choice([p for p in places(expr) if not p.part.is_Atom])
    return replace(step, **{side: replaced(expr, {route: mutated_part(rng, graph, part, scope)})})


def test_a_tampered_step_is_rejected_unless_it_is_still_true(seed=1, proofs=120):
    rng, verdicts = random.Random(seed), []
    for graph, proof in islice(random_proofs(seed, 7), proofs):
        steps = [step for step in proof.steps if not (step.before.is_Atom or step.after.is_Atom)]
        for step in rng.choices(steps, k=15) if steps else ():
            try:
                tampered = mutated(rng, graph, step)
            except SymidError:
                continue
            if tampered != step:
                verdicts.append(accepted(graph, tampered))
                assert not verdicts[-1] or is_true(graph, tampered), (graph, tampered)
    assert verdicts.count(True) > 20
    assert verdicts.count(False) > 1000


def test_a_proof_holds_in_another_graph_only_if_it_is_true_there():
    verdicts = []
    for seed, (graph, proof) in enumerate(islice(random_proofs(2, 6), 100)):
        size = len(graph.nodes)
        (other,) = examples(admgs(min_nodes=size, max_nodes=size), 1, seed=seed)
        assert set(other.nodes) == set(graph.nodes)
        for step in proof.steps:
            if step.separation:
                verdicts.append(accepted(other, step))
                assert not verdicts[-1] or is_true(other, step), (other, step)
    assert min(verdicts.count(True), verdicts.count(False)) > 30


def test_a_proof_for_another_graph_is_refused_with_the_open_path():
    proof = identify(FRONT_DOOR, "P(Y | do(X))").derivation
    with pytest.raises(InvalidDerivation, match=r"step 2 \(rule 2\).*path M <-> X is open"):
        proof.check(Graph("X -> M -> Y; X <-> Y; X <-> M"))
    with pytest.raises(InvalidDerivation, match=r"step 1 .*no node 'M'"):
        proof.check(Graph("X -> Y"))
    with pytest.raises(InvalidDerivation, match="'M', which is hidden"):
        proof.check(FRONT_DOOR.replace(latent="M"))
    with pytest.raises(InvalidDerivation, match="no source"):
        proof.check(FRONT_DOOR.replace(selected="M"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rule": "rule 4"}, "no rule 'rule 4'"),
        ({"rule": "rule 1"}, "the rule asks for"),
        ({"rule": "rule 3"}, "the rule asks for"),
        ({"separation": None}, "no separation"),
        ({"rule": "algebra"}, "takes no separation"),
        ({"rule": "algebra", "separation": None}, "not follow by plain probability"),
        ({"separation": Separation("Y", "X", "M", "M", "X")}, "is open"),
        ({"separation": Separation("M", "M", cut_outgoing="M")}, "two sides"),
        ({"separation": Separation("M", ())}, "two sides"),
        ({"separation": Separation("M", "Q", cut_outgoing="Q")}, "no node 'Q'"),
        ({"after": P("Y", "X")}, "not follow by this rule"),
        ({"after": "P(Y | X)"}, "not a sympy expression"),
        ({"before": P("Y")}, "not start from the result of step 1"),
    ],
)
def test_errors_name_the_step_and_the_cause(change, message):
    proof = identify(FRONT_DOOR, "P(Y | do(X))").derivation
    steps = list(proof.steps)
    steps[1] = replace(steps[1], **change)
    with pytest.raises(InvalidDerivation, match=f"step 2 .*{message}"):
        replace(proof, steps=steps).check(FRONT_DOOR)


def test_the_chain_runs_from_the_query_to_a_formula_without_actions():
    proof = identify(NAPKIN, "P(Y | do(X))").derivation
    broken = [replace(proof, query=P("Y", "X")), replace(proof, formula=P("Y", "X"))]
    broken += [replace(proof, steps=()), replace(proof, steps=proof.steps[::-1])]
    broken += [
        replace(proof, steps=proof.steps[:i] + proof.steps[i + 1 :])
        for i in range(len(proof.steps))
    ]
    for derivation in broken:
        with pytest.raises(InvalidDerivation):
            derivation.check(NAPKIN)
    unfinished = Derivation(proof.query, proof.steps[0].after, proof.steps[:1])
    unfinished.check(NAPKIN, partial=True)
    with pytest.raises(InvalidDerivation, match="still holds P"):
        unfinished.check(NAPKIN)


def test_rule_3_does_not_cut_the_ancestors_of_a_condition():
    graph = Graph("Z -> W; Z <-> Y")
    step = Step("rule 3", P("Y", "W", "Z"), P("Y", "W"), Separation("Y", "Z", "W", "Z"))
    assert not is_true(graph, step)
    assert not accepted(graph, step)
    assert not accepted(graph, replace(step, separation=Separation("Y", "Z", "W")))


@pytest.mark.parametrize(
    "equation",
    [
        "P(A | B) == P(B | A) P(A) / (sum_A' P(B | A') P(A'))",
        "E[C] == sum_{A, B} E[C | A, B] P(A, B)",
        "E[C | A] P(A) == sum_C C P(A, C)",
        "(sum_A P(C | A, B) P(A))^2 == sum_{A, A'} P(C | A, B) P(A) P(C | A', B) P(A')",
        "sum_{A, A'} P(C | A) P(A')^2 P(B | A') == sum_{A, A'} P(C | A') P(A) P(A, B)",
        "sum_A (E[C | A, B=1] - E[C | A, B=0]) P(A) "
        "== (sum_A E[C | A, B=1] P(A)) - (sum_A E[C | A, B=0] P(A))",
        "sum_{A, B} P(C | A, B) P(B) P(A) / (sum_B' P(C | A, B') P(B')) == 1",
        "log(sum_B P(A, B)) == log(P(A))",
        "sum_B P(B, C | do(A)) == P(C | do(A))",
    ],
)
def test_identities_of_plain_probability(equation):
    before, after = map(parse, equation.split("=="))
    for step in (Step("algebra", before, after), Step("algebra", after, before)):
        assert is_true(COMPLETE, step)
        assert accepted(COMPLETE, step)


@pytest.mark.parametrize(
    "equation",
    [
        "sum_A P(B) == P(B)",
        "sum_A P(B) == sum_C P(B)",
        "sum_A P(A)^2 == 1",
        "sum_A 1 / P(A) == 1",
        "sum_A P(B | A) == P(B)",
        "sum_A P(B | do(A)) P(A) == P(B)",
        "sum_A P(A, B=(A)) == P(B=(A))",
        "sum_A P(A, B=(1 - A)) == P(B=(1 - A))",
        "sum_A P(B=(A)) == 1",
        "sum_A A P(A) == 1",
        "P(A) sum_A P(B | A) == sum_A P(A) P(B | A)",
        "sum_{A, A'} P(B | A) P(A') == sum_A P(B | A) P(A)",
        "(sum_A P(B | A))^2 == sum_A P(B | A)^2",
        "sum_A 1 / P(B | A) == 1 / (sum_A P(B | A))",
        "sum_A P(A)^2 / (sum_A' P(B | A') P(A)) == sum_A P(A)^2 / (sum_A' P(B | A) P(A'))",
        "P(B | A=1) P(A=0) == P(B, A=1)",
        "P(B | A=1) P(A) == P(B, A)",
        "sum_B P(B) == P(B)",
        "E[B] == P(B)",
        "sum_A log(P(A)) == 0",
        "sum_A (P(A) + 1) == 2",
        "sqrt(P(A)) == P(A)",
    ],
)
def test_fallacies_of_plain_probability(equation):
    before, after = map(parse, equation.split("=="))
    assert not accepted(COMPLETE, Step("algebra", before, after))
    assert not accepted(COMPLETE, Step("algebra", after, before))


def test_zero_over_zero_cannot_be_brought_in():
    # Without an edge both differences are zero, and a later rule 1 would prove that 1 = 0.
    ratio = parse("(P(A | B) - P(A)) / (P(A, B) / P(B) - P(A))")
    with pytest.raises(InvalidDerivation, match="may be zero"):
        Derivation(sympy.S.One, ratio, [Step("algebra", sympy.S.One, ratio)]).check(Graph("A; B"))


def test_what_is_not_arithmetic_is_refused():
    slope = sympy.Derivative(P("A"), sympy.Symbol("A"))
    assert not accepted(COMPLETE, Step("algebra", slope, slope))
    assert not accepted(COMPLETE, Step("algebra", sympy.zoo * P("A"), sympy.zoo * P("A")))
    loose = {"B": Summation.symbol("B")}
    bayes = P({"A": 1} | loose) / P(loose, {"A": 1})
    assert not accepted(COMPLETE, Step("algebra", P({"A": 1}), bayes))


def test_a_divisor_of_the_query_may_cancel_and_come_back():
    graph, ratio = Graph("X; Y"), parse("E[Y | do(X=1)] / E[Y | do(X=0)]")
    forth = Step("rule 3", ratio, sympy.S.One, Separation("Y", "X", cut_incoming="X"))
    back = replace(forth, before=forth.after, after=forth.before)
    Derivation(ratio, ratio, [forth, back]).check(graph, partial=True)
    assert not accepted(graph, back)


@pytest.mark.parametrize("sign", [1, -1])
def test_rounding_proves_nothing(sign):
    same = [parse(text) for text in ("P(A)", "sum_B P(A, B)", "sum_C P(A, C)")]
    for _ in same:
        same.append(same.pop(0))
        total = same[0] + sign * 1e20 * same[1] - sign * 1e20 * same[2]
        assert not accepted(COMPLETE, Step("algebra", total, sympy.S.Zero))
        assert accepted(COMPLETE, Step("algebra", total, P("A")))


@pytest.mark.parametrize("weights", [(0.1, 0.7), (1 / 3, 1 / 3), (0.123456, 1e-7)])
def test_float_weights_may_be_collected(weights):
    graph = Graph("C -> X")
    query = sum(weight * P("C", do={"X": x}) for x, weight in enumerate(weights))
    identify(graph, query).derivation.check(graph)


def test_an_absolute_value_ignores_the_sign_alone():
    graph = Graph("X -> M -> Y; X <-> Y; C -> Y")
    identify(graph, abs(parse("E[C | do(X=1)] - E[Y | do(X=0)]"))).derivation.check(graph)
    gap = P("A") - P("B")
    assert not accepted(COMPLETE, Step("algebra", abs(gap), gap))
    assert not accepted(COMPLETE, Step("algebra", abs(gap), abs(gap + 2 * P("B"))))
