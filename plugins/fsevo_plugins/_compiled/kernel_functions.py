"""Linear, polynomial and RBF kernel functions."""

from typing import Any, NamedTuple

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    absolute,
    broadcast,
    exp_negative,
    load,
    load_padded,
    store,
    store_padded,
)
from fsevo_plugins._compiled.row_operations import take_rows, take_transposed
from fsevo_plugins._compiled.transpose import mirror_upper_blocks

LINEAR, POLYNOMIAL, RBF = range(3)
_SMALL_PRODUCT = 10**6  # below this, OpenBLAS has a faster path for untransposed operands


class KernelParams(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


def read_kernel_params(model: Any, n_columns: int) -> KernelParams:
    """Return the kernel of `model`. `gamma="scale"` depends on the fold, and becomes NaN."""
    kind = {"linear": LINEAR, "rbf": RBF}.get(model.kernel, POLYNOMIAL)
    gamma = {None: 1 / n_columns, "auto": 1 / n_columns, "scale": np.nan}.get(
        model.gamma, model.gamma
    )
    return KernelParams(kind, float(gamma), float(model.coef0), int(model.degree))


@kernel
def compute_pairwise(x: np.ndarray, kind: int, pairwise: np.ndarray) -> None:
    """Fill `pairwise` with squared distances for RBF, and inner products otherwise.

    Neither depends on gamma. `x` is (n_rows, n_columns), and `pairwise` is (n_rows, n_rows) or
    (n_rows, n_padded).
    """
    rows = np.minimum(np.arange(pairwise.shape[1]), len(x) - 1)
    left, right = compute_distance_factors(x, len(rows)) if kind == RBF else (x, take_rows(x, rows))
    if pairwise.size * x.shape[1] < _SMALL_PRODUCT:
        np.dot(left, take_transposed(right, rows), pairwise)
    else:
        np.dot(left, right.T, pairwise)
    if kind == RBF:
        for row in range(len(x)):
            pairwise[row, row] = 0.0


@kernel
def compute_distance_factors(x: np.ndarray, padded_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `left` and `right`, such that `left @ right.T` holds the squared distances in `x`.

    Their shapes are (n_rows, n_columns + 2) and (padded_rows, n_columns + 2).
    """
    n_columns = x.shape[1]
    left, right = np.empty((len(x), n_columns + 2)), np.empty((padded_rows, n_columns + 2))
    right[len(x) :] = 0.0
    for row in range(len(x)):
        squared_norm = 0.0
        for column in range(n_columns):
            # Offsets from the first row avoid cancellation when the rows are far from the origin.
            offset = x[row, column] - x[0, column]
            left[row, column], right[row, column] = offset, -2 * offset
            squared_norm += offset * offset
        left[row, n_columns] = right[row, n_columns + 1] = squared_norm
        left[row, n_columns + 1] = right[row, n_columns] = 1.0
    return left, right


@kernel
def _evaluate_kernel(values: Any, params: KernelParams) -> Any:
    """Return the kernel values for a vector of `compute_pairwise` values."""
    if params.kind == RBF:
        return exp_negative(params.gamma * absolute(values))
    if params.kind == LINEAR:
        return values
    base = params.gamma * values + params.coef0
    power, exponent = broadcast(1.0), params.degree
    while exponent:
        power, base, exponent = power * base if exponent % 2 else power, base * base, exponent // 2
    return power


@kernel
def apply_kernel(values: np.ndarray, params: KernelParams) -> None:
    """Convert (n,) `compute_pairwise` values to kernel values, in place."""
    if params.kind != LINEAR:
        for start in range(0, len(values), LANES):
            store(values, (start,), _evaluate_kernel(load(values, (start,)), params))


@kernel
def apply_kernel_symmetric(pairwise: np.ndarray, params: KernelParams, out: np.ndarray) -> None:
    """Write the kernel matrix to `out`, computing only the blocks of the upper triangle.

    `pairwise` is (n_rows, n_padded), and `out` is (n_padded, n_padded).
    """
    for first in range(0, len(pairwise), LANES):
        for start in range(first, len(pairwise), LANES):
            for row in range(first, min(first + LANES, len(pairwise))):
                values = load_padded(pairwise, (row, start))
                store_padded(out, (row, start), _evaluate_kernel(values, params))
    mirror_upper_blocks(out)


@kernel
def gather_kernel_values(
    pairwise_row: np.ndarray, rows: np.ndarray, params: KernelParams, out: np.ndarray
) -> None:
    """Write the kernel values of `pairwise_row[rows]` to `out[:len(rows)]`. All are 1-D."""
    for i in range(len(rows)):
        out[i] = pairwise_row[np.uintp(rows[i])]
    apply_kernel(out[: len(rows)], params)
