"""Read and write the files that users name, and say what went wrong."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from symid.errors import SymidError
from symid.names import printable

ENCODING = "utf-8-sig"
MAX_CHARACTERS = 10_000_000

Path = str | os.PathLike[str]


@contextmanager
def located(path: Path) -> Iterator[None]:
    """Turn every failure to use `path` into a `SymidError` that begins with its name."""
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str):
        raise SymidError(f"expected the name of a file, not {type(name).__name__}")
    if not name or "\0" in name:
        raise SymidError(f"{name!r} cannot be the name of a file")
    name = printable(name)
    try:
        yield
    except SymidError as error:
        raise error.at(name) from None
    except UnicodeError:
        raise SymidError(f"{name}: this is not UTF-8 text; save it as UTF-8") from None
    except FileNotFoundError:
        raise SymidError(f"{name}: there is no such file") from None
    except OSError as error:
        cause = "this is a folder, not a file" if os.path.isdir(path) else error.strerror or error
        raise SymidError(f"{name}: {cause}") from None


def read_stream(stream: TextIO) -> str:
    """Read graph text, no further than it takes to see that there is too much."""
    return stream.read(MAX_CHARACTERS + 1)


def read_text(path: Path) -> str:
    """Read the text of a graph file."""
    with open(path, encoding=ENCODING) as stream:
        return read_stream(stream)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. Every file that symid writes goes through here.

    A symbolic link is followed, and an existing file keeps its permissions. A pipe, a device or
    an open descriptor such as ``/dev/stdout`` cannot be replaced, and is written directly.
    """
    with located(path):
        name = os.fspath(path)
        try:
            old = os.stat(name)
        except FileNotFoundError:
            old = None
        if old and (descriptor := descriptor_of(name)) is not None:
            # Opening the name again would empty a file that the shell appends to.
            for printed in filter(None, (sys.stdout, sys.stderr)):
                printed.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif old and not stat.S_ISREG(old.st_mode):
            with open(name, "wb") as stream:
                stream.write(content)
        else:
            target = os.path.realpath(name)
            if not all(os.path.isdir(os.path.dirname(end) or os.curdir) for end in (name, target)):
                raise SymidError("there is no such folder")
            _replace(target, content, old)


def descriptor_of(name: str) -> int | None:
    """The open descriptor that a name such as ``/dev/stdout`` or ``/dev/fd/3`` leads to."""
    while os.path.exists(name):
        folder, base = os.path.split(name)
        if base.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(base)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def _replace(target: str, content: bytes, old: os.stat_result | None) -> None:
    if old and not os.access(target, os.W_OK):  # Renaming would ignore that it is read-only.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = os.path.join(os.path.dirname(target), f".symid-{os.urandom(8).hex()}.tmp")
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if old:
                _inherit(draft, target, old)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise


def _inherit(draft: str, target: str, old: os.stat_result) -> None:
    """Copy the group, the owner and the permissions, as far as this user and this disk allow."""
    for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(draft, *owner)
    with suppress(OSError):
        shutil.copystat(target, draft)
