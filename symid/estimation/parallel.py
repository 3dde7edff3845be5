"""Runs independent fits, and shows their progress on a terminal if they take a while."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from symid.extras import needs_extra

with needs_extra("estimation"):
    from joblib import Parallel, delayed
    from threadpoolctl import ThreadpoolController

_THREADS = ThreadpoolController()
QUIET_SECONDS = 2


def run_all(function: Callable[..., Any], calls: Sequence[tuple], n_jobs: Any, unit: str) -> list:
    """The function's value for each tuple of arguments, in order."""
    run = delayed(_on_one_thread)
    values = Parallel(n_jobs, return_as="generator")(run(function, *own) for own in calls)
    shown = {"unit": unit, "delay": QUIET_SECONDS, "leave": False, "disable": None}
    return list(tqdm(values, "fitting", len(calls), **shown))


def held_out(
    fit: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: np.ndarray, n_jobs: Any
) -> np.ndarray:
    """Call ``fit(train, test)`` with masks for each fold, and join the last axes in row order."""
    calls = [(folds != label, folds == label) for label in np.unique(folds)]
    order = np.argsort(np.argsort(folds, kind="stable"))
    return np.concatenate(run_all(fit, calls, n_jobs, "fold"), axis=-1)[..., order]


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that sums round alike whatever n_jobs is."""
    with _THREADS.limit(limits=1):
        return function(*arguments)
