"""Cross-validation of scikit-learn's `KernelRidge` with a nonlinear kernel."""

import numpy as np

from fsevo_plugins._compiled import least_squares
from fsevo_plugins._compiled.cholesky import compute_whitening, factorise_cholesky, solve_cholesky
from fsevo_plugins._compiled.folds import Folds, apply_scaler, get_test_rows, get_train_rows
from fsevo_plugins._compiled.kernel_functions import (
    KernelParams,
    apply_kernel,
    compute_pairwise,
    read_kernel_params,
)
from fsevo_plugins._compiled.lowlevel.jit import kernel


class Scorer(least_squares.Scorer):
    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        params = read_kernel_params(self.model, x.shape[1])
        _fit_folds(x, self.folds, fold_start, fold_stop, self.targets, self.alpha, params, out)

    def try_shared_fit(self, x: np.ndarray, out: np.ndarray) -> bool:
        if not self.is_leave_one_out:
            return False
        matrix = _compute_kernel_matrix(x, read_kernel_params(self.model, x.shape[1]))
        matrix.flat[:: len(x) + 1] += self.alpha / self.weights
        whitening = compute_whitening(matrix, 0.0)
        if whitening is not None:
            residuals = (
                whitening
                @ (whitening.T @ self.targets)
                / np.einsum("ij,ij->i", whitening, whitening)[:, None]
            )
            out[:] = (self.targets - residuals)[self.folds.test_rows]
        return whitening is not None


@kernel
def _compute_kernel_matrix(x: np.ndarray, params: KernelParams) -> np.ndarray:
    """Return the (n_rows, n_rows) kernel matrix of (n_rows, n_columns) `x`."""
    matrix = np.empty((len(x), len(x)))
    compute_pairwise(x, params.kind, matrix)
    apply_kernel(matrix.reshape(-1), params)
    return matrix


@kernel
def _fit_folds(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    targets: np.ndarray,
    alpha: float,
    params: KernelParams,
    out: np.ndarray,
) -> None:
    """Fit each fold to (n_rows, n_columns) `x`, and write to (n_test_rows, 1) `out`."""
    for fold in range(fold_start, fold_stop):
        if fold == fold_start or folds.is_scaled:
            matrix = _compute_kernel_matrix(apply_scaler(x, folds, fold), params)
        train, weights = get_train_rows(folds, fold)
        sqrt_weights = np.sqrt(weights)
        system, duals = np.empty((len(train), len(train))), np.empty((1, len(train)))
        for i in range(len(train)):
            kernel_row = matrix[train[i]]
            for j in range(np.uintp(i), np.uintp(len(train))):
                system[i, j] = sqrt_weights[i] * sqrt_weights[j] * kernel_row[np.uintp(train[j])]
            system[i, i] += alpha
            duals[0, i] = sqrt_weights[i] * targets[train[i], 0]
        if factorise_cholesky(system, 0.0):
            solve_cholesky(system, duals)
            test, responses = get_test_rows(folds, fold, out)
            for t in range(len(test)):
                kernel_row, value = matrix[test[t]], 0.0
                for i in range(len(train)):
                    value += kernel_row[np.uintp(train[i])] * sqrt_weights[i] * duals[0, i]
                responses[t, 0] = value
