"""Averages over arbitrary variables: those whose value does not matter, save on a sample."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from symid.data.entries import as_exact
from symid.formula.evaluation.contraction import (
    Cell,
    Factor,
    explain,
    first_cell,
    reduce_onto,
    spread,
)
from symid.names import format_set


class Averaged(Expr):
    """A formula, then the symbols to average it over. It exists only during evaluation."""

    is_commutative = True
    is_number = False

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.args[0].free_symbols.difference(self.args[1:])

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"


def average(factor: Factor, weight: Factor, outcomes: Collection[Any]) -> Factor:
    """Average over the axes of `weight`, at those of their states where `factor` is defined.

    A state serves for all `outcomes` or for none, or a distribution would not sum to 1.
    """
    axes, averaged = factor.axes, weight.axes
    kept = tuple(axis for axis in axes if axis not in averaged)
    strata = tuple(axis for axis in axes if axis in averaged or axis not in outcomes)
    undefined = (
        np.zeros(factor.values.shape, bool) if factor.undefined is None else factor.undefined
    )
    usable = ~spread(reduce_onto(undefined, axes, strata), strata, axes)

    def total(array: np.ndarray) -> np.ndarray:
        return spread(reduce_onto(array, axes, kept), kept, axes)

    def cause(cell: Cell) -> str:
        here = np.zeros(undefined.shape, bool)
        here[tuple(cell.get(a, slice(None)) if a in strata else slice(None) for a in axes)] = True
        reason = explain(factor, first_cell(undefined & here, axes))
        return f"{reason}; no other value of {format_set(map(str, averaged))} avoids such a stratum"

    weights = np.where(usable, spread(weight.values, averaged, axes), 0)
    hopeless = ~total(usable)
    # Where the formula is defined only at states never observed, those count equally.
    weights = np.where((usable | hopeless) & (total(weights) == 0), 1, weights)
    weights = as_exact(weights) if weight.values.dtype == object else weights
    values = reduce_onto(factor.values * (weights / total(weights)), axes, kept)
    if not hopeless.any():
        return Factor(kept, values)
    mask = np.broadcast_to(reduce_onto(hopeless, axes, kept), values.shape)
    return Factor(kept, np.where(mask, 0, values), mask, cause=cause)
