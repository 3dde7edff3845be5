import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symid import Graph, GraphError, ParseError, SymidError
from symid.files import MAX_CHARACTERS
from symid.io import parse_graph
from symid.io.builder import MAX_EXPANSION
from symid.io.syntax import MAX_DEPTH


def edges(graph):
    return {f"{u}>{v}" for u, v in graph.directed} | {f"{u}~{v}" for u, v in graph.bidirected}


@pytest.mark.parametrize(
    "text",
    [
        "A -> B -> C; A <-> C",
        "C<-B<-A<->C",
        "A -> B B -> C C <-> A",
        "A -> B, B -> C, A <-> C",
        "dag { A -> B\r\nB -> C\r\nA <-> C }\r\n",
        "\ufeffDAG{A->B->C<->A};",
        'strict digraph "my study"\n{ A -> B -> C; A -> C [dir=both] }',
        'dag G { bb="0,0,1,1" graph [bb="0,0,1,1"] A -> B -> C <-> A;; }',
        "digraph { rankdir=LR; node [shape=box] edge [color=red] A -> B -> C <-> A }",
        "A → B ⟶ C ↔ A",
        "A ➔ B ⇒ C ↔\ufe0f A",
        "A --> B –> C <--> A",
        '“A”\u00a0-> B -> "C" <-> A',
        "# A -> D\nA -> B // -> E\n/* F\n-> G */ B -> C # H\nA <-> C",
        "{A -> B} {B -> C}; {A} <-> {C}; A -> B",
        "B -> A [dir=back]; B -> C [dir=both, arrowtail=none]; A <-> C [dir=both]",
    ],
)
def test_spellings_of_one_graph(text):
    assert parse_graph(text) == Graph(directed=[("A", "B"), ("B", "C")], bidirected=[("A", "C")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A -> {B, C} -> D", "A>B A>C B>D C>D"),
        ("{A B} <- {C; D}", "C>A C>B D>A D>B"),
        ("{A <-> B} -> C", "A~B A>C B>C"),
        ("A -> {B -> {C, D}}", "A>B A>C A>D B>C B>D"),
        ("A\n{B C} -> D", "B>D C>D"),
        ("dag -> graph -> node -> edge -> pag", "dag>graph graph>node node>edge edge>pag"),
        ("dag { dag -> digraph }", "dag>digraph"),
        ("1 -> 2b -> ANXA2.11", "1>2b 2b>ANXA2.11"),
        ("x -> o->y; z<-o; o -> w", "x>o o>y o>z o>w"),
        ("coração -> 血圧 -> हिन्दी -> e\u0301", "coração>血圧 血圧>हिन्दी हिन्दी>e\u0301"),
        ('"a#b" -> "c//d" -> "e->f"', "a#b>c//d c//d>e->f"),
        (r'"a\"b" -> "c\\" -> "\alpha"', r'a"b>c\ c\>\alpha'),
    ],
)
def test_edges(text, expected):
    assert edges(parse_graph(text)) == set(expected.split())


def test_nodes_keep_the_order_of_first_mention():
    assert parse_graph("Z; C <- {B A}; Y -> Z").nodes == ("Z", "C", "B", "A", "Y")


@pytest.mark.parametrize(
    ("field", "spellings"),
    [
        ("exposures", "exposure e source Exposure exposure=1"),
        ("outcomes", "outcome o target"),
        ("latent", 'latent l unobserved u hidden latent=TRUE observed="no" type=latent'),
        ("adjusted", "adjusted a"),
        ("selected", "selected s"),
    ],
)
def test_marks(field, spellings):
    for spelling in spellings.split():
        graph = parse_graph(f"A [{spelling}] B")
        assert getattr(graph, field) == {"A"}
        assert not graph.node_attributes


@pytest.mark.parametrize("attribute", ["latent=false", 'u="0"', "observed=yes", "label=latent"])
def test_a_denied_mark_is_not_set(attribute):
    assert not parse_graph(f"U [{attribute}]").latent


def test_marks_on_groups_and_on_nodes_named_like_keywords():
    assert parse_graph("{U V} [latent]; node [latent]; dag [u]").latent == {"U", "V", "node", "dag"}


def test_other_attributes_are_kept():
    graph = parse_graph(
        'X [pos="-1.5, .2" label="a, b]"][flag] Y <- X <-> W [beta=-1e-3; a=.5] Y -> Z'
    )
    assert graph.positions == {"X": (-1.5, 0.2)}
    assert graph.node_attributes == {"X": {"label": "a, b]", "flag": ""}}
    kept = {"beta": "-1e-3", "a": ".5"}
    assert graph.edge_attributes == {("X", "->", "Y"): kept, ("W", "<->", "X"): kept}


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("diagraph { A -> B }", 1, 1, "expected dag, digraph"),
        ("diagraph G\n{ A -> B }", 1, 1, "found 'diagraph'"),
        ("digraph [ A -> B ]", 1, 9, "expected '{' after digraph"),
        ("A -> ", 1, 5, "expected a name or '{' after ->, found the end"),
        ("A -> B\n  -> ;", 2, 6, "found ';'"),
        ("-> B", 1, 1, "expected a name"),
        ("dag {\nA -> B", 2, 7, "close the '{' at line 1, column 5"),
        ("dag { A -> B }}", 1, 15, "found '}'"),
        ("dag { A } B -> C", 1, 11, "expected the text to end"),
        ("dag { A } dag { B }", 1, 11, "expected the text to end"),
        ("A [latent\nA -> B", 2, 3, "']'"),
        ("A [pos=]", 1, 8, "expected a value"),
        ('A -> "B', 1, 6, "never closed"),
        ('A -> ""', 1, 6, "expected a name between"),
        ("IL-6 -> B", 1, 3, "double quotes"),
        ("X#1 -> Y", 1, 2, "double quotes"),
        ("'a b' -> Y", 1, 1, "double quotes"),
        ("A /* B", 1, 3, "comment that is never closed"),
        ("A => B", 1, 4, "found '>'"),
        ("Y = X", 1, 1, "expected an arrow"),
        ("A -> {}", 1, 1, "expected a name inside"),
        ("X -> A, B", 1, 7, "comma is ambiguous"),
        ("U, V [latent]", 1, 2, "comma is ambiguous"),
        ("dag { subgraph s { A -> B } }", 1, 18, "between 's' and '{'"),
        ('A; B [pos="1"]', 1, 4, "two numbers"),
        ("U [latnet]", 1, 1, "did you mean 'latent'"),
        ("U [latent=maybe]", 1, 1, "true or false"),
        ("U [latent]\nU [observed=yes]", 2, 1, "contradicts"),
        ("U -> X [latent]", 1, 1, "marks a node"),
        ("dag { latent=U }", 1, 7, "belongs in brackets"),
        ("A -> B [style=invis]", 1, 1, "may change"),
        ("A -> B [bidirected=true]", 1, 1, "may change"),
        ("A <- B [dir=back]", 1, 1, "ambiguous"),
        ("A -> B [arrowtail=normal]", 1, 1, "contradicts"),
        ("digraph { edge [dir=both] A <- B }", 1, 29, "DOT has only ->"),
        ("digraph { x.1; edge [dir=both] A -> B }", 1, 16, "cannot be a default"),
        ("edge [dir=both]; A -> B", 1, 1, "attribute of edges"),
    ],
)
def test_errors_give_the_place_and_the_cause(text, line, column, words):
    with pytest.raises(ParseError) as caught:
        parse_graph(text)
    assert str(caught.value).startswith(f"line {line}, column {column}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        *(f"A {arrow} B" for arrow in ["--", "---", "o->", "<-o", "o-o", "@->", "<-@", "@-@"]),
        *(f"{header} {{ A -> B }}" for header in ["pdag", "mag", "PAG", "pag G"]),
        "graph { A -- B }",
        "A -> B [dir=none]",
        "A -> B [arrowhead=none]",
        "A -> B [dir=both, arrowtail=odot]",
    ],
)
def test_other_graph_classes_are_refused(text):
    with pytest.raises(GraphError, match="graph class is not supported"):
        parse_graph(text, kind="dag")


@pytest.mark.parametrize("text", ["A -> B -> C -> A", "A -> A"])
def test_cycles_are_named(text):
    with pytest.raises(GraphError, match=text):
        parse_graph(text)


def test_limits():
    assert parse_graph("{" * MAX_DEPTH + "A" + "}" * MAX_DEPTH).nodes == ("A",)
    with pytest.raises(GraphError, match="nest"):
        parse_graph("{" * 1_000_000)
    with pytest.raises(GraphError, match="characters"):
        parse_graph(" " * (MAX_CHARACTERS + 1))
    left, right = (" ".join(f"{side}{i}" for i in range(1001)) for side in "ab")
    with pytest.raises(GraphError, match=f"{MAX_EXPANSION:,}"):
        parse_graph(f"{{{left}}} -> {{{right}}}")


def test_a_long_chain_needs_no_recursion():
    assert len(parse_graph(" -> ".join(f"v{i}" for i in range(5000))).directed) == 4999


NAMES = st.text(min_size=1).filter(str.strip) | st.sampled_from(["o", "dag", "node", "pag", "e"])


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(NAMES, min_size=5, max_size=5, unique=True))
def test_any_names_read_back(names):
    a, b, c, d, _ = names
    graph = Graph(nodes=names, directed=[(a, b)], bidirected=[(b, c)], latent=[d])
    assert parse_graph(str(graph)) == graph


PIECES = [*'AB o{}[]=;,"\\\n#-', "->", "<-", "<->", "dag", "digraph", "node", "pos", "dir", "/*"]


@settings(derandomize=True, deadline=None, database=None, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=8))
def test_any_text_gives_a_graph_or_an_error(text):
    try:
        graph = parse_graph(text, "dagitty")
    except SymidError as error:
        assert "line " in str(error) or "cycle" in str(error)
    else:
        assert parse_graph(str(graph)) == graph


@pytest.mark.parametrize(
    "text", ["A -> B\nB -> C\n-> D", "A -> B -> C; o -> A\nD", "{A -> B; C} -> D", "A -> B\n[w=1]"]
)
def test_bare_edges_read_as_any_other(text):
    bare, spaced = Graph(text), Graph(text.replace(" ->", "  ->"))
    assert (bare, bare.edge_attributes) == (spaced, spaced.edge_attributes)


@pytest.mark.parametrize(
    "text",
    [
        "blood pressure -> stroke",
        "smoking -> lung cancer -> death",
        "dag {\nsmoking -> lung cancer\nlung cancer -> death\n}",
        "blood pressure -> stroke; blood sugar -> stroke",
    ],
)
def test_a_name_with_a_space_is_not_cut_in_two(text):
    with pytest.raises(ParseError, match="may be one name or two; write"):
        Graph(text)


@pytest.mark.parametrize(
    "text",
    [
        "rain -> wet sprinkler -> wet",
        "dag { age -> pay sex -> job }",
        "dag { age pay age -> pay }",
        "age -> {pay job}",
        "age\npay -> job",
        "A -> B C",
    ],
)
def test_spaces_still_separate_statements(text):
    assert not any(" " in node for node in Graph(text).nodes)
