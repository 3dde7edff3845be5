"""Wasserstein barycentres of weighted points on the line, and the monotone maps to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_DIGITS = 13
_HALF_SLACK = 1e-10
_SAME_SCORE = 1e-6
_LIGHT = 0.01
_EVEN_ENOUGH = 0.05


class Quantiles(NamedTuple):
    """A step function: the quantile is ``values[k]`` from ``levels[k]`` to ``levels[k + 1]``."""

    values: np.ndarray
    levels: np.ndarray

    def at(self, levels: np.ndarray, from_above: bool = False) -> np.ndarray:
        """The quantiles at these levels; at a jump, the lower value unless `from_above`."""
        steps = np.searchsorted(self.levels, levels, "right" if from_above else "left") - 1
        return self.values[np.clip(steps, 0, len(self.values) - 1)]

    def mean_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The mean quantile between two levels."""
        areas = np.cumsum((self.values - self.values[0]) * np.diff(self.levels))
        below, above = np.interp([low, high], self.levels, np.append(0, areas))
        mean = self.values[0] + (above - below) / np.where(high > low, high - low, 1)
        return np.clip(mean, self.at(low, from_above=True), self.at(high))


class GroupMap:
    """One group's scores, and where they lie in its distribution."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        values, codes, rows = np.unique(scores, return_inverse=True, return_counts=True)
        running = np.append(0, np.cumsum(np.bincount(codes, weights)))
        # Rounding makes 1/3 and 2/6 one level, so that no sliver lies between them.
        self.quantiles = Quantiles(values, np.round(running / running[-1], _DIGITS))
        self.is_atom = (rows > 1) | (np.diff(self.quantiles.levels) > _LIGHT + _HALF_SLACK)

    def send(self, scores: np.ndarray, target: Quantiles, draws: np.ndarray | None) -> np.ndarray:
        """Send scores to the same quantiles of `target`.

        A score that was seen spans a range of levels. A uniform draw picks among them; without
        draws, the score gets the target's mean over the range.
        """
        values, levels = self.quantiles
        after = np.searchsorted(values, scores)
        left, right = np.maximum(after - 1, 0), np.minimum(after, len(values) - 1)
        width = values[right] - values[left]
        part = np.clip((scores - values[left]) / np.where(width > 0, width, 1), 0, 1)
        lower, upper = target.at(levels[after]), target.at(levels[after], from_above=True)
        sent = np.minimum(lower + part * (upper - lower), upper)

        # The same score, computed again or stored in 32 bits, can differ in its last digits.
        nearest = np.where(part < 0.5, left, right)
        seen = np.isclose(scores, values[nearest], rtol=_SAME_SCORE, atol=0)
        low, high = levels[nearest[seen]], levels[nearest[seen] + 1]
        if draws is None:
            sent[seen] = target.mean_between(low, high)
        else:
            place = np.where(self.is_atom[nearest[seen]], draws[seen], 0.5)
            sent[seen] = target.at(low + (1 - place) * (high - low))
        return sent


def unevenness(scores: Sequence[np.ndarray], weights: Sequence[np.ndarray], rows: float) -> float:
    """The largest gap between the groups' distribution functions, or 0 if it does not matter.

    It matters above 0.05, unless sampling `rows` people could as well have caused it.
    """
    cuts = np.quantile(np.concatenate(scores), np.linspace(0, 1, 1001), method="lower")
    cuts = cuts + _SAME_SCORE * abs(cuts)
    below = []
    for own, mass in zip(scores, weights, strict=True):
        order = np.argsort(own)
        running = np.append(0, mass[order].cumsum()) / mass.sum()
        below.append(running[np.searchsorted(own[order], cuts, "right")])
    gap = float(np.ptp(below, axis=0).max())
    return gap if gap > max(_EVEN_ENOUGH, 2 / np.sqrt(rows)) else 0.0


def barycentre(groups: Sequence[Quantiles], weights: np.ndarray, distance: str) -> Quantiles:
    """The weighted mean ("w2") or median ("w1") of quantile functions; weights sum to 1."""
    owners = np.repeat(np.arange(len(groups)), [len(group.values) for group in groups])
    starts = np.concatenate([group.levels[:-1] for group in groups])
    values = np.concatenate([group.values for group in groups])
    # Each step of each group is an event, and the barycentre is known after each event.
    events = np.argsort(starts, kind="stable")
    if distance == "w2":
        jumps = np.concatenate([np.diff(group.values, prepend=0) for group in groups])
        centre = np.cumsum((jumps * weights[owners])[events])
    else:
        order = np.argsort(values, kind="stable")
        ranks = np.argsort(order)[events]
        lower, upper = (
            values[order[_running_quantile(ranks, owners[order], weights, 0.5 + slack)]]
            for slack in (-_HALF_SLACK, _HALF_SLACK)
        )
        centre = lower + (upper - lower) / 2
    levels = np.append(starts[events], 1)
    lasts = np.diff(levels) > 0
    centre = np.clip(centre[lasts], values.min(), values.max())
    return Quantiles(centre, np.append(levels[:-1][lasts], 1))


def _running_quantile(
    ranks: np.ndarray, owners: np.ndarray, weights: np.ndarray, share: float
) -> list[int]:
    """After each event, the least rank at or below which groups of this total weight stand.

    An event moves a group up to a rank. So the answer only rises, and one pass finds them all.
    """
    owner, weight = owners.tolist(), weights.tolist()
    standing = dict(zip(*(a.tolist() for a in np.unique(owners, return_index=True)), strict=True))
    answers, answer, below = [], -1, 0.0
    for rank in ranks.tolist():
        group = owner[rank]
        if standing[group] <= answer < rank:
            below -= weight[group]
        standing[group] = rank
        while below < share:
            answer += 1
            if standing[owner[answer]] == answer:
                below += weight[owner[answer]]
        answers.append(answer)
    return answers
