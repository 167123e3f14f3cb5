"""The result of every reader: the cells as text, and what the format declares about them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fsevo.io.readers.limits import check_size

_CELLS_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class RawTable:
    blocks: list[pa.Array]  # every cell as text, in row-major order
    row_lengths: np.ndarray  # (n_rows,)
    names: list[str] | None = None  # None if the header, if any, is one of the rows
    # Per file or per cell: numbers were stored as numbers, so a point is a decimal point.
    is_typed: bool | np.ndarray = False
    text_columns: frozenset[str] = frozenset()
    date_columns: frozenset[str] = frozenset()  # their date format is arbitrary
    index_columns: frozenset[str] = frozenset()  # row labels, such as a pandas index
    target: str | None = None  # the target column by the format's convention
    is_oriented: bool = False  # the reader has already applied `data.transpose`
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any] | pa.Table, **metadata: Any) -> Self:
        table = pa.table(columns)
        chunks = [chunk for column in table for chunk in _format_column(column).chunks]
        texts = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
        row_count, width = table.shape
        row_major = np.arange(row_count * width, dtype=np.int32).reshape(width, row_count).T.ravel()
        lengths = np.full(row_count, width, dtype=np.int32)
        return cls([texts.take(row_major)], lengths, table.column_names, is_typed=True, **metadata)


def pack_rows(source: str, rows: Iterable[Sequence[str]]) -> tuple[list[pa.Array], np.ndarray]:
    """Return `blocks` and `row_lengths`. Only one block is held as Python strings at a time."""
    blocks, lengths, pending = [], [], list[str]()
    for row in rows:
        lengths.append(len(row))
        pending += row
        if len(pending) >= _CELLS_PER_BLOCK:
            blocks.append(pa.array(pending, pa.large_string()))
            pending = []
    check_size(source, cell_count=len(lengths) * max(lengths, default=0))
    return [*blocks, pa.array(pending, pa.large_string())], np.array(lengths, dtype=np.int32)


def format_row(row: Sequence[Any]) -> list[str]:
    """Return each cell's text. A duration is in seconds."""
    cells = (cell.total_seconds() if type(cell) is timedelta else cell for cell in row)
    return [
        "" if cell is None else str(cell).removesuffix(".0") if type(cell) is float else str(cell)
        for cell in cells
    ]


def _format_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):  # in seconds, whichever unit the file stores
        column = pc.divide(column, pa.scalar(timedelta(seconds=1)))
    # Arrow writes the shortest text that round-trips, so no precision is lost.
    return column.cast(pa.large_string())
