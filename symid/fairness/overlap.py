"""Finds rows for which a model would have to extrapolate."""

import numpy as np

MOST_BEYOND = 1 / 3
"""Where a larger share of a group has no counterpart, the data cannot answer."""

_CHANCE = 1e-6
_FEWEST_BEYOND = 50


def share_beyond(points: np.ndarray, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each column of `known`, the share of the `asked` rows that lie beyond all its rows.

    Half of the rows give the direction that best tells the two kinds apart, and the other half are
    counted along it. A share that could be chance counts as zero.
    """
    design = np.column_stack([np.ones(len(points)), points])
    halves = np.random.default_rng(0).permutation(len(points)) % 2 == 0
    beyond = np.zeros(known.shape[1])
    for half in (halves, ~halves):
        gram = design[~half].T @ design[~half] + np.eye(design.shape[1])
        scores = design[half] @ np.linalg.solve(gram, design[~half].T @ known[~half])
        least = np.where(known[half], scores, scores.max(axis=0)).min(axis=0)
        beyond += (scores[asked[half]] < least).sum(axis=0)
    shares = beyond / asked.sum()
    is_real = ((1 - shares) ** known.sum(axis=0) < _CHANCE) & (beyond >= _FEWEST_BEYOND)
    return shares * is_real
