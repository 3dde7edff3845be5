"""Estimates an audit's effects in a linear model, with a node for each column and indicator."""

from itertools import combinations, product
from typing import Any

import numpy as np

from symid.criteria.selection import PathSelection, select_paths
from symid.errors import NotEstablished
from symid.fairness.audits.methods import Effects
from symid.fairness.audits.setting import Setting
from symid.graph import Graph
from symid.models.linear import LinearSCM
from symid.models.linear.estimates import Linearised, Sample, add
from symid.models.linear.fitting import LinearFit


def by_linear_model(setting: Setting) -> Effects:
    """Fit the equations, and sum products of coefficients along the paths."""
    x, y = setting.attribute, setting.outcome
    graph, owners, columns = _expand(setting)
    sample = Sample(columns, setting.counts)
    fit = LinearFit(LinearSCM(graph), sample)

    def effect(paths: PathSelection) -> Linearised:
        try:
            return fit.linearised(paths)[0]
        except NotEstablished as error:
            raise NotEstablished(
                f"even in a linear model, {error}; measure the hidden causes, or add an instrument"
            ) from None

    unfair = setting.unfair_in(graph, owners)
    totals = {name: effect(select_paths(graph, name, y)) for name in owners if owners[name] == x}
    shifts = (total * setting.mean(columns[name]) for name, total in totals.items())
    baseline = setting.mean(setting.values) - add(*shifts)
    parts = [effect(paths) if paths else Linearised(0.0) for paths in (unfair, ~unfair)]
    basis = "linear equations without interactions, with robust errors"
    return Effects(baseline, parts[0], add(*parts), "linear", basis)


def _expand(setting: Setting) -> tuple[Graph, dict[str, str], dict[str, np.ndarray]]:
    """The graph over single numbers, the node that each comes from, and their columns.

    The attribute's own name goes to the indicator of the active group.
    """
    graph = setting.graph
    graph = graph.subgraph(graph.ancestors([setting.attribute, setting.outcome]))
    others = [code for code in range(len(setting.groups)) if code not in setting.levels]
    names: dict[str, list[str]] = {node: [node] for node in graph.latent}
    columns: dict[str, np.ndarray] = {}
    for node in graph.observed:
        matrix: Any
        if node == setting.attribute:
            matrix = setting.codes[:, None] == [setting.levels[0], *others]
        elif node == setting.outcome:
            matrix = setting.values[:, None]
        else:
            matrix = setting.data.matrix([node])
        names[node] = []
        for index, column in enumerate(matrix.T):
            name = f"{node}[{index + 1}]" if index else node
            while index and name in graph.nodes:
                name += "'"
            names[node].append(name)
            columns[name] = column.astype(float)
    owners = {name: node for node in names for name in names[node]}
    directed, bidirected = (
        [pair for u, v in edges for pair in product(names[u], names[v])]
        for edges in (graph.directed, graph.bidirected)
    )
    bidirected += [pair for parts in names.values() for pair in combinations(parts, 2)]
    expanded = Graph(nodes=[*owners], directed=directed, bidirected=bidirected, latent=graph.latent)
    return expanded, owners, columns
