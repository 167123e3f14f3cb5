"""Read `data.labels_path`, and join it to the table by id."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsevo.core.errors import InputError
from fsevo.io.formatting import format_truncated_list
from fsevo.io.readers import read_raw_table
from fsevo.io.settings import DataSettings
from fsevo.io.spreadsheet.cells import PADDING
from fsevo.io.spreadsheet.layout import extract_sheet
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.text_matching import canonicalize_label, find_name_indices


def read_labels(path: str, settings: DataSettings, notes: list[str]) -> Sheet:
    label_settings = DataSettings(
        encoding=settings.encoding,
        na_values=settings.na_values,
        text=settings.text,
        sheet=settings.labels_sheet,
        header=True,
    )
    return extract_sheet(path, read_raw_table(path, label_settings), label_settings, notes)


def infer_join_column(sheet: Sheet, labels: Sheet, labels_id: str | None) -> str:
    """Return the name of the only column that both files have, for when `data.id` is unset."""
    indices = find_name_indices([labels_id] if labels_id else labels.names, sheet.names)
    shared = [sheet.names[index] for index in indices if index >= 0]
    # An unnamed column is often a row counter, which would give a join by position.
    shared = [name for name in shared if not name.startswith("column_")]
    if len(shared) != 1:
        raise InputError(
            f"Labels are joined by id. Set data.id to the id column of {sheet.source}, or set "
            "data.transpose=true if the ids are in its header."
        )
    return shared[0]


def join_labels(labels: Sheet, ids: Any, id_name: str | None, labels_id: str | None) -> Sheet:
    """Left-join the non-id columns of `labels` to `ids`. An unmatched id gets an empty row."""
    if labels_id is None and id_name is not None and labels.has_column(id_name):
        labels_id = id_name
    if labels_id is None and len(labels.names) != 2:
        raise InputError(
            f"Which column of {labels.source} has the ids? Set data.labels_id to one of "
            f"{format_truncated_list(labels.names)}."
        )
    keys = labels.get_column(labels_id or labels.names[0], "data.labels_id")
    values = labels.take_columns(
        [i for i, name in enumerate(labels.names) if name != keys.names[0]]
    )
    if not values.names:
        raise InputError(f"{labels.source} has only one column. It needs ids and labels.")
    row_by_id: dict[str, int] = {}
    for row, text in enumerate(keys.get_texts()):
        if text is None or (first := row_by_id.setdefault(canonicalize_label(text), row)) == row:
            continue
        original, duplicate = map(labels.cells.get_normalized_texts, values.offsets[[first, row]])
        if original != duplicate:
            cell = keys.describe_cell(row)
            raise InputError(f"{cell} again, with different values. Keep one row per id.")
    rows = np.array([row_by_id.get(canonicalize_label(text or ""), -1) for text in ids])
    if (rows < 0).all():
        raise InputError(
            f"No id ({format_truncated_list(list(ids), 3)}) is in column {keys.names[0]!r} of "
            f"{labels.source} ({format_truncated_list(keys.get_texts(), 3)}). Check data.id and "
            "data.labels_id."
        )
    offsets = np.where(rows[:, None] >= 0, values.offsets[rows], PADDING)
    target = values.names[0] if len(values.names) == 1 else None
    return replace(values, offsets=offsets, target=target)
