"""Between JSON text and plain data."""

import json
from collections import Counter
from typing import Any

from symid.errors import ParseError, SymidError

MAX_CHARACTERS = 100_000_000
TOO_LONG = f"a saved document is limited to {MAX_CHARACTERS:,} characters"


def encode(value: Any, indent: str = "") -> str:
    """JSON with one edge, step or expression to a line, for people and for diff."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {encode(item, inner)}" for key, item in value.items()]
    elif _is_table(value):
        lines = [encode(item, inner) if _holds_table(item) else json.dumps(item) for item in value]
    else:
        return json.dumps(value)
    start, end = "{}" if isinstance(value, dict) else "[]"
    return f"{start}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{end}"


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _holds_table(value: Any) -> bool:
    return isinstance(value, dict) and any(map(_is_table, value.values()))


def decode(text: str) -> Any:
    """Read JSON text as plain data."""
    if not isinstance(text, str):
        raise ParseError(f"expected JSON text, not {type(text).__name__}; symid.load reads a file")
    if len(text) > MAX_CHARACTERS:
        raise ParseError(TOO_LONG)
    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ParseError(f"{place}: this is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ParseError("the document nests too deeply") from None
    except SymidError:
        raise
    except ValueError:
        raise ParseError("the document has a number with too many digits") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key given twice, a person might read one value and the checker another."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ParseError(f"the key {key[:40]!r} occurs twice in one object")
    return fields
