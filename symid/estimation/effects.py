"""From a graph and a frame to an effect with its interval."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import sympy

from symid.data.frames import make_frame, state_column
from symid.data.states import find_state
from symid.errors import DataError, PositivityError, QueryError
from symid.estimation import discrete, fitting
from symid.estimation.data import MOST_STATES, Columns, Dataset, node_columns
from symid.estimation.learners import Learners, assign_folds
from symid.estimation.plans import Nodes, Part
from symid.estimation.positivity import empty_strata
from symid.estimation.questions import Question, read_question
from symid.estimation.result import EffectEstimate, OverlapWarning
from symid.estimation.scores import Rows
from symid.formula import Probability, Summation, treatment_symbols
from symid.formula.nodes import Term
from symid.names import Names, format_set, sort_names

METHODS = ("one-step", "plug-in", "weighting")
_LEAST_ARM = 5


def estimate(
    graph: Any,
    frame: Any,
    treatment: str | None = None,
    outcome: str | None = None,
    *,
    active: Any = None,
    reference: Any = None,
    state: Any = None,
    method: str = "one-step",
    covariates: Names | None = None,
    mediators: Names | None = None,
    columns: Columns | None = None,
    outcome_learner: Any = None,
    propensity_learner: Any = None,
    folds: Any = 5,
    resamples: int = 200,
    missing: str = "error",
    seed: int = 0,
    n_jobs: int | None = None,
) -> EffectEstimate:
    """Estimate E[outcome | do(treatment = active)] - E[outcome | do(treatment = reference)].

    Parameters
    ----------
    graph : Graph, Identification or PathResult
        A result brings its own query; one for a distribution stands for its effect.
    frame : pandas or polars frame
        Independent rows. A node without a column is taken as hidden.
    treatment, outcome : str, optional
        By default, the nodes that the graph marks.
    active, reference : optional
        Needed unless the treatment is true/false, yes/no, treated/control, or two numbers, of
        which the greater is active.
    state : optional
        Contrast the probability of this state of the outcome.
    method : {"one-step", "plug-in", "weighting"}
    covariates, mediators : name or iterable of names, optional
        An adjustment set or a front-door set, which is checked. By default the graph chooses.
    columns : mapping of node to list of columns, optional
    outcome_learner, propensity_learner : scikit-learn estimator, optional
    folds : int or array
        How many folds to cross-fit over, or the fold of each row used.
    resamples : int
        The size of the bootstrap, for the plug-in and weighting methods.
    missing : {"error", "drop"}
        With "drop", use the rows that are complete in the columns needed.
    seed, n_jobs : int
        The result does not depend on `n_jobs`.

    Examples
    --------
    >>> import pandas as pd
    >>> from symid import Graph
    >>> frame = pd.DataFrame({"X": [0, 1] * 50, "Y": [1, 3, 2, 4] * 25})
    >>> round(estimate(Graph("X -> Y"), frame, "X", "Y").value, 1)
    2.0
    """
    _check_options(method, missing, seed, resamples, n_jobs)
    question = read_question(
        graph, treatment, outcome, active=active, reference=reference, state=state
    )
    present = node_columns(question.graph, frame, columns)
    absent = question.absent(present)
    parts, used = question.plan(absent, covariates, mediators)
    data = Dataset(frame, {node: present[node] for node in used}, missing == "drop")
    codes, levels = np.zeros(data.size, int), (0, 0)
    if question.x:
        question, codes, levels = _settle(question, data)
    labels = _folds(folds, codes, seed) if method == "one-step" else None
    basis = (
        "" if labels is None else f"influence function, cross-fitted over {len(set(labels))} folds"
    )
    overlap, notes = None, []
    if parts:
        learners = Learners(outcome_learner, propensity_learner, seed, method == "one-step")
        gaps = (gap for part in parts for gap in empty_strata(data, question.x, part, levels))
        if gap := next(gaps, None):
            if outcome_learner is None:
                raise PositivityError(
                    f"{gap}; narrow the population, or pass an outcome_learner to extrapolate by"
                )
            notes.append(gap)
            warnings.warn(gap, OverlapWarning, stacklevel=2)
        jobs = [_job(question, part, data, codes, levels) for part in parts]
        if labels is not None:
            value, error, overlap = fitting.one_step(jobs, learners, labels, n_jobs)
        else:
            weighting = method == "weighting"
            value, error, overlap = fitting.bootstrapped(
                jobs, learners, weighting, resamples, n_jobs
            )
            model = "propensity" if weighting else "outcome"
            basis = f"{resamples} bootstrap refits; needs a right and smooth {model} model"
        query, formula = _written(question, parts, absent)
        described = learners.describe()
        if overlap.poor:
            warnings.warn(f"overlap is {overlap}", OverlapWarning, stacklevel=2)
    else:
        if method == "weighting" or outcome_learner is not None or propensity_learner is not None:
            raise QueryError(
                "weighting and learners are not supported for this formula, which is neither "
                "adjustment, the front door nor mediation; it is estimated from cell frequencies"
            )
        query, formula = _written(question, parts, absent)
        found = _by_cells(question, absent, data, labels)
        value, error, described = found.value, found.standard_error, {"all": "cell frequencies"}
        basis = basis or "delta method"
        if found.borrowed:
            notes.append(f"sparse cells: {found.borrowed:,} rows had no like row in another fold")
            warnings.warn(notes[-1], OverlapWarning, stacklevel=2)
    main = max(parts, key=lambda p: len(p.mediators), default=Part("discrete formula", frozenset()))
    notes += [
        f"the other mean is by {part.strategy} with {format_set(part.covariates | part.mediators)}"
        for part in parts
        if part[:3] != main[:3]
    ]
    if question.x and question.y not in question.graph.descendants(question.x):
        notes.append(f"no path leads from {question.x} to {question.y}: by the graph, no effect")
    if question.result is not None and question.x:
        first, second = treatment_symbols(question.graph)
        notes.append(f"{first} is {question.active!r} and {second} is {question.reference!r}")
    return EffectEstimate(
        value,
        error,
        method,
        query=query,
        formula=formula,
        strategy=main.strategy,
        covariates=main.covariates,
        mediators=main.mediators,
        unavailable=absent,
        choice=main.choice,
        learners=described,
        basis=basis,
        rows=data.size,
        dropped=data.dropped,
        overlap=overlap,
        notes=tuple(notes),
    )


def _check_options(method: str, missing: str, seed: int, resamples: int, n_jobs: Any) -> None:
    if method not in METHODS:
        raise QueryError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if missing not in ("error", "drop"):
        raise QueryError(f"missing must be 'error' or 'drop', not {missing!r}")
    for name, number, least in (("seed", seed, 0), ("resamples", resamples, 2)):
        if not isinstance(number, Integral) or not least <= number < 2**32:
            raise QueryError(f"{name} must be a whole number from {least} to 2^32, not {number!r}")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise QueryError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")


def _settle(question: Question, data: Dataset) -> tuple[Question, np.ndarray, tuple[int, int]]:
    """Fix the values compared; also give the treatment's codes, and those of the two values."""
    states, codes = data.states(question.x)
    active, reference = question.active, question.reference
    two_numbers = len(states) == 2 and all(isinstance(state, int | float) for state in states)
    if two_numbers and active is None and reference is None:
        active = max(states)
    if question.is_mean and reference is None:
        reference = states[find_state(question.x, states, question.active) - 1]
    first, second = data.contrast(question.x, active, reference)
    for level in (first, second):
        if (size := int((codes == level).sum())) < _LEAST_ARM:
            raise PositivityError(
                f"{question.x!r} is {states[level]!r} in only {size} rows; "
                f"an estimate needs at least {_LEAST_ARM}"
            )
    state = data.outcome(question.y, question.state)[1]
    settled = replace(question, active=states[first], reference=states[second], state=state)
    return settled, codes, (first, second)


def _folds(folds: Any, codes: np.ndarray, seed: int) -> np.ndarray:
    if isinstance(folds, Integral) and 2 <= int(folds) <= len(codes):
        return assign_folds(codes, int(folds), seed)
    labels = np.asarray(folds)
    if labels.shape != codes.shape or labels.dtype.kind not in "iu" or not np.ptp(labels):
        raise QueryError(
            f"folds must be a number from 2 to {len(codes):,}, or give each of that many rows "
            "the number of its fold"
        )
    return labels


def _job(
    question: Question, part: Part, data: Dataset, codes: np.ndarray, levels: tuple[int, int]
) -> fitting.Job:
    if part.strategy != "front door":
        # Only the front door tells the values that are not compared apart.
        codes, levels = np.select([codes == levels[0], codes == levels[1]], [1, 0], 2), (1, 0)
    outcome = data.outcome(question.y, question.state)[0]
    rows = Rows(codes, outcome, data.matrix(part.covariates), data.matrix(part.mediators))
    chosen = [levels[0] if is_active else levels[1] for is_active in part.levels]
    return fitting.Job(part.strategy, rows, chosen, part.signs)


def _written(question: Question, parts: list[Part], absent: Nodes) -> tuple[Any, Any]:
    """The query, and the formula that is estimated."""
    if not parts:
        result = question.identified(absent)
        return result.query, result.formula
    x, values = question.x, (question.reference, question.active)
    means = []
    for part in parts:
        covariates, mediators = sort_names(part.covariates), sort_names(part.mediators)
        for level, sign in zip(part.levels, part.signs, strict=False):
            if part.strategy == "front door":
                inner = question.term(None, [x, *mediators, *covariates])
                mean = Summation(inner * Probability(x, covariates), [x])
            else:
                mean = question.term(None, [(x, values[level]), *mediators, *covariates])
            if mediators:
                source = values[level if part.strategy == "front door" else not level]
                mean *= Probability(mediators, [(x, source), *covariates])
            if covariates:
                mean *= Probability(covariates)
            over = covariates + mediators
            means.append(sign * (Summation(mean, over) if over else mean))
    if question.result is not None:
        return question.identified(absent).query, sympy.Add(*means)
    first, second = question.term(question.active), question.term(question.reference)
    return first if question.is_mean else first - second, sympy.Add(*means)


def _by_cells(
    question: Question, absent: Nodes, data: Dataset, labels: np.ndarray | None
) -> discrete.Scores:
    result = question.identified(absent)
    for term in result.formula.atoms(Term):
        for node in sort_names(name for part in term._valued_parts for name, _ in part):
            if data.is_continuous(node):
                raise DataError(
                    f"{node!r} is continuous (over {MOST_STATES} values), which is not supported "
                    f"for the formula {result.formula}; only adjustment, the front door and "
                    "natural direct and indirect effects take continuous variables"
                )
    frame = make_frame({node: state_column(*data.states(node)) for node in data.columns}, None)
    at = None
    if question.result is not None and question.x:
        values = question.active, question.reference
        at = dict(zip(treatment_symbols(question.graph), values, strict=True))
    if labels is None:
        return discrete.plug_in(result, frame, at=at)
    return discrete.cross_fit(result, frame, labels, at=at)
