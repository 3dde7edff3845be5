"""The awkward studies, with an instrument, a dose, clusters or survey weights."""

import numpy as np
import pandas as pd

from tests.studies.generator import Study, expit


class InstrumentStudy(Study):
    """An instrument Z, which the covariates affect, moves compliers to take X.

    A hidden trait sets who complies, the outcome and the size of the effect. In a third of the
    studies the instrument is weak, and in a third nobody takes X without it.
    """

    def __init__(self, family, seed):
        super().__init__(family, "adjustment", seed)
        self.push, self.one_sided = [(1.8, False), (0.15, False), (1.0, True)][seed % 3]

    @property
    def graph_text(self):
        return "{" + " ".join(self.covariates) + "} -> {Z X Y}; Z -> X -> Y; X <-> Y"

    def _worlds(self, people):
        """X without and with the instrument, and Y without and with X."""
        trait = np.random.default_rng([self.seed, len(people.hidden)]).normal(
            size=len(people.hidden)
        )
        wish = trait + 0.5 * np.tanh(people.acting[0]) - 0.8
        xs = [(wish > 0) * (not self.one_sided), (wish + self.push > 0) * 1]
        means = [self.outcome_mean(people, x, 0) for x in (0, 1)]
        if self.family == "rare outcome":
            return xs, [(people.luck["event"] < m * 2 * expit(trait)) * 1 for m in means]
        return xs, [m + people.luck["Y"] + trait * (1 + x / 2) for x, m in enumerate(means)]

    def frame(self, n=None, seed=0):
        people = self.people(n or self.rows, seed)
        z, (xs, ys) = people.luck["X"] < self.propensity(people), self._worlds(people)
        x = np.where(z, xs[1], xs[0]) * 1
        return pd.DataFrame({**people.shown, "Z": z * 1, "X": x, "Y": np.where(x, ys[1], ys[0])})

    @property
    def effect(self):
        xs, ys = self._worlds(self._population)
        return float((ys[1] - ys[0])[xs[1] > xs[0]].mean())
