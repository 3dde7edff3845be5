"""The probabilities in a network of copies, as one tensor contraction."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from symid.data.entries import as_exact, check_size, each
from symid.formula.evaluation.contraction import Factor, contract, spread
from symid.models.worlds import Axis, Inputs, Network, Value

if TYPE_CHECKING:
    from symid.models.discrete import DiscreteSCM


class Weigher:
    """Turns a network into factors and contracts them.

    A variable with one copy needs only its table. Several copies are tied by the variable's
    noise. If the model has none, the rows of its table respond independently; or, for the
    variables in `tilted`, in a generic way that keeps the table (see `_tilts`).
    """

    def __init__(
        self, model: "DiscreteSCM", network: Network, exact: bool, tilted: Collection[str] = ()
    ) -> None:
        self._model = model
        self._network = network
        self._exact = exact
        self._tilted = tilted

    def weights(self, names: Sequence[str], noise_of: Sequence[str] = ()) -> np.ndarray:
        """Return P(targets, noise, evidence); `names` are the variables of the targets."""
        states, mechanisms = self._model.states, self._model._mechanisms
        answers = [Axis(name, f"answer {i + 1}") for i, name in enumerate(names)]
        kept = (*answers, *(Axis(name, "noise") for name in noise_of))
        shape = [len(states[v]) for v in names] + [mechanisms[v].noise.shape[0] for v in noise_of]
        check_size([*names, *kept[len(names) :]], shape, self._exact)

        factors = [Factor((), self._numbers(np.array(not self._network.contradictory)))]
        for answer, target in zip(answers, self._network.targets, strict=True):
            axes, grid = self._grid([answer, target])
            factors.append(Factor(axes, self._numbers(grid[answer] == grid[target])))
        for name in dict.fromkeys([*self._network.copies, *noise_of]):
            copies = self._network.copies.get(name, {})
            if len(copies) == 1 and name not in noise_of:
                factors.append(self._alone(*next(iter(copies.items()))))
            elif name in mechanisms:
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
        table = self._model._factors[name].values
        if not self._exact or self._model._exact:
            return table
        # Floats sum to 1 only roughly, which an exact comparison would notice.
        check_size(self._model._factors[name].axes, table.shape, exact=True)
        table = as_exact(table)
        return table / table.sum(axis=-1, keepdims=True)

    def _sharing_noise(self, name: str, copies: dict[Axis, Inputs]) -> Iterator[Factor]:
        mechanism, noise = self._model._mechanisms[name], Axis(name, "noise")
        yield Factor((noise,), self._numbers(mechanism.noise.to_numpy()))
        for copy, inputs in copies.items():
            axes, grid = self._grid([*inputs, noise, copy])
            response = mechanism.responses[tuple(grid[v] for v in (*inputs, noise))]
            yield Factor(axes, self._numbers(response == grid[copy]))

    def _without_noise(self, name: str, copies: dict[Axis, Inputs]) -> Iterator[Factor]:
        tilt = Axis(name, "tilt")
        tables = self._tilts(name)
        yield Factor((tilt,), self._numbers(np.array([Fraction(2, 3), Fraction(1, 3)])))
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
        law, so if it depends on them at all, it moves under almost every d.
        """
        table = self._table(name)
        shift = np.zeros_like(table)
        if name in self._tilted:
            possible = np.asarray(table != 0)
            rng = np.random.default_rng(list(name.encode()))
            draws = rng.integers(2**40, size=table.shape) * possible
            count = possible.sum(axis=-1, keepdims=True)
            centred = (draws * count - draws.sum(axis=-1, keepdims=True)) * possible
            shift = self._numbers(centred) / self._numbers(count * 2**40)
        return np.stack([table - shift, table + 2 * shift])

    def _grid(self, values: Iterable[Value]) -> tuple[tuple[Axis, ...], dict[Value, np.ndarray]]:
        """Return the free axes among the values, and every value's positions along them."""
        values, known = list(dict.fromkeys(values)), self._network.known
        axes = tuple(v for v in values if isinstance(v, Axis) and v not in known)
        shape = [self._size(axis) for axis in axes]
        check_size(axes, shape, self._exact)
        grid: dict[Value, np.ndarray] = {
            v: np.array(known[v] if isinstance(v, Axis) else v) for v in values if v not in axes
        }
        grid.update(zip(axes, np.indices(shape, sparse=True), strict=True))
        return axes, grid

    def _size(self, axis: Axis) -> int:
        if axis.tag == "noise":
            return self._model._mechanisms[axis.name].noise.shape[0]
        return 2 if axis.tag == "tilt" else len(self._model.states[axis.name])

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
