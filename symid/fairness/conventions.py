"""What the fair estimators share of scikit-learn's conventions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from symid.arguments import brief, instance_of, whole_number
from symid.errors import QueryError
from symid.extras import needs_extra

with needs_extra("fairness"):
    from sklearn.utils import check_random_state

_WIDEST_LAYER = 4096


@contextmanager
def fitting(estimator: Any) -> Iterator[None]:
    """Forget any earlier fit, and leave the estimator unfitted if this one fails."""

    def forget() -> None:
        for name in [name for name in vars(estimator) if name.endswith("_")]:
            delattr(estimator, name)

    forget()
    try:
        yield
    except BaseException:
        forget()
        raise


def read_random_state(random_state: Any) -> np.random.RandomState:
    """Read a seed, a RandomState or None."""
    if not isinstance(random_state, np.random.RandomState | None):
        whole_number("random_state", random_state, 0, 2**32 - 1, error=QueryError)
    return check_random_state(random_state)


def draw_seed(random_state: Any) -> int:
    """A seed for all that one fit draws."""
    return int(read_random_state(random_state).randint(2**31 - 1))


def read_widths(hidden: Any) -> tuple[int, ...]:
    """Read the widths of a network's hidden layers."""
    if not isinstance(hidden, tuple | list):
        raise QueryError(f"hidden must list the widths of layers, not {brief(hidden)}")
    name = "each width in hidden"
    return tuple(whole_number(name, w, 1, _WIDEST_LAYER, error=QueryError) for w in hidden)


def read_name(role: str, name: Any) -> str:
    """Read the name of a node or a column."""
    return instance_of(role, name, str, "a name", error=QueryError)
