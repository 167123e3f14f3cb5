"""Indexing that works alike for arrays, frames and sparse matrices."""

from typing import Any

import numpy as np

type Table = Any  # a NumPy array, a pandas or polars DataFrame, or a SciPy sparse matrix
type Fold = tuple[np.ndarray, np.ndarray]  # training row indices, test row indices


def take(table: Table, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> Table:
    """Return rows and columns by index, in the table's own container and dtypes."""
    if columns is not None:
        table = table.iloc[:, columns] if hasattr(table, "iloc") else table[:, columns]
    if rows is not None:
        table = table.iloc[rows] if hasattr(table, "iloc") else table[rows]
    return table
