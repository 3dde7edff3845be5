"""What the attributes of nodes and edges mean, in any graph format.

An attribute that might change the causal meaning is honoured or refused. The rest are kept.
"""

import re
from difflib import get_close_matches
from functools import lru_cache

from symid.errors import GraphError, ParseError

Attributes = list[tuple[str, str]]
"""Keys and values as written. An attribute that stands alone has the value ``""``."""

# Each spelling of a mark, and the argument of Graph that it fills.
_MARKS = {
    **dict.fromkeys(["exposure", "e", "source"], "exposures"),
    **dict.fromkeys(["outcome", "o", "target"], "outcomes"),
    **dict.fromkeys(["latent", "l", "unobserved", "u", "hidden", "unmeasured"], "latent"),
    **dict.fromkeys(["adjusted", "a"], "adjusted"),
    **dict.fromkeys(["selected", "s", "selection"], "selected"),
    "population": "populations",
}
_NOT_LATENT = {"observed", "measured"}
# Words near "population", and `type=population`, are common in graphs that mean no marker.
_MARK_WORDS = {word for word in _MARKS if len(word) > 1} - {"population"} | _NOT_LATENT
_TRUTH = {
    **dict.fromkeys(["", "1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
_KIND_KEYS = {"type", "kind", "role", "status", "class", "node_type", "edge_type"}
_EDGE_KINDS = {"bidirected", "bidirectional", "undirected", "confounded", "confounding"}
_OTHER_KINDS = {"circle", "partially_directed", "nondirected", "--", "---", "o->", "o-o"}
# An edge that ends at a cluster, or whose ends are described in another tool's terms.
_OTHER_END_KEYS = {"lhead", "ltail", "arrows", "marks", "endpoint1", "endpoint2"}
_UNSEEN_COLOUR = re.compile(r"none|invis|transparent|#[0-9a-f]{6}00")
_ZERO = re.compile(r"0+(?:\.0*)?|\.0+")
_END_KEYS = {"dir", "arrowhead", "arrowtail"}
_POINTED_ENDS = {"normal", "onormal", "vee", "open", "empty"}
# Whether Graphviz draws the (tail, head) end for each value of dir.
_DRAWN_ENDS = {
    "forward": (False, True),
    "back": (True, False),
    "both": (True, True),
    "none": (False, False),
}
_ARROWS = {(False, True): "->", (True, False): "<-", (True, True): "<->"}


def unsupported_class(evidence: str) -> GraphError:
    """The error for a graph with undirected or partly directed edges."""
    return GraphError(
        f"this graph class is not supported: {evidence}",
        "a causal diagram has directed (->) and bidirected (<->) edges; for a PDAG, MAG or PAG, "
        "give PartialGraph or symid.read text such as 'pdag { A -- B }', or Tetrad's text",
        command="a causal diagram has directed (->) and bidirected (<->) edges; write a PDAG, MAG "
        "or PAG as in 'pdag { A -- B }', or as Tetrad does",
    )


def read_mark(key: str, value: str) -> tuple[str, bool] | None:
    """Return the mark that a node's attribute sets or clears, or None if it is no mark."""
    word, answer = _plain(key), _plain(value)
    if word in _KIND_KEYS and answer in _MARK_WORDS:
        word, answer = answer, ""
    if _is_reference(word, answer):
        return None
    if word in _MARKS or word in _NOT_LATENT:
        if answer not in _TRUTH:
            raise ParseError(f"expected true or false for the mark {key!r}, found {value!r}")
        if word in _NOT_LATENT:
            return "latent", not _TRUTH[answer]
        return _MARKS[word], _TRUTH[answer]
    if word in _END_KEYS:
        raise ParseError(f"{key!r} is an attribute of edges; write it after each edge")
    if answer in _TRUTH and (nearest := _nearest_mark(word)):
        raise ParseError(f"{key!r} is not a mark; did you mean {nearest!r}?")
    return None


def read_edge(arrow: str, attributes: Attributes) -> tuple[str, dict[str, str]]:
    """Return the arrow that an edge stands for, and the attributes that remain to be kept."""
    ends: dict[str, str] = {}
    kept = {}
    for key, value in attributes:
        word, answer = _plain(key), _plain(value)
        if word in _END_KEYS:
            ends[word] = answer
        elif _is_mark(word, answer):
            raise ParseError(f"{key!r} marks a node, not an edge; give the node its own statement")
        elif _changes_edge(word, answer):
            raise ParseError(
                f"{key + '=' + value if value else key} may change what the edge means; "
                "remove it, and write the edge as -> or <->, or leave the edge out"
            )
        else:
            kept[key] = value
    return (_drawn_arrow(arrow, ends) if ends else arrow), kept


def changes_meaning(key: str, value: str) -> bool:
    """Whether an attribute would bear on the causal meaning of a node or an edge."""
    word, answer = _plain(key), _plain(value)
    if word == "arrowhead":
        return answer not in _POINTED_ENDS
    if word == "dir":
        return answer != "forward"
    return word in _END_KEYS or _is_mark(word, answer) or _changes_edge(word, answer)


def _plain(text: str) -> str:
    return text.strip().lower()


@lru_cache(maxsize=256)
def _nearest_mark(word: str) -> str | None:
    return next(iter(get_close_matches(word[:20], _MARK_WORDS, n=1, cutoff=0.8)), None)


def _is_reference(word: str, answer: str) -> bool:
    """Whether this is a citation, the window for a link or a count of people, and no mark."""
    if word == "population":
        return not _TRUTH.get(answer)
    return word in ("source", "target") and answer not in _TRUTH


def _is_mark(word: str, answer: str) -> bool:
    # With a value, one letter is more likely a coefficient: X -> M [a=0.5].
    return (
        (word in _MARK_WORDS and not _is_reference(word, answer))
        or (word in _MARKS and not answer)
        or (word in _KIND_KEYS and answer in _MARK_WORDS)
    )


def _changes_edge(word: str, answer: str) -> bool:
    return (
        word in _EDGE_KINDS
        or (
            word in _KIND_KEYS
            and (answer in _EDGE_KINDS or answer in _OTHER_KINDS or "<" in answer)
        )
        or (word == "directed" and not _TRUTH.get(answer))
        or (word == "style" and "invis" in answer)
        or (word == "color" and bool(_UNSEEN_COLOUR.fullmatch(answer)))
        or (word in ("penwidth", "arrowsize") and bool(_ZERO.fullmatch(answer)))
        or (word in ("arrow", "edge") and answer not in ("->", "-->", "last"))
        or word in _OTHER_END_KEYS
    )


def _drawn_arrow(arrow: str, ends: dict[str, str]) -> str:
    """Apply Graphviz's dir, arrowtail and arrowhead."""
    written = ", ".join(f"{key}={value}" for key, value in ends.items())
    direction = ends.get("dir", "both" if arrow == "<->" else "forward")
    if direction not in _DRAWN_ENDS:
        raise ParseError(f"expected forward, back or both for dir, found {direction!r}")
    pointed = []
    for key, drawn in zip(("arrowtail", "arrowhead"), _DRAWN_ENDS[direction], strict=True):
        shape = ends.get(key, "normal" if drawn else "none")
        if shape != "none" and shape not in _POINTED_ENDS:
            raise unsupported_class(f"{key}={shape} is neither an arrowhead nor a tail")
        if shape != "none" and not drawn and "dir" not in ends:
            raise ParseError(f"{key}={shape} contradicts dir={direction}")
        pointed.append(drawn and shape != "none")
    meant = _ARROWS.get((pointed[0], pointed[1]))
    if meant is None:
        raise unsupported_class(f"{written} makes an edge undirected")
    if arrow != "->" and not arrow == meant == "<->":
        raise ParseError(f"{written} is ambiguous after {arrow}; remove it")
    return meant
