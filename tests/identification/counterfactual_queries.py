"""Random queries across worlds, and their values by enumerating a model's noise."""

import itertools
import random
from collections import defaultdict

import sympy

from symid import E, Graph, P, Potential


def random_graph(rng, size, hidden=0):
    nodes = [chr(ord("A") + i) for i in range(size)]
    rng.shuffle(nodes)
    pairs = list(itertools.combinations(nodes, 2))
    arrows, links = rng.uniform(0.3, 0.7), rng.uniform(0, 0.3)
    return Graph(
        nodes=nodes,
        directed=[pair for pair in pairs if rng.random() < arrows],
        bidirected=[pair for pair in pairs if rng.random() < links],
        latent=rng.sample(nodes, hidden),
    )


def random_query(rng, graph, symbols=0.1):
    def value(node):
        if rng.random() < symbols:
            return sympy.Symbol(node.lower() + "'" * rng.randrange(2))
        return rng.randrange(2)

    def potential(node, depth=0):
        causes = sorted(graph.ancestors(node).intersection(graph.observed) - {node})
        pool = causes if causes and rng.random() < 0.85 else list(graph.observed)
        chosen = rng.sample(pool, min(len(pool), rng.choice([0, 1, 1, 1, 2])))
        nests = depth < 2 and rng.random() < 0.3
        return Potential(
            node,
            {
                n: potential(n, depth + 1) if nests and rng.random() < 0.6 else value(n)
                for n in chosen
            },
        )

    def events(count):
        return [(potential(node), value(node)) for node in rng.choices(graph.observed, k=count)]

    given = events(rng.choice([0, 0, 1, 1, 2, 3]))
    if rng.random() < 0.25:
        return E(events(1)[0][0], given)
    return P(events(rng.choice([1, 1, 2, 3])), given)


def random_problems(seed, sizes=(3, 4, 5)):
    rng = random.Random(seed)
    while True:
        size = rng.choice(sizes)
        graph = random_graph(rng, size, hidden=size > 3 and rng.random() < 0.2)
        yield graph, random_query(rng, graph)


class Units:
    """A binary model as a list of units, each of which keeps its noise in every world."""

    def __init__(self, graph, seed):
        rng = random.Random(seed)
        self.graph, self.order = graph, graph.topological_order
        self.causes = {node: [node] for node in self.order}
        for link in graph.bidirected:
            for end in link:
                self.causes[end].append(link)
        # Two states of a node's own noise give constants, so that every observation is possible.
        sizes = {cause: 2 for own in self.causes.values() for cause in own} | dict.fromkeys(
            self.order, 3
        )
        chances = {cause: [rng.uniform(0.2, 1) for _ in range(n)] for cause, n in sizes.items()}
        self.responses = defaultdict(lambda: rng.randrange(2))
        self.parents = {node: sorted(graph.parents(node)) for node in self.order}
        self.units = []
        for draw in itertools.product(*map(range, sizes.values())):
            weight = 1
            for cause, state in zip(sizes, draw, strict=True):
                weight *= chances[cause][state] / sum(chances[cause])
            self.units.append((weight, dict(zip(sizes, draw, strict=True))))

    def value(self, variable, noise, at):
        if isinstance(variable, str):
            variable = Potential(variable)
        world = {
            node: self.value(v, noise, at) if isinstance(v, Potential) else int(at.get(v, v))
            for node, v in variable.do.items()
        }
        for node in self.order:
            if node not in world:
                inputs = (
                    *(world[p] for p in self.parents[node]),
                    *(noise[c] for c in self.causes[node]),
                )
                world[node] = noise[node] if noise[node] < 2 else self.responses[node, inputs]
            if node == variable.variable:
                break
        return world[variable.variable]

    def term(self, term, at):
        """The value of a probability or a mean, or None if its condition is impossible."""

        def read(variable):
            return Potential(variable, term.interventions) if term.interventions else variable

        outcomes, conditions = ([(read(v), x) for v, x in pairs] for pairs in term.parts[:2])
        top = bottom = 0
        for weight, noise in self.units:
            if all(self.value(v, noise, at) == at.get(x, x) for v, x in conditions):
                bottom += weight
                if type(term).__name__ == "Expectation":
                    top += weight * self.value(outcomes[0][0], noise, at)
                else:
                    top += weight * all(
                        self.value(v, noise, at) == at.get(x, x) for v, x in outcomes
                    )
        return top / bottom if bottom else None

    def formula(self, expr, at):
        if hasattr(expr, "parts"):
            key = expr, tuple(sorted((str(s), at[s]) for s in expr.free_symbols))
            if key not in self.responses:
                self.responses[key] = self.term(expr, at)
            return self.responses[key]
        if hasattr(expr, "bound"):
            symbols = [symbol for _, symbol in expr.bound]
            cases = itertools.product((0, 1), repeat=len(symbols))
            return sum(
                self.formula(expr.body, at | dict(zip(symbols, c, strict=True))) for c in cases
            )
        if not expr.args:
            return at.get(expr, expr)
        return expr.func(*(self.formula(arg, at) for arg in expr.args))
