"""Seeded awkward studies with discrete variables, in graphs that no adjustment set serves.

As in `generator`, nothing is shared with symid, and truths come from the mechanisms.
"""

from functools import cached_property
from zlib import crc32

import numpy as np
import pandas as pd

from tests.studies.generator import expit, random_noise

DISCRETE_FAMILIES = (
    "plain",
    "coded categories",
    "skewed noise",
    "heavy tails",
    "rare outcome",
    "weak overlap",
    "small sample",
)
# The parents of each node, in causal order. U and V are hidden.
_PARENTS = {
    "napkin": {"W": "UV", "Z": "W", "X": "ZU", "Y": "XV"},
    "two waves": {"C": "", "X": "C", "L": "CXU", "B": "CXL", "Y": "CXLBU"},
    "two mediators": {"C": "", "X": "C", "A": "CX", "B": "XA", "Y": "CXAB"},
}
DISCRETE_DESIGNS = tuple(_PARENTS)
_TRUTH_ROWS = 200_000


class DiscreteStudy:
    """A treatment X and an outcome Y, which is 0/1 unless the family is about its noise.

    The effect is that of X in the napkin; of X and B together in two waves; and of X along the
    edge to B alone, with two mediators.
    """

    def __init__(self, family, design, seed):
        self.family, self.design, self.seed = family, design, seed
        rng = np.random.default_rng([seed, crc32(family.encode()), crc32(design.encode())])
        self._entropy, self._parents = int(rng.integers(2**62)), _PARENTS[design]
        sizes = {"small sample": [80, 120, 200], "rare outcome": [1000, 2000, 4000]}
        self.rows = int(rng.choice(sizes.get(family, [500, 1000, 2000])))
        self._levels = int(rng.integers(3, 7)) if family == "coded categories" else 2
        self._scores = rng.permutation(np.linspace(-0.5, 0.5, self._levels))
        self._slopes = {
            (parent, node): rng.uniform(0.5, 1.3) * (1 if parent in "XB" else rng.choice([-1, 1]))
            for node, parents in self._parents.items()
            for parent in parents
        }
        self._modifier, self._base_rate = rng.uniform(-0.8, 0.8), rng.uniform(0.01, 0.04)
        self._noise = random_noise(rng, family)
        self._is_measured = family in ("skewed noise", "heavy tails") or (
            family != "rare outcome" and rng.random() < 0.4
        )

    def __repr__(self):
        return f"DiscreteStudy({self.family!r}, {self.design!r}, {self.seed})"

    @property
    def graph_text(self):
        edges = [f"{parent} -> {node}" for parent, node in self._slopes]
        hidden = sorted({parent for parent, _ in self._slopes} & set("UV"))
        return "; ".join(edges + [f"{node} [latent]" for node in hidden])

    def _simulate(self, n, seed, fixed=(), seen=()):
        """The values and Y's mean. `fixed` sets nodes, and `seen` what a node sees of a parent."""
        rng, fixed, seen = np.random.default_rng([self._entropy, seed]), dict(fixed), dict(seen)
        acting, shown = {node: rng.normal(size=n) * 0.7 for node in "UV"}, {}
        for node, parents in self._parents.items():
            inputs = [seen[p, node] - 0.5 if (p, node) in seen else acting[p] for p in parents]
            slopes = [self._slopes[parent, node] for parent in parents]
            push = sum((s * value for s, value in zip(slopes, inputs, strict=True)), np.zeros(n))
            luck = rng.random(n)
            if node == "Y":
                push += self._modifier * inputs[0] * inputs[1]
                rare = np.log(self._base_rate) * (self.family == "rare outcome")
                mean = push if self._is_measured else expit(push + rare)
                y = mean + self._noise(rng, n) if self._is_measured else (luck < mean) * 1
                break
            if node in "WC":
                code = np.minimum(
                    expit(np.log(luck / (1 - luck)) + push) * self._levels, self._levels - 1
                ).astype(int)
                shown[node], acting[node] = code + 1, self._scores[code]
                continue
            if self.family == "weak overlap" and node in "XB":
                push = 3 * np.tanh(push)
            shown[node] = np.full(n, fixed[node]) if node in fixed else (luck < expit(push)) * 1
            acting[node] = shown[node] - 0.5
        return shown | {"Y": y}, mean

    def frame(self, n=None, seed=0):
        """A sample of the study's own size, or of `n` rows."""
        return pd.DataFrame(self._simulate(n or self.rows, seed)[0])

    @cached_property
    def means(self):
        """The outcome's mean with the treatment active, and at its reference value."""
        active, reference = {
            "napkin": [{"fixed": {"X": x}} for x in (1, 0)],
            "two waves": [{"fixed": {"X": x, "B": x}} for x in (1, 0)],
            "two mediators": [{"fixed": {"X": 0}, "seen": {("X", "B"): x}} for x in (1, 0)],
        }[self.design]
        return [
            float(self._simulate(_TRUTH_ROWS, 2**31, **w)[1].mean()) for w in (active, reference)
        ]

    @property
    def effect(self):
        return self.means[0] - self.means[1]
