"""Sets of nodes as the bits of a number."""

from collections.abc import Iterable
from functools import reduce
from operator import or_


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)
