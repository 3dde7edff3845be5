"""For each obstruction, a difference between two systems that no data show.

A seed fixes the equations of a few bits. Whatever is then added to its open bits or to new ones,
alike in both systems and without reading its hidden coins, the two still agree on the data.

*A node in two worlds* tosses a coin for each value of a parent in the first system, and one for
both in the second. An experiment shows a unit at one value only.

*A district that reads X at two values* has a path of hidden coins between the two readers, so only
the parity of the whole path can be seen. In the second system both ends add X, which cancels in
every experiment.

*A district that holds X and reads it at another value* has such a path from X to the reader. X
ignores its hidden coin in one of three states, and only at that state does the reader use its own,
in the second system alone. An experiment that sets X hides what its coin would have shown.

*A hedge* is as in `parity`; its systems differ in experiments on its nodes.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import combinations, islice, pairwise
from typing import NamedTuple

from symid.formula.problem import Problem
from symid.graph.potentials import Potential
from symid.identification.counterexamples.copies import Copies
from symid.identification.counterexamples.parity import Pair, Wiring, bare_hedge, follow, links_to
from symid.identification.obstructions import Hedge
from symid.models.parity import COIN, Bit, Equation, Gated

NOISE = Fraction(1, 10)
_MOST_OF_A_KIND = 12


class Seed(NamedTuple):
    """Two systems, and the copies whose parity has a different law in each."""

    signal: list[Potential]
    pair: Pair = ({}, {})
    open: tuple[str, ...] = ()
    """The observed nodes whose lowest bit may be added to."""
    shown: Mapping[str, Bit] = {}
    """The bit that holds a node's part of the parity, if that is not the lowest."""
    hedge: Hedge | None = None
    is_witness: bool = False
    """Whether the signal is two copies of one node, whose coins are yet to be written."""


Maker = Callable[[random.Random], Seed]


def is_unseen(problem: Problem, hedge: Hedge) -> bool:
    """Whether the systems of a hedge agree on the data, as they do if no source acts on it."""
    acted = (name for source in problem.sources for name in source.interventions)
    return not problem.has_experiments and hedge.forest.isdisjoint(acted)


def makers(problem: Problem, copies: Copies, room: Callable[[str], float]) -> list[Maker]:
    """A way to make a seed for each obstruction. `room` gives the most states of a node."""
    doubled = [node for node, own in copies.of.items() if len(own) > 1]
    # After the last node in two worlds, no copies can cancel on the way to the events.
    ordered = dict.fromkeys(doubled[:1] + doubled[::-1])
    kinds: list[Iterator[Maker]] = [
        (partial(_witness, copies.of[node]) for node in ordered),
        _conflicts(copies),
        (partial(_hedge, copies, hedge) for hedge in copies.hedges() if is_unseen(problem, hedge)),
        _own_conflicts(copies, room),
    ]
    return [maker for kind in kinds for maker in islice(kind, _MOST_OF_A_KIND)]


def _witness(own: list[Potential], rng: random.Random) -> Seed:
    return Seed(rng.sample(own, 2), is_witness=True)


def _hedge(copies: Copies, hedge: Hedge, rng: random.Random) -> Seed:
    pair, inner = bare_hedge(copies.graph, hedge)
    return Seed([rng.choice(copies.of[node]) for node in inner], pair, tuple(inner), hedge=hedge)


def _chains(copies: Copies, copy: Potential) -> Iterator[list[Potential]]:
    """From a copy through hidden ones, to each observed copy that is reached so."""
    chains, seen = [[copy]], {copy}
    for chain in chains:  # The list grows while it is read.
        if (last := chain[-1]).variable not in copies.graph.latent:
            yield chain
            continue
        readers = [own for own in copies.inputs if own not in seen and last in copies.sources(own)]
        seen.update(readers)
        chains += [[*chain, own] for own in readers]


def _path(copies: Copies, start: str, end: str) -> list[str]:
    """Observed nodes from one to another that hidden causes link in a row, if there are such."""
    bits = copies.graph.bits
    visible, first, last = (
        copies.present & ~copies.graph.hidden_mask,
        bits.mask(start),
        bits.mask(end),
    )
    if not copies.projected.district(last, visible) & first:
        return []
    inner = follow(links_to(copies.projected.siblings, last, visible), first)
    return [bits.names(node)[0] for node in (*inner, last)]


def _conflicts(copies: Copies) -> Iterator[Maker]:
    for node, readings in copies.readings.items():
        chains = [(chain, value) for copy, value in readings for chain in _chains(copies, copy)]
        for (one, first), (two, second) in combinations(chains, 2):
            is_apart = first != second and (
                one[-1] is two[-1] or one[-1].variable != two[-1].variable
            )
            if is_apart and (path := _path(copies, one[-1].variable, two[-1].variable)):
                yield partial(_conflict, copies, node, [one, two], path)


def _own_conflicts(copies: Copies, room: Callable[[str], float]) -> Iterator[Maker]:
    for node, readings in copies.readings.items():
        for natural in copies.of.get(node, ()) if room(node) > 2 else ():
            own = copies.worlds.pins.get(natural, natural)
            for chain in (
                c for copy, value in readings if value != own for c in _chains(copies, copy)
            ):
                if path := _path(copies, node, chain[-1].variable):
                    yield partial(_own_conflict, copies, natural, chain, path)


def _linked(wiring: Wiring, path: list[str], bits: list[Bit]) -> None:
    """Give the bits of each two neighbours on a path a hidden coin to share."""
    main = dict(zip(map(wiring.bits.mask, path), bits, strict=True))
    for u, v in pairwise(main):
        for node, coin in wiring.confound(u, v):
            wiring.inputs[main[node]] ^= {coin}


def _relayed(wiring: Wiring, bit: Bit, chain: list[Potential]) -> Bit:
    for copy in chain[:-1]:
        bit, source = wiring.new_bit(copy.variable), bit
        wiring.inputs[bit].add(source)
    return bit


def _signal(
    copies: Copies, path: list[str], ends: list[Potential], rng: random.Random
) -> list[Potential]:
    return [*dict.fromkeys(ends), *(rng.choice(copies.of[node]) for node in path[1:-1])]


def _conflict(
    copies: Copies, node: str, chains: list[list[Potential]], path: list[str], rng: random.Random
) -> Seed:
    wiring = Wiring(copies.graph)
    bits = [wiring.new_bit(own, NOISE * (own == path[-1])) for own in path]
    _linked(wiring, path, bits)
    source = Bit(node, 0) if node in path else wiring.new_bit(node, COIN)
    added: dict[Bit, set[Bit]] = {bits[0]: set(), bits[-1]: set()}
    for bit, chain in zip((bits[0], bits[-1]), chains, strict=True):
        added[bit] ^= {_relayed(wiring, source, chain)}
    pair = wiring.equations({}), wiring.equations(added)
    if node not in path:  # It is then free to take any equation.
        del pair[0][source], pair[1][source]
    signal = _signal(copies, path, [chain[-1] for chain in chains], rng)
    return Seed(signal, pair, tuple(path))


def _own_conflict(
    copies: Copies, natural: Potential, chain: list[Potential], path: list[str], rng: random.Random
) -> Seed:
    wiring = Wiring(copies.graph)
    deaf = wiring.new_bit(path[0], Fraction(1, 3))
    bits = [wiring.new_bit(node) for node in path]
    _linked(wiring, path, bits)
    gate = _relayed(wiring, deaf, chain)
    base = wiring.equations({})
    base[bits[0]] = Equation((), Fraction(0), (Gated(((deaf, 0),), base[bits[0]].inputs, NOISE),))
    fresh, shared = Gated(((gate, 0),), (), COIN), Gated(((gate, 1),), base[bits[-1]].inputs, NOISE)
    first, second = Equation((), COIN), Equation((), Fraction(0), (fresh, shared))
    pair = base | {bits[-1]: first}, base | {bits[-1]: second}
    signal = _signal(copies, path, [natural, chain[-1]], rng)
    return Seed(signal, pair, tuple(path), {path[0]: bits[0]})
