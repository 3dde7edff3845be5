"""Small multilayer perceptrons in plain JAX.

A network is a list of (weights, biases) arrays. It runs in JAX while it trains, and in numpy
afterwards, so that a fitted model pickles and predicts in double precision.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Network = list[tuple[Any, Any]]
Parameters = dict[str, Any]


def new_network(rng: np.random.Generator, sizes: Sequence[int], last_scale: float = 1.0) -> Network:
    """Random layers of these widths, inputs first. `last_scale` shrinks the first outputs."""
    layers = [
        (rng.normal(size=(before, after)) / np.sqrt(max(before, 1)), np.zeros(after))
        for before, after in pairwise(sizes)
    ]
    layers[-1] = layers[-1][0] * last_scale, layers[-1][1]
    return [(weights.astype(np.float32), biases.astype(np.float32)) for weights, biases in layers]


def forward(network: Network, inputs: Any) -> Any:
    """Apply tanh layers and a linear last one, along the last axis of a numpy or JAX array."""
    for weights, biases in network[:-1]:
        inputs = inputs @ weights + biases
        inputs = inputs.__array_namespace__().tanh(inputs)
    weights, biases = network[-1]
    return inputs @ weights + biases


def regress(parameters: Parameters, inputs: Any) -> Any:
    """A linear model plus a network."""
    return forward(parameters["linear"], inputs) + forward(parameters["network"], inputs)


def log_softmax(logits: Any) -> Any:
    xp = logits.__array_namespace__()
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True))
