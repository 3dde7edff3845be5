"""Python and the command follow one rule for a column in another case, and for none."""

import json

import pytest

from symid import DataError, DiscreteSCM, Graph, Table, identify, natural_direct_effect
from symid.cli import main

GRAPH = "Age -> X -> Y; Age -> Wage -> Y"
QUERY = "P(Y=1 | do(X=1))"


@pytest.fixture
def counts():
    return DiscreteSCM.random(Graph(GRAPH), seed=0).joint().to_frame("freq")


@pytest.mark.parametrize("dropped", ["Age", "Wage"])
def test_a_node_with_no_column_is_hidden(counts, dropped, tmp_path, capsys):
    truth = DiscreteSCM.random(Graph(GRAPH), seed=0).evaluate(QUERY).item()
    frame = counts.drop(columns=dropped).rename(columns=str.lower)
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    result = identify(Graph(GRAPH), QUERY)
    for data, weights in ((frame, "freq"), (path, "freq"), (Table.from_frame(frame, "freq"), None)):
        assert result.evaluate(data, weights=weights).item() == pytest.approx(truth)
    main(["identify", GRAPH, QUERY, "--data", str(path), "--weights", "freq", "--format", "json"])
    out, err = capsys.readouterr()
    assert json.loads(out)["values"][0]["value"] == pytest.approx(truth)
    assert dropped not in json.loads(out)["formula"]
    assert ("taken as hidden" in err) == (dropped in str(result.formula))


def test_a_column_that_no_formula_can_spare_is_named(counts):
    with pytest.raises(DataError, match=r"no column '(Age|Wage)'"):
        identify(Graph(GRAPH), QUERY).evaluate(counts[["X", "Y", "freq"]], weights="freq")


@pytest.mark.parametrize("dropped", ["Age", "Wage"])
def test_path_effects_follow_the_rule(dropped):
    model = DiscreteSCM.random(Graph(f"{GRAPH}; X -> M -> Y"), seed=1)
    result, joint = natural_direct_effect(model.graph, "X", "Y"), model.joint()
    found = result.evaluate(joint.to_frame("n").drop(columns=dropped), weights="n")
    assert found.item() == pytest.approx(result.evaluate(joint).item())
