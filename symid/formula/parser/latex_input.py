"""Read back the names that `symid.latex_names` writes, and LaTeX's marks around mathematics."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from symid.latex_names import ACCENTS, GREEK, SYMBOLS, name_to_latex

_CHARACTERS = {written: character for character, written in SYMBOLS.items() if character != "µ"}
_MARKS = {command: mark for mark, command in ACCENTS.items()}
_WORDS = r"\\(?:text|textit|textrm|mathrm|mathit|operatorname)\{((?:[^{}\\]|\\[_%&#$])*)\}"
_PIECE = "|".join([_WORDS, *map(re.escape, _CHARACTERS)])
_LETTER = (
    rf"\\({'|'.join(GREEK.values())})(?![A-Za-z])|\\({'|'.join(_MARKS)})\{{([A-Za-z])\}}"
    r"|([^\W\d_]+(?=_\{))"
)
_MATHEMATICAL = rf"(?:{_LETTER})(?:_\{{(\w+)\}}|_([0-9]))?"
_CODE_POINT = re.compile(r"\[U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})\]")
_FENCES = [("$$", "$$"), ("$", "$"), (r"\(", r"\)"), (r"\[", r"\]")]

LATEX_NAME = rf"{_MATHEMATICAL}|(?:{_PIECE})+"
"""The pattern of a name in LaTeX."""


def without_fences(text: str) -> str:
    """Put spaces in place of the dollar signs around mathematics, so that columns stay true."""
    inner = text.strip()
    for opening, closing in _FENCES:
        if len(inner) > 2 * len(opening) and inner.startswith(opening) and inner.endswith(closing):
            start = text.index(opening) + len(opening)
            return (
                text[:start].replace(opening, " " * len(opening))
                + inner[len(opening) : -len(closing)]
            )
    return text


def is_latex(written: str) -> bool:
    """Whether a name or value, which is not in quotes, is written in LaTeX."""
    return ("\\" in written or "{" in written) and re.fullmatch(LATEX_NAME, written) is not None


def is_mathematical(written: str) -> bool:
    """Whether this is a letter with a subscript, which may stand for X1 as well as for X_1."""
    return re.fullmatch(rf"\{{?{_MATHEMATICAL}\}}?", written) is not None


def from_latex(written: str) -> str:
    r"""Return the plainest name that is written so.

    Examples
    --------
    >>> [from_latex(name) for name in ["X_{1}", r"\beta", r"\text{dose}\_\text{mg}"]]
    ['X1', 'beta', 'dose_mg']
    """
    if match := re.fullmatch(_MATHEMATICAL, written):
        greek, accent, accented, letter, subscript, digit = match.groups("")
        letter = greek or letter or normalize("NFC", accented + _MARKS[accent])
        subscript += digit
        return f"{letter}_{subscript}" if subscript.strip("0123456789") else letter + subscript
    pieces = (
        _CHARACTERS.get(piece[0]) or piece[1].replace("\\", "")
        for piece in re.finditer(_PIECE, written)
    )
    return _CODE_POINT.sub(lambda code: chr(int(code[1], 16)), "".join(pieces))


def by_appearance(nodes: Iterable[str]) -> dict[str, list[str]]:
    """Group the nodes that LaTeX sets alike."""
    groups = defaultdict(list)
    for node in sorted(nodes):
        groups[name_to_latex(node)].append(node)
    return dict(groups)
