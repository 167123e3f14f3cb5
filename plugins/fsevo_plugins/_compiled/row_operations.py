"""Gathers and weighted moments of selected rows of an (n_rows, n_columns) matrix `x`."""

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import kernel
from fsevo_plugins._compiled.lowlevel.simd import LANES, broadcast, load, store


@kernel
def compute_mean(x: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (n_columns,) mean of `x[rows]`, with (len(rows),) `weights`.

    It sums offsets from the first row, so a constant column's mean is exact.
    """
    mean, total = np.empty(x.shape[1]), weights.sum()
    for start in range(0, len(mean), LANES):
        origin, offset = load(x, (rows[0], start)), broadcast(0.0)
        for i in range(len(rows)):
            offset += weights[i] * (load(x, (rows[i], start)) - origin)
        store(mean, (start,), origin + offset / total)
    return mean


@kernel
def compute_variance(
    x: np.ndarray, rows: np.ndarray, weights: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Return the (n_columns,) variance of `x[rows]` about `mean`, with (len(rows),) `weights`."""
    variance, total = np.empty(x.shape[1]), weights.sum()
    for start in range(0, len(mean), LANES):
        centre, squares = load(mean, (start,)), broadcast(0.0)
        for i in range(len(rows)):
            deviation = load(x, (rows[i], start)) - centre
            squares += weights[i] * deviation * deviation
        store(variance, (start,), squares / total)
    return variance


@kernel
def centre_rows(
    x: np.ndarray, rows: np.ndarray, weights: np.ndarray, centre: np.ndarray
) -> np.ndarray:
    """Return `sqrt(weights) * (x[rows, :len(centre)] - centre)`, as (len(rows), len(centre))."""
    out = np.empty((len(rows), len(centre)))
    for i in range(len(rows)):
        sqrt_weight = np.sqrt(weights[i])
        for start in range(0, len(centre), LANES):
            store(
                out, (i, start), sqrt_weight * (load(x, (rows[i], start)) - load(centre, (start,)))
            )
    return out


@kernel
def take_rows(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `x[rows]`, as (len(rows), n_columns). numba's own is slow to compile and to run."""
    result = np.empty((len(rows), x.shape[1]))
    for i in range(len(rows)):
        for start in range(0, x.shape[1], LANES):
            store(result, (i, start), load(x, (rows[i], start)))
    return result


@kernel
def take_transposed(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `x[rows].T`, as (n_columns, len(rows)) in C order, which BLAS need not copy."""
    for row in rows:
        if not 0 <= row < len(x):
            raise IndexError("A column index is out of range.")
    columns = np.empty((x.shape[1], len(rows)))
    for column in range(x.shape[1]):
        for i in range(len(rows)):
            columns[column, i] = x[np.uintp(rows[i]), column]
    return columns
