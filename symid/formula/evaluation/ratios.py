"""Division of factors, in which 0/0 is undefined although zero times undefined is zero.

sympy holds ``w * (a / b)`` as the flat product ``w * a * b**-1``. Where ``b`` vanishes so does its
own numerator ``a``, and that zero must not pass for a weight of zero. So a vanishing denominator
is first joined with one factor that vanishes wherever it does; only the others can cancel it.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from symid.formula.evaluation.contraction import (
    Cell,
    Factor,
    axis_sizes,
    cellwise,
    contract,
    reduce_onto,
)

Cause = Callable[[Cell], str]


def divide(top: Factor, bottom: Factor, cause: Cause) -> Factor:
    """Divide cell by cell; the result is undefined where `bottom` is zero, for `cause`."""

    def quotient(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zero = b == 0
        return a / np.where(zero, _one_like(b), b), zero

    return cellwise(quotient, (top, bottom), cause)


def over_denominators(
    numerators: Sequence[Factor], denominators: Sequence[tuple[Factor, Cause]]
) -> list[Factor]:
    """Return factors whose product is that of `numerators` over that of `denominators`."""
    unused = list(numerators)
    ratios: list[Factor] = []
    gaps = []
    for bottom, cause in denominators:
        if bottom.undefined is not None:
            # Where it is undefined, a denominator is a factor like any other, which zero cancels.
            one = _one_like(bottom.values)
            elsewhere = np.where(bottom.undefined, 0, one)
            gaps.append(Factor(bottom.axes, elsewhere, bottom.undefined, (bottom,)))
            bottom = Factor(bottom.axes, np.where(bottom.undefined, one, bottom.values))
        zero = ~bottom.possible()
        tops = []
        if zero.any():
            candidates = [f for f in unused + ratios if not np.all(f.values != 0)]
            # Without one clear numerator, no zero of this product is trusted as a weight.
            tops = [f for f in candidates if _vanishes_with(f, bottom, zero)][:1] or candidates
        top = contract(tops, axis_sizes(tops)) if tops else Factor((), _one_like(bottom.values))
        unused = [f for f in unused if f not in tops]
        ratios = [*(f for f in ratios if f not in tops), divide(top, bottom, cause)]
    return unused + ratios + gaps


def _vanishes_with(top: Factor, bottom: Factor, zero: np.ndarray) -> bool:
    shared = tuple(axis for axis in top.axes if axis in bottom.axes)
    nonzero = reduce_onto(np.asarray(top.values != 0), top.axes, shared)
    return not np.any(nonzero & reduce_onto(np.asarray(zero), bottom.axes, shared))


def _one_like(array: np.ndarray) -> np.ndarray:
    return np.array(Fraction(1) if array.dtype == object else 1.0)
