import json
import random
from itertools import islice
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings

from symid import (
    Derivation,
    DiscreteSCM,
    E,
    Graph,
    Identification,
    InvalidDerivation,
    NotEstablished,
    P,
    Potential,
    QueryError,
    Summation,
    SymidError,
    identify,
    natural_direct_effect,
    parse,
    path_specific,
)
from symid.formula.problem import read_problem
from symid.io import from_json, load, to_json
from symid.testing import admgs
from tests.identification.counterfactual_queries import random_problems
from tests.identification.sources import problems as with_sources
from tests.identification.test_growth import g_formula, nested_napkin

# Files as version 2 first wrote them. Every release must open them: never regenerate them.
FIXTURES = Path(__file__).parent / "version2"
FRONT_DOOR = Graph("X -> M -> Y; X <-> Y")
MEDIATION = Graph("A -> M -> Y; A -> Y; C -> {M Y}")
c = sympy.Symbol("c", positive=True)
FORMULA = (
    sympy.log(P({"Y": "yes"}, do={"X": c + 1})) / 3
    - 0.1 * sympy.sqrt(c) * sympy.Abs(E("Y", {"X": 0}))
    + sympy.pi * Summation(P("Y", "M") * P("M"), "M")
    + sympy.Max(c, P("Y")) * sympy.Float("1.25e-30", 40)
    + sympy.exp(-2 * c) * 10**30
)


def reopened(result):
    """The result after saving and opening, which must change nothing."""
    saved = from_json(text := to_json(result))
    assert type(saved) is Identification
    assert (str(saved), to_json(saved)) == (str(result), text)
    assert (saved.problem, saved.obstruction) == (result.problem, result.obstruction)
    if result.identifiable:
        assert saved.derivation == result.derivation
        assert saved.derivation.lemmas == result.derivation.lemmas
    if result.identifiable is not None:
        saved.check()
    return saved


def altered(name, change):
    change(document := json.loads((FIXTURES / f"{name}.json").read_text()))
    return json.dumps(document)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("identify", "P(Y | do(X)) = Σ_M P(M | X) Σ_X' P(Y | M, X') P(X')"),
        ("derivation", "P(Y | do(X))\n"),
        ("hedge", "P(Y | do(X)) is not identifiable. {X, Y} and {Y} form a hedge"),
        ("conflict", "P(Y[X=1] | X=0) is not identifiable. Hidden common causes link {W, X, Y}"),
        ("witness", "P(Y(M_a, L(M_ā))) is not identifiable. M is a recanting witness"),
        ("states", "P(Y[X=1] | X=0) = ((Σ_W P(X=1, Y | W, Z) P(W))"),
        ("experiments", "P(Y | do(X)) = P(Y | do(X))"),
        ("missing", "E[Y | do(X)] = Σ_L E[Y | L, R=1, X] P(L)"),
        ("unsupplied", "P(Y | do(X)) is not identifiable. It needs the factor P(Y | do(X))"),
        ("parts", "P(Y | do(X)) = f_5("),
        ("pse", "P(Y_ā(M_a)) = Σ_M P(Y | A=ā, M) P(M | A=a)"),
        ("unproved", "E[Y_ā(M_a)] - E[Y_a] = Σ_{C, M}"),
    ],
)
def test_version_2_opens_and_checks(name, start):
    # As a later release sees it, which may word its reasons and its LaTeX otherwise.
    saved = from_json((FIXTURES / f"{name}.json").read_text().replace('"0.2.0"', '"earlier"'))
    assert type(saved) is (Derivation if name == "derivation" else Identification)
    assert str(saved).startswith(start)
    saved.check()


def test_version_2_without_a_proof_opens():
    assert load(FIXTURES / "graph.json").positions == {"X": (0.5, -1.0)}
    assert load(FIXTURES / "formula.json") == FORMULA + parse("E[Y[X=1, M[X=0]] | X=0]")
    doubt = load(FIXTURES / "doubt.json")
    assert doubt.identifiable is None and "does not settle" in doubt.reason
    with pytest.raises(NotEstablished):
        doubt.check()


def test_formulas_and_path_specific_results_read_back():
    assert from_json(to_json(FORMULA)) == FORMULA
    for graph in (MEDIATION, MEDIATION.replace(bidirected=[("M", "Y")])):
        effect = natural_direct_effect(graph, "A", "Y")
        for result in (effect, effect.of_state("yes"), path_specific(graph, "A", "Y", direct=True)):
            saved = reopened(result)
            assert (saved.selection, saved.baseline) == (result.selection, result.baseline)
            assert saved.mean.query == result.mean.query
            assert from_json(to_json(result.query)) == result.query


def test_counterfactual_results_read_back():
    verdicts = set()
    for number, (graph, query) in enumerate(islice(random_problems(7), 150)):
        states = dict.fromkeys(graph.observed, 2) if number % 3 == 0 else None
        try:
            result = identify(graph, query, data=[None, "experiments"][number % 2], states=states)
        except QueryError:  # Its conditions contradict each other.
            continue
        verdicts.add(type(reopened(result).obstruction).__name__)
    assert verdicts >= {"NoneType", "Conflict"}


def test_a_list_of_sources_reads_back_and_binds_the_check():
    graph, query = Graph("X -> Y; X <-> Y"), P("Y", do="X")
    trial = read_problem(graph, query, ["P(Y | do(X))"], {"X": ["no", "yes"]})
    reopened(Identification(trial, Derivation(query, query)))
    survey = read_problem(graph, query, ["P(X, Y)"])
    with pytest.raises(InvalidDerivation, match=r"still holds P\(Y \| do\(X\)\)"):
        from_json(to_json(Identification(survey, Derivation(query, query)))).check()


@pytest.mark.parametrize("kind", with_sources.KINDS)
def test_results_from_sources_read_back(kind):
    verdicts = set()
    for graph, query, arguments in islice(with_sources.random_problems(5, kind, (3, 4)), 20):
        verdicts.add(reopened(identify(graph, query, **arguments)).identifiable)
    assert len(verdicts) > 1


def test_a_default_source_reads_back_whether_or_not_it_was_listed():
    reopened(identify(Graph("X -> {Y S}; S [selected]"), "P(Y | do(X))"))
    reopened(identify(Graph("X -> Y"), "P(Y | do(X))", data=["P(X, Y)"]))


def test_a_saved_result_evaluates_as_the_original():
    for result in (
        identify(nested_napkin(4), "P(Y | do(X))"),
        natural_direct_effect(MEDIATION, "A", "Y"),
    ):
        joint = DiscreteSCM.random(result.graph, seed=0).joint()
        values = (own.evaluate(joint).to_numpy() for own in (reopened(result), result))
        assert next(values) == pytest.approx(next(values))


def ladder(rungs):
    """A path-specific outcome whose length, written out, doubles with each rung."""
    steps = [f"{{B{i} C{i}}} -> {{B{i + 1} C{i + 1}}}" for i in range(rungs)]
    graph = Graph("; ".join(["A -> {B0 C0}", *steps, f"{{B{rungs} C{rungs}}} -> Y"]))
    return path_specific(graph, "A", "Y", first_edges="B0")


@pytest.mark.parametrize(
    ("family", "growth"),
    [(g_formula, 4.5), (lambda k: identify(nested_napkin(k), "P(Y | do(X))"), 4.5), (ladder, 2.5)],
)
def test_the_size_follows_the_proof(family, growth):
    small, large = family(10), family(20)
    reopened(large)
    assert len(to_json(large)) < growth * len(to_json(small))


def test_a_potential_outcome_may_nest_more_deeply_than_a_formula():
    outcome = Potential("V0", {"A": 1})
    for i in range(1, 1500):
        outcome = Potential(f"V{i}", {"A": 0, f"V{i - 1}": outcome})
    assert from_json(to_json(E(outcome))) == E(outcome)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("identify", lambda d: d.update(formula="P(Y | X)"), "'formula'"),
        ("identify", lambda d: d.update(identifiable=1), "'identifiable'"),
        ("parts", lambda d: d.update(formula=d["formula"][:-1]), "'formula'"),
        ("parts", lambda d: d["answer"]["lemmas"][0]["steps"].pop(1), "lemma 1"),
        ("states", lambda d: d.update(states={}), "'states'"),
        ("states", lambda d: d["problem"].pop("states"), "complement"),
        ("experiments", lambda d: d.update(sources=None), "'sources'"),
        ("experiments", lambda d: d["problem"].pop("sources"), "still holds"),
        ("hedge", lambda d: d["hedge"].update(forest=["Y"]), "'hedge'"),
        ("conflict", lambda d: d["answer"].update(variable="Z"), "two values"),
        ("witness", lambda d: d["answer"].update(witness="L"), "two worlds"),
        ("missing", lambda d: d.update(missing={}), "'missing'"),
        ("missing", lambda d: d.update(sources_used=[]), "'sources_used'"),
        ("missing", lambda d: d["problem"].pop("missing"), "'missing'|'sources'"),
        ("missing", lambda d: d["problem"]["missing"].update(L="R"), "no source supplies"),
        ("unsupplied", lambda d: d["answer"].update(district=["X"], parents=["Z"]), "no factor"),
        ("unsupplied", lambda d: d["answer"].update(parents=["X", "Z"]), "other parents"),
        ("unsupplied", lambda d: d["answer"]["lacks"][1].update(kind="holds"), "another reason"),
        ("unsupplied", lambda d: d["answer"]["lacks"][0].update(nodes=["Z"]), "another reason"),
        ("pse", lambda d: d.update(cross_world=False), "'cross_world'"),
        ("pse", lambda d: d.update(paths=["A -> M -> Y"]), "'paths'"),
        ("pse", lambda d: d["effect"].update(formula="0"), "'effect'.*'formula'"),
        ("pse", lambda d: d["effect"]["answer"]["steps"].pop(1), "'effect'.*step"),
        ("pse", lambda d: d.update(effect=json.loads(altered("unproved", str))), "not the effect"),
    ],
)
def test_a_false_claim_fails_the_check(name, change, cause):
    # As from another release, whose wording alone is excused.
    saved = from_json(altered(name, lambda d: (change(d), d["printing"].update(symid="9"))))
    with pytest.raises(InvalidDerivation, match=cause):
        saved.check()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("identify", lambda d: d["problem"].update(query=0), "another query"),
        ("pse", lambda d: d["problem"]["paths"].pop("state"), "not that of its paths"),
        ("parts", lambda d: d["answer"]["lemmas"][0]["steps"][0].update(lemmas=[0]), "earlier"),
        ("parts", lambda d: d["answer"]["lemmas"].append(d["answer"]["lemmas"][0]), "not rest on"),
        ("unsupplied", lambda d: d["answer"]["lacks"].pop(), "2 items"),
        ("missing", lambda d: d["problem"].update(missing={"Y": "Q"}), "'Q'"),
        # What a later release may add is refused by name, and never passed over.
        ("hedge", lambda d: d["problem"].update(assumptions=[]), "'assumptions'.*upgrade symid"),
        ("hedge", lambda d: d["graph"].update({"lags": 1}), "'lags'.*upgrade symid"),
        ("hedge", lambda d: d["answer"].update(type="interval"), "'interval'.*upgrade symid"),
        ("hedge", lambda d: d["expressions"].append(["policy"]), "'policy'.*upgrade symid"),
        ("hedge", lambda d: d.update(kind="forecast"), "'forecast'.*upgrade symid"),
    ],
)
def test_an_inconsistent_or_later_document_is_refused(name, change, cause):
    with pytest.raises(SymidError, match=cause):
        from_json(altered(name, change))


@settings(max_examples=60)
@given(admgs(min_nodes=3, max_nodes=6, awkward_names=True))
def test_results_read_back_and_check(graph):
    x, z, *_, y = graph.topological_order
    for query in (P(y, do=x), P(y, z, x), E(y, do={z: 1}) - E(y, do={z: 0})):
        reopened(identify(graph, query))


@pytest.mark.parametrize(
    ("thing", "name"),
    [(sympy.gamma(c), "gamma"), (sympy.Function("log")(c), "log"), (sympy.Dummy(), "Dummy")],
)
def test_what_the_format_lacks_is_refused_by_name(thing, name):
    with pytest.raises(SymidError, match=f"cannot save {name}"):
        to_json(thing)


def formula(*entries, version=2):
    fields = {"format": "symid", "version": version, "kind": "formula"}
    return json.dumps(fields | {"expression": len(entries) - 1, "expressions": entries})


X = ["symbol", "x", {}]


def chained(number):
    return ["definition", "f", [0], number], ["part", number + 1, [0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (formula(X, version=3), "upgrade symid"),
        (formula(["add", [0, 0]]), "earlier"),
        (formula(X, ["function", "sympify", [0]]), "no function"),
        (formula(["rational", "99999999", "1"], ["power", 0, 0]), "bits"),
        (formula(X, *(["add", [i, i]] for i in range(60))), "parts"),
        (formula(X, *(["function", "sin", [i]] for i in range(300))), "deep"),
        (formula(X, *(e for i in range(0, 600, 2) for e in chained(i))), "deep"),
        (formula(X, ["definition", "f", [0, 0], 0], 0), "distinct"),
        (formula(X, ["potential", "Y", []]), "another kind"),
        ("[" * 100_000, "deep"),
        ('{"format": 1, "format": 2}', "twice"),
    ],
    ids=range(11),
)
def test_refusals(text, cause):
    with pytest.raises(SymidError, match=cause):
        from_json(text)


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.parent.glob("version?/*.json")),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_damage_gives_an_object_or_a_symid_error(path):
    rng, refused = random.Random(0), 0
    for _ in range(60):
        places = list(slots(document := json.loads(path.read_text())))
        (holder, key), (other, at) = rng.choice(places), rng.choice(places)
        junk = [None, True, -1, 0, 1, 2, 5, 1.5, 10**400, "", "X", [], {}, [[]]]
        holder[key] = json.loads(json.dumps(rng.choice([other[at], rng.choice(junk)])))
        try:
            saved = from_json(json.dumps(document))
            str(saved)
            getattr(saved, "check", str)()
        except SymidError:
            refused += 1
    assert refused > 15
