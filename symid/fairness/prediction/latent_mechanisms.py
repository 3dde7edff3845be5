"""A variational autoencoder for each corrected node, and abduction from it by Monte Carlo.

What is individual about a node is its latent H together with the decoder's own noise. Both are
abducted, so unchanged inputs give back the observed value, even if the posterior of H collapses.

The decoder sends a continuous column through a rising map, whose location, spread, skew and tails
follow the inputs, to a logistic residual. H shifts that residual alike in every world, so a person
keeps their rank among people with the same causes, and no spread is lost by averaging over H.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from symid.extras import needs_extra
from symid.fairness.inputs import Input, join, split
from symid.fairness.networks import Parameters, forward, log_softmax, new_network, regress
from symid.fairness.prediction.curves import Curves
from symid.fairness.prediction.linear_mechanisms import Line
from symid.fairness.prediction.mmd import frequencies, squared_mmd
from symid.fairness.prediction.normal_scores import GroupNoise, NormalScores

with needs_extra("fairness"):
    from scipy.special import expit, logit, ndtri
    from scipy.stats import differential_entropy, qmc

if TYPE_CHECKING:
    from symid.fairness.training import Rows, Trainer

# The most that the inputs may move the log spread, the skew and the log weight of the tails.
_LIMITS = np.array([3.0, 2.0, 1.0], np.float32)
_LOGISTIC_SPREAD = 1.8
_SHARES = 0.02, 0.25, 0.5, 0.75, 1.0
_LEAST_SCALE = 0.005
_RESOLUTION = 0.002
_ENCODER_WIDTH = 20
_FEATURES = 50
_MOST_RANKED = 100_000
_SCALINGS = 10
_TINY = 1e-12


def new_regression(rng: np.random.Generator, start: Line, hidden: Sequence[int]) -> Parameters:
    """A linear model plus a network that starts at zero, and so adds only what the data ask for."""
    inputs, outputs = start.weights.shape
    return {
        "linear": [(start.weights, start.biases)],
        "network": new_network(rng, [inputs, *hidden, outputs], last_scale=0.0),
    }


@dataclass(frozen=True)
class States:
    """The law of a column of categories or of a few levels. Its head is the logits."""

    column: Input

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The widths of the head and of H's shift, and the uniform numbers that a draw takes."""
        count = self.column.state_count
        return count, count, count + 1 if self.column.feature.categories else 1

    def observe(self, block: np.ndarray) -> np.ndarray:
        return np.eye(self.column.state_count)[self.column.codes(block)]

    def start(self, inputs: np.ndarray, seen: np.ndarray) -> tuple[Line, np.ndarray]:
        return Line.logistic(inputs, seen.argmax(axis=1), seen.shape[1], 1.0), np.zeros(0)

    def surprise(self, own: Any, head: Any, seen: Any) -> Any:
        return seen - head.__array_namespace__().exp(log_softmax(head))

    def log_chance(self, own: Any, head: Any, seen: Any, shift: Any) -> Any:
        return (seen * log_softmax(head + shift)).sum(axis=-1)

    def abduct(self, own: Any, head: Any, block: Any, shift: Any, uniform: Any) -> np.ndarray:
        chances = np.exp(log_softmax(head + shift))
        if self.column.feature.categories:
            # Categories race with exponential clocks (Gumbel-max); the observed one came first.
            waits = -np.log(uniform)
            return np.log(chances * waits[..., :1] + (1 - block) * waits[..., 1:] + _TINY)
        codes, order = self.column.codes(block)[:, None], np.arange(self.column.state_count)
        share = (order < codes) + (order == codes) * uniform
        rank = (chances * share).sum(axis=-1, keepdims=True)
        return join([rank, block[:, :1] - self.column.levels[codes]])

    def generate(self, own: Any, head: Any, shift: Any, noise: np.ndarray) -> np.ndarray:
        logs = log_softmax(head + shift)
        if self.column.feature.categories:
            return np.eye(self.column.width)[(logs - noise).argmax(axis=-1)]
        passed = np.exp(logs).cumsum(axis=-1)[..., :-1] < noise[..., :1]
        levels = self.column.levels[passed.sum(axis=-1, keepdims=True)]
        return self.column.expand(levels + noise[..., 1:])

    def summary(self, noise: np.ndarray) -> np.ndarray:
        if self.column.feature.categories:
            return noise / np.sqrt(self.column.width)
        return noise[..., :1] * np.sqrt(12)


@dataclass(frozen=True)
class Amounts:
    """The law of a continuous column. Its head is the location, spread, skew and tails.

    They apply to a blend of the number and its normal score, which has the weight `share`, so that
    causes may add or multiply. Its own parameter is the usual log spread. A value that many rows
    have is censored: it stands for an interval of scores.
    """

    column: Input
    scores: NormalScores
    share: float
    sizes = 4, 1, 1

    @classmethod
    def learn(
        cls, column: Input, block: np.ndarray, inputs: np.ndarray, groups: np.ndarray
    ) -> "Amounts":
        """Take the blend on which a line fits best, whatever the shape of each group's residuals.

        The decoder's own likelihood would choose a blend for hiding a second peak.
        """
        scores = NormalScores.learn(block[:, 0])
        places = np.random.default_rng(0).random((len(block), 1))

        def fit(law: "Amounts") -> float:
            ends = law.observe(block)
            points = ends[:, :1] + places * np.diff(ends)
            residuals = (points - Line.least_squares(inputs, points)(inputs))[:, 0]
            entropy = sum(m.mean() * differential_entropy(residuals[m]) for m in groups.T == 1)
            return np.log(np.diff(ends) + _TINY).mean() - entropy

        return max((cls(column, scores, share) for share in _SHARES), key=fit)

    def observe(self, block: np.ndarray) -> np.ndarray:
        """The blend at the two ends of a short interval around the value."""
        low, high = self.scores.span(block[:, :1])
        ends = np.hstack([low, high]) + np.where(high > low, 0, [-_RESOLUTION, _RESOLUTION])
        return self._blend(self.scores.value(ends), ends)

    def start(self, inputs: np.ndarray, seen: np.ndarray) -> tuple[Line, np.ndarray]:
        middle = seen.mean(axis=1, keepdims=True)
        line = Line.least_squares(inputs, middle)
        spread = abs(middle - line(inputs)).mean() * 1.25 + _LEAST_SCALE
        head = Line(np.pad(line.weights, ((0, 0), (0, 3))), np.pad(line.biases, (0, 3)))
        return head, np.log([spread])

    def surprise(self, own: Any, head: Any, seen: Any) -> Any:
        middle = self._residuals(own, head, seen).mean(axis=-1, keepdims=True)
        return head.__array_namespace__().arcsinh(middle)

    def log_chance(self, own: Any, head: Any, seen: Any, shift: Any) -> Any:
        xp, ends = head.__array_namespace__(), self._residuals(own, head, seen) - shift
        low, high = ends[..., 0], ends[..., 1]
        inside = xp.log(-xp.expm1(-xp.maximum(high - low, 1e-6)))
        return inside - xp.logaddexp(0, low) - xp.logaddexp(0, -high)

    def abduct(self, own: Any, head: Any, block: Any, shift: Any, uniform: Any) -> np.ndarray:
        number = block[:, :1]
        seen = self._blend(number, np.hstack(self.scores.span(number)))
        low, high = np.split(self._residuals(own, head, seen), 2, axis=-1)
        if not self.scores.has_atoms:
            return low[None]
        below, above = expit(low - shift), expit(high - shift)
        return (shift + logit(below + uniform * (above - below))).clip(low, high)

    def generate(self, own: Any, head: Any, shift: Any, noise: np.ndarray) -> np.ndarray:
        location, scale, skew, tails = _shape(own, head)
        blended = location + scale * np.sinh((np.arcsinh(noise / _LOGISTIC_SPREAD) + skew) / tails)
        knots = self._blend(self.scores.values, self.scores.scores)
        return self.column.expand(np.interp(blended, knots, self.scores.values))

    def summary(self, noise: np.ndarray) -> np.ndarray:
        return noise

    def _blend(self, numbers: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return (1 - self.share) * numbers + self.share * scores

    def _residuals(self, own: Any, head: Any, seen: Any) -> Any:
        xp = head.__array_namespace__()
        location, scale, skew, tails = _shape(own, head)
        standard = (seen - location) / scale
        return _LOGISTIC_SPREAD * xp.sinh(tails * xp.arcsinh(standard) - skew)


def _shape(own: Any, head: Any) -> tuple[Any, Any, Any, Any]:
    xp = head.__array_namespace__()
    bounded = _LIMITS * xp.tanh(head[..., 1:] / _LIMITS)
    scale = xp.exp(bounded[..., :1] + own[0]) + _LEAST_SCALE
    return head[..., :1], scale, bounded[..., 1:2], xp.exp(bounded[..., 2:])


class Autoencoder:
    """The encoder and decoder of a node's columns, on numpy or JAX arrays."""

    def __init__(
        self,
        columns: Sequence[Input],
        curves: Curves,
        latent_size: int,
        rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    ) -> None:
        """`rows` holds the inputs, the values and the groups."""
        inputs, values, groups = curves(rows[0]), *rows[1:]
        self.columns, self.curves, self.latent_size = columns, curves, latent_size
        self.laws: list[States | Amounts] = [
            States(column) if column.state_count else Amounts.learn(column, own, inputs, groups)
            for column, own in zip(columns, split(columns, values), strict=True)
        ]

    def train(
        self,
        name: str,
        trainer: "Trainer",
        hidden: Sequence[int],
        beta: float,
        rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    ) -> Parameters:
        """`rows` holds the inputs, the values and the groups."""
        inputs, values, groups = self.curves(rows[0]), *rows[1:]
        seen, rng = self.observe(values), trainer.rng
        start = self._start(
            rng, inputs[trainer.training], [own[trainer.training] for own in seen], hidden
        )
        waves = frequencies(rng, self.latent_size, _FEATURES).astype(np.float32)

        # The held-out MMD is mostly sampling noise, so the likelihood alone picks the round.
        def loss(parameters: Parameters, batch: "Rows") -> Any:
            return -self._evidence(parameters, *batch[1:])[0].mean()

        def penalised(parameters: Parameters, batch: "Rows") -> Any:
            bound, latent = self._evidence(parameters, *batch[1:])
            return beta * squared_mmd(latent, batch[0], waves) - bound.mean()

        arrays = groups, inputs, *seen
        return trainer.minimise(name, loss, start, arrays, self.latent_size, penalised)

    def observe(self, values: np.ndarray) -> list[np.ndarray]:
        parts = zip(self.laws, split(self.columns, values), strict=True)
        return [law.observe(block) for law, block in parts]

    def heads(self, parameters: Parameters, inputs: Any) -> list[Any]:
        outputs, ends = regress(parameters, inputs), np.cumsum([law.sizes[0] for law in self.laws])
        return outputs.__array_namespace__().split(outputs, ends[:-1], axis=-1)

    def encode(
        self, parameters: Parameters, heads: list[Any], inputs: Any, seen: Sequence[Any]
    ) -> tuple[Any, Any]:
        """The mean and log standard deviation of H, from what the inputs leave unexplained."""
        each = zip(self.laws, parameters["own"], heads, seen, strict=True)
        features = [inputs, *(law.surprise(*rest) for law, *rest in each)]
        joined = inputs.__array_namespace__().concatenate(features, axis=-1)
        output = forward(parameters["encoder"], joined)
        return output[..., : self.latent_size], output[..., self.latent_size :]

    def _start(
        self,
        rng: np.random.Generator,
        inputs: np.ndarray,
        seen: list[np.ndarray],
        hidden: Sequence[int],
    ) -> Parameters:
        starts = [law.start(inputs, own) for law, own in zip(self.laws, seen, strict=True)]
        linear = Line(
            np.hstack([line.weights for line, _ in starts]),
            np.hstack([line.biases for line, _ in starts]),
        )
        shifts = [law.sizes[1] for law in self.laws]
        widths = [inputs.shape[1] + sum(shifts), _ENCODER_WIDTH, 2 * self.latent_size]
        return new_regression(rng, linear, hidden) | {
            "encoder": new_network(rng, widths, 0.1),
            "loadings": [0.1 * rng.normal(size=(self.latent_size, size)) for size in shifts],
            "own": [own for _, own in starts],
        }

    def _evidence(self, parameters: Parameters, inputs: Any, *rest: Any) -> tuple[Any, Any]:
        """Each row's evidence lower bound, and its H."""
        xp, (*seen, normal) = inputs.__array_namespace__(), rest
        heads = self.heads(parameters, inputs)
        mean, log_spread = self.encode(parameters, heads, inputs, seen)
        latent = mean + xp.exp(log_spread) * normal
        bound = (log_spread + (1 - mean**2 - xp.exp(2 * log_spread)) / 2).sum(axis=-1)
        shifts = [latent @ loadings for loadings in parameters["loadings"]]
        for law, *given in zip(self.laws, parameters["own"], heads, seen, shifts, strict=True):
            bound += law.log_chance(*given)
        return bound, latent


class LatentMechanism:
    """A trained autoencoder. All rows share its draws, so none depends on its neighbours.

    What the decoder misses of each group's distribution is made up from `rows`, which holds the
    inputs, the values and, if the attribute is an input, the groups. Discrete columns get offsets
    to their logits, and continuous ones the ranks of their residuals.
    """

    def __init__(
        self,
        model: Autoencoder,
        parameters: Parameters,
        draws: int,
        rng: np.random.Generator,
        rows: tuple[np.ndarray, np.ndarray, np.ndarray | None],
    ) -> None:
        self._model, self._parameters = model, parameters
        sizes = [model.latent_size, *(law.sizes[2] for law in model.laws)]
        ends = np.cumsum(sizes)[:-1]
        # One draw in each of `draws` equal strata, so that sharing them adds little bias.
        design = qmc.LatinHypercube(sum(sizes), scramble=False, seed=rng).random(draws)
        self._uniforms = np.split(design[:, None, :], ends, axis=-1)
        self._continuous = [i + 1 for i, law in enumerate(model.laws) if isinstance(law, Amounts)]
        self._ranks = None
        inputs, values, groups = rows
        self._offsets = None if groups is None else self._fit_offsets(inputs, values, groups, rng)
        if groups is not None and self._continuous:
            shape = np.clip(_MOST_RANKED // len(inputs), 1, 16), len(inputs), sum(sizes)
            fresh = np.split(rng.uniform(_TINY, 1, shape), ends, axis=-1)
            noise = self._draw(inputs, values, groups, fresh)
            self._ranks = GroupNoise(join([noise[i] for i in self._continuous]), groups)

    def abduct(
        self, inputs: np.ndarray, values: np.ndarray, groups: np.ndarray
    ) -> list[np.ndarray]:
        """Posterior draws of H and of each column's noise, each as (draws, rows, size)."""
        noise = self._draw(inputs, values, groups, self._uniforms)
        return self._moved(noise, self._ranks.to_noise, groups) if self._ranks else noise

    def generate(
        self, inputs: np.ndarray, noise: list[np.ndarray], groups: np.ndarray
    ) -> np.ndarray:
        model, parameters = self._model, self._parameters
        latent, *rest = self._moved(noise, self._ranks.from_noise, groups) if self._ranks else noise
        shifts = self._shifts(latent, groups)
        heads = model.heads(parameters, model.curves(inputs))
        each = zip(model.laws, parameters["own"], heads, shifts, rest, strict=True)
        return join([law.generate(*given) for law, *given in each])

    def summary(self, noise: list[np.ndarray]) -> np.ndarray:
        """H and the noise, on scales that suit one kernel."""
        parts = zip(self._model.laws, noise[1:], strict=True)
        return join([noise[0], *(law.summary(own) for law, own in parts)])

    def _draw(
        self, inputs: np.ndarray, values: np.ndarray, groups: np.ndarray, uniforms: list[np.ndarray]
    ) -> list[np.ndarray]:
        model, parameters, inputs = self._model, self._parameters, self._model.curves(inputs)
        heads = model.heads(parameters, inputs)
        mean, log_spread = model.encode(parameters, heads, inputs, model.observe(values))
        latent = mean + np.exp(log_spread) * ndtri(uniforms[0])
        shifts = self._shifts(latent, groups)
        blocks = split(model.columns, values)
        each = zip(model.laws, parameters["own"], heads, blocks, shifts, uniforms[1:], strict=True)
        return [latent, *(law.abduct(*given) for law, *given in each)]

    def _shifts(self, latent: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
        shifts = [latent @ loadings for loadings in self._parameters["loadings"]]
        if self._offsets is None:
            return shifts
        return [shift + groups @ own for shift, own in zip(shifts, self._offsets, strict=True)]

    def _fit_offsets(
        self, inputs: np.ndarray, values: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Scale each state's odds until each group is expected to have it as often as it does."""
        model, parameters = self._model, self._parameters
        latent, offsets = rng.normal(size=(len(inputs), model.latent_size)), []
        heads = model.heads(parameters, model.curves(inputs))
        each = zip(model.laws, heads, parameters["loadings"], model.observe(values), strict=True)
        for law, head, loadings, seen in each:
            own = np.zeros((groups.shape[1], loadings.shape[1]))
            for _ in range(_SCALINGS if isinstance(law, States) else 0):
                expected = np.exp(log_softmax(head + latent @ loadings + groups @ own))
                own += np.log((groups.T @ seen + 0.5) / (groups.T @ expected + 0.5))
            offsets.append(own)
        return offsets

    def _moved(self, noise: list[np.ndarray], move: Any, groups: np.ndarray) -> list[np.ndarray]:
        """The noise, with `move` applied to its continuous columns together."""
        moved, noise = move(join([noise[i] for i in self._continuous]), groups), list(noise)
        for place, index in enumerate(self._continuous):
            noise[index] = moved[..., place : place + 1]
        return noise
