"""Strategies that are planned by plain random code, yet shrink by structure.

Ordinary code plans an example from a key that Hypothesis draws. The plan is then spelt out as
draws of integers, each from a range that holds only the planned value. The key 0 opens those
ranges. Hypothesis shrinks the key to 0 and keeps the other values, which leaves the example as it
was; from there it can edit the edges one by one.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import ceil
from random import Random
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from symid.arguments import whole_number
from symid.errors import SymidError
from symid.extras import needs_extra

with needs_extra("testing"):
    import hypothesis
    from hypothesis.strategies import DrawFn, SearchStrategy, binary, composite, integers

T = TypeVar("T")

_KEY_BYTES = 6
_SPELT = 30
"""How many items of a list are spelt out; an example has room for only a few thousand choices."""
_RUNS = 250
"""The rest are kept or dropped in up to this many runs."""


class _NeedsHypothesis(Exception):
    """An example cannot be made from plans alone."""


class Choices:
    """Makes every choice as planned, with no test running."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng

    def flag(self, planned: bool) -> bool:
        """A choice that shrinks to False."""
        return planned

    def number(self, planned: int, most: int) -> int:
        """A choice from 0 to `most`, which shrinks to 0."""
        return planned

    def rows(self, planned: Sequence[tuple[int, ...]], width: int, most: int) -> list[Any]:
        """A list of rows of numbers, which shrinks by losing rows and by lowering numbers."""
        return list(planned)

    def draw(self, strategy: SearchStrategy[T]) -> T:
        """An example of another strategy."""
        if (planner := planner_of(strategy)) is None:
            raise _NeedsHypothesis
        return planner.build(self)

    def require(self, condition: bool) -> None:
        """Give up an example that shrinking has made invalid."""
        if not condition:
            raise _NeedsHypothesis

    def note(self, text: Callable[[], str]) -> None:
        """Add a line to the report of a failure."""


class _Recorded(Choices):
    """Makes each choice through Hypothesis."""

    def __init__(self, draw: DrawFn) -> None:
        self._draw = draw
        key = int.from_bytes(draw(binary(min_size=_KEY_BYTES, max_size=_KEY_BYTES)))
        self._as_planned = key != 0
        # The rows that are not spelt out still need their plan once the key is 0.
        super().__init__(Random(self.number(key, 256**_KEY_BYTES)))

    def flag(self, planned: bool) -> bool:
        return bool(self.number(int(planned), 1))

    def number(self, planned: int, most: int) -> int:
        if not most:
            return 0
        return self._draw(_between(planned, planned) if self._as_planned else _between(0, most))

    def rows(self, planned: Sequence[tuple[int, ...]], width: int, most: int) -> list[Any]:
        rows: list[tuple[int, ...]] = []
        while self.flag(len(rows) < min(len(planned), _SPELT)):
            row = planned[len(rows)] if len(rows) < len(planned) else (0,) * width
            rows.append(tuple([self.number(entry, most) for entry in row]))
        if (rest := planned[_SPELT:]) and self.flag(True):
            run = ceil(len(rest) / _RUNS)
            for start in range(0, len(rest), run):
                if self.flag(True):
                    rows += rest[start : start + run]
        return rows

    def draw(self, strategy: SearchStrategy[T]) -> T:
        return self._draw(strategy)

    def require(self, condition: bool) -> None:
        if not condition:
            hypothesis.reject()

    def note(self, text: Callable[[], str]) -> None:
        if hypothesis.currently_in_test_context():
            hypothesis.note(_Line(text))


_between = lru_cache(maxsize=4096)(integers)


class _Line:
    """Text that is written only if it is shown."""

    def __init__(self, text: Callable[[], str]) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text()


class Planner(Generic[T]):
    """Makes examples with `build`."""

    def __init__(self, name: str, build: Callable[[Choices], T]) -> None:
        self.name, self.build = name, build

    def strategy(self) -> SearchStrategy[T]:
        """The strategy for these examples, from which `planner_of` leads back here."""
        strategy = _planned(self)
        _PLANNERS[strategy] = self
        return strategy

    def __repr__(self) -> str:
        return f"{self.name}(...)"


_PLANNERS: WeakKeyDictionary[SearchStrategy[Any], Planner[Any]] = WeakKeyDictionary()


@composite
def _planned(draw: DrawFn, planner: Planner[T]) -> T:
    return planner.build(_Recorded(draw))


def planner_of(source: object) -> Planner[Any] | None:
    """The planner behind one of symid's own strategies."""
    return _PLANNERS.get(source) if isinstance(source, SearchStrategy) else None


def examples(strategy: SearchStrategy[T], n: int = 100, *, seed: int = 0) -> list[T]:
    """Return `n` examples of a strategy as a list, the same for the same seed.

    symid's own strategies bypass Hypothesis, which is several times as fast, and may repeat an
    example. Any other gives fewer than `n` if it has no more.

    Examples
    --------
    >>> from symid.testing import dags
    >>> [len(graph.nodes) for graph in examples(dags(min_nodes=4, max_nodes=4), 3)]
    [4, 4, 4]
    """
    if not isinstance(strategy, SearchStrategy):
        raise SymidError(f"expected a strategy, such as dags(), not {strategy!r}")
    n, seed = whole_number("n", n, 0, 10**7), whole_number("seed", seed)
    choices = Choices(Random(seed))
    try:
        return [choices.draw(strategy) for _ in range(n)]
    except _NeedsHypothesis:
        found: list[T] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=n,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def collect(example: T) -> None:
        found.append(example)

    collect()
    return found[:n]
