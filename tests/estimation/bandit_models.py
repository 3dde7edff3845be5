"""Models for the bandit's tests: a small one, and random ones on Malek and Chiappa's graph.

In that graph, for each m, Vm -> A and Vm -> Zm -> Y; and A -> Z0 -> Y. Each formula's true
asymptotic variance comes from the mechanisms alone.
"""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator

from symid import Graph

Z_NOISE = 0.1
GRAPH = Graph("X <- V -> Z -> Y; X -> Y")


def sampler(seed=0, frame=pd.DataFrame, link=lambda z: 2 * z, chance=lambda v: expit(v / 2)):
    """Draws the nodes of `GRAPH`."""
    rng = np.random.default_rng(seed)

    def sample(variables, n):
        v = rng.normal(size=n)
        z, x = v + rng.normal(size=n), (rng.random(n) < chance(v)).astype(int)
        rows = {"V": v, "Z": z, "X": x, "Y": x + link(z) + rng.normal(size=n)}
        return frame({name: rows[name] for name in variables})

    return sample


class LeastSquares(BaseEstimator):
    """Without scikit-learn's checks of its input, which would take most of the time here."""

    def fit(self, x, y):
        design = np.vstack([x.T, np.ones(len(x))])
        self.slopes_ = self.solve(design, y, np.eye(len(design)))
        return self

    def solve(self, design, y, identity):
        return np.linalg.solve(design @ design.T + 1e-6 * identity, design @ y)

    def predict(self, x):
        return x @ self.slopes_[:-1] + self.slopes_[-1]


class Logistic(LeastSquares):
    def solve(self, design, y, identity):
        few = len(y) // 10  # A fit on a tenth of the rows saves most of Newton's steps.
        slopes = self.solve(design[:, :few], y[:few], identity) if few > 300 else identity[0] * 0
        for _ in range(25):
            p = expit(slopes @ design)
            curvature = design * (p * (1 - p)) @ design.T + identity
            step = np.linalg.solve(curvature, design @ (y - p) - slopes)
            slopes += step
            if abs(step).max() < 0.03:
                break
        return slopes

    def predict_proba(self, x):
        p = expit(self.predict(x))
        return np.column_stack([1 - p, p])


LINEAR = {"outcome_learner": LeastSquares(), "propensity_learner": Logistic()}


def ever_missed(selection, truths):
    return any(not e.lower <= truths[e.arm] <= e.upper for row in selection.history for e in row)


class Model:
    def __init__(self, seed, paths):
        self.seed = seed
        self.rng = rng = np.random.default_rng(seed)
        self.paths = range(1, paths + 1)
        edges = "".join(f"V{m} -> A; V{m} -> Z{m} -> Y; " for m in self.paths)
        self.graph = Graph(edges + "A -> Z0 -> Y")
        self.costs = {"A": 0, "Y": 0, "Z0": 5} | {f"Z{m}": 2 for m in self.paths}
        self.columns = {
            f"{letter}{m}": [f"{letter}{m}_{i}" for i in range(width)]
            for m in self.paths
            for letter, width in (("V", 2), ("Z", 3))
        }
        self.mediator = rng.dirichlet(np.full(10, 2.0), size=2)
        self.effects = rng.normal(size=10)
        self.to_z = {m: self.mechanism(2, 3, 1.0) for m in self.paths}
        self.to_a = {m: self.mechanism(2, 1, paths**-0.5) for m in self.paths}
        self.to_y = {m: self.mechanism(3, 1, 2.0) for m in self.paths}

    def draw(self, n, rng):
        rows, logit, y = {}, 0, rng.normal(size=n)
        for m in self.paths:
            v = rows[f"V{m}"] = rng.normal(size=(n, 2))
            z = rows[f"Z{m}"] = self.to_z[m](v) + Z_NOISE**0.5 * rng.normal(size=(n, 3))
            logit = logit + self.to_a[m](v)[:, 0]
            y += self.to_y[m](z)[:, 0]
        a = (rng.random(n) < expit(logit)).astype(int)
        # One search serves both treatments, once the second's steps are raised by 1.
        steps = (self.mediator.cumsum(1) + np.arange(2)[:, None]).ravel()
        z0 = np.searchsorted(steps, a + rng.random(n)) % 10
        return rows | {"A": a, "Z0": z0, "Y": y + self.effects[z0]}

    def sampler(self, seed=0):
        """Each list of variables has a stream of its own, so methods can be run on equal rows."""
        streams = {}

        def sample(variables, n):
            key = crc32(" ".join(variables).encode())
            rows = self.draw(
                n, streams.setdefault(key, np.random.default_rng([self.seed, seed, key]))
            )
            if "Z0" in variables:
                rows["Z0"] = np.array(list("abcdefghij"), object)[rows["Z0"]]
            return pd.DataFrame(
                {
                    column: values
                    for name in variables
                    for column, values in zip(
                        self.columns.get(name, [name]), rows[name].reshape(n, -1).T, strict=True
                    )
                },
                copy=False,
            )

        return sample

    def variance(self, arm):
        spread = self.mediator @ self.effects**2 - (self.mediator @ self.effects) ** 2
        if arm.kind == "adjustment":
            # The effect is the same in every stratum, so only the weighted residuals vary.
            weights, residual = self.weights_and_residual(arm.nodes)
            return sum(np.mean((1 + spread[a] + residual) * weights[a]) for a in (0, 1))
        rows = self.draw(400_000, np.random.default_rng(0))
        rest, shift = rows["Y"] - self.effects[rows["Z0"]], self.mediator[1] - self.mediator[0]
        total = 0
        for a in (0, 1):
            group = rows["A"] == a
            total += group.mean() * rest[group].var() * (shift**2 / self.mediator[a]).sum()
            total += spread[a] / group.mean()
        return total


class LinearModel(Model):
    def mechanism(self, inputs, outputs, scale):
        weights = self.rng.normal(size=(inputs, outputs)) * scale / inputs**0.5
        return lambda values: values @ weights

    def weights_and_residual(self, nodes):
        """Given the covariates the logit is normal, so quadrature gives the propensity."""
        seen = unseen = residual = 0
        for m in self.paths:
            a, b = self.to_a[m](np.eye(2))[:, 0], self.to_z[m](np.eye(2))
            left = 0 if f"V{m}" in nodes else a @ np.linalg.solve(np.eye(2) + b @ b.T / Z_NOISE, a)
            seen, unseen = seen + a @ a - left, unseen + left
            if f"Z{m}" not in nodes:
                residual += Z_NOISE * (self.to_y[m](np.eye(3)) ** 2).sum()
        points, weights = np.polynomial.hermite_e.hermegauss(40)
        weights /= weights.sum()
        e = expit(seen**0.5 * points[:, None] + unseen**0.5 * points) @ weights
        inverse = weights @ (1 / e)  # By symmetry, also the mean of 1 / (1 - e).
        return (inverse, inverse), residual


class NonLinearModel(Model):
    """Mechanisms are draws from a Gaussian process, by random Fourier features."""

    def __init__(self, seed, paths):
        super().__init__(seed, paths)
        rng = np.random.default_rng(0)
        rows = self.draw(4000, rng)
        self.logits, self.posteriors, self.residuals = {}, {}, {}
        for m in self.paths:
            v, z, pool = rows[f"V{m}"], rows[f"Z{m}"], rng.normal(size=(1500, 2))
            self.logits[m] = self.to_a[m](v)
            centres, logits = self.to_z[m](pool), self.to_a[m](pool)[:, 0]
            fit = (z @ centres.T - (centres**2).sum(1) / 2) / Z_NOISE
            mass = np.exp(fit - fit.max(1, keepdims=True)).cumsum(1)
            picks = [np.searchsorted(row, row[-1] * rng.random(100)) for row in mass]
            self.posteriors[m] = logits[np.array(picks)]
            noisy = self.to_z[m](v)[:, None] + Z_NOISE**0.5 * rng.normal(size=(len(v), 20, 3))
            self.residuals[m] = self.to_y[m](noisy)[..., 0].var(1, ddof=1)

    def mechanism(self, inputs, outputs, scale):
        count, length = 24, 2.0
        frequencies = self.rng.normal(size=(inputs, count)) / length
        phases = self.rng.uniform(0, 2 * np.pi, count)
        weights = self.rng.normal(size=(count, outputs)) * scale * (2 / count) ** 0.5
        return lambda values: np.cos((values @ frequencies + phases).astype("f")) @ weights

    def weights_and_residual(self, nodes):
        """By nested simulation: draws of Vm given Zm, and of Zm given Vm."""
        logit = sum((self.logits if f"V{m}" in nodes else self.posteriors)[m] for m in self.paths)
        residual = sum(self.residuals[m] for m in self.paths if f"Z{m}" not in nodes)
        e = expit(logit).mean(1)
        return (1 / (1 - e), 1 / e), residual
