"""Class means and within-class deviations, for linear discriminant analysis."""

import numpy as np

from fsevo_plugins._compiled.folds import Folds, get_class_rows
from fsevo_plugins._compiled.lowlevel.jit import kernel
from fsevo_plugins._compiled.lowlevel.simd import LANES, broadcast, load, store
from fsevo_plugins._compiled.row_operations import compute_mean


@kernel
def centre_by_class(
    x: np.ndarray, folds: Folds, fold: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre a fold's training rows on their class means.

    Return the (n_classes, n_columns) means, the (n_train, n_columns) deviations sorted by class,
    and the (n_classes + 1,) offsets of the classes among them.
    """
    starts = folds.class_starts[fold] - folds.class_starts[fold, 0]
    means, within = np.empty((len(starts) - 1, x.shape[1])), np.empty((starts[-1], x.shape[1]))
    for class_index in range(len(means)):
        rows, weights = get_class_rows(folds, fold, class_index)
        mean = compute_mean(x, rows, weights)
        for start in range(0, len(mean), LANES):
            centre = load(mean, (start,))
            store(means, (class_index, start), centre)
            for i in range(len(rows)):
                store(within, (starts[class_index] + i, start), load(x, (rows[i], start)) - centre)
    return means, within, starts


@kernel
def standardise_columns(centred: np.ndarray) -> np.ndarray:
    """Scale (n_rows, n_columns) `centred` to unit variance, in place.

    Return the (n_columns,) factors, which are 0 for constant columns.
    """
    factors = np.empty(centred.shape[1])
    for start in range(0, len(factors), LANES):
        squares = broadcast(0.0)
        for row in range(len(centred)):
            squares += load(centred, (row, start)) * load(centred, (row, start))
        store(factors, (start,), squares)
    for column in range(len(factors)):
        factors[column] = np.sqrt(len(centred) / factors[column]) if factors[column] > 0 else 0.0
    scale_columns(centred, factors)
    return factors


@kernel
def scale_columns(matrix: np.ndarray, factors: np.ndarray) -> None:
    """Multiply (n_rows, n_columns) `matrix` by (n_columns,) `factors`, in place."""
    for row in range(len(matrix)):
        for start in range(0, len(factors), LANES):
            store(matrix, (row, start), load(matrix, (row, start)) * load(factors, (start,)))


@kernel
def compute_dual_gram(within: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the (n_train, n_train) Gram matrix of `within`, for when the scatter is singular."""
    gram = np.dot(within, within.T)
    # Centring adds one null direction per class. No right-hand side has any of it, so fill it.
    for class_index in range(len(starts) - 1):
        for i in range(starts[class_index], starts[class_index + 1]):
            for j in range(starts[class_index], starts[class_index + 1]):
                gram[i, j] += len(within) / (starts[class_index + 1] - starts[class_index])
    return gram
