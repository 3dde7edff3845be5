"""Sharp bounds by a plain linear programme over every response function, from scratch."""

from itertools import product

import numpy as np
from scipy.optimize import linprog


def functions(sizes, parents, node):
    inputs = list(product(*(range(sizes[parent]) for parent in parents[node])))
    return [
        dict(zip(inputs, own, strict=True))
        for own in product(range(sizes[node]), repeat=len(inputs))
    ]


class Unit:
    def __init__(self, parents, chosen):
        self.parents, self.chosen = parents, chosen

    def __call__(self, node, **do):
        if node in do:
            return do[node]
        return self.chosen[node][tuple(self(parent, **do) for parent in self.parents[node])]


class Confounded:
    """Nodes that share one hidden cause, with random shares of the units that `allows` accepts."""

    def __init__(self, sizes, parents, seed, allows=lambda unit: True):
        every = product(*(functions(sizes, parents, node) for node in parents))
        units = (Unit(parents, dict(zip(parents, own, strict=True))) for own in every)
        self.units, self.sizes, self.nodes = list(filter(allows, units)), sizes, list(parents)
        self.shares = np.random.default_rng(seed).dirichlet([4 / len(self.units)] * len(self.units))
        self.shares = 0.999 * self.shares + 0.001 / len(self.units)

    def cells(self, nodes=None, **do):
        """For each combination of the nodes' states, which units show it."""
        nodes = nodes or [node for node in self.nodes if node not in do]
        rows = np.zeros([*(self.sizes[node] for node in nodes), len(self.units)])
        for place, unit in enumerate(self.units):
            rows[(*(unit(node, **do) for node in nodes), place)] = 1
        return rows

    def bounds(self, objective, seen):
        rows = np.vstack([own.reshape(-1, len(self.units)) for own in seen])
        costs = np.array([objective(unit) for unit in self.units], float)
        return tuple(
            sign * linprog(sign * costs, A_eq=rows, b_eq=rows @ self.shares).fun for sign in (1, -1)
        )
