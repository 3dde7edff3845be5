"""Linear combinations of probabilities, and the shortest way to write one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from sympy import Add, Expr, Rational

from symid.formula.nodes import Probability
from symid.formula.nodes.base import Pairs
from symid.identification.bounds.cells import Block

_MOST_MERGED = 32


class Linear(NamedTuple):
    """A constant, plus a multiple of each of some probabilities."""

    constant: Fraction
    multiples: tuple[tuple[Fraction, Probability], ...] = ()

    @classmethod
    def total(cls, parts: Iterable[tuple[Fraction | int, "Linear"]]) -> "Linear":
        constant, weights = Fraction(0), defaultdict[Probability, Fraction](Fraction)
        for factor, part in parts:
            constant += factor * part.constant
            for weight, term in part.multiples:
                weights[term] += factor * weight
        return cls(constant, tuple((weight, term) for term, weight in weights.items() if weight))

    @property
    def expr(self) -> Expr:
        return Add(number(self.constant), *(number(w) * term for w, term in self.multiples))


def number(value: Fraction | int) -> Expr:
    return Rational(value.numerator, value.denominator)


Spelling = tuple[tuple[Pairs, Fraction], ...]


def shortest(constant: Fraction, weights: Mapping[Block, Mapping[Pairs, Fraction]]) -> Linear:
    """The same combination with few terms. A whole block sums to 1, and its cells to marginals."""
    best: dict[Fraction, tuple[tuple[int, int], list[tuple[Block, Spelling]]]] = {
        constant: ((0, 0), [])
    }
    for block, own in weights.items():
        values = tuple(own.get(cell, Fraction(0)) for cell in block.cells)
        longer: dict[Fraction, tuple[tuple[int, int], list[tuple[Block, Spelling]]]] = {}
        for shift, spelling, (count, rank) in _spellings(block.cells, values, block.is_whole):
            for before, ((counted, ranked), chosen) in best.items():
                cost = counted + count, ranked + rank
                if before + shift not in longer or cost < longer[before + shift][0]:
                    longer[before + shift] = cost, [*chosen, (block, spelling)]
        best = dict(sorted(longer.items(), key=lambda item: item[1][0])[:_MOST_MERGED])
    constant = min(best, key=lambda own: (2 * best[own][0][0] + bool(own), best[own][0][1]))
    terms = ((w, block.term(event)) for block, own in best[constant][1] for event, w in own)
    return Linear(constant, tuple(terms))


@lru_cache(maxsize=1 << 12)
def _spellings(
    cells: tuple[Pairs, ...], values: tuple[Fraction, ...], is_whole: bool
) -> list[tuple[Fraction, Spelling, tuple[int, int]]]:
    """Each constant that may be taken out, with the events that are left and what they cost."""
    events = _events(cells) if is_whole and len(cells) <= _MOST_MERGED else {}
    found = []
    for shift in (
        dict.fromkeys([Fraction(0), *values[:_MOST_MERGED]]) if is_whole else [Fraction(0)]
    ):
        left, spelling = {place: v - shift for place, v in enumerate(values) if v != shift}, []
        for event, places in events.items():
            own = [left.get(place, Fraction(0)) for place in places]
            weight = max(own, key=own.count)
            if own.count(weight) - own.count(Fraction(0)) > 1:
                spelling.append((event, weight))
                left = {
                    p: v
                    for p in range(len(cells))
                    if (v := left.get(p, Fraction(0)) - weight * (p in places))
                }
        spelling += [(cells[place], weight) for place, weight in left.items()]
        # Of two ways that are equally short, the one about the later states reads better.
        rank = sum(pair in cells[0] for event, _ in spelling for pair in event)
        found.append((shift, tuple(spelling), (len(spelling), rank)))
    return found


@lru_cache(maxsize=1 << 12)
def _events(cells: tuple[Pairs, ...]) -> dict[Pairs, list[int]]:
    """The cells of each marginal event, those about the fewest nodes first."""
    events = defaultdict(list)
    for size in range(1, len(cells[0])):
        for place, cell in reversed(list(enumerate(cells))):
            for event in combinations(cell, size):
                events[event].append(place)
    return events
