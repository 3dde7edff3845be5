"""The numbers in a table: floats, counts, exact fractions or sympy expressions."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy

from symid.errors import DataError

MAX_CELLS = 2**25
"""The most cells in any dense array of floats or counts: 256 MB."""

MAX_EXACT_CELLS = 2**21
"""The most cells in any dense array of fractions or sympy expressions."""

MAX_AXES = 32


def check_size(names: Sequence[object], shape: Sequence[int], exact: bool = False) -> None:
    """Refuse a dense array that is past the limits, before it is made."""
    cells, limit = math.prod(shape), MAX_EXACT_CELLS if exact else MAX_CELLS
    if cells <= limit and len(shape) <= MAX_AXES:
        return
    largest = sorted(zip(shape, map(str, names), strict=True), key=lambda axis: -axis[0])
    shown = ", ".join(f"{name} ({size:,} states)" for size, name in largest[:6])
    if len(largest) > 6:
        shown += f" and {len(largest) - 6} more"
    count = f"{cells:,}" if cells < 10**15 else f"about 10^{math.log10(cells):.0f}"
    raise DataError(
        f"a table over {shown} would have {count} cells; the limit is {limit:,} "
        f"{'exact ' if exact else ''}cells and {MAX_AXES} variables"
    )


def each(function: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
    """Apply `function` cell by cell, giving an array of objects."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


def exact_number(value: Any) -> Any:
    """Return a number as a Fraction, reading a float as it prints: 0.1 is 1/10."""
    if isinstance(value, float):
        return Fraction(str(value))
    if isinstance(value, np.integer):  # Inside a Fraction it would still overflow.
        value = int(value)
    return value if isinstance(value, Fraction | sympy.Basic) else Fraction(value)


def as_exact(array: np.ndarray) -> np.ndarray:
    """Return the entries as Fractions; sympy expressions stay as they are."""
    return each(exact_number, array)


def as_entries(values: Any, locate: Callable[[tuple[int, ...]], str]) -> np.ndarray:
    """Copy `values` into an array of one kind of entry, refusing what cannot be a weight.

    `locate` describes the place of an index, for error messages.
    """

    def refuse(mask: np.ndarray, problem: str) -> None:
        if np.any(mask):
            index = tuple(int(i) for i in np.argwhere(mask)[0])
            count = np.count_nonzero(mask)
            others = f" (and {count - 1:,} more)" if count > 1 else ""
            raise DataError(f"{locate(index)} is {problem}: {array.item(*index)!r}{others}")

    array = np.array(values)
    refuse(np.ma.getmask(values), "missing, being masked")
    if array.dtype.kind == "O":
        problems = each(_problem, array)
        for problem in ("missing", "not a real number", "infinite", "negative"):
            refuse(problems == problem, problem)
        return uniform(array)
    if array.dtype.kind not in "biuf":
        refuse(np.ones(array.shape, bool), "not a real number")
    refuse(np.isnan(array), "missing")
    refuse(np.isinf(array), "infinite")
    refuse(array < 0, "negative")
    with np.errstate(over="ignore"):
        total = array.sum(dtype=float)
    if np.isinf(total):
        raise DataError("the total of the weights overflows floating point; scale them down")
    if array.dtype.kind == "f":
        return array.astype(float, copy=False)
    return as_exact(array) if total > 2**62 else array.astype(np.int64, copy=False)


def uniform(array: np.ndarray) -> np.ndarray:
    """Give a mixed array of objects its widest kind: sympy, then float, Fraction, count."""
    kinds = set(map(type, array.flat))
    if any(issubclass(kind, sympy.Basic) for kind in kinds):
        return each(_symbolic, array)
    if any(issubclass(kind, float | np.floating) for kind in kinds):
        return array.astype(float)
    if all(issubclass(kind, Integral) for kind in kinds) and sum(map(abs, array.flat)) < 2**62:
        return array.astype(np.int64)
    return as_exact(array)


def _symbolic(entry: Any) -> sympy.Basic:
    entry = sympy.sympify(entry, strict=True)
    # sympy's 0.0 does not equal 0, and would escape the positivity checks.
    return sympy.S.Zero if entry.is_Float and entry.is_zero else entry


def _problem(entry: Any) -> str:
    if entry is None or entry is sympy.nan:
        return "missing"
    if isinstance(entry, sympy.Expr):
        if entry.is_infinite:
            return "infinite"
        if entry.is_extended_real is False:
            return "not a real number"
        return "negative" if entry.is_negative else ""
    if not isinstance(entry, Real | Decimal):
        return "not a real number"
    if not isinstance(entry, Rational) and not math.isfinite(entry):
        return "missing" if math.isnan(entry) else "infinite"
    return "negative" if entry < 0 else ""
