"""Parse a sheet as the training dataset: its target, features and per-row fields."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.numeric import find_text_columns
from fsevo.core.problem import Problem
from fsevo.dependence.columns import ColumnRoles, find_column_roles
from fsevo.dependence.structure import RowStructure, infer_structure_from_roles
from fsevo.io.dataset import FileDataset, Reading
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.label_file import infer_join_column, join_labels, read_labels
from fsevo.io.leakage import find_target_copies
from fsevo.io.missing_value_codes import check_missing_value_codes
from fsevo.io.row_fields import get_complete_column, parse_groups, parse_ids, parse_weights
from fsevo.io.settings import DataSettings, to_string_list
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.spreadsheet.value_parsing import (
    build_frame,
    infer_numeric_feature_mask,
    infer_numeric_mask,
    parse_categories,
    parse_numbers,
    resolve_decimal_mark,
)
from fsevo.io.target_parsing import find_labelled_rows, find_target_column, parse_training_target
from fsevo.io.text_matching import (
    casefold_name,
    find_name_indices,
    find_pattern_indices,
    unify_spellings,
)


def parse_training_rows(
    sheet: Sheet, settings: DataSettings, task: str, include: Sequence[str], notes: list[str]
) -> FileDataset:
    labels, id_name = _resolve_labels(sheet, settings, notes)
    target = find_target_column(labels, settings.target)
    rows = find_labelled_rows(target, parse_ids(sheet, id_name), notes)
    sheet, labels, target = sheet.take_rows(rows), labels.take_rows(rows), target.take_rows(rows)
    group_column = get_complete_column(settings.groups, "data.groups", sheet, labels)
    weight_column = get_complete_column(settings.weights, "data.weights", sheet, labels)

    reserved = {id_name, *(each.names[0] for each in (target, group_column, weight_column) if each)}
    features = sheet.take_columns([i for i, name in enumerate(sheet.names) if name not in reserved])
    has_common_decimal = infer_numeric_mask(target)[0] and labels.cells is sheet.cells
    other_numeric_columns = filter(None, [target if has_common_decimal else None, weight_column])
    X, decimal = _parse_features(features, list(other_numeric_columns), settings.decimal)
    target_decimal = decimal if has_common_decimal else resolve_decimal_mark(target, None, decimal)
    y, task = parse_training_target(target, task, settings.positive, target_decimal, notes)

    included = {sheet.names[i] for i in find_name_indices(include, sheet.names) if i >= 0}
    parsed = Dataset(X, np.array(y.tolist()), parse_groups(group_column), task=task)
    roles, structure = _infer_structure(features, parsed, included)
    notes += [*structure.column_notes, *filter(None, [structure.row_note])]
    if id_name is None and sheet.ids is None and roles.sample_id is not None:
        id_name = features.names[roles.sample_id]
    groups, groups_name = parsed.groups, group_column.names[0] if group_column else None
    if roles.subject is not None and structure.groups is not None:
        groups = _name_groups(structure.groups, features.get_texts(roles.subject))
        groups_name = features.names[roles.subject]

    X = X.drop(columns=X.columns[structure.excluded]) if structure.excluded else X
    if X.columns.empty:
        raise InputError(
            f"{sheet.source} has no columns other than its target, ids and dates. Check "
            "data.separator, data.drop and data.transpose."
        )
    if settings.check_scale:
        check_missing_value_codes(X, sheet.source)
    _describe_features(X, decimal, notes)
    if copies := [name for name in find_target_copies(X, parsed.target) if name not in included]:
        raise InputError(
            f"The target {y.name!r} is copied by {format_truncated_list(copies)}, which would "
            f"predict it perfectly. Exclude that with data.drop={copies!r}, or keep it with "
            f"include={copies!r}."
        )

    header = True if settings.header is None else settings.header
    reading = Reading(
        replace(settings, target=target.names[0], id=id_name, groups=groups_name, header=header),
        decimal,
        numbered=sheet.headerless_width,
        repeated=sorted(sheet.duplicate_columns),
        header_digest=sheet.compute_header_digest(target.names[0]),
    )
    dataset = FileDataset(
        X,
        y,
        groups=groups,
        ids=parse_ids(sheet, id_name),
        sample_weight=parse_weights(weight_column, decimal),
        task=task,
        name=sheet.source,
        reading=reading,
        notes=notes,
        row_note=structure.row_note,
    )
    if structure.time_order is None:
        return dataset
    return replace(dataset.take(structure.time_order), is_time_ordered=True)


def _resolve_labels(
    sheet: Sheet, settings: DataSettings, notes: list[str]
) -> tuple[Sheet, str | None]:
    """Return the sheet with the target (the joined label file, or `sheet`) and the id's name."""
    id_name = sheet.get_column(settings.id, "data.id").names[0] if settings.id else None
    labels = sheet
    if settings.labels_path is not None:
        labels = read_labels(settings.labels_path, settings, notes)
        if id_name is None and sheet.ids is None:
            id_name = infer_join_column(sheet, labels, settings.labels_id)
        labels = join_labels(labels, parse_ids(sheet, id_name), id_name, settings.labels_id)
    for pattern in to_string_list(settings.text):
        if not find_pattern_indices(pattern, [*sheet.names, *labels.names]):
            raise InputError(f"data.text: {sheet.source} has no column {pattern!r}. Check it.")
    return labels, id_name


def _parse_features(
    features: Sheet, other_numeric_columns: list[Sheet], decimal_setting: str | None
) -> tuple[pd.DataFrame, str]:
    """Return the features and the decimal mark, which `other_numeric_columns` share."""
    is_numeric = infer_numeric_feature_mask(features)
    numeric = features.take_columns(np.flatnonzero(is_numeric))
    decimal = resolve_decimal_mark(numeric.append_columns(*other_numeric_columns), decimal_setting)
    categoricals = {
        features.names[index]: parse_categories(features, index)
        for index in np.flatnonzero(~is_numeric).tolist()
    }
    return build_frame(features.names, parse_numbers(numeric, decimal), categoricals), decimal


def _infer_structure(
    features: Sheet, dataset: Dataset, included: set[str]
) -> tuple[ColumnRoles, RowStructure]:
    """Return the id, subject and date columns, and the row dependence that they imply."""

    def find_indices(names: Collection[str]) -> set[int]:
        return {index for index, name in enumerate(features.names) if name in names}

    frame = dataset.X.copy(deep=False)
    for index in find_text_columns(dataset.X):  # two spellings of a subject are one level
        if frame.iloc[:, index].nunique() > 2:
            frame.isetitem(index, unify_spellings(features.get_texts(index)))
    problem = Problem(replace(dataset, X=frame))
    roles = find_column_roles(
        frame,
        problem.y,
        has_groups=dataset.groups is not None,
        predictors=find_indices(included | features.forced_text_columns),
        declared_ids=find_indices(features.index_columns),
        declared_dates=find_indices(features.date_columns),
    )
    return roles, infer_structure_from_roles(frame, roles, problem)


def _name_groups(indices: np.ndarray, subjects: list[str | None]) -> np.ndarray:
    """Return each row's group name: the group's first subject, or its index if it has none."""
    names = pd.Series(subjects, dtype=object).groupby(indices).transform("first")
    return np.where(names.isna(), [f"(group {index})" for index in indices], names).astype(str)


def _describe_features(X: pd.DataFrame, decimal: str, notes: list[str]) -> None:
    if decimal == "comma":
        notes.append("Read numbers with a decimal comma.")
    if categorical := X.columns[find_text_columns(X)].tolist():
        notes.append(f"Read as categories, one feature each: {format_truncated_list(categorical)}.")
    if near_duplicates := [
        name for name in categorical if X[name].cat.categories.map(casefold_name).has_duplicates
    ]:
        listed = format_truncated_list(near_duplicates)
        notes.append(f"Categories that differ only in case or spaces stay distinct in {listed}.")
    is_missing = X.isna().to_numpy()
    if missing_count := is_missing.sum():
        cells = pluralize(missing_count, "missing cell")
        notes.append(f"{cells} will be imputed from training rows.")
    if empty := X.columns[is_missing.all(axis=0)].tolist():
        notes.append(f"All values are missing in {format_truncated_list(empty)}.")
