"""What the text after an equals sign spells, and whether it is arithmetic."""

import re
from collections.abc import Container

from symid.formula.letters import LETTER, is_small_letter
from symid.formula.parser.latex_input import from_latex, is_latex, is_mathematical

_MARKS = re.compile(r"(.+?)((?:['′*]|\^\*|\^\{\*\})*)", re.DOTALL)
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_OPERAND = re.compile(rf"({_NUMBER})?([^\W\d][\w.]*)?")
_OPERATOR = re.compile(r"(\*\*|[-−+*/^×·<>&])")
_NEGATIONS = "-−~!¬"


def spelling(written: str) -> str | None:
    r"""The word in plain characters, such as x1* for ``x_{1}^*``; None for ``\text{...}``."""
    match = _MARKS.fullmatch(written)
    assert match is not None
    stem, marks = match.groups()
    if is_latex(stem):
        if not is_mathematical(stem):
            return None
        stem = from_latex(stem)
    return stem + re.sub(r"[\^{}]", "", marks).replace("′", "'")


def is_arithmetic(word: str, variable: str, nodes: Container[str]) -> bool:
    """Whether a word such as X+1 or 2x computes a value; 18-25, A+, n/a and non-smoker do not."""
    negated = word[0] in _NEGATIONS
    pieces = _OPERATOR.split(word[negated:])
    operands = [_OPERAND.fullmatch(piece) if piece else None for piece in pieces[::2]]
    if not all(operands):
        return False
    pairs = [operand.groups("") for operand in operands if operand]
    names = [name for _, name in pairs if name]

    def is_variable(name: str) -> bool:
        return name in nodes or (is_small_letter(name) and name[0] == variable[0].lower())

    def is_quantity(name: str) -> bool:
        return is_variable(name) or is_small_letter(name)

    if len(pairs) == 1:
        # A unit is no factor: 10k and 5g are text.
        factor, name = pairs[0]
        in_product = factor and LETTER.fullmatch(name) and name.upper() == variable.upper()
        return bool(in_product or (factor and name in nodes) or (negated and is_quantity(name)))
    if pairs[0] == ("", variable) or not {"-", "/"}.issuperset(pieces[1::2]):
        return any(map(is_quantity, names))
    # Hyphens and slashes also join words.
    return any(map(is_variable, names)) and all(map(is_quantity, names))
