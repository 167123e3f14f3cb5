"""The `data.*` keys."""

from dataclasses import dataclass
from typing import Any


@dataclass
class DataSettings:
    """The table's source and parsing options. The default is scikit-learn's breast cancer set."""

    name: str | None = None  # a named set
    split: int | None = None  # one of a named set's published splits, from 1
    path: str | None = None
    test_path: str | None = None
    check_scale: bool = True  # reject missing-value codes, and shifted or rescaled new rows

    target: str | None = None
    positive: str | None = None  # the positive class of a one-vs-rest target
    id: str | None = None
    groups: str | None = None
    weights: str | None = None
    drop: list[str] | None = None  # names, or patterns with * and ?
    text: list[str] | None = None  # columns to read verbatim as categories
    na_values: list[str] | None = None  # additional spellings of a missing value

    transpose: bool = False  # the file has a row for each feature
    feature_id: str | None = None
    labels_path: str | None = None
    labels_id: str | None = None
    labels_sheet: str | None = None

    header: bool | int | None = None  # true, false, or the header's row number
    skip_rows: list[int] | None = None  # row numbers, from 1
    separator: str | None = None
    decimal: str | None = None  # point or comma
    encoding: str = "utf-8"
    sheet: str | None = None


def to_string_list(value: Any) -> list[str]:
    """Return the items of a setting that is None, a scalar or a list."""
    if value is None:
        return []
    return [str(value)] if isinstance(value, str | int | float) else [str(item) for item in value]
