"""The syntax of Graphviz's DOT language: from characters to statements."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedToken

from symid.errors import GraphError, ParseError, SymidError
from symid.io.attributes import unsupported_class
from symid.io.syntax import LETTERS, MAX_DEPTH, SKIPPED, describe_stray, unquote

# Beyond the published grammar: lists such as "a, b", which Graphviz takes too, an attribute
# without a value, and spare semicolons.
_GRAMMAR = r"""
start: [STRICT] DIGRAPH [_id] _body _SEMICOLON*
_body: _OPEN (chain | PLAIN | defaults | setting | _SEMICOLON)* _CLOSE
chain: _operand (_ARROW _operand)* attributes*
_operand: names | subgraph
names: _node (_COMMA _node)*
_node: _id | ported
ported: _id (_COLON _id)~1..2
subgraph: head _body
head: (SUBGRAPH _id?)?
defaults: (GRAPH | NODE | EDGE) attributes+
setting: _id _EQUALS _id
attributes: _LEFT (attribute | _COMMA | _SEMICOLON)* _RIGHT
attribute: _id (_EQUALS _id)?
_id: ID | QUOTED | joined
joined: QUOTED (_PLUS QUOTED)+

%declare STRICT DIGRAPH GRAPH NODE EDGE SUBGRAPH ID QUOTED PLAIN
%declare _OPEN _CLOSE _LEFT _RIGHT _ARROW _SEMICOLON _COMMA _COLON _EQUALS _PLUS
"""
_MARKS = {
    "{": "_OPEN",
    "}": "_CLOSE",
    "[": "_LEFT",
    "]": "_RIGHT",
    "->": "_ARROW",
    ";": "_SEMICOLON",
    ",": "_COMMA",
    ":": "_COLON",
    "=": "_EQUALS",
    "+": "_PLUS",
}
_KEYWORDS = {"strict", "digraph", "graph", "node", "edge", "subgraph"}
_TOKEN = re.compile(
    rf"""{SKIPPED}(?:
        (?P<mark>->|[][{{}};,:=+])
      | (?P<word>(?:-?(?:\.[0-9]++|[0-9]++(?>\.[0-9]*|))|(?![0-9])[{LETTERS}]++)(?![{LETTERS}.]))
      | (?P<quoted>"(?>(?:[^"\\]++|\\.)*)")
      | (?P<html><(?![-–—−]))
      | (?P<undirected>--(?![->]))
      | (?P<end>\Z)
      | (?P<stray>.))""",
    re.DOTALL | re.VERBOSE,
)
# Large files are mostly simple edges, and a run of them is far faster to take as one token.
_PLAIN_ID = rf'(?:(?!(?i:{"|".join(sorted(_KEYWORDS))})\b)[A-Za-z_]\w*+|[0-9]++|"[^"\\]++")'
_PLAIN_SETTING = rf"({_PLAIN_ID})=(-?[0-9]++\.[0-9]++|{_PLAIN_ID})"
_PLAIN_SETTINGS = re.compile(_PLAIN_SETTING)
_PLAIN_EDGE = re.compile(
    rf"\s*+({_PLAIN_ID}) *+-> *+({_PLAIN_ID})"
    rf"(?:[ \t]*+\[((?:{_PLAIN_SETTING}(?:[,\s]++|(?=\])))+)\])?"
    r'(?: *+;|(?=\s++[\w"}]))'
)
_ANGLE = re.compile("[<>]")

Settings = dict[str, str | None]
"""Attributes by key. One that stands alone has the value None."""


class Subgraph(NamedTuple):
    """Statements in braces, with defaults of their own."""

    name: str | None
    statements: list["Statement"]


class Chain(NamedTuple):
    """Lists of names, or subgraphs, joined by arrows. With no arrow, it declares nodes."""

    operands: list[list[Token] | Subgraph]
    attributes: Settings


class Defaults(NamedTuple):
    """Attributes for the graph, or for each later node or edge."""

    start: Token
    kind: str
    attributes: Settings


Statement = Chain | Defaults


class NotDot(Exception):
    """The text leaves the grammar at `position`, for the reason in `error`."""

    def __init__(self, error: SymidError, position: int) -> None:
        self.error, self.position = error, position


def line_and_column(text: str, position: int) -> tuple[int, int]:
    """Where an offset lies, counting from 1."""
    return text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)


def placed_at(error: SymidError, text: str, position: int) -> SymidError:
    """Return the error with the line and column of an offset in front."""
    line, column = line_and_column(text, position)
    return error.at(f"line {line}, column {column}")


def parse_statements(text: str) -> tuple[bool, list[Statement]]:
    """Return whether the graph is strict, and its statements."""
    parser = _parser().parse_interactive()
    previous = None
    try:
        for token in _tokens(text):
            result = parser.feed_token(token)
            previous = token
    except UnexpectedToken as error:
        found = "the end of the text" if token.type == "$END" else repr(token[:30])
        message = f"expected {_expectation(previous, error.expected)}, found {found}"
        if token.lower() in _KEYWORDS and token.type == token.upper():
            message += "; as a name, it needs double quotes"
        raise NotDot(ParseError(message), token.start_pos or 0) from None
    return result


def _tokens(text: str) -> Iterator[Token]:
    """Lark's own lexers cannot match HTML strings, whose angle brackets nest."""
    position = depth = 0
    between_statements = False
    while True:
        if between_statements and (edge := _PLAIN_EDGE.match(text, position)):
            token = Token("PLAIN", edge[0].strip(), edge.start(1))
            token.value = []
            while edge:
                token.value.append(_plain_chain(edge))
                edge = _PLAIN_EDGE.match(text, position := edge.end())
            yield token
        match = _TOKEN.match(text, position)
        assert match  # Any character is at least a stray one.
        kind = match.lastgroup or ""
        value, (start, position) = match[kind], match.span(kind)
        between_statements = kind == "mark" and value in "{;"
        if kind == "mark":
            depth += (value == "{") - (value == "}")
            if depth > MAX_DEPTH:
                raise placed_at(GraphError(f"braces nest more than {MAX_DEPTH} deep"), text, start)
            yield Token(_MARKS[value], value, start)
        elif kind == "word":
            yield Token(value.upper() if value.lower() in _KEYWORDS else "ID", value, start)
        elif kind == "quoted":
            yield Token("QUOTED", unquote(value), start)
        elif kind == "html":
            position = _html_end(text, start)
            yield Token("QUOTED", text[start + 1 : position - 1], start)
        elif kind == "end":
            yield Token("$END", "", len(text.rstrip()))
            return
        elif text.startswith("<-", start):
            message = "DOT has only ->; write <-> as [dir=both] and <- as [dir=back]"
            raise NotDot(ParseError(message), start)
        elif kind == "undirected":
            raise NotDot(unsupported_class("-- is an undirected edge"), start)
        else:
            found = describe_stray(text, start)
            raise NotDot(ParseError(f"expected a name or ->, found {found}"), start)


def _plain_chain(edge: re.Match[str]) -> Chain:
    pairs = _PLAIN_SETTINGS.findall(edge[3] or "")
    return Chain(
        [[Token("ID", edge[end].strip('"'), edge.start(end))] for end in (1, 2)],
        {key.strip('"'): value.strip('"') for key, value in pairs},
    )


def _html_end(text: str, start: int) -> int:
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.end()
    raise NotDot(ParseError("expected '>' to close the HTML string that begins here"), start)


def _expectation(previous: Token | None, expected: set[str]) -> str:
    if previous is None or previous.type == "STRICT":
        return "digraph"
    after = {
        "_ARROW": "a name or '{' after ->",
        "_EQUALS": "a value after '='",
        "_COLON": "a port after ':'",
        "_PLUS": "a quoted string after '+'",
        **dict.fromkeys(["DIGRAPH", "SUBGRAPH"], f"'{{' after {previous}"),
        **dict.fromkeys(["GRAPH", "NODE", "EDGE"], f"'[' after {previous}"),
    }
    if previous.type in after:
        return after[previous.type]
    if "$END" in expected:
        return "the text to end with the '}' that closes the digraph"
    if "_RIGHT" in expected and "_CLOSE" not in expected:
        return "an attribute or ']'"
    return "a name, an arrow or a closing bracket" if "ID" in expected else "'{'"


class _Statements(Transformer):
    def start(self, children: list[Any]) -> tuple[bool, list[Statement]]:
        return children[0] is not None, _statements(children)

    def chain(self, children: list[Any]) -> Chain:
        end = len(children)
        while isinstance(children[end - 1], dict):
            end -= 1
        return Chain(children[:end], _merged(children[end:]))

    def names(self, children: list[Token]) -> list[Token]:
        return children

    def ported(self, children: list[Token]) -> Token:
        return children[0]

    def subgraph(self, children: list[Any]) -> Subgraph:
        return Subgraph(children[0], _statements(children[1:]))

    def head(self, children: list[Token]) -> str | None:
        return str(children[1]) if len(children) > 1 else None

    def defaults(self, children: list[Any]) -> Defaults:
        return Defaults(children[0], children[0].lower(), _merged(children[1:]))

    def setting(self, children: list[Token]) -> Defaults:
        return Defaults(children[0], "graph", self.attribute(children))

    def attributes(self, children: list[Settings]) -> Settings:
        return _merged(children)

    def attribute(self, children: list[Any]) -> Settings:
        return {str(children[0]): str(children[1]) if len(children) > 1 else None}

    def joined(self, children: list[Token]) -> Token:
        return Token("QUOTED", "".join(children), children[0].start_pos)


def _statements(children: list[Any]) -> list[Statement]:
    statements: list[Statement] = []
    for child in children:
        if isinstance(child, Token) and child.type == "PLAIN":
            statements += child.value
        elif isinstance(child, Chain | Defaults):
            statements.append(child)
    return statements


def _merged(parts: list[Settings]) -> Settings:
    return {key: value for part in parts for key, value in part.items()}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Statements())
