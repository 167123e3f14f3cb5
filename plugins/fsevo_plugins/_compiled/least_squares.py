"""Ridge and ordinary least squares, in whichever of the primal and dual forms is smaller."""

import numpy as np

from fsevo import Job
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.cholesky import (
    add_ridge,
    compute_scatter,
    compute_trace,
    compute_whitening,
    factorise_cholesky,
    solve_cholesky,
)
from fsevo_plugins._compiled.folds import (
    Folds,
    apply_scaler,
    get_test_rows,
    get_train_rows,
    predict_linear,
)
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, kernel
from fsevo_plugins._compiled.lowlevel.simd import LANES, load, store
from fsevo_plugins._compiled.row_operations import centre_rows, compute_mean

_MAX_MERGED_COLUMNS, _MAX_MERGED_FOLDS = 500, 20
_MIN_SLACK = 1e-7  # of 1 - leverage; below it, rounding error dominates the residual


class Scorer(CompiledScorer):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        y, model = job.problem.y, self.model
        if self.n_classes:
            self.targets = np.ascontiguousarray(
                2 * np.eye(self.n_classes)[y, -self.n_outputs :] - 1
            )
        else:
            self.targets = y[:, None].astype(float)
        self.alpha = float(getattr(model, "alpha", 0))
        self.has_intercept = bool(getattr(model, "fit_intercept", False))
        # LinearRegression drops singular values below `tol` times the largest.
        self.cutoff = 0.0 if self.alpha else float(model.tol) ** 2
        weights = np.zeros(len(y))
        weights[self.folds.train_rows] = self.folds.weights
        has_fixed_weights = (weights > 0).all() and (
            weights[self.folds.train_rows] == self.folds.weights
        ).all()
        self.weights = weights
        self.is_partition &= bool(has_fixed_weights)
        self.min_train_rows = min(len(train) for train, _ in job.problem.folds)

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        settings = self.alpha, self.has_intercept, self.cutoff
        _fit_folds(x, self.folds, fold_start, fold_stop, self.targets, *settings, out)

    def is_scale_invariant(self, x: np.ndarray) -> bool:
        return not self.alpha and self.has_intercept and x.shape[1] < self.min_train_rows

    def try_shared_fit(self, x: np.ndarray, out: np.ndarray) -> bool:
        if self.is_leave_one_out:
            return self._try_leave_one_out(x, out)
        n_joined, n_folds = x.shape[1] + self.n_outputs, len(self.problem.folds)
        if n_joined >= min(self.min_train_rows, _MAX_MERGED_COLUMNS) or n_folds > _MAX_MERGED_FOLDS:
            return False
        settings = self.alpha, self.has_intercept, self.cutoff
        joined = np.concatenate([x, self.targets], axis=1)
        _fit_merged(joined, self.folds, self.weights, *settings, out)
        return True

    def _try_leave_one_out(self, x: np.ndarray, out: np.ndarray) -> bool:
        """Fill `out` from the leave-one-out (PRESS) residuals, `residual / (1 - leverage)`."""
        weights = self.weights
        design, rhs, gram, _, _ = _build_normal_equations(
            x, self.targets, np.arange(len(x)), weights, self.alpha, self.has_intercept
        )
        whitening = compute_whitening(gram, self.cutoff * compute_trace(gram))
        if whitening is None:
            return False
        mean_leverage = weights / weights.sum() * self.has_intercept
        if _is_primal(len(x), x.shape[1], self.has_intercept):
            whitening = design @ whitening
            residuals = rhs - whitening @ (whitening.T @ rhs)
            slack = 1 - np.einsum("ij,ij->i", whitening, whitening) - mean_leverage
            is_stable = slack.min() > _MIN_SLACK
        else:
            residuals = whitening @ (whitening.T @ rhs)
            whitening -= np.outer(np.sqrt(mean_leverage), np.sqrt(mean_leverage) @ whitening)
            slack, is_stable = np.einsum("ij,ij->i", whitening, whitening), True
        if is_stable:
            out[:] = (self.targets - residuals / (slack * np.sqrt(weights))[:, None])[
                self.folds.test_rows
            ]
        return is_stable


@kernel
def _is_primal(n_rows: int, n_columns: int, has_intercept: bool) -> bool:
    return n_columns < n_rows - has_intercept


@kernel
def _build_normal_equations(
    x: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    has_intercept: bool,
) -> tuple[np.ndarray, ...]:
    """Return the weighted, centred design and targets, the Gram matrix, and the two means.

    `x` is (n_rows, n_columns), and `targets` is (n_rows, n_outputs). The Gram matrix includes the
    ridge, and has size n_columns in the primal form and len(rows) in the dual.
    """
    mean = compute_mean(x, rows, weights) if has_intercept else np.zeros(x.shape[1])
    offset = compute_mean(targets, rows, weights) if has_intercept else np.zeros(targets.shape[1])
    design = centre_rows(x, rows, weights, mean)
    if _is_primal(len(rows), x.shape[1], has_intercept):
        gram = compute_scatter(design)
    else:
        gram = np.dot(design, design.T)
        # Centring adds one null direction. The targets have none of it, so it can be filled.
        null_eigenvalue = has_intercept * compute_trace(gram) / (len(gram) * weights.sum())
        sqrt_weights = np.sqrt(weights)
        for i in range(len(gram)):
            for j in range(len(gram)):
                gram[i, j] += null_eigenvalue * sqrt_weights[i] * sqrt_weights[j]
    add_ridge(gram, alpha)
    return design, centre_rows(targets, rows, weights, offset), gram, mean, offset


@kernel
def _fit_folds(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    targets: np.ndarray,
    alpha: float,
    has_intercept: bool,
    cutoff: float,
    out: np.ndarray,
) -> None:
    """Fit each fold to (n_rows, n_columns) `x`, and write to (n_test_rows, n_outputs) `out`."""
    x, folds, targets, out = borrow_without_refcount((x, folds, targets, out))
    for fold in range(fold_start, fold_stop):
        z = apply_scaler(x, folds, fold)
        train, weights = get_train_rows(folds, fold)
        design, rhs, gram, mean, offset = _build_normal_equations(
            z, targets, train, weights, alpha, has_intercept
        )
        if not factorise_cholesky(gram, cutoff * compute_trace(gram)):
            continue
        if _is_primal(len(train), x.shape[1], has_intercept):
            coefficients = np.dot(rhs.T, design)
            solve_cholesky(gram, coefficients)
        else:
            duals = rhs.T.copy()
            solve_cholesky(gram, duals)
            coefficients = np.dot(duals, design)
        predict_linear(z, folds, fold, mean, coefficients, offset, out)


@kernel
def _fit_merged(
    joined: np.ndarray,
    folds: Folds,
    weights: np.ndarray,
    alpha: float,
    has_intercept: bool,
    cutoff: float,
    out: np.ndarray,
) -> None:
    """Cross-validate from per-fold scatter matrices, so that each row is summed only once.

    `joined` is (n_rows, n_columns + n_outputs): the columns, then the targets. A fold adds the
    other folds' matrices, as subtracting its own from the total would cause cancellation.
    """
    joined, folds, out = borrow_without_refcount((joined, folds, out))
    n_folds, n_joined = len(folds.test_starts) - 1, joined.shape[1]
    size, means, totals = n_joined - out.shape[1], np.zeros((n_folds, n_joined)), np.empty(n_folds)
    scatters = []
    for fold in range(n_folds):
        rows = get_test_rows(folds, fold, out)[0]
        row_weights = weights[rows]
        mean = compute_mean(joined, rows, row_weights) if has_intercept else np.zeros(n_joined)
        scatters.append(compute_scatter(centre_rows(joined, rows, row_weights, mean)))
        totals[fold] = row_weights.sum()
        for column in range(n_joined):
            means[fold, column] = mean[column]
    for fold in range(n_folds):
        others = np.array([other for other in range(n_folds) if other != fold])
        mean = compute_mean(means, others, totals[others])
        merged = compute_scatter(centre_rows(means, others, totals[others], mean))
        for other in others:
            scatter = scatters[other]
            for i in range(size):
                for start in range(i, n_joined, LANES):
                    store(merged, (i, start), load(merged, (i, start)) + load(scatter, (i, start)))
        gram, coefficients = merged[:size, :size].copy(), merged[:size, size:].T.copy()
        add_ridge(gram, alpha)
        if factorise_cholesky(gram, cutoff * compute_trace(gram)):
            solve_cholesky(gram, coefficients)
            predict_linear(joined, folds, fold, mean[:size], coefficients, mean[size:], out)
