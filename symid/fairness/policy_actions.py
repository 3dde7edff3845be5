"""The actions that a policy chooses among: labels, or a range of numbers."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from symid.data.frames import state_column
from symid.data.states import as_states, find_state
from symid.errors import DataError, QueryError
from symid.estimation.data import Dataset
from symid.extras import needs_extra

with needs_extra("fairness"):
    from scipy.interpolate import BSpline

_MOST_LABELS = 50
_NO_ACTION = {"0", "0.0", "false", "no", "none", "control", "placebo", "untreated"}
_GRID = 33
_KNOTS = np.array([0, 0, 0, 0, 0.5, 1, 1, 1, 1])
# A sample of doses drawn from (0, 1) never holds 0 itself.
_RANGE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Decisions:
    """For each row, some coded actions and their probabilities."""

    actions: np.ndarray
    chances: np.ndarray

    @classmethod
    def certain(cls, actions: np.ndarray) -> "Decisions":
        return cls(actions[:, None], np.ones((len(actions), 1)))


class Labels:
    """Discrete actions, coded by position. `grid` holds the codes that a policy may use."""

    continuous = False

    def __init__(self, data: Dataset, name: str, reference: Any, allowed: Any) -> None:
        self.name = name
        self.states, codes = data.states(name)
        if len(self.states) > _MOST_LABELS:
            raise DataError(
                f"the action {name!r} has {len(self.states):,} labels, and the limit is "
                f"{_MOST_LABELS}; if it holds numbers, convert it"
            )
        idle = [i for i, state in enumerate(self.states) if str(state).casefold() in _NO_ACTION]
        usual = idle[0] if len(idle) == 1 else int(np.bincount(codes).argmax())
        self.reference = usual if reference is None else self._find(reference)
        self.reference_value = self.states[self.reference]
        chosen = self.states if allowed is None else as_states("allowed_actions", allowed)
        self.grid = np.unique([self._find(state) for state in chosen])
        self.reference_allowed = self.reference in self.grid

    def encode(self, data: Dataset) -> np.ndarray:
        states, codes = data.states(self.name)
        return np.array([self._find(state) for state in states])[codes]

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return state_column(self.states, codes)

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        return np.eye(len(self.states))[codes]

    basis = inputs

    def _find(self, value: Any) -> int:
        return find_state(self.name, self.states, value)


class Doses:
    """Continuous actions, coded from 0 to 1 over the logged range. `grid` spans those allowed."""

    continuous = True

    def __init__(self, data: Dataset, name: str, reference: Any, allowed: Any) -> None:
        self.name = name
        logged = self._numbers(data)
        self.low, self.high = float(logged.min()), float(logged.max())
        self.reference = self._code(np.median(logged) if reference is None else reference)
        if allowed is None:
            allowed = self.low, self.high
        pair = isinstance(allowed, tuple | list) and len(allowed) == 2
        if not (pair and all(isinstance(end, Real) for end in allowed) and allowed[0] < allowed[1]):
            raise QueryError(
                f"for a continuous action, allowed_actions is (lowest, highest), not {allowed!r}"
            )
        self._ends = max(allowed[0], self.low), min(allowed[1], self.high)
        if self._ends[0] >= self._ends[1]:
            raise QueryError(f"allowed_actions {allowed!r} lies outside {self._logged_range()}")
        self.reference_value = self.low + self.reference * (self.high - self.low)
        self.grid = np.linspace(self._code(self._ends[0]), self._code(self._ends[1]), _GRID)
        self.reference_allowed = bool(self.grid[0] <= self.reference <= self.grid[-1])

    def encode(self, data: Dataset) -> np.ndarray:
        return (self._numbers(data) - self.low) / (self.high - self.low)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.clip(self.low + codes * (self.high - self.low), *self._ends)

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        # Given the square, the networks need not bend sharply, which the check could not correct.
        centred = 2 * codes - 1
        return np.column_stack([centred, centred**2 - 1 / 3])

    def basis(self, codes: np.ndarray) -> np.ndarray:
        return BSpline.design_matrix(np.clip(codes, 0, 1), _KNOTS, 3).toarray()

    def _numbers(self, data: Dataset) -> np.ndarray:
        states, codes = data.states(self.name)
        if not all(isinstance(state, Real) for state in states):
            raise DataError(f"the action {self.name!r} is continuous, so it must hold numbers")
        return np.array(states, float)[codes]

    def _code(self, value: Any) -> float:
        number = float(value) if isinstance(value, Real) else np.nan
        code = (number - self.low) / (self.high - self.low)
        if not -_RANGE_TOLERANCE <= code <= 1 + _RANGE_TOLERANCE:
            raise QueryError(f"the action {value!r} lies outside {self._logged_range()}")
        return float(np.clip(code, 0, 1))

    def _logged_range(self) -> str:
        return f"the logged range of {self.name!r}, {self.low:.4g} to {self.high:.4g}"


Actions = Labels | Doses


def read_actions(data: Dataset, name: str, kind: str, reference: Any, allowed: Any) -> Actions:
    """The actions of a log, as labels or as doses."""
    states, _ = data.states(name)
    if len(states) < 2:
        raise DataError(f"the action {name!r} is {states[0]!r} in every row: nothing can be learnt")
    continuous = data.is_continuous(name) if kind == "auto" else kind == "continuous"
    return (Doses if continuous else Labels)(data, name, reference, allowed)
