"""The shared checks on arguments."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from symid import QueryError, SymidError
from symid.arguments import flag, instance_of, listed, mapping, one_of, real_number, whole_number

NO_NUMBERS = [None, "3", True, [], float("nan"), float("inf"), 1j, np.array([1, 2])]


def test_numbers_come_back_as_built_in_types():
    assert type(whole_number("n", np.int8(3), 3, 3)) is int
    assert real_number("p", Fraction(1, 4), above=0, below=1) == 0.25
    assert type(real_number("p", np.float32(1), least=1, most=1)) is float


@pytest.mark.parametrize("value", [*NO_NUMBERS, 2.0, 0, 11, pytest.param(10**5000, id="huge")])
def test_whole_number_refuses(value):
    with pytest.raises(QueryError, match="n must be a whole number from 1 to 10, not"):
        whole_number("n", value, 1, 10, error=QueryError)


@pytest.mark.parametrize("value", [*NO_NUMBERS, 0, 1.5, pytest.param(10**5000, id="huge")])
def test_real_number_refuses(value):
    with pytest.raises(SymidError, match="p must be a finite number, above 0 and at most 1, not"):
        real_number("p", value, above=0, most=1)


def test_choices_lists_and_mappings():
    assert one_of("side", np.str_("left"), ["left", None]) == "left"
    assert one_of("side", None, ["left", None]) is None
    assert listed("x", "ab") == ["ab"]
    assert mapping("costs", pd.Series({"a": 1})) == {"a": 1}
    assert mapping("costs", None) == {}
    for check in (
        lambda value: one_of("it", value, ["left"]),
        lambda value: instance_of("it", value, str, "text"),
        lambda value: mapping("it", value),
        lambda value: listed("it", value),
    ):
        for value in (5, np.array(5), dict):
            with pytest.raises(SymidError, match="it must be"):
                check(value)


def test_switches():
    assert [flag("it", value) for value in (np.True_, 1, 0, None)] == [True, True, False, False]
    for value in ("no", 2, [], float("nan"), np.array([True]), pd.NA):
        with pytest.raises(SymidError, match="it must be True or False"):
            flag("it", value)
