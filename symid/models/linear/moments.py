"""Implied covariances, and the least-squares projection of some nodes on others."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from sympy import Expr, Float, S

from symid.errors import QueryError
from symid.graph.potentials import Variable
from symid.models.linear.closed_form import Steps
from symid.models.linear.effects import effects_on
from symid.models.linear.numeric import covariance_array, require_valid_noise
from symid.models.linear.parameters import LinearEquations

MAX_EXACT_REGRESSORS = 40
_FLOAT_TOLERANCE, _EXACT_TOLERANCE = 1e-13, 1e-100


def _second_moment_values(model: LinearEquations) -> list[Expr]:
    return [*model.coefficients.values(), *model.variances.values(), *model.covariances.values()]


def in_floats(model: LinearEquations) -> bool:
    """Whether covariances are inexact numbers, which numpy can then work out."""
    values = _second_moment_values(model)
    return all(value.is_Number for value in values) and any(value.is_Float for value in values)


def covariance(
    model: LinearEquations, steps: Steps, u: dict[str, Expr], v: dict[str, Expr]
) -> Expr:
    """The covariance of two sums of noise terms, given the weight of each node's noise."""
    terms = [weight * v[node] * model.variances[node] for node, weight in u.items() if node in v]
    for edge, value in model.covariances.items():
        terms += [u[i] * v[j] * value for i, j in (edge, edge[::-1]) if i in u and j in v]
    return steps.total(terms)


def covariance_block(model: LinearEquations, steps: Steps, nodes: Sequence[Variable]) -> np.ndarray:
    """The covariance matrix of distinct nodes, as an array of expressions."""
    require_valid_noise(model)
    loadings = [effects_on(model, steps, node) for node in nodes]
    block = np.empty((len(nodes), len(nodes)), object)
    for i, j in combinations_with_replacement(range(len(nodes)), 2):
        block[i, j] = block[j, i] = covariance(model, steps, loadings[i], loadings[j])
    return block


class Projection(NamedTuple):
    """The regression of targets on given nodes.

    `redundant` are the given nodes that earlier ones determine, and `basis` the others. `weights`
    has, for each target and redundant node, its coefficients on the basis. `residual` is the
    covariance matrix of what is left of the targets.
    """

    basis: list[Variable]
    redundant: list[Variable]
    weights: dict[Variable, np.ndarray]
    residual: np.ndarray

    def require_full_rank(self) -> None:
        """Refuse regressors whose coefficients are not unique."""
        if self.redundant:
            raise QueryError(
                f"the regression is singular: {self.redundant[0]!r} is constant, or a linear "
                "function of the other regressors"
            )


def project(
    model: LinearEquations,
    steps: Steps,
    targets: Sequence[Variable],
    given: Sequence[Variable],
    *,
    floats: bool = False,
) -> Projection:
    """Regress the targets on other nodes, in floats if asked to or if the model is in floats."""
    nodes, k = [*given, *targets], len(given)
    if floats or in_floats(model):
        matrix = covariance_array(model, nodes)
        pivots = _sweep_floats(matrix, k)
    elif k > MAX_EXACT_REGRESSORS:
        raise QueryError(
            f"a symbolic or exact regression takes at most {MAX_EXACT_REGRESSORS} nodes, not {k}; "
            "give the parameters as floats"
        )
    else:
        matrix = covariance_block(model, steps, nodes)
        inexact = any(value.has(Float) for value in _second_moment_values(model))
        pivots = _sweep(steps, matrix, k, _FLOAT_TOLERANCE if inexact else _EXACT_TOLERANCE)
    others = sorted(set(range(len(nodes))) - set(pivots))
    return Projection(
        [nodes[p] for p in pivots],
        [nodes[i] for i in others if i < k],
        {nodes[i]: matrix[pivots, i] for i in others},
        matrix[k:, k:],
    )


def _sweep(steps: Steps, matrix: np.ndarray, k: int, tolerance: float) -> list[int]:
    """Gauss-Jordan elimination of the first k columns, in place. Returns those with a pivot."""
    scales, pivots, columns = matrix.diagonal().copy(), [], list(range(len(matrix)))
    for p in range(k):
        if steps.vanishes(matrix[p, p], scales[p], tolerance):
            continue
        pivots.append(p)
        columns.remove(p)
        for j in columns:
            if matrix[p, j] is not S.Zero:
                ratio = steps.let(matrix[p, j] / matrix[p, p])
                for i in range(len(matrix)):
                    if i != p and matrix[i, p] is not S.Zero:
                        matrix[i, j] = steps.let(matrix[i, j] - matrix[i, p] * ratio)
                matrix[p, j] = ratio
    return pivots


def _sweep_floats(matrix: np.ndarray, k: int) -> list[int]:
    """As `_sweep`, by a Cholesky factorisation that passes over columns with no pivot."""
    root, pivots = np.zeros((k, k)), []
    for p in range(k):
        column = matrix[p:k, p] - root[p:, :p] @ root[p, :p]
        if column[0] > _FLOAT_TOLERANCE * matrix[p, p]:
            root[p:, p] = column / np.sqrt(column[0])
            pivots.append(p)
    basis = np.array(pivots, np.intp)
    others = np.setdiff1d(np.arange(len(matrix)), basis)
    root, across = root[np.ix_(basis, basis)], np.ix_(basis, others)
    whitened = np.linalg.solve(root, matrix[across])
    matrix[np.ix_(others, others)] -= whitened.T @ whitened
    matrix[across] = np.linalg.solve(root.T, whitened)
    return pivots
