import json
import pickle
import random
from itertools import combinations, islice

import pytest

import symid
from symid import Graph, GraphError, PartialGraph, markov_equivalent
from tests.graph import members as brute


def shared_marks(graphs, otherwise):
    return {
        pair: mark if all(other[pair] == mark for other in graphs) else otherwise
        for pair, mark in graphs[0].items()
    }


def test_a_pdag_has_the_arrows_and_the_members_of_its_definition():
    for dag, graph in brute.random_classes("pdag", 60, seed=0, most_edges=8):
        expected = brute.members(graph)
        assert brute.marks_of(dag) in expected
        assert brute.marks_of(graph) == shared_marks(expected, "-")
        listed = [brute.marks_of(member) for member in graph.dags()]
        assert len(listed) == len(expected) and all(member in listed for member in expected)
        for other in brute.equivalent(graph):
            assert (brute.diagram(other, graph.nodes) in graph) == (other in expected)


@pytest.mark.parametrize("selected", [0, 2])
def test_a_mag_has_the_independencies_and_ancestors_of_its_dag(selected):
    rng = random.Random(1)
    for _ in range(40):
        dag = brute.random_dag(rng, 5, 2, selected, density=0.3)
        mag, marks = dag.mag(), brute.marks_of(dag)
        expected = brute.independencies(marks, mag.nodes, dag.selected)
        assert brute.independencies(brute.marks_of(mag), mag.nodes) == expected
        for (u, v), mark in brute.marks_of(mag).items():
            assert (mark == "-") == (v in brute.ancestors(marks, [u, *dag.selected]))
        for graph in (mag, dag.pag()):
            assert dag in graph and markov_equivalent(graph, dag)
            for u, v in combinations(mag.nodes, 2):
                for given in brute.subsets(set(mag.nodes) - {u, v}):
                    assert graph.d_separated(u, v, given) == ((u, v, given) in expected)


def test_a_pag_has_the_marks_that_all_its_mags_share():
    for _, graph in brute.random_classes("pag", 30, seed=2):
        assert brute.marks_of(graph) == shared_marks(brute.members(graph), "o")


def test_a_pag_with_selection_has_them_too():
    graph = Graph("{A B} -> S; {B C} -> T; {C D} -> U; {D A} -> V; D -> E; {S T U V} [selected]")
    pag = graph.pag()
    assert len(pag.undirected) == 4
    assert brute.marks_of(pag) == shared_marks(brute.equivalent(pag, ("->", ">-", ">>", "--")), "o")


@pytest.mark.parametrize("kind", ["pdag", "mag", "pag"])
def test_possible_ancestors_are_ancestors_in_some_member(kind):
    for _, graph in brute.random_classes(kind, 30, seed=2):
        above = {
            node: set().union(*(brute.ancestors(own, [node]) for own in brute.members(graph)))
            for node in graph.nodes
        }
        for node in graph.nodes:
            assert graph.possible_ancestors(node) == above[node]
            assert graph.possible_descendants(node) == {v for v in above if node in above[v]}


def test_an_edge_is_visible_just_if_a_hidden_cause_would_change_the_mag():
    for _, mag in brute.random_classes("mag", 60, seed=3, size=6, most_edges=12):
        for edge in mag.directed:
            confounded = mag.member.replace(bidirected=[*mag.bidirected, edge])
            assert (edge in mag.visible_edges) == (confounded.mag() != mag)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("pdag { A -- B -- C -- D -- A }", "among {A, B, C, D} makes a cycle or a new collider"),
        ("pdag { A -> B -> C -> A }", "cycle"),
        ("pdag { A <-> B }", "no PDAG: it has the edge A <-> B"),
        ("cpdag { A -> B }", "colliders imply A -- B"),
        ("mag { A @-> B }", "no MAG: it has the edge A @-> B"),
        ("mag { A -> B -> C; A <-> C }", "A is an ancestor of C"),
        ("mag { A -> B; A <-> B }", "at most one edge"),
        ("mag { A -> B -- C }", "A -> B points into the edge B -- C"),
        ("mag { A <-> B <-> C <-> D; B -> D; C -> A }", "no set separates A from D"),
        ("pag { A @-> C; B @-> C; C @-> D }", "colliders imply C -> D"),
        ("pag { A @-> C; B @-> C; C @-@ D }", "no PAG"),
        ("pag { A @-@ B; A [latent] }", "observed variable"),
        ("A -> B", "does not show"),
    ],
)
def test_a_graph_that_is_not_of_its_class_is_refused(text, reason):
    with pytest.raises(GraphError, match=reason.replace("{", r"\{")):
        PartialGraph(text)


def test_background_knowledge():
    chain = PartialGraph("pdag { A -- B -- C }")
    assert PartialGraph("pdag { A -> B -- C }") == chain.orient([("A", "B")])
    assert chain.orient([("A", "B")]).cpdag() == chain
    with pytest.raises(GraphError, match="it must be C <- B"):
        chain.orient([("A", "B"), ("C", "B")])
    with pytest.raises(GraphError, match="no edge joins them"):
        chain.orient([("A", "C")])


def test_members_are_listed_lazily():
    clique = Graph(directed=list(combinations("ABCDEFGHIJKLMNO", 2))).cpdag()
    assert len(set(islice(clique.dags(), 50))) == 50


def test_it_is_a_value():
    graph = PartialGraph("pag { X [exposure]; X @-> Y [label=a]; Z @-> Y }")
    again = pickle.loads(pickle.dumps(graph))
    assert again == graph == PartialGraph(str(graph)) == PartialGraph("Y <-o Z; X o-> Y")
    assert hash(again) == hash(graph) and again.edge_attributes == graph.edge_attributes
    assert not markov_equivalent(graph, Graph("X -> Y -> Z"))
    with pytest.raises(AttributeError):
        graph.kind = "mag"


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: symid.front_door.is_valid(graph, "X", "Y", "Z"),
        lambda graph: symid.instruments(graph, "X", "Y"),
        lambda graph: symid.natural_direct_effect(graph, "X", "Y"),
        lambda graph: symid.select_paths(graph, "X", "Y"),
        lambda graph: symid.LinearSCM(graph),
        lambda graph: symid.bounds(graph, "P(Y=1 | do(X=1))"),
        lambda graph: symid.open_path(graph, "X", "Y"),
        lambda graph: graph.parents("Y"),
        lambda graph: graph.twin("X"),
    ],
)
def test_a_mag_never_passes_for_a_diagram(call):
    with pytest.raises(GraphError, match=r"a MAG \(a PartialGraph\)"):
        call(PartialGraph("mag { X -> Z -> Y }"))


def test_the_corpus(corpus):
    for line in map(json.loads, (corpus / "classes.jsonl").read_text().splitlines()):
        if line.get("invalid"):
            with pytest.raises(GraphError, match="no PAG"):
                PartialGraph(line["graph"])
            continue
        PartialGraph(line["graph"])
        if "dag" in line:
            dag = Graph(line["dag"])
            assert dag.cpdag() == PartialGraph(line["cpdag"])
            assert dag.replace(latent=line["latents"]).mag() == PartialGraph(line["mag"])
