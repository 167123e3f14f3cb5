"""The dual problems of one-vs-one support vector machines, with a float32 kernel cache."""

from typing import NamedTuple

import numpy as np

from fsevo_plugins._compiled.folds import Folds
from fsevo_plugins._compiled.kernel_functions import (
    KernelParams,
    apply_kernel,
    gather_kernel_values,
)
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, exact_inline, exact_kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    iota,
    load,
    load_padded,
    reduce_sum,
    store_padded,
    where,
)


class DualProblems(NamedTuple):
    """A batch of binary problems. Arrays are (n_problems, capacity) unless noted.

    A coefficient is a row's Lagrange multiplier times its class sign. SMO steps are sequential, so
    small problems are interleaved for instruction-level parallelism.
    """

    sizes: np.ndarray  # (n_problems,)
    rows: np.ndarray
    low: np.ndarray  # past a problem's size, both bounds are 0
    high: np.ndarray
    coefficients: np.ndarray
    residuals: np.ndarray  # the sign minus the decision value without its intercept
    half_diagonal: np.ndarray  # saves the solver a multiplication
    kernel_rows: np.ndarray  # (n_problems, capacity, capacity), computed on demand
    is_cached: np.ndarray


@exact_kernel
def allocate_duals(n_problems: int, max_rows: int) -> DualProblems:
    capacity = -(-max_rows // LANES) * LANES
    low, high, coefficients, residuals, half_diagonal = [
        aligned_zeros((n_problems, capacity)) for _ in range(5)
    ]
    return DualProblems(
        np.zeros(n_problems, np.intp),
        np.zeros((n_problems, capacity), np.intp),
        low,
        high,
        coefficients,
        residuals,
        half_diagonal,
        np.empty((n_problems, capacity, capacity), np.float32),
        np.zeros((n_problems, capacity), np.bool_),
    )


@exact_kernel
def initialise_duals(duals: DualProblems, folds: Folds, fold: int, class_pairs: np.ndarray) -> None:
    """Set up a problem for each of the (n_problems, 2) `class_pairs`, with coefficients of 0.

    A row's weight is its bound, so a row with weight 0 stays at 0.
    """
    sizes, rows, low, high, coefficients, residuals, _, _, _ = duals
    train_rows, bounds, starts = folds.train_rows, folds.weights, folds.class_starts[fold]
    for p in range(len(class_pairs)):
        first, second, split = _get_class_offsets(starts, class_pairs[p, 0], class_pairs[p, 1])
        sizes[p] = size = starts[class_pairs[p, 1] + 1] - second
        for i in range(size):
            rows[p, np.uintp(i)] = train_rows[np.uintp(i + (first if i < split else second))]
        for t in range(0, size, LANES):
            is_first, is_valid = iota() + t < split, iota() + t < size
            bound = where(is_first, load(bounds, (first + t,)), load(bounds, (second + t,)))
            store_padded(high, (p, t), where(is_first, bound, 0.0))
            store_padded(low, (p, t), where(is_first, 0.0, where(is_valid, 0.0 - bound, 0.0)))
            store_padded(residuals, (p, t), where(is_first, 1.0, -1.0))
            store_padded(coefficients, (p, t), broadcast(0.0))


@exact_kernel
def reset_kernel_cache(
    duals: DualProblems, n_problems: int, pairwise: np.ndarray, params: KernelParams
) -> None:
    """Clear the kernel cache and compute the diagonals, from (n_rows, n_padded) `pairwise`."""
    duals, pairwise = borrow_without_refcount((duals, pairwise))
    sizes, rows, capacity = duals.sizes, duals.rows, duals.rows.shape[1]
    diagonal = duals.half_diagonal[:n_problems].ravel()
    diagonal[:], duals.is_cached[:n_problems].ravel()[:] = 0.0, False
    for p in range(n_problems):
        for i in range(sizes[p]):
            diagonal[np.uintp(p * capacity + i)] = pairwise[
                np.uintp(rows[p, i]), np.uintp(rows[p, i])
            ]
    apply_kernel(diagonal, params)
    for i in range(len(diagonal)):
        diagonal[i] /= 2


@exact_kernel
def compute_kernel_row(
    duals: DualProblems, p: int, i: int, pairwise: np.ndarray, params: KernelParams
) -> None:
    """Cache kernel row `i` of problem `p`, from (n_rows, n_padded) `pairwise`."""
    rows, values = duals.rows[p, : duals.sizes[p]], np.empty(duals.sizes[p])
    gather_kernel_values(pairwise[rows[i]], rows, params, values)
    for j in range(len(rows)):
        duals.kernel_rows[p, i, j] = values[j]
    duals.is_cached[p, i] = True


@exact_kernel
def copy_kernel_rows(
    duals: DualProblems, train_kernel: np.ndarray, starts: np.ndarray, class_pairs: np.ndarray
) -> None:
    """Fill the whole kernel cache from (n_padded, n_train) `train_kernel`.

    `starts` has the (n_classes + 1,) offsets of the fold's classes.
    """
    sizes, rows, kernel_rows = duals.sizes, duals.rows, duals.kernel_rows
    for p in range(len(class_pairs)):
        first, second, split = _get_class_offsets(starts, class_pairs[p, 0], class_pairs[p, 1])
        first, second = first - starts[0], second - starts[0]
        for t in range(0, sizes[p], LANES):
            if t < split < t + LANES:
                is_first = iota() + t < split
                for i in range(np.uintp(sizes[p])):
                    one = load_padded(train_kernel, (rows[p, i], first + t))
                    other = load_padded(train_kernel, (rows[p, i], second + t))
                    store_padded(kernel_rows, (p, i, t), where(is_first, one, other))
            else:
                start = t + (first if t < split else second)
                for i in range(np.uintp(sizes[p])):
                    store_padded(
                        kernel_rows, (p, i, t), load_padded(train_kernel, (rows[p, i], start))
                    )
    duals.is_cached[: len(class_pairs)] = True


@exact_inline
def _get_class_offsets(starts: np.ndarray, one: int, other: int) -> tuple[int, int, int]:
    """Return each class's offset from a problem index to an index in `train_rows`.

    The third result is the problem index at which the second class begins.
    """
    split = starts[one + 1] - starts[one]
    return starts[one], starts[other] - split, split


@exact_kernel
def find_residual_bounds(duals: DualProblems, p: int) -> tuple[float, float]:
    """Return the maximum residual whose coefficient can increase, and the converse minimum."""
    max_residual, min_residual = -np.inf, np.inf
    for t in range(duals.sizes[p]):
        if duals.coefficients[p, t] < duals.high[p, t]:
            max_residual = max(max_residual, duals.residuals[p, t])
        if duals.coefficients[p, t] > duals.low[p, t]:
            min_residual = min(min_residual, duals.residuals[p, t])
    return max_residual, min_residual


@exact_kernel
def compute_intercepts(duals: DualProblems, n_problems: int) -> np.ndarray:
    """Return (n_problems,) intercepts: the free support vectors' mean residual, if there is one."""
    low, high, coefficients, residuals = duals.low, duals.high, duals.coefficients, duals.residuals
    intercepts = np.empty(n_problems)
    for p in range(n_problems):
        total = n_free = broadcast(0.0)
        for t in range(0, duals.sizes[p], LANES):
            value = load_padded(coefficients, (p, t))
            is_free = (load_padded(low, (p, t)) < value) & (value < load_padded(high, (p, t)))
            total += where(is_free, load_padded(residuals, (p, t)), 0.0)
            n_free += where(is_free, 1.0, 0.0)
        intercepts[p] = (
            reduce_sum(total) / reduce_sum(n_free)
            if reduce_sum(n_free)
            else sum(find_residual_bounds(duals, p)) / 2
        )
    return intercepts
