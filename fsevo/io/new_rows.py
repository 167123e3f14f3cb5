"""Parse a test file, or rows to predict, with the schema of the training dataset."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.dependence.columns import find_column_roles
from fsevo.dependence.names import find_id_names
from fsevo.io.dataset import FileDataset, Reading
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.label_file import join_labels, read_labels
from fsevo.io.row_fields import get_complete_column, parse_ids, parse_weights
from fsevo.io.spreadsheet.cells import TEXT
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.spreadsheet.value_parsing import build_frame, parse_numbers, resolve_decimal_mark
from fsevo.io.target_parsing import find_labelled_rows, parse_new_target
from fsevo.io.text_matching import align_spellings, find_name_indices, unify_spellings


@dataclass(frozen=True, eq=False)
class NewRows:
    X: pd.DataFrame  # every row, with the training columns
    ids: pd.Series  # the file's id column, or else its row numbers
    labelled: FileDataset | None  # the rows that have a target


def parse_new_rows(sheet: Sheet, train: FileDataset, notes: list[str]) -> NewRows:
    settings = train.reading.settings
    if sheet.headerless_width is not None:
        sheet = _align_headerless_columns(sheet, train.reading)
    X, decimal = _parse_features(sheet, train, notes)
    id_name = _find_id_name(sheet, train)
    ids = parse_ids(sheet, id_name)
    if ids is None:
        row_numbers = [sheet.cells.get_row_number(offset) for offset in sheet.offsets.max(axis=1)]
        output_ids = pd.Series(row_numbers, name="row")
    else:
        output_ids = pd.Series(ids, name=id_name or "id")
    target_name = str(settings.target)
    labels = sheet
    if settings.labels_path is not None and not sheet.has_column(target_name):
        if ids is None or id_name not in (None, settings.id):  # never join on an inferred id
            raise InputError(f"Labels are joined by id, and {sheet.source} has none. Set data.id.")
        labels = read_labels(settings.labels_path, settings, notes)
        labels = join_labels(labels, ids, id_name, settings.labels_id)
    if not labels.has_column(target_name):
        return NewRows(X, output_ids, None)
    target = labels.get_column(target_name, "data.target")
    if not any(target.get_texts()):
        return NewRows(X, output_ids, None)

    rows = find_labelled_rows(target, ids, notes)
    sheet, labels = sheet.take_rows(rows), labels.take_rows(rows)
    y = parse_new_target(target.take_rows(rows), train, decimal, notes)

    def find_sheet(name: str | None) -> Sheet | None:
        return next((each for each in (sheet, labels) if name and each.has_column(name)), None)

    groups, weights_name = None, settings.weights if find_sheet(settings.weights) else None
    if (group_sheet := find_sheet(settings.groups)) and train.groups is not None:
        names = unify_spellings(np.asarray(parse_ids(group_sheet, settings.groups)).tolist())
        groups = np.array(align_spellings(names, np.unique(train.groups).tolist()))
    weight_column = get_complete_column(weights_name, "data.weights", sheet, labels)
    labelled = FileDataset(
        X[rows].reset_index(drop=True),
        y,
        groups=groups,
        ids=None if ids is None else ids[rows],
        sample_weight=parse_weights(weight_column, decimal),
        task=train.task,
        name=sheet.source,
        reading=train.reading,
    )
    return NewRows(X, output_ids, labelled)


def _find_id_name(sheet: Sheet, train: FileDataset) -> str | None:
    settings = train.reading.settings
    if settings.id is not None and sheet.has_column(settings.id):
        return settings.id
    if sheet.ids is not None:
        return None
    used = set(find_name_indices([*train.X.columns, str(settings.target)], sheet.names))
    unused = sheet.take_columns([index for index in range(len(sheet.names)) if index not in used])
    # An id column contains text, has an id-like name, or is a row counter in the first column.
    has_text, id_like = (unused.kinds == TEXT).any(axis=0), set(find_id_names(unused.names))
    candidates = {
        name: unused.get_texts(i) if has_text[i] else unused.cells.numbers[unused.offsets[:, i]]
        for i, name in enumerate(unused.names)
        if i == 0 or i in id_like or has_text[i]
    }
    frame = pd.DataFrame(candidates)
    index = find_column_roles(frame, np.arange(len(frame)), has_groups=True).sample_id
    return None if index is None else frame.columns[index]


def _align_headerless_columns(sheet: Sheet, reading: Reading) -> Sheet:
    """Return `sheet` with the training names, by position. Only the target may be absent."""
    if sheet.headerless_width == reading.numbered:
        return sheet
    names = [f"column_{index + 1}" for index in range(reading.numbered or 0)]
    names = [name for name in names if name != reading.settings.target]
    if sheet.headerless_width != len(names):
        raise InputError(
            f"{sheet.source} has no header, so it needs the training file's columns in their "
            "order. Or add a header row, and set data.header=true."
        )
    return replace(sheet, names=[names[int(name.split("_")[1]) - 1] for name in sheet.names])


def _parse_features(sheet: Sheet, train: FileDataset, notes: list[str]) -> tuple[pd.DataFrame, str]:
    """Return the training columns of `sheet`, with their training types, and the decimal mark."""
    names, reading = train.X.columns.tolist(), train.reading
    indices = find_name_indices(names, sheet.names)
    if absent := [name for name, index in zip(names, indices, strict=True) if index < 0]:
        raise InputError(
            f"{sheet.source} lacks {pluralize(len(absent), 'column')} of the training rows: "
            f"{format_truncated_list(absent)}. Columns are matched by name, and it has "
            f"{format_truncated_list(sheet.names, 4)}. Add them, or check data.transpose and "
            "data.header."
        )
    _check_duplicate_names(sheet, reading, indices)
    sheet = sheet.take_columns(indices)
    is_text = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in train.X.dtypes])
    numeric = sheet.take_columns(np.flatnonzero(~is_text))
    decimal = resolve_decimal_mark(numeric, reading.settings.decimal, reading.decimal)
    categoricals = {}
    for column in np.flatnonzero(is_text).tolist():
        name = names[column]
        categories = train.X[name].cat.categories.tolist()
        values = align_spellings(sheet.get_texts(column), categories)
        if unseen := sorted(set(values) - {None, *categories}):
            listed = format_truncated_list(unseen)
            notes.append(f"{name!r} has categories that no training row has: {listed}.")
        categoricals[name] = pd.Categorical(values, categories=[*categories, *unseen])
    X = build_frame(names, parse_numbers(numeric, decimal), categoricals)
    is_imputed = X.isna().to_numpy() & train.X.notna().to_numpy().any(axis=0)
    if is_imputed.any():
        listed = format_truncated_list(X.columns[is_imputed.any(axis=0)].tolist())
        notes.append(
            f"{pluralize(is_imputed.sum(), 'missing cell')} of {sheet.source} will be imputed from "
            f"training rows, in {listed}."
        )
    return X, decimal


def _check_duplicate_names(sheet: Sheet, reading: Reading, indices: list[int]) -> None:
    """Duplicate names are matched by position, so reject them unless the headers are equal."""
    required = [sheet.names[index] for index in indices]
    ambiguous = [name for name in required if name in sheet.duplicate_columns]
    if reading.header_digest is None:  # run directories of format 1 store only the column order
        is_same_header = indices == sorted(indices)
    else:
        digest = sheet.compute_header_digest(str(reading.settings.target))
        is_same_header = digest == reading.header_digest
    if ambiguous and is_same_header:
        return
    # A file may have the suffixed names, but must then have all of them.
    absent = {name.partition("__")[0] for name in set(reading.repeated) - set(sheet.names)}
    ambiguous += [name for name in required if name in absent and name in reading.repeated]
    if ambiguous:
        name = ambiguous[0].partition("__")[0]
        raise InputError(
            f"Several columns are named {name!r}, and the header of {sheet.source} differs from "
            f"the training file's, so they can't be matched. Name them {name!r}, {name + '__2'!r} "
            "and so on, in the training file's order."
        )
