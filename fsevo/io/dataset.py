"""A loaded dataset, with the options that are needed to read new rows in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fsevo.core.dataset import Dataset
from fsevo.io.dataset_shift import check_new_rows
from fsevo.io.settings import DataSettings


@dataclass(frozen=True)
class Reading:
    """How the training file was parsed. `selected.json` stores these fields by name."""

    settings: DataSettings  # with `target`, `id`, `groups` and `header` resolved
    decimal: str  # "point" or "comma"
    numbered: int | None  # the column count of a file without a header
    repeated: list[str] = field(default_factory=list)  # the columns that had duplicate names
    header_digest: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class FileDataset(Dataset):
    """A dataset and its provenance. `X` is a frame of floats and categories, and `y` a Series."""

    name: str
    reading: Reading
    test: FileDataset | None = None
    is_time_ordered: bool = False  # the rows were sorted by a date that the target follows
    row_note: str | None = None  # the one of `notes` that says why rows are grouped or ordered
    notes: list[str] = field(default_factory=list)  # sentences for the log and the report

    def take(self, rows: np.ndarray) -> Self:
        taken = super().take(rows)
        return replace(taken, X=taken.X.reset_index(drop=True), y=taken.y.reset_index(drop=True))

    def check_test_scale(self, columns: Sequence[str]) -> None:
        """Apply `check_new_rows` to these columns of `data.test_path`, if `data.check_scale`."""
        settings = self.reading.settings
        if self.test is not None and settings.test_path is not None and settings.check_scale:
            train, test = self.X[list(columns)], self.test.X[list(columns)]
            check_new_rows(train, self.y, self.task, test, settings.test_path)
