"""Cholesky solvers. They report a nearly singular matrix, so that scikit-learn can take over."""

import numpy as np
from scipy.linalg import lapack

from fsevo_plugins._compiled.lowlevel.jit import dot, kernel
from fsevo_plugins._compiled.lowlevel.lapack import dpotrf
from fsevo_plugins._compiled.lowlevel.simd import LANES, iota, load, load_padded, store, where

_LOWER = ord("L")  # LAPACK is column-major, so this is the upper triangle in C order
_SAFETY_FACTOR = 10  # by which the estimated smallest eigenvalue must exceed `min_eigenvalue`
_MIN_LAPACK_SIZE = 160
_MIN_LAPACK_INVERSE_SIZE = 500
_BLOCK_CELLS = 3000
_PROBE = np.random.default_rng(0).normal(size=256)


@kernel
def compute_scatter(design: np.ndarray) -> np.ndarray:
    """Return the (size, size) `design.T @ design`. Only its upper triangle is valid."""
    n_rows, size = design.shape
    if size >= _MIN_LAPACK_SIZE:
        return np.dot(design.T, design)
    scatter, last = np.zeros((size, size)), size - 1
    for block_start in range(0, n_rows, _BLOCK_CELLS // size):
        rows = range(
            np.uintp(block_start), np.uintp(min(block_start + _BLOCK_CELLS // size, n_rows))
        )
        for i in range(0, size, 4):
            a, b = np.uintp(i), np.uintp(min(i + 1, last))
            c, d = np.uintp(min(i + 2, last)), np.uintp(min(i + 3, last))
            for start in range(i, size, LANES):
                sum_a, sum_b = load(scatter, (a, start)), load(scatter, (b, start))
                sum_c, sum_d = load(scatter, (c, start)), load(scatter, (d, start))
                for row in rows:
                    values = load(design, (row, start))
                    sum_a, sum_b = sum_a + design[row, a] * values, sum_b + design[row, b] * values
                    sum_c, sum_d = sum_c + design[row, c] * values, sum_d + design[row, d] * values
                store(scatter, (a, start), sum_a)
                store(scatter, (b, start), sum_b)
                store(scatter, (c, start), sum_c)
                store(scatter, (d, start), sum_d)
    return scatter


@kernel
def factorise_cholesky(matrix: np.ndarray, min_eigenvalue: float) -> bool:
    """Overwrite the upper triangle of (size, size) `matrix` with its Cholesky factor.

    Return False if it is not positive definite, or has an eigenvalue near `min_eigenvalue`.
    """
    is_definite = (
        _factorise_simd(matrix) if len(matrix) < _MIN_LAPACK_SIZE else _factorise_lapack(matrix)
    )
    if not is_definite or min_eigenvalue == 0:
        return is_definite
    # One step of inverse iteration: the Rayleigh quotient estimates the smallest eigenvalue.
    probe, solved = np.empty(len(matrix)), np.empty((1, len(matrix)))
    for i in range(len(matrix)):
        probe[i] = solved[0, i] = _PROBE[i % len(_PROBE)]
    solve_cholesky(matrix, solved)
    return dot(probe, solved[0]) > _SAFETY_FACTOR * min_eigenvalue * dot(solved[0], solved[0])


@kernel
def _factorise_lapack(matrix: np.ndarray) -> bool:
    """Factorise (size, size) `matrix` in place. Return whether it is positive definite."""
    uplo, size = np.full(1, _LOWER, np.uint8), np.full(1, len(matrix), np.int32)
    status = np.zeros(1, np.int32)
    dpotrf(uplo.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    return status[0] == 0


@kernel
def _factorise_simd(matrix: np.ndarray) -> bool:
    """Like `_factorise_lapack`, for small sizes. Each pass over earlier rows serves two rows."""
    size = np.uintp(len(matrix))
    for i in range(np.uintp(0), size, np.uintp(2)):
        below = min(i + np.uintp(1), size - np.uintp(1))
        starts = range(np.intp(i) // LANES * LANES, len(matrix), LANES)
        for start in starts:
            first, second = load(matrix, (i, start)), load(matrix, (below, start))
            for k in range(i):
                above = load(matrix, (k, start))
                first, second = first - matrix[k, i] * above, second - matrix[k, below] * above
            store(matrix, (i, start), first)
            store(matrix, (below, start), second)
        pivot, ratio = matrix[i, i], matrix[i, below] / matrix[i, i]
        next_pivot = matrix[below, below] - ratio * matrix[i, below] if below > i else pivot
        if not (pivot > 0 and next_pivot > 0):
            return False
        scale, next_scale = 1 / np.sqrt(pivot), 1 / np.sqrt(next_pivot)
        for start in starts:
            first = load(matrix, (i, start))
            store(
                matrix, (below, start), (load(matrix, (below, start)) - ratio * first) * next_scale
            )
            store(matrix, (i, start), first * scale)
    return True


@kernel
def _substitute_forward(factor: np.ndarray, block: np.ndarray, first: int) -> None:
    """Solve `factor.T @ x = block` in place, by forward substitution.

    `block` is (size, LANES), with one right-hand side per lane, and is 0 above row `first`.
    """
    one, last = np.uintp(1), np.uintp(len(factor) - 1)
    for a in range(np.uintp(first), last + one, np.uintp(4)):
        b, c, d = min(a + one, last), min(a + one + one, last), min(a + np.uintp(3), last)
        sum_a, sum_b = load_padded(block, (a, 0)), load_padded(block, (b, 0))
        sum_c, sum_d = load_padded(block, (c, 0)), load_padded(block, (d, 0))
        for k in range(np.uintp(first), a):
            solved = load_padded(block, (k, 0))
            sum_a, sum_b = sum_a - factor[k, a] * solved, sum_b - factor[k, b] * solved
            sum_c, sum_d = sum_c - factor[k, c] * solved, sum_d - factor[k, d] * solved
        sum_a *= 1 / factor[a, a]
        sum_b = (sum_b - factor[a, b] * sum_a) * (1 / factor[b, b])
        sum_c = (sum_c - factor[a, c] * sum_a - factor[b, c] * sum_b) * (1 / factor[c, c])
        sum_d -= factor[a, d] * sum_a + factor[b, d] * sum_b + factor[c, d] * sum_c
        # Reverse order: indices past the end alias the last row, whose value must be stored last.
        store(block, (d, 0), sum_d * (1 / factor[d, d]))
        store(block, (c, 0), sum_c)
        store(block, (b, 0), sum_b)
        store(block, (a, 0), sum_a)


@kernel
def invert_factor(factor: np.ndarray) -> np.ndarray:
    """Return the lower triangular (size, size) R, with `R.T @ R` the original matrix's inverse."""
    inv_factor, block = np.zeros(factor.shape), np.empty((len(factor), LANES))
    for first in range(0, len(factor), LANES):
        for i in range(first, len(factor)):
            store(block, (i, 0), where(iota() == i - first, 1.0, 0.0))
        _substitute_forward(factor, block, first)
        for i in range(first, len(factor)):
            store(inv_factor, (i, first), load_padded(block, (i, 0)))
    return inv_factor


@kernel
def solve_cholesky(factor: np.ndarray, rhs: np.ndarray) -> None:
    """Overwrite each row of (n_rhs, size) `rhs` with its solution. `factor` is (size, size)."""
    size = np.uintp(len(factor))  # unsigned indices need no wraparound check
    block = np.zeros((len(factor), LANES))
    for first in range(0, len(rhs), LANES):
        n_lanes = min(LANES, len(rhs) - first)
        for lane in range(n_lanes):
            for i in range(size):
                block[i, lane] = rhs[first + lane, i]
        _substitute_forward(factor, block, np.intp(0))
        for i in range(len(factor) - 1, -1, -1):
            row, residual = np.uintp(i), load_padded(block, (i, 0))
            # The latest unknown is used last, which shortens the dependency chain.
            for j in range(len(factor) - 1, i, -1):
                residual -= factor[row, np.uintp(j)] * load_padded(block, (j, 0))
            store(block, (i, 0), residual * (1 / factor[row, row]))
        for lane in range(n_lanes):
            for i in range(size):
                rhs[first + lane, i] = block[i, lane]


@kernel
def compute_trace(matrix: np.ndarray) -> float:
    """Return the sum of the diagonal of (size, size) `matrix`."""
    total = 0.0
    for i in range(len(matrix)):
        total += matrix[i, i]
    return total


@kernel
def add_ridge(matrix: np.ndarray, ridge: float) -> None:
    """Add `ridge` to the diagonal of (size, size) `matrix`.

    A zero row, from a constant column, also gets the mean diagonal, so that its solution is 0.
    """
    mean_diagonal = compute_trace(matrix) / len(matrix)
    for i in range(len(matrix)):
        matrix[i, i] += ridge if matrix[i, i] != 0 else ridge + mean_diagonal


def compute_whitening(matrix: np.ndarray, min_eigenvalue: float) -> np.ndarray | None:
    """Return the (size, size) W with `W @ W.T` the inverse of `matrix`, which is overwritten.

    Return None if `factorise_cholesky` fails.
    """
    if not factorise_cholesky(matrix, min_eigenvalue):
        return None
    if len(matrix) < _MIN_LAPACK_INVERSE_SIZE:
        return invert_factor(matrix).T
    return np.triu(lapack.dtrtri(matrix.T, lower=True, overwrite_c=True)[0].T)
