"""The copies of nodes behind a term's events, and paths among them."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from symid.graph import Graph
from symid.graph.potentials import Potential
from symid.graph.worlds import Worlds
from symid.identification.interventional.algorithm import districts
from symid.identification.interventional.tree import Term, singletons
from symid.identification.obstructions import Hedge, find_hedge
from symid.names import sort_names

Onward = dict[Potential, Potential | None]
"""For each copy, the next on a path to an event; or None for the event's own."""


class Copies:
    """The copies behind some events up to `end`, of which the first `count` are conditions.

    Attributes
    ----------
    inputs : dict
        What each copy reads for each parent: a value, or another copy.
    of : dict
        The copies of each node, causes first.
    """

    def __init__(self, graph: Graph, worlds: Worlds, count: int, end: int | None = None) -> None:
        self.graph, self.worlds = graph, worlds
        self.conditions, self.outcomes = (
            [copy for copy in found if isinstance(copy, Potential)]
            for found in (worlds.found[:count], worlds.found[count:end])
        )
        self.inputs: dict[Potential, dict[str, Any]] = {}
        of, pending = defaultdict(list), [*self.conditions, *self.outcomes]
        while pending:
            if (copy := pending.pop()) not in self.inputs:
                parents = sort_names(graph.parents(copy.variable))
                self.inputs[copy] = {p: copy.do.get(p, Potential(p)) for p in parents}
                of[copy.variable].append(copy)
                pending += self.sources(copy)
        self.present = graph.bits.mask(of)
        self.of = {node: of[node] for node in graph.bits.names(self.present)}
        self.projected = graph.bits.project(graph.hidden_mask, self.present)

    def sources(self, copy: Potential) -> list[Potential]:
        return [own for own in self.inputs[copy].values() if isinstance(own, Potential)]

    def differing(self, first: Potential, second: Potential) -> list[str]:
        """The parents that two copies of a node read differently."""
        return [p for p, own in self.inputs[first].items() if own != self.inputs[second][p]]

    def onward(self, rng: random.Random, *ends: Iterable[Potential]) -> Onward:
        """A forest of short paths to the first group of ends; and for other copies, to the next."""
        links: Onward = {}
        for group in ends:
            reached = [copy for copy in dict.fromkeys(group) if copy not in links]
            rng.shuffle(reached)
            links |= dict.fromkeys(reached)
            for copy in reached:  # The list grows while it is read.
                found = [own for own in self.sources(copy) if own not in links]
                rng.shuffle(found)
                links |= dict.fromkeys(found, copy)
                reached += found
        return links

    @cached_property
    def readings(self) -> dict[str, list[tuple[Potential, Any]]]:
        """For each observed node that is set, the copies that read it, each with what it reads."""
        found = defaultdict(list)
        for copy, inputs in self.inputs.items():
            for parent, own in inputs.items():
                found[parent].append((copy, own))
        return {
            node: found[node]
            for node in sort_names(found.keys() - self.graph.latent)
            if any(own not in self.of.get(node, ()) for _, own in found[node])
        }

    def hedges(self) -> Iterator[Hedge]:
        """Those around a district. A complement takes a node that is set out of its district."""
        graph, visible = self.graph, self.present & ~self.graph.hidden_mask
        whole = graph.bits.project(graph.hidden_mask, graph.bits.ancestors(self.present))
        doubtful = graph.bits.mask(self.readings) & visible
        groups = (
            districts(self.projected, visible & ~n) for n in (0, *singletons(doubtful), doubtful)
        )
        for district in dict.fromkeys(own for group in groups for own in group):
            term = Term(district, 0, whole.parents(district) & ~district)
            if graph.bits.identification_depth(term.do, district, 0, graph.hidden_mask) < 0:
                yield from filter(None, [find_hedge(graph, term)])
