import json
import pickle

import pytest

from symid import Graph, InvalidDerivation, SymidError, bounds, from_json, report, to_json
from tests.tex import compile_document

IV, BOW = "Z -> X -> Y; X <-> Y", "X -> Y; X <-> Y"
ATE = "E[Y | do(X=1)] - E[Y | do(X=0)]"
MONOTONE = "X[Z=1] >= X[Z=0]"


@pytest.fixture
def counts(tmp_path):
    def write(*numbers, header="Z,X,Y"):
        width = len(header.split(","))
        rows = (",".join([*f"{k:0{width}b}", str(n)]) for k, n in enumerate(numbers))
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join([f"{header},n", *rows]))
        return path

    return write


def test_the_vitamin_a_trial(symid, counts):
    path = counts(74, 11514, 0, 0, 34, 2385, 12, 9663)
    words = "bounds", IV, ATE, "--data", path, "--weights", "n", "--level", 0.95
    status, out, _ = symid(*words)
    assert status == 0
    assert "-0.194623  0.00539369" in out and "95% confidence" in out
    assert "P(X=0, Y=1 | Z=0) + P(X=0, Y=0 | Z=1) <= 1" in out
    shown = json.loads(text := symid(*words, "--format", "json").out)
    (values,), (interval,) = shown["values"], shown["intervals"]
    assert interval["lower"] < values["lower"] < values["upper"] < interval["upper"]
    assert from_json(text).claims(Graph(IV)) == ["intervals", "level", "values"]


def test_data_that_break_an_inequality(symid, counts):
    words = "bounds", IV, ATE, "--data", counts(52, 0, 24, 24, 0, 53, 23, 24), "--weights", "n"
    status, out, _ = symid(*words)
    assert status == 1 and "exceed that by 0.05" in out
    status, out, _ = symid(*words, "--level", 0.9)
    assert status == 0 and "exceed that by 0.05" in out and "90% confidence" in out


def test_sources_with_their_files(symid, counts):
    seen, trial = counts(3, 2, 2, 3, header="X,Y"), counts(6, 4, 3, 7, header="X,Y")
    sources = "--source", f"P(X, Y)={seen}", "--source", f"P(Y | do(X))={trial}"
    query = "P(Y[X=0]=0 | X=1, Y=1)"
    run = symid("bounds", BOW, query, *sources, "--weights", "n", "--exact", "--format", "json")
    assert json.loads(run.out)["values"][0]["exact"] == ["1/3", "1"]


def test_bounds_without_formulas_still_have_values(symid, tmp_path):
    assert symid("bounds", IV, ATE, "--states", "X,Y,Z=3").status == 2
    path = tmp_path / "even.csv"
    path.write_text("Z,X,Y\n" + "".join(f"{k // 9},{k // 3 % 3},{k % 3}\n" for k in range(27)))
    shown = json.loads(symid("bounds", IV, ATE, "--data", path, "--format", "json").out)
    assert shown["bounds"] is None and shown["values"][0]["upper"] == pytest.approx(4 / 3)


def test_populations_have_their_names(symid):
    sources = "--source", "P(X, Y)", "--source", "P^{trial}(X, Y)"
    words = "bounds", BOW, "P(Y=1 | do(X=1))", "--differs", "trial=X", *sources
    for form in ("text", "latex", "json"):
        out = symid(*words, "--format", form).out
        assert "trial" in out and "trial=" not in out and "trial} = " not in out
    found = from_json(out)
    assert "P^{trial}(X=1, Y=1)" in str(found) and "trial} = " not in found.latex()


@pytest.mark.parametrize(
    ("graph", "query", "options"),
    [
        (IV, ATE, {"assume": [MONOTONE, "X[Z=0] == 0", "Y >= X"]}),
        (f"C -> {{Z X Y}}; {IV}", ATE, {}),
        (BOW, 'P(Y | do(X="a b"))', {"states": {"X": ["a b", "c"]}, "assume": 'Y[X="c"] != 1'}),
        (BOW, "E[Y | do(X=1)] / E[Y | do(X=0)]", {}),
        (BOW, "P(Y[X=0]=0 | X=1, Y=1)", {"data": "experiments"}),
        ("Y -> R", "E[Y]", {"missing": {"Y": "R"}}),
        ("X -> Y", ATE, {}),
    ],
)
def test_saved_bounds_open_and_check(graph, query, options):
    found = bounds(Graph(graph), query, **options)
    saved = from_json(text := to_json(found))
    saved.check()
    assert (str(saved), to_json(saved)) == (str(found), text)


@pytest.mark.parametrize(("graph", "query"), [(IV, ATE), (BOW, "P(Y | do(X))"), ("X -> Y", ATE)])
def test_opening_derives_nothing(monkeypatch, graph, query):
    def said(own):
        return str(own), own.latex(), own.lower, own.upper, own.inequalities, to_json(own)

    expected = said(found := bounds(Graph(graph), query))
    monkeypatch.delattr(type(found), "__init__")
    saved = from_json(expected[-1])
    assert said(saved) == said(pickle.loads(pickle.dumps(saved))) == expected


def test_a_file_of_another_release_keeps_its_own_terms():
    found = bounds(Graph(IV), ATE)
    document = json.loads(to_json(found))
    document["printing"]["symid"] = "0.1.9"
    document["answer"]["certificates"][0]["claims"].pop()
    from_json(json.dumps(document)).check()
    swap_sides(document)
    del document["bounds"]
    saved = from_json(json.dumps(document))
    assert (saved.lower, saved.upper) == (found.upper, found.lower)
    with pytest.raises(SymidError, match="not established"):
        saved.check()
    document["answer"]["certificates"][0]["claims"].append(document["answer"]["inequalities"][0][0])
    document["answer"]["certificates"][0]["split"].update(inner=["X"], outer=["Y", "Z"])
    with pytest.raises(InvalidDerivation):
        from_json(json.dumps(document)).check()


def swap_sides(document):
    answer = document["answer"]
    answer["lower"], answer["upper"] = answer["upper"], answer["lower"]


@pytest.mark.parametrize(
    "change",
    [
        swap_sides,
        lambda d: d["answer"].update(sharp=False),
        lambda d: d["answer"]["certificates"][0]["claims"].pop(),
        lambda d: d["answer"]["certificates"][0]["split"].update(outer=[]),
        lambda d: d["problem"].pop("assumptions"),
        lambda d: d["graph"]["directed"].append(["Z", "Y"]),
        lambda d: d["bounds"][0].update(lower="0"),
        lambda d: d.update(assumptions=[]),
        lambda d: d.update(latex="0"),
        lambda d: d["inequalities"].pop(),
        lambda d: d["states"]["Y"].append("2"),
    ],
)
def test_a_changed_file_fails(symid, tmp_path, change):
    path = tmp_path / "bounds.json"
    symid("bounds", IV, ATE, "--assume", MONOTONE, "--save", path)
    assert symid("check", path).status == 0
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    assert symid("check", path).status == 1
    with pytest.raises(InvalidDerivation):
        report(from_json(path.read_text()))


@pytest.mark.parametrize("assumption", [[0, "~", 0], [0, ">="], ["Y", ">=", 0], 3])
def test_a_malformed_assumption_is_refused(assumption):
    document = json.loads(to_json(bounds(Graph(IV), ATE)))
    document["problem"]["assumptions"] = [assumption]
    with pytest.raises(SymidError, match="assumption"):
        from_json(json.dumps(document))


def test_bounds_checked_in_another_graph_are_not_called_sharp(symid, tmp_path):
    symid("bounds", BOW, ATE, "--save", path := tmp_path / "bounds.json")
    status, out, _ = symid("check", path, "--graph", "X -> Y")
    assert status == 0 and "are sharp" not in out


def test_the_latex_compiles_and_names_stay_text(symid):
    graph = f'"a_b & <c>" -> {{Z X Y}}; {IV}'
    words = graph, ATE, "--assume", "Y[X=1] >= Y[X=0]"
    page = json.loads(symid("report", *words, "--fragment", "--format", "json").out)
    assert "<h2>Bounds</h2>" in page["html"] and "<c>" not in page["html"]
    section = page["latex"].split(r"\subsection*{Bounds}")[1].split(r"\subsection*")[0]
    compile_document(section + symid("bounds", *words, "--format", "latex").out)


@pytest.mark.parametrize("option", [("--level", 0.9), ("--seed", 1), ("--assume", "Y >")])
def test_bad_options(symid, option):
    assert symid("bounds", IV, ATE, *option).status == 2


def test_a_class_of_graphs_is_refused(symid):
    run = symid("report", "pdag { X -- Y }", ATE, "--bounds")
    assert run.status == 2 and "PDAG" in run.err.upper()
