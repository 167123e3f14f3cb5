"""Parse the per-row fields of a dataset: ids, groups and sample weights."""

from pathlib import Path

import numpy as np

from fsevo.core.errors import InputError
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.spreadsheet.value_parsing import parse_numbers
from fsevo.io.text_matching import unify_spellings


def get_complete_column(name: str | None, key: str, sheet: Sheet, labels: Sheet) -> Sheet | None:
    """Return the column `name` of `sheet`, or else of `labels`. Reject missing values."""
    if name is None:
        return None
    owner = labels if labels.has_column(name) and not sheet.has_column(name) else sheet
    column = owner.get_column(name, key)
    if None in (texts := column.get_texts()):
        location = column.format_location(texts.index(None))
        raise InputError(f"{location} is empty. {key} needs a value in every row.")
    return column


def parse_ids(sheet: Sheet, id_name: str | None) -> np.ndarray | None:
    """Return each row's id. A missing id is replaced by the file name and row number."""
    if not id_name:
        return None if sheet.ids is None else np.array(sheet.ids, dtype=object)
    texts, file_name = sheet.get_column(id_name, "data.id").get_texts(), Path(sheet.source).name
    ids = [
        text or f"({file_name}, row {sheet.cells.get_row_number(offset)})"
        for text, offset in zip(texts, sheet.offsets.max(axis=1), strict=True)
    ]
    return np.array(ids, dtype=object)


def parse_groups(column: Sheet | None) -> np.ndarray | None:
    return None if column is None else np.array(unify_spellings(column.get_texts()))


def parse_weights(column: Sheet | None, decimal: str) -> np.ndarray | None:
    if column is None:
        return None
    weights = parse_numbers(column, decimal)[:, 0]
    if weights.min() < 0 or not weights.any():
        cell = column.describe_cell(int(weights.argmin()))
        raise InputError(f"{cell}. data.weights must be non-negative, and not all 0.")
    return weights
