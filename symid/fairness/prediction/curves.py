"""Finds the bends and products in a regression, which a network learns poorly from few rows."""

from collections.abc import Sequence

import numpy as np

from symid.fairness.inputs import Input
from symid.fairness.sparse_regression import Factor, fit_sparse
from symid.fairness.terms import Term, list_terms

_SWEEPS = 30
_PRESENT = 0.1
_MOST_RESPONSES = 4
_MOST_ROWS = 20_000


class Curves:
    """Adds to the inputs, for each response, the part of its mean that is not linear in them."""

    def __init__(
        self,
        causes: Sequence[Input],
        x: np.ndarray,
        responses: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        rows = rng.permutation(len(x))[:_MOST_ROWS]
        self._sums: list[list[tuple[Term, np.ndarray]]] = []
        for y in responses[rows].T[:_MOST_RESPONSES]:
            if y.std() and (found := _select(causes, x[rows], (y - y.mean()) / y.std(), rng)):
                self._sums.append(found)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        sums = [np.sum([term(x) @ sizes for term, sizes in own], axis=0) for own in self._sums]
        return np.concatenate([x, *(values[..., None] for values in sums)], axis=-1)


def _select(
    causes: Sequence[Input], x: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> list[tuple[Term, np.ndarray]]:
    terms, ones = list_terms(causes, x, y), np.ones((len(y), 1))
    factors = [
        Factor.of([ones]),
        Factor.of([ones, *(term(x) for term in terms)]),
        Factor.of([ones]),
    ]
    chances = np.array([1, *(term.chance for term in terms)])[None, :, None]
    posterior = fit_sparse(factors, chances, y, ones[:, 0], _SWEEPS, rng)
    sizes = np.split(posterior.coefficients[0, :, 0], factors[1].edges[1:-1])
    each = zip(terms, sizes[1:], posterior.presence[0, 1:, 0], strict=True)
    return [
        (term, own) for term, own, presence in each if presence > _PRESENT and not term.is_plain
    ]
