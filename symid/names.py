"""How node names are ordered and written in text."""

import re
from collections.abc import Iterable
from functools import lru_cache

Names = str | Iterable[str]
"""One name, or any iterable of names."""

_DIGITS = re.compile(r"([0-9]+)")
_BARE = re.compile(r"[^\W\d]\w*")
# What moves the cursor, reorders or breaks a line, or cannot be seen. Joiners belong to scripts.
_CONTROL = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff"
    r"\ufff9-\ufffb]"
)
_ESCAPE = re.compile(r'\\(?:(["\\])|u([0-9a-fA-F]{4})|\r?\n)')


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> tuple[str, str]:
    """Sort names as people do: X2 before X10, and case only as a tie-break."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.casefold()), name


def sort_names(names: Iterable[str]) -> list[str]:
    """Return the names in the one order that all output uses."""
    return sorted(names, key=name_key)


def printable(text: str) -> str:
    r"""Write each control character, line breaks included, as an escape such as ``\u001b``."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def quote(name: str) -> str:
    """Write a name so that a terminal shows it, and graph and formula text read it back."""
    if _BARE.fullmatch(name):
        return name
    return '"' + printable(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def unescape(text: str) -> str:
    """Read what stands between double quotes. A backslash that begins no escape is itself."""
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2] is None:
        return escape[1] or ""
    character = chr(int(escape[2], 16))
    return character if _CONTROL.match(character) else escape[0]


def format_set(names: Iterable[str]) -> str:
    """Write names as ``{A, B}``."""
    return "{" + ", ".join(map(quote, sort_names(names))) + "}"
