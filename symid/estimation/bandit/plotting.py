"""The picture of a bandit's intervals, round by round."""

from typing import TYPE_CHECKING, Any

import numpy as np

from symid.errors import SymidError
from symid.extras import needs_extra

if TYPE_CHECKING:
    from symid.estimation.bandit.selection import Selection

_NAMED_ARMS = 10


def plot_intervals(selection: "Selection", axes: Any = None) -> Any:
    """Draw each arm's cost × variance with its interval, and return the matplotlib axes."""
    if not selection.history:
        raise SymidError("there is nothing to plot: no round has been played")
    if axes is None:
        with needs_extra("estimation"):
            from matplotlib import pyplot
        axes = pyplot.subplots(figsize=(8.5, 4.2), layout="constrained")[1]
    values = np.array([[(e.value, e.lower, e.upper) for e in row] for row in selection.history])
    values[~np.isfinite(values[..., 0])] = np.nan
    rounds = np.arange(1, len(values) + 1)
    for rank, estimate in enumerate(selection.ranking):
        value, lower, upper = values[:, selection.arms.index(estimate.arm)].T
        named = rank < _NAMED_ARMS
        style = {"color": f"C{rank}" if named else "0.75", "zorder": 2 + named + (rank == 0)}
        label = str(estimate.arm).replace("$", r"\$") if named else None
        axes.plot(rounds, value, marker=".", linewidth=1 + (rank == 0), label=label, **style)
        axes.fill_between(rounds, lower, upper, alpha=0.15, linewidth=0, **style)
    shown = values[..., 0][values[..., 0] > 0]
    if shown.size:
        # Early intervals reach down to zero, and would flatten the later ones.
        axes.set_yscale("log")
        axes.set_ylim(shown.min() / 2, shown.max() * 2)
    axes.locator_params(axis="x", integer=True)
    verdict = "decided" if selection.decided else "undecided"
    title = f"{selection.method}: {verdict} after {selection.samples:,} observations"
    axes.set(xlabel="round", ylabel=f"cost × variance ({selection.sequence} intervals)")
    axes.set_title(title)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return axes
