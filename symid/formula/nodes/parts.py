"""Named parts, by which a formula that repeats itself at every level stays short."""

from collections.abc import Iterator
from typing import Any, Self
from weakref import WeakValueDictionary

from sympy import Basic, Expr, Symbol

from symid.errors import QueryError
from symid.formula.nodes.base import Node, read_pairs
from symid.formula.nodes.terms import Term
from symid.formula.nodes.unknown import Label, as_argument

MOST_MENTIONS = 100_000
"""The longest formula that is written out without its named parts."""


class Definition:
    """What a part's name stands for. Equal definitions are one object, and so compare at once.

    Attributes
    ----------
    name : str
    parameters : tuple of Symbol
        Each is the symbol of a variable, and stands for a state of it.
    body : Expr
    mentions : int
        How often the body would mention a variable if it were written out.
    """

    __slots__ = ("__weakref__", "body", "mentions", "name", "parameters", "signature")
    name: str
    parameters: tuple[Symbol, ...]
    body: Expr
    mentions: int
    signature: str

    def __new__(cls, name: str, parameters: tuple[Symbol, ...], body: Expr) -> "Definition":
        if (definition := _KNOWN.get(key := (name, parameters, body))) is None:
            definition = _KNOWN[key] = object.__new__(cls)
            definition.name, definition.parameters, definition.body = key
            definition.mentions = mentions(body)
            definition.signature = f"{name} {hash(key)}"
        return definition

    @property
    def head(self) -> "Part":
        """The part at its own parameters, as the left side of its definition."""
        return Part(self, *self.parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return Definition, (self.name, self.parameters, self.body)

    def __repr__(self) -> str:
        return self.signature


_KNOWN: WeakValueDictionary[tuple[Any, ...], Definition] = WeakValueDictionary()


class Part(Node):
    """A named part of a formula, such as f_1(X, Y), at some states of its variables.

    sympy does not look inside it. `definitions_in` lists what the names stand for, and ``doit``
    writes them out.
    """

    __slots__ = ("definition", "pairs")
    definition: Definition
    pairs: tuple[tuple[str, Basic], ...]

    is_extended_real = True
    is_extended_nonnegative = True

    def __new__(cls, definition: Definition | Label, *values: Any) -> Self:
        own = definition.content if isinstance(definition, Label) else definition
        names = [parameter.name for parameter in own.parameters]
        pairs = tuple(read_pairs([pair])[0] for pair in zip(names, values, strict=True))
        free = frozenset(symbol for _, value in pairs for symbol in value.free_symbols)
        part = cls.made_of([Label(own), *(as_argument(value) for _, value in pairs)], free)
        part.definition, part.pairs = own, pairs
        return part

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 2, cls.__name__

    def _make_key(self) -> tuple:
        return 0, (self.definition.name, tuple(str(value) for _, value in self.pairs))

    def opened(self) -> Expr:
        """The definition at this part's states, with the parts inside it still named."""
        values = (value for _, value in self.pairs)
        return self.definition.body.xreplace(
            dict(zip(self.definition.parameters, values, strict=True))
        )

    def doit(self, **hints: Any) -> Expr:
        return written_out(self)

    def _eval_derivative(self, by: Expr) -> Expr | None:
        return written_out(self).diff(by) if isinstance(by, Term) else super()._eval_derivative(by)

    def _eval_simplify(self, **options: object) -> Self:
        return self


def _nodes_in(expr: Basic) -> Iterator[Term | Part]:
    pending = [expr]
    while pending:
        if isinstance(part := pending.pop(), Term | Part):
            yield part
        else:
            pending += reversed(part.args)


def mentions(expr: Basic) -> int:
    """How often the terms of a formula mention a variable, once its parts are written out."""
    return sum(
        node.definition.mentions if isinstance(node, Part) else sum(map(len, node.parts))
        for node in _nodes_in(expr)
    )


def definitions_in(*exprs: Basic) -> list[Definition]:
    """The definitions that the expressions rest on, each after those that it uses."""
    found: dict[Definition, None] = {}

    def visit(expr: Basic) -> None:
        for node in _nodes_in(expr):
            if isinstance(node, Part) and node.definition not in found:
                visit(node.definition.body)
                found[node.definition] = None

    for expr in exprs:
        visit(expr)
    return list(found)


def all_terms(expr: Basic) -> set[Term]:
    """The probabilities and expectations of a formula, those inside its named parts included."""
    bodies = [expr, *(definition.body for definition in definitions_in(expr))]
    return {node for body in bodies for node in _nodes_in(body) if isinstance(node, Term)}


def written_out(expr: Expr) -> Expr:
    """The formula with no named parts. One that would be too long is refused, with its size."""
    if not (parts := expr.atoms(Part)):
        return expr
    if (size := mentions(expr)) > MOST_MENTIONS:
        raise QueryError(
            f"written out, the formula would mention a variable {size:,} times, and the limit "
            f"is {MOST_MENTIONS:,}",
            "work with its named parts",
        )
    return expr.xreplace({part: written_out(part.opened()) for part in parts})
