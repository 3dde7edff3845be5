from itertools import pairwise
from xml.etree import ElementTree

import pytest

from symid import Graph, draw, independent
from tests.render.drawing.test_layout import crossed
from tests.render.drawing.test_pictures import NAMES
from tests.tex import compile_document

CONFOUNDED = Graph("Z -> X -> Y; Z -> Y; X <-> Y")
TRIAL = Graph('age -> {drug "blood pressure"}; drug -> "blood pressure" -> stroke; drug <-> stroke')


def texts(picture):
    return sorted(e.text for e in ElementTree.fromstring(picture.svg()).findall(".//{*}text"))


def test_a_split_node_takes_edges_in_on_one_half_and_out_on_the_other():
    scene = draw(CONFOUNDED.swig({"X": 1}))._scene
    (split,) = scene.splits
    assert scene.centres["X"].real < split.bar.real < scene.centres["X=1"].real
    keys = {edge.key for edge in scene.edges}
    assert {("Z", "->", "X"), ("X=1", "->", "Y[X=1]"), ("X", "<->", "Y[X=1]")} < keys


def test_settings_are_subscripts(with_graphviz):
    assert texts(draw(CONFOUNDED.swig("X"))) == ["X", "Y", "Z", "x", "x"]
    assert "$Y_{X{=}1}$" in draw(CONFOUNDED.twin({"X": 1})).tikz()


@pytest.mark.parametrize("do", ["drug", {"drug": "yes"}])
def test_edges_keep_off_the_other_half(do):
    assert not crossed(draw(TRIAL.swig(do))._scene)


def test_text_stays_text_and_compiles(with_graphviz):
    pictures = [draw(independent(CONFOUNDED, "Y[X=1, Z[X=0]]", "Y", "X=0"))]
    for cause, effect in pairwise(NAMES[::2]):
        graph = Graph(directed=[(cause, effect)])
        pictures += [draw(graph.swig({cause: effect})), draw(graph.twin(cause))]
        assert texts(pictures[-2]) == sorted([cause, effect, *[f"{cause}={effect}"] * 2])
    compile_document("\n\n".join(picture.tikz() for picture in pictures), ("amsmath", "tikz"))
