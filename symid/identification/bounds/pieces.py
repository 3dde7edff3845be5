"""Bounds on a combination of probabilities with the same conditions, from one split.

The combination is an average, over the strata and the outer nodes' values, of combinations that the
split's programme can bound. Those often differ only in what the data determine, and then one choice
of response functions is worst for all of them.
"""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from sympy import Add, Expr, S

from symid.calculus.core.bounds import Split
from symid.errors import QueryError
from symid.formula.nodes import Probability, Summation
from symid.formula.nodes.base import Pairs, own_symbol
from symid.formula.nodes.extremes import Max, Min
from symid.identification.bounds.cells import Cells, assignments
from symid.identification.bounds.linear import Linear, number
from symid.identification.bounds.optimum import optimum
from symid.identification.bounds.programme import Coordinates, Programme
from symid.identification.bounds.setting import Event, Setting
from symid.names import sort_names

Events = tuple[Event, ...]
Combination = Mapping[Events, Fraction]
"""A multiple of the probability of each conjunction."""


class Interval(NamedTuple):
    """Two expressions in terms that have formulas."""

    lower: Expr
    upper: Expr
    is_sharp: bool = True

    @classmethod
    def point(cls, value: Expr) -> "Interval":
        return cls(value, value)

    @property
    def is_point(self) -> bool:
        return bool(self.lower == self.upper)


class Piece:
    """A combination and its conditions. Those on nodes that are not inner are its context."""

    def __init__(
        self, setting: Setting, split: Split, is_exact: bool, asked: Combination, given: Events
    ) -> None:
        self.setting, self.split = setting, split
        self.context = {v.variable: x for v, x in given if v.variable not in split.inner}
        self.given = tuple(event for event in given if event[0].variable in split.inner)
        self.asked = {events + self.given: weight for events, weight in asked.items()}
        variables = [variable for events in self.asked for variable, _ in events]
        self.summed = sort_names(split.strata - self.context.keys())
        self.stratum = tuple(
            (n, self.context.get(n, own_symbol(n))) for n in sort_names(split.strata)
        )
        rows = [own for variable in variables for own in variable.nested()]
        cut = [*split.outer, *split.strata]
        graph = setting.graph
        natural = {
            node
            for own in rows
            for node in graph.ancestors(own.variable, cut_incoming=[*own.do, *cut]) & split.outer
            if node not in own.do
        }
        self.naturals = assignments(setting, natural, self.context)
        worlds = dict.fromkeys(tuple(own.do.items()) for own in rows if own.is_flat)
        cells = Cells(setting, split, self.stratum, worlds)
        self.is_exact = is_exact and cells.is_complete
        found = (
            self._term(events, z) for events in (*self.asked, self.given) for z in self.naturals
        )
        unknowns = [term for term in dict.fromkeys(found) if isinstance(term, Probability)]
        self.programme = Programme(setting, cells, unknowns)

    def _term(self, events: Events, natural: Pairs) -> Expr:
        """The probability of the events at some values of the outer nodes."""
        values, inner = dict(natural), []
        for variable, value in dict.fromkeys(events):
            if variable.variable in self.split.inner or variable.do:
                inner.append((variable if variable.do else variable.variable, value))
            elif values[variable.variable] != value:
                return S.Zero
        return Probability.of_events(tuple(inner), natural + self.stratum) if inner else S.One

    def _form(self, combination: Combination, natural: Pairs) -> Linear:
        terms = ((weight, self._term(events, natural)) for events, weight in combination.items())
        return Linear.total(
            (
                weight,
                Linear(Fraction(int(t)))
                if t.is_Number
                else Linear(Fraction(0), ((Fraction(1), t),)),
            )
            for weight, t in terms
        )

    def _weight(self, natural: Pairs = ()) -> Expr:
        free: list[Any] = [*self.summed, *(pair for pair in natural if pair[0] not in self.context)]
        return Probability(free, self.context) if free else S.One

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the data give the weights of the average."""
        return all(self.setting.is_known(self._weight(own)) for own in self.naturals)

    def averaged(self, expr: Expr) -> Expr:
        """The mean over the strata."""
        return Summation(self._weight() * expr, self.summed)

    def directions(self, combination: Combination) -> dict[Linear, dict[Pairs, Fraction]]:
        """What is left open, and the multiple of each such part at each of the outer values."""
        found: dict[Coordinates, tuple[Linear, Fraction]] = {}
        multiples: dict[Linear, dict[Pairs, Fraction]] = defaultdict(dict)
        for natural in self.naturals:
            residue = self.programme.residue(form := self._form(combination, natural))
            if scale := sum(map(abs, residue), Fraction(0)):
                first, own = found.setdefault(tuple(r / scale for r in residue), (form, scale))
                multiples[first][natural] = scale / own
        return multiples

    def _total(self, combination: Combination, numeric: bool) -> Interval:
        """Bounds on the mean of a combination, given the conditions that are not inner."""
        directions, known = self.directions(combination), {}
        for natural in self.naturals:
            parts = [(-own.get(natural, 0), form) for form, own in directions.items()]
            rest = Linear.total([(1, self._form(combination, natural)), *parts])
            known[natural] = self.programme.determined(rest).expr
        sides = []
        for sign in (1, -1):
            body = [self._weighted(known)]
            for form, own in directions.items():
                weight = self._weighted({natural: number(own.get(natural, 0)) for natural in known})
                body.append(weight * self._extreme(form, sign, numeric))
            sides.append(Summation(Add(*body), self.summed))
        return Interval(
            sides[0], sides[1], (self.is_exact and len(directions) < 2) or not directions
        )

    def _weighted(self, values: Mapping[Pairs, Expr]) -> Expr:
        if len(set(values.values())) == 1:
            return self._weight() * next(iter(values.values()))
        return Add(*(self._weight(natural) * value for natural, value in values.items()))

    def _extreme(self, form: Linear, sign: int, numeric: bool) -> Expr:
        signed = Linear.total([(sign, form)])
        if numeric:
            return sign * optimum(self.programme, signed)
        terms = [Linear.total([(sign, own)]).expr for own in self.programme.lower_terms(signed)]
        return (Max if sign > 0 else Min)(*terms)

    def interval(self, numeric: bool) -> Interval:
        top = self._total(self.asked, numeric)
        if not self.given:
            return top
        plain = tuple((v if v.do else v.variable, value) for v, value in self.given)
        chance = Probability.of_events(plain, tuple(self.context.items()))
        condition = {self.given: Fraction(1)}
        bottom = (
            Interval.point(chance)
            if self.setting.is_known(chance)
            else self._total(condition, numeric)
        )
        if bottom.upper == 0:
            raise QueryError(f"the query is undefined, since {chance} is zero in every model")
        if bottom.is_point:
            return Interval(top.lower / bottom.lower, top.upper / bottom.lower, top.is_sharp)
        # What lies above the least value is not negative, so it is least over the largest divisor.
        met = [
            value
            for natural in self.naturals
            for value, holds in zip(
                *(
                    self.programme.values(self._form(own, natural))
                    for own in (self.asked, condition)
                ),
                strict=True,
            )
            if holds
        ]
        values = min(met), max(met)
        above, below = (
            self._total({**self.asked, self.given: self.asked.get(self.given, 0) - end}, numeric)
            for end in values
        )
        least, most = map(number, values)
        return Interval(
            least + above.lower / bottom.upper, most + below.upper / bottom.upper, False
        )

    def misfit(self, numeric: bool) -> list[Expr]:
        """Expressions for one stratum, of which none is above zero if the data fit the graph."""
        if numeric:
            return [optimum(self.programme, None), *(own.expr for own in self.programme.excluded)]
        return [own.expr for own in self.programme.inequalities]
