import pytest
from sympy import Symbol

from symid import Graph, LinearSCM, SymidError, adjustment, read
from symid.io import lavaan, parse_graph


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("y ~ x + z, x ~ ~z, # two", "x -> y; z -> y; x <-> z"),
        ("y1 + y2 ~ x; y1 ~~ y2", "x -> y1; x -> y2; y1 <-> y2"),
        ("y ~ x +\n  z # it's\n\n  + w\nw ~\n x", "x -> y; z -> y; w -> y; x -> w"),
        ("f =~ NA*a + start(1)*b\n! note\nf ~~ 1*f", "f -> a; f -> b; f [latent]"),
        ("f <~ a + b", "a -> f; b -> f; f [latent]"),
        ("y ~ 1 + 0.5?x\nz ~ 0\nw ~~ w", "x -> y; z; w"),
        ("y ~ 0*x + z; x ~~ 0.0*z", "z -> y; x"),
        ("y ~ a*x + 0*x; w ~ a*z", "x; y; z; w"),
        ("y ~ a*x\ntotal := a * (1 + a)^2\nz ~ y", "x -> y -> z"),
        ("library(lavaan)\nmodel <- ' # it's\r\n y ~ x\r\n'\r\n", "x -> y"),
        ('"\ny ~ x\n"', "x -> y"),
        ("'y ~ x # done'", "x -> y"),
        ("`blood pressure` ~ dose.mg", 'dose.mg -> "blood pressure"'),
    ],
)
def test_formulas(text, clean):
    written = parse_graph(text, "ggdag")
    assert written == Graph(clean)
    assert Graph(text).replace(bidirected=written.bidirected) == written


def test_dagify_arguments():
    graph = Graph("""dag <- ggdag::dagify(
        y ~ x + u, x ~ u + v,
        exposure = "x", outcome = 'y', latent = c("u", "v"),
        labels = c("x" = "Dose, in mg ~ (#1)"),
        coords = list(x = c(x = 1, y = 2), y = c(x = -1, y = 3))
    )""")
    assert (graph.exposures, graph.outcomes, graph.latent) == ({"x"}, {"y"}, {"u", "v"})
    assert graph.node_attributes["x"] == {"label": "Dose, in mg ~ (#1)"}
    assert graph.positions == {"x": (1, 1), "y": (2, -3)}


def test_labels_and_numbers_reach_the_linear_model():
    model = LinearSCM(Graph('m ~ a*x; y ~ label("b")*m + (-2)*x; w ~ a*x; y ~~ c*w'))
    assert model.total_effect("x", "y") == Symbol("a") * Symbol("b") - 2
    assert model.coefficient("x", "w") == Symbol("a")
    assert model.noise_covariance("w", "y") == Symbol("c")


@pytest.mark.parametrize(
    ("text", "covariances"),
    [
        ("y ~ x + z", "x z"),
        ("y ~ x; w ~ z", "w y, x z"),
        ("y ~ m + z; m ~ x", "x z"),
        ("y ~ x + 0*z", "x z"),
        ("y ~ x + z; x ~~ 0*z", ""),
        ("y ~ x + z + w; x ~~ z", "x z"),
        ("y ~ x + z + w; x ~~ x", "w z"),
        ("y ~ x + z + w; x ~ 1", "w z"),
        ("y ~ x + z + w; x ~~ y", "w z, x y"),
        ("f =~ a + b; g =~ c + d", "f g"),
        ("f =~ a + b; g =~ c + d; h =~ f + g", ""),
        ("f =~ a + b; y ~ f + x", ""),
        ("f =~ a + b; f ~ x; y ~ x", "f y"),
        ("f =~ a + b; a ~ x; y ~ x", ""),
        ("f =~ a + b; y ~ a + x", ""),
        ("c <~ 1*x1 + x2; f =~ a + b; y ~ c + f", "c f, x1 x2"),
        ("c <~ x1 + x2; y ~ c + z", "x1 x2, x1 z, x2 z"),
        ("c <~ x1 + x2; x1 ~~ y", "x1 x2, x1 y"),
    ],
)
def test_the_covariances_are_those_of_sem(text, covariances):
    assert ", ".join(map(" ".join, Graph(text).bidirected)) == covariances


def test_covariates_need_adjustment_in_lavaan_but_not_in_ggdag(tmp_path):
    text = "y ~ x + z"
    for name in ("m.lav", "m.txt", "m.formula", "m.ggdag"):
        (tmp_path / name).write_text(text)
    for graph in (Graph(text), read(tmp_path / "m.lav"), read(tmp_path / "m.txt")):
        assert list(adjustment.minimal_sets(graph, "x", "y")) == [{"z"}]
    for graph in (
        Graph(f"dagify({text})"),
        parse_graph(f"dagify({text})", "lavaan"),
        read(tmp_path / "m.formula"),
        read(tmp_path / "m.ggdag"),
        read(tmp_path / "m.lav", "ggdag"),
        lavaan.parse(text, sem_defaults=False),
    ):
        assert graph == Graph("{x z} -> y")


def test_reported_files(corpus):
    assert read(corpus / "reported" / "composite.lav").bidirected == (("c", "f"), ("x1", "x2"))
    assert read(corpus / "reported" / "covariates.lav").bidirected == (("x", "z"),)


def test_first_loadings_are_one():
    text = "f =~ a + b; g =~ NA*c + d; y1 + y2 + y3 ~ f + x1 + x2; y1 ~~ 0*y3"
    graph = lavaan.parse(text)
    assert graph.bidirected == (("f", "g"), ("x1", "x2"), ("y1", "y2"), ("y2", "y3"))
    assert graph.edge_attributes == {("f", "->", "a"): {"coefficient": "1"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ a*x + b*z\na == b", "line 2: the constraint '=='"),
        ("y ~ a*x\na > 0", "constraint '>'"),
        ("y ~ x\ny | t1", "thresholds"),
        ("y ~ c(a, b)*x", "several groups"),
        ("level: 1\ny ~ x", "blocks"),
        ("y ~~ x:z", "interactions"),
        ("y ~ x*z; x ~ z", "both a variable and a label"),
        ("dagify(y ~ x*z)", "not supported in dagify"),
        ("y ~ log(x)", r"log\(\)"),
        ("y ~ .", "list the variables"),
        ("y ~ x +\nz ~ w", "line 2: a second '~'"),
        ("y ~ x +", "missing"),
        ("y ~ x - 1", "expected '\\+'"),
        ("y ~ 1*x + 2*x", "two different numbers"),
        ("dagify(y ~ x", "never closed"),
        ("dagify(y ~ x, latent = 'X')", "did you mean 'x'"),
        ("dagify(y ~ x, hidden = 'x')", "expected exposure"),
        ("m <- 'y ~ x'\nsem(m)", "follows the model"),
        ("y ~ x; x ~ y", "cycle"),
        ("y ~ " + "(" * 51, "nest"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(SymidError, match=cause):
        lavaan.parse(text)
