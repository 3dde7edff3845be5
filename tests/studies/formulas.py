"""Awkward studies in which several formulas compete, with each one's true asymptotic variance.

A confounding path is X <- Vi -> Zi -> Y, and a formula adjusts for either node of each. A study may
also have a predictor P -> Y, which a formula may leave out, and a mediator M, for the front door.
Every node takes finitely many values (measurements are rounded), so the variances are exact sums
over the mechanisms' tables. Nothing here uses symid.
"""

from itertools import product
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from tests.studies import generator
from tests.studies.generator import NO_OVERLAP, Covariate, expit, random_noise, random_terms

FAMILIES = (*(family for family in generator.FAMILIES if family != "small sample"), NO_OVERLAP)
"""A bandit sets its own sample sizes. Without overlap, only the formulas that use V1 lack it."""

SHAPES = ("V1 M", "V1 P", "V1 V2", "V1 V2 M", "V1 V2 P")
"""These have 3, 4, 4, 5 and 8 formulas."""


class Node(NamedTuple):
    """The values of a node: as they act, as the data show them, and their shares."""

    acting: np.ndarray
    shown: np.ndarray
    shares: np.ndarray

    @classmethod
    def random(cls, rng, kind):
        acting, shown = Covariate.random(rng, kind).draw(rng, 20_000)
        keys = acting if kind == "category" else np.round(acting / 0.08)
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        return cls(acting[first], shown[first], counts / counts.sum())

    def given(self, pushes):
        """Its distribution under each push, which tilts it towards greater values."""
        table = self.shares * np.exp(np.outer(pushes, self.acting))
        return table / table.sum(1, keepdims=True)


def draw(rng, table, rows):
    """For each of `rows`, a position drawn from that row of a table of probabilities."""
    steps = (table.cumsum(1) + np.arange(len(table))[:, None]).ravel()
    return np.searchsorted(steps, rows + rng.random(len(rows))) % table.shape[1]


def averaged(table, kernels):
    """Average the last axes of a table, each by the rows of one kernel."""
    for axis, kernel in enumerate(kernels, -len(kernels)):
        table = np.moveaxis(np.tensordot(table, kernel, (axis, 1)), -1, axis)
    return table


class FormulaStudy:
    """A treatment X, an outcome Y, and the other nodes of one of `SHAPES`, with their costs."""

    def __init__(self, family, shape, seed):
        self.family, self.shape, self.seed = family, shape, seed
        self._entropy = [seed, crc32(family.encode()), crc32(shape.encode())]
        rng = np.random.default_rng(self._entropy)
        self._has_door = "M" in shape
        # Each path runs from a root to a parent of Y. The predictor is both.
        self._paths = [(root, root.replace("V", "Z")) for root in shape.split() if root != "M"]
        names = list(dict.fromkeys(name for path in self._paths for name in path))
        kinds = {n: rng.choice(["normal", "uniform", "age", "income", "binary"]) for n in names}
        kinds["V1"] = kinds["Z1"] = "category" if family == "coded categories" else "normal"
        self._nodes = {name: Node.random(rng, kind) for name, kind in kinds.items()}
        self._joints = []
        for first, last in self._paths:
            root, leaf = self._nodes[first], self._nodes[last]
            kernel = leaf.given(rng.uniform(0.5, 1) * root.acting)
            kernel = np.eye(len(kernel)) if first == last else kernel
            self._joints.append(root.shares[:, None] * kernel)
        self._make_treatment(rng)
        self._make_outcome(rng)
        # What says more of the outcome tends to cost more, so that any formula may be the best.
        spans = {"V": (0.5, 4), "Z": (1, 15), "P": (1, 15), "M": (2, 20)}
        self.costs = {
            name: round(float(np.exp(rng.uniform(*np.log(spans[name[0]])))), 1)
            for name in [*names, *"M" * self._has_door]
        }
        idle = range(4) if family == "idle columns" else ()
        self.columns = {name: [name, *(f"{name}_{i}" for i in idle)] for name in names if idle}

    def __repr__(self):
        return f"FormulaStudy({self.family!r}, {self.shape!r}, {self.seed})"

    def _mechanism(self, rng, names):
        """A random function of these nodes, with an axis for each."""
        grids = np.meshgrid(*(self._nodes[name].acting for name in names), indexing="ij")
        terms, inputs = random_terms(rng, self.family, len(names)), [g.ravel() for g in grids]
        mix = rng.choice([-1, 1], len(terms)) * rng.uniform(0.3, 1, len(terms))
        return (mix @ [term(inputs) for term in terms]).reshape(grids[0].shape) / len(terms) ** 0.5

    def _make_treatment(self, rng):
        """The chance of treatment, with an axis for each root."""
        reach, pull = (3.5, 2.5) if self.family == "weak overlap" else (rng.uniform(1.2, 2), 1.2)
        push = pull * self._mechanism(rng, [root for root, _ in self._paths if root != "P"])
        chance = expit(reach * np.tanh((push + rng.uniform(-0.5, 0.5)) / reach))
        if self.family == NO_OVERLAP:
            chance[self._nodes["V1"].acting < rng.uniform(-1.6, -0.5)] = 0
        if "P" in self.shape:
            chance = chance[..., None].repeat(len(self._joints[-1]), -1)
        self._chance = chance

    def _make_outcome(self, rng):
        """The outcome's mean and variance, by the mediator (or X) and the other parents."""
        self._middle, self._door = Node(np.arange(2.0), np.arange(2), None), np.eye(2)
        if self._has_door:
            kind = "category" if self.family == "coded categories" else "uniform"
            self._middle = Node.random(rng, kind)
            self._door = self._middle.given([0, rng.uniform(0.5, 1)])
        leaves = [leaf for _, leaf in self._paths]
        baseline = rng.uniform(1.5, 3) * self._mechanism(rng, leaves)
        first = np.tanh(self._nodes["Z1"].acting).reshape(-1, *[1] * (len(leaves) - 1))
        effect = rng.uniform(0.5, 1.2) + rng.uniform(-0.5, 0.5) * first
        self._mean = baseline + np.multiply.outer(self._middle.acting, effect)
        self._scale = np.broadcast_to(np.exp(rng.uniform(0, 0.4) * first), self._mean.shape)
        self._noise = random_noise(rng, self.family)
        if self.family == "rare outcome":
            self._mean = expit(0.6 * self._mean + np.log(rng.uniform(0.01, 0.04)) - 0.7)
            self._scale = np.sqrt(self._mean * (1 - self._mean))

    @property
    def graph_text(self):
        edges = ["P -> Y" if v == z else f"X <- {v} -> {z} -> Y" for v, z in self._paths]
        return "; ".join([*edges, "X -> M -> Y" if self._has_door else "X -> Y"])

    def frame(self, variables, n, rng):
        """New observations of these nodes."""
        roots = [rng.choice(len(joint), n, p=joint.sum(1)) for joint in self._joints]
        kernels = [joint / joint.sum(1, keepdims=True) for joint in self._joints]
        leaves = [draw(rng, kernel, root) for kernel, root in zip(kernels, roots, strict=True)]
        x = (rng.random(n) < self._chance[tuple(roots)]).astype(int)
        cell = (draw(rng, self._door, x), *leaves)
        if self.family == "rare outcome":
            y = (rng.random(n) < self._mean[cell]).astype(int)
        else:
            y = self._mean[cell] + self._scale[cell] * self._noise(rng, n)
        rows = {"X": x, "M": self._middle.shown[cell[0]], "Y": y}
        for path, *codes in zip(self._paths, roots, leaves, strict=True):
            rows |= {v: self._nodes[v].shown[own] for v, own in zip(path, codes, strict=True)}
        found = {name: rows[name] for name in variables}
        for name in variables:
            for i, idle in enumerate(self.columns.get(name, [name])[1:]):
                found[idle] = rng.integers(2 + 5 * i, size=n) if i % 2 else rng.normal(size=n)
        return pd.DataFrame(found)

    def sampler(self, seed=0):
        """Each list of variables has a stream of its own, so methods can be run on equal rows."""
        streams = {}

        def sample(variables, n):
            key = crc32(" ".join(variables).encode())
            rng = streams.setdefault(key, np.random.default_rng([*self._entropy, seed, key]))
            return self.frame(variables, n, rng)

        return sample

    def values(self):
        """Cost × variance, by the set of nodes that a formula measures beside X and Y."""
        choices = product(*((v, None if v == z else z) for v, z in self._paths))
        found = {frozenset(filter(None, own)): self._adjusted(own) for own in choices}
        found |= {frozenset("M"): self._front_door()} if self._has_door else {}
        return {nodes: (2 + sum(map(self.costs.get, nodes))) * v for nodes, v in found.items()}

    def _given(self, choice):
        """For each stratum of one node or none from each path: its share, and its chance of
        treatment, and by the mediator (or X) the outcome's mean and mean square."""
        shares, to_roots, to_leaves = np.ones(()), [], []
        for name, (first, last), joint in zip(choice, self._paths, self._joints, strict=True):
            of_root, of_leaf = joint.sum(1), joint.sum(0)
            options = {
                None: (np.ones(1), of_root[None], of_leaf[None]),
                first: (of_root, np.eye(len(of_root)), joint / of_root[:, None]),
                last: (of_leaf, (joint / of_leaf).T, np.eye(len(of_leaf))),
            }
            shares = np.multiply.outer(shares, options[name][0])
            to_roots.append(options[name][1])
            to_leaves.append(options[name][2])
        moments = averaged(np.array([self._mean, self._mean**2 + self._scale**2]), to_leaves)
        return shares, averaged(self._chance, to_roots), *moments

    def _adjusted(self, choice):
        """Hahn's bound: the weighted residual variances, plus the variance of the effect."""
        shares, chance, *moments = self._given(choice)
        if not chance.all():
            return np.inf
        mean, square = (np.tensordot(self._door, moment, 1) for moment in moments)
        spread, effect = square - mean**2, mean[1] - mean[0]
        each = (
            spread[1] / chance + spread[0] / (1 - chance) + (effect - np.sum(shares * effect)) ** 2
        )
        return float(np.sum(shares * each))

    def _front_door(self):
        """The variance of the front door's influence function, summed over X and M."""
        shares, chance, *moments = self._given([leaf for _, leaf in self._paths])
        joint = np.array([shares * (1 - chance), shares * chance]).reshape(2, -1)
        of_x, door = joint.sum(1), self._door
        mean, square = (joint @ own.reshape(len(own), -1).T / of_x[:, None] for own in moments)
        shift, by_m = door[1] - door[0], of_x @ mean
        own = (by_m - (door @ by_m)[:, None]) * ([-1, 1] / of_x)[:, None]
        rest = own + (mean @ shift - shift @ by_m)[:, None]
        return float(of_x @ (door * ((shift / door) ** 2 * (square - mean**2) + rest**2)).sum(1))
