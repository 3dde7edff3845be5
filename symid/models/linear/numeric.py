"""The parts of a linear model that run on arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from symid.errors import SymidError
from symid.graph.potentials import Variable
from symid.models.linear.parameters import LinearEquations
from symid.models.linear.symbols import as_float
from symid.models.worlds import settled, unrolled
from symid.names import format_set, quote, sort_names


def weights(model: LinearEquations, node: str) -> Iterator[tuple[str, float]]:
    """A node's parents, each with its coefficient as a number."""
    for cause, value in model.inputs[node].items():
        yield cause, as_float(value, f"the coefficient of {quote(cause)} -> {quote(node)}")


def intercept(model: LinearEquations, node: str) -> float:
    """A node's intercept as a number."""
    return as_float(model.intercepts[node], f"the intercept of {node!r}")


def noise_blocks(
    model: LinearEquations, nodes: Iterable[str]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each district among the nodes, with a square root of its noise's covariance matrix."""
    districts = [sort_names(district) for district in model.graph.districts(within=list(nodes))]
    places = {v: (d, i) for d, members in enumerate(districts) for i, v in enumerate(members)}
    blocks = [
        np.diag([as_float(model.variances[v], f"the noise variance of {v!r}") for v in members])
        for members in districts
    ]
    for (u, v), value in model.covariances.items():
        if u in places and v in places:
            (d, i), (_, j) = places[u], places[v]
            what = f"the noise covariance of {quote(u)} <-> {quote(v)}"
            blocks[d][i, j] = blocks[d][j, i] = as_float(value, what)
    for members, block in zip(districts, blocks, strict=True):
        yield members, _square_root(members, block)


def _square_root(members: list[str], block: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.cholesky(block)
    except np.linalg.LinAlgError:
        scale = np.sqrt(block.diagonal())
    unit = np.where(scale > 0, scale, 1)
    values, vectors = np.linalg.eigh(block / np.outer(unit, unit))
    if values[0] < -1e-10 or block[scale == 0].any():
        raise SymidError(
            f"the noise covariance of {format_set(members)} is not positive definite, nor "
            "semidefinite: the covariances are too large for the variances"
        )
    return scale[:, None] * vectors * np.sqrt(np.where(values > 1e-14, values, 0))


def require_valid_noise(model: LinearEquations) -> None:
    """Refuse numbers for the noise that no distribution has."""
    joined = {node for edge in model.covariances for node in edge}
    unknown = {
        node for edge, value in model.covariances.items() if not value.is_number for node in edge
    }
    list(noise_blocks(model, (v for v in joined - unknown if model.variances[v].is_number)))


def covariance_array(model: LinearEquations, variables: Sequence[Variable]) -> np.ndarray:
    """The covariance matrix of nodes or potential outcomes, from their loadings on the noise."""
    asked = list(map(settled, variables))
    copies = unrolled(asked, model.inputs)
    order = list(dict.fromkeys(node for node, _ in copies))
    rows = {node: row for row, node in enumerate(order)}
    loadings = np.zeros((len(order), len(asked)))
    effects: dict[Any, np.ndarray] = defaultdict(lambda: np.zeros(len(asked)))
    for column, own in enumerate(asked):
        effects[own][column] = 1
    with np.errstate(over="ignore", invalid="ignore"):
        for (node, world), inputs in reversed(copies.items()):
            loadings[rows[node]] += (effect := effects.pop((node, world)))
            for source, (_, weight) in zip(inputs, weights(model, node), strict=True):
                effects[source] += weight * effect
        for members, root in noise_blocks(model, order):
            block = [rows[node] for node in members]
            loadings[block] = root.T @ loadings[block]
        matrix = loadings.T @ loadings
    if not np.isfinite(matrix).all():
        raise SymidError("the covariances overflow floating point; use exact numbers or rescale")
    return matrix


def simulate(model: LinearEquations, n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Draw every node for `n` units, with Gaussian noise."""
    values: dict[str, np.ndarray] = {}
    for members, root in noise_blocks(model, model.inputs):
        values.update(zip(members, root @ rng.standard_normal((len(members), n)), strict=True))
    for node in model.inputs:
        with np.errstate(over="ignore", invalid="ignore"):
            values[node] += intercept(model, node)
            for cause, weight in weights(model, node):
                values[node] += weight * values[cause]
        if not np.isfinite(values[node]).all():
            raise SymidError(f"the values of {node!r} overflow floating point")
    return values
