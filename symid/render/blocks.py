"""What a report is made of, whatever its format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sympy import Expr

from symid.calculus import Derivation
from symid.graph import Graph
from symid.identification import Identification
from symid.io.syntax import unquote
from symid.names import sort_names
from symid.render.drawing import Drawing


@dataclass(frozen=True)
class Name:
    """A node."""

    name: str


@dataclass(frozen=True)
class Sign:
    """Our own mathematics, never a user's text."""

    latex: str
    html: str


Inline: TypeAlias = str | Name | Sign | Expr
Line = Sequence[Inline]

INDEPENDENT = Sign(r"\perp\!\!\!\perp", '<span class="independent">⊥⊥</span>')
GIVEN = Sign(r"\mid", "|")
XOR = Sign(r"\oplus", "⊕")
ARROWS = {
    "->": Sign(r"\rightarrow", "→"),
    "<-": Sign(r"\leftarrow", "←"),
    "<->": Sign(r"\leftrightarrow", "↔"),
}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Items:
    lines: Sequence[Line]


@dataclass(frozen=True)
class Columns:
    """A table whose first row is its header."""

    rows: Sequence[Sequence[Line]]


Block = Heading | Paragraph | Items | Columns | Drawing | Identification | Derivation

_PIECE = re.compile(r'("(?:[^"\\]|\\.)*"|<->|->|<-|\w+)', re.DOTALL)


def joined(parts: Iterable[Inline], *between: Inline) -> list[Inline]:
    return [piece for part in parts for piece in (*between, part)][len(between) :]


def listed(names: Iterable[str]) -> list[Inline]:
    return joined(map(Name, sort_names(names)), ", ")


def braced(names: Iterable[str]) -> list[Inline]:
    return ["{", *listed(names), "}"]


def sentence(text: str, graph: Graph) -> list[Inline]:
    """One of the library's explanations, with its names and arrows set as mathematics."""
    nodes = set(graph.nodes)

    def piece(word: str) -> Inline:
        name = unquote(word) if len(word) > 1 and word[0] == word[-1] == '"' else word
        return Name(name) if name in nodes else word

    return [
        (ARROWS.get(word) or piece(word)) if place % 2 else word
        for place, word in enumerate(_PIECE.split(text))
        if word
    ]
