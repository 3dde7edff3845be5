"""A structural model as a list of all its units, on which any world is worked out directly."""

import numpy as np

from symid import Table


class Population:
    """Each node has some response functions; a bidirected edge is a coin that both ends read."""

    def __init__(self, graph, seed, size=2):
        rng = np.random.default_rng(seed)
        self.graph, self.size = graph, size
        links = sorted(tuple(sorted(link)) for link in graph.bidirected)
        counts = dict.fromkeys(sorted(graph.nodes), size + 2) | dict.fromkeys(links, 2)
        noise = dict(zip(counts, np.indices(counts.values()).reshape(len(counts), -1), strict=True))
        self.weights = np.prod([rng.dirichlet([2] * n)[noise[k]] for k, n in counts.items()], 0)
        self.mechanisms = {}
        for node in sorted(graph.nodes):
            coins = [noise[link] for link in links if node in link]
            shape = [size + 2] + [2] * len(coins) + [size] * len(graph.parents(node))
            table = rng.integers(size, size=shape)
            for state in range(size):  # Constants, so that every observation is possible.
                table[state] = state
            self.mechanisms[node] = table, [noise[node], *coins]

    def world(self, rule=lambda node, value, natural: None):
        """A function from each node to its value in every unit.

        `rule` gives a node's new values, or None, from that function and the node's natural values.
        """
        known = {}

        def value(node):
            if node not in known:
                new = rule(node, value, lambda: self.response(node, value))
                known[node] = self.response(node, value) if new is None else new
            return known[node] + np.zeros(len(self.weights), int)

        return value

    def response(self, node, value):
        table, noise = self.mechanisms[node]
        return table[(*noise, *map(value, sorted(self.graph.parents(node))))]

    def do(self, **values):
        return self.world(lambda node, *_: values.get(node))

    def mean(self, values, given=True):
        weights = self.weights * given
        return weights @ values / weights.sum()

    def table(self):
        nodes, actual = sorted(self.graph.nodes), self.world()
        array = np.zeros([self.size] * len(nodes))
        np.add.at(array, tuple(map(actual, nodes)), self.weights)
        return Table(array, nodes)
