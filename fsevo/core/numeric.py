"""Converts any table to a matrix of finite numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fsevo.core.errors import InfiniteValueError


def as_pandas(table: Any, keep_dates: bool = False) -> pd.DataFrame:
    """Return a dense table as a pandas frame whose dtypes separate text from numbers.

    Decimals become floats. Durations, and dates unless `keep_dates`, become seconds.
    """
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    frame = frame.infer_objects() if np.dtype(object) in set(frame.dtypes) else frame
    for index in find_non_numeric(frame):
        if (numbers := _convert_to_numbers(frame.iloc[:, index], keep_dates)) is not None:
            frame.isetitem(index, numbers)
    return frame


def _convert_to_numbers(column: pd.Series, keep_dates: bool) -> pd.Series | None:
    kind = pd.api.types.infer_dtype(column)
    if kind == "decimal":
        return pd.to_numeric(column).astype(np.float64)
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column).dt.total_seconds()
    if kind in ("datetime64", "datetime", "date") and not keep_dates:
        return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return None


def find_non_numeric(frame: pd.DataFrame) -> np.ndarray:
    dtypes = frame.dtypes.tolist()
    is_numeric = {dtype: pd.api.types.is_numeric_dtype(dtype) for dtype in set(dtypes)}
    return np.flatnonzero([not is_numeric[dtype] for dtype in dtypes])


def convert_objects(values: np.ndarray) -> np.ndarray:
    """Return (n,) objects that are all numbers, or all text, in a dtype that scikit-learn knows."""
    is_decimal = pd.api.types.infer_dtype(values) == "decimal"
    return values.astype(np.float64) if is_decimal else np.asarray(values.tolist())


def find_text_columns(table: Any) -> np.ndarray:
    """Return the indices of the non-numeric columns."""
    if sparse.issparse(table) or (isinstance(table, np.ndarray) and table.dtype.kind in "biuf"):
        return np.empty(0, dtype=np.intp)
    return find_non_numeric(as_pandas(table))


def has_only_plain_numbers(table: Any) -> bool:
    """Return whether the table has no text, decimals, durations or dates."""
    if not hasattr(table, "columns"):
        return not len(find_text_columns(table))
    return not len(find_non_numeric(table.to_pandas() if hasattr(table, "to_pandas") else table))


def build_numeric_view(table: Any) -> tuple[Any, bool, np.ndarray]:
    """Return the mean-imputed matrix, whether any value was missing, and the text columns."""
    text = find_text_columns(table)
    if sparse.issparse(table):
        matrix = _as_float(table.tocsc())
        values = matrix.data
    else:
        is_plain = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
        matrix = values = _as_float(
            table if is_plain else _encode_categories(as_pandas(table), text)
        )
    # The extremes show any NaN or infinity without a mask the size of the table.
    if values.size == 0 or np.isfinite([values.min(), values.max()]).all():
        return matrix, False, text
    _validate_no_infinity(matrix, getattr(table, "columns", range(table.shape[1])))
    return _impute_means(matrix), True, text


def _as_float(matrix: Any) -> Any:
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)


def _encode_categories(frame: pd.DataFrame, text: np.ndarray) -> np.ndarray:
    if len(text):
        frame = frame.copy(deep=False)
        for column in text:
            # A missing value in a text column is one more category.
            frame.isetitem(column, pd.factorize(frame.iloc[:, column], use_na_sentinel=False)[0])
    dtypes = set(frame.dtypes.tolist())
    if dtypes in ({np.dtype(np.float32)}, {np.dtype(np.float64)}):
        return frame.to_numpy()
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _validate_no_infinity(matrix: Any, names: Any) -> None:
    if sparse.issparse(matrix):
        cells = matrix.tocoo()
        rows, columns = (axis[np.isinf(cells.data)] for axis in (cells.row, cells.col))
    else:
        rows, columns = np.nonzero(np.isinf(matrix))
    if len(rows):
        raise InfiniteValueError(
            f"X has infinity in row {rows[0]}, column {names[columns[0]]!r}. "
            "Replace it with a number, or with NaN if it is missing."
        )


def _impute_means(matrix: Any) -> Any:
    matrix = matrix.copy()
    if sparse.issparse(matrix):
        is_missing = np.isnan(matrix.data)
        missing_columns = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))[is_missing]
        matrix.data[is_missing] = 0
        known = matrix.shape[0] - np.bincount(missing_columns, minlength=matrix.shape[1])
        means = np.asarray(matrix.sum(axis=0)).ravel() / np.maximum(known, 1)
        matrix.data[is_missing] = means[missing_columns]
    else:
        is_missing = np.isnan(matrix)
        matrix[is_missing] = 0
        known = len(matrix) - is_missing.sum(axis=0)
        np.copyto(
            matrix, matrix.sum(axis=0, dtype=np.float64) / np.maximum(known, 1), where=is_missing
        )
    return matrix
