"""Formulas on the kernel's masks, as identification builds them before they reach sympy.

A variable is its bit, and a sum hides any outer meaning of the variables that it binds. So an
identity that holds for all values may replace a part of a formula wherever that part stands.
"""

from typing import Any

from symid._kernel import Sum, Term, free_in, singletons

__all__ = [
    "Named",
    "Sum",
    "Term",
    "Tree",
    "free_in",
    "full_length",
    "has_names",
    "singletons",
    "terms_in",
]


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


def terms_in(tree: Tree, named: bool = False) -> list[Term]:
    """The terms of a tree, each once; or, if `named`, those of the parts that it rests on."""
    found: dict[Term, None] = {}
    pending = [lemma.tree for lemma in names_in(tree, {})] if named else [tree]
    for part in pending:
        if isinstance(part, Term):
            found[part] = None
        elif isinstance(part, Sum):
            pending += part.factors + part.divisors
    return list(found)


def has_names(tree: Tree) -> bool:
    return bool(names_in(tree, {}))


def full_length(tree: Tree) -> int:
    """The length of a formula together with the definitions of its named parts."""
    return tree.length + sum(lemma.tree.length for lemma in names_in(tree, {}))
