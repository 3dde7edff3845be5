"""Reads scores, groups and weights from arrays or frames."""

from typing import Any

import narwhals as nw
import numpy as np

from symid.data.states import plain
from symid.errors import DataError, QueryError, unknown_name


def as_frame(data: Any) -> nw.DataFrame[Any] | None:
    """The data as a frame, if they are one."""
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def column_keys(data: Any) -> list[Any]:
    """A frame's column names, or an array's column positions."""
    if (frame := as_frame(data)) is not None:
        return list(frame.columns)
    try:
        shape = np.shape(data)
    except ValueError:
        raise DataError("the rows of X differ in length") from None
    if len(shape) not in (1, 2):
        raise DataError(f"X must have rows, and perhaps columns, not the shape {shape}")
    return list(range(shape[1] if len(shape) == 2 else 1))


def listed(keys: Any) -> list[Any]:
    """No key, one or several, as a list."""
    return [] if keys is None else list(keys) if isinstance(keys, list | tuple) else [keys]


def column(data: Any, key: Any) -> np.ndarray:
    """One column, with no value missing."""
    if key not in (keys := column_keys(data)):
        raise DataError("in X, " + unknown_name(key, map(str, keys), "column"))
    if (frame := as_frame(data)) is not None:
        return vector(frame.get_column(key).to_native(), f"the column {key!r}")
    array = data if isinstance(data, np.ndarray) else np.asarray(data, object)
    return vector(array if array.ndim == 1 else array[:, key], f"column {key} of X")


def vector(values: Any, what: str, size: int | None = None) -> np.ndarray:
    """One value for each row, with none missing."""
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or size not in (None, len(array)):
        rows = "each row" if size is None else f"each of {size:,} rows"
        raise DataError(f"{what} must have one value for {rows}, not the shape {array.shape}")
    if array.dtype == object:
        # pandas' NA answers a comparison with itself, and NaN with False.
        missing = sum(v is None or plain(v == v) is not True for v in array.tolist())
    else:
        missing = int((array != array).sum())
    if missing:
        raise DataError(f"{what} is missing in {missing:,} of {len(array):,} rows")
    return array


def numbers(array: np.ndarray, what: str) -> np.ndarray:
    """The values as finite floats."""
    try:
        floats = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError):
        raise DataError(f"{what} must be numbers") from None
    if not np.isfinite(floats).all():
        raise DataError(f"{what} must be finite")
    return floats


def row_weights(weights: Any, size: int) -> np.ndarray:
    """Sample weights, which default to 1."""
    if weights is None:
        return np.ones(size)
    found = numbers(vector(weights, "sample_weight", size), "sample_weight")
    if (found < 0).any():
        raise DataError("sample_weight must not be negative")
    return found


def row_groups(data: Any, sensitive: Any, groups: Any) -> list[Any]:
    """Each row's group: a value, or a tuple of them if there are several sensitive columns."""
    keys = listed(sensitive)
    if bool(keys) == (groups is not None):
        raise QueryError("name X's sensitive column with sensitive=, or pass groups=, but not both")
    size = np.shape(data)[0]
    parts = [column(data, key) for key in keys] or [vector(groups, "groups", size)]
    values = [list(map(plain, p)) if p.dtype == object else p.tolist() for p in parts]
    return values[0] if len(values) == 1 else list(zip(*values, strict=True))


def rows_by_group(groups: list[Any]) -> dict[Any, np.ndarray]:
    """The positions of each group's rows."""
    rows: dict[Any, list[int]] = {}
    for row, group in enumerate(groups):
        rows.setdefault(group, []).append(row)
    return {group: np.array(own) for group, own in rows.items()}
