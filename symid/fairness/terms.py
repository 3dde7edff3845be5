"""The terms that a regression may choose among: lines, smooth bends and products of two inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from symid.fairness.inputs import Input

_KNOTS = 24
_BENDS = 9
_MOST_MULTIPLIED = 20


@dataclass(frozen=True, eq=False)
class Bends:
    """The ways in which a smooth curve departs from a line, each as large as it is likely to be."""

    knots: np.ndarray
    projection: np.ndarray

    @classmethod
    def learn(cls, sample: np.ndarray, knots: np.ndarray) -> "Bends":
        """The principal components of broken lines, once the straight line is taken out."""
        pieces = cls(knots, np.eye(len(knots) + 2))(sample)
        line, hinges = pieces[:, :2], pieces[:, 2:]
        straight = np.linalg.lstsq(line, hinges, rcond=None)[0]
        rest = hinges - line @ straight
        sizes, axes = np.linalg.eigh(rest.T @ rest / len(sample))
        kept = np.flatnonzero(sizes > 1e-10)[-_BENDS:]
        axes = axes[:, kept] / np.sqrt(sizes[kept].sum())
        return cls(knots, np.vstack([-straight @ axes, axes]))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        number = values[..., None]
        pieces = [np.ones_like(number), number, np.maximum(number - self.knots, 0)]
        return np.concatenate(pieces, axis=-1) @ self.projection


@dataclass(frozen=True, eq=False)
class Term:
    """Some columns of the inputs: as they are, multiplied or bent. Its variance is about 1.

    `chance` is how likely it is to matter, before the data are seen.
    """

    columns: list[int]
    chance: float
    is_product: bool = False
    bends: Bends | None = None
    centre: Any = 0.0
    scale: float = 1.0

    @property
    def is_plain(self) -> bool:
        return not self.is_product and self.bends is None

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs[..., self.columns]
        if self.bends:
            values = self.bends(values[..., 0])
        elif self.is_product:
            values = values.prod(axis=-1, keepdims=True)
        return (values - self.centre) / self.scale


def list_terms(inputs: Sequence[Input], x: np.ndarray, target: np.ndarray) -> list[Term]:
    """The terms of these inputs, whose blocks stand side by side in `x`.

    Of very many inputs, only those that follow the `target` most closely are multiplied.
    """
    chance, start = min(0.6, 2 / max(len(inputs), 1)), 0
    terms, factors = [], []
    for each in inputs:
        columns = list(range(start, start := start + each.width))
        if each.feature.categories:
            terms.append(Term(columns[1:] if len(columns) == 2 else columns, chance))
            factors += columns[1:] if len(columns) <= 3 else []
            continue
        numbers = columns[: 1 + (each.skew is not None)]
        terms += [Term([column], chance) for column in numbers]
        if each.by_level:
            terms.append(Term(columns[len(numbers) :], chance))
        sample = np.sort(x[:, numbers[-1]])
        knots = np.quantile(sample, np.linspace(0.02, 0.98, _KNOTS))
        terms.append(Term(numbers[-1:], chance / 2, bends=Bends.learn(sample, knots)))
        factors.append(numbers[-1])
    closeness = abs((target - target.mean()) @ x)
    pairs = list(combinations(sorted(factors, key=lambda c: -closeness[c])[:_MOST_MULTIPLIED], 2))
    terms += [Term(list(pair), min(0.3, 1 / len(pairs)), is_product=True) for pair in pairs]
    scaled = []
    for term in terms:
        values = term(x)
        if (scale := np.sqrt(values.var(axis=0).sum())) > 1e-8:
            scaled.append(replace(term, centre=values.mean(axis=0), scale=scale))
    return scaled
