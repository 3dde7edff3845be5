"""Seeded studies in which a linear model holds in the mean, though little else is tidy.

As in `generator`, a *family* is one way in which data are awkward, a *design* is a graph, and the
rest is drawn from the seed. Nothing here uses symid.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from zlib import crc32

import numpy as np
import pandas as pd

from tests.studies.generator import Covariate, random_noise


@dataclass(frozen=True)
class Family:
    rows: tuple = (200, 500, 2000)
    noise: str = "normal"
    is_uneven: bool = False
    codes: str = ""
    """How a categorical confounder is numbered: "shuffled", or "sorted" by its effect on X."""
    instruments: tuple = (1, 3)
    concentration: tuple = ()
    """The range of the expected first-stage F less 1. By default the instruments are strong."""
    has_undrawn_edges: bool = False


_FEW = (10, 12, 15, 20, 30)
FAMILIES = {
    "plain": Family(),
    "skewed noise": Family(noise="skewed noise"),
    "heavy tails": Family(noise="heavy tails"),
    "uneven noise": Family(is_uneven=True),
    "undrawn edges": Family(has_undrawn_edges=True),
    "coded categories": Family(codes="shuffled"),
    "coded categories, 40 to 100 rows": Family((40, 60, 100), codes="shuffled"),
    "sorted codes": Family(codes="sorted"),
    "10 to 30 rows": Family(_FEW),
    "10 to 30 rows, skewed": Family(_FEW, "skewed noise"),
    "10 to 30 rows, heavy tails": Family(_FEW, "heavy tails"),
    "10 to 30 rows, uneven": Family(_FEW, is_uneven=True),
    "10 to 30 rows, skewed and uneven": Family(_FEW, "skewed noise", True),
    "weak instruments": Family(concentration=(0.1, 20)),
    "weak instruments, skewed and uneven": Family(
        noise="skewed noise", is_uneven=True, concentration=(0.1, 20)
    ),
    "many weak instruments": Family(instruments=(8, 25), concentration=(0.3, 10)),
}

# Each design's edges, its confounded nodes, and the paths whose effects are asked for.
DESIGNS = {
    "regression": ("XY", "", ["XY"]),
    "mediation": ("XM MY XY", "", ["XY", "MY", "XMY", "XY XMY"]),
    "instrument": ("XY", "XY", ["XY", "CY"]),
    "instrumented mediation": ("XM MY XY", "XY", ["XY", "XY XMY"]),
    "instrumented mediator": ("XM MY XY", "MY", ["XY", "XMY"]),
    "two treatments": ("XY MY", "XMY", ["XY", "MY"]),
}


def designs_of(family):
    """Weak instruments need a design that has instruments."""
    return [name for name in DESIGNS if DESIGNS[name][1] or not FAMILIES[family].concentration]


class LinearStudy:
    """Covariates C, C2, ..., instruments Z1, ..., a treatment X, perhaps M, and an outcome Y."""

    def __init__(self, family, design, seed):
        self.name, self.family = (family, design, seed), FAMILIES[family]
        self._rng = rng = np.random.default_rng([seed, crc32(f"{family} {design}".encode())])
        self._entropy = int(rng.integers(2**62))
        edges, self._confounded, self._asked = DESIGNS[design]
        self.rows = int(rng.choice(self.family.rows))
        self._nodes = [node for node in "XMY" if node in edges]
        self._treated = self._confounded[:-1]
        self._covariates = self._draw_covariates()
        least, most = self.family.instruments if self.rows > 30 else (1, 2)
        count = int(rng.integers(least, most + 1)) + len(self._treated) - 1
        self._instruments = [f"Z{i + 1}" for i in range(count if self._treated else 0)]
        pairs = [tuple(edge) for edge in edges.split()]
        pairs += [(covariate, node) for covariate in self._covariates for node in self._nodes]
        self.coefficients = {
            (u, v): rng.choice([-1, 1]) * rng.uniform(0.1, 1.2) / self._unit(u) for u, v in pairs
        }
        for node in self._treated:
            slopes = rng.normal(size=count)
            slopes *= self._instrument_size(count) / np.linalg.norm(slopes)
            self.coefficients |= {
                (z, node): b for z, b in zip(self._instruments, slopes, strict=True)
            }

    def __repr__(self):
        return f"LinearStudy{self.name}"

    def _draw_covariates(self):
        rng, count = self._rng, self._rng.integers(1, 5) if self.rows > 30 else 1
        kinds = rng.choice(["normal", "uniform", "age", "income", "binary"], count)
        kinds[0] = rng.choice(["normal", "uniform", "age", "income"])
        found = {f"C{i + 1}" if i else "C": Covariate(str(kind)) for i, kind in enumerate(kinds)}
        if self.family.codes:
            region = Covariate.random(rng, "category", min(50, self.rows // 5))
            scores = np.sort(region.scores) if self.family.codes == "sorted" else region.scores
            found["R"] = replace(region, scores=scores, is_text=False)
        return found

    def _instrument_size(self, count):
        if not self.family.concentration:
            return self._rng.uniform(1, 2)
        concentration = np.exp(self._rng.uniform(*np.log(self.family.concentration)))
        return np.sqrt(concentration * count / self.rows)

    @property
    def graph_text(self):
        edges = [f"{cause} -> {effect}" for cause, effect in self.coefficients]
        return "; ".join([*edges, *(f"{node} <-> Y" for node in self._treated)])

    @property
    def questions(self):
        """Lists of paths, each with the true effect along them."""
        chosen = ([tuple(path) for path in paths.split()] for paths in self._asked)
        return [
            (paths, sum(np.prod([self.coefficients[e] for e in pairwise(path)]) for path in paths))
            for paths in chosen
        ]

    def frame(self):
        """The study's sample; the same at every call."""
        rng, n = np.random.default_rng(self._entropy), self.rows
        data = self._roots(rng)
        noise, hidden = random_noise(rng, self.family.noise), rng.uniform(0.3, 0.95)
        shared = noise(rng, n)
        for node in self._nodes:
            own = noise(rng, n)
            if node in self._confounded:
                own = hidden * shared + np.sqrt(1 - hidden**2) * own
            if self.family.is_uneven:
                own = own * self._spread(rng, data, node)
            data[node] = own + sum(
                slope * (self._regional(rng, data, node) if cause == "R" else data[cause])
                for (cause, effect), slope in self.coefficients.items()
                if effect == node
            )
        return pd.DataFrame(data)

    def _roots(self, rng):
        n, data = (
            self.rows,
            {name: c.draw(rng, self.rows)[1] for name, c in self._covariates.items()},
        )
        for name in self._instruments:
            data[name] = rng.normal(size=n) if rng.random() < 0.6 else rng.permutation(n) % 2 * 2
        if self.family.has_undrawn_edges:
            common = rng.normal(size=n)
            data = {name: column + self._unit(name) * common for name, column in data.items()}
        return data

    def _unit(self, name):
        """About one standard deviation of a column."""
        kind = self._covariates[name].kind if name in self._covariates else ""
        return {"age": 12, "income": 2.6e4, "binary": 0.5}.get(kind, 1)

    def _regional(self, rng, data, node):
        """The effect of each row's region, which differs a little from node to node."""
        scores = self._covariates["R"].scores
        return (scores + 0.5 * (node != "X") * rng.normal(size=len(scores)))[data["R"] - 1]

    def _spread(self, rng, data, node):
        """The noise's size, which follows the cause that the node's coefficient rests on."""
        driver = data["Z1" if node in self._confounded else "C" if node == "X" else "X"]
        driver = (driver - driver.mean()) / driver.std()
        spread = np.exp(0.6 * driver.clip(-3, 3)) if rng.random() < 0.5 else 0.2 + abs(driver)
        return spread / np.sqrt(np.mean(spread**2))
