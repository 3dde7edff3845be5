"""Studies in which the attribute X changes the spread or the shape of the mediator M.

They have the graph and the methods of the generator's mediation studies, and `judge` scores a fair
predictor on either kind, against people's true twins. `PolicyStudy` makes a decision problem of the
generator's adjustment studies.
"""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats

from tests.fairness.policy_problems import Priced
from tests.studies.generator import Covariate, People, Study, expit, random_curve

SHAPES = (
    "spread",
    "skew",
    "tails",
    "two peaks",
    "log scale",
    "spread by covariate",
    "many zeros",
    "counts",
    "grades",
    "coded mediator",
)


class ShapeStudy:
    """One group, chosen by the seed, has plain noise in M, and the other has the family's."""

    rows = 4000
    graph_text = "{C1 C2} -> {X M Y}; X -> M -> Y; X -> Y"

    def __init__(self, family, seed):
        self.family, self.seed = family, seed
        rng = np.random.default_rng([seed, crc32(family.encode())])
        self._entropy, self._odd = int(rng.integers(2**62)), int(rng.integers(2))
        kinds = ["normal", rng.choice(["uniform", "age", "income", "binary"])]
        self._covariates = {f"C{i}": Covariate(kind) for i, kind in enumerate(kinds, 1)}
        self._mix = {role: rng.choice([-1, 1], 2) * rng.uniform(0.1, 0.5, 2) for role in "XMY"}
        self._size, self._shift, self._direct = rng.uniform([0.5, 0.4, 0.3], [1, 1, 1])
        self._through = random_curve(rng, "plain")
        self._labels = rng.permutation(int(rng.integers(12, 41))) + 1

    def people(self, n, seed=0):
        rng = np.random.default_rng([self._entropy, seed])
        drawn = {name: covariate.draw(rng, n) for name, covariate in self._covariates.items()}
        luck = {"X": rng.random(n), "M": rng.normal(size=n), "Y": rng.normal(size=n)}
        acting, shown = zip(*drawn.values(), strict=True)
        return People(list(acting), dict(zip(drawn, shown, strict=True)), np.zeros(n), luck)

    def _odd_noise(self, people):
        e, size = people.luck["M"], self._size
        if self.family == "skew":
            return np.expm1(size * e) / size
        if self.family == "tails":
            return 0.6 * stats.t.ppf(stats.norm.cdf(e), 5 - 2 * size)
        if self.family == "two peaks":
            return 0.4 * e + (0.5 + size) * np.sign(e - size + 0.5)
        if self.family == "spread by covariate":
            return e * np.exp(size * np.tanh(people.acting[0]))
        return (1 + 1.5 * size) * e

    def mediator(self, people, x):
        """The value of M that acts on Y."""
        noise = np.where(x == self._odd, self._odd_noise(people), people.luck["M"])
        m = self._mix["M"] @ people.acting + self._shift * x + 0.7 * noise
        if self.family == "many zeros":
            return np.maximum(m, 0)
        if self.family == "counts":
            return np.log1p(np.floor(np.exp(1.5 + 0.6 * m))) / 0.6 - 2.5
        if self.family == "grades":
            return np.round(m).clip(-1, 3)
        if self.family == "coded mediator":
            return self._level(m) / len(self._labels) * 4 - 2
        return m

    def _level(self, m):
        return (stats.norm.cdf(m, 0.3, 1.5) * len(self._labels)).astype(int) % len(self._labels)

    def _shown(self, m):
        if self.family == "counts":
            return np.round(np.expm1(0.6 * (m + 2.5))).astype(int)
        if self.family == "coded mediator":
            return self._labels[np.round((m + 2) / 4 * len(self._labels)).astype(int)]
        return np.exp(m) if self.family == "log scale" else m

    def outcome_mean(self, people, x, m):
        bend = 0.5 * self._through(np.clip(m, -3, 3))
        return self._mix["Y"] @ people.acting + self._direct * x + 1.5 * m + bend

    def frame(self, n=None, seed=0):
        return self.observe(self.people(n or self.rows, seed))

    def observe(self, people, x=None):
        if x is None:
            x = (people.luck["X"] < expit(self._mix["X"] @ people.acting)).astype(int)
        m = self.mediator(people, x)
        y = self.outcome_mean(people, x, m) + people.luck["Y"]
        return pd.DataFrame({**people.shown, "X": x, "M": self._shown(m), "Y": y})


class PolicyStudy(Priced):
    """The treatment is the action. In a second group it is stronger, by a share that varies.

    The bound allows half of the gap that the best unconstrained policy has.
    """

    options = (0, 1)

    def __init__(self, family, seed):
        self.study = Study(family, "adjustment", seed)
        rows = self.people(100_000, np.random.default_rng(987))
        gap = (rows.g * (rows.g + rows.h > 0))[rows.A == 1].mean()
        covariates = list(self.study.covariates)
        self.settings = {"epsilon": (gap / 2) ** 2, "covariates": covariates, "reference_group": 0}

    def people(self, size, rng):
        study, people = self.study, self.study.people(size, int(rng.integers(2**31)))
        a, d = rng.integers(2, size=size), (people.luck["X"] < study.propensity(people)) * 1
        strength = 1 + a * (0.8 + 0.6 * np.tanh(people.acting[0]))
        none, usual, own = (study.outcome_mean(people, x, None) for x in (0, 1, strength))
        rows = study.observe(people, d * strength).drop(columns="X")
        return rows.assign(A=a, D=d, h=usual - none, g=own - usual)

    def log(self, size, seed):
        return self.people(size, np.random.default_rng(seed)).drop(columns=["g", "h"])

    def shared(self, rows, d):
        return rows.h * d

    def moderated(self, rows, d):
        return rows.g * d


def judge(study, predict, direct_is_fair=False, size=10_000):
    """Score predictions for new people, with 0 as the baseline.

    `unfair` is the size of the unfair effect on the mean, and `left` what remains of it. `distance`
    is the Kolmogorov-Smirnov distance between the predictions for all twins in one group and in the
    other, which should be 0 if every path is unfair. `explained` is the share of the variance of
    the true fair outcomes that the predictions explain.
    """
    people = study.people(size, 1)
    zero, one = (np.full(size, x) for x in (0, 1))
    twins = [predict(study.observe(people, x)) for x in (zero, one)]
    usual = study.mediator(people, zero)
    ideals = [study.outcome_mean(people, x * direct_is_fair, usual) for x in (zero, one)]
    unfair = (study.outcome_mean(people, one, study.mediator(people, one)) - ideals[1]).mean()
    own = study.observe(people)["X"].to_numpy()
    predicted, ideal = np.choose(own, twins), np.choose(own, ideals)
    left = (twins[1] - twins[0]).mean() - (ideals[1] - ideals[0]).mean()
    return {
        "unfair": abs(unfair),
        "left": abs(left),
        "distance": stats.ks_2samp(*twins, method="asymp").statistic,
        "explained": 1 - np.mean((predicted - ideal) ** 2) / ideal.var(),
    }
