"""Find the target column and parse it. All parsing that depends on the task is here."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.core.target import Task
from fsevo.core.task_inference import infer_task, resolve_task
from fsevo.io.dataset import FileDataset
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.spreadsheet.cells import TEXT
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.spreadsheet.value_parsing import (
    infer_numeric_mask,
    parse_numbers,
    resolve_decimal_mark,
)
from fsevo.io.text_matching import align_spellings, canonicalize_label, casefold_name

_REST_LABEL = "rest"  # replaces every class other than `data.positive`
_DEFAULT_TARGET_NAME = re.compile(r"(class|target|label)(__\d+)?")
_INTEGER_LABEL = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.0*)?")


def find_target_column(sheet: Sheet, setting: str | None) -> Sheet:
    """Return the column `setting`, else the only one with a default name, else the format's."""
    defaults = [name for name in sheet.names if _DEFAULT_TARGET_NAME.fullmatch(casefold_name(name))]
    name = setting or (defaults[0] if len(defaults) == 1 else sheet.target)
    if name is not None:
        return sheet.get_column(name, "data.target")
    hint = "."
    if len(sheet.names) == 1:
        hint = ", which is the only one: check data.separator."
    elif not defaults:
        hint = ". If the labels are in another file, set data.labels_path"
        hint += "." if sheet.ids else "; if each row is a feature, data.transpose=true."
    raise InputError(
        f"Which column of {sheet.source} is the target? Set data.target. "
        f"Likely: {format_truncated_list(defaults or _suggest_targets(sheet))}{hint}"
    )


def _suggest_targets(sheet: Sheet) -> list[str]:
    """Return low-cardinality text columns, the last column, then low-cardinality integer ones."""
    sheet = sheet.take_rows(np.arange(min(len(sheet.offsets), 1000)))
    values = np.sort(sheet.cells.numbers[sheet.offsets], axis=0)
    step_counts = (np.diff(values, axis=0) > 0).sum(axis=0)
    is_integer = ~(values % 1 > 0).any(axis=0)
    integer_columns = np.flatnonzero((step_counts >= 1) & (step_counts < 10) & is_integer)
    text_columns = [
        column
        for column in np.flatnonzero((sheet.kinds == TEXT).any(axis=0))[:100]
        if 1 < len(set(sheet.get_texts(column))) <= len(sheet.offsets) / 2
    ]
    columns = [*text_columns[::-1], -1, *integer_columns[::-1]]
    return list(dict.fromkeys(sheet.names[column] for column in columns))[:6]


def find_labelled_rows(column: Sheet, ids: np.ndarray | None, notes: list[str]) -> np.ndarray:
    """Return the (n_rows,) mask of the rows that have a value in the target `column`."""
    is_labelled = np.array([text is not None for text in column.get_texts()])
    if not is_labelled.any():
        raise InputError(
            f"The target {column.names[0]!r} has no values in {column.source}. Check data.target."
        )
    if not is_labelled.all():
        listed = "" if ids is None else f": {format_truncated_list(ids[~is_labelled].tolist(), 4)}"
        rows = pluralize(int((~is_labelled).sum()), "row")
        notes.append(f"Dropped {rows} without a target in {column.source}{listed}.")
    return is_labelled


def parse_training_target(
    column: Sheet, task: str, positive: str | None, decimal: str, notes: list[str]
) -> tuple[pd.Series, Task]:
    """Return the target's values and the task, which is inferred if `task` is "auto"."""
    if task != "auto":
        task = resolve_task(task, y=None)
    else:
        task = "classification" if positive is not None else _infer_task(column, decimal, notes)
    if task == "classification":
        y = pd.Series(_parse_class_labels(column, positive, notes), name=column.names[0])
    elif positive is None:
        y = _parse_numeric_target(column, decimal)
    else:
        raise InputError(f"data.positive names a class, but task={task} has none. Remove it.")
    if y.nunique() < 2:
        key = "data.target" if positive is None else "data.positive"
        raise InputError(
            f"The target {y.name!r} has a single class or value, {y.tolist()[0]!r}, so there is "
            f"nothing to predict. Check {key}."
        )
    return y, task


def parse_new_target(
    column: Sheet, train: FileDataset, default_decimal: str, notes: list[str]
) -> pd.Series:
    """Return the target of new rows. Each class label must match one of `train`."""
    if train.task != "classification":
        return _parse_numeric_target(column, resolve_decimal_mark(column, None, default_decimal))
    classes = sorted(train.y.unique().tolist())
    labels = _parse_class_labels(column, train.reading.settings.positive, notes)
    labels = align_spellings(labels, classes)
    for row, label in enumerate(labels):
        if label not in classes:
            raise InputError(
                f"{column.describe_cell(row)}, which is none of the training classes: "
                f"{format_truncated_list(classes)}. Correct it, or list it in data.na_values to "
                "exclude such rows from the score."
            )
    return pd.Series(labels, name=train.y.name)


def _infer_task(column: Sheet, decimal: str, notes: list[str]) -> Task:
    """Return `infer_task` of the values. Text, or any two distinct numbers, are classes."""
    if not infer_numeric_mask(column)[0]:
        return "classification"
    values = _parse_numeric_target(column, decimal)
    if values.nunique() <= 2:
        return "classification"
    if (task := infer_task(values)) == "classification":
        notes.append(
            f"Read the {values.nunique()} integers of {values.name!r} as classes. If the target is "
            "continuous, set task=regression."
        )
    return task


def _parse_numeric_target(column: Sheet, decimal: str) -> pd.Series:
    return pd.Series(parse_numbers(column, decimal)[:, 0], name=column.names[0])


def _parse_class_labels(column: Sheet, positive: str | None, notes: list[str]) -> list[Any]:
    """Return each row's label in its most frequent spelling, as `int` if all are integers."""
    texts = [str(text) for text in column.get_texts()]
    is_verbatim = column.names[0] in column.verbatim_columns
    classes: dict[str, list[str]] = {}
    for text, _ in Counter(texts).most_common():
        classes.setdefault(text if is_verbatim else canonicalize_label(text), []).append(text)
    for spellings in classes.values():
        if len(spellings) > 1:
            notes.append(
                f"Merged {format_truncated_list(spellings)} into one class. To keep them distinct, "
                f"list {column.names[0]!r} in data.text."
            )
    labels = {text: spellings[0] for spellings in classes.values() for text in spellings}
    if positive is not None:
        key = str if is_verbatim and positive in labels else canonicalize_label
        labels = {text: positive if key(text) == key(positive) else _REST_LABEL for text in labels}
    if all(map(_INTEGER_LABEL.fullmatch, labels.values())):
        return [int(float(labels[text])) for text in texts]
    return [labels[text] for text in texts]
