"""bnlearn's model strings, such as ``[A][B|A][C|A:B]``."""

import re

from symid.errors import ParseError
from symid.graph import Graph
from symid.io.builder import from_families
from symid.io.lines import plain_text, shown

_FAMILY = re.compile(r"\[([^\[\]]*+)\]")
# R prints a string after "[1]".
_MODEL = re.compile(
    r"""\s*+(?:(?:\[1\][ ]++)?(["']))?(?P<model>(?>(?:\[[^\[\]"]*+\]\s*+)+))(?(1)\1)\s*+"""
)


def recognises(text: str) -> bool:
    """Whether the text is a row of brackets, of which one gives a node's parents."""
    return "|" in text and bool(_MODEL.fullmatch(text))


def parse(text: str) -> Graph:
    """Read a model string."""
    found = _MODEL.fullmatch(plain_text(text))
    if found is None:
        raise ParseError("expected a model string such as [A][B|A][C|A:B]")
    families = []
    for family in _FAMILY.findall(found["model"]):
        child, bar, parents = family.partition("|")
        names = [name.strip() for name in [child, *(parents.split(":") if bar else [])]]
        if not all(names) or ":" in child or "|" in parents:
            raise ParseError(f"expected [node] or [node|parent:parent], found {shown(family)}")
        families.append(names)
    return from_families(families)
