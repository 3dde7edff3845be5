"""The sympy pieces of formulas in observed covariances."""

import json
from math import isqrt
from typing import Any

import numpy as np
import sympy

from symid.latex_names import name_to_latex
from symid.names import quote, sort_names

_LARGEST_EXPANDED = 3


class Covariance(sympy.Symbol):
    r"""The symbol for the covariance of two observed nodes; make one with `Covariance.of`.

    Examples
    --------
    >>> symbol = Covariance.of("Y", "blood pressure")
    >>> symbol, symbol.nodes
    (cov("blood pressure", Y), ('blood pressure', 'Y'))
    >>> print(sympy.latex(symbol))
    \sigma_{\text{blood pressure},Y}
    """

    @classmethod
    def of(cls, first: str, second: str) -> "Covariance":
        """The same symbol in either order."""
        return cls(json.dumps(sort_names([first, second])))

    @property
    def nodes(self) -> tuple[str, str]:
        first, second = json.loads(self.name)
        return first, second

    def _sympystr(self, printer: Any) -> str:
        first, second = map(quote, self.nodes)
        return f"var({first})" if first == second else f"cov({first}, {second})"

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self._sympystr(printer))

    def _latex(self, printer: Any) -> str:
        return r"\sigma_{" + ",".join(map(name_to_latex, self.nodes)) + "}"


class Minor(sympy.Function):
    """A determinant kept whole, as its entries row by row: expanded, it would have n! terms."""

    @classmethod
    def eval(cls, *entries: sympy.Expr) -> sympy.Expr | None:
        return _square(entries).det() if all(entry.is_number for entry in entries) else None

    def doit(self, **hints: Any) -> sympy.Expr:
        return _square([entry.doit(**hints) for entry in self.args]).det(method="laplace")

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        matrix = _square(self.args)
        row, column = divmod(argindex - 1, matrix.rows)
        return (-1) ** (row + column) * determinant(matrix.minor_submatrix(row, column).tolist())

    def _pythoncode(self, printer: Any) -> str:
        # An import, since lambdify would not find an implementation inside a `ClosedForm`.
        function = printer._module_format(f"{__name__}.numeric_minor")
        return f"{function}({', '.join(map(printer._print, self.args))})"

    _lambdacode = _numpycode = _mpmathcode = _jaxcode = _cupycode = _torchcode = _pythoncode

    def _sympystr(self, printer: Any) -> str:
        return f"det({printer._print(_square(self.args).tolist())})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        rows = [" & ".join(map(printer._print, row)) for row in _square(self.args).tolist()]
        # Unlike amsmath's matrices, an array takes more than ten columns.
        body = r"\begin{array}{" + "c" * len(rows) + "}" + r" \\ ".join(rows) + r"\end{array}"
        return rf"\left|{body}\right|" + (f"^{{{exp}}}" if exp else "")


def numeric_minor(*entries: Any) -> Any:
    """What `sympy.lambdify` calls for a `Minor`."""
    size = isqrt(len(entries))
    stacked = np.stack(np.broadcast_arrays(*entries), axis=-1).astype(float)
    return np.linalg.det(stacked.reshape(*stacked.shape[:-1], size, size))


def _square(entries: Any) -> sympy.Matrix:
    size = isqrt(len(entries))
    return sympy.Matrix(size, size, list(entries))


def determinant(rows: list[list[sympy.Expr]]) -> sympy.Expr:
    """Written out if it is small, and otherwise a `Minor`."""
    if len(rows) > _LARGEST_EXPANDED:
        return Minor(*(entry for row in rows for entry in row))
    if len(rows) == 1:
        return rows[0][0]
    return sympy.Add(
        *(
            sympy.Mul((-1) ** i, entry, determinant([row[:i] + row[i + 1 :] for row in rows[1:]]))
            for i, entry in enumerate(rows[0])
        )
    )
