"""The maximum mean discrepancy between groups, by random Fourier features."""

from typing import Any

import numpy as np


def frequencies(rng: np.random.Generator, size: int, count: int) -> np.ndarray:
    """For a Gaussian kernel whose squared bandwidth is the number of dimensions."""
    return rng.normal(size=(size, count)) / np.sqrt(size)


def squared_mmd(points: Any, groups: Any, waves: Any) -> Any:
    """The unbiased estimate, averaged over the pairs of groups that have two rows each.

    `groups` holds an indicator of each group. Being unbiased, the estimate can be negative, and as
    a penalty it does not reward a latent for shrinking to a point.
    """
    xp = points.__array_namespace__()
    angles = points @ waves
    features = xp.concatenate([xp.cos(angles), xp.sin(angles)], axis=-1) / waves.shape[1] ** 0.5
    enough = groups.sum(axis=0) > 1
    sizes = xp.maximum(groups.sum(axis=0), 2)
    means = groups.T @ features / sizes[:, None]
    across = means @ means.T
    within = (sizes * xp.diagonal(across) - 1) / (sizes - 1)
    pairs = xp.triu(1.0 * xp.outer(enough, enough), 1)
    return ((within[:, None] + within - 2 * across) * pairs).sum() / xp.maximum(pairs.sum(), 1)
