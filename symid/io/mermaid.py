"""Mermaid flowcharts. A node is named by its identifier; the text in its shape is its label."""

import re

from symid.errors import ParseError, SymidError
from symid.graph import Graph
from symid.io.builder import GraphBuilder
from symid.io.lines import on_line, plain_text, shown
from symid.io.syntax import LETTERS

_HEADER = re.compile(
    r"\s*+(?>(?:```[{\w}]*+\s++)?)(?>(?:---\s.*?\n---\s)?)(?>(?:\s++|%%\{.*?\}%%|%%[^\n]*+)*)"
    r"(?:graph|flowchart)[ \t]++(?:T[BD]|BT|LR|RL)[ \t]*+(?:[;\r\n]|\Z)",
    re.DOTALL,
)
_ID = rf"[{LETTERS}]++(?>(?:[-.][{LETTERS}]++)*)"
_GAP = re.compile(r"(?>(?:[\s;]++|%%[^\n]*+)*)")
_END = re.compile(r"[ \t]*+(?:[;\n]|%%|\Z)")
_KEYWORD = re.compile(
    r"(subgraph|end|direction|classDef|class|style|linkStyle|click|accTitle|accDescr)"
    r"(?=[\s;:]|\Z)(?![ \t]*+(?:[-=<&]|:::))([^\n;]*+)"
)
_NODE = re.compile(
    rf"""[ \t]*+(?P<id>{_ID})
    (?:[ ]?(?:[\[({{]++|>)
        (?:[/\\]?"(?P<quoted>[^"]*+)"[/\\]?|(?P<label>[^\[\](){{}}"\n]*+))[\])}}]++)?
    (?::::(?P<class>{_ID}))?(?P<more>[ \t]*+&)?""",
    re.X,
)
_LINK = re.compile(
    r"""\s*+(?P<start><|[ox](?=[-=]))?
    (?:(?P<plain>-{2,}+[>ox]|={2,}+[>ox]|-\.++-[>ox]?|-{3,}+|={3,}+|~{3,}+)
      |(?:--|==|-\.)(?P<text>(?>(?:(?!--|==|\.-)[^\n;])+))(?P<rest>(?:-{2,}+|={2,}+|\.-)[>ox]?))
    (?:[ \t]*+\|(?P<label>[^|\n]*+)\|)?\s*+""",
    re.X,
)
_MARKS = {"exposure", "outcome", "adjusted", "selected", "latent", "unobserved", "unmeasured"}


def recognises(text: str) -> bool:
    """Whether the text begins as a flowchart does."""
    return bool(_HEADER.match(text))


def parse(text: str) -> Graph:
    """Read a flowchart. ``<-->`` is a bidirected edge, and a class such as latent is a mark."""
    text = plain_text(text)
    header = _HEADER.match(text)
    if header is None:
        raise ParseError("expected a Mermaid flowchart, which begins as 'flowchart LR' does")
    chart, at = _Chart(text), header.end()
    while (at := _past_gap(text, at)) < len(text):
        try:
            at = chart.read_statement(at)
        except SymidError as error:
            raise on_line(text.count("\n", 0, at) + 1, error) from None
    return chart.build()


def _past_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


class _Chart:
    def __init__(self, text: str) -> None:
        self.text, self.builder = text, GraphBuilder()
        self.subgraphs: set[str] = set()
        self.classes: list[tuple[str, str]] = []

    def read_statement(self, at: int) -> int:
        """Read the statement that begins here, and return where it ends."""
        if keyword := _KEYWORD.match(self.text, at):
            words = re.findall(_ID, keyword[2])
            if keyword[1] == "subgraph":
                self.subgraphs.update(words[:1])
            elif keyword[1] == "class":
                self.classes += [(name, words[-1]) for name in words[:-1]]
            return keyword.end()
        left, at = self._nodes(at)
        while link := _LINK.match(self.text, at):
            right, at = self._nodes(link.end())
            self._connect(left, link, right)
            left = right
        if not _END.match(self.text, at):
            raise self._unexpected("an arrow such as -->", at)
        return at

    def _nodes(self, at: int) -> tuple[list[str], int]:
        names = []
        while node := _NODE.match(self.text, at):
            name, at = node["id"], node.end()
            names.append(name)
            self.builder.nodes[name] = None
            if label := node["quoted"] or (node["label"] or "").strip("/\\ "):
                self.builder.describe([name], [("label", label)])
            if node["class"]:
                self.classes.append((name, node["class"]))
            if not node["more"]:
                return names, at
        raise self._unexpected("a node", at)

    def _connect(self, left: list[str], link: re.Match[str], right: list[str]) -> None:
        end = (link["plain"] or link["rest"])[-1]
        if end == "~":
            return  # An invisible link only arranges the picture.
        if end != ">" or link["start"] in ("o", "x"):
            raise ParseError(f"{shown(link[0].strip())} is no causal arrow", "write --> or <-->")
        label = (link["label"] or link["text"] or "").strip(' "')
        arrow = "<->" if link["start"] else "->"
        self.builder.connect(left, arrow, right, [("label", label)] if label else [])

    def _unexpected(self, expected: str, at: int) -> ParseError:
        found = self.text[at : at + 50].partition("\n")[0].strip()
        return ParseError(f"expected {expected}, found {shown(found) if found else 'nothing'}")

    def build(self) -> Graph:
        if both := self.subgraphs & self.builder.nodes.keys():
            raise ParseError(f"{shown(min(both))} is a subgraph", "draw the arrows to its nodes")
        for name, word in self.classes:
            if word.lower() in _MARKS and name not in self.subgraphs:
                if name not in self.builder.nodes:
                    raise ParseError(f"{shown(name)} has the class {word}, but is no node")
                self.builder.describe([name], [(word.lower(), "")])
            elif word.lower() in _MARKS:
                raise ParseError(f"{shown(name)} is a subgraph", f"give its nodes the class {word}")
        return self.builder.build()
