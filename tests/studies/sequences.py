"""Awkward studies with a second treatment, gaps, a selected sample, a trial, or a napkin.

Each extends a `Study`, and so has its covariates, curves and noise. Truths come from simulating the
mechanisms, and nothing is shared with symid.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.studies.generator import Study, expit

KINDS = (
    "two waves",
    "controlled direct effect",
    "policy",
    "random policy",
    "censoring",
    "selection",
    "transport",
    "napkin",
    "two mediators",
)
_BOTH = "E[Y | do(X=1, B=1)] - E[Y | do(X=0, B=0)]"
_EFFECT = "E[Y | do(X=1)] - E[Y | do(X=0)]"


class SequenceStudy(Study):
    """X affects a measurement M. A second treatment B, or else the loss of Y, depends on both."""

    def __init__(self, family, kind, seed):
        has_mediator = kind not in ("selection", "transport", "napkin")
        super().__init__(family, "mediation" if has_mediator else "adjustment", seed)
        self.kind, self.roots = kind, "{" + " ".join(self.covariates) + "}"

    def _second(self, people, x, m):
        return expit(1.5 * np.tanh((0.6 * m + 0.5 * x - 0.5 * self._baseline("M", people)) / 1.5))

    def _outcome(self, people, x, m, shift, *, is_exact=False):
        """`shift` acts beside the other causes."""
        mean = self.outcome_mean(replace(people, hidden=shift), x, m)
        if is_exact:
            return mean
        if self.family == "rare outcome":
            return (people.luck["event"] < mean).astype(int)
        return mean + people.luck["Y"] * np.exp(self._uneven * np.tanh(people.acting[0]))

    def _mean(self, x, second=lambda m: 0):
        """The mean outcome where X is `x`, and B is 1 with the chance `second(M)`."""
        people = self._population
        m = self.mediator(people, x)
        high, low = (
            self._outcome(people, x, m, b * (0.8 + 0.4 * x), is_exact=True) for b in (1, 0)
        )
        return float(np.mean(low + second(m) * (high - low)))

    def question(self):
        """A graph, a query or paths, the options of identify and estimate, data, and the truth."""
        rng = np.random.default_rng([self._entropy, 7])
        people = self.people(self.rows)
        if self.kind in ("selection", "transport"):
            return self._two_samples(rng)
        if self.kind == "napkin":
            return self._napkin(people, rng)
        frame = self.observe(people)
        x, m = frame.X.to_numpy(), frame.M.to_numpy()
        graph = f"{self.roots} -> {{X M B Y}}; X -> {{M B Y}}; M -> {{B Y}}"
        if self.kind == "two mediators":
            b = self._later(x, m, rng)
            frame = frame.assign(B=b, Y=self._outcome(people, x, m, b))
            return f"{graph}; B -> Y", {"first_edges": "B"}, {}, {}, frame, self._through_later()
        if self.kind == "censoring":
            kept = rng.random(self.rows) < 0.3 + 0.7 * self._second(people, x, m)
            options = {"missing": {"Y": "B"}}
            return graph, _EFFECT, options, {}, frame.assign(Y=frame.Y.where(kept)), self.effect
        b = (rng.random(self.rows) < self._second(people, x, m)).astype(int)
        frame = frame.assign(B=b, Y=self._outcome(people, x, m, b * (0.8 + 0.4 * x)))
        query, rule, truth = {
            "two waves": lambda: (_BOTH, None, self._mean(1, np.ones_like) - self._mean(0)),
            "controlled direct effect": lambda: (
                "E[Y | do(X=1, B=0)] - E[Y | do(X=0, B=0)]",
                None,
                self._mean(1) - self._mean(0),
            ),
            "policy": lambda: (
                "E[Y | do(X=1, B=g(M))] - E[Y | do(X=0, B=0)]",
                lambda m: int(m > 0.4),
                self._mean(1, lambda m: m > 0.4) - self._mean(0),
            ),
            "random policy": lambda: (
                "E[Y | do(X ~ h(X), B ~ g(B | M))]",
                lambda m: {1: 0.7, 0: 0.3} if m > 0 else {1: 0.2, 0: 0.8},
                np.mean([self._mean(x, lambda m: 0.2 + 0.5 * (m > 0)) for x in (0, 1)]),
            ),
        }[self.kind]()
        rules = {"policies": {"g": rule, "h": {0: 0.5, 1: 0.5}}} if rule else {}
        return f"{graph}; B -> Y", query, {}, rules, frame, truth

    @staticmethod
    def _later(x, m, rng):
        """B as a second mediator, which is measured."""
        return 0.5 * x + 0.5 * np.tanh(m) + rng.normal(size=len(m))

    def _through_later(self):
        """The effect along the paths that start with the edge from X to B."""
        people = self._population
        m = self.mediator(people, 0)
        later = (self._later(x, m, np.random.default_rng(0)) for x in (1, 0))
        first, second = (self._outcome(people, 0, m, b, is_exact=True).mean() for b in later)
        return first - second

    def _two_samples(self, rng):
        """A census of the covariates, and a study that some people were likelier to enter."""
        people, names = self.people(2 * self.rows), ", ".join(self.covariates)
        push = 0.7 * people.acting[1] + 0.5 * self._baseline("Y", people)
        entered = rng.random(2 * self.rows) < expit(1.5 * np.tanh(push / 1.5))
        census = pd.DataFrame(self.people(self.rows, 1).shown)
        graph = f"{self.roots} -> {{X Y}}; X -> Y"
        if self.kind == "selection":
            frame, study = self.observe(people), f"P({names}, X, Y | S=1)"
            graph += f"; {self.roots} -> S; S [selected]"
        else:
            frame = self.observe(people, rng.integers(2, size=2 * self.rows))
            study = f"P^{{trial}}({names}, Y | do(X))"
            graph += f"; X <-> Y; trial -> {self.roots}; trial [population]"
        options = {"data": [f"P({names})", study]}
        return graph, _EFFECT, options, {}, [census, frame[entered]], self.effect

    def _napkin(self, people, rng):
        """The covariates share a hidden cause with X and another with Y, and act on Z alone."""
        z = (people.luck["X"] < self.propensity(people)).astype(int)
        x = (rng.random(self.rows) < expit(z - 0.5 + np.tanh(people.acting[0]))).astype(int)

        def outcome(people, x, **options):
            # Y's hidden causes are those of the other covariates, so they are independent of X's.
            others = replace(people, acting=[people.luck["M"].clip(-3, 3), *people.acting[1:]])
            return self._outcome(others, x, 0, 0, **options)

        frame = pd.DataFrame({**people.shown, "Z": z, "X": x, "Y": outcome(people, x)})
        first, second = (outcome(self._population, x, is_exact=True).mean() for x in (1, 0))
        graph = "W -> Z -> X -> Y; W <-> X; W <-> Y"
        return graph, _EFFECT, {}, {"columns": {"W": list(self.covariates)}}, frame, first - second
