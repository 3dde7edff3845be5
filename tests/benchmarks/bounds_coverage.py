"""How often the interval holds both true bounds: python -m tests.benchmarks.bounds_coverage

The arguments are the number of samples of each design, and the seed. Each sample has a model of
its own, unless the design fixes one.
"""

import sys
from contextlib import suppress

import numpy as np

from symid import Graph, ImpossibleData, Table, bounds
from tests.benchmarks.harness import print_table

ATE = "E[Y | do(X=1)] - E[Y | do(X=0)]"
IV, BOW = Graph("Z -> X -> Y; X <-> Y"), Graph("X -> Y; X <-> Y")
STRATA = Graph("C -> {Z X Y}; Z -> X -> Y; X <-> Y")


def instrument(rng, levels=2, concentration=1.0):
    """P(X, Y | Z), from random shares of the response functions."""
    cells = np.zeros((levels, 2, 2))
    for kind, share in enumerate(rng.dirichlet([concentration] * (4 << levels))):
        for z in range(levels):
            x = kind >> (2 + z) & 1
            cells[z, x, kind >> x & 1] += share
    return cells


def necessity(rng):
    shares = rng.dirichlet(np.ones(8)).reshape(2, 2, 2)  # X, Y[X=0], Y[X=1]
    seen = [shares[0].sum(axis=1), shares[1].sum(axis=0)]
    return [np.array(seen), np.array([shares.sum(axis=(0, 2)), shares.sum(axis=(0, 1))])]


def designs():
    plain, zxy = bounds(IV, ATE), "ZXY"
    yield "Random instruments", plain, zxy, 500, lambda rng: [instrument(rng)]
    yield "Rare cells", plain, zxy, 60, lambda rng: [instrument(rng, 2, 0.1)]
    yield "Tied terms", plain, zxy, 500, lambda _: [np.ones((2, 2, 2))]
    edge = np.array([[[0.5, 0], [0.25, 0.25]], [[0, 0.5], [0.25, 0.25]]])
    yield "An inequality that just holds", plain, zxy, 500, lambda _: [edge]
    three = bounds(IV, ATE, states={"Z": 3})
    yield "Three levels, tied", three, zxy, 500, lambda _: [np.ones((3, 2, 2))]
    within = bounds(STRATA, ATE)
    yield "Five strata", within, "CZXY", 2000, lambda r: [[instrument(r) for _ in range(5)]]
    yield "Twenty strata, tied", within, "CZXY", 400, lambda _: [np.ones((20, 2, 2, 2))]
    many = bounds(IV, ATE, states={"Z": 6})
    yield "Six levels, tied, without formulas", many, zxy, 2000, lambda _: [np.ones((6, 2, 2))]
    both = bounds(BOW, "P(Y[X=0]=0 | X=1, Y=1)", data=["P(X, Y)", "P(Y | do(X))"])
    yield "Necessity, two sources", both, "XY", 300, necessity


def main(samples=300, seed=1):
    rows, rng = [], np.random.default_rng(seed)
    for name, found, axes, size, draw in designs():
        held, excess, truths = 0, [], {}
        count = samples if found.is_symbolic else samples // 10  # Each solves many programmes.
        for _ in range(count):
            arrays = [np.array(own) / np.sum(own) for own in draw(rng)]
            if (key := np.array(arrays).tobytes()) not in truths:
                truths[key] = found.evaluate([Table(own, list(axes)) for own in arrays])
            lower, upper = truths[key]
            counts = (rng.multinomial(size, own.ravel()).reshape(own.shape) for own in arrays)
            with suppress(ImpossibleData):
                low, high = found.interval([Table(own, list(axes)) for own in counts], seed=rng)
                held += low <= lower + 1e-9 and upper - 1e-9 <= high
                excess.append(high - low - (upper - lower))
        rows.append([name, size, count, held / count, float(np.median(excess))])
    print_table(["Design", "Rows", "Samples", "Coverage", "Median width beyond the bounds"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
