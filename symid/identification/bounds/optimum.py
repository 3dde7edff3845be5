"""The value of a linear programme, as a sympy function of the cells, for bounds with no formula."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy

from symid.extras import needs_extra
from symid.identification.bounds.linear import Linear
from symid.identification.bounds.programme import Programme

_PENALTY, _LOW_PENALTY = 1e4, 4


class _Handle(sympy.Atom):
    """Carries a programme and a combination through sympy."""

    __slots__ = ("solve",)
    solve: Callable[..., Any]

    def __new__(cls, solve: Callable[..., Any]) -> "_Handle":
        handle = sympy.Atom.__new__(cls)
        handle.solve = solve
        return handle

    def _hashable_content(self) -> tuple[int]:
        return (id(self.solve),)


class Optimum(sympy.Function):
    """Becomes a number once all the cells are numbers."""

    is_commutative = is_extended_real = True

    @classmethod
    def eval(cls, handle: _Handle, *cells: Any) -> sympy.Expr | None:
        if all(cell.is_Number for cell in cells):
            return sympy.Float(handle.solve([1.0, *map(float, cells)]).fun)
        return None

    def term_at(self, cells: Sequence[float]) -> np.ndarray:
        """The constant and the cells' weights in a term that is largest, or nearly, at these cells.

        Missing the cells has a low price here, which keeps the weights small.
        """
        return self.args[0].solve([1.0, *cells], _LOW_PENALTY).eqlin.marginals


def solved(
    programme: Programme, form: Linear | None, cells: Sequence[float], penalty: float = _PENALTY
) -> Any:
    """The shares of the units that make a combination least, as scipy's result.

    Without a combination, it minimises how far the shares miss the cells. With one, it may miss
    them too, at a high price, so that rounding cannot leave it without an answer.
    """
    with needs_extra("estimation"):
        from scipy import sparse
        from scipy.optimize import linprog

    units, rank = programme.matrix.shape
    costs = np.zeros(units) if form is None else programme.values(form).astype(float)
    price = 1 if form is None else penalty * max(1, abs(costs).max())
    slack = sparse.identity(rank)
    matrix = sparse.hstack([sparse.csr_array(programme.matrix.T), slack, -slack])
    return linprog(np.concatenate([costs, np.full(2 * rank, price)]), A_eq=matrix, b_eq=cells)


def optimum(programme: Programme, form: Linear | None) -> sympy.Expr:
    handle = _Handle(partial(solved, programme, form))
    return Optimum(handle, *(block.term(cell) for block, cell in programme.cells))
