import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from symid import Graph, SymidError, is_identifiable
from symid.testing import Counterexample, find_counterexample

XY = {"x": "node", "y": "node"}


def test_the_bow_is_the_smallest_unidentifiable_graph():
    found = find_counterexample(lambda g, x, y: is_identifiable(g, x, y), roles=XY, mixed=True)
    assert found == Counterexample(Graph("A -> B; A <-> B"), {"x": "A", "y": "B"})
    assert found.error is None


def test_a_descendant_of_a_collider_needs_four_nodes():
    def only_common_children_open(g, x, y, z):
        if g.d_separated(x, y) and not z & g.children(x) and not z & g.children(y):
            assert g.d_separated(x, y, z), "opened"

    found = find_counterexample(only_common_children_open, roles=XY | {"z": "set"})
    assert found.graph == Graph("A -> C; B -> C; C -> D")
    assert found.roles == {"x": "A", "y": "B", "z": {"D"}}
    assert "opened" in str(found)
    with pytest.raises(AssertionError, match="opened"):
        only_common_children_open(found.graph, **found.roles)


def test_fewer_nodes_beat_fewer_edges():
    found = find_counterexample(lambda g: len(g.nodes) < 4 and len(g.directed) < 3)
    assert found.graph == Graph("A -> B -> C; A -> C")


def test_roles_take_as_few_nodes_as_they_can():
    found = find_counterexample(
        lambda g, s, t: not ("D" in t or len(s) > 1), roles={"s": "set", "t": "set"}, min_nodes=4
    )
    assert repr(found) == "Counterexample(Graph('A; B; C; D'), s=set(), t={'D'})"


def test_every_disjoint_filling_is_tried_once():
    seen = Counter()

    def record(g, x, s, t):
        assert s and x not in s | t and not s & t
        seen[g, x, s, t] += 1

    roles = {"x": "node", "s": "nonempty set", "t": "set"}
    assert find_counterexample(record, roles=roles, max_nodes=4) is None
    graphs = {2: 2, 3: 6, 4: 31}
    assert len(seen) == seen.total()
    assert len(seen) == sum(k * n * (3 ** (n - 1) - 2 ** (n - 1)) for n, k in graphs.items())


def test_labelled_search_finds_a_dependence_on_names():
    def alphabetical(g):
        return g.topological_order == g.nodes

    assert find_counterexample(alphabetical, max_nodes=4) is None
    assert find_counterexample(alphabetical, labelled=True).graph == Graph("B -> A")


def test_the_default_reaches_six_nodes():
    assert len(find_counterexample(lambda g: len(g.directed) < 11).graph.nodes) == 6


def test_numpy_booleans_count():
    assert find_counterexample(lambda g: np.bool_(not g.directed)).graph == Graph("A -> B")


@pytest.mark.parametrize("value", [set(), frozenset(), [], "no", np.zeros(2), iter([False])])
def test_other_results_are_refused(value):
    with pytest.raises(SymidError, match="must return True, False or None"):
        find_counterexample(lambda g: value)


def test_a_crash_names_its_case():
    with pytest.raises(ZeroDivisionError) as caught:
        find_counterexample(lambda g, x: 1 / (1 - len(g.parents(x))) > 0, roles={"x": "node"})
    assert caught.value.__notes__ == ["The conjecture was called with Graph('A -> B'), x='B'"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_nodes": 7}, "only up to 6"),
        ({"max_nodes": 6, "mixed": True}, "only up to 5"),
        ({"min_nodes": 4, "max_nodes": 3}, "max_nodes must be .* from 4 up"),
        ({"roles": ["x", "y"]}, "roles must map"),
        ({"roles": {"x": "nodes"}}, "did you mean 'node'"),
        ({"roles": XY, "max_nodes": 1}, "need 2 nodes"),
    ],
)
def test_bad_options_are_refused_before_the_search(options, message):
    with pytest.raises(SymidError, match=message):
        find_counterexample(lambda g, **roles: False, **options)


def test_a_conjecture_must_fit_its_roles():
    with pytest.raises(SymidError, match=r"missing .* 'x'"):
        find_counterexample(lambda g, x: True)
    with pytest.raises(SymidError, match="must be a function"):
        find_counterexample(Graph("A"))


def test_progress(capsys):
    find_counterexample(lambda g: True, max_nodes=4, progress=False)
    assert capsys.readouterr() == ("", "")
    find_counterexample(lambda g: True, max_nodes=4, progress=True)
    out, err = capsys.readouterr()
    assert not out and "4 nodes" in err and "/31" in err


def test_search_needs_no_heavy_library():
    code = (
        "import sys; sys.modules.update(hypothesis=None, numpy=None, sympy=None, networkx=None);"
        "from symid.testing import find_counterexample;"
        "assert find_counterexample(lambda g: not g.directed)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
