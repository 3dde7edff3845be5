from itertools import pairwise

import pytest
from hypothesis import given

import symid
from symid import Graph, QueryError
from symid.render.drawing.highlights import resolve
from symid.testing import dags

FRONT_DOOR = Graph("X -> M -> Y; X <-> Y")


def edges(keys):
    return {"".join(key) for key in keys}


@given(dags(min_nodes=3, max_nodes=7))
def test_a_selection_stresses_the_edges_of_its_listed_paths(graph):
    first, middle, *_, last = graph.topological_order
    through = symid.select_paths(graph, first, last, through=middle)
    for selection in (through, ~through):
        listed = {(u, "->", v) for path in selection for u, v in pairwise(path)}
        assert resolve(graph, selection).bold == listed


def test_paths_are_not_enumerated():
    graph = Graph("; ".join(f"V{i} -> {{A{i} B{i}}} -> V{i + 1}" for i in range(45)))
    assert len(resolve(graph, symid.select_paths(graph, "V0", "V45")).bold) == 180


def test_an_open_path_shows_what_opens_its_collider():
    graph = Graph("Y -> C; C <-> X; C -> D")
    found = resolve(graph, symid.open_path(graph, "X", "Y", given="D"))
    assert (edges(found.bold), found.boxed) == ({"Y->C", "C<->X"}, {"D"})


def test_a_hedge_runs_through_its_hidden_causes_only():
    graph = Graph("X -> H -> M -> Y; X <- U -> M; W -> X; W -> Y; U [latent] W [latent] H [latent]")
    hedge = symid.Hedge(*map(frozenset, ("XM", "M", "X", "Y")))
    found = resolve(graph, hedge)
    assert edges(found.bold) == {"X->H", "H->M", "U->X", "U->M"}
    assert (found.shaded, found.dark) == ({"X", "M"}, {"M"})


def test_each_step_shows_the_edges_that_it_cuts():
    steps = symid.identify(FRONT_DOOR, "P(Y | do(X))").derivation.steps
    cuts = [edges(resolve(FRONT_DOOR, step).cut) for step in steps]
    assert cuts[0] == set() and {"X->M"} in cuts and {"M->Y", "X<->Y"} in cuts


def test_results_show_their_covariates_mediators_or_witness():
    assert resolve(FRONT_DOOR, symid.identify(FRONT_DOOR, "P(Y | do(X))")).shaded == {"M"}
    graph = Graph("X <- Z -> Y; X -> Y")
    assert resolve(graph, symid.identify(graph, "P(Y | do(X))")).boxed == {"Z"}
    graph = Graph("A -> W -> M -> Y; W -> Y")
    assert resolve(graph, symid.path_specific(graph, "A", "Y", ["A -> W -> Y"])).dark == {"W"}
    graph = Graph("A -> M -> Y; A -> Y")
    indirect = symid.natural_indirect_effect(graph, "A", "Y")
    assert edges(resolve(graph, indirect).bold) == {"A->M", "M->Y"}


def test_a_highlight_must_fit_the_graph():
    other = Graph("X -> Y")
    for subject in ("Q", 3, symid.open_path(other, "X", "Y"), symid.identify(other, "P(Y)")):
        with pytest.raises(QueryError):
            resolve(FRONT_DOOR, subject)


def test_a_conflict_shows_its_district_or_its_witness():
    napkin = Graph("W -> Z -> X -> Y; W <-> X; W <-> Y")
    found = resolve(napkin, result := symid.identify(napkin, "P(Y[X=1] | X=0)"))
    assert (found.dark, edges(found.bold)) == ({"W", "X", "Y"}, {"W<->X", "W<->Y", "X->Y"})
    assert resolve(napkin, result.obstruction).bold == found.bold
    chain = Graph("X -> Y")
    assert resolve(chain, symid.identify(chain, "P(Y[X=1]=1, Y[X=0]=0)")).dark == {"Y"}
