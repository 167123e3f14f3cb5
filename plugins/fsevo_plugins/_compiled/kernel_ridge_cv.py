"""Closed-form cross-validation of the default kernel ridge model.

Points are scaled so that their squared distance is the Gaussian kernel's exponent. A failed
factorisation leaves NaN.
"""

from typing import Any, NamedTuple

import numpy as np

from fsevo_plugins._compiled.batched_cholesky import (
    add_scatter,
    allocate_stack,
    pad_to_tiles,
    solve_stack,
)
from fsevo_plugins._compiled.cholesky import compute_scatter, factorise_cholesky, solve_cholesky
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, dot, kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    absolute,
    broadcast,
    exp_negative,
    load,
    load_native,
    load_padded,
    store,
    store_padded,
    where,
)
from fsevo_plugins._compiled.row_operations import take_rows

_MAX_EXPONENT = 50.0  # beyond it, the Gaussian term is lost in rounding


class RidgeProblem(NamedTuple):
    targets: np.ndarray  # (n_rows, n_outputs)
    sqrt_weights: np.ndarray  # (n_rows,)
    ridge: float
    linear: float
    constant: float
    jitter: float
    left_out: np.ndarray  # (n_left_out,) the rows outside each fold's training set, concatenated
    starts: np.ndarray  # (n_folds + 1,) offsets into `left_out`


@kernel
def _evaluate_kernel(product: Any, squares: Any, linear: float, constant: float) -> Any:
    """Return the kernel, from vectors of inner products and of summed squared norms."""
    distance = absolute(squares - 2 * product)
    return (
        exp_negative(where(distance > _MAX_EXPONENT, _MAX_EXPONENT, distance))
        + linear * product
        + constant
    )


@kernel
def _compute_kernel_matrix(
    points: np.ndarray, others: np.ndarray, problem: RidgeProblem, is_square: bool
) -> np.ndarray:
    """Return the (n_points, n_others) kernel matrix; if `is_square`, only its upper triangle."""
    linear, constant = problem.linear, problem.constant
    products, norms = np.dot(points, others.T), np.empty(len(others))
    for j in range(len(others)):
        norms[j] = dot(others[j], others[j])
    for i in range(len(points)):
        own_norm = dot(points[i], points[i])
        for start in range(is_square * i // LANES * LANES, len(others), LANES):
            squares = own_norm + load(norms, (start,))
            store(
                products,
                (i, start),
                _evaluate_kernel(load(products, (i, start)), squares, linear, constant),
            )
    return products


@kernel
def add_gram_matrices(
    inputs: np.ndarray, counts: np.ndarray, scales: np.ndarray, systems: np.ndarray
) -> None:
    """Add each subset's (n_rows, n_rows) Gram matrix to its lane of the stack `systems`.

    `inputs` is (sum(counts), n_rows). Lane k takes the next `counts[k]` of them, times `scales[k]`.
    """
    points, first = allocate_stack(inputs.shape[1], counts.max(), systems), 0
    for lane, count in enumerate(counts):
        for row in range(np.uintp(inputs.shape[1])):
            for k in range(np.uintp(count)):
                points[row, k, np.uintp(lane)] = inputs[np.uintp(first) + k, row] * scales[lane]
        first += count
    add_scatter(points, systems)


@kernel
def predict_cv_exact(systems: np.ndarray, problem: RidgeProblem, out: np.ndarray) -> None:
    """Fill (n_left_out, n_outputs, LANES) `out`, from a stack of Gram matrices.

    With G the inverse of the regularised kernel matrix, the residuals of the left-out rows B are
    `inv(G[B, B]) @ (G @ y)[B]`.
    """
    targets, sqrt_weights, ridge, linear, constant, _, left_out, starts = borrow_without_refcount(
        problem
    )
    size, n_outputs = targets.shape
    squares = allocate_stack(1, size, systems)
    for i in range(size):
        own_norm = load_native(systems, (i, i, 0))
        store_padded(squares, (0, i, 0), own_norm)
        for j in range(i + 1):
            product, other_norm = load_native(systems, (i, j, 0)), load_native(squares, (0, j, 0))
            store_padded(
                systems,
                (i, j, 0),
                _evaluate_kernel(product, own_norm + other_norm, linear, constant),
            )
        store_padded(
            systems, (i, i, 0), load_native(systems, (i, i, 0)) + ridge / sqrt_weights[i] ** 2
        )
        for k in range(n_outputs):
            store_padded(systems, (pad_to_tiles(size) + k, i, 0), broadcast(targets[i, k]))
    inv_factor, duals, diagonal = solve_stack(systems, size)
    for fold in range(len(starts) - 1):
        first, count = starts[fold], starts[fold + 1] - starts[fold]
        if count == 1:
            row = left_out[first]
            for k in range(n_outputs):
                residual = load_padded(duals, (k, row, 0)) / load_padded(diagonal, (0, row, 0))
                store(out, (first, k, 0), targets[row, k] - residual)
            continue
        rows = left_out[first : first + count]
        residuals = solve_stack(_extract_block(inv_factor, duals, rows), count)[1]
        for t, row in enumerate(rows):
            for k in range(n_outputs):
                store(out, (first + t, k, 0), targets[row, k] - load_padded(residuals, (k, t, 0)))


@kernel
def _extract_block(inv_factor: np.ndarray, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the stack of `G[rows, rows]`, with `duals[:, rows]` as its right-hand sides."""
    size = pad_to_tiles(len(rows))
    block = allocate_stack(size + len(duals), size, inv_factor)
    factor_rows = allocate_stack(size, len(inv_factor), inv_factor)
    for t, row in enumerate(rows):
        for j in range(row, len(inv_factor)):
            store_padded(factor_rows, (t, j, 0), load_native(inv_factor, (row, j, 0)))
        for k in range(len(duals)):
            store_padded(block, (size + k, t, 0), load_native(duals, (k, row, 0)))
    add_scatter(factor_rows, block)
    return block


@kernel
def predict_cv_nystroem(
    points: np.ndarray,
    landmarks: np.ndarray,
    problem: RidgeProblem,
    is_partition: bool,
    out: np.ndarray,
) -> None:
    """Fill (n_left_out, n_outputs) `out`, using the Nyström approximation.

    `points` is (n_rows, n_inputs), and `landmarks` is (n_landmarks, n_inputs). Each fold subtracts
    the scatter of its left-out rows from that of all rows.
    """
    size, starts = len(landmarks), problem.starts
    parts = [
        _compute_design_and_scatter(
            points, problem.left_out[starts[fold] : starts[fold + 1]], landmarks, problem
        )
        for fold in range(len(starts) - 1)
    ]
    all_rows = np.arange(0 if is_partition else len(points))
    total = _compute_design_and_scatter(points, all_rows, landmarks, problem)[1]
    penalty = _compute_kernel_matrix(landmarks, landmarks, problem, np.bool_(True))
    for i in range(size):
        total[i, i] += problem.ridge * problem.jitter
        for j in range(size):
            total[i, j] += problem.ridge * penalty[i, j]
    for _, scatter in parts[: len(parts) * is_partition]:
        for i in range(size):
            for j in range(len(total)):
                total[i, j] += scatter[i, j]
    matrix, coefficients = np.empty((size, size)), np.empty((out.shape[1], size))
    for fold, (design, scatter) in enumerate(parts):
        for i in range(size):
            for j in range(size):
                matrix[i, j] = total[i, j] - scatter[i, j]
            for k in range(len(coefficients)):
                coefficients[k, i] = total[i, size + k] - scatter[i, size + k]
        if factorise_cholesky(matrix, 0.0):
            solve_cholesky(matrix, coefficients)
            np.dot(design, coefficients.T, out[starts[fold] : starts[fold + 1]])


@kernel
def _compute_design_and_scatter(
    points: np.ndarray, rows: np.ndarray, landmarks: np.ndarray, problem: RidgeProblem
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (len(rows), n_landmarks) design, and its weighted scatter with the targets."""
    design = _compute_kernel_matrix(take_rows(points, rows), landmarks, problem, np.bool_(False))
    targets, sqrt_weights, size = problem.targets, problem.sqrt_weights, len(landmarks)
    joined = np.empty((len(rows), size + targets.shape[1]))
    for t, row in enumerate(rows):
        for start in range(0, size, LANES):
            store(joined, (t, start), sqrt_weights[row] * load(design, (t, start)))
        for k in range(targets.shape[1]):
            joined[t, size + k] = sqrt_weights[row] * targets[row, k]
    return design, compute_scatter(joined)
