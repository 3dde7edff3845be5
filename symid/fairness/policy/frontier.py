"""Utility against disparity, over a range of bounds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from symid.arguments import instance_of
from symid.extras import needs_extra
from symid.fairness.policy.report import PolicyReport

if TYPE_CHECKING:
    from symid.fairness.policy.estimator import FairPolicy


@dataclass(frozen=True)
class PolicyFrontier:
    """What `FairPolicy.frontier` finds. All figures are for the people in the log.

    Attributes
    ----------
    reports : dict
        For each ε, the report of its policy, or of the nearest attempt if ε was not met.
    policies : dict
        A fitted `FairPolicy` for each ε that was met.
    baselines : dict
        The reports of `FairPolicy.baselines`.

    Examples
    --------
    >>> report = PolicyReport(2.0, 0.1, {(0, 1): 0.3}, {(0, 1): 0.1}, 0.95, 500)
    >>> print(PolicyFrontier({0.01: report}, {}, {}))
    policy            utility  disparity  at most
    ε = 0.01 NOT MET        2       0.09     0.16
    """

    reports: dict[float, PolicyReport]
    policies: dict[float, "FairPolicy"]
    baselines: dict[str, PolicyReport]

    def __str__(self) -> str:
        rows = {
            f"ε = {epsilon:.3g}" + " NOT MET" * (not report.meets(epsilon)): report
            for epsilon, report in self.reports.items()
        } | self.baselines
        width = max(map(len, ["policy", *rows]))
        lines = [
            f"{name:{width}}  {r.utility:7.4g}  {r.disparity:9.3g}  {r.disparity_interval[1]:7.3g}"
            for name, r in rows.items()
        ]
        anchors = {r.anchor for r in rows.values() if r.reference_action is not None}
        lines += [f"Disparities are {anchor}." for anchor in sorted(anchors)]
        return "\n".join([f"{'policy':{width}}  utility  disparity  at most", *lines])

    def plot(self, axes: Any = None) -> Any:
        """Draw utility against disparity, with intervals, and return the matplotlib axes."""
        with needs_extra("fairness"):
            from matplotlib.axes import Axes
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.subplots(figsize=(7, 4), layout="constrained")[1]
        instance_of("axes", axes, Axes, "matplotlib axes")
        met = [report for epsilon, report in self.reports.items() if report.meets(epsilon)]
        unmet = [report for epsilon, report in self.reports.items() if not report.meets(epsilon)]
        _draw(axes, met, "constrained", fmt="o-", color="C0", markersize=4)
        _draw(axes, unmet, "constraint not met", fmt="x", color="black")
        for index, (name, report) in enumerate(self.baselines.items()):
            _draw(axes, [report], name, fmt="s^Dv"[index % 4], color=f"C{index + 1}")
        axes.set(xlabel="disparity: largest squared gap in mean g", ylabel="utility: mean outcome")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
        return axes


def _draw(axes: Any, reports: list[PolicyReport], label: str, **style: Any) -> None:
    if reports:
        x = np.array([report.disparity for report in reports])
        ends = np.array([report.disparity_interval for report in reports]).T
        y, margins = np.array([(report.utility, report.utility_margin) for report in reports]).T
        axes.errorbar(x, y, margins, abs(ends - x), label=label, elinewidth=0.6, **style)
