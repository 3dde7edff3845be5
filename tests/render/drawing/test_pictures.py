import sys
from xml.etree import ElementTree

import pytest

import symid
from symid import Graph, GraphError, MissingExtra, SymidError
from symid.render.drawing import MAX_NODES, draw
from tests.tex import compile_document

NAMES = [r"\N", r"a\l", "<b>x</b>", "a&b", "&amp;", "&#65;", "5%_#", 'say "hi"', "end\\", "{a|b}"]
NAMES += ["血圧", "node", r"\input{x}", "a]b,c", "$x^2~$"]
AWKWARD = Graph(
    directed=[(name, "Y") for name in NAMES],
    node_attributes={"Y": {"label": r"\G <i>", "image": "photo.png", "URL": "page.html"}},
    edge_attributes={("a&b", "->", "Y"): {"label": r"\E & 1", "href": "page.html"}},
)
MARKED = Graph(
    "X [exposure] Y [outcome] U [latent] Z [adjusted] S [selected] N; U -> X -> Y -> S; X <-> Z"
)
BOW = Graph('"<X>" -> Y; "<X>" <-> Y')


def test_text_stays_text(with_graphviz):
    picture = draw(AWKWARD)
    shown = [e.text for e in ElementTree.fromstring(picture.svg()).findall(".//{*}text")]
    assert sorted(shown) == sorted([*NAMES, r"\G <i>", r"\E & 1"])
    for source in (picture.dot(), picture.tikz()):
        assert "photo.png" not in source and "page.html" not in source


def test_tikz_compiles_and_fits_the_page():
    front_door = symid.identify(Graph("X -> M -> Y; X <-> Y"), "P(Y | do(X))")
    pictures = [draw(AWKWARD), draw(MARKED), draw(Graph()), draw(Graph(nodes=["long name " * 9]))]
    pictures += [draw(front_door.graph, step) for step in front_door.derivation.steps]
    pictures.append(draw(symid.identify(BOW, 'P(Y | do("<X>"))')))
    row = {f"{'wide' * 6}{i}": (i, 0) for i in range(MAX_NODES)}
    pictures.append(draw(Graph(nodes=row, positions=row)))
    check = r"\ifdim\wd0>\textwidth\errmessage{too wide}\fi\box0\par"
    body = "".join(rf"\setbox0\hbox{{{picture.tikz()}}}{check}" for picture in pictures)
    compile_document(body, ("amsmath", "tikz"))


def test_roles_differ_without_colour():
    nodes = draw(MARKED)._scene.nodes.values()
    assert (
        len({(n.boxed, n.hidden, n.thick, n.double, n.text_colour == "ffffff") for n in nodes}) == 6
    )


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.tex", b"% Needs")],
)
@pytest.mark.parametrize("graph", [MARKED, Graph()], ids=["marked", "empty"])
def test_the_extension_chooses_the_format(with_graphviz, tmp_path, graph, name, start):
    draw(graph).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_refusals_name_the_cause(tmp_path):
    with pytest.raises(SymidError, match=r"not \.jpg"):
        draw(MARKED).save(tmp_path / "a.jpg")
    with pytest.raises(SymidError, match="no such folder"):
        draw(MARKED).save(tmp_path / "missing" / "a.tex")
    with pytest.raises(SymidError, match="dpi"):
        draw(MARKED).png(dpi=0)
    with pytest.raises(GraphError, match="at most 150 nodes"):
        draw(Graph(nodes=map(str, range(MAX_NODES + 1))))


def test_a_missing_program_or_extra_gives_the_command(with_graphviz, without_dot, monkeypatch):
    with pytest.raises(MissingExtra, match="apt install graphviz"):
        draw(MARKED).svg()
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(MissingExtra, match=r"pip install .*\[draw\]"):
        draw(MARKED).svg()
    assert draw(MARKED).tikz().count(r"\node") == 6


def test_jupyter_shows_graphs_and_failures(with_graphviz):
    assert BOW._repr_mimebundle_()["image/svg+xml"].startswith("<svg")
    page = symid.identify(BOW, 'P(Y | do("<X>"))')._repr_mimebundle_()["text/html"]
    assert "<img" in page and "hedge" in page and "<X>" not in page
    recanting = symid.path_specific(Graph("A -> W -> M -> Y; W -> Y"), "A", "Y", ["A -> W -> Y"])
    assert "witness" in recanting._repr_mimebundle_()["text/html"]
    assert symid.identify(BOW, "P(Y)")._repr_mimebundle_() == {}
    assert Graph(nodes=map(str, range(51)))._repr_mimebundle_() == {}


def test_jupyter_falls_back_to_text(without_dot):
    assert BOW._repr_mimebundle_() == {}
    assert symid.identify(BOW, 'P(Y | do("<X>"))')._repr_mimebundle_() == {}
    assert "install" in draw(BOW)._repr_mimebundle_()["text/plain"]
