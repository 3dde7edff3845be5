"""Sums of products of arrays with named axes, in which some cells may be undefined.

An undefined cell times a defined zero is zero; anything else that touches one is undefined.
A factor with undefined cells keeps its operands, so that the first cause can be traced.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from opt_einsum.paths import greedy

from symid.data.entries import check_size

Axes = tuple[Any, ...]
Cell = Mapping[Any, int]
"""A position along each axis."""


@dataclass(slots=True, eq=False, repr=False)
class Factor:
    """An array with named axes."""

    axes: Axes
    values: np.ndarray
    """Zero in the cells that are undefined."""
    undefined: np.ndarray | None = None
    """A mask of the same shape, or None if every cell is defined."""
    operands: tuple["Factor", ...] = ()
    """What it was computed from, if undefined cells may stem from there."""
    is_product: bool = False
    cause: Callable[[Cell], str] | None = None
    """Says why a cell is undefined, when no operand is to blame."""

    def possible(self) -> np.ndarray:
        """Mark the cells that are not a defined zero."""
        nonzero = np.asarray(self.values != 0)
        return nonzero if self.undefined is None else nonzero | self.undefined


def spread(array: np.ndarray, axes: Axes, onto: Axes) -> np.ndarray:
    """Arrange an array to broadcast over `onto`, which includes its own axes."""
    if axes == onto:
        return array
    shape = [array.shape[axes.index(axis)] if axis in axes else 1 for axis in onto]
    return array.transpose([axes.index(axis) for axis in onto if axis in axes]).reshape(shape)


def reduce_onto(array: np.ndarray, axes: Axes, kept: Axes) -> np.ndarray:
    """Sum an array onto some of its axes. The sum of a mask is its logical or."""
    summed = tuple(i for i, axis in enumerate(axes) if axis not in kept)
    if summed:
        array = np.asarray(array.sum(axis=summed, dtype=array.dtype), dtype=array.dtype)
    return spread(array, tuple(axis for axis in axes if axis in kept), kept)


def axis_sizes(factors: Sequence[Factor]) -> dict[Any, int]:
    """Return the length of every axis, in the order of first appearance."""
    return {axis: n for f in factors for axis, n in zip(f.axes, f.values.shape, strict=True)}


def cellwise(
    function: Callable[..., tuple[Any, Any]],
    factors: Sequence[Factor],
    cause: Callable[[Cell], str] | None = None,
    exact: bool = False,
) -> Factor:
    """Combine factors cell by cell; the result is undefined wherever one of them is.

    `function` takes their arrays, and returns the values and a mask of the cells at which it
    fails, for the reason that `cause` gives. `exact` says that it works on objects.
    """
    sizes = axis_sizes(factors)
    axes, shape = tuple(sizes), tuple(sizes.values())
    exact = exact or any(f.values.dtype == object for f in factors)
    check_size(axes, shape, exact)
    values, undefined = function(*(spread(f.values, f.axes, axes) for f in factors))
    values = np.asarray(values, dtype=object if exact else float)
    for factor in factors:
        if factor.undefined is not None:
            undefined = undefined | spread(factor.undefined, factor.axes, axes)
    if not np.any(undefined):
        return Factor(axes, values)
    undefined = np.broadcast_to(undefined, shape)
    return Factor(axes, np.where(undefined, 0, values), undefined, tuple(factors), cause=cause)


def contract(factors: Sequence[Factor], kept: Collection[Hashable]) -> Factor:
    """Multiply the factors, and sum over each axis that is not in `kept`."""
    if len(factors) == 1:
        return _sum(factors[0], kept)
    steps = _plan(factors, kept)
    pending = list(factors)
    for i, j, axes in steps:
        second, first = pending.pop(j), pending.pop(i)
        pending.append(_multiply(first, second, axes))
    return pending[0]


def _plan(factors: Sequence[Factor], kept: Collection[Hashable]) -> list[tuple[int, int, set[Any]]]:
    """Choose the pairs to multiply and the axes that each keeps; refuse what is too large."""
    sizes = axis_sizes(factors)
    axes, lengths = list(sizes), dict(enumerate(sizes.values()))
    # Numbered axes make the order, and so the rounding, the same under every hash seed.
    numbers = {axis: i for i, axis in enumerate(axes)}
    pending: list[Any] = [frozenset(numbers[axis] for axis in f.axes) for f in factors]
    output: Any = frozenset(numbers[axis] for axis in axes if axis in kept)
    path = greedy(pending, output, lengths) if len(factors) > 2 else [(0, 1)]

    exact = any(f.values.dtype == object for f in factors)
    uses = Counter(number for group in [*pending, output] for number in group)
    steps = []
    for i, j in map(sorted, path):
        second, first = pending.pop(j), pending.pop(i)
        for number in first & second:
            uses[number] -= 1
        result = sorted(number for number in first | second if uses[number] > 1)
        check_size([axes[n] for n in result], [lengths[n] for n in result], exact)
        pending.append(frozenset(result))
        steps.append((i, j, {axes[n] for n in result}))
    return steps


def _sum(factor: Factor, kept: Collection[Hashable]) -> Factor:
    axes = tuple(axis for axis in factor.axes if axis in kept)
    if axes == factor.axes:
        return factor
    values = reduce_onto(factor.values, factor.axes, axes)
    if factor.undefined is None:
        return Factor(axes, values)
    undefined = reduce_onto(factor.undefined, factor.axes, axes)
    return Factor(axes, np.where(undefined, 0, values), undefined, (factor,))


def _multiply(first: Factor, second: Factor, kept: set[Any]) -> Factor:
    """Contract two factors as one stack of matrix products, which works for any entries."""
    a, b = _sum(first, kept.union(second.axes)), _sum(second, kept.union(first.axes))
    stack = tuple(axis for axis in a.axes if axis in b.axes and axis in kept)
    inner = tuple(axis for axis in a.axes if axis not in kept)
    rows = tuple(axis for axis in a.axes if axis not in b.axes)
    columns = tuple(axis for axis in b.axes if axis not in a.axes)
    axes, sizes = stack + rows + columns, axis_sizes((a, b))
    depth, length = (math.prod([sizes[axis] for axis in group]) for group in (stack, inner))

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left = spread(left, a.axes, stack + rows + inner).reshape(depth, -1, length)
        right = spread(right, b.axes, stack + inner + columns).reshape(depth, length, -1)
        return (left * right if length == 1 else left @ right).reshape([sizes[x] for x in axes])

    values = product(a.values, b.values)
    masks = [] if a.undefined is None else [product(a.undefined, b.possible())]
    masks += [] if b.undefined is None else [product(a.possible(), b.undefined)]
    if not any(mask.any() for mask in masks):
        return Factor(axes, values)
    undefined = np.asarray(masks[0] | masks[-1])
    return Factor(axes, np.where(undefined, 0, values), undefined, (a, b), is_product=True)


def explain(factor: Factor, cell: Cell) -> str:
    """Trace an undefined cell back to the term that fails, and say why it does."""
    while True:
        cell = {axis: cell[axis] for axis in factor.axes}
        found = _undefined_operand(factor, cell)
        if found is None:
            assert factor.cause is not None
            return factor.cause(cell)
        factor, cell = found


def _undefined_operand(factor: Factor, cell: Cell) -> tuple[Factor, Cell] | None:
    """Find an operand, and a cell of it, that leaves this cell of `factor` undefined."""
    summed = tuple(axis for axis in axis_sizes(factor.operands) if axis not in cell)

    def section(operand: Factor, array: np.ndarray) -> np.ndarray:
        array = array[(*(cell.get(axis, slice(None)) for axis in operand.axes), ...)]
        return spread(array, tuple(axis for axis in operand.axes if axis not in cell), summed)

    for operand in factor.operands:
        if operand.undefined is None:
            continue
        guilty = section(operand, operand.undefined)
        if factor.is_product:
            for other in factor.operands:
                guilty = guilty & section(other, other.possible())
        if guilty.any():
            return operand, {**cell, **first_cell(guilty, summed)}
    return None


def first_cell(mask: np.ndarray, axes: Axes) -> dict[Any, int]:
    """Return the first cell that a mask marks."""
    return dict(zip(axes, map(int, np.unravel_index(mask.argmax(), mask.shape)), strict=True))
