"""Detect sentinel values, such as -999, that encode a missing value."""

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.io.formatting import pluralize

_CODES = np.array([10**digits - 1 for digits in range(2, 8)])  # 99, 999, ...


def check_missing_value_codes(
    frame: pd.DataFrame, source: str, train: pd.DataFrame | None = None
) -> None:
    """Raise `InputError` for a code far outside its column's other values, or those of `train`.

    Without `train`, only negative codes can be distinguished from measurements.
    """
    frame = frame.select_dtypes("number")
    values = frame.to_numpy(dtype=float)
    codes = -_CODES if train is None else np.r_[-_CODES, _CODES]
    extremes = np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    for side, index in zip(*np.nonzero(np.isin(extremes, codes)), strict=True):
        code, column = extremes[side, index], values[:, index]
        others = column[column != code] if train is None else train.iloc[:, index].to_numpy(float)
        if not len(others := others[~np.isnan(others)]):
            continue
        low, high, code_count = others.min(), others.max(), int((column == code).sum())
        is_outlier = max(low - code, code - high) > 3 * (high - low) > 0
        if (code < 0 <= low and code_count > 1) or (is_outlier and (code < 0 or code_count > 1)):
            raise InputError(
                f"{source} has {code:g} in {pluralize(code_count, 'row')} of "
                f"{frame.columns[index]!r}, whose other values range from {low:.4g} to {high:.4g}. "
                f"If it marks a missing value, set data.na_values=[{code:.0f}]; if not, "
                "data.check_scale=false."
            )
