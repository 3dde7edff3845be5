"""igraph's literals, such as ``A -+ B:C, B -+ C``."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from symid.errors import ParseError
from symid.graph import Graph
from symid.io.builder import GraphBuilder
from symid.io.lines import on_line, plain_text, shown
from symid.io.r_syntax import Source, Token, split, statements, unexpected

_QUOTED_OR_COMMENT = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|`[^`\n]*+`|#[^\n]*+""")
_ARROW = re.compile(r"\w\s*+(?:-[-\s]*+\+|\+\s*+-[-\s]*+)\s*+\w")


def recognises(text: str) -> bool:
    """Whether the text has only names and igraph's signs, with an arrow among them."""
    if "+" not in text:
        return False
    bare = _QUOTED_OR_COMMENT.sub(lambda found: "" if found[0][0] == "#" else "q", text)
    return not re.search(r"[^-+\w\s.,:]", bare) and bool(_ARROW.search(bare))


def parse(text: str) -> Graph:
    """Read the arguments of ``graph_from_literal``."""
    return from_literal(statements(Source(plain_text(text), 1, "", False)))


def from_literal(chains: Iterable[list[Token]]) -> Graph:
    """Read chains of names, in which ``+`` is an arrowhead and ``:`` joins names into a set."""
    builder = GraphBuilder()
    for chain in chains:
        runs = [list(run) for _, run in groupby(chain, _is_stroke)]
        for end in (chain[0], chain[-1]):
            if _is_stroke(end):
                raise unexpected(end, "a name at each end of an arrow")
        sides = [_members(run) for run in runs[::2]]
        builder.nodes.update(dict.fromkeys(name for side in sides for name in side))
        for (left, right), strokes in zip(pairwise(sides), runs[1::2], strict=True):
            drawn = "".join(stroke.text for stroke in strokes)
            if not re.fullmatch(r"-+\+|\+-+", drawn):
                problem = f"{shown(drawn)} is not an arrow in one direction"
                remedy = "write -+ or +-, or use dagitty's A <-> B for a hidden common cause"
                raise on_line(strokes[0].line, ParseError(problem, remedy))
            builder.connect(left, "->" if drawn[0] == "-" else "<-", right, [])
    return builder.build()


def _is_stroke(token: Token) -> bool:
    return token.kind in ("-", "+")


def _members(tokens: list[Token]) -> list[str]:
    parts = split(tokens, ":")
    for part in parts:
        if len(part) != 1 or part[0].kind not in ("name", "string", "number"):
            raise unexpected((part or tokens)[-1], "one name between arrows, commas and colons")
    return [part[0].text for part in parts]
