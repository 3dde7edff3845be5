"""The structure of a Bayesian network in BIF. Its probabilities are not read."""

import re

from symid.errors import ParseError
from symid.graph import Graph
from symid.io.builder import from_families
from symid.io.lines import shown
from symid.io.syntax import SKIPPED

_NAME = r'"[^"\n]++"|[^\s"(){}|,;]++'
_HEADER = re.compile(rf"{SKIPPED}network\b[^{{}}\n<>]*+\s*+\{{", re.DOTALL)
_PIECE = re.compile(
    rf"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"[^"\n]*+"|\bproperty\b[^;\n]*+
    |\bvariable\s++(?P<variable>{_NAME})\s*+(?=\{{)
    |\bprobability\s*+\((?P<family>[^()]*+)\)""",
    re.X | re.DOTALL,
)


def recognises(text: str) -> bool:
    """Whether the text begins as BIF does."""
    return bool(_HEADER.match(text) and re.search(rf"\bvariable\s++(?:{_NAME})\s*+\{{", text))


def parse(text: str) -> Graph:
    """Read each variable's parents from the head of its probability block."""
    variables, families = [], []
    for piece in _PIECE.finditer(text):
        if piece["variable"]:
            variables.append(piece["variable"].strip('"'))
        elif (family := piece["family"]) is not None:
            # Older files have no bar: the first name is the child.
            child, bar, _ = family.partition("|")
            names = [name.strip('"') for name in re.findall(_NAME, family)]
            if not names or (bar and len(re.findall(_NAME, child)) != 1):
                raise ParseError(f"expected one variable before '|', found {shown(family)}")
            families.append(names)
    if not variables:
        raise ParseError("expected BIF, with a block 'variable A { ... }' for each node")
    if odd := set(variables) ^ {family[0] for family in families}:
        raise ParseError(f"{shown(min(odd))} needs both a variable block and a probability block")
    return from_families(families)
