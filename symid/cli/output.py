"""Output formats and exit statuses, shared by all commands."""

import argparse
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from symid.names import printable
from symid.render.blocks import Block, Paragraph
from symid.render.latex.command import Layout, command_latex
from symid.render.latex.command import latex_comment as latex_comment
from symid.render.text import to_terminal

if TYPE_CHECKING:
    from symid.graph import Graph


class Status(Enum):
    """The exit statuses. The last two are what a shell reports for the signals."""

    ANSWERED = 0
    NOT_IDENTIFIABLE = 1
    BAD_INPUT = 2
    FAILED = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class Answer(NamedTuple):
    """A command's result. Only the format that was asked for is ever computed."""

    text: Callable[[], str]
    latex: Callable[[], str]
    json: Callable[[], dict[str, Any]]
    status: Status = Status.ANSWERED

    def render(self, output_format: str) -> str:
        """Write the answer in one of the formats."""
        if output_format == "json":
            from symid.io.saved.text import encode

            return encode(self.json())
        return self.latex() if output_format == "latex" else self.text()


def printed(
    content: Iterable[Block],
    json: Callable[[], dict[str, Any]],
    status: Status = Status.ANSWERED,
    *,
    layout: Layout = Layout.ROWS,
    width: float | None = None,
    graph: "Graph | None" = None,
) -> Answer:
    """An answer whose text and LaTeX are these blocks, which may be lazy.

    Their formulas name the populations of the `graph`.
    """
    text, latex = partial(to_terminal, content), partial(command_latex, content, layout, width)
    if graph is None or not graph.populations:
        return Answer(text, latex, json, status)
    from symid.formula.printing.populations import naming_populations  # It imports sympy.

    return Answer(naming_populations(graph)(text), naming_populations(graph)(latex), json, status)


def wrote(path: str, key: str = "output") -> Answer:
    """The answer of a command that has written a file."""
    return printed([Paragraph(f"wrote {path}")], lambda: {key: path})


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--format``."""
    parser.add_argument(
        "--format",
        choices=["text", "latex", "json"],
        default="text",
        type=str.lower,
        help="how to write the answer (default: text)",
    )


def show(text: str) -> None:
    """Print text, in a form that the terminal's encoding can carry."""
    text = harmless(text)
    try:
        print(text)
    except UnicodeEncodeError:
        encoding = sys.stdout.encoding
        print(text.replace("Σ_", "sum_").encode(encoding, "backslashreplace").decode(encoding))


def harmless(text: str) -> str:
    """Escape every control character but the ends of lines."""
    return "\n".join(map(printable, text.split("\n")))


def tell(kind: str, message: object) -> None:
    """Write a line on standard error, where it is no part of the answer."""
    with suppress(OSError):
        if sys.stderr:
            print(f"symid: {kind}: {harmless(str(message))}", file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("note", record.getMessage())


@contextmanager
def telling() -> Iterator[None]:
    """Pass warnings, and what symid logs about its reading of the input, to `tell`."""
    logger, notes = logging.getLogger("symid"), _Notes()
    level = logger.level
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell("warning", message)
            yield
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
