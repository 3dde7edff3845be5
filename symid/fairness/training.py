"""Trains networks by Adam, and stops when held-out rows say so."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symid.errors import DataError
from symid.extras import needs_extra
from symid.fairness.networks import Parameters

with needs_extra("fairness"):
    import jax
    import optax
    from tqdm.auto import tqdm

_BATCH = 256
_ROUND = 25
_PATIENCE = 30
_MOST_CHECKED = 8000
_AVERAGING = 0.03
_DECAY = 0.1

Rows = tuple[Any, ...]
Loss = Callable[[Parameters, Rows], Any]


@dataclass(frozen=True)
class Trainer:
    """Adam on the `training` rows; keeps the running average that does best on `held_out`."""

    training: np.ndarray
    held_out: np.ndarray
    steps: int
    learning_rate: float
    progress: bool
    rng: np.random.Generator

    def minimise(
        self,
        name: str,
        loss: Loss,
        start: Parameters,
        rows: Rows,
        normals: int = 0,
        penalised: Loss | None = None,
    ) -> Parameters:
        """Follow the `penalised` loss, if there is one, and judge by the plain one.

        A loss gets a batch of `rows`, and last `normals` fresh normal draws for each. The weights
        of ``start["network"]`` decay.
        """
        followed = penalised or loss
        start, rows = jax.tree.map(lambda array: np.asarray(array, np.float32), (start, rows))
        # One vector of all the parameters compiles far faster than a tree of them.
        leaves, tree = jax.tree.flatten(start)
        ends = np.cumsum([leaf.size for leaf in leaves])[:-1]

        def pack(parameters: Parameters) -> np.ndarray:
            return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(parameters)])

        def unpack(vector: Any) -> Parameters:
            parts = zip(vector.__array_namespace__().split(vector, ends), leaves, strict=True)
            return jax.tree.unflatten(tree, [part.reshape(leaf.shape) for part, leaf in parts])

        zeros = jax.tree.map(np.zeros_like, start)
        decay = pack(zeros | {"network": jax.tree.map(np.ones_like, start["network"])})
        decay *= _DECAY * self.learning_rate
        optimiser = optax.chain(optax.clip_by_global_norm(5.0), optax.adam(self.learning_rate))

        def step(carry: Any, batch: Rows) -> tuple[Any, None]:
            vector, average, state = carry
            gradient = jax.grad(lambda vector: followed(unpack(vector), batch))(vector)
            update, state = optimiser.update(gradient, state)
            vector = (1 - decay) * vector + update
            return (vector, average + _AVERAGING * (vector - average), state), None

        def gather(chosen: np.ndarray) -> Rows:
            normal = self.rng.standard_normal((*chosen.shape, normals), np.float32)
            return *(array[chosen] for array in rows), normal

        advance = jax.jit(partial(jax.lax.scan, step))
        checked = gather(np.resize(self.held_out, max(len(self.held_out), _MOST_CHECKED // 4)))
        checked = tuple(array[:_MOST_CHECKED] for array in checked)
        state = jax.eval_shape(optimiser.init, pack(start))
        carry = pack(start), pack(start), jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), state)
        best, least, stale = start, loss(start, checked), 0
        with tqdm(total=self.steps, desc=name, leave=False, disable=not self.progress) as bar:
            for done in range(0, self.steps, _ROUND):
                carry, _ = advance(carry, gather(self.rng.choice(self.training, (_ROUND, _BATCH))))
                average = unpack(np.array(carry[1]))
                score, stale = loss(average, checked), stale + 1
                if not np.isfinite(score):
                    raise DataError(f"training diverged for {name!r}; lower learning_rate")
                if score < least:
                    best, least, stale = average, score, 0
                bar.update(min(_ROUND, self.steps - done))
                if stale == _PATIENCE:
                    break
        return best
