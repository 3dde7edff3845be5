"""Random problems with several sources, and an oracle for what those sources determine."""

import random
from itertools import combinations, product

import numpy as np
from sympy import Symbol

from symid import E, Graph, P, Potential
from symid.formula.nodes.parts import all_terms
from symid.identification.obstructions import Conflict
from tests.identification.response_models import Responses

KINDS = "experiments", "transport", "partial", "selection", "missing", "fixed"
COMPLETE = KINDS[:2]


def random_problem(rng, kind, size, counterfactual=False):
    """A graph, a query, and the arguments `data` and `missing`."""
    nodes = rng.sample("ABCDEFGHIJKLMN"[:size], size)
    pairs = list(combinations(nodes, 2))
    arrows, links = rng.uniform(0.3, 0.7), rng.uniform(0, 0.4)
    directed = [pair for pair in pairs if rng.random() < arrows]
    bidirected = [pair for pair in pairs if rng.random() < links]
    extra, target, missing = [], {}, {}

    def some(pool, *counts):
        return rng.sample(sorted(pool), min(len(pool), rng.choice(counts)))

    def source(given=(), acted=None, share=1):
        acted = some(nodes[:-1], 0, 1, 1, 2) if acted is None else acted
        rest = [node for node in nodes if node not in acted]
        seen = [node for node in rest if rng.random() < share] or rest[-1:]
        free = some(seen[:-1], 0, 0, 0, 1) if share < 1 else []
        return P(set(seen) - set(free), [*dict(given).items(), *free], acted)

    if kind in ("experiments", "partial"):
        data = [source(share=1 if kind == "experiments" else 0.7) for _ in range(rng.randint(2, 4))]
    elif kind == "transport":
        extra = ["T", "U"][: rng.randint(1, 2)]
        directed += [(marker, node) for marker in extra for node in some(nodes, 1, 2)]
        target = dict.fromkeys(extra, 0)
        data = [source(target, []), *(source(target | {t: 1}) for t in extra + some(extra, 0, 1))]
    elif kind == "selection":
        extra = ["S"]
        directed += [(node, "S") for node in some(nodes, 1, 1, 2)]
        bidirected += [(node, "S") for node in some(nodes, 0, 0, 0, 1)]
        data = [
            source({"S": 1}, []),
            *(source(acted=[], share=0.4) for _ in range(rng.randint(0, 2))),
        ]
    elif kind == "missing":
        missing = {node: f"R{node}" for node in some(nodes, 1, 2, 2)}
        for indicator in missing.values():
            directed += [(cause, indicator) for cause in some(nodes + extra, 0, 1, 1, 2)]
            extra.append(indicator)
        data = [P(nodes + extra), *(source(share=0.4) for _ in range(rng.choice([0, 0, 1])))]
    else:
        fixed = [source(share=rng.choice([0.7, 1])) for _ in range(rng.randint(2, 4))]
        data = [
            own.xreplace({Symbol(name): rng.randrange(2) for name in some(own.nodes, 0, 1, 1)})
            for own in fixed
        ]
    graph = Graph(nodes=nodes + extra, directed=directed, bidirected=bidirected)
    outcomes = [nodes[-1], *some(nodes[:-1], 0, 0, 0, 1)]
    acted = some(set(nodes) - set(outcomes), 1, 1, 2, 0)
    given = some(set(nodes) - {*outcomes, *acted}, 0, 0, 1)

    def valued(names):
        return [
            (n, rng.randrange(2)) if kind == "fixed" and rng.random() < 0.6 else n for n in names
        ]

    conditions = [*valued(given), *target.items()]
    if counterfactual:
        x = rng.choice(nodes[:-1])
        conditions = [(node, 0) for node in dict.fromkeys([x, *given]) if node != nodes[-1]]
        query = P({Potential(nodes[-1], {x: 1}): 1}, [*conditions, *target.items()])
    elif outcomes[1:] or rng.random() < 0.7:
        query = P(valued(outcomes), conditions, valued(acted))
    else:
        query = E(outcomes[0], conditions, valued(acted))
    return graph, query, {"data": data, "missing": missing}


def random_problems(seed, kind, sizes=(3, 4, 5), **options):
    rng = random.Random(seed)
    while True:
        yield random_problem(rng, kind, rng.choice(sizes), **options)


class Observer(Responses):
    """A binary model, of which only some sources are seen."""

    def __init__(self, graph, seed, data, missing, **options):
        super().__init__(graph, dict.fromkeys(graph.nodes, 2), seed, **options)
        self.data, self.missing = data, missing

    def _cells(self):
        """For each pattern of gaps in each source: the states that it fixes, and its nodes."""
        for source in self.data:
            fixed = {node: int(v) for node, v in source.assignments if v.is_number}
            gaps = [node for node, r in self.missing.items() if {node, r} <= set(source.nodes)]
            for recorded in product((0, 1), repeat=len(gaps)):
                pattern = {self.missing[node]: r for node, r in zip(gaps, recorded, strict=True)}
                lost = {node for node, r in zip(gaps, recorded, strict=True) if not r}
                yield source, fixed | pattern, set(source.nodes) - lost

    def _slopes(self, acted, fixed, nodes):
        """The gradient of the logarithm of each cell of a joint."""
        factors, _ = self._observed(acted)
        factors += [(np.eye(2)[v], [(node, "state")]) for node, v in fixed.items() if node in nodes]
        out = [(node, "state") for node in sorted(nodes) if node not in fixed]
        values = self._total(factors, out)
        slopes = self._gradient(factors, out).reshape(*values.shape, -1) / values[..., None]
        shape = [2 if (node, "state") in out else 1 for node in sorted(self.graph.nodes)]
        return slopes.reshape([*shape, -1])

    def leaves_open(self, term, cases):
        """Whether, in one of the cases, the model can change the term and leave the data alone."""
        rows = []
        for source, fixed, nodes in self._cells():
            acted = set(source.interventions)
            above = self._slopes(acted, fixed, nodes)
            below = self._slopes(acted, fixed, acted | set(source.conditions))
            rows.append((above - below).reshape(-1, above.shape[-1]))
        _, scales, directions = np.linalg.svd(np.vstack(rows), full_matrices=False)
        span = directions[scales > 1e-10 * scales[0]]
        for at in cases:
            above, below = sides = self._sides(term, at)
            top, bottom = map(self._total, sides)
            slope = (self._gradient(above) - top / bottom * self._gradient(below))[0] / bottom
            if np.linalg.norm(slope - span.T @ (span @ slope)) > 1e-8:
                return True
        return False


def cases_of(*expressions):
    symbols = sorted({s for own in expressions for s in own.free_symbols}, key=str)
    return [dict(zip(symbols, c, strict=True)) for c in product((0, 1), repeat=len(symbols))]


def assert_right(result, arguments, seed):
    """Hold a verdict to a random model. A formula's terms must be ones that the data determine."""
    if result.identifiable is None:
        return
    result.check()
    graph, query = result.graph, result.query
    if isinstance(result.obstruction, Conflict):  # It may need more than two states.
        return
    if not result.identifiable:
        model = Observer(graph, seed, **arguments, functions=2, linking=4)
        assert model.leaves_open(query, cases_of(query)), result
        return
    model, rng = Observer(graph, seed, **arguments), random.Random(seed)
    cases = cases_of(query, result.formula)
    for at in rng.sample(cases, min(len(cases), 2)):
        assert abs(model.value(query, at) - model.value(result.formula, at)) < 1e-9, result
    term = rng.choice(sorted(all_terms(result.formula), key=str) or [None])
    assert term is None or not model.leaves_open(term, cases_of(term)[-1:]), result
