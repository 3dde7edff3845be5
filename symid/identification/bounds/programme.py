"""The linear programme of one split: over the shares of the response functions, given the cells.

The vertices of its dual are the terms of a bound, and its rays are inequalities that the data obey.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from math import lcm
from typing import Any, NamedTuple

import numpy as np

from symid.calculus.conversion import Converter
from symid.calculus.core.bounds import Split, Units, check_claims
from symid.errors import QueryError
from symid.formula.nodes import Probability
from symid.formula.nodes.base import Pairs
from symid.formula.problem import Problem
from symid.graph.potentials import Potential
from symid.identification.bounds.cells import Block, Cells
from symid.identification.bounds.cones import TooManyRays, extreme_rays
from symid.identification.bounds.linear import Linear, shortest
from symid.identification.bounds.setting import Assumption, Setting

LARGEST = 2_000
"""For symbolic bounds: the free cells, times the kinds of unit beyond their number."""
_MOST_TERMS = 1_500

Coordinates = tuple[Fraction, ...]


class Certificate(NamedTuple):
    """Combinations of probabilities that are at least zero in every unit, and so on average."""

    problem: Problem
    split: Split
    assumptions: tuple[Assumption, ...]
    claims: tuple[Linear, ...]

    def check(self, problem: Problem | None = None) -> None:
        """Have the core try each claim on every choice of response functions."""
        converter = Converter(problem or self.problem)
        claims = [
            (
                own.constant,
                [(weight, converter.probability(term)) for weight, term in own.multiples],
            )
            for own in self.claims
        ]
        check_claims(converter.diagram, self.split, _converted(converter, self.assumptions), claims)


def _converted(converter: Converter, assumptions: Iterable[Assumption]) -> list[Any]:
    def side(own: Any) -> Any:
        return converter.variable(own) if isinstance(own, Potential) else converter.value(own)

    return [(side(own.left), own.relation, side(own.right)) for own in assumptions]


class Programme:
    """What the cells say of some further probabilities, the `unknowns`."""

    def __init__(self, setting: Setting, cells: Cells, unknowns: Sequence[Probability]) -> None:
        self.split, self.assumptions = cells.split, setting.assumptions
        self.problem = setting.using(self.split.inner | self.split.outer)
        converter, listed = Converter(self.problem), list(cells)
        terms = [*(block.term(cell) for block, cell in listed), *unknowns]
        units = Units(converter.diagram, self.split, _converted(converter, self.assumptions))
        self.units = units.patterns(list(map(converter.probability, terms)))
        self.parents = units.parents
        if not self.units:
            raise QueryError("no unit can meet all the assumptions")
        matrix = np.array([[1, *(own >> p & 1 for p in range(len(terms)))] for own in self.units])
        basis, coordinates = _basis(matrix)
        self.cells = [listed[place - 1] for place in basis[1:] if place <= len(listed)]
        self.matrix = matrix[:, basis[: 1 + len(self.cells)]]
        """For each kind of unit, a 1, and whether it shows each of the cells."""
        self.excluded = [
            Linear(Fraction(0), ((Fraction(1), term),))
            for term, is_shown in zip(terms[: len(listed)], matrix[:, 1:].sum(axis=0), strict=False)
            if not is_shown
        ]
        """The cells that no unit shows, as the assumptions may have it."""
        self._columns = {own: matrix[:, p] for p, own in enumerate(unknowns, 1 + len(listed))}
        self._coordinates = dict(zip(unknowns, coordinates[1 + len(listed) :], strict=True))
        self._rank = len(basis)
        self._terms: dict[Linear, list[Linear]] = {}
        self._claims: dict[Linear, None] = {}

    @cached_property
    def size(self) -> int:
        rank = self.matrix.shape[1]
        return rank * (len(np.unique(self.matrix, axis=0)) - rank)

    @property
    def certificate(self) -> Certificate:
        """All that has been claimed so far."""
        return Certificate(self.problem, self.split, self.assumptions, tuple(self._claims))

    def _place(self, form: Linear) -> list[Fraction]:
        total = [form.constant, *[Fraction(0)] * (self._rank - 1)]
        for weight, term in form.multiples:
            for place, own in self._coordinates[term]:
                total[place] += weight * own
        return total

    def residue(self, form: Linear) -> Coordinates:
        """The part of a combination that the cells leave open. It is zero if they determine it."""
        return tuple(self._place(form)[1 + len(self.cells) :])

    def determined(self, form: Linear) -> Linear:
        """A combination whose residue is zero, in terms of the cells."""
        found = self._written(self._place(form)[: 1 + len(self.cells)])
        for sign in (1, -1):
            self._claims[Linear.total([(sign, form), (-sign, found)])] = None
        return found

    def values(self, form: Linear) -> np.ndarray:
        """The value of a combination of the unknowns in each kind of unit."""
        columns = (self._columns[term].astype(object) * weight for weight, term in form.multiples)
        return sum(columns, np.full(len(self.units), form.constant))

    def lower_terms(self, form: Linear) -> list[Linear]:
        """Combinations of the cells, of which the largest is the least that `form` can be."""
        if form not in self._terms:
            rays = self._rays(self.values(form))
            vertices = (
                [Fraction(int(y), int(ray[-1])) for y in ray[:-1]] for ray in rays if ray[-1]
            )
            self._terms[form] = [self._written(own) for own in vertices]
            self._claims |= {
                Linear.total([(1, form), (-1, own)]): None for own in self._terms[form]
            }
        return self._terms[form]

    @cached_property
    def inequalities(self) -> list[Linear]:
        """Combinations of the cells that are at most zero here, but not in every table."""
        found = list(self.excluded)
        for ray in self._rays(np.zeros(len(self.units), int)):
            weights = self._by_block(list(map(Fraction, map(int, ray[1:-1]))))
            most = sum(
                max(
                    [
                        *own.values(),
                        *[Fraction(0)] * (len(own) < len(block.cells) or not block.is_whole),
                    ]
                )
                for block, own in weights.items()
            )
            if not ray[-1] and ray[0] + most > 0:
                found.append(shortest(Fraction(int(ray[0])), weights))
        self._claims |= {Linear.total([(-1, own)]): None for own in found}
        return found

    def _rays(self, values: np.ndarray) -> np.ndarray:
        """The rays (y, t) such that in each unit, t times its value is at least y · cells."""
        if self.size > LARGEST:
            raise TooManyRays
        least: dict[tuple[int, ...], Fraction] = {}
        for row, value in zip(map(tuple, self.matrix.tolist()), values.tolist(), strict=True):
            least[row] = min(value, least.get(row, value))
        rows = [[0] * self.matrix.shape[1] + [1]]
        for row, value in sorted(least.items()):
            scale = value.denominator
            rows.append([*(-scale * own for own in row), value.numerator])
        if len(rays := extreme_rays(np.array(rows))) > _MOST_TERMS:
            raise TooManyRays
        return rays

    def _by_block(self, weights: Sequence[Fraction]) -> dict[Block, dict[Pairs, Fraction]]:
        found: dict[Block, dict[Pairs, Fraction]] = defaultdict(dict)
        for (block, cell), weight in zip(self.cells, weights, strict=True):
            if weight:
                found[block][cell] = weight
        return found

    def _written(self, weights: Sequence[Fraction]) -> Linear:
        return shortest(weights[0], self._by_block(weights[1:]))


def _basis(matrix: np.ndarray) -> tuple[list[int], list[list[tuple[int, Fraction]]]]:
    """The first columns that span all, and each column as an exact combination of those."""
    gram = matrix.T.astype(float) @ matrix
    left, basis = gram.copy(), []
    for place in range(len(gram)):
        if left[place, place] > 1e-6:
            basis.append(place)
            left -= np.outer(left[:, place], left[place]) / left[place, place]
    coordinates = []
    for place, column in enumerate(np.linalg.solve(gram[np.ix_(basis, basis)], gram[basis]).T):
        used = np.flatnonzero(abs(column) > 1e-6)
        own = [Fraction(column[k]).limit_denominator(1000) for k in used]
        scale = lcm(*(weight.denominator for weight in own))
        whole = np.array([int(weight * scale) for weight in own], int)
        assert (matrix[:, np.array(basis)[used]] @ whole == scale * matrix[:, place]).all()
        coordinates.append(list(zip(used.tolist(), own, strict=True)))
    return basis, coordinates
