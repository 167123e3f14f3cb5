"""Detects and parses date columns that are stored as text, numbers or datetimes."""

import warnings

import numpy as np
import pandas as pd

from fsevo.dependence.names import DATE_NAME

_MONTH = r"[A-Za-zÀ-ÿ]{3,9}\.?"
# Valid both for `re` and for Arrow's RE2.
DATE_PATTERN = (
    r"^(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](\d{4}|\d\d)|(19|20)\d\d-(0[1-9]|1[0-2])"
    rf"|\d\d?[ /-]?{_MONTH}[ /-]?(\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}})([ T]\d\d?:.*)?$"
)
# Spreadsheet serial days from 1927 to 2064, then Unix seconds and milliseconds from 1973 to 2065.
_TIMESTAMP_RANGES = ((1e4, 6e4), (1e8, 3e9), (1e11, 3e12))


def is_date_column(name: str, column: pd.Series) -> bool:
    values = column.dropna()
    if values.empty:
        return False
    if pd.api.types.is_numeric_dtype(values):
        low, high = values.min(), values.max()
        if low > 19_000_100 and high < 21_000_000 and (values % 1 == 0).all():
            digits = values.astype(int).astype(str)
            return bool(pd.to_datetime(digits, format="%Y%m%d", errors="coerce").notna().all())
        is_timestamp = any(start <= low and high <= end for start, end in _TIMESTAMP_RANGES)
        return is_timestamp and bool(DATE_NAME.fullmatch(name))
    if pd.api.types.infer_dtype(values) in ("datetime64", "datetime", "date", "period"):
        return True
    texts = pd.Series(values.unique()).astype(str)
    return all(part.str.match(DATE_PATTERN).mean() >= 0.9 for part in (texts[:1], texts))


def parse_dates(column: pd.Series) -> list[np.ndarray]:
    """Return each interpretation of a date column as (n_rows,) ranks, with NaN where unknown.

    Text such as 02/03/23 has two interpretations: day first and month first.
    """
    if pd.api.types.infer_dtype(column.dropna().astype(object)) != "string":
        return [column.rank().to_numpy(dtype=float, na_value=np.nan)]
    with warnings.catch_warnings(action="ignore"):  # about formats that can't be inferred
        parsed = [
            pd.to_datetime(column.astype(object), dayfirst=day_first, errors="coerce", utc=True)
            for day_first in (False, True)
        ]
    max_count = max(each.count() for each in parsed)
    return [each.rank().to_numpy() for each in parsed if each.count() == max_count]
