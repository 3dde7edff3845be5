"""Models with any number of states, in which each node draws one of some response functions.

They give the value of a term across worlds, and say by gradients whether data determine it.
"""

from itertools import combinations, product
from math import prod

import numpy as np
from opt_einsum import contract, contract_path

from symid import Expectation, Potential, Summation
from symid.formula.nodes import Part, Term


class Responses:
    """States are 0, 1, and so on. A bidirected edge is a hidden cause with `linking` states.

    A node has a few response functions, and `functions` more for each state of its parents.
    """

    def __init__(self, graph, sizes, seed, functions=0, linking=2):
        rng = np.random.default_rng(seed)
        self.graph, self.sizes, self.known = graph, sizes, {}
        self.parents = {node: sorted(graph.parents(node)) for node in graph.nodes}
        links = sorted(tuple(sorted(link)) for link in graph.bidirected)
        self.blocks = {link: (rng.dirichlet([3] * linking), [link]) for link in links}
        self.functions = {}
        for node in sorted(graph.nodes):
            own = [link for link in links if node in link]
            shape = [sizes[parent] for parent in self.parents[node]]
            count = sizes[node] + 6 + functions * prod(shape)
            table = rng.integers(sizes[node], size=[count, *shape])
            for state in range(sizes[node]):  # Constants, so that every observation is possible.
                table[state] = state
            self.functions[node] = np.eye(sizes[node])[table]
            self.blocks[node] = rng.dirichlet([0.7] * count, [linking] * len(own)), [*own, node]

    def _factors(self, events):
        """A tensor for each potential outcome behind the events; a value may be a vector."""
        factors, numbers = [], {}

        def point(node, value):
            return np.eye(self.sizes[node])[value] if np.isscalar(value) else value

        def axis(node, do):
            if isinstance(do.get(node), Potential):
                return axis(node, do[node].do)
            key = (node, do[node]) if node in do else (node, *map(axis, *inputs(node, do)))
            if (node in do, key) not in numbers:
                own = numbers[node in do, key] = len(numbers)
                if node in do:
                    factors.append((point(node, do[node]), [own]))
                else:
                    factors.append((self.functions[node], [node, *key[1:], own]))
            return numbers[node in do, key]

        def inputs(node, do):
            return self.parents[node], [do] * len(self.parents[node])

        for variable, value in events:
            own = axis(variable.variable, variable.do)
            factors.append((point(variable.variable, value), [own]))
        return factors

    def _total(self, factors, out=(), without=None):
        blocks = [block for name, block in self.blocks.items() if name != without]
        if without:
            blocks.append((np.ones(self.blocks[without][0].shape), self.blocks[without][1]))
        labels = {}
        listed = [
            own
            for array, axes in factors + blocks
            for own in (array, [labels.setdefault(axis, len(labels)) for axis in axes])
        ]
        listed.append([labels[axis] for axis in out])
        path, plan = contract_path(*listed, optimize="greedy")
        if plan.opt_cost > 1e9:
            raise MemoryError("too many worlds to sum over")
        return contract(*listed, optimize=path)

    def _gradient(self, factors, out=()):
        """By the logarithms of the weights, each of whose rows is divided by its total."""
        columns = []
        for name, (weights, axes) in self.blocks.items():
            slope = self._total(factors, [*out, *axes], name)
            slope = weights * (slope - (slope * weights).sum(-1, keepdims=True))
            columns.append(slope.reshape(-1, weights.size))
        return np.hstack(columns)

    def _sides(self, term, at):
        def state(_, value):
            return int(value.xreplace(at))

        def read(variable):
            own = Potential(variable, term.interventions) if isinstance(variable, str) else variable
            return own.with_states(state)

        given = [(read(variable), state(None, value)) for variable, value in term.parts[1]]
        if isinstance(term, Expectation):
            asked = [(read(term.parts[0][0][0]), np.arange(self.sizes[term.variable], dtype=float))]
        else:
            asked = [(read(variable), state(None, value)) for variable, value in term.parts[0]]
        return self._factors(asked + given), self._factors(given)

    def value(self, expr, at):
        """The value at some states of the symbols; nan if it has none."""
        if isinstance(expr, Term):
            key = expr, frozenset((symbol, at[symbol]) for symbol in expr.free_symbols)
            if key not in self.known:
                above, below = map(self._total, self._sides(expr, at))
                self.known[key] = float(above / below) if below else np.nan
            return self.known[key]
        if isinstance(expr, Part):
            return self.value(expr.opened(), at)
        if isinstance(expr, Summation):
            names, symbols = zip(*expr.bound, strict=True)
            cases = product(*(range(self.sizes[name]) for name in names))
            return sum(
                self.value(expr.body, at | dict(zip(symbols, c, strict=True))) for c in cases
            )
        if not expr.args:
            return float(at.get(expr, expr))
        values = [self.value(arg, at) for arg in expr.args]
        if expr.is_Add or expr.is_Mul:
            return float((np.sum if expr.is_Add else np.prod)(values))
        found = expr.func(*values)
        return float(found) if found.is_real else np.nan

    def _observed(self, acted=()):
        axis = {node: (node, "state") for node in self.parents}
        factors = [
            (np.ones(self.sizes[node]), [axis[node]])
            if node in acted
            else (self.functions[node], [node, *map(axis.get, self.parents[node]), axis[node]])
            for node in self.parents
        ]
        return factors, [axis[node] for node in self.graph.observed]

    def joint(self, acted=()):
        return self._total(*self._observed(acted))

    def varies(self, term, cases, experiments=False):
        """Whether, in one of the cases, the model can change the term and leave the data alone."""
        nodes = self.graph.observed
        acts = [c for n in range(len(nodes) if experiments else 1) for c in combinations(nodes, n)]
        data = np.vstack([self._gradient(*self._observed(acted)) for acted in acts])
        data /= np.linalg.norm(data, axis=1, keepdims=True) + 1e-300
        _, scales, rows = np.linalg.svd(data, full_matrices=False)
        span = rows[scales > 1e-11 * scales[0]]
        for at in cases:
            above, below = sides = self._sides(term, at)
            if self._total(below):
                top, bottom = map(self._total, sides)
                slope = (self._gradient(above) - top / bottom * self._gradient(below))[0] / bottom
                if np.linalg.norm(slope - span.T @ (span @ slope)) > 1e-8:
                    return True
        return False


class Given(Responses):
    """The same sums for a model with explicit noise, read from its equations and nothing else."""

    def __init__(self, model):
        self.graph, self.known = model.graph, {}
        self.states = {name: list(own) for name, own in model.states.items()}
        self.sizes = {name: len(own) for name, own in self.states.items()}
        self.parents = {name: table.variables[:-1] for name, table in model.tables.items()}
        self.functions, self.blocks = {}, {}
        for name, parents in self.parents.items():
            if name not in model.graph.nodes:  # A hidden cause is its own noise.
                readers = [node for node, own in self.parents.items() if name in own]
                assert not parents and set(readers) in map(set, model.graph.bidirected)
                chances, table = model.tables[name].to_numpy(), np.arange(self.sizes[name])
            else:
                assert set(parents) & set(model.graph.nodes) == model.graph.parents(name)
                chances = model.noise[name].to_numpy()
                found = [self.states[name].index(own) for own in model.equation(name).values()]
                table = np.moveaxis(np.reshape(found, [*map(self.sizes.get, parents), -1]), -1, 0)
            assert abs(chances.sum() - 1) < 1e-12
            self.functions[name] = np.eye(self.sizes[name])[table]
            self.blocks[name] = chances.astype(float), [name]
