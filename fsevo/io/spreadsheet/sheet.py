"""A view of a file's cells, with named columns and a row for each sample."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fsevo.core.errors import InputError, format_suggestion
from fsevo.io.formatting import format_truncated_list
from fsevo.io.spreadsheet.cells import EMPTY, MISSING, Cells
from fsevo.io.text_matching import find_name_indices


@dataclass(frozen=True)
class Sheet:
    cells: Cells
    offsets: np.ndarray  # (n_rows, n_columns) indices into `cells`
    names: list[str]
    forced_text_columns: frozenset[str] = frozenset()  # those in `data.text`
    verbatim_columns: frozenset[str] = frozenset()  # those, and the format's text columns
    date_columns: frozenset[str] = frozenset()  # as the format declares them
    index_columns: frozenset[str] = frozenset()  # as the format declares them
    duplicate_columns: frozenset[str] = frozenset()  # their names in the file are not unique
    target: str | None = None  # by the format's convention
    ids: list[str] | None = None  # a transposed file's header
    headerless_width: int | None = None  # the column count of a file without a header

    @property
    def source(self) -> str:
        return self.cells.source

    @property
    def kinds(self) -> np.ndarray:
        return self.cells.kinds[self.offsets]

    def take_rows(self, rows: np.ndarray) -> Self:
        ids = self.ids and np.array(self.ids)[rows].tolist()
        return replace(self, offsets=self.offsets[rows], ids=ids)

    def take_columns(self, columns: Sequence[int] | np.ndarray) -> Self:
        names = [self.names[index] for index in columns]
        return replace(self, offsets=self.offsets[:, columns], names=names)

    def append_columns(self, *others: Sheet) -> Self:
        """Return this sheet with the columns of `others`, except sheets of another file."""
        parts: list[Sheet] = [self, *(other for other in others if other.cells is self.cells)]
        names = [name for part in parts for name in part.names]
        return replace(self, offsets=np.hstack([part.offsets for part in parts]), names=names)

    def compute_header_digest(self, target: str) -> str:
        """Return a digest of the ordered names other than `target`."""
        names = repr([name for name in self.names if name != target])
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    def has_column(self, name: str) -> bool:
        return find_name_indices([name], self.names) != [-1]

    def get_column(self, name: str, key: str) -> Self:
        """Return the column `name`, or raise `InputError` naming the setting `key`.

        Without a header, `name` may be a 1-based or a negative column number.
        """
        width = len(self.names)
        if self.headerless_width and name.removeprefix("-").isdecimal():
            name = f"column_{int(name)}" if int(name) >= 0 else self.names[max(int(name), -width)]
        [index] = find_name_indices([name], self.names)
        if index < 0:
            hint = format_suggestion(name, self.names)
            hint = hint or f" It has {format_truncated_list(self.names)}."
            raise InputError(f"{key}: {self.source} has no column {name!r}.{hint}")
        return self.take_columns([index])

    def get_texts(self, column: int = 0) -> list[str | None]:
        """Return one column's texts, with None for a missing value."""
        offsets = self.offsets[:, column]
        is_verbatim = self.names[column] in self.verbatim_columns
        mask = self.cells.kinds[offsets] <= (EMPTY if is_verbatim else MISSING)
        texts = self.cells.get_normalized_texts(offsets)
        return [None if is_missing else text for text, is_missing in zip(texts, mask, strict=True)]

    def format_location(self, row: int, column: int = 0) -> str:
        offset, name = self.offsets[row, column], self.names[column]
        location = f"{self.source}, row {self.cells.get_row_number(offset)}"
        if self.ids is not None:
            return f"{location} ({name!r}), column {self.cells.get_column_number(offset)}"
        return f"{location}, column {name!r}"

    def describe_cell(self, row: int, column: int = 0) -> str:
        """Return the cell's location and text, for a message."""
        [text] = self.cells.get_normalized_texts(self.offsets[row, column])
        return f"{self.format_location(row, column)} has {text[:60]!r}"
