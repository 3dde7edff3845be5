"""The extreme rays of a cone, by the double description method, in whole numbers."""

import numpy as np

_MOST_RAYS = 10_000
_MOST_WORK = 10**8
_LARGEST_SAFE = 1 << 20


class TooManyRays(Exception):
    """The method was stopped, since its work had outgrown any formula that could be read."""


def extreme_rays(rows: np.ndarray) -> np.ndarray:
    """The extreme rays of the x for which ``rows @ x >= 0``. The rows must have full rank."""
    size = rows.shape[1]
    lines, rays = np.eye(size, dtype=np.int64), np.zeros((0, size), np.int64)
    tight, work = np.zeros((0, len(rows)), bool), 0
    for number, row in enumerate(rows):
        largest = max(abs(own).max(initial=0) for own in (lines, rays, row))
        if largest > _LARGEST_SAFE // size:
            lines, rays, row = (own.astype(object) for own in (lines, rays, row))
        values, slopes = rays @ row, lines @ row
        if slopes.any():
            # The row cuts a line in half. The rest move along that line until the row is tight.
            place = np.flatnonzero(slopes)[0]
            line, slope = lines[place] * np.sign(slopes[place]), abs(slopes[place])
            lines = _reduced(np.delete(lines * slope - np.outer(slopes, line), place, 0))
            rays = np.vstack([_reduced(rays * slope - np.outer(values, line)), line])
            tight[:, number] = True
            tight = np.vstack([tight, np.arange(len(rows)) < number])
            continue
        work += len(rays) * int((values < 0).sum())
        if work > _MOST_WORK:
            raise TooManyRays
        first, second = _adjacent(tight[:, :number], values, size - len(lines) - 2)
        new = rays[second] * values[first, None] - rays[first] * values[second, None]
        kept = np.flatnonzero(values >= 0)
        rays = np.vstack([rays[kept], _reduced(new)])
        tight = np.vstack([tight[kept], tight[first] & tight[second]])
        tight[:, number] = np.concatenate([values[kept] == 0, np.ones(len(new), bool)])
        if len(rays) > _MOST_RAYS:
            raise TooManyRays
    return rays


def _adjacent(tight: np.ndarray, values: np.ndarray, needed: int) -> np.ndarray:
    """The pairs of a ray inside and one outside with no third that is tight wherever both are."""
    marks, outside = tight.astype(np.float32), np.flatnonzero(values < 0)
    pairs = [np.zeros((2, 0), int)]
    for ray, shared in zip(outside, marks[outside] @ marks.T, strict=True):
        near = np.flatnonzero(shared >= needed)
        common, is_inside = marks[near][:, tight[ray]], values[near] > 0
        inside = near[is_inside][(common[is_inside] @ (1 - common).T == 0).sum(1) == 2]
        pairs.append(np.stack([inside, np.full(len(inside), ray)]))
    return np.hstack(pairs)


def _reduced(vectors: np.ndarray) -> np.ndarray:
    return vectors // np.gcd.reduce(vectors, axis=1, keepdims=True) if len(vectors) else vectors
