"""The probability of events across worlds, as one tensor contraction over copies of variables."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from symid.data.entries import as_exact, check_size, each
from symid.formula.evaluation.contraction import Factor, contract, spread
from symid.graph.potentials import Potential
from symid.models.structure import Structure
from symid.models.worlds import is_copy, settled, unrolled


class Axis(NamedTuple):
    """A copy of a variable, by its number; or, by a word, another axis that belongs to it."""

    name: str
    tag: int | str

    def __str__(self) -> str:
        return self.name if isinstance(self.tag, int) else f"the {self.tag} of {self.name}"


Value = Axis | int
"""A copy, or the position of a state that is known."""

Inputs = tuple[Value, ...]
"""What a copy reads, in the order of the parents in its variable's table."""

Event = tuple[Potential, int]
"""A potential outcome and its state. Every state, those of settings too, is given by position."""


@dataclass(frozen=True)
class Coupling:
    """How a model without noise ties together the rows of each table.

    The rows respond independently; or, for the variables in `tilted`, in a generic way that keeps
    the table (see `Weigher._tilts`).
    """

    tilted: Sequence[str] = ()
    degree: int = 1
    consulted: set[str] = field(default_factory=set)
    """Collects the variables for which the choice has been needed."""


class Weigher:
    """Turns potential outcomes and events into factors, and contracts them.

    Copies of a variable that read the same inputs, once the events hold, are merged into one.
    A variable with one copy needs only its table. Several copies are tied by the variable's noise
    or, if the model has none, by the coupling.
    """

    def __init__(
        self,
        model: Structure,
        targets: Sequence[Potential],
        events: Sequence[Event],
        exact: bool,
        coupling: Coupling,
    ) -> None:
        self._model, self._exact, self._coupling = model, exact, coupling
        self._known: dict[Value, int] = {}
        self._copies: dict[str, dict[Inputs, Axis]] = {}
        self._possible = True
        seen: dict[Any, int] = {}
        for potential, position in events:
            own = settled(potential)
            expected = seen.setdefault(own, position) if is_copy(own) else own
            self._possible &= expected == position

        values: dict[Any, Axis] = {}

        def resolve(own: Any) -> Value:
            return self._known.get(values[own], values[own]) if own in values else own

        for own, inputs in unrolled([*map(settled, targets), *seen], model.parents).items():
            copies = self._copies.setdefault(own[0], {})
            values[own] = copy = copies.setdefault(
                tuple(map(resolve, inputs)), Axis(own[0], len(copies))
            )
            if own in seen:
                self._possible &= self._known.setdefault(copy, seen[own]) == seen[own]
        self._targets = {
            Axis(target.variable, f"answer {number}"): resolve(settled(target))
            for number, target in enumerate(targets, 1)
        }

    def weights(self, noise_of: Sequence[str] = ()) -> np.ndarray:
        """Return P(targets, noise, events), with an axis for each target and each noise."""
        kept = (*self._targets, *(Axis(name, "noise") for name in noise_of))
        shape = list(map(self._size, kept))
        check_size(
            [axis if axis.tag == "noise" else axis.name for axis in kept], shape, self._exact
        )
        if not self._possible:
            return self._numbers(np.zeros(shape))

        factors = [Factor((), self._numbers(np.array(True)))]
        for answer, target in self._targets.items():
            axes, grid = self._grid([answer, target])
            factors.append(Factor(axes, self._numbers(grid[answer] == grid[target])))
        for name in dict.fromkeys([*self._copies, *noise_of]):
            copies = {copy: inputs for inputs, copy in self._copies.get(name, {}).items()}
            if len(copies) == 1 and name not in noise_of:
                factors.append(self._alone(*next(iter(copies.items()))))
            elif name in self._model.mechanisms:
                factors.extend(self._sharing_noise(name, copies))
            else:
                factors.extend(self._without_noise(name, copies))
        scale = math.prod(map(_clear_denominators, factors)) if self._exact else 1
        result = contract(factors, set(kept))
        values = spread(result.values, result.axes, kept)
        return np.asarray(values / Fraction(scale), dtype=object) if self._exact else values

    def _alone(self, copy: Axis, inputs: Inputs) -> Factor:
        axes, grid = self._grid([*inputs, copy])
        rows = self._table(copy.name)[tuple(grid[v] for v in (*inputs, copy))]
        return Factor(axes, self._numbers(rows))

    def _table(self, name: str) -> np.ndarray:
        table = self._model.factors[name].values
        if not self._exact or self._model.exact:
            return table
        # Floats sum to 1 only roughly, which an exact comparison would notice.
        check_size(self._model.factors[name].axes, table.shape, exact=True)
        table = as_exact(table)
        return table / table.sum(axis=-1, keepdims=True)

    def _sharing_noise(self, name: str, copies: dict[Axis, Inputs]) -> Iterator[Factor]:
        mechanism, noise = self._model.mechanisms[name], Axis(name, "noise")
        yield Factor((noise,), self._numbers(mechanism.noise.to_numpy()))
        for copy, inputs in copies.items():
            axes, grid = self._grid([*inputs, noise, copy])
            response = mechanism.responses[tuple(grid[v] for v in (*inputs, noise))]
            yield Factor(axes, self._numbers(response == grid[copy]))

    def _without_noise(self, name: str, copies: dict[Axis, Inputs]) -> Iterator[Factor]:
        tilt = Axis(name, "tilt")
        tables = self._tilts(name)
        self._coupling.consulted.add(name)
        shares = np.repeat([Fraction(2, 3), Fraction(1, 3)], len(tables) // 2) * 2 / len(tables)
        yield Factor((tilt,), self._numbers(shares))
        earlier: list[tuple[Axis, Inputs]] = []
        for copy, inputs in copies.items():
            rivals = [(other, row) for other, row in earlier if _may_agree(row, inputs)]
            read = [value for other, row in rivals for value in (other, *row)]
            axes, grid = self._grid([tilt, *inputs, copy, *read])
            values = tables[tuple(grid[v] for v in (tilt, *inputs, copy))]
            # Under any noise, two copies that read the same states give the same state.
            for other, row in rivals:
                agree = np.array(True)
                for mine, theirs in zip(inputs, row, strict=True):
                    agree = agree & (grid[mine] == grid[theirs])
                values = np.where(agree, self._numbers(grid[copy] == grid[other]), values)
            yield Factor(axes, values)
            earlier.append((copy, inputs))

    def _tilts(self, name: str) -> np.ndarray:
        """Return the tables p - d and p + 2d, which average to p with weights 2/3 and 1/3.

        Each row of d sums to zero and vanishes where p does. As d varies, such mixtures span all
        joint laws of the rows that have the margins p. A probability is linear in each variable's
        law, so if it depends on them at all, it moves under almost every d. A polynomial of degree
        k in probabilities moves under almost every average of k such mixtures.
        """
        table = self._table(name)
        shift = np.zeros_like(table, shape=(1, *table.shape))
        if name in self._coupling.tilted:
            possible = np.asarray(table != 0)
            rng = np.random.default_rng(list(name.encode()))
            draws = rng.integers(2**40, size=(self._coupling.degree, *table.shape)) * possible
            count = possible.sum(axis=-1, keepdims=True)
            centred = (draws * count - draws.sum(axis=-1, keepdims=True)) * possible
            shift = self._numbers(centred) / self._numbers(count * 2**40)
        return np.concatenate([table - shift, table + 2 * shift])

    def _grid(self, values: Iterable[Value]) -> tuple[tuple[Axis, ...], dict[Value, np.ndarray]]:
        """Return the free axes among the values, and every value's positions along them."""
        values, known = list(dict.fromkeys(values)), self._known
        axes = tuple(
            v for v in values if isinstance(v, Axis) and v not in known and self._size(v) > 1
        )
        shape = [self._size(axis) for axis in axes]
        check_size(axes, shape, self._exact)
        grid: dict[Value, np.ndarray] = {
            v: np.array(known.get(v, 0) if isinstance(v, Axis) else v)
            for v in values
            if v not in axes
        }
        grid.update(zip(axes, np.indices(shape, sparse=True), strict=True))
        return axes, grid

    def _size(self, axis: Axis) -> int:
        if axis.tag == "noise":
            return self._model.mechanisms[axis.name].noise.shape[0]
        if axis.tag == "tilt":
            return 2 * self._coupling.degree if axis.name in self._coupling.tilted else 2
        return len(self._model.states[axis.name])

    def _numbers(self, array: np.ndarray) -> np.ndarray:
        array = np.asarray(array)
        if not self._exact:
            return array.astype(float, copy=False)
        return array.astype(int).astype(object) if array.dtype == bool else as_exact(array)


def _clear_denominators(factor: Factor) -> int:
    """Scale fractions to whole numbers, which need no reducing at each step; return the scale."""
    if not all(isinstance(entry, Fraction | int) for entry in factor.values.flat):
        return 1
    scale = math.lcm(*(entry.denominator for entry in factor.values.flat))
    factor.values = each(lambda x: x.numerator * (scale // x.denominator), factor.values)
    return scale


def _may_agree(first: Inputs, second: Inputs) -> bool:
    pairs = zip(first, second, strict=True)
    return all(u == v or isinstance(u, Axis) or isinstance(v, Axis) for u, v in pairs)
