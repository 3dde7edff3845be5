import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy

from symid import DataError, Table

frames = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])


def test_entries_are_found_by_name_in_any_order():
    array = np.arange(24).reshape(2, 3, 4)
    table = Table(array, ["X", "M", "Y"], {"M": ["a", "b", "c"]})
    assert table[{"Y": 3, "M": "b", "X": 1}] == array[1, 1, 3]
    assert np.array_equal(table.to_numpy(["Y", "X", "M"]), array.transpose(2, 0, 1))
    assert np.array_equal(table.marginal(["Y", "X"]), array.sum(axis=1).T)
    assert table[{"M": "c"}] == Table(array[:, 2].T, ["Y", "X"])


def test_a_table_shares_no_memory():
    array = np.ones(2)
    table = Table(array, "X")
    array[0] = table.to_numpy()[1] = 7
    assert table.to_numpy().tolist() == [1, 1]


@pytest.mark.parametrize(
    "states", [(0, 1), (0.0, 1.0), (False, True), ("0", "1"), ("false", "true")]
)
@pytest.mark.parametrize("value", [1, 1.0, True, np.int8(1), sympy.Integer(1)])
def test_one_matches_in_every_spelling(states, value):
    assert Table([3, 5], "X", [states])[{"X": value}] == 5


def test_text_matches_numbers_but_is_never_guessed():
    assert Table([3, 5], "X", [(0.5, 1.0)])[{"X": "1"}] == 5
    with pytest.raises(DataError, match="no state '1'"):
        Table([3, 5], "X", [("00", "01")])[{"X": "1"}]
    with pytest.raises(DataError, match="several states"):
        Table([3, 5], "X", [("01", "1.0")])[{"X": 1}]
    with pytest.raises(DataError, match="no state"):
        Table([3], "X", [(2**60,)])[{"X": 2**60 + 1}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2], [-1, 3]], ["X", "Y"]), "X=1, Y=0 is negative: -1"),
        (([1, np.nan], "X"), "X=1 is missing"),
        (([1, None], "X"), "X=1 is missing"),
        ((np.ma.array([1, 2], mask=[0, 1]), "X"), "X=1 is missing"),
        (([np.inf, 1], "X"), "X=0 is infinite"),
        (([Fraction(-1, 2), 1], "X"), "X=0 is negative"),
        (([sympy.oo, 1], "X"), "X=0 is infinite"),
        ((["a", "b"], "X"), "not a real number"),
        (([1, 2], ["X", "Y"]), r"shape \(2,\)"),
        (([[1, 2], [3]], ["X", "Y"]), "differ in length"),
        (([[1]], ["X", "X"]), "'X' is given twice"),
        (([[1]], {"X", "Y"}), "a set has none"),
        (([1, 2], "X", {"X": [1, 2, 3]}), "3 states, but an axis of length 2"),
        (([1, 2], "X", {"X": [1, 1]}), "twice"),
        (([1, 2], "X", {"Z": [1, 2]}), "'Z'"),
        (([1e308, 1e308], "X"), "overflows"),
        (([], "X"), "no states"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        Table(*arguments)


def test_bad_lookups_are_refused():
    table = Table([[1, 2], [3, 4]], ["Smoking", "Y"])
    with pytest.raises(DataError, match="did you mean 'Smoking'"):
        table[{"Smokng": 1}]
    with pytest.raises(DataError, match=r"leaves out \{Smoking\}"):
        table.to_numpy("Y")
    with pytest.raises(DataError, match="not one number"):
        float(table)


def test_huge_counts_do_not_overflow():
    assert Table([2**62, 2**62, 2**62], "X").marginal().item() == 3 * 2**62


@frames
def test_states_of_every_type_are_sorted(make):
    columns = {"T": ["x10", "x2", "x2"], "B": [True, False, True], "F": [2.5, -1.0, 2.5]}
    table = Table.from_frame(make({**columns, "I": [10, 9, 10], "n": [1, 2, 4]}), weights="n")
    assert table.states == {"T": ("x2", "x10"), "B": (False, True), "F": (-1, 2.5), "I": (9, 10)}
    assert table.marginal(["T", "B"]).to_numpy().tolist() == [[2, 4], [0, 1]]


def test_categories_and_nullable_types():
    text = ["b", "a", "b"]
    for frame in [
        pd.DataFrame({"X": pd.Categorical(text, categories=["z", "b", "a"])}),
        pl.DataFrame({"X": text}, schema={"X": pl.Categorical}),
        pl.LazyFrame({"X": text}, schema={"X": pl.Enum(["z", "b", "a"])}),
    ]:
        assert Table.from_frame(frame) == Table([1, 2], "X", [("a", "b")])
    nullable = pd.DataFrame({0: [1, 2, 2], 1: [True, False, True], 2: [1, 2, 3]}).convert_dtypes()
    assert Table.from_frame(nullable, "2").to_numpy().tolist() == [[0, 1], [2, 3]]


@frames
def test_declared_states(make):
    frame = make({"X": [2, 0, 2]})
    assert Table.from_frame(frame, states={"X": [2, 1, 0]}).to_numpy().tolist() == [2, 0, 1]
    with pytest.raises(DataError, match="no state 2"):
        Table.from_frame(frame, states={"X": [0, 1]}).to_numpy()


@frames
@pytest.mark.parametrize("column", [[1.0, np.nan, None], ["a", None, None]])
def test_missing_values_matter_only_where_used(make, column):
    table = Table.from_frame(make({"X": [0, 1, 1], "Z": column}))
    assert table.marginal("X").to_numpy().tolist() == [1, 2]
    with pytest.raises(DataError, match="'Z' has missing values in 2 of 3 rows"):
        table.marginal("Z")


@frames
def test_bad_frames_are_refused(make):
    with pytest.raises(DataError, match="did you mean 'Freq'"):
        Table.from_frame(make({"X": [0], "Freq": [1]}), weights="frq")
    with pytest.raises(DataError, match="row 1: the weight 'n' is negative"):
        Table.from_frame(make({"X": [0, 1], "n": [1, -1]}), weights="n")
    with pytest.raises(DataError, match="not a real number"):
        Table.from_frame(make({"X": [0], "n": ["many"]}), weights="n")
    with pytest.raises(DataError, match="no rows"):
        Table.from_frame(make({"X": []}))
    with pytest.raises(DataError, match="not list"):
        Table.from_frame([1])
    with pytest.raises(DataError, match="repeats"):
        Table.from_frame(pd.DataFrame([[1, 2]], columns=["X", "X"]))


def test_later_changes_to_a_frame_do_not_reach_its_table():
    frame = pd.DataFrame({"X": [0, 1]})
    table = Table.from_frame(frame)
    frame.loc[0, "X"] = 1
    assert table.to_numpy().tolist() == [1, 1]


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_round_trips(backend):
    table = Table([[1, 2, 0], [4, 5, 6]], ["X", "Y"], {"X": ["a", "b"]})
    again = Table.from_frame(table.to_frame("n", backend=backend), weights="n")
    assert pickle.loads(pickle.dumps(again)) == pickle.loads(pickle.dumps(table)) == table


def test_display_is_escaped_and_short():
    table = Table([0.25, 0.75], "<b>", [("a&b", "c")])
    assert str(table) == "<b>  value\na&b  0.25\nc    0.75"
    assert "<th>&lt;b&gt;</th>" in table._repr_html_()
    assert "a&amp;b" in table._repr_html_()
    assert str(Table(np.ones(1000), "X")).endswith("... and 968 more")
    assert str(Table(Fraction(1, 3), [])) == "1/3"
