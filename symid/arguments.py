"""Checks on the plain arguments of public functions: numbers, choices, lists and mappings.

Each check takes the argument's name and its value, and returns the value as a built-in type.
"""

import math
import reprlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeVar

from symid.errors import SymidError

T = TypeVar("T")
Error = type[SymidError]


def brief(value: object) -> str:
    """Show any value in a message, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number of 39 digits or more"  # Python refuses to print the longest.
    return reprlib.repr(value)


def whole_number(
    name: str, value: object, least: int = 0, most: int | None = None, *, error: Error = SymidError
) -> int:
    """Read a count or a seed. True and 2.0 are refused; numpy's integers are taken."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    span = "up" if most is None else f"to {most:,}"
    raise error(f"{name} must be a whole number from {least:,} {span}, not {brief(value)}")


def real_number(
    name: str,
    value: object,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    most: float = math.inf,
    below: float = math.inf,
    error: Error = SymidError,
) -> float:
    """Read a finite number. It may equal `least` or `most`, but not `above` or `below`.

    Examples
    --------
    >>> real_number("beta", float("nan"), least=0)
    Traceback (most recent call last):
    symid.errors.SymidError: beta must be a finite number, at least 0, not nan
    """
    number = math.nan
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
    if least <= number <= most and above < number < below:
        return number
    bounds = {"at least": least, "above": above, "at most": most, "below": below}
    span = " and ".join(f"{word} {end:g}" for word, end in bounds.items() if math.isfinite(end))
    raise error(f"{name} must be a finite number{span and ', ' + span}, not {brief(value)}")


def flag(name: str, value: object, *, error: Error = SymidError) -> bool:
    """Read a switch. Text and lists are refused, since "no" would pass for True."""
    is_boolean = getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0
    if value is None or is_boolean or (isinstance(value, Integral) and value in (0, 1)):
        return bool(value)
    raise error(f"{name} must be True or False, not {brief(value)}")


def one_of(name: str, value: object, choices: Collection[T], *, error: Error = SymidError) -> T:
    """Read one of a few words, or None if that is among them."""
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return choice
    raise error(f"{name} must be one of {', '.join(map(repr, choices))}, not {brief(value)}")


def instance_of(
    name: str, value: object, kind: type[T], what: str, *, error: Error = SymidError
) -> T:
    """Read a value of one class, which the message calls `what`, such as "text"."""
    if not isinstance(value, kind):
        raise error(f"{name} must be {what}, not {type(value).__name__}")
    return value


def mapping(name: str, value: object, *, error: Error = SymidError) -> Mapping[Any, Any]:
    """Read a mapping, or anything else with ``items()``, such as a pandas series. None is empty."""
    if isinstance(value, Mapping):
        return value
    if value is None:
        return {}
    if isinstance(value, type) or not callable(items := getattr(value, "items", None)):
        raise error(f"{name} must be a mapping, such as a dict, not {type(value).__name__}")
    return dict(items())


def listed(name: str, value: object, *, error: Error = SymidError) -> list[Any]:
    """Read the items of any iterable. Text is one item, not a list of letters."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0:
        raise error(f"{name} must be a list, not {type(value).__name__}")
    return list(value)
