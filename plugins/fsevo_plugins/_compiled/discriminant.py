"""Linear discriminant analysis (LDA), with or without covariance shrinkage."""

from functools import cached_property

import numpy as np

from fsevo import Job
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.cholesky import (
    add_ridge,
    compute_scatter,
    compute_trace,
    factorise_cholesky,
    solve_cholesky,
)
from fsevo_plugins._compiled.class_statistics import (
    centre_by_class,
    compute_dual_gram,
    scale_columns,
    standardise_columns,
)
from fsevo_plugins._compiled.discriminant_leave_one_out import LeaveOneOutLDA
from fsevo_plugins._compiled.folds import Folds, apply_scaler, predict_linear
from fsevo_plugins._compiled.lowlevel.jit import dot, kernel
from fsevo_plugins._compiled.row_operations import centre_rows, compute_mean

_MAX_SYSTEM_SIZE = 4_000
_MIN_RELATIVE_EIGENVALUE = 1e-12  # of a shrunk covariance, as a fraction of its trace


class Scorer(CompiledScorer):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.priors, self.is_svd = self.compute_fold_priors(), self.model.solver == "svd"
        self.shrinkage = (
            np.nan if self.model.shrinkage == "auto" else float(self.model.shrinkage or 0)
        )
        if self.is_svd:  # this solver standardises, so a scaler has no effect
            self.folds = self.folds._replace(is_scaled=False)

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        if self.is_svd and min(x.shape) <= _MAX_SYSTEM_SIZE:
            _fit_svd(
                x, self.folds, fold_start, fold_stop, self.priors, float(self.model.tol) ** 2, out
            )
        elif x.shape[1] <= _MAX_SYSTEM_SIZE:
            _fit_shrunk(x, self.folds, fold_start, fold_stop, self.priors, self.shrinkage, out)

    def try_shared_fit(self, x: np.ndarray, out: np.ndarray) -> bool:
        if not (self.is_leave_one_out and self.is_svd and x.shape[1] < _MAX_SYSTEM_SIZE):
            return False
        return self._leave_one_out_model.try_predict(x, float(self.model.tol) ** 2, out)

    @cached_property
    def _leave_one_out_model(self) -> LeaveOneOutLDA:
        return LeaveOneOutLDA(self.folds, self.problem.y, self.priors)


@kernel
def _has_inexact_constant(means: np.ndarray, factors: np.ndarray) -> bool:
    """Return whether a constant column has a non-integer among its (n_classes, n_columns) `means`.

    scikit-learn amplifies the rounding error of such a mean, which changes its predictions.
    """
    for column in range(len(factors)):
        for class_index in range(len(means) if factors[column] == 0 else 0):
            if means[class_index, column] % 1:
                return True
    return False


@kernel
def _fit_svd(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    priors: np.ndarray,
    min_eigenvalue: float,
    out: np.ndarray,
) -> None:
    """Cross-validate `solver="svd"`, which uses the pooled correlation matrix's pseudo-inverse.

    `x` is (n_rows, n_columns), `priors` is (n_folds, n_classes), and `out` is
    (n_test_rows, n_outputs).
    """
    n_classes = priors.shape[1]
    for fold in range(fold_start, fold_stop):
        means, within, starts = centre_by_class(x, folds, fold)
        factors, n_rows = standardise_columns(within), len(within)
        if _has_inexact_constant(means, factors):
            continue
        centre = compute_mean(means, np.arange(n_classes), priors[fold])
        offsets = centre_rows(means, np.arange(n_classes), np.ones(n_classes), centre)
        coefficients = offsets.copy()
        scale_columns(coefficients, factors)
        if np.count_nonzero(factors) <= n_rows - n_classes:
            gram = compute_scatter(within)
            add_ridge(gram, 0.0)
            if not factorise_cholesky(gram, min_eigenvalue * n_rows):
                continue
            solve_cholesky(gram, coefficients)
        else:
            gram = compute_dual_gram(within, starts)
            if not factorise_cholesky(gram, min_eigenvalue * n_rows):
                continue
            duals = np.dot(coefficients, within.T)
            solve_cholesky(gram, duals)
            solve_cholesky(gram, duals)
            coefficients = np.dot(duals, within)
        scale_columns(coefficients, n_rows * factors)
        _write_decisions(x, folds, fold, centre, offsets, coefficients, priors[fold], out)


@kernel
def _fit_shrunk(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    priors: np.ndarray,
    shrinkage: float,
    out: np.ndarray,
) -> None:
    """Cross-validate LDA with each class's covariance shrunk toward a scaled identity.

    A `shrinkage` of NaN selects the Ledoit-Wolf estimate. Shapes are as in `_fit_svd`.
    """
    n_columns = x.shape[1]
    for fold in range(fold_start, fold_stop):
        z = apply_scaler(x, folds, fold)
        means, within, starts = centre_by_class(z, folds, fold)
        pooled = np.zeros((n_columns, n_columns))
        for class_index in range(len(means)):
            rows, stds = within[starts[class_index] : starts[class_index + 1]], np.ones(n_columns)
            if np.isnan(shrinkage):
                for column, factor in enumerate(standardise_columns(rows)):
                    stds[column] = 1 / factor if factor > 0 else 1.0
            scatter = np.dot(rows.T, rows)
            intensity = _estimate_ledoit_wolf(rows, scatter) if np.isnan(shrinkage) else shrinkage
            weight = priors[fold, class_index] / len(rows)
            ridge = intensity * compute_trace(scatter) / n_columns
            for i in range(n_columns):
                for j in range(n_columns):
                    pooled[i, j] += weight * (1 - intensity) * stds[i] * stds[j] * scatter[i, j]
                pooled[i, i] += weight * ridge * stds[i] ** 2
        if factorise_cholesky(pooled, _MIN_RELATIVE_EIGENVALUE * compute_trace(pooled)):
            coefficients = means.copy()
            solve_cholesky(pooled, coefficients)
            _write_decisions(
                z, folds, fold, np.zeros(n_columns), means, coefficients, priors[fold], out
            )


@kernel
def _estimate_ledoit_wolf(rows: np.ndarray, scatter: np.ndarray) -> float:
    """Return the shrinkage for centred (n_rows, n_columns) `rows` and their scatter matrix."""
    fourth_powers, squared_norm = 0.0, dot(scatter.ravel(), scatter.ravel())
    for row in rows:
        fourth_powers += dot(row, row) ** 2
    noise = fourth_powers - squared_norm / len(rows)
    target_distance = squared_norm - compute_trace(scatter) ** 2 / len(scatter)
    return min(noise / target_distance, 1.0) if target_distance > 0 else 0.0


@kernel
def _write_decisions(
    x: np.ndarray,
    folds: Folds,
    fold: int,
    centre: np.ndarray,
    offsets: np.ndarray,
    coefficients: np.ndarray,
    priors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write a fold's decision values to `out`; for two classes, only their difference.

    `offsets`, the class means minus `centre`, and `coefficients` are (n_classes, n_columns).
    """
    intercepts = np.empty(len(priors))
    for class_index in range(len(priors)):
        intercepts[class_index] = (
            np.log(priors[class_index]) - dot(offsets[class_index], coefficients[class_index]) / 2
        )
    if len(priors) == 2:
        intercepts[1] -= intercepts[0]
        for column in range(len(centre)):
            coefficients[1, column] -= coefficients[0, column]
    first_output = len(priors) - out.shape[1]
    predict_linear(
        x, folds, fold, centre, coefficients[first_output:], intercepts[first_output:], out
    )
