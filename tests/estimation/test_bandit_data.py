"""The bandit reads its batches as `estimate` reads its data."""

import numpy as np
import pandas as pd
import pytest

from symid.errors import DataError, QueryError, SymidError
from symid.estimation import FormulaBandit, select_formula
from tests.estimation.bandit_models import GRAPH, LINEAR, sampler
from tests.test_bad_arguments import BAD


def told(*frames, **options):
    """Each arm's value, after these batches."""
    bandit = FormulaBandit(GRAPH, "X", "Y", **options)
    for frame in frames:
        bandit.tell(frame)
    return [e.value for e in bandit.result().estimates]


@pytest.fixture(scope="module")
def rows():
    return sampler()("VZXY", 1000)


def test_a_file_other_spellings_and_labels_give_the_same_values(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = pytest.approx(told(rows))
    assert told(tmp_path / "rows.csv") == expected
    assert told(rows.rename(columns=str.lower)) == expected
    assert told(rows.rename(columns={"V": "Body_Mass"}), columns={"V": "body mass"}) == expected
    assert told(rows.assign(X=np.where(rows.X, "placebo", "drug"))) == expected


def test_a_batch_may_lack_the_nodes_that_the_options_name(rows):
    options = {"columns": {"V": ["a", "b"]}, "categorical": ["b", "X"]}
    bandit = FormulaBandit(GRAPH, "X", "Y", **options)
    bandit.tell(rows[["X", "Y", "Z"]])
    (request,) = bandit.ask()
    with pytest.raises(DataError, match="no column 'b'"):
        bandit.tell(rows.assign(a=rows.V), request)
    bandit.tell(rows.assign(a=rows.V, b=rows.index % 3).drop(columns=["V", "Z"]))
    assert all(np.isfinite(e.value) for e in bandit.result().estimates)


def test_counts_stand_for_rows(rows):
    cells = rows.gt(0.5).astype(int)
    table = cells.value_counts().reset_index(name="freq")
    with pytest.raises(DataError, match="looks like counts"):
        told(table)
    assert told(table, weights="freq") == pytest.approx(told(cells))
    s = select_formula(GRAPH, "X", "Y", lambda *_: table, weights="freq", budget=2000)
    assert s.samples == 2000 and [e.value for e in s.estimates] == pytest.approx(told(cells))
    with pytest.raises(DataError, match="whole counts"):
        told(table.assign(freq=table.freq / 1000), weights="freq")


def test_declared_codes_reach_the_users_learner_as_categories(rows):
    codes = np.arange(1000) % 5
    rows = rows.assign(Z=codes, Y=rows.Y - 2 * rows.Z + 6 * (codes % 2))
    assert told(rows, **LINEAR)[1] > 80
    assert told(rows, categorical="Z", **LINEAR)[1] == pytest.approx(3 * 4, rel=0.15)


def test_a_category_may_first_come_in_a_later_batch(rows):
    text = rows.assign(Z=np.select([rows.Z > 1, rows.Z > -1], ["a", "b"], "c"))
    text = text.assign(Y=rows.Y - 2 * rows.Z + 9 * (text.Z == "b"))
    batches = [batch for _, batch in text.groupby("Z")]
    assert told(*batches)[1] == pytest.approx(told(text)[1], rel=0.05)


def test_missing_marks_are_refused_or_dropped_and_paid_for():
    rows = sampler()("VZXY", 4500)
    marked = rows.assign(Z=rows.Z.astype(str).where(rows.index % 2 == 0, ".a"))
    with pytest.raises(DataError, match="'Z' has missing values in 2,250"):
        told(marked)
    (v, z), found = told(rows), told(marked, missing="drop")
    assert found == [v, pytest.approx(2 * z, rel=0.1)]


def test_a_batch_of_gaps_alone_can_be_dropped(rows):
    found = told(rows[:5] * np.nan, rows[5:], missing="drop")
    assert found == pytest.approx(told(rows), rel=0.2)


def test_a_state_of_the_outcome(rows):
    text = rows.assign(Y=np.select([rows.Y > 2, rows.Y > -2], ["high", "middle"], "low"))
    with pytest.raises(QueryError, match="name the state"):
        told(text)
    assert told(text, state="high") == pytest.approx(told(rows.assign(Y=rows.Y > 2)))


def test_two_of_several_treatments_are_compared():
    rows = sampler()("VZXY", 4500)
    three = rows.assign(X=rows.X.where(rows.index % 2 == 0, 2))
    assert told(three, active=1, reference=0)[1] == pytest.approx(2 * told(rows)[1], rel=0.2)
    with pytest.raises(DataError, match="no state 7"):
        told(three, active=7, reference=0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.drop(columns="Y"), "no column 'Y'"),
        (lambda f: f.assign(Y=np.nan), "missing values"),
        (lambda f: f.assign(V=np.inf), "infinite"),
        (lambda f: f.assign(V=np.where(f.V > 0, "hi", "lo")), "over all batches, column 'V'"),
        (lambda f: f.assign(X=f.Y), "continuous treatment"),
        (lambda f: f.assign(X=f.X + 1), "name the two"),
        (lambda f: f.to_numpy(), "frame"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(rows, spoil, message):
    bandit = FormulaBandit(GRAPH, "X", "Y")
    bandit.tell(rows[:300])
    with pytest.raises(SymidError, match=message):
        bandit.tell(spoil(rows[300:]), bandit.ask()[0])
    bandit.tell(rows[300:])
    assert [e.value for e in bandit.result().estimates] == told(rows[:300], rows[300:])


def test_a_column_may_not_change_between_numbers_and_text(rows):
    with pytest.raises(DataError, match="between numbers and text"):
        told(rows[:300].assign(V=1), rows[300:].assign(V="01a"))


def test_a_wrong_number_of_rows_and_repeated_rows_are_refused():
    with pytest.raises(DataError, match="asked for 1,000 rows"):
        select_formula(GRAPH, "X", "Y", lambda *asked: sampler()(*asked)[:-1])
    with pytest.raises(DataError, match="same rows"):
        select_formula(GRAPH, "X", "Y", lambda *asked: sampler()(*asked), costs={"Z": 12})


@pytest.mark.parametrize(
    "name",
    ["graph", "treatment", "outcome", "sample", "progress", *FormulaBandit.__init__.__kwdefaults__],
)
def test_no_argument_gives_a_raw_exception(name):
    frame = pd.DataFrame(dict.fromkeys("VZXY", [0, 1] * 500))
    for value in [*BAD, np.arange(2), (), ([],), pd.NA]:
        # A value that serves gets as far as the second batch, which is none.
        batches = iter([frame, None])
        good = {"graph": GRAPH, "treatment": "X", "outcome": "Y"}
        with pytest.raises(SymidError):
            select_formula(**good | {"sample": lambda *_, own=batches: next(own), name: value})
