"""Structural models with known counterfactuals: A and C cause M, L and Y in turn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from symid import Graph

GRAPH = Graph("A -> {M L Y}; C -> {M L Y}; M -> {L Y}; L -> Y")
UNFAIR = ["A -> Y", "A -> M -> Y", "A -> M -> L -> Y"]


@dataclass
class Model:
    m: object
    l: object  # noqa: E741
    y: object

    def world(self, seed, size, unfair=None, fair=None):
        """The same people for each seed. A is set apart on the unfair and on the fair paths."""
        rng = np.random.default_rng(seed)
        c, um, ul, uy = rng.normal(size=(4, size))
        own = (rng.random(size) < 0.4).astype(int)
        a = own if fair is None else np.full(size, fair)
        b = own if unfair is None else np.full(size, unfair)
        m = self.m(b, c, um)
        later = self.l(a, c, m, ul)
        mean = self.y(b, c, m, later)
        return pd.DataFrame({"A": a, "C": c, "M": m, "L": later, "Y": mean + uy / 2, "mean": mean})


MODELS = {
    "linear": Model(
        lambda a, c, u: 1.5 * a + 0.5 * c + u,
        lambda a, c, m, u: a + 0.5 * m - 0.3 * c + u,
        lambda a, c, m, later: a + 0.5 * c + 0.8 * m + later,
    ),
    "curved": Model(
        lambda a, c, u: a * (1 + np.tanh(c)) + np.sin(2 * c) + (0.6 + 0.4 * a) * u,
        lambda a, c, m, u: a + np.tanh(m) + 0.3 * c**2 + 0.7 * u,
        lambda a, c, m, later: a * (1 + 0.5 * c) + m + 0.2 * m**2 + later + 0.3 * c * later,
    ),
}


def twin_scores(model, predict, link=lambda mean: mean, seed=1, size=4000):
    """Compare predictions for held-out people and their true twins with what they should be."""
    zero, one = (model.world(seed, size, a, a) for a in (0, 1))
    ideal = link(model.world(seed, size, unfair=0, fair=1)["mean"])
    fair, unfair = (ideal - link(zero["mean"])).mean(), (link(one["mean"]) - ideal).mean()
    before, after = predict(zero), predict(one)
    return {
        "removed": 1 - abs((after - before).mean() - fair) / abs(unfair),
        "fair kept": (after - before).mean() / fair,
        "explained": 1 - np.mean((after - ideal) ** 2) / ideal.var(),
    }
