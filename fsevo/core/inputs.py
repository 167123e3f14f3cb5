"""Validation of the arguments of `fit`."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from fsevo.core.errors import InputError
from fsevo.core.numeric import convert_objects
from fsevo.core.tables import Table
from fsevo.core.target import Target


def validate_table(X: Any) -> Table:
    """Return a frame as a frame, and anything else as an array or a CSC matrix."""
    if not hasattr(X, "columns"):
        table = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
        if table.dtype == object and not any(isinstance(cell, str) for cell in table.flat):
            return np.where(pd.isna(table), np.nan, table).astype(np.float64)
        return table
    if 0 in X.shape:
        raise InputError(
            f"X has {X.shape[0]} rows and {X.shape[1]} columns. It needs at least one of each."
        )
    if hasattr(X, "schema"):  # scikit-learn converts pandas' decimals, but not polars'
        return X.cast({name: float for name, dtype in X.schema.items() if dtype.is_decimal()})
    return X


def validate_row_values(name: str, values: Any, n_rows: int) -> np.ndarray:
    """Return `values` as an (n_rows,) array without missing values."""
    array = np.asarray(values)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} has shape {array.shape}, but X has {n_rows} rows. Give one value for each."
        )
    array = column_or_1d(array, warn=True) if array.ndim == 2 else array
    is_missing = ~np.isfinite(array) if array.dtype.kind == "f" else pd.isna(array)
    if is_missing.any():
        raise InputError(
            f"{name} contains NaN or infinity, first in row {is_missing.argmax()}. "
            "Fill it in or drop that row."
        )
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return convert_objects(array) if array.dtype.kind == "O" else array


def validate_learnable(target: Target) -> None:
    if len(target) == 1:
        raise InputError("X has 1 sample, so nothing is left to validate on. Give more rows.")
    target.validate()


def validate_weights(sample_weight: np.ndarray) -> np.ndarray:
    weights = sample_weight.astype(np.float64)
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("sample_weight must not be negative, or zero for all rows.")
    return weights


def validate_count(name: str, value: Any) -> None:
    """Raise `InputError` unless `value` is None or a positive integer."""
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, Integral) or value < 1
    ):
        raise InputError(f"{name}={value!r} must be an integer, 1 or more.")
