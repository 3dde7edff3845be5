import json
from math import isnan

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from symid import Graph
from symid.errors import DataError, QueryError
from symid.estimation import falsify

FORK, CHAIN = Graph("X <- Z -> Y"), Graph("A -> B -> C -> D")


def fork(seed, x, y, n=600, z=lambda rng, n: rng.normal(size=n)):
    """`x` and `y` take the earlier variables and a sampler of normal noise."""
    rng = np.random.default_rng(seed)
    cause = z(rng, n)
    first = x(cause, lambda: rng.normal(size=n))
    return pd.DataFrame({"Z": cause, "X": first, "Y": y(cause, lambda: rng.normal(size=n), first)})


def chain(seed=0, n=500, leak=0.0):
    a, b, c, d = np.random.default_rng(seed).normal(size=(4, n))
    b, c = a + b, a + b + c
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": c + d + leak * a})


MECHANISMS = {
    "curved": lambda z, e, x=None: z**2 + e(),
    "waves": lambda z, e, x=None: np.sin(3 * z) + 0.5 * e(),
    "unequal noise": lambda z, e, x=None: np.exp(z) * e(),
    "rare": lambda z, e, x=None: z + e() > 2.6,
    "text": lambda z, e, x=None: np.array(list("bca"))[np.digitize(z**2 + e(), [0, 1.5])],
}


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_true_statement_holds_whatever_the_mechanisms(name):
    frames = (fork(seed, MECHANISMS[name], MECHANISMS[name]) for seed in range(8))
    tests = [falsify(FORK, frame).tests[0] for frame in frames]
    assert all(test.testable for test in tests)
    assert sum(test.rejected for test in tests) <= 1


@pytest.mark.parametrize(
    "y",
    [
        lambda z, e, x: z + 0.5 * x**2 + e(),
        lambda z, e, x: z * x + e(),
        lambda z, e, x: np.exp(x / 2) * e(),
        lambda z, e, x: np.array(list("bca"))[np.digitize(abs(x) + 0.5 * e(), [0.4, 1])],
    ],
)
def test_dependence_without_a_trend_is_found(y):
    (test,) = falsify(FORK, fork(0, lambda z, e: e(), y)).tests
    assert test.p_value < 1e-4
    assert test.measure == "association"
    assert 0.1 < test.interval[0] < test.effect < test.interval[1] <= 1


def test_parity_and_unordered_codes_are_found():
    rng = np.random.default_rng(0)
    x, z = rng.integers(2, size=(2, 400))
    assert falsify(
        FORK, pd.DataFrame({"X": x, "Z": z, "Y": x ^ z ^ (rng.random(400) < 0.2)})
    ).rejected
    codes = rng.integers(24, size=1000)
    frame = pd.DataFrame({"X": codes, "Y": codes % 2 + rng.normal(size=1000)})
    assert falsify(Graph("X; Y"), frame).tests[0].p_value < 1e-6


def test_a_condition_with_many_levels_leaves_no_trace():
    def shared(z, e, x=None):
        return np.sin(z**2) + e()

    frames = [
        fork(s, shared, shared, z=lambda rng, n: rng.integers(150, size=n)) for s in range(60)
    ]
    assert sum(falsify(FORK, frame).rejected for frame in frames) <= 6


def test_intervals_cover_the_correlation():
    def y(z, e, x):
        return z + 0.75 * (x - z) + e()

    frames = [
        fork(s, lambda z, e: z + e(), y, 300, lambda rng, n: rng.integers(3, size=n))
        for s in range(40)
    ]
    for method in ("residuals", "partial-correlation"):
        intervals = [falsify(FORK, frame, method=method).tests[0].interval for frame in frames]
        assert sum(low < 0.6 < high for low, high in intervals) >= 35


def test_holm_and_the_missing_edge():
    found = falsify(CHAIN, chain(leak=0.5))
    raw = sorted(test.raw_p_value for test in found.tests)
    expected = [min(1, max((4 - j) * raw[j] for j in range(i + 1))) for i in range(4)]
    assert [test.p_value for test in found.ranked] == pytest.approx(expected, abs=0)
    (edge,) = found.missing_edges
    assert (edge.x, edge.y, set(edge.arrows)) == ("A", "D", {"->", "<->"})
    assert set(edge.explains) == set(found.failures)
    assert not falsify(CHAIN, chain()).missing_edges


@pytest.mark.parametrize("method", ["residuals", "chi-square"])
def test_thin_strata_are_untestable(method):
    x = np.random.default_rng(0).integers(2, size=150)
    frame = pd.DataFrame({"Z": [f"z{i % 140}" for i in range(150)], "X": x, "Y": x})
    found = falsify(FORK, frame, method=method)
    assert found.untestable == list(found.tests)
    assert isnan(found.tests[0].p_value) and not found.rejected
    assert "untested" in str(found) and "too thin" in str(found)


@pytest.mark.parametrize("method", ["residuals", "partial-correlation", "chi-square"])
def test_what_the_conditions_determine_is_untestable(method):
    z, y = np.random.default_rng(0).integers(3, size=(2, 300))
    for x in (2 * z, 0 * z):
        assert falsify(FORK, pd.DataFrame({"Z": z, "X": x, "Y": y}), method=method).untestable


@pytest.mark.parametrize("method", ["residuals", "partial-correlation", "chi-square"])
def test_counts_stand_for_rows(method):
    frame = (chain(leak=1) > 0).astype(int)
    counted = frame.value_counts().reset_index(name="n")
    rows, table = (
        falsify(CHAIN, frame, method=method),
        falsify(CHAIN, counted, method=method, weights="n"),
    )
    assert [t.raw_p_value for t in table.tests] == pytest.approx(
        [t.raw_p_value for t in rows.tests]
    )


def test_chi_square_is_pearsons():
    frame = (chain() > 0).astype(int)
    parts = [pd.crosstab(own.A, own.C) for _, own in frame.groupby("B")]
    expected = sum(stats.chi2_contingency(part, correction=False).statistic for part in parts)
    (test,) = falsify(Graph("A -> B -> C"), frame, method="chi-square").tests
    assert (test.statistic, test.degrees_of_freedom) == (pytest.approx(expected), 2)


def test_dagittys_answers(corpus):
    known = json.loads((corpus / "data/local_tests.json").read_text())
    graph = Graph(directed=map(tuple, known["directed"]))
    for kind, method in (("continuous", "partial-correlation"), ("discrete", "chi-square")):
        path = corpus / "data" / known[kind]["csv"]
        found = {
            (t.x, t.y, t.given): t.raw_p_value for t in falsify(graph, path, method=method).tests
        }
        right = {
            (t["x"], t["y"], frozenset(t["given"])): t["p_value"] for t in known[kind]["tests"]
        }
        assert found == pytest.approx(right, rel=1e-6, abs=0)
        assert [[e.x, e.y] for e in falsify(graph, path).missing_edges] == [["A", "F"]]
    orchard = Graph("soil -> mulch -> crop"), corpus / "reported/orchard.csv"
    (test,) = falsify(*orchard, method="chi-square").tests
    assert (round(test.statistic, 1), test.degrees_of_freedom) == (171.3, 2)


def test_a_large_graph_uses_a_basis():
    names = [f"V{i}" for i in range(14)]
    graph = Graph(" -> ".join(names))
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 14)).cumsum(1), columns=names)
    frame["V13"] += frame.V2
    found = falsify(graph, frame, method="partial-correlation")
    assert (found.scope, len(found.tests)) == ("basis", 13 * 12 // 2)
    assert all(graph.d_separated(test.x, test.y, test.given) for test in found.tests)
    assert (found.missing_edges[0].x, found.missing_edges[0].y) == ("V2", "V13")
    assert len(falsify(graph, frame, method="partial-correlation", basis=False).tests) == 364


def test_jobs_and_names_change_nothing(capsys):
    frame = chain(leak=0.2)
    alone, shared = falsify(CHAIN, frame), falsify(CHAIN, frame, n_jobs=2, progress=True)
    assert [t.raw_p_value for t in alone.tests] == [t.raw_p_value for t in shared.tests]
    assert "4/4" in capsys.readouterr().err
    renamed = falsify(Graph("D -> C -> B -> A"), frame.set_axis(list("DCBA"), axis=1))
    assert [t.p_value for t in renamed.ranked] == pytest.approx([t.p_value for t in alone.ranked])


def test_hidden_selected_and_grouped_nodes():
    frame = chain()
    found = falsify(CHAIN, frame.drop(columns="B"))
    assert found.unavailable == {"B"}
    assert [(t.x, t.y, t.given) for t in found.tests] == [("A", "D", {"C"})]
    (test,) = falsify(Graph("A -> B -> C; B -> S; S [selected]"), frame[frame.B > 0]).tests
    assert test.testable and not test.rejected and test.given == {"B", "S"}
    assert falsify(Graph("G; D"), frame, columns={"G": ["A", "B"]}).rejected
    assert not falsify(Graph("G -> C -> D"), frame, columns={"G": ["A", "B"]}).rejected
    assert "nothing to test" in str(falsify(Graph("A -> B"), frame))


def test_bad_input():
    frame = chain()
    for options in ({"method": "t"}, {"level": 1}, {"basis": "no"}, {"n_jobs": 0}, {"seed": -1}):
        with pytest.raises(QueryError, match=next(iter(options))):
            falsify(CHAIN, frame, **options)
    with pytest.raises(DataError, match="needs discrete data"):
        falsify(CHAIN, frame, method="chi-square")
    with pytest.raises(DataError, match="holds categories"):
        falsify(CHAIN, frame.assign(A=list("abcde") * 100), method="partial-correlation")
    with pytest.raises(DataError, match="column"):
        falsify(FORK, frame)
    frame.loc[:9, "A"] = np.nan
    with pytest.raises(DataError, match="missing values"):
        falsify(CHAIN, frame)
    assert falsify(CHAIN, frame, missing="drop").dropped == 10


def test_the_plot_shows_each_test():
    from matplotlib.figure import Figure

    found = falsify(CHAIN, chain(leak=1), method="partial-correlation")
    axes = found.plot(Figure().subplots())
    assert axes.get_yticklabels()[0].get_text().startswith("A ⊥ D")
    assert tuple(axes.lines[1].get_xdata()) == found.ranked[0].interval


def test_the_default_test_says_what_thin_strata_leave_out():
    rng = np.random.default_rng(0)
    graph, coins = Graph("X <- Z -> Y"), {name: rng.integers(0, 2, 300) for name in "XY"}
    frame = pd.DataFrame({"Z": np.maximum(np.arange(300), 170), **coins})
    (test,) = falsify(graph, frame, categorical="Z").tests
    assert test.note == "129 rows lie in thin strata, which are untested"
    causes = {name: rng.integers(0, 4, 300) for name in "ABCDE"}
    found = falsify(Graph("X <- {A B C D E} -> Y"), pd.DataFrame(causes | coins))
    assert [(test.x, test.y) for test in found.tests if "regression" in test.note] == [("X", "Y")]


def test_a_population_without_a_column_is_hidden():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 3)), columns=list("XYZ"))
    found = falsify(Graph("T -> Z -> {X Y}; T [population]"), frame)
    assert (found.unavailable, len(found.tests)) == ({"T"}, 1)
