from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symid
from symid import Graph
from symid.render.drawing import draw
from symid.testing import admgs

NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"


def assert_apart(scene):
    for a, b in combinations(scene.nodes, 2):
        offset = scene.centres[a] - scene.centres[b]
        room = scene.nodes[a].half + scene.nodes[b].half
        assert abs(offset.real) > room.real or abs(offset.imag) > room.imag


def crossed(scene):
    return {
        (edge.key, name)
        for edge in scene.edges
        for point in (edge.curve.at(step / 100) for step in range(100))
        for name, node in scene.nodes.items()
        if name not in edge.key
        and abs((point - scene.centres[name]).real) < node.half.real - 2
        and abs((point - scene.centres[name]).imag) < node.half.imag - 2
    }


@settings(max_examples=40)
@given(admgs(max_nodes=7, awkward_names=True), st.data())
def test_nodes_never_overlap_whatever_the_positions(graph, data):
    number = st.integers(-2, 2) | st.floats(allow_nan=False, allow_infinity=False)
    positions = st.dictionaries(st.sampled_from(graph.nodes), st.tuples(number, number))
    picture = draw(graph.replace(positions=data.draw(positions)))
    assert_apart(picture._scene)
    assert "nan," not in picture.dot()


@pytest.mark.parametrize("text", [NAPKIN, "A -> B -> C -> D; A -> {C D}; A <-> B; B <-> D"])
def test_the_fallback_keeps_edges_off_nodes(without_dot, text):
    scene = draw(Graph(text))._scene
    assert_apart(scene)
    assert not crossed(scene)


def test_published_graphs_are_clear(corpus):
    for path in sorted((corpus / "published").glob("*.dagitty")):
        scene = draw(symid.read(path))._scene
        assert_apart(scene)
        assert not crossed(scene), path.name


def test_y_grows_downward_and_control_points_bend_edges():
    scene = draw(Graph('A [pos="0,0"] B [pos="2,0"] C [pos="1,2"] A -> B [pos="1,1"]'))._scene
    a, b, c = (scene.centres[name] for name in "ABC")
    assert a.real < c.real < b.real
    assert scene.edges[0].curve.at(0.5).imag == pytest.approx(a.imag + (c.imag - a.imag) / 4)
    assert c.imag < a.imag


def test_neither_bidirected_edges_nor_declaration_order_move_nodes():
    assert draw(Graph(NAPKIN))._scene.centres == draw(Graph("W -> Z -> X -> Y"))._scene.centres
    assert draw(Graph(NAPKIN)).dot() == draw(Graph("Y <-> W; X <-> W; Y <- X <- Z <- W")).dot()


def test_the_fallback_leaves_room_for_long_edges(corpus, without_dot):
    graph = symid.read(corpus / "published" / "shrier_2008.dagitty").replace(positions={})
    assert not crossed(draw(graph)._scene)
