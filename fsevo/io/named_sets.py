"""Read named data sets from $FSEVO_DATA, or else from OpenML."""

import os
import zlib
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn import datasets

from fsevo.core.errors import InputError, format_suggestion
from fsevo.io.catalogue import NAMED_SETS
from fsevo.io.dataset import FileDataset
from fsevo.io.readers import read_raw_table
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.settings import DataSettings
from fsevo.io.spreadsheet.layout import extract_sheet


def read_default_set() -> RawTable:
    bunch = datasets.load_breast_cancer(as_frame=True)
    frame = bunch.data.assign(diagnosis=bunch.target_names[bunch.target])
    return _convert_frame(frame, "diagnosis")


def read_named_set(name: str) -> list[RawTable]:
    """Return the training table, followed by the test table if the set has one."""
    if name not in NAMED_SETS:
        hint = format_suggestion(name, NAMED_SETS) or f" There are: {', '.join(NAMED_SETS)}."
        raise InputError(f"There is no data set {name!r}.{hint}")
    entry = NAMED_SETS[name]
    stems = [f"{name}_train", f"{name}_test"] if entry.test_class_sizes else [name]
    files = [f"{stem}.csv.gz" for stem in stems]
    hint = (
        f"It is published at {entry.source}. Save it as {' and '.join(files)}, with a header and "
        "the target last, and set FSEVO_DATA to its directory."
    )
    if directory := os.environ.get("FSEVO_DATA"):
        paths = [Path(directory).expanduser() / file for file in files]
        if not all(path.is_file() for path in paths):
            raise InputError(f"The data set {name} is not in {directory}. {hint}")
        tables = [read_raw_table(str(path), DataSettings()) for path in paths]
    elif entry.openml_id is None:
        raise InputError(f"The data set {name} can't be downloaded by name. {hint}")
    else:
        tables = _download_tables(name, hint)
    _validate_shapes(name, tables, hint)
    return tables


def _download_tables(name: str, hint: str) -> list[RawTable]:
    entry = NAMED_SETS[name]
    try:
        bunch = datasets.fetch_openml(data_id=entry.openml_id, as_frame=True)
    except (OSError, ValueError, EOFError, HTTPException, zlib.error) as error:
        raise InputError(
            f"Downloading the data set {name} from OpenML failed ({error}). Delete any partial "
            f"download under {datasets.get_data_home()} and try again. {hint}"
        ) from None
    frame = pd.concat([bunch.data, bunch.target.astype(str).rename("class")], axis=1)
    train, test = frame[: entry.row_count], frame[entry.row_count :]
    parts = [train, test] if entry.test_class_sizes else [frame]
    return [_convert_frame(part, "class") for part in parts]


def _convert_frame(frame: pd.DataFrame, target: str) -> RawTable:
    return RawTable.from_columns({name: pa.array(frame[name]) for name in frame}, target=target)


def _validate_shapes(name: str, tables: list[RawTable], hint: str) -> None:
    entry = NAMED_SETS[name]
    expected_shapes = [
        (entry.row_count, entry.feature_count, entry.class_sizes),
        (sum(entry.test_class_sizes), entry.feature_count, entry.test_class_sizes),
    ]
    for raw, expected in zip(tables, expected_shapes, strict=False):
        sheet = extract_sheet(name, raw, DataSettings(header=True), [])
        label_counts = pd.Series(sheet.get_texts(-1)).value_counts().tolist()
        class_sizes = tuple(label_counts) if entry.class_sizes else ()
        if (actual := (len(sheet.offsets), len(sheet.names) - 1, class_sizes)) != expected:
            raise InputError(
                f"The data set {name} should have {_format_shape(*expected)}, but this copy has "
                f"{_format_shape(*actual)}. {hint}"
            )


def _format_shape(row_count: int, feature_count: int, class_sizes: tuple[int, ...]) -> str:
    classes = f" in classes of {class_sizes}" if class_sizes else ""
    return f"{row_count} rows of {feature_count} features{classes}"


def apply_published_split(dataset: FileDataset, name: str | None, split: int) -> FileDataset:
    path = Path(os.environ.get("FSEVO_DATA", "")).expanduser() / f"{name}_splits.csv"
    if name is None or not path.is_file():
        raise InputError(
            "data.split needs a named set with published splits, listed in NAME_splits.csv in "
            "$FSEVO_DATA, as breast_cancer_raetsch has. Use data.test_path or assess=holdout."
        )
    rows = pd.read_csv(path, index_col=["split", "part"])["rows"]
    if split not in rows.index:
        splits = rows.index.get_level_values("split")
        raise InputError(f"data.split must be {splits.min()} to {splits.max()}, not {split}.")
    train, test = (np.array(rows[split, part].split(), dtype=int) for part in ("train", "test"))
    return replace(dataset.take(train), test=dataset.take(test))
