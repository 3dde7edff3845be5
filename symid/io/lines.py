"""What the readers of line-based formats share: the size limit, and line numbers in errors."""

import re

from symid.errors import GraphError, SymidError
from symid.files import MAX_CHARACTERS

_CODE_FENCE = re.compile(r"^```\w*+ *+$", re.M)


def plain_text(text: str) -> str:
    """Return text within the size limit, without byte-order mark, CR or Markdown fences."""
    if len(text) > MAX_CHARACTERS:
        raise GraphError(f"graph text is limited to {MAX_CHARACTERS:,} characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _CODE_FENCE.sub("", text) if "```" in text else text


def on_line(number: int, error: SymidError) -> SymidError:
    """Return the error with the number of its line in front."""
    return error.at(f"line {number}")


def shown(text: str) -> str:
    """Quote the user's text in a message, cut short if it is long."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
