"""Find the graphs in an R script, R Markdown or Quarto. Nothing is evaluated."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from symid.errors import GraphError, ParseError, SymidError, unknown_name
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.io import bnlearn, dagitty, igraph, lavaan, old_dagitty
from symid.io.lines import on_line, shown
from symid.io.r_syntax import MAX_DEPTH, Token, call, is_one_call, script_tokens, split

MAX_GRAPHS = 500

_MAKERS = ("dagitty", "dagify", "check_dag", "model2network", "graph_from_literal", "graph.formula")
_CALL = re.compile(rf"^[^#!/\n]*?\b(?:{'|'.join(_MAKERS)})[ \t]*+\(", re.M)
_FENCE = re.compile(r"[ \t>]*+```++[ \t]*+(.*)")
_R_CHUNK = re.compile(r"\{?\.?r\b", re.I)
_PIPES = {"|>", "%>%", "%<>%", "%T>%"}
_SETTERS = {
    "exposures": "exposures",
    "outcomes": "outcomes",
    "latents": "latent",
    "adjustedNodes": "adjusted",
}
_CHANGERS = {"setVariableStatus", "dag_prune", "dag_saturate", "add_edges", "delete_edges"}
_CHANGERS |= {"set.arc", "drop.arc", "reverse.arc", "backDoorGraph", "ancestorGraph", "moralize"}
_CHANGERS |= {"toMAG", "equivalenceClass", "orientPDAG", "canonicalize"}
_CHANGERS |= {"set.edge.attribute", "set_edge_attr"}


class _Call(NamedTuple):
    name: str
    """The variable that takes the result, or nothing."""
    function: Token
    arguments: list[list[Token]]
    span: range
    """The places of its tokens, with those of the pipes that follow."""


def recognises(text: str) -> bool:
    """Whether the text is R code that makes a graph, and is more than one bare ``dagify``."""
    if "(" not in text or not _CALL.search(text) or is_one_call(text):
        return False
    try:
        return any(_is_maker(*pair) for pair in pairwise(script_tokens(_code(text))))
    except ParseError:
        return False


def parse(text: str, name: str | None = None, kind: str | None = None) -> Graph | PartialGraph:
    """Read the one graph in R code, or the one with this name or number."""
    tokens = list(script_tokens(_code(text)))
    closers = _closers(tokens)
    places = [at for at, pair in enumerate(pairwise(tokens)) if _is_maker(*pair)]
    if len(places) > MAX_GRAPHS:
        raise GraphError(f"R code is limited to {MAX_GRAPHS} graphs")
    calls = [_call_at(tokens, at, closers) for at in places]
    chosen = _choose(calls, name)
    return _with_later_marks(_read(chosen, kind), chosen, calls, tokens, closers)


def no_graph() -> ParseError:
    """The error for R code in which no graph is written out."""
    return ParseError(f"found no graph in this R code: no call of {'(), '.join(_MAKERS)}()")


def _code(text: str) -> str:
    """Blank out all of a Markdown document but its R chunks, so that lines keep their numbers."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    kept, inside = [], False
    for line in lines:
        if fence := _FENCE.match(line):
            inside = bool(_R_CHUNK.match(fence[1]))
        kept.append(line if inside and not fence else "")
    return "\n".join(kept if any(kept) else ("" if _FENCE.match(row) else row for row in lines))


def _is_maker(token: Token, following: Token) -> bool:
    return token.kind == "name" and token.text in _MAKERS and following.kind == "("


def _closers(tokens: list[Token]) -> dict[int, int]:
    """The place of the bracket that closes each one."""
    opened, closers = [], {}
    for at, token in enumerate(tokens):
        if token.kind == "(":
            opened.append(at)
            if len(opened) > MAX_DEPTH:
                raise on_line(token.line, GraphError(f"brackets nest more than {MAX_DEPTH} deep"))
        elif token.kind == ")" and opened:
            closers[opened.pop()] = at
    return closers


def _sign(tokens: list[Token], at: int) -> str:
    """The sign at a place, or "name", "string" or "number", or nothing beyond the ends."""
    if not 0 <= at < len(tokens):
        return ""
    return tokens[at].text if tokens[at].kind == "operator" else tokens[at].kind


def _past_pipes(tokens: list[Token], end: int, closers: dict[int, int]) -> int:
    while _sign(tokens, end) in _PIPES:
        end += 4 if _sign(tokens, end + 2) == "::" else 2
        end = closers.get(end, end - 1) + 1
    return min(end, len(tokens))


def _call_at(tokens: list[Token], at: int, closers: dict[int, int]) -> _Call:
    function = tokens[at]
    if (close := closers.get(at + 1)) is None:
        raise ParseError(f"line {function.line}: the '(' of {function.text} is never closed")
    start = at - 2 * (_sign(tokens, at - 1) == "::")
    piped = []
    if _sign(tokens, start - 1) in _PIPES:
        start -= 2
        piped = [tokens[max(start, 0) : start + 1]]
    while _sign(tokens, start - 1) == "(" and _sign(tokens, start - 2) == "name":
        start -= 4 if _sign(tokens, start - 3) == "::" else 2
    end, name = _past_pipes(tokens, close + 1, closers), ""
    if _sign(tokens, start - 1) in ("<-", "<<-", "=") and start > 1:
        name = tokens[start - 2].text
    elif (_sign(tokens, end), _sign(tokens, end + 1)) == ("->", "name"):
        name = tokens[end + 1].text
    inner: list[Token] = []  # It ends at a nested graph, so that no token is copied twice.
    for place in range(at + 2, close):
        inner.append(tokens[place])
        if _is_maker(tokens[place], tokens[place + 1]):
            break
    arguments = [part for part in (*piped, *split(inner, ",")) if part]
    return _Call(name, function, arguments, range(max(start, 0), end))


def _choose(calls: list[_Call], name: str | None) -> _Call:
    if not calls:
        raise no_graph()
    counts = Counter(found.name for found in calls)
    named = {
        found.name if found.name and counts[found.name] == 1 else str(number): found
        for number, found in enumerate(calls, 1)
    }
    if name is None and len(calls) == 1:
        return calls[0]
    if name in named:
        return named[name]
    listed = [f"{key} (line {found.function.line})" for key, found in named.items()]
    problem = f"there are {len(calls):,} graphs"
    if name is not None:
        problem = f"{counts[name] or 'no'} graphs are called {shown(name)}; the file has"
    first = next(iter(named))
    raise ParseError(
        f"{problem}: {', '.join(listed)}",
        f"choose one, as with symid.read(path, name={first!r})",
        command=f"choose one, as with --graph-name {first}",
    )


def _read(found: _Call, kind: str | None) -> Graph | PartialGraph:
    function = found.function
    if function.text in ("dagify", "check_dag"):
        return _read_formulas(found)
    if function.text in ("graph_from_literal", "graph.formula"):
        return igraph.from_literal(part for part in found.arguments if _keyword(part) != "simplify")
    texts = [part for part in found.arguments if _keyword(part) in ("", "x", "string")]
    value = texts[0][2 * bool(_keyword(texts[0])) :] if texts else []
    if [token.kind for token in value] != ["string"]:
        raise _needs_r(function, f"the argument of {function.text}()", "the graph as one string")
    text = "\n" * (value[0].line - 1) + value[0].text
    if function.text == "model2network":
        return bnlearn.parse(text)
    return old_dagitty.parse(text) if old_dagitty.recognises(text) else dagitty.parse(text, kind)


def _read_formulas(found: _Call) -> Graph:
    function, statements = found.function, []
    marks: dict[str, list[Token]] = {}
    fields = {"exposure": "exposures", "outcome": "outcomes", "latent": "latent"}
    if is_check := function.text == "check_dag":
        fields["adjusted"] = "adjusted"
    for part in found.arguments:
        keyword = _keyword(part)
        if keyword in fields:
            marks[fields[keyword]] = _names(part[2:], part[0])
        elif not keyword and not any(_sign(part, i) in ("~", "~~") for i in range(len(part))):
            raise _needs_r(part[0], shown(part[0].text), "each formula, such as y ~ x + z")
        elif not (is_check and keyword == "effect"):
            statements.append(part)
    graph = lavaan.from_dagify(statements)
    first = next((part for part in statements if not _keyword(part)), [])
    if is_check and [_sign(first, i) for i in range(3)] == ["name", "~", "name"]:
        marks["outcomes"] = marks.get("outcomes") or [first[0]]
        marks["exposures"] = marks.get("exposures") or [first[2]]
    return _marked(graph, marks)


def _keyword(argument: list[Token]) -> str:
    return argument[0].text if _sign(argument, 1) == "=" else ""


def _names(value: list[Token], owner: Token) -> list[Token]:
    """The names in ``"a"``, ``c("a", "b")``, ``~ a + b`` or ``NULL``."""
    if [(token.kind, token.text) for token in value] == [("name", "NULL")]:
        return []
    vector, kind = call(value), "string"
    items = vector[1] if vector and vector[0] in ("c", "list") else [value]
    if _sign(value, 0) == "~":
        items, kind = split(value[1:], "+"), "name"
    if any([token.kind for token in item] != [kind] for item in items):
        raise _needs_r(owner, f"the value of {owner.text}", 'the names, as in c("a", "b")')
    return [item[0] for item in items]


def _marked(graph: Graph, marks: dict[str, list[Token]]) -> Graph:
    nodes = set(graph.nodes)
    for token in (token for names in marks.values() for token in names):
        if token.text not in nodes:
            raise ParseError(f"line {token.line}: {unknown_name(token.text, graph.nodes)}")
    return graph.replace(**{field: [t.text for t in names] for field, names in marks.items()})


def _with_later_marks(
    graph: Graph | PartialGraph,
    chosen: _Call,
    calls: list[_Call],
    tokens: list[Token],
    closers: dict[int, int],
) -> Graph | PartialGraph:
    """Honour ``latents(g) <- "U"``, and refuse a graph that the script goes on to change."""
    _refuse_changes(tokens, chosen.span)
    later = (c.span.start for c in calls if c.name == chosen.name)
    stop = next((start for start in later if start > chosen.span.start), len(tokens))
    marks: dict[str, list[Token]] = {}
    for at in range(chosen.span.stop, stop):
        if (tokens[at].kind, tokens[at].text) != ("name", chosen.name):
            continue
        setter = tokens[at - 2]
        if _sign(tokens, at + 1) == "%<>%":
            _refuse_changes(tokens, range(at, _past_pipes(tokens, at + 1, closers)))
        elif _sign(tokens, at + 1) in ("<-", "="):
            end = at + (5 if _sign(tokens, at + 3) == "::" else 3)
            end = _past_pipes(tokens, closers.get(end, end - 1) + 1, closers)
            _refuse_changes(tokens, range(at, end))
        elif setter.text in _SETTERS and [_sign(tokens, at + i) for i in (2, 4, 5)] == [
            "[",
            "]",
            "<-",
        ]:
            raise _needs_r(setter, f"{setter.text}({chosen.name})", "all the names at once")
        elif setter.text in _SETTERS and _sign(tokens, at + 2) in ("<-", "="):
            end = closers.get(at + 4, at + 3) + 1
            end += _sign(tokens, end) in ("[", "$", *_PIPES)
            names = _names(tokens[at + 3 : end], setter)
            before = marks.setdefault(_SETTERS[setter.text], names)
            if {token.text for token in before} != {token.text for token in names}:
                problem = f"{setter.text}({chosen.name}) is set a second time"
                raise on_line(setter.line, ParseError(problem, "keep the one that is meant"))
    if marks and isinstance(graph, PartialGraph):
        raise ParseError(f"write the marks of a {graph.kind.upper()} in its text, as X [exposure]")
    return _marked(graph, marks) if marks and isinstance(graph, Graph) else graph


def _refuse_changes(tokens: list[Token], span: range) -> None:
    for token in tokens[span.start : span.stop]:
        if token.kind == "name" and token.text in _CHANGERS:
            raise _needs_r(token, f"the graph after {token.text}()", "that graph")


def _needs_r(token: Token, what: str, instead: str) -> SymidError:
    problem = f"only running R could give {what}, and symid runs no code"
    return on_line(token.line, ParseError(problem, f"write out {instead}"))
