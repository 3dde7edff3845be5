"""The checks that each field of a saved document passes."""

from collections.abc import Collection
from typing import Any

from symid.errors import ParseError
from symid.names import sort_names

LATER = "if a later release wrote this file, upgrade symid"

_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "a boolean"}


def typed(value: Any, kind: type, what: str) -> Any:
    """Return the value if it is of exactly this JSON type."""
    if type(value) is not kind:
        raise ParseError(f"{what} must be {_KINDS[kind]}")
    return value


def record(value: Any, what: str, required: Collection[str], optional: Collection[str] = ()) -> Any:
    """Return an object that has the required keys and no unknown one."""
    if unknown := typed(value, dict, what).keys() - {*required, *optional}:
        raise ParseError(f"{what} has the unknown key {min(unknown)[:40]!r}", LATER)
    if missing := set(required) - value.keys():
        raise ParseError(f"{what} lacks the key {min(missing)!r}")
    return value


def word(value: Any, known: Collection[str], what: str) -> str:
    """Return one of the words that the format has for something."""
    if typed(value, str, what) not in known:
        raise ParseError(f"{what} must be one of {', '.join(known)}, not {value[:40]!r}", LATER)
    return value


def row(value: Any, length: int, what: str) -> list[Any]:
    """Return a list of this length."""
    if len(typed(value, list, what)) != length:
        raise ParseError(f"{what} must have {length} items, not {len(value)}")
    return value


def names(value: Any, what: str) -> list[str]:
    """Return a list of names."""
    return [typed(name, str, f"a name in {what}") for name in typed(value, list, what)]


def set_fields(holder: object, keys: tuple[str, ...]) -> dict[str, list[str]]:
    """Write some attributes that are sets of names."""
    return {key: sort_names(getattr(holder, key)) for key in keys}


def read_sets(fields: Any, what: str, keys: tuple[str, ...]) -> list[frozenset[str]]:
    """Read what `set_fields` wrote."""
    record(fields, what, keys)
    return [frozenset(names(fields[key], f"{key!r} in {what}")) for key in keys]
