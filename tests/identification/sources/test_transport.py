"""Transport, against pairs of models that differ in just the named mechanisms."""

import json
import pickle
import random
from itertools import combinations, product

import numpy as np
import pytest

import symid
from symid import Graph, Population, SymidError, Table, transport
from symid.cli import main

AGES = Graph("Z -> {X Y}; X -> Y; X <-> Y")
TRIAL = {"trial": Population("Z", ["P(Y, Z | do(X))"])}
EQUATION = "P*(Y | do(X)) = Σ_Z P^{trial}(Y | do(X), Z) P*(Z)"


class Model:
    """Binary nodes, solved for every value of all the noise."""

    def __init__(self, graph, rng, base=None, differs=()):
        self.graph, self.noise = graph, [*graph.nodes, *graph.bidirected]
        self.inputs = {
            n: [*sorted(graph.parents(n)), *(e for e in graph.bidirected if n in e)]
            for n in graph.nodes
        }
        self.chances = {k: rng.dirichlet([3] * (4 if k in graph.nodes else 2)) for k in self.noise}
        self.tables = {
            n: rng.integers(2, size=[4] + [2] * len(self.inputs[n])) for n in graph.nodes
        }
        for table in self.tables.values():
            table[0], table[1] = 0, 1  # So every stratum occurs.
        if base:
            self.chances = base.chances | {n: self.chances[n] for n in differs}
            self.tables = base.tables | {n: self.tables[n] for n in differs}
        grid = np.indices([len(self.chances[k]) for k in self.noise]).reshape(len(self.noise), -1)
        self.draws = dict(zip(self.noise, grid, strict=True))
        self.weights = np.prod([self.chances[k][own] for k, own in self.draws.items()], axis=0)

    def solved(self, do):
        values = {edge: self.draws[edge] for edge in self.graph.bidirected}
        for n in self.graph.topological_order:
            natural = self.tables[n][(self.draws[n], *(values[k] for k in self.inputs[n]))]
            values[n] = np.full_like(natural, do[n]) if n in do else natural
        return values

    def mean(self, outcome, do, given):
        actual = self.solved({})
        weights = self.weights * np.prod([actual[n] == v for n, v in given.items()], axis=0)
        return weights @ self.solved(do)[outcome] / weights.sum()

    def table(self, seen, acted):
        array = np.zeros([2] * len(acted + seen))
        for states in product((0, 1), repeat=len(acted)):
            values = self.solved(dict(zip(acted, states, strict=True)))
            np.add.at(array[states], tuple(values[n] for n in seen), self.weights)
        return Table(array / array.sum(), acted + seen)


def test_formulas_give_the_targets_numbers():
    rng, numbers, borrowed = random.Random(0), np.random.default_rng(0), set()
    for case in range(150):
        nodes = list("ABCD")
        pairs = list(combinations(nodes, 2))
        graph = Graph(
            nodes=nodes,
            directed=[pair for pair in pairs if rng.random() < 0.7],
            bidirected=[pair for pair in pairs if rng.random() < 0.2],
            latent=["A"] * (case % 5 == 0),
        )
        x, target, tables = rng.choice("BC"), Model(graph, numbers), []

        def study(model, acted, graph=graph, tables=tables):
            free = [n for n in graph.observed if n not in acted]
            seen = [n for n in free if rng.random() < 0.8] or free
            tables.append(model.table(seen, acted))
            return [symid.P(seen, do=acted)]

        own, populations = study(target, []), {}
        for name in ["here", "New York"][: rng.randint(1, 2)]:
            differs = rng.sample(nodes, rng.choice([1, 1, 2]))
            model = Model(graph, numbers, target, differs)
            populations[name] = Population(differs, study(model, rng.choice([[], [x], [x], ["B"]])))
        treated, control = (target.mean("D", {x: v}, {}) for v in (1, 0))
        query, truth = [
            (f"P(D=1 | do({x}=1))", treated),
            (f"E[D | do({x}=1)] - E[D | do({x}=0)]", treated - control),
            (f"P(D[{x}=1]=1 | {x}=0)", target.mean("D", {x: 1}, {x: 0})),
        ][case % 3]
        result = transport(graph, query, target=own, populations=populations)
        if result.identifiable:
            result.check()
            assert result.evaluate(tables).item() == pytest.approx(truth, abs=1e-9), result
            sides = str(result).split(", for any")[0].split(" = ")
            assert [symid.parse(own, result.graph) for own in sides] == [
                result.query,
                result.formula,
            ]
            borrowed |= {case} if "^{" in str(result) else set()
    assert len(borrowed) > 15 and {case % 3 for case in borrowed} == {0, 1, 2}


def test_names_are_printed_everywhere_and_survive_saving():
    asked = transport(AGES, "P*(Y | do(X))", target=["P*(Z)"], populations=TRIAL)
    saved = symid.from_json(symid.to_json(asked))
    saved.check()
    for result in asked, saved, pickle.loads(pickle.dumps(asked)):
        assert str(result) == EQUATION
        assert str(result.formula) == "Σ_Z P(Y | do(X), trial=1, Z) P(Z | trial=0)"
        assert EQUATION.split(" = ")[1] in result.derivation.text()
        page = symid.report(result)
        for latex in (
            result.latex(),
            result.latex(width=30),
            result.derivation.latex(),
            page.latex(),
        ):
            assert r"P^{\text{trial}}(Y" in latex and "P^{*}(Z)" in latex
        assert "<i>P</i><sup><bdi>trial</bdi></sup>(" in page.html()
    assert symid.parse(asked.latex().split(" = ")[1], asked.graph) == asked.formula


def test_a_populations_name_stays_text():
    name = '<b> & "50%" }'
    result = transport(AGES, "P(Y | do(X))", populations={name: TRIAL["trial"]})
    assert symid.parse(str(result).split(" = ")[1], result.graph) == result.formula
    assert r"\text{50}\%" in result.latex() and "<b> &" not in symid.report(result).html()


def test_markers_are_black_squares_with_their_names_beside_them():
    picture = symid.draw(AGES.with_populations({"trial": "Z"}))
    (square,) = (line for line in picture.dot().splitlines() if 'fillcolor="#000000"' in line)
    assert 'label="", shape=box' in square and 'label="trial", shape=none' in picture.dot()
    assert "minimum width=9pt, minimum height=9pt, fill=symid000000" in picture.tikz()


def test_the_mark_is_read_and_written_but_a_count_of_people_is_kept():
    graph = AGES.with_populations({"trial": "Z"})
    assert Graph(str(graph)).populations == {"trial"}
    assert Graph("Z [population=5000]").node_attributes == {"Z": {"population": "5000"}}
    with pytest.raises(SymidError, match="no cause"):
        Graph("A -> T -> Z; T [population]")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"populations": {}}, "empty"),
        ({"populations": {"Z": Population("Y")}}, "'Z' is a node"),
        ({"populations": {"a": ["Z"]}}, "a Population"),
        ({"populations": {1: Population("Z")}}, "must be text"),
        ({"populations": {"a": Population("Q")}}, "population 'a'.*'Q'"),
        ({"populations": {"a": Population("Z", ["P(Q)"])}}, "population 'a'.*'Q'"),
        ({"populations": {"a": Population("Z", "experiments")}}, "must be listed"),
        ({"populations": {"a": Population("Z", [])}, "target": []}, "any data"),
        ({"populations": TRIAL, "target": ["P^{tral}(Z)"]}, "population 'tral'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(SymidError, match=cause):
        transport(AGES, "P(Y | do(X))", **arguments)


def test_the_command_takes_populations(capsys, tmp_path):
    (census := tmp_path / "census.csv").write_text("Z\n0\n1\n1\n1\n")
    (trial := tmp_path / "trial.csv").write_text("X,Z,Y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n")
    saved = str(tmp_path / "proof.json")
    words = ["identify", str(AGES), "P(Y=1 | do(X=1))", "--differs", "trial=Z", "--save", saved]
    words += ["--source", f"P(Z)={census}", "--source", f"P^{{trial}}(Y, Z | do(X))={trial}"]
    assert main(words) == 0
    assert "P*(Y=1 | do(X=1)) = 0.75" in (out := capsys.readouterr().out) and "trial=" not in out
    assert main([*words, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["values"][0]["value"] == 0.75
    assert main(["check", saved]) == 0
    assert "P^{trial}(Y=1" in (out := capsys.readouterr().out) and "trial=" not in out
