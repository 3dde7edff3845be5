import pytest

from symid import Graph, SymidError, read
from symid.cli import main
from symid.io import parse_graph

CHAIN = Graph("a -> b -> c")
TWO = 'one <- dagify(b ~ a)\n# old <- dagify(a ~ b)\ntwo = dagitty("dag{a -> b -> c}")\n'


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "library(dagitty)\ng <- dagitty::dagitty('dag {\na -> b\nb -> c }')\nplot(g) # it's done",
        'if (!ok) stop("dagify(x ~ y)")\ndagitty(x = "dag { \\"a\\" -> b\\nb -> c }", layout = T)',
        'dagitty(r"(dag { "a" -> b -> c })") -> g',
        '"dag { a -> b -> c }" |> dagitty() |> plot()',
        "g <- dagify(b ~ a, # first\n c ~\n b, coords = f(d)) %>%\n tidy_dagitty()\nlm(c ~ a)",
        "ggdag(dagify(b ~ a, c ~ b)) + theme_dag()",
        "---\ntitle: A\n---\nIt's `dagify(x ~ y)`.\n```{python}\ndagify(z)\n```\n"
        "```{r g, echo=FALSE}\n#| label: g\ndagify(b ~ a, c ~ b)\n```\nThat's all.",
    ],
)
def test_a_graph_among_other_code(tmp_path, text, newline):
    (tmp_path / "study.R").write_bytes(text.replace("\n", newline).encode())
    assert Graph(text.replace("\n", newline)) == read(tmp_path / "study.R") == CHAIN


def test_marks():
    graph = Graph('check_dag(y ~ x + z + u, adjusted = ~ z, latent = c("u"), effect = "total")')
    assert (graph.exposures, graph.outcomes) == ({"x"}, {"y"})
    assert (graph.adjusted, graph.latent) == ({"z"}, {"u"})
    graph = Graph('g <- dagitty("a [latent] a -> b -> c")\nlatents(g) <- "b"\nlatents(h) <- "c"')
    assert graph.latent == {"b"}


def test_choosing_a_graph(tmp_path, capsys):
    path = tmp_path / "study.R"
    path.write_text(TWO)
    assert read(path, name="two") == CHAIN
    assert parse_graph(TWO + "one <- dagify(c ~ a)", name="3") == Graph("a -> c")
    assert parse_graph("g <- dagify(b ~ a)", name="g") == Graph("a -> b")
    with pytest.raises(SymidError, match="no graphs are called 'old'"):
        read(path, name="old")
    assert main(["convert", str(path)]) == 2
    assert "one (line 1), two (line 3); choose one, as with --graph-name" in capsys.readouterr().err
    assert main(["convert", str(path), "--graph-name", "two"]) == 0
    assert Graph(capsys.readouterr().out) == CHAIN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('dagitty(paste("a ->", b))', "only running R"),
        ("x <- 'b'\ndagify(y ~ x + b, exposure = x)", "line 2: only running R"),
        ("check_dag(model, x ~ z)", "only running R could give 'model'"),
        ("g <- dagify(y ~ x) |> dag_prune(c(x = 'y'))", "after dag_prune"),
        ("g <- dagitty('a -> b')\ng <- setVariableStatus(g, 'latent', 'a')", "only running R"),
        ("g <- dagitty('a -> b')\nlatents(g) <- hidden", "only running R"),
        ("g <- dagitty('a -> b')\nlatents(g) <- 'a'\nlatents(g) <- 'b'", "second time"),
        ("x <- 1\ng <- dagitty('dag {\na -> }')", "line 3"),
        ("g <- dagitty('a -> b')\nlatents(g)[1] <- 'a'", "only running R"),
        pytest.param("dagify(y ~ x)\n" * 501, "limited to 500", id="many"),
        pytest.param("dagify(" * 51, "nest", id="deep"),
        ("dagitty('a -> b'", "never closed"),
        ("\\begin{tikzpicture}\n\\draw[->] (a) -- (b);\n\\end{tikzpicture}", "TikZ"),
        ("@startuml\na --> b\n@enduml", "PlantUML"),
        ('<?xml version="1.0"?>\n<svg></svg>', "SVG"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(SymidError, match=cause):
        Graph(text)


def test_a_script_without_a_graph(tmp_path):
    (tmp_path / "study.R").write_text('d <- read.csv("d.csv")\nlm(y ~ x, d)')
    with pytest.raises(SymidError, match="no graph in this R code"):
        read(tmp_path / "study.R")


@pytest.mark.parametrize("text", ['"dagify(x)" -> b', "a -> b // from dagitty(x)"])
def test_a_call_in_a_name_or_comment_is_no_script(text):
    assert Graph(text) == parse_graph(text, "dagitty")


@pytest.mark.parametrize("text", ["a -> b + c", "a - b; b -> c", 'd <- f("x")', "a -> b\n\\end"])
def test_quotes_are_not_advised_where_they_would_not_help(text):
    with pytest.raises(SymidError) as caught:
        Graph(text)
    assert "quotes" not in str(caught.value)
