"""Looks for a sine wave in a regression's residuals: a fast one, or one across several columns.

Bands of cosines pay for every frequency that they hold, so they miss a weekly cycle in two years of
days. Products of single columns miss a wave that runs along their sum.
"""

from collections.abc import Iterator, Mapping
from math import log

import numpy as np

from symid.estimation.learners.basis import Inputs, Term

_MOST_ROWS = 2000
_BINS = 2048
_FEWEST_CYCLES = 4
_DIRECTIONS, _FOLLOWED, _MOST_COLUMNS = 500, 3, 5
_FASTEST = 3.5  # Radians for each standard deviation of a column, in a wave across several.
_STEPS = 5
_USUAL_POWER = 2 * log(2)  # The median of χ² with two degrees of freedom.


def find_cycles(
    columns: Mapping[int, Term], rows: Inputs, scores: np.ndarray, information: np.ndarray
) -> Iterator[tuple[Term, float, float]]:
    """Waves in standardised columns, each with its χ² and the χ² that such a search may reach."""
    features = np.array(list(columns))
    values = np.vstack([rows[column] for column in columns.values()])
    unit = scores / np.sqrt(scores @ scores + 1e-300)
    # Several guesses at an oblique wave may all lead to the same one.
    for guesses in [*([guess] for guess in _fast(values, unit)), _oblique(values, unit)]:
        found = [
            (*_tuned(values[places], start, scores, information), places, bar)
            for places, start, bar in guesses
        ]
        if passed := [wave for wave in found if wave[1] > wave[3]]:
            rates, statistic, places, bar = max(passed, key=lambda wave: wave[1] - wave[3])
            own = tuple(columns[j] for j in features[places])
            yield _sinusoid(own, rates), statistic, bar


_Guess = tuple[np.ndarray, np.ndarray, float]
"""The places of some columns, the wave's rate along each, and the χ² that it needs."""


def _fast(values: np.ndarray, unit: np.ndarray) -> Iterator[_Guess]:
    """The peak of each column's periodogram."""
    bar, padded = 2 * log(_BINS * len(values)) + 4, 4 * _BINS
    for place, own in enumerate(values):
        low, high = np.quantile(own, [0.002, 0.998])
        if high > low:
            width, inside = (high - low) / _BINS, (low <= own) & (own <= high)
            sums = np.bincount(((own[inside] - low) / width).astype(int), unit[inside])
            power = 2 * abs(np.fft.rfft(sums, padded)) ** 2
            power /= np.maximum(np.median(power) / _USUAL_POWER, 1)  # A spike raises all rates.
            rates = 2 * np.pi * np.fft.rfftfreq(padded, width)
            # On a grid of values, faster waves only repeat the slower ones.
            fastest = np.pi / np.median(np.diff(np.unique(own)))
            power[: 4 * _FEWEST_CYCLES] = power[rates > fastest] = 0
            if power.max() > 0.8 * bar:
                yield np.array([place]), rates[[power.argmax()]], bar


def _oblique(values: np.ndarray, unit: np.ndarray) -> Iterator[_Guess]:
    """The best of some random waves, each across a few columns."""
    if (count := len(values)) < 2:
        return
    rng, every = np.random.default_rng(0), 1 + len(unit) // _MOST_ROWS
    tried = min(_DIRECTIONS, 4**count * 3)
    sizes = rng.integers(2, min(count, _MOST_COLUMNS) + 1, (tried, 1))
    rates = rng.uniform(-_FASTEST, _FASTEST, (tried, count))
    rates *= rng.random(rates.shape).argsort(1) < sizes
    angles = rates.astype(np.float32) @ values[:, ::every].astype(np.float32)
    some = unit[::every].astype(np.float32)
    power = 2 * every * ((np.cos(angles) @ some) ** 2 + (np.sin(angles) @ some) ** 2)
    for best in np.argsort(-power, kind="stable")[:_FOLLOWED]:
        if power[best] > 2 * log(tried):
            places = np.flatnonzero(rates[best])
            yield places, rates[best, places], 14 + len(places) * (3 + log(count))


def _tuned(
    values: np.ndarray, rates: np.ndarray, scores: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, float]:
    """Improve a wave's rates by Gauss-Newton steps, and give its χ² statistic."""

    def slopes(block: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq((block * information) @ block.T, block @ scores, rcond=1e-9)[0]

    for _ in range(_STEPS):
        pair = _pair(rates @ values)
        along_cos, along_sin = slopes(pair)
        turn = along_sin * pair[0] - along_cos * pair[1]
        rates = rates + slopes(np.vstack([pair, values * turn]))[2:].clip(-0.7, 0.7)
    pair = _pair(rates @ values)
    # A few wild rows fool the model's variance, and a stretch without events fools the rows' own.
    sums, spreads = pair @ scores, ((pair * own) @ pair.T for own in (information, scores**2))
    return rates, min(float(sums @ np.linalg.lstsq(s, sums, rcond=1e-9)[0]) for s in spreads)


def _pair(angles: np.ndarray) -> np.ndarray:
    return np.sqrt(2) * np.array([np.cos(angles), np.sin(angles)])


def _sinusoid(columns: tuple[Term, ...], rates: np.ndarray) -> Term:
    def make(rows: Inputs) -> np.ndarray:
        return _pair(rates @ np.vstack([rows[column] for column in columns]))

    features = frozenset().union(*(column.features for column in columns))
    return Term(("sinusoid", columns, *rates.tolist()), features, make)
