"""Discrete models in which every bit of a variable is the parity of some bits of its parents."""

import math
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from symid.data.entries import MAX_CELLS, check_size
from symid.errors import DataError
from symid.formula.table import Table
from symid.graph import Graph
from symid.models.discrete import DiscreteSCM
from symid.models.mechanisms import cause_names
from symid.names import sort_names

COIN = Fraction(1, 2)

MAX_FRACTIONS = 2**16
"""The most cells, over all tables of a model, that are kept as fractions."""


class Bit(NamedTuple):
    """One binary digit of a variable; place 0 is the lowest."""

    variable: str
    place: int


class Equation(NamedTuple):
    """A bit is the parity of its inputs, and then flipped with some probability."""

    inputs: tuple[Bit, ...]
    flip: Fraction


Equations = dict[Bit, Equation]

Coding = Mapping[Hashable, int]
"""For each state of a variable, its bits as a number. States that share one are equally likely."""


class ParityModel:
    """Equations for some variables of a graph, and the codings of any with states of their own.

    An observed node without an equation is a fair coin, and a hidden one has a single state.
    """

    def __init__(
        self, graph: Graph, equations: Equations, codings: Mapping[str, Coding] | None = None
    ) -> None:
        self.graph, self.codings = graph, codings or {}
        self.equations: dict[str, list[Equation]] = {}
        for bit in sorted(equations):
            self.equations.setdefault(bit.variable, []).append(equations[bit])
        self._observed = frozenset(graph.observed)

    def mechanism(self, name: str) -> list[Equation]:
        """The equation of each bit of a variable."""
        return self.equations.get(name, [Equation((), COIN)] if name in self._observed else [])

    def size(self, name: str) -> int:
        """The number of states."""
        return len(self.codings.get(name, ())) or 1 << len(self.mechanism(name))

    def full(self, exact: bool) -> DiscreteSCM:
        """The model of the whole graph; if `exact`, in fractions unless its tables are large."""
        parents = {name: sort_names(self.graph.parents(name)) for name in self.graph.nodes}
        for ends, cause in cause_names(self.graph).items():
            parents[cause] = []
            for end in ends:
                parents[end].append(cause)
        return DiscreteSCM(self.graph, self._tables(parents, exact))

    def sparse(self, needed: Iterable[str], exact: bool) -> DiscreteSCM:
        """The same model without idle edges and nodes, whose terms are far quicker to compute."""
        parents = {
            name: sort_names({bit.variable for e in self.mechanism(name) for bit in e.inputs})
            for name in sort_names({*self.equations, *needed})
        }
        graph = Graph(
            nodes=parents,
            directed=[(parent, name) for name in parents for parent in parents[name]],
            latent=parents.keys() - self._observed,
        )
        return DiscreteSCM(graph, self._tables(parents, exact))

    def _tables(self, parents: Mapping[str, list[str]], exact: bool) -> dict[str, Table]:
        cells = 0
        for name in sort_names(parents):
            family = [name, *parents[name]]
            shape = [self.size(member) for member in family]
            try:
                check_size(family, shape)
            except DataError as error:
                raise DataError(f"the mechanism of {name!r} is too large: {error}") from None
            if (cells := cells + math.prod(shape)) > MAX_CELLS:
                raise DataError(f"with that of {name!r}, the tables pass {MAX_CELLS:,} cells")
        exact = exact and cells <= MAX_FRACTIONS
        return {name: self._table([*parents[name], name], exact) for name in parents}

    def _table(self, family: list[str], exact: bool) -> Table:
        codings = {v: self.codings.get(v) or {i: i for i in range(self.size(v))} for v in family}
        axes = np.ix_(*(list(coding.values()) for coding in codings.values()))
        codes, number = dict(zip(family, axes, strict=True)), Fraction if exact else float
        own = codes[family[-1]]
        chances = np.array([number(1) / int(n) for n in np.bincount(own.ravel())])[own]
        for place, (inputs, flip) in enumerate(self.mechanism(family[-1])):
            flipped = sum((codes[bit.variable] >> bit.place for bit in inputs), own >> place) & 1
            chances = chances * np.array([number(1 - flip), number(flip)])[flipped]
        shape = [len(coding) for coding in codings.values()]
        states = {name: tuple(coding) for name, coding in codings.items()}
        return Table.computed(np.broadcast_to(chances, shape), states)
