"""Monotone maps that carry a sample to the normal distribution, and one group to another."""

from dataclasses import dataclass

import numpy as np

from symid.extras import needs_extra

with needs_extra("fairness"):
    from scipy.special import ndtri

_FAR = 1e6
_ATOM = 0.01
_SAME_VALUE = 1e-9


@dataclass(frozen=True, eq=False)
class NormalScores:
    """A broken line through (value, score) knots, which goes on straight beyond the sample.

    A value that many rows share, such as an income of zero, spans an interval of scores.
    """

    values: np.ndarray
    scores: np.ndarray

    @classmethod
    def learn(cls, sample: np.ndarray, rows: int | None = None) -> "NormalScores":
        """`rows` counts the people, if the sample holds several draws of each."""
        rows = rows or sample.size
        distinct, counts = np.unique(sample, return_counts=True)
        shares = counts / sample.size
        above = shares.cumsum()
        step = 1 / np.ceil(np.sqrt(rows))
        tail = np.geomspace(0.5 / rows, step, int(np.log2(rows * step)) + 2)
        chosen = np.searchsorted(above, np.r_[tail, np.arange(step, 1 - step / 2, step), 1 - tail])
        is_atom = (shares >= _ATOM) & (shares * rows > 1.5)
        knots = np.union1d(chosen, np.flatnonzero(is_atom))
        middles, halves = (above - shares / 2)[knots], (is_atom * shares / 2)[knots]
        # Just inside each end, so that the scores of neighbouring atoms still rise.
        levels = middles[:, None] + np.outer(halves, [-0.9999, 0.9999])
        kept = np.column_stack([np.ones(len(knots), bool), is_atom[knots]])
        values, scores = np.repeat(distinct[knots], kept.sum(1)), ndtri(levels[kept])
        inner = np.interp([scores[0] + 1, scores[-1] - 1], scores, values)
        ends = values[[0, -1]] + _FAR * (values[[0, -1]] - inner)
        return cls(
            np.r_[ends[0], values, ends[1]], np.r_[scores[0] - _FAR, scores, scores[-1] + _FAR]
        )

    @property
    def has_atoms(self) -> bool:
        return bool((np.diff(self.values) == 0).any())

    def span(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest score of each value."""
        knots, scores = self.values, self.scores
        first = np.searchsorted(knots, values - _SAME_VALUE).clip(1, len(knots) - 2)
        last = (np.searchsorted(knots, values + _SAME_VALUE) - 1).clip(1, len(knots) - 2)
        # An end of the line that is an atom takes in all values beyond it.
        between = np.interp(values, knots, scores)
        between = between.clip(
            scores[int(knots[0] == knots[1])], scores[-1 - int(knots[-1] == knots[-2])]
        )
        is_atom = first < last
        return np.where(is_atom, scores[first], between), np.where(is_atom, scores[last], between)

    def score(self, values: np.ndarray) -> np.ndarray:
        """The middle score of each value."""
        low, high = self.span(values)
        return (low + high) / 2

    def value(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.values)


class GroupNoise:
    """Turns each group's residuals into independent standard normal noise, and back.

    So the noise says nothing of the group, whatever the group does to the residuals' spread, shape
    or correlations. `groups` holds an indicator of each group, along its last axis.
    """

    def __init__(self, residuals: np.ndarray, groups: np.ndarray) -> None:
        """`residuals` is (draws, rows, columns)."""
        self._margins: list[list[NormalScores]] = []
        self._roots = []
        for member in groups.T == 1:
            own = np.moveaxis(residuals[:, member], -1, 0)
            self._margins.append([NormalScores.learn(column, member.sum()) for column in own])
            scores = [m.score(c).ravel() for m, c in zip(self._margins[-1], own, strict=True)]
            # A few made-up independent rows keep the matrix well conditioned.
            moments = np.inner(scores, scores) / len(residuals) + len(own) * np.eye(len(own))
            spreads = np.sqrt(moments.diagonal())
            sizes, axes = np.linalg.eigh(moments / np.outer(spreads, spreads))
            self._roots.append(axes * np.sqrt(sizes) @ axes.T)

    def to_noise(self, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
        noise, codes = _with_codes(residuals, groups)
        for code in np.unique(codes):
            columns = zip(self._margins[code], noise[codes == code].T, strict=True)
            scores = [margin.score(column) for margin, column in columns]
            noise[codes == code] = np.linalg.solve(self._roots[code], scores).T
        return noise

    def from_noise(self, noise: np.ndarray, groups: np.ndarray) -> np.ndarray:
        residuals, codes = _with_codes(noise, groups)
        for code in np.unique(codes):
            scores = self._roots[code] @ residuals[codes == code].T
            columns = zip(self._margins[code], scores, strict=True)
            residuals[codes == code] = np.transpose([margin.value(c) for margin, c in columns])
        return residuals


def _with_codes(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the points, and the group of each, broadcast together."""
    shape = np.broadcast_shapes(points.shape[:-1], groups.shape[:-1])
    copy = np.broadcast_to(points, (*shape, points.shape[-1])).copy()
    return copy, np.broadcast_to(groups.argmax(axis=-1), shape)
