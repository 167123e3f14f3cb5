"""Detects duplicate rows by hashing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy import sparse

from fsevo.core.tables import Table, take

_BLOCK_CELLS = 1_000_000
_PERMUTATION_COUNT = 10
# Correlated columns give more random duplicates than permuted ones do, by up to this factor.
_MAX_EXCESS_RATIO = 5


def compute_row_hashes(tables: Sequence[Table], y: np.ndarray | None = None) -> np.ndarray | None:
    """Return the (n_rows,) hashes of the stacked tables' rows, which are equal for duplicates.

    Return None if the columns' low cardinality explains the duplicates: permuting each column
    independently leaves at least a fifth as many, and the rows with their target `y` have no
    fixed multiplicity.
    """
    hash_rows = _hash_sparse if any(map(sparse.issparse, tables)) else _hash_dense
    hashes = hash_rows(tables, None)
    if (duplicate_count := _count_duplicates(hashes)) and not _has_fixed_multiplicity(hashes, y):
        rng = np.random.default_rng(0)
        expected_count = np.mean(
            [_count_duplicates(hash_rows(tables, rng)) for _ in range(_PERMUTATION_COUNT)]
        )
        if duplicate_count <= _MAX_EXCESS_RATIO * expected_count:
            return None
    return hashes


def _has_fixed_multiplicity(hashes: np.ndarray, y: np.ndarray | None) -> bool:
    """Return whether too many distinct rows occur exactly k times, for some k above 1.

    If rows are drawn independently, the numbers f_k that occur k times are those of a Poisson
    mixture, for which k f_k² is at most (k + 1) f_{k-1} f_{k+1}.
    """
    if y is not None:
        hashes = hashes + _hash_cells(y)
    counts = np.append(np.bincount(np.unique(hashes, return_counts=True)[1]), 0)
    k = np.arange(2, len(counts) - 1)
    bounds = (k + 1) / k * (counts[k - 1] + 2.0) * (counts[k + 1] + 2.0)
    return bool(((counts[k] >= 10) & (counts[k] ** 2.0 > _MAX_EXCESS_RATIO * bounds)).any())


def _count_duplicates(hashes: np.ndarray) -> int:
    return len(hashes) - len(pd.unique(hashes))


def _hash_dense(tables: Sequence[Table], rng: np.random.Generator | None) -> np.ndarray:
    hashes = np.zeros(sum(table.shape[0] for table in tables), dtype=np.uint64)
    start = 0
    # Most tables' rows differ within a few columns, so blocks start narrow and the loop ends early.
    while start < tables[0].shape[1] and _count_duplicates(hashes):
        stop = min(tables[0].shape[1], start + max(1, min(start + 8, _BLOCK_CELLS // len(hashes))))
        block = np.concatenate([take(table, columns=np.arange(start, stop)) for table in tables])
        cells = _hash_cells(block.ravel()).reshape(block.shape)
        if rng is not None:
            cells = rng.permuted(cells, axis=0)
        hashes += _mix_column_indices(cells, np.arange(start, stop)).sum(axis=1)
        start = stop
    return hashes


def _hash_sparse(tables: Sequence[Table], rng: np.random.Generator | None) -> np.ndarray:
    cells = sparse.vstack([sparse.coo_array(table) for table in tables], format="coo")
    cells.eliminate_zeros()
    (row_count, column_count), rows = cells.shape, cells.row
    if rng is not None:
        # A cyclic shift of each column by its own offset permutes it, and keeps it sparse.
        offsets = rng.integers(row_count, size=column_count)
        rows = (rng.permutation(row_count)[rows] + offsets[cells.col]) % row_count
    hashes = np.zeros(row_count, dtype=np.uint64)
    np.add.at(hashes, rows, _mix_column_indices(_hash_cells(cells.data), cells.col))
    return hashes


def _hash_cells(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return hash_array(pd.factorize(values)[0])
    # Both zeros, and all NaNs, are equal here though their bits differ.
    return hash_array(np.where(np.isnan(values), np.nan, values + 0.0))


def _mix_column_indices(cells: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return hashes of (cell hash, column index), so that a row's sum depends on column order."""
    return hash_array(cells + columns.astype(np.uint64))
