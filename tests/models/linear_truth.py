"""Random linear models as matrices, which share no code with symid's."""

from itertools import pairwise

import numpy as np
import pandas as pd
import sympy


class Truth:
    """A random model as matrices."""

    def __init__(self, graph, seed=0):
        rng, size = np.random.default_rng(seed), len(graph.nodes)
        self.graph, self.at = graph, {name: i for i, name in enumerate(graph.nodes)}
        self.beta = {e: rng.uniform(0.6, 1.4) * rng.choice([-1, 1]) for e in graph.directed}
        weights = np.zeros((size, size))
        loadings = np.eye(size + len(graph.bidirected), size)
        for (u, v), value in self.beta.items():
            weights[self.at[u], self.at[v]] = value
        for row, (u, v) in enumerate(graph.bidirected, size):
            loadings[row, [self.at[u], self.at[v]]] = rng.uniform(0.5, 1, 2)
        self.omega = loadings.T @ loadings
        self.mixing = loadings @ np.linalg.inv(np.eye(size) - weights)
        self.sigma = self.mixing.T @ self.mixing

    def value(self, formula):
        symbols = list(formula.free_symbols)
        assert all(self.graph.latent.isdisjoint(symbol.nodes) for symbol in symbols)
        entries = [self.sigma[self.at[s.nodes[0]], self.at[s.nodes[1]]] for s in symbols]
        return float(formula.xreplace(dict(zip(symbols, map(sympy.Float, entries), strict=True))))

    def along(self, paths):
        return sum(np.prod([self.beta[edge] for edge in pairwise(path)]) for path in paths)

    def frame(self, rng, rows, exact=False):
        noise = rng.normal(size=(rows, len(self.mixing)))
        if exact:
            noise = np.linalg.qr(noise - noise.mean(0))[0] * np.sqrt(rows)
        else:  # A shared scale makes the errors heteroskedastic.
            noise *= rng.choice([0.3, 1.382], size=(rows, 1))
        frame = pd.DataFrame(noise @ self.mixing + 1, columns=self.graph.nodes)
        return frame[list(self.graph.observed)]
