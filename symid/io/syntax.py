"""The syntax of dagitty text: from characters to statements, or to an error in plain words."""

import re
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from symid.errors import GraphError, ParseError, SymidError
from symid.io.attributes import Attributes, unsupported_class
from symid.names import unescape

MAX_DEPTH = 50

# Python's \w leaves out combining marks: decomposed accents, and the vowels of many scripts.
LETTERS = r"\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff\u3099\u309a"
SKIPPED = r"(?>(?:[\s\ufeff\u200b]++|(?:(?<![\w.])\#|//)[^\r\n]*+|/\*.*?\*/)*)"
"""A pattern for any run of spaces and comments."""
_LETTER = rf"[{LETTERS}.]"
_QUOTED = r'"[^"\\]*(?:\\.[^"\\]*)*"|“[^”\n]*”'
# The circle of "A o-> B" would otherwise pass for a node called o.
_CIRCLED = r'(?<=[\w."”}])[ \t]+o-+(?:>|o\b)?|[<-]-+o(?=[ \t]+[\w"“{])'

# There are no keywords, so a node may have any name. A header is read as names before a group.
# Large files are mostly bare edges, which are faster to take as one token, PLAIN.
_GRAMMAR = rf"""
start: (chain | plain | setting | SEPARATOR)*
chain: (NAME | group) (ARROW (NAME | group))* attributes*
plain: PLAIN
group: OPEN (chain | plain | setting | SEPARATOR)* "}}"
setting: NAME "=" VALUE
attributes: "[" (attribute | SEPARATOR)* "]"
attribute: NAME ("=" VALUE)?

OPEN: "{{"
PLAIN.1: /\w+ -> \w+(?:(?=;)|\r?\n\s*(?=\w))/
SEPARATOR: /[;,]/
NAME: /{_LETTER}+|{_QUOTED}/s
VALUE: /[-+]?{_LETTER}+(?:(?<=[eE])[-+][0-9]+)?|{_QUOTED}/s
ARROW.2: /{_CIRCLED}|[<@]?[-–—−]+[>@]?|[→←↔⟶⟵⟷⇒⇐⇔➔➜➝➞][\ufe0e\ufe0f]?/
SKIPPED: /[\s\ufeff\u200b]+|(?:(?<![\w.])#|\/\/)[^\r\n]*|\/\*.*?\*\//s
%ignore SKIPPED
"""

_ARROWS = {
    **dict.fromkeys(["->", "-->", "–>", "—>", "−>", *"→⟶⇒➔➜➝➞"], "->"),
    **dict.fromkeys(["<-", "<--", "<–", "<—", "<−", *"←⟵⇐"], "<-"),
    **dict.fromkeys(["<->", "<-->", "<–>", "<—>", "<−>", *"↔⟷⇔"], "<->"),
}
# Editors add a selector that picks the plain or the emoji form of an arrow.
_ARROWS |= {a + form: to for a, to in _ARROWS.items() if len(a) == 1 for form in "\ufe0e\ufe0f"}
_PARTIAL_ARROWS = {
    written: arrow
    for arrow in ("--", "@->", "<-@", "@-@", "@--", "--@")
    for written in (arrow, arrow.replace("@", "o"))
} | {"---": "--"}
_BRACKETED_BODY = re.compile(r"\s*(dag|digraph)\b[ \w]*+\s*([\[(])", re.IGNORECASE)
_NAME_BREAK = re.compile(r"<?-+>|<-|[;,=\n{}\[\]→←↔]")
_QUOTE_HINT = 'a name with spaces or punctuation needs double quotes, as in "IL-6"'


class Group(NamedTuple):
    """Statements in braces."""

    start: Token
    statements: list["Statement"]


class Chain(NamedTuple):
    """Names or groups joined by arrows. With no arrow, it declares nodes."""

    operands: list[Token | Group]
    arrows: list[str]
    attributes: Attributes

    @property
    def start(self) -> Token:
        """The first token."""
        first = self.operands[0]
        return first.start if isinstance(first, Group) else first


class Setting(NamedTuple):
    """An attribute of the whole graph, such as ``bb="0,0,1,1"``."""

    start: Token
    value: str


Statement = Chain | Setting | Token
"""A bare token is a semicolon or a comma."""


def header_pattern(kinds: str) -> re.Pattern[str]:
    """Match ``[strict] kind [name] {`` at the start of a text."""
    name = rf'(?:{_LETTER}++|"(?>(?:[^"\\]++|\\.)*)"|<(?!-)[^{{>]*+>|-[0-9.]++)'
    return re.compile(
        rf"{SKIPPED}(?:strict\b{SKIPPED})?(?P<kind>{kinds})\b{SKIPPED}(?:{name}{SKIPPED})?\{{",
        re.IGNORECASE | re.DOTALL,
    )


def unquote(token: str) -> str:
    """Return the text that a name or value stands for."""
    if token[0] == '"':
        return unescape(token[1:-1])
    return token[1:-1] if token[0] == "“" else str(token)


def placed(error: SymidError, token: Token | UnexpectedCharacters) -> SymidError:
    """Return the error with the line and column of `token` in front."""
    return error.at(f"line {token.line}, column {token.column}")


def parse_statements(text: str, partial: bool = False) -> list[Statement]:
    """Split text into its statements. Only a `partial` graph has circles and undirected edges."""
    parser = _parser().parse_interactive(text)
    unclosed: list[Token] = []
    previous = None
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            kind = token.type
            if kind == "ARROW" and token not in _ARROWS:
                if not (partial and token.strip() in _PARTIAL_ARROWS):
                    raise placed(_bad_arrow(token, text), token)
                token = token.update(value=_PARTIAL_ARROWS[token.strip()])
            parser.feed_token(token)
            previous = token
            if kind in ("OPEN", "LSQB"):
                unclosed.append(token)
                if len(unclosed) > MAX_DEPTH:
                    raise placed(GraphError(f"braces nest more than {MAX_DEPTH} deep"), token)
            elif kind in ("RBRACE", "RSQB"):
                unclosed.pop()
        return parser.feed_eof(previous)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explain(error, text, previous, unclosed) from None


class _Statements(Transformer):
    def start(self, children: list[Statement]) -> list[Statement]:
        return children

    def chain(self, children: list[Any]) -> Chain:
        end = len(children)
        while isinstance(children[end - 1], list):
            end -= 1
        arrows = [_ARROWS.get(arrow) or str(arrow) for arrow in children[1:end:2]]
        return Chain(children[:end:2], arrows, [pair for part in children[end:] for pair in part])

    def plain(self, children: list[Token]) -> Chain:
        cause, arrow, effect = children[0].split()
        return Chain([children[0].update("NAME", name) for name in (cause, effect)], [arrow], [])

    def group(self, children: list[Any]) -> Group:
        return Group(children[0], children[1:])

    def setting(self, children: list[Token]) -> Setting:
        return Setting(children[0], unquote(children[1]))

    def attributes(self, children: list[Any]) -> Attributes:
        return [child for child in children if not isinstance(child, Token)]

    def attribute(self, children: list[Token]) -> tuple[str, str]:
        return unquote(children[0]), unquote(children[1]) if len(children) > 1 else ""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Statements())


def _bad_arrow(token: Token, text: str) -> SymidError:
    arrow = token.strip()
    if "o" in arrow:
        return unsupported_class(f"{arrow} has a circle (if o is a node, put spaces around it)")
    if "@" in arrow:
        return unsupported_class(f"{arrow} is a partly directed edge")
    if len(arrow) > 1 and not {"<", ">"} & set(arrow):
        return unsupported_class(f"{arrow[:10]} is an undirected edge")
    hint = _quote_hint(text, token.start_pos or 0) if len(arrow) == 1 else ""
    return ParseError(f"expected an arrow (->, <- or <->), found {arrow[:10]!r}{hint}")


def _explain(
    error: UnexpectedCharacters | UnexpectedToken,
    text: str,
    previous: Token | None,
    unclosed: list[Token],
) -> SymidError:
    """Say where the text went wrong, what was expected and what was found."""
    place: Token | UnexpectedCharacters
    if isinstance(error, UnexpectedCharacters):
        place, found = error, describe_stray(text, error.pos_in_stream or 0)
    elif error.token.type != "$END":
        place, found = error.token, repr(error.token.strip()[:30])
    else:
        assert previous is not None  # Empty text is valid.
        place = Token("$END", "", line=previous.end_line, column=previous.end_column)
        found = "the end of the text"
    body = _BRACKETED_BODY.match(text)
    if body and (not unclosed or unclosed[0].start_pos == body.start(2)):
        before = text[: body.start(2)].split("\n")
        stray = isinstance(place, UnexpectedCharacters) and place.pos_in_stream == body.start(2)
        if unclosed or stray:
            place = Token("OPEN", "", line=len(before), column=len(before[-1]) + 1)
            return placed(ParseError(f"expected '{{' after {body[1]}, found {body[2]!r}"), place)
    return placed(ParseError(f"expected {_expectation(previous, unclosed)}, found {found}"), place)


def _expectation(previous: Token | None, unclosed: list[Token]) -> str:
    kind = previous.type if previous else None
    if kind == "ARROW":
        return f"a name or '{{' after {previous}"
    if kind == "EQUAL":
        return "a value after '='"
    options = "a name or an arrow" if kind in ("NAME", "RBRACE") else "a name"
    if not unclosed:
        return options
    opener = unclosed[-1]
    options, closer = ("an attribute", "]") if opener == "[" else (options, "}")
    place = f"line {opener.line}, column {opener.column}"
    return f"{options}, or '{closer}' to close the '{opener}' at {place}"


def describe_stray(text: str, at: int) -> str:
    """Name the character at which no token begins."""
    character = text[at]
    if text.startswith("/*", at):
        return "a comment that is never closed"
    if character in '"“':
        return "a quotation mark that is never closed"
    if character == "\0":
        return "a null character; save the text as UTF-8"
    return repr(character) + _quote_hint(text, at)


def _quote_hint(text: str, at: int) -> str:
    """Advise quotes if the character at this place is part of what could be a name."""
    before = _NAME_BREAK.split(text[max(at - 200, 0) : at])[-1]
    after = _NAME_BREAK.split(text[at + 1 : at + 200])[0]
    touches = before[-1:].isalnum() or after[:1].isalnum()
    is_code = re.search(r'["\\|]|%>%|\(\)', before + text[at] + after)
    is_graph = re.search(r"->|<-|[{\[→←↔]", text)
    helps = touches and is_graph and not is_code and text[at] not in "<>[]{}"
    return f"; {_QUOTE_HINT}" if helps else ""
