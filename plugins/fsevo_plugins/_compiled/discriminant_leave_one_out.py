"""Leave-one-out LDA without shrinkage, from one fit to all rows.

Removing a row is a rank-one downdate of the scatter matrix. At full rank, the Sherman-Morrison
formula updates the inverse. Otherwise the null space gains one direction, and the same
pseudo-inverse holds on its complement.
"""

import numpy as np

from fsevo_plugins._compiled.cholesky import compute_whitening, factorise_cholesky, solve_cholesky
from fsevo_plugins._compiled.class_statistics import (
    centre_by_class,
    compute_dual_gram,
    scale_columns,
    standardise_columns,
)
from fsevo_plugins._compiled.folds import Folds
from fsevo_plugins._compiled.lowlevel.jit import dot, kernel

_MAX_WORK = 10**10  # multiplications, in a call that can't be interrupted
_MIN_VARIANCE_FRACTION = 1e-6  # of a column's variance, which every fold must retain


class LeaveOneOutLDA:
    def __init__(self, folds: Folds, y: np.ndarray, priors: np.ndarray) -> None:
        order = np.argsort(y, kind="stable")
        starts = np.cumsum([0, *np.bincount(y)])
        self.single_fold = folds._replace(
            train_rows=order, weights=np.ones(len(y)), class_starts=starts[None]
        )
        self.row_folds, self.priors = np.argsort(folds.test_rows)[order], priors

    def try_predict(self, x: np.ndarray, min_eigenvalue: float, out: np.ndarray) -> bool:
        """Fill (n_rows, n_outputs) `out`. Return False if the folds must be fitted separately."""
        # The dimension of the scatter's null space.
        nullity = x.shape[1] - (len(x) - self.priors.shape[1])
        if nullity >= 0 and (nullity >= len(x) or x.size * (nullity + len(x)) ** 2 > _MAX_WORK):
            return False
        means, within, starts = centre_by_class(x, self.single_fold, 0)
        factors = standardise_columns(within)
        whitening = compute_whitening(
            within.T @ within if nullity < 0 else compute_dual_gram(within, starts), 0.0
        )
        if whitening is None or not factors.all():
            return False
        if nullity >= 0:
            whitening = within.T @ (whitening @ whitening.T)
        means -= means[0]
        means *= factors
        layout = starts, self.row_folds, self.priors
        return _write_decisions(
            within, means, np.ascontiguousarray(whitening), nullity, *layout, min_eigenvalue, out
        )


@kernel
def _write_decisions(
    within: np.ndarray,
    means: np.ndarray,
    whitening: np.ndarray,
    nullity: int,
    starts: np.ndarray,
    row_folds: np.ndarray,
    priors: np.ndarray,
    min_eigenvalue: float,
    out: np.ndarray,
) -> bool:
    """Write decision values to (n_rows, n_outputs) `out`. Return False if ill-conditioned.

    `within` is (n_rows, n_columns), `means` is (n_classes, n_columns), and
    `whitening @ whitening.T` is the (n_columns, n_columns) inverse or pseudo-inverse of the
    scatter.
    """
    n_rows, n_classes, is_wide = len(within), len(means), nullity >= 0
    rows = np.dot(within, whitening)
    min_slack = dot(whitening.ravel(), whitening.ravel()) * n_rows * min_eigenvalue
    if is_wide:
        row_directions = np.dot(rows, whitening.T)
        null_basis = _compute_null_basis(np.dot(within.T, row_directions), nullity)
    else:
        means = np.dot(means, whitening)
    offsets, distances = np.empty((n_classes + 1, means.shape[1])), np.empty(n_classes + 1)
    for class_index in range(n_classes):
        inflation = 1 + 1 / (starts[class_index + 1] - starts[class_index] - 1)
        for i in range(starts[class_index], starts[class_index + 1]):
            row, fold_priors = rows[i], priors[row_folds[i]]
            slack = 1.0 if is_wide else 1 - inflation * dot(row, row)
            # Bounds the fold's smallest eigenvalue; scikit-learn would drop a smaller one.
            if not slack > min_slack:
                return False
            _compute_mean_offsets(
                within[i] if is_wide else row, means, class_index, inflation, fold_priors, offsets
            )
            if is_wide:
                variances = n_rows - inflation * within[i] * within[i]
                for column in range(len(variances)):
                    null_basis[-1, column] = row_directions[i, column]
                    if not variances[column] > _MIN_VARIANCE_FRACTION * n_rows:
                        return False
                if not _project_out(null_basis, variances, offsets):
                    return False
            whitened = np.dot(offsets, whitening) if is_wide else offsets
            for k in range(n_classes + 1):
                projection = 0.0 if is_wide else dot(whitened[k], row)
                distances[k] = dot(whitened[k], whitened[k]) + projection**2 * inflation / slack
            for k in range(n_classes):
                distances[k] = (n_rows - 1) / 2 * (distances[-1] - distances[k]) + np.log(
                    fold_priors[k]
                )
            for k in range(out.shape[1]):
                out[row_folds[i], k] = (
                    distances[k] if n_classes > 2 else distances[1] - distances[0]
                )
    return True


@kernel
def _compute_mean_offsets(
    row: np.ndarray,
    means: np.ndarray,
    own_class: int,
    inflation: float,
    priors: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Write a row's offsets from the means without it to (n_classes + 1, n_columns) `offsets`.

    The last is from the overall mean, and the others are from the class means.
    """
    offsets[-1] = 0.0
    for class_index in range(len(means)):
        factor = inflation if class_index == own_class else 1.0
        for column in range(len(row)):
            offset = factor * row[column] + (means[own_class, column] - means[class_index, column])
            offsets[class_index, column] = offset
            offsets[-1, column] += priors[class_index] * offset


@kernel
def _compute_null_basis(projector: np.ndarray, count: int) -> np.ndarray:
    """Return an orthonormal null space basis of (size, size) `projector`, by pivoted Cholesky.

    The result is (count + 1, size), with an uninitialised last row for the caller.
    """
    size = len(projector)
    basis, diagonal = np.empty((count + 1, size)), np.empty(size)
    for column in range(size):
        projector[column, column] -= 1
        diagonal[column] = -projector[column, column]
    for k in range(count):
        pivot = diagonal.argmax()
        scale = 1 / np.sqrt(diagonal[pivot])
        for column in range(size):
            residual = -projector[pivot, column]
            for previous in range(k):
                residual -= basis[previous, pivot] * basis[previous, column]
            basis[k, column] = scale * residual
            diagonal[column] -= basis[k, column] ** 2
    return basis


@kernel
def _project_out(directions: np.ndarray, variances: np.ndarray, offsets: np.ndarray) -> bool:
    """Project (n_directions, n_columns) `directions` out of `offsets`. Return False if singular.

    The projection is orthogonal after standardising by the fold's (n_columns,) `variances`.
    """
    weighted = directions.copy()
    scale_columns(weighted, variances)
    system = np.dot(weighted, directions.T)
    if not factorise_cholesky(system, 0.0):
        return False
    coefficients = np.dot(offsets, directions.T)
    solve_cholesky(system, coefficients)
    for k in range(len(offsets)):
        for direction in range(len(weighted)):
            for column in range(len(variances)):
                offsets[k, column] -= coefficients[k, direction] * weighted[direction, column]
    return True
