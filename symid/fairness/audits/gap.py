"""Splits the gap between two groups into an unfair, a fair and a non-causal part."""

import warnings
from dataclasses import replace
from typing import Any

from symid.criteria.selection import Paths
from symid.errors import NotIdentifiable, QueryError
from symid.estimation.data import Columns
from symid.estimation.effects import check_options
from symid.estimation.learners import Learners
from symid.estimation.result import OverlapWarning
from symid.fairness.audits.linear import by_linear_model
from symid.fairness.audits.methods import Effects, without_model
from symid.fairness.audits.result import Audit
from symid.fairness.audits.setting import Setting, read_paths, read_setting
from symid.graph import Graph
from symid.models.linear.estimates import Linearised, add
from symid.names import format_set

METHODS = ("auto", "cells", "learners", "linear")
_BEYOND_CHANCE = 3.29  # Standard errors, passed in one sample of a thousand.


def audit(
    graph: Graph,
    frame: Any,
    attribute: str | None = None,
    outcome: str | None = None,
    *,
    unfair: Paths | None = None,
    active: Any = None,
    reference: Any = None,
    state: Any = None,
    weights: str | None = None,
    method: str = "auto",
    columns: Columns | None = None,
    outcome_learner: Any = None,
    propensity_learner: Any = None,
    missing: str = "error",
    seed: int = 0,
    n_jobs: int | None = None,
) -> Audit:
    """Split the gap in mean outcome between two groups into unfair, fair and non-causal parts.

    Parameters
    ----------
    graph : Graph
    frame : pandas or polars frame
        Independent rows. A node without a column is taken as hidden.
    attribute, outcome : str, optional
        By default the ends of the unfair paths, or else the nodes that the graph marks.
    unfair : paths or PathSelection, optional
        By default, every causal path.
    active, reference : optional
        The groups; the gap is active less reference. Of two, active is by default the one that
        means "yes", or else the later in sorted order.
    state : optional
        Compare the probability of this state of the outcome. Of two text states, by default the
        one that means "yes", or else the rarer.
    weights : str, optional
        The column that says how many people each row stands for.
    method : {"auto", "cells", "learners", "linear"}
        "auto" takes cells or learners to suit the data, and never assumes a linear model.
    columns, outcome_learner, propensity_learner, missing, seed, n_jobs
        As for `symid.estimation.estimate`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"A": [0, 0, 0, 1, 1, 1] * 5, "M": [0, 0, 1, 0, 1, 1] * 5})
    >>> frame["Y"] = frame.A + 6 * frame.M
    >>> found = audit(Graph("A -> M -> Y; A -> Y"), frame, unfair=["A -> Y"])
    >>> [round(part.value, 6) for part in (found.gap, found.unfair, found.fair, found.non_causal)]
    [3.0, 1.0, 2.0, 0.0]
    """
    if method not in METHODS:
        raise QueryError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    check_options(missing, seed, n_jobs)
    if outcome_learner is not None or propensity_learner is not None:
        if method in ("cells", "linear"):
            raise QueryError(f"the method {method!r} takes no learners")
        method = "learners"
    paths = read_paths(graph, attribute, outcome, unfair)
    setting = read_setting(paths, frame, (active, reference), state, weights, columns, missing)
    if method == "linear":
        effects = by_linear_model(setting)
    else:
        learners = Learners(outcome_learner, propensity_learner, seed)
        try:
            effects = without_model(setting, method, learners, n_jobs)
        except NotIdentifiable as error:
            # A misspelt column hides its node, which may be the whole cause.
            notes = (f"Note that {note}." for note in setting.notes)
            raise NotIdentifiable(" ".join([str(error), *notes])) from None
    if effects.overlap and effects.overlap.poor:
        warnings.warn(f"overlap is {effects.overlap}", OverlapWarning, stacklevel=2)
    return _assemble(setting, effects)


def _assemble(setting: Setting, effects: Effects) -> Audit:
    """Take the parts as differences, so that they add up; one without paths is exactly zero."""
    paths, x, y = setting.unfair, setting.attribute, setting.outcome
    active, reference = (setting.mean(setting.values, setting.codes == k) for k in setting.levels)
    gap, (baseline, unfair, total) = active - reference, effects[:3]
    graph, notes = setting.graph, [*setting.notes]
    # Rounding alone must not give a tiny part whose yet tinier interval leaves out zero.
    rounding = 1e-13 * abs(setting.values).max()
    if not paths and not ~paths:
        total = Linearised(0.0)
    elif graph.cut(outgoing=[x]).d_separated([x], [y]):
        imbalance = setting.sample.estimate(gap - total, effects.method)
        adjusted = graph.cut(outgoing=[x]).ancestors([y]) - graph.descendants([x]) - graph.latent
        if adjusted and abs(imbalance.value) > _BEYOND_CHANCE * imbalance.standard_error + rounding:
            notes.append(
                "the graph has no non-causal path, but the groups differ beyond chance in "
                f"{format_set(adjusted)}, so it seems to lack an edge"
            )
        elif adjusted and effects.method == "linear":
            notes.append("the graph has no non-causal path, so that part is chance imbalance")
        else:
            baseline, total = reference, gap
    if not paths:
        unfair = Linearised(0.0)
    elif not ~paths:
        unfair = total
    numbers = {
        "gap": gap,
        "unfair": unfair,
        "fair": total - unfair,
        "non_causal": gap - total,
        "total": total,
        "active_mean": active,
        "reference_mean": reference,
        "switched_mean": add(baseline, unfair),
    }
    numbers |= {k: replace(n, value=0.0) for k, n in numbers.items() if abs(n.value) < rounding}
    estimates = {name: setting.sample.estimate(n, effects.method) for name, n in numbers.items()}
    if any(estimate.weak for estimate in estimates.values()):
        notes.append("an instrument is weak, so the intervals are not to be trusted")
    return Audit(
        **estimates,
        attribute=x,
        outcome=y,
        active=setting.groups[setting.levels[0]],
        reference=setting.groups[setting.levels[1]],
        state=setting.state,
        paths=paths,
        method=effects.method,
        basis=effects.basis,
        rows=int(setting.counts.sum()),
        dropped=setting.dropped,
        overlap=effects.overlap,
        notes=tuple(notes),
        _setting=setting,
    )
