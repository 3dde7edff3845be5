"""The parts of a picture. Lengths are in points; a place is a complex number, with y upward."""

import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from symid.graph.fields import EdgeKey

FONT_SIZE, SUBSCRIPT_SIZE = 10, 7.5
INK, MUTED, ACCENT, WHITE = "1a1a1a", "808080", "c2410c", "ffffff"
_LINE_HEIGHT = 12
_LINE_LENGTH = 30
_RADIUS = 12

Measure = Callable[[str], float]
"""The width of a line of text."""


@dataclass(frozen=True)
class Node:
    """How a node looks. `half` holds half its width and half its height.

    A node with a `subscript` has one line. `latex`, if there is any, is the whole label.
    """

    lines: tuple[str, ...]
    half: complex
    boxed: bool
    hidden: bool
    thick: bool
    double: bool
    fill: str
    text_colour: str
    subscript: str = ""
    latex: str = ""
    outlined: bool = True

    @property
    def is_circle(self) -> bool:
        return self.outlined and not self.boxed and self.half.real == self.half.imag == _RADIUS

    @property
    def corner(self) -> float:
        return 0 if self.boxed else _RADIUS if self.is_circle else 7

    def distance(self, offset: complex) -> float:
        """How far outside the outline a place is, given its offset from the centre."""
        x = max(abs(offset.real) - self.half.real + self.corner, 0)
        y = max(abs(offset.imag) - self.half.imag + self.corner, 0)
        return abs(complex(x, y)) - self.corner - 3 * self.double


class Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: complex
    first: complex
    second: complex
    end: complex

    def at(self, t: float) -> complex:
        s = 1 - t
        return s * s * (s * self[0] + 3 * t * self[1]) + t * t * (3 * s * self[2] + t * self[3])

    def velocity(self, t: float) -> complex:
        a, b, c, d = self
        return 3 * ((1 - t) ** 2 * (b - a) + 2 * t * (1 - t) * (c - b) + t * t * (d - c))

    def between(self, low: float, high: float) -> "Curve":
        start, end, third = self.at(low), self.at(high), (high - low) / 3
        return Curve(
            start, start + third * self.velocity(low), end - third * self.velocity(high), end
        )

    def shortened(self, at_start: float, at_end: float) -> "Curve":
        """The curve less about so much length at each end."""
        low, high = (
            min(length / (abs(self.velocity(t)) or 1), 0.45)
            for length, t in ((at_start, 0), (at_end, 1))
        )
        return self.between(low, 1 - high)

    @property
    def is_straight(self) -> bool:
        chord = self.end - self.start
        return all(abs(((point - self.start) / chord).imag) < 1e-6 for point in self[1:3])


@dataclass(frozen=True)
class Edge:
    """How an edge looks. Its curve runs from centre to centre."""

    key: EdgeKey
    curve: Curve
    colour: str
    bold: bool
    cut: bool
    label: str
    label_place: complex
    ends: tuple[str, str] | None = None
    """In a `PartialGraph`, the marks at its two ends, whatever the arrow of the `key`."""


class Split(NamedTuple):
    """The outline around the two halves of a split node, and the middle of the bar between them."""

    outline: Node
    centre: complex
    bar: complex


class Scene(NamedTuple):
    """Everything that a picture shows."""

    nodes: dict[str, Node]
    centres: dict[str, complex]
    edges: list[Edge]
    splits: list[Split]

    def visible_part(self, edge: Edge, tail_gap: float = 0.5, head_gap: float = 0.5) -> Curve:
        """The edge's curve from one outline to the other, less a gap at each end."""

        def leaves(name: str, inside: float, gap: float) -> float:
            outside = 0.5
            for _ in range(16):
                middle = (inside + outside) / 2
                if self.nodes[name].distance(edge.curve.at(middle) - self.centres[name]) > gap:
                    outside = middle
                else:
                    inside = middle
            return outside

        u, _, v = edge.key
        return edge.curve.between(leaves(u, 0, tail_gap), leaves(v, 1, head_gap))


def printable(text: str) -> str:
    """The text, with code points in place of characters that cannot be shown."""
    return "".join(c if c.isprintable() else f"[U+{ord(c):04X}]" for c in text)


def label_lines(text: str) -> tuple[str, ...]:
    """A label, broken at spaces if it is long."""
    text = printable(text)
    if len(text) <= _LINE_LENGTH:
        return (text,)
    lines = textwrap.wrap(text, _LINE_LENGTH - 6, break_long_words=False, break_on_hyphens=False)
    return tuple(lines) or (text,)


def text_width(text: str) -> float:
    """A generous estimate for a sans-serif font, since the viewer chooses the font."""
    return FONT_SIZE * sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if character in "mwMW@%" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "fijlrtI .,:;'!|()[]-":
        return 0.36
    return 0.62 if character.islower() or character.isdigit() else 0.74


def half_size(lines: tuple[str, ...], measure: Measure, subscript: str = "") -> complex:
    """Half the size of a node that holds these lines."""
    width = max(map(measure, lines)) + measure(subscript) * SUBSCRIPT_SIZE / FONT_SIZE
    if len(lines) == 1 and width <= 17:
        return complex(_RADIUS, _RADIUS)
    if subscript:
        return complex(round(max(width / 2 + 5, 15)), _RADIUS - 1)
    return complex(round(max(width / 2 + 5, 15)), 4 + _LINE_HEIGHT * len(lines) / 2)
