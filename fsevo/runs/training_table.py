"""The run's copy of its training rows, from which `predict` refits.

selected.csv has the selected columns. If preprocessing computes them from other columns,
inputs.csv has those. selected.json describes both files.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.core.numeric import find_text_columns
from fsevo.io.dataset import FileDataset, Reading
from fsevo.io.settings import DataSettings
from fsevo.io.text_matching import deduplicate_names
from fsevo.runs import directory as files
from fsevo.runs.csv_output import write_csv
from fsevo.runs.directory import read_json, write_atomically, write_json
from fsevo.runs.migrations import migrate_table_metadata


class TrainingTable(NamedTuple):
    dataset: FileDataset  # with the columns that the first preprocess step requires
    required_columns: list[list[str]]  # for each preprocess step
    selected_names: list[str]
    selected_indices: np.ndarray  # among the selector's input columns


def save_training_tables(
    directory: Path,
    dataset: FileDataset,
    selected: pd.DataFrame,
    selected_indices: np.ndarray,
    required_columns: list[list[str]],
) -> None:
    """Write `selected`, which has `dataset`'s rows, and the columns that it is computed from."""
    metadata = {
        "format_version": files.FORMAT_VERSION,
        "name": dataset.name,
        "task": dataset.task,
        "positions": selected_indices.tolist(),
        "required_columns": required_columns,
        **_write_table(directory / files.SELECTED_TABLE, selected, dataset),
        "inputs": None,
        "reading": asdict(dataset.reading),
    }
    if required_columns[0] != metadata["features"]:
        inputs = dataset.X[required_columns[0]]
        metadata["inputs"] = _write_table(directory / files.INPUT_TABLE, inputs, dataset)
    write_json(directory / files.TABLE_METADATA, metadata)
    if metadata["inputs"] is None:
        (directory / files.INPUT_TABLE).unlink(missing_ok=True)  # from an interrupted attempt


def load_training_table(directory: Path) -> TrainingTable:
    metadata = migrate_table_metadata(read_json(directory / files.TABLE_METADATA))
    path = directory / (files.INPUT_TABLE if metadata["inputs"] else files.SELECTED_TABLE)
    if not path.is_file():
        raise InputError(f"{directory} has no {path.name}, which predict refits from. Restore it.")
    X, row_fields = _read_table(path, metadata["inputs"] or metadata, metadata["task"])
    settings = DataSettings(**metadata["reading"].pop("settings"))
    dataset = FileDataset(
        X=X,
        y=pd.Series(row_fields.pop("y"), name=settings.target),
        task=metadata["task"],
        name=metadata["name"],
        reading=Reading(settings, **metadata["reading"]),
        **row_fields,
    )
    indices = np.array(metadata["positions"])
    return TrainingTable(dataset, metadata["required_columns"], metadata["features"], indices)


def _write_table(path: Path, X: pd.DataFrame, dataset: FileDataset) -> dict[str, Any]:
    """Write `X` and then `dataset`'s row fields. Return the schema that `_read_table` takes."""
    settings = dataset.reading.settings
    row_fields = {
        "y": (dataset.y.name, dataset.y.to_numpy()),
        "ids": (settings.id or "id", dataset.ids),
        "groups": (settings.groups, dataset.groups),
        "sample_weight": (settings.weights, dataset.sample_weight),
    }
    values = {key: column for key, (_, column) in row_fields.items() if column is not None}
    table = pd.concat([X, pd.DataFrame(values)], axis=1)
    table.columns = deduplicate_names([*X.columns, *(row_fields[key][0] for key in values)])
    with write_atomically(path) as temporary_path:
        write_csv(table, temporary_path)
    text_indices = find_text_columns(table).tolist()
    return {"features": X.columns.tolist(), "roles": list(values), "text": text_indices}


def _read_table(
    path: Path, schema: dict[str, Any], task: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the features, and the row fields by name."""
    feature_count, text_indices = len(schema["features"]), set(schema["text"])
    cells = pd.read_csv(path, dtype=str, keep_default_na=False).to_numpy()
    columns: dict[int, Any] = {}
    for index, column in enumerate(cells.T):
        if index in text_indices:
            texts = [text.removeprefix("'") or None for text in column]
            columns[index] = pd.Categorical(texts) if index < feature_count else texts
        else:
            is_label = index == feature_count and task == "classification"
            columns[index] = [int(text) if is_label else float(text or "nan") for text in column]
    table = pd.DataFrame(columns)
    row_fields = {key: table[i].to_numpy() for i, key in enumerate(schema["roles"], feature_count)}
    return table.iloc[:, :feature_count].set_axis(schema["features"], axis=1), row_fields
