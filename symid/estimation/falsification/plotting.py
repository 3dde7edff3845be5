"""The picture of a graph's tests."""

from textwrap import shorten
from typing import TYPE_CHECKING, Any

from symid.errors import SymidError
from symid.extras import needs_extra
from symid.names import printable
from symid.render.sections.falsification import statement_line
from symid.render.text import line_text

if TYPE_CHECKING:
    from symid.estimation.falsification.result import Falsification

_MOST_SHOWN = 30


def plot_tests(found: "Falsification", axes: Any = None) -> Any:
    """Draw a row for each test, and return the matplotlib axes."""
    if not (tests := found.ranked[:_MOST_SHOWN]):
        raise SymidError("there is nothing to plot: there was nothing to test")
    if axes is None:
        with needs_extra("estimation"):
            from matplotlib import pyplot
        axes = pyplot.subplots(figsize=(8, 1.3 + 0.3 * len(tests)), layout="constrained")[1]
    axes.axvline(0, color="0.7", linewidth=1)
    for row, test in enumerate(tests):
        if test.testable:
            colour, fill = ("C3", "full") if test.rejected else ("C0", "none")
            axes.plot(test.interval, [row, row], color=colour)
            shape = "o" if test.measure == "correlation" else "s"
            axes.plot(test.effect, row, shape, color=colour, fillstyle=fill)
        else:
            axes.text(0, row, " untestable", color="0.4", verticalalignment="center")
    texts = (printable(line_text(statement_line(test.statement))) for test in tests)
    labels = [shorten(text.replace("_||_", "⊥"), 60, placeholder=" …") for text in texts]
    axes.set_yticks(range(len(tests)), labels, parse_math=False)
    label = "effect and 95% interval (circles: correlations)"
    axes.set(ylim=(len(tests) - 0.5, -0.5), xlabel=label)
    axes.set_title(f"{len(found.failures)} of {len(found.ranked)} rejected (filled points)")
    return axes
