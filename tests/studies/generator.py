"""A seeded generator of awkward studies, whose true effects are known.

A *family* is one way in which real data are awkward, and a *design* is a graph. Everything else
(how many covariates, of which kinds, with what effects) is drawn from the seed. The generator
shares no code with symid: truths come from simulating the mechanisms with shared noise.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np
import pandas as pd

FAMILIES = (
    "plain",
    "coded categories",
    "interactions",
    "steps",
    "waves",
    "skewed noise",
    "heavy tails",
    "rare outcome",
    "weak overlap",
    "small sample",
    "idle columns",
)
NO_OVERLAP = "no overlap"
"""Some people can never be treated, so an honest estimator refuses."""

SKEWED_OUTCOME = "skewed outcome"
"""Skewed noise has a least value, so a mediator that the treatment shifts has values that only one
arm can take. In this further family the mediator's noise is blurred, so that both arms overlap."""

DESIGNS = ("adjustment", "mediation", "front door")
_TRUTH_ROWS = 400_000


def expit(t):
    return 1 / (1 + np.exp(-np.clip(t, -40, 40)))


@dataclass(frozen=True)
class Covariate:
    """A root. `hidden` draws the standardised value that acts, and `shown` what the data hold."""

    kind: str
    scores: np.ndarray = None
    shares: np.ndarray = None
    is_text: bool = False

    @classmethod
    def random(cls, rng, kind, most_levels=50):
        if kind != "category":
            return cls(kind)
        count = int(rng.integers(4, most_levels + 1))
        scores = rng.normal(size=count)
        shares = rng.dirichlet(np.full(count, 8.0))
        scores -= shares @ scores
        return cls(kind, scores / np.sqrt(shares @ scores**2), shares, rng.random() < 0.25)

    def draw(self, rng, n):
        """Each row's acting value, and its value in the data."""
        if self.kind == "category":
            codes = rng.choice(len(self.scores), n, p=self.shares)
            return self.scores[codes], np.char.add(
                "c", codes.astype(str)
            ) if self.is_text else codes + 1
        if self.kind == "binary":
            shown = (rng.random(n) < 0.4).astype(int)
            return (shown - 0.4) / 0.49, shown
        z = rng.uniform(-1.73, 1.73, n) if self.kind == "uniform" else rng.normal(size=n)
        if self.kind == "age":
            shown = np.round(45 + 12 * z).astype(int)
            return (shown - 45) / 12, shown
        return z, np.round(2e4 * np.exp(0.8 * z), 2) if self.kind == "income" else z


def random_curve(rng, family):
    """A function of one standardised input, of about unit size."""
    if family == "steps":
        cuts, jumps = rng.uniform(-1.2, 1.2, 3), rng.choice([-1, 1], 3) * rng.uniform(0.7, 1.5, 3)
        return lambda t: ((t[:, None] > cuts) - 0.5) @ jumps
    if family == "waves":
        frequency, phase = rng.uniform(1.5, 3.5), rng.uniform(0, 2 * np.pi)
        return lambda t: 1.4 * np.sin(frequency * t + phase)
    bend, sign = rng.uniform(-0.3, 0.3), rng.choice([-1, 1])
    return lambda t: sign * t + bend * (t**2 - 1)


def random_terms(rng, family, count):
    """Functions of `count` inputs. Mechanisms mix the same terms, so that they confound."""
    curves = [random_curve(rng, family) for _ in range(count)]
    terms = [lambda inputs, i=i, curve=curve: curve(inputs[i]) for i, curve in enumerate(curves)]
    if family == "interactions" and count > 1:
        for _ in range(2):
            i, j = rng.choice(count, 2, replace=False)
            terms.append(lambda inputs, i=i, j=j: 2 * inputs[i] * inputs[j])
    return terms


def random_noise(rng, family):
    """A sampler of noise with mean 0 and variance 1."""
    if family in ("skewed noise", SKEWED_OUTCOME):
        spread = rng.uniform(0.7, 1.1)
        mean = np.exp(spread**2 / 2)
        scale = mean * np.sqrt(np.expm1(spread**2))
        return lambda rng, n: (np.exp(spread * rng.normal(size=n)) - mean) / scale
    if family == "heavy tails":
        freedom = rng.uniform(3, 5)
        return lambda rng, n: rng.standard_t(freedom, n) / np.sqrt(freedom / (freedom - 2))
    return lambda rng, n: rng.normal(size=n)


@dataclass(frozen=True)
class People:
    """All that is fixed about some people before the treatment: covariates and noise."""

    acting: list
    shown: dict
    hidden: np.ndarray
    luck: dict


class Study:
    """A treatment X, an outcome Y, covariates C1, C2, ..., and in two designs a mediator M.

    In the design "front door", a hidden cause acts on X and Y, and X acts through M alone.
    """

    def __init__(self, family, design, seed):
        self.family, self.design, self.seed = family, design, seed
        rng = np.random.default_rng([seed, crc32(family.encode()), crc32(design.encode())])
        self._entropy = int(rng.integers(2**62))
        sizes = {"small sample": [80, 120, 200], "rare outcome": [2000, 4000]}
        self.rows = int(rng.choice(sizes.get(family, [500, 1000, 2000])))
        count = int(rng.integers(2, 4 if family == "small sample" else 6))
        kinds = list(rng.choice(["normal", "uniform", "age", "income", "binary"], count))
        kinds[0] = "category" if family == "coded categories" else "normal"
        if family == "idle columns":
            kinds += list(rng.choice(["normal", "binary", "category"], int(rng.integers(8, 20))))
        most = 20 if family == "idle columns" else min(50, self.rows // 35)
        self.covariates = {f"C{i}": Covariate.random(rng, k, most) for i, k in enumerate(kinds, 1)}
        self._acting = count
        self._terms = random_terms(rng, family, count)
        size = len(self._terms)
        signs = rng.choice([-1, 1], size)
        self._mix = {role: signs * rng.uniform(0.3, 1, size) / np.sqrt(size) for role in "XMY"}
        if family == "coded categories":
            self._mix = {role: mix * [2, *[1] * (size - 1)] for role, mix in self._mix.items()}
        self._reach = 3.5 if family == "weak overlap" else rng.uniform(1.2, 2)
        self._pull = 2.5 if family == "weak overlap" else 1.2
        self._lean = rng.uniform(-0.5, 0.5)
        self._noise = random_noise(rng, family)
        self._uneven = rng.uniform(0, 0.4)
        self._effects = dict(zip(["XY", "XM", "MY"], rng.uniform(0.5, 1.2, 3), strict=True))
        self._modifier = rng.uniform(-0.5, 0.5)
        self._through = random_curve(rng, family)
        self._base_rate = rng.uniform(0.01, 0.04)

    def __repr__(self):
        return f"Study({self.family!r}, {self.design!r}, {self.seed})"

    @property
    def graph_text(self):
        roots = "{" + " ".join(self.covariates) + "}"
        return {
            "adjustment": f"{roots} -> {{X Y}}; X -> Y",
            "mediation": f"{roots} -> {{X M Y}}; X -> M -> Y; X -> Y",
            "front door": f"{roots} -> {{X M Y}}; X -> M -> Y; X <-> Y",
        }[self.design]

    def people(self, n, seed=0):
        rng = np.random.default_rng([self._entropy, seed])
        drawn = {name: covariate.draw(rng, n) for name, covariate in self.covariates.items()}
        luck = {"X": rng.random(n), "M": self._noise(rng, n), "Y": self._noise(rng, n)}
        if self.family == SKEWED_OUTCOME:
            luck["M"] = 0.7 * (luck["M"] + rng.normal(size=n))
        return People(
            [acting for acting, _ in drawn.values()][: self._acting],
            {name: shown for name, (_, shown) in drawn.items()},
            rng.normal(size=n) * (self.design == "front door"),
            luck | {"event": rng.random(n)},
        )

    def _baseline(self, role, people):
        return self._mix[role] @ [term(people.acting) for term in self._terms]

    def propensity(self, people):
        push = self._pull * self._baseline("X", people) + 0.7 * people.hidden + self._lean
        chance = expit(self._reach * np.tanh(push / self._reach))
        return chance * (people.acting[0] > -0.5) if self.family == NO_OVERLAP else chance

    def mediator(self, people, x):
        return 0.5 * self._baseline("M", people) + 0.7 * self._effects["XM"] * x + people.luck["M"]

    def outcome_mean(self, people, x, m):
        """The outcome's mean, given everything that causes it."""
        mean = 1.5 * self._baseline("Y", people) + people.hidden
        if self.design != "front door":
            mean = mean + x * (self._effects["XY"] + self._modifier * people.acting[1])
        if self.design != "adjustment":
            mean = mean + self._effects["MY"] * (m + 0.5 * self._through(np.clip(m, -3, 3)))
        if self.family == "rare outcome":
            return expit(0.6 * mean + np.log(self._base_rate) - 0.7)
        return mean

    def frame(self, n=None, seed=0):
        """A sample of the study's own size, or of `n` rows."""
        return self.observe(self.people(n or self.rows, seed))

    def observe(self, people, x=None):
        """The data of these people, had they been given the treatment `x` if it is given."""
        if x is None:
            x = (people.luck["X"] < self.propensity(people)).astype(int)
        m = self.mediator(people, x)
        mean = self.outcome_mean(people, x, m)
        if self.family == "rare outcome":
            y = (people.luck["event"] < mean).astype(int)
        else:
            y = mean + people.luck["Y"] * np.exp(self._uneven * np.tanh(people.acting[0]))
        middle = {} if self.design == "adjustment" else {"M": m}
        return pd.DataFrame({**people.shown, "X": x, **middle, "Y": y})

    @cached_property
    def _population(self):
        return replace(self.people(_TRUTH_ROWS, 2**31), shown={})

    def mean(self, x, through=None):
        """E[Y(x, M(through))], by default with the mediator under the same treatment."""
        people = self._population
        m = self.mediator(people, x if through is None else through)
        return float(self.outcome_mean(people, x, m).mean())

    @cached_property
    def threshold(self):
        """A high outcome: about a quarter of the people, or a rare few, pass it if untreated."""
        return float(self.observe(self.people(5000, 2**30), 0).Y.quantile(0.75))

    def risk(self, x):
        """The chance of an outcome above `threshold`, under this treatment."""
        if self.family == "rare outcome":
            return self.mean(x)
        return float((self.observe(self._population, x).Y.gt(self.threshold)).mean())

    @property
    def effect(self):
        return self.mean(1) - self.mean(0)

    @property
    def effect_on_the_treated(self):
        people = self._population
        active, reference = (self.outcome_mean(people, x, self.mediator(people, x)) for x in (1, 0))
        return float(np.average(active - reference, weights=self.propensity(people)))

    @property
    def direct_effect(self):
        """The pure natural direct effect. The total indirect effect is the rest of `effect`."""
        return self.mean(1, 0) - self.mean(0)
