"""Finds the symbols of a sum that need range only over the combinations that occur in the data.

Outside those, P(C1, ..., Cn | ...) is zero or undefined, and so is the product of a chain such as
P(C) P(M | X, C). The variables of a chain can therefore be summed as one, whose states are strata.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sympy import Basic

from symid.formula.nodes import Probability


@dataclass
class _Chain:
    symbols: list[Basic] = field(default_factory=list)
    events: set[tuple[str, Basic]] = field(default_factory=set)
    """What the next link must condition on, so that it is undefined wherever this one is."""


def chains(factors: Iterable[Basic], summed: Mapping[Basic, str]) -> list[list[Basic]]:
    """Group some of the `summed` symbols, each given with its variable, by the factors' chains."""
    terms = [f for f in factors if isinstance(f, Probability) and not f.is_counterfactual]
    found: list[_Chain] = []
    owners: dict[Basic, _Chain] = {}
    for term in sorted(terms, key=lambda term: (len(term.parts[1]), -len(term.parts[0]))):
        outcomes, conditions, _ = term.parts
        new = [(name, s) for name, s in outcomes if summed.get(s) == name and s not in owners]
        given = set(conditions)
        earlier = (owners[s] for _, s in conditions if s in owners)
        if (chain := next((c for c in earlier if c.events <= given), None)) is None:
            found.append(chain := _Chain())
        chain.events = given.union(new)
        chain.symbols += [symbol for _, symbol in new]
        owners.update((symbol, chain) for _, symbol in new)
    return [chain.symbols for chain in found if len(chain.symbols) > 1]
