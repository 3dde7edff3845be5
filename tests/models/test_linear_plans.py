"""Which regression a fit runs, and what its label says."""

import random
import re
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from symid import Graph, LinearSCM, NotEstablished
from tests.models.linear_truth import Truth

CONTROLS = ["exper", "black", "south", "married", "smsa"]
RIVALS = "{Z1 Z2} -> X -> Y; X <-> Y; Z1 <-> A <-> Y; Z2 <-> B <-> Y; A -> Z2; B -> Z1"


def random_graph(seed):
    rng = random.Random(seed)
    nodes = [f"V{i}" for i in range(rng.randint(5, 8))]
    return Graph(
        nodes=nodes,
        directed=[pair for pair in combinations(nodes, 2) if rng.random() < 0.4],
        bidirected=[pair for pair in combinations(nodes, 2) if rng.random() < 0.22],
        latent=[node for node in nodes[2:] if rng.random() < 0.07],
        adjusted=[node for node in nodes if rng.random() < 0.15],
    )


def two_stage(y, regressors, instruments):
    """The coefficients by name; both arguments are frames."""
    x, z = (np.column_stack([np.ones(len(y)), part]) for part in (regressors, instruments))
    fitted = z @ np.linalg.lstsq(z, x, rcond=None)[0]
    return dict(zip(regressors, np.linalg.lstsq(fitted, y, rcond=None)[0][1:], strict=True))


def follow(fitted, frame, cause, effect):
    """Do what an edge's label says."""
    label, frame, raw = fitted.coefficient(cause, effect).method, frame.copy(), frame

    def named(pattern):
        found = re.search(pattern + r" (?:\{(.*?)\}|(\w+))", label)
        return (found[1] or found[2]).split(", ") if found else []

    for node, causes in re.findall(r"from (\w+) the direct effect of \{(.*?)\}", label):
        for parent in causes.split(", "):
            frame[node] -= fitted.coefficient(parent, node).value * raw[parent]
    given, instruments = named("given"), named("instruments?")
    if label.startswith("least squares on all parents"):
        given = sorted(fitted.graph.parents(effect) - {cause})
    instrumented = named(r"\} for") or [cause]
    for name in named("indicators for"):
        indicators = pd.get_dummies(raw[name], prefix=name, drop_first=True, dtype=float)
        frame, raw = frame.join(indicators), raw.join(indicators)
        for listed in (given, instruments):
            if name in listed:
                listed[:] = [*(other for other in listed if other != name), *indicators]
    exogenous = frame[instruments] if instruments else raw[[cause]]
    return two_stage(frame[effect], raw[instrumented + given], exogenous.join(raw[given]))[cause]


def test_whoever_follows_a_label_gets_the_number():
    seen = Counter()
    for seed in range(60):
        graph = random_graph(seed).project()
        frame = Truth(graph, seed).frame(np.random.default_rng(seed), 80)
        fitted = LinearSCM(graph).fit(frame)
        for edge, found in fitted.coefficients.items():
            assert follow(fitted, frame, *edge) == pytest.approx(found.value), found.method
            seen[found.method.split()[0], "subtracting" in found.method] += 1
    assert len(seen) == 6
    assert min(seen.values()) >= 2


def test_labels_with_indicators_can_be_followed():
    rng = np.random.default_rng(0)
    region, judge, hidden = (
        rng.integers(12, size=400),
        rng.integers(4, size=400),
        rng.normal(size=400),
    )
    x = rng.normal(size=12)[region] + np.array([0, 2, -1, 1])[judge] + hidden
    y = x + 2 * rng.normal(size=12)[region] + hidden + rng.normal(size=400)
    frame = pd.DataFrame({"R": region, "J": judge, "X": x, "Y": y})
    fitted = LinearSCM(Graph("J -> X -> Y; X <-> Y; R -> {X Y}")).fit(frame, categorical="J")
    assert "indicators for {J, R}" in fitted.coefficient("X", "Y").method
    for edge, found in fitted.coefficients.items():
        assert follow(fitted, frame, *edge) == pytest.approx(found.value), found.method


def test_labels_name_the_parts_that_are_not_listed():
    graph = Graph("X -> U -> M -> Y; U [latent]")
    fitted = LinearSCM(graph).fit(Truth(graph).frame(np.random.default_rng(0), 30))
    assert fitted.total_effect("X", "Y").method == "products of coefficients; X -> M by regression"
    formulas = LinearSCM(Graph("Z -> X -> M -> Y; X -> Y; X <-> Y")).identify_coefficients()
    assert formulas["X", "Y"].explanation.endswith("subtracting from Y the direct effect of {M}")


def summary(ask, *ends):
    try:
        found = ask(*ends)
    except NotEstablished:
        return []
    test = found.overidentification or ()
    return [found.value, found.standard_error, *found.interval, found.first_stage_f or 0, *test]


def test_no_result_depends_on_names_or_on_the_order_of_edges():
    instrumented = 0
    for seed, graph in enumerate([*map(random_graph, range(25)), *[Graph(RIVALS)] * 4]):
        rng = random.Random(seed)
        new = dict(zip(graph.nodes, rng.sample("abcdefgh", len(graph.nodes)), strict=True))
        renamed = Graph(
            nodes=sorted(new.values()),
            directed=[(new[u], new[v]) for u, v in graph.directed[::-1]],
            bidirected=[(new[v], new[u]) for u, v in graph.bidirected[::-1]],
            latent=[new[node] for node in graph.latent],
            adjusted=[new[node] for node in graph.adjusted],
        )
        frame = Truth(graph, seed).frame(np.random.default_rng(seed), 150)
        frame[graph.observed[0]] = frame[graph.observed[0]].round() ** 3
        first = LinearSCM(graph).fit(frame)
        second = LinearSCM(renamed).fit(frame.rename(columns=new)[::-1])
        for u, v in permutations(graph.observed, 2):
            for name in ["total_effect", *["coefficient"] * ((u, v) in graph.directed)]:
                expected = summary(getattr(first, name), u, v)
                found = summary(getattr(second, name), new[u], new[v])
                assert found == pytest.approx(expected, rel=1e-3, abs=1e-9)
                instrumented += bool(expected and expected[4])
    assert instrumented > 30


def test_a_fit_establishes_all_that_the_formulas_do_and_rightly():
    for seed in range(100, 160):
        graph = random_graph(seed)
        truth, model = Truth(graph, seed), LinearSCM(graph)
        fitted = model.fit(truth.frame(np.random.default_rng(seed), 40, exact=True))
        assert set(fitted.not_established) <= set(model.identify_coefficients().not_established)
        for edge, found in fitted.coefficients.items():
            assert found.value == pytest.approx(truth.beta[edge])


@pytest.mark.parametrize(
    ("drawn", "undrawn"),
    [
        ("Z -> X -> Y; X <-> Y; C -> {X Y}", "C -> Z"),
        ("Z -> X -> Y; X <-> Y; C -> Y", "C <-> Z; C -> X"),
        ("Z -> X -> Y; X <-> Y; C -> X; C <-> Y", "C -> Z"),
        ("Z -> X -> Y; X <-> Y; C -> Y; C <-> Y", "C -> Z"),
        ("Z -> X -> Y; X <-> Y; U -> {C Y}; U [latent]", "C -> Z"),
        ("Z -> X -> Y; X <-> Y; W -> A -> Y; A <-> Y", "Z <-> W"),
        ("{Z W} -> {X A} -> Y; X <-> Y; A <-> Y; C -> {Z Y}; C <-> Y", "C -> W"),
        ("Z -> X -> M -> Y; X <-> Y; M <-> Y; C -> M", "C -> Z"),
        ("X -> M -> Y; X <-> Y; C -> Y; D -> M", "C <-> D"),
        ("C -> X -> Y; D -> Y; D <-> Y", "D -> C"),
        ("Z -> X -> Y; X <-> Y; C [adjusted]", "C -> {Z Y}"),
        ("{Z C} -> X -> Y; X <-> Y; C [adjusted]", "C -> Y"),
        ("X -> Y; C [adjusted]; X <-> B <-> Y; B [adjusted]", "C -> {X Y}"),
    ],
)
def test_edges_that_people_leave_out_do_no_harm(drawn, undrawn):
    truth = Truth(Graph(f"{drawn}; {undrawn}"))
    fitted = LinearSCM(Graph(drawn)).fit(truth.frame(np.random.default_rng(0), 40, exact=True))
    path = ("X", "M", "Y") if "M" in drawn else ("X", "Y")
    assert fitted.total_effect("X", "Y").value == pytest.approx(truth.along([path]))


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("X -> Y -> C", "least squares on all parents of Y"),
        ("X -> Y; X <-> C <-> Y", "least squares on all parents of Y"),
        ("X -> Y; X -> C", "regression given {C}"),
        ("X -> Y; P -> {X C}; C <-> Y", "regression given {C, P}"),
        ("C -> X -> Y; X <-> Y", "instrument C"),
        ("Z -> X -> Y; X <-> Y; X -> C", "instrument Z"),
    ],
)
def test_a_marked_node_is_controlled_for_just_where_that_is_valid(text, method):
    truth = Truth(Graph(text + "; C [adjusted]"))
    fitted = LinearSCM(truth.graph).fit(truth.frame(np.random.default_rng(0), 40, exact=True))
    assert fitted.coefficient("X", "Y").method == method
    assert fitted.coefficient("X", "Y").value == pytest.approx(truth.beta["X", "Y"])


@pytest.mark.parametrize(
    ("targets", "marked"), [("educ lwage", True), ("educ lwage", False), ("educ", True)]
)
def test_card(corpus, targets, marked):
    text = f"nearc4 -> educ -> lwage; educ <-> lwage; {{{' '.join(CONTROLS)}}} -> {{{targets}}}"
    model = LinearSCM(Graph(text).replace(adjusted=CONTROLS * marked))
    fitted = model.fit(corpus / "data" / "card.csv", missing="drop")
    assert fitted.total_effect("educ", "lwage").value == pytest.approx(0.12416, abs=5e-6)
    assert (fitted.rows, fitted.dropped) == (3003, 7)


def test_card_by_least_squares_has_its_usual_values(corpus):
    frame, causes = pd.read_csv(corpus / "data" / "card.csv").dropna(), ["educ", *CONTROLS]
    fitted = LinearSCM(Graph(directed=[(cause, "lwage") for cause in causes])).fit(frame)
    found = {cause: fitted.coefficient(cause, "lwage").value for cause in causes}
    assert found == pytest.approx(two_stage(frame.lwage, frame[causes], frame[causes]))
