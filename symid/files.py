"""Open the files that users name, and say what went wrong."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from symid.errors import SymidError

ENCODING = "utf-8-sig"
MAX_CHARACTERS = 10_000_000

Path = str | os.PathLike[str]


@contextmanager
def located(path: Path) -> Iterator[None]:
    """Turn every failure to read `path` into a `SymidError` that begins with its name."""
    if not isinstance(path, str | os.PathLike):
        raise SymidError(f"expected the name of a file, not {type(path).__name__}")
    name = os.fspath(path)
    if "\0" in name:
        raise SymidError(f"{name!r} cannot be the name of a file")
    try:
        yield
    except SymidError as error:
        raise error.at(name) from None
    except UnicodeError:
        raise SymidError(f"{name}: this is not UTF-8 text; save it as UTF-8") from None
    except FileNotFoundError:
        raise SymidError(f"{name}: there is no such file") from None
    except OSError as error:
        cause = "this is a folder, not a file" if os.path.isdir(name) else error.strerror or error
        raise SymidError(f"{name}: {cause}") from None


def read_stream(stream: TextIO) -> str:
    """Read graph text, no further than it takes to see that there is too much."""
    return stream.read(MAX_CHARACTERS + 1)


def read_text(path: Path) -> str:
    """Read the text of a graph file."""
    with open(path, encoding=ENCODING) as stream:
        return read_stream(stream)
