"""Formulas on the kernel's masks, as identification builds them before they reach sympy.

A variable is its bit, and a sum hides any outer meaning of the variables that it binds. So an
identity that holds for all values may replace a part of a formula wherever that part stands.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Term(NamedTuple):
    """P(outcomes | do(do), given)."""

    outcomes: int
    given: int = 0
    do: int = 0

    @property
    def free(self) -> int:
        return self.outcomes | self.given | self.do

    @property
    def length(self) -> int:
        return self.outcomes.bit_count() + self.given.bit_count() + self.do.bit_count()


class Sum:
    """The sum, over some variables or none, of a product divided by another."""

    __slots__ = ("_length", "divisors", "factors", "free", "over")

    def __init__(self, over: int, factors: Iterable["Tree"], divisors: Iterable["Tree"] = ()):
        self.over, self.factors, self.divisors = over, tuple(factors), tuple(divisors)
        self.free = free_in(self.factors + self.divisors) & ~over
        self._length = 0

    @property
    def length(self) -> int:
        """The number of variable mentions."""
        if not self._length:
            parts = self.factors + self.divisors
            self._length = self.over.bit_count() + sum([part.length for part in parts])
        return self._length

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sum)
            and (self.over, self.free) == (other.over, other.free)
            and _same_parts(self.factors, other.factors)
            and _same_parts(self.divisors, other.divisors)
        )

    def __hash__(self) -> int:
        return hash((self.over, self.free))


class Named:
    """A long part, which stands by its name. Its `lemma` says which term it equals, and how."""

    __slots__ = ("free", "lemma")

    def __init__(self, lemma: Any, free: int) -> None:
        self.lemma, self.free = lemma, free

    @property
    def length(self) -> int:
        return self.free.bit_count()

    def __eq__(self, other: object) -> bool:
        return type(other) is Named and (self.lemma, self.free) == (other.lemma, other.free)

    def __hash__(self) -> int:
        return hash(self.free)


Tree = Term | Sum | Named


def names_in(tree: Tree, found: dict[Any, None]) -> dict[Any, None]:
    """Add the lemmas of the named parts that a tree rests on, each after those that it uses."""
    if isinstance(tree, Named) and tree.lemma not in found:
        names_in(tree.lemma.tree, found)[tree.lemma] = None
    for part in tree.factors + tree.divisors if isinstance(tree, Sum) else ():
        if not isinstance(part, Term):
            names_in(part, found)
    return found


def has_names(tree: Tree) -> bool:
    return bool(names_in(tree, {}))


def full_length(tree: Tree) -> int:
    """The length of a formula together with the definitions of its named parts."""
    return tree.length + sum(lemma.tree.length for lemma in names_in(tree, {}))


def _same_parts(left: tuple[Tree, ...], right: tuple[Tree, ...]) -> bool:
    return left == right or (len(left) == len(right) and Counter(left) == Counter(right))


def free_in(parts: Iterable[Tree]) -> int:
    free = 0
    for part in parts:
        free |= part.free
    return free


def singletons(mask: int) -> Iterator[int]:
    """Each node of the mask as a mask of its own, in topological order."""
    while mask:
        node = mask & -mask
        yield node
        mask ^= node
