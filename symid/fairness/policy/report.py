"""What is known of a policy's utility and disparity."""

from dataclasses import dataclass
from typing import Any

from symid.errors import SymidError


@dataclass(frozen=True)
class PolicyReport:
    """A policy's estimated utility and disparity.

    Attributes
    ----------
    utility, utility_margin : float
        The mean outcome under the policy, and half the width of its interval.
    gaps, margins : dict
        For each pair of groups (a, b), E[g | b] − E[g | a] and half the width of its interval.
        The intervals hold together at the level `confidence`.
    confidence : float
    rows : int
    reference_action, reference_group
        The anchor: g is what an action does, against the reference action, beyond what it does in
        the reference group.

    Examples
    --------
    >>> report = PolicyReport(2.0, 0.1, {("f", "m"): -0.3}, {("f", "m"): 0.1}, 0.95, 500, 0, "f")
    >>> print(report)
    utility 2 ± 0.1; disparity 0.09, at most 0.16 (95% confidence, 500 rows),
    against the action 0 and the group 'f'
    >>> report.meets(0.1), report.meets(0.2)
    (False, True)
    """

    utility: float
    utility_margin: float
    gaps: dict[tuple[Any, Any], float]
    margins: dict[tuple[Any, Any], float]
    confidence: float
    rows: int
    reference_action: Any = None
    reference_group: Any = None

    @property
    def anchor(self) -> str:
        """The reference action and group, in words."""
        return (
            f"against the action {self.reference_action!r} and the group {self.reference_group!r}"
        )

    @property
    def disparity(self) -> float:
        """The largest squared gap, which is what ε bounds."""
        return max(gap**2 for gap in self.gaps.values())

    @property
    def disparity_interval(self) -> tuple[float, float]:
        """The least and the greatest disparity that the gaps' intervals allow."""
        sizes = [(abs(gap), self.margins[pair]) for pair, gap in self.gaps.items()]
        return max(max(0.0, g - m) for g, m in sizes) ** 2, max(g + m for g, m in sizes) ** 2

    def meets(self, epsilon: float) -> bool:
        """Whether the whole interval of the disparity is within `epsilon`."""
        return self.disparity_interval[1] <= epsilon

    def __str__(self) -> str:
        return (
            f"utility {self.utility:.4g} ± {self.utility_margin:.2g}; disparity "
            f"{self.disparity:.3g}, at most {self.disparity_interval[1]:.3g} "
            f"({100 * self.confidence:g}% confidence, {self.rows:,} rows)"
        ) + ("" if self.reference_action is None else f", {self.anchor}")


class ConstraintNotMet(SymidError):
    """No policy was found whose disparity is within the bound, once its margin is allowed for.

    Examples
    --------
    >>> issubclass(ConstraintNotMet, SymidError)
    True
    """
