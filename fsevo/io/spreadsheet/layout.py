"""Extract the table from a file's cells: skip rows, transpose, and drop columns."""

from collections import Counter
from dataclasses import replace

import numpy as np

from fsevo.core.errors import InputError, format_suggestion
from fsevo.io.formatting import format_truncated_list
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.settings import DataSettings, to_string_list
from fsevo.io.spreadsheet.cells import EMPTY, FORMATTED_NUMBER, MISSING, NUMBER, TEXT, Cells
from fsevo.io.spreadsheet.header import parse_header
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.spreadsheet.summary_rows import drop_summary_rows
from fsevo.io.text_matching import deduplicate_names, find_pattern_indices, normalize_text


def extract_sheet(
    source: str, raw: RawTable, settings: DataSettings, notes: list[str], *, training: bool = True
) -> Sheet:
    """Return the table in `raw`. Only a `training` file must match `drop` and `skip_rows`."""
    notes += raw.notes
    cells = Cells(source, raw, to_string_list(settings.na_values))
    offsets = _select_rows(cells, settings, training)
    if raw.names is not None:
        sheet = Sheet(cells, offsets, list(map(normalize_text, raw.names)), target=raw.target)
    else:
        sheet = parse_header(cells, offsets, settings, notes)
    if not len(sheet.offsets):
        raise InputError(f"{source} has no data rows. Check that the file is complete.")

    unmatched_patterns = set(to_string_list(settings.drop))
    if settings.transpose and not raw.is_oriented:
        sheet = _drop_columns(sheet, settings, unmatched_patterns, notes)
        sheet = _transpose_sheet(sheet, settings.feature_id, notes)
    elif raw.names is None:
        sheet = drop_summary_rows(sheet, notes)
    sheet = _drop_columns(sheet, settings, unmatched_patterns, notes)
    if training and unmatched_patterns:
        pattern = min(unmatched_patterns)
        hint = format_suggestion(pattern, sheet.names) or " Use names, or patterns such as 'AFFX*'."
        raise InputError(f"data.drop: {source} has no column {pattern!r}.{hint}")
    forced_text_columns = frozenset(
        sheet.names[index]
        for pattern in to_string_list(settings.text)
        for index in find_pattern_indices(pattern, sheet.names)
    )
    return replace(
        sheet,
        verbatim_columns=raw.text_columns | forced_text_columns,
        forced_text_columns=forced_text_columns,
        date_columns=raw.date_columns,
        index_columns=raw.index_columns,
    )


def _select_rows(cells: Cells, settings: DataSettings, is_training: bool) -> np.ndarray:
    """Return the offsets of the non-empty rows that `skip_rows` and `header` don't exclude."""
    offsets = cells.build_offsets()
    kinds = cells.kinds[offsets]
    is_kept = (kinds != EMPTY).any(axis=1)
    for number in to_string_list(settings.skip_rows):
        if not number.isdecimal() or (is_training and not 1 <= int(number) <= len(offsets)):
            raise InputError(f"data.skip_rows: {cells.source} has no row {number}. Count from 1.")
        row = slice(int(number) - 1, int(number))
        if is_training or NUMBER not in kinds[row]:  # another file may have a sample in that row
            is_kept[row] = False
    is_kept[: max(settings.header or 1, 1) - 1] = False
    if not is_kept.any():
        raise InputError(f"{cells.source} has no data rows. Check that the file is complete.")
    return offsets[is_kept]


def _drop_columns(
    sheet: Sheet, settings: DataSettings, unmatched_patterns: set[str], notes: list[str]
) -> Sheet:
    """Deduplicate the names and apply `data.drop`, removing matches from `unmatched_patterns`."""
    names = deduplicate_names(sheet.names)
    is_kept = np.ones(len(names), dtype=bool)
    roles = (settings.target, settings.id, settings.groups, settings.weights, settings.feature_id)
    for pattern in to_string_list(settings.drop):
        indices = find_pattern_indices(pattern, sheet.names) or find_pattern_indices(pattern, names)
        if indices:
            unmatched_patterns.discard(pattern)
            is_kept[indices] = False
    is_kept[[index for index, name in enumerate(names) if name in roles]] = True
    kept = np.flatnonzero(is_kept)
    if dropped := [names[index] for index in np.flatnonzero(~is_kept)]:
        notes.append(f"Dropped from {sheet.source}: {format_truncated_list(dropped, 4)}.")
    if renamed := [names[index] for index in kept if names[index] != sheet.names[index]]:
        listed = format_truncated_list(renamed, 4)
        notes.append(f"Numbered duplicate names in {sheet.source}, in order: {listed}.")
    if not is_kept.any():
        raise InputError(f"data.drop matches every column of {sheet.source}. Narrow it.")
    counts = Counter(sheet.names)
    duplicates = frozenset(
        new for new, old in zip(names, sheet.names, strict=True) if counts[old] > 1
    )
    return replace(sheet, names=names, duplicate_columns=duplicates).take_columns(kept)


def _transpose_sheet(sheet: Sheet, feature_id: str | None, notes: list[str]) -> Sheet:
    """Return a row for each sample column, with names from the column `feature_id`."""
    cells, kinds = sheet.cells, sheet.kinds
    number_counts = np.isin(kinds, (NUMBER, FORMATTED_NUMBER)).sum(axis=0)
    is_numeric = 10 * number_counts > (kinds == TEXT).sum(axis=0)
    # If the samples are numeric columns, a text column annotates the features.
    has_numeric_samples = is_numeric.sum() > 1 or is_numeric[-1]
    is_annotation = ~is_numeric & (kinds > MISSING).any(axis=0) & has_numeric_samples
    if feature_id is None and is_annotation[1:2].any():
        candidates = [sheet.names[index] for index in np.flatnonzero(is_annotation)]
        raise InputError(
            f"Which column of {sheet.source} names the features? Set data.feature_id to one of "
            f"{format_truncated_list(candidates, 3)}."
        )
    id_column = sheet.get_column(feature_id or sheet.names[0], "data.feature_id")
    is_not_id = np.array(sheet.names) != id_column.names[0]
    if annotations := [sheet.names[index] for index in np.flatnonzero(is_annotation & is_not_id)]:
        listed = format_truncated_list(annotations, 4)
        notes.append(f"Dropped text columns, which are not samples: {listed}.")
    samples = sheet.take_columns(np.flatnonzero(is_not_id & ~is_annotation))
    if not samples.names:
        raise InputError(f"{sheet.source} has no sample column. Check data.transpose.")
    rows = zip(cells.get_normalized_texts(id_column.offsets), id_column.offsets[:, 0], strict=True)
    names = [name or f"row_{cells.get_row_number(offset)}" for name, offset in rows]
    return Sheet(cells, samples.offsets.T, names, ids=samples.names)
