"""Predicts from fitted mechanisms by abduction."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from symid.data import Feature
from symid.fairness.inputs import Blocks, join, take
from symid.fairness.networks import log_softmax
from symid.fairness.prediction.corrections import BASELINE, Corrections
from symid.graph.potentials import Potential

_CHUNK = 128
_MOST_SPREAD_ROWS = 5000
_BITS = 2.0**36

Noise = dict[str, list[np.ndarray]]


class Mechanism(Protocol):
    """How a node follows from its inputs and its noise, which is (draws, rows, size).

    `groups` is the value of the attribute among the inputs, as indicators.
    """

    def abduct(
        self, inputs: np.ndarray, values: np.ndarray, groups: np.ndarray
    ) -> list[np.ndarray]: ...

    def generate(
        self, inputs: np.ndarray, noise: list[np.ndarray], groups: np.ndarray
    ) -> np.ndarray: ...

    def summary(self, noise: list[np.ndarray]) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Spread:
    """A rising map from one group's averaged predictions to the quantiles of all their draws.

    The draws are distributed as the group would be in the other world. Their averages vary less
    than the baseline group's predictions, so a threshold would select unequal shares.
    """

    averages: np.ndarray
    targets: np.ndarray

    @classmethod
    def learn(cls, draws: np.ndarray) -> "Spread":
        """People with equal averages stay equal, and the group's mean stays as it is."""
        averages, counts = np.unique(_rounded(draws.mean(axis=0)), return_counts=True)
        ranked = np.sort(draws, axis=None).reshape(-1, len(draws)).mean(axis=1)
        return cls(averages, np.add.reduceat(ranked, counts.cumsum() - counts) / counts)

    def __call__(self, averages: np.ndarray, is_chance: bool) -> np.ndarray:
        known, targets = self.averages, self.targets
        if is_chance:
            return np.interp(averages, np.r_[0, known, 1], np.r_[0, targets, 1])
        return np.interp(averages, known, targets) + averages - averages.clip(known[0], known[-1])


def gather(blocks: Blocks, nodes: Any) -> np.ndarray:
    """The observed features of these nodes."""
    return join([blocks[node] for node in nodes], next(iter(blocks.values())).shape[:-1])


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))


@dataclass(frozen=True)
class FairModel:
    """Fitted mechanisms. A prediction is one number, or a probability for each class."""

    plan: Corrections
    mechanisms: Mapping[str, Mechanism]
    regression: Callable[[np.ndarray], np.ndarray]
    target: Feature
    sensitive: str
    groups: tuple[Any, ...]
    baseline: int
    spreads: Mapping[int, list[Spread]] = field(default_factory=dict)

    def with_spreads(self, blocks: Blocks, rng: np.random.Generator) -> "FairModel":
        """Learn from these rows how to undo the narrowing that averaging causes."""
        spreads = {}
        for code in range(len(self.groups)):
            rows = rng.permutation(np.flatnonzero(blocks[self.sensitive][:, code]))
            if code != self.baseline and len(self._draws(take(blocks, rows[:1]))) > 1:
                parts = [self._draws(take(blocks, own)) for own in chunks(rows[:_MOST_SPREAD_ROWS])]
                spreads[code] = _spreads(np.hstack(parts))
        return replace(self, spreads=spreads)

    def uncorrected(self, blocks: Blocks) -> np.ndarray:
        return _rounded(self._respond(gather(blocks, self.plan.causes)))

    def predict(self, blocks: Blocks) -> np.ndarray:
        # The baseline group is its own counterfactual.
        predictions, codes = self.uncorrected(blocks), blocks[self.sensitive].argmax(axis=1)
        for rows in chunks(np.flatnonzero(codes != self.baseline)):
            predictions[rows] = _rounded(self._draws(take(blocks, rows)).mean(axis=0))
        for code, spreads in self.spreads.items():
            predictions[codes == code] = self._spread(predictions[codes == code], spreads)
        return predictions

    def abduct(self, blocks: Blocks, seen: Blocks | None = None) -> Noise:
        """Each corrected node's noise. `seen` gives some nodes' models another attribute."""
        noise = {}
        for node, inputs in self.plan.regressors.items():
            own = self._seen_by(node, blocks, seen)
            given = gather(own, inputs), own[node], own[self.sensitive]
            noise[node] = self.mechanisms[node].abduct(*given)
        return noise

    def regenerate(self, blocks: Blocks, noise: Noise, seen: Blocks | None = None) -> np.ndarray:
        """The prediction for each draw of the noise. The copies of a node share its noise."""
        made: dict[Any, np.ndarray] = {BASELINE: np.eye(len(self.groups))[self.baseline]}
        shape = np.broadcast_shapes((1, 1), blocks[self.sensitive].shape[:-1])

        def world(step: Potential) -> Blocks:
            changed = {node: made[value] for node, value in step.do.items() if value in made}
            return self._seen_by(step.variable, blocks, seen) | changed

        for step in self.plan.steps:
            node, own = step.variable, world(step)
            inputs = join([own[cause] for cause in self.plan.regressors[node]], shape)
            made[step] = self.mechanisms[node].generate(inputs, noise[node], own[self.sensitive])
        own = world(self.plan.outcome)
        return _rounded(self._respond(join([own[cause] for cause in self.plan.causes], shape)))

    def switched(self, blocks: Blocks, groups: Mapping[str, int], spread: bool) -> np.ndarray:
        """The mean of the draws, if each node's model is told that everyone is in some group.

        Spreading the averages, as `predict` does, changes decisions but not the mean.
        """
        codes, indicators = blocks[self.sensitive].argmax(axis=1), np.eye(len(self.groups))

        def draws(rows: np.ndarray) -> np.ndarray:
            own = take(blocks, rows)
            seen = {node: indicators[np.full(len(rows), code)] for node, code in groups.items()}
            return self.regenerate(own, self.abduct(own, seen), seen)

        means = _rounded(np.vstack([draws(r).mean(axis=0) for r in chunks(np.arange(len(codes)))]))
        moved = [groups[node] for node in self.plan.regressors if groups[node] in self.spreads]
        if spread and len(rows := np.flatnonzero(np.isin(codes, moved))):
            rows = rows[:: 1 + len(rows) // _MOST_SPREAD_ROWS]
            return self._spread(means, _spreads(np.hstack(list(map(draws, chunks(rows))))))
        return means

    def _spread(self, averages: np.ndarray, spreads: list[Spread]) -> np.ndarray:
        is_chance = bool(self.target.categories)
        each = zip(spreads, averages.T, strict=True)
        moved = np.transpose([spread(own, is_chance) for spread, own in each])
        return _rounded(moved / (moved.sum(axis=1, keepdims=True) if is_chance else 1))

    def _seen_by(self, node: str, blocks: Blocks, seen: Blocks | None) -> Blocks:
        return blocks if seen is None else blocks | {self.sensitive: seen[node]}

    def _draws(self, blocks: Blocks) -> np.ndarray:
        return self.regenerate(blocks, self.abduct(blocks))

    def _respond(self, inputs: np.ndarray) -> np.ndarray:
        output = self.regression(inputs)
        if self.target.categories:
            return np.exp(log_softmax(output))
        return self.target.centre + self.target.scale * output


def _spreads(draws: np.ndarray) -> list[Spread]:
    return list(map(Spread.learn, np.moveaxis(draws, -1, 0)))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Eleven digits, so that rounding error does not set equal predictions apart."""
    digits, exponents = np.frexp(values)
    return np.ldexp(np.round(digits * _BITS) / _BITS, exponents)
