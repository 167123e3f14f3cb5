"""Load the dataset that the `data.*` keys describe."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fsevo.core.errors import InputError
from fsevo.io.catalogue import NAMED_SETS
from fsevo.io.dataset import FileDataset
from fsevo.io.named_sets import apply_published_split, read_default_set, read_named_set
from fsevo.io.new_rows import parse_new_rows
from fsevo.io.readers import read_raw_table
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.settings import DataSettings, to_string_list
from fsevo.io.spreadsheet.layout import extract_sheet
from fsevo.io.training_rows import parse_training_rows


def load_dataset(settings: DataSettings, task: str = "auto", include: Any = None) -> FileDataset:
    """Read and validate a table. `include` keeps columns that resemble ids or the target."""
    if settings.path is not None and settings.name is not None:
        raise InputError(f"Set data={settings.name} or data.path, not both.")
    test: tuple[str, RawTable] | None = None
    if settings.path is not None:
        source, raw = settings.path, read_raw_table(settings.path, settings)
    elif settings.name is not None:
        source, (raw, *test_tables) = settings.name, read_named_set(settings.name)
        test = (f"{source}'s test rows", test_tables[0]) if test_tables else None
        if task == "auto" and settings.target is None:
            task = NAMED_SETS[source].task
    else:
        source, raw = "breast_cancer", read_default_set()
    if settings.test_path is not None:
        test = settings.test_path, read_raw_table(settings.test_path, settings)

    notes: list[str] = []
    sheet = extract_sheet(source, raw, settings, notes)
    dataset = parse_training_rows(sheet, settings, task, to_string_list(include), notes)
    dataset = replace(dataset, name=Path(source).name)
    if settings.split is not None:
        if test is not None:
            raise InputError(f"data.split defines test rows, so it conflicts with {test[0]}.")
        return apply_published_split(dataset, settings.name, settings.split)
    return dataset if test is None else _attach_test_rows(dataset, *test)


def _attach_test_rows(train: FileDataset, source: str, raw: RawTable) -> FileDataset:
    sheet = extract_sheet(source, raw, train.reading.settings, train.notes, training=False)
    test = parse_new_rows(sheet, train, train.notes).labelled
    if test is None:
        raise InputError(
            f"{source} has no values of the target {train.y.name!r} to score against. Add them, or "
            "pass it to `fsevo predict` after the run."
        )
    dataset = replace(train, test=test)
    dataset.check_test_scale(train.X.columns.tolist())
    return dataset
