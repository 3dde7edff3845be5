"""Curves for edges: straight where the way is clear, and otherwise round the nodes."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise, product

from symid.graph.fields import EdgeKey
from symid.render.drawing.shapes import Curve, Node

_CELL = 4
_CLEARANCE = 5
_MAX_SAMPLES = 150
_HIT_COST = 100
# How far each control point lies to the side, as a share of the edge's length.
_ARCS = [(side * b, side * b) for b in (0.36, 0.26, 0.48, 0.16, 0.62, 0.85) for side in (1, -1)]
_DETOURS = [(side * a, side * b) for a, b in product((0.6, 1.2), repeat=2) for side in (1, -1)]
_SWERVES = sorted(
    product((0, 0.08, -0.08, 0.16, -0.16, 0.26, -0.26, 0.4, -0.4, 0.6, -0.6), repeat=2),
    key=lambda pair: abs(pair[0]) + abs(pair[1]) + 1.5 * abs(pair[0] - pair[1]),
)[1:70]

Cell = tuple[int, int]


def route(
    edges: list[EdgeKey],
    nodes: Mapping[str, Node],
    centres: Mapping[str, complex],
    controls: Mapping[EdgeKey, complex],
) -> dict[EdgeKey, Curve]:
    """A curve for each edge. One with a control point follows it, unless a node is in the way."""
    sheet = _Sheet(nodes, centres)
    curves = {}
    # Short edges go first, so that long arcs pass outside them.
    for key in sorted(edges, key=lambda e: (e[1] == "<->", abs(centres[e[0]] - centres[e[2]]))):
        u, arrow, v = key
        start, end = centres[u], centres[v]
        preferred = [_bent(start, end, 0, 0)] if arrow == "->" else []
        if key in controls:
            pull = 2 * controls[key]
            preferred.insert(0, Curve(start, (start + pull) / 3, (end + pull) / 3, end))
        clear = (curve for curve in preferred if sheet.cost(curve, key, _HIT_COST, 0) == 0)
        curves[key] = next(clear, None) or sheet.best(_candidates(start, end, arrow), key)
        sheet.add(curves[key])
    return curves


def _bent(start: complex, end: complex, first: float, second: float) -> Curve:
    chord = end - start
    upward = 1j * chord * (1 if (chord.real, chord.imag) > (0, 0) else -1)
    return Curve(start, start + chord / 4 + first * upward, end - chord / 4 + second * upward, end)


def _candidates(start: complex, end: complex, arrow: str) -> Iterator[Curve]:
    # A long arc is flatter than a short one.
    flatten = min(1, (120 / abs(end - start)) ** 0.4)
    if arrow == "<->":
        yield from (_bent(start, end, a * flatten, b * flatten) for a, b in _ARCS)
    yield from (_bent(start, end, *pair) for pair in _SWERVES + _ARCS[-4:] + _DETOURS)


def _cell(point: complex) -> Cell:
    return round(point.real / _CELL), round(point.imag / _CELL)


def _cells(curve: Curve) -> Iterator[Cell]:
    length = sum(abs(b - a) for a, b in pairwise(curve))
    steps = min(math.ceil(length / _CELL), _MAX_SAMPLES)
    return (_cell(curve.at(step / steps)) for step in range(1, steps))


class _Sheet:
    """A grid that records what has been drawn where."""

    def __init__(self, nodes: Mapping[str, Node], centres: Mapping[str, complex]) -> None:
        self._owners: dict[Cell, str] = {}
        self._inked: set[Cell] = set()
        for name, node in nodes.items():
            reach = node.half + (_CLEARANCE + 3) * (1 + 1j)
            (left, low), (right, high) = _cell(centres[name] - reach), _cell(centres[name] + reach)
            for cell in product(range(left, right + 1), range(low, high + 1)):
                if node.distance(complex(*cell) * _CELL - centres[name]) <= _CLEARANCE:
                    self._owners[cell] = name

    def add(self, curve: Curve) -> None:
        for x, y in _cells(curve):
            self._inked.update(product((x - 1, x, x + 1), (y - 1, y, y + 1)))

    def cost(self, curve: Curve, key: EdgeKey, limit: float, ink_cost: float = 1) -> float:
        """The penalty for meeting other nodes and edges, counted no further than `limit`."""
        total = 0.0
        for cell in _cells(curve):
            owner = self._owners.get(cell)
            if owner is None:
                total += ink_cost * (cell in self._inked)
            elif owner != key[0] and owner != key[2]:
                total += _HIT_COST
            if total >= limit:
                break
        return total

    def best(self, curves: Iterator[Curve], key: EdgeKey) -> Curve:
        """The cheapest curve, where coming later in the list has a cost too."""
        best = next(curves)
        least = self.cost(best, key, math.inf)
        for rank, curve in enumerate(curves, 1):
            if rank / 2 >= least:
                break
            if (cost := rank / 2 + self.cost(curve, key, least - rank / 2)) < least:
                best, least = curve, cost
        return best
